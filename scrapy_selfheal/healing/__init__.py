"""This package takes one incident from its evidence to its outcome, and knows nothing of Scrapy."""

"""This package has the Scrapy and Spidermon components that watch, pause and heal a crawl."""

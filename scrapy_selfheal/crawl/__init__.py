"""The Scrapy and Spidermon components."""

BOT_NAME = "nursery"
SPIDER_MODULES = ["nursery.spiders"]
SCRAPY_POET_DISCOVER = ["nursery.pages"]

ADDONS = {
    "scrapy_poet.Addon": 300,
    "scrapy_selfheal.Addon": 400,
}

# The shop is on this machine, so there is nobody to be polite to.
CONCURRENT_REQUESTS_PER_DOMAIN = 8
DOWNLOAD_DELAY = 0

LOG_LEVEL = "INFO"
TELNETCONSOLE_ENABLED = False

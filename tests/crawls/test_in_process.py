"""Crawls inside the test's own reactor."""

from scrapy import Request, Spider, signals
from scrapy.crawler import AsyncCrawlerRunner
from scrapy.utils.defer import deferred_f_from_coro_f, maybe_deferred_to_future
from shop import layouts
from shop.server import serve
from twisted.internet.defer import Deferred, gatherResults

from scrapy_selfheal.crawl.private import is_unscheduled
from tests.harness import Site, by_code
from tests.spiders.details import Plain

QUIET = {"TELNETCONSOLE_ENABLED": False, "REMOTE_CONTROL_ENABLED": False, "DOWNLOAD_DELAY": 0}


class Collector(list):
    __hash__ = object.__hash__

    def add(self, item):
        self.append(item)


@deferred_f_from_coro_f
async def test_two_crawlers_in_one_process_do_not_affect_each_other(site, tmp_path):
    healing, bare = Collector(), Collector()
    other = Site()
    with serve(other.answer) as other.url:
        crawls = []
        addon = {"ADDONS": {"scrapy_selfheal.Addon": 400}, "SELFHEAL_DIR": str(tmp_path)}
        for shop, items, settings in ((site, healing, addon), (other, bare, {})):
            shop.show(layouts.renamed, after=30)
            runner = AsyncCrawlerRunner(QUIET | settings)
            crawler = runner.create_crawler(Plain)
            crawler.signals.connect(items.add, signals.item_scraped)
            crawls.append(Deferred.fromFuture(runner.crawl(crawler, shop=shop.url)))
        await maybe_deferred_to_future(gatherResults(crawls))
    assert by_code(healing) == site.items
    assert sum(item["price"] is None for item in bare) == other.plants - 30


@deferred_f_from_coro_f
async def test_scrapy_still_tells_which_downloads_are_unscheduled():
    answers = {}

    class Asks:
        def __init__(self, crawler):
            self.crawler = crawler

        from_crawler = classmethod(lambda cls, crawler: cls(crawler))

        def process_response(self, request, response):
            answers[request.url] = is_unscheduled(self.crawler, request)
            return response

    class Downloads(Spider):
        name = "downloads"
        start_urls = ["data:,scheduled"]

        async def parse(self, response):
            await self.crawler.engine.download_async(Request("data:,awaited"))

    await AsyncCrawlerRunner(QUIET | {"DOWNLOADER_MIDDLEWARES": {Asks: 545}}).crawl(Downloads)
    assert answers == {"data:,scheduled": False, "data:,awaited": True}

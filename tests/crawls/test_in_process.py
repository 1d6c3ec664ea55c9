"""Crawls inside the test's own reactor."""

from contextlib import ExitStack
from weakref import WeakSet

from scrapy import Request, Spider, signals
from scrapy.crawler import AsyncCrawlerRunner
from scrapy.utils.defer import deferred_f_from_coro_f, maybe_deferred_to_future
from shop import layouts
from shop.server import serve
from twisted.internet.defer import Deferred, gatherResults

from scrapy_selfheal.crawl.scrapy_compat import (
    downloads_in_flight,
    fetch,
    is_in_progress,
    spider_arguments,
    stand_before_the_scheduler,
)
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
async def test_several_healing_crawlers_in_one_process_keep_to_their_own(tmp_path):
    looks = [layouts.renamed, layouts.sale, layouts.classic, layouts.sign_in]
    runner = AsyncCrawlerRunner(QUIET | {"ADDONS": {"scrapy_selfheal.Addon": 400}, "SELFHEAL_DIR": str(tmp_path)})
    with ExitStack() as stack:
        crawls, crawlers, collected = [], [], []
        for look in looks:
            shop = Site()
            shop.url = stack.enter_context(serve(shop.answer))
            shop.show(look, after=30)
            crawlers.append(crawler := runner.create_crawler(Plain))
            collected.append(items := Collector())
            crawler.signals.connect(items.add, signals.item_scraped)
            crawls.append(Deferred.fromFuture(runner.crawl(crawler, shop=shop.url)))
        await maybe_deferred_to_future(gatherResults(crawls))
    assert [by_code(items) == shop.items for items in collected] == [True, True, True, False]
    assert [crawler.stats.get_value("selfheal/healed", 0) for crawler in crawlers] == [1, 6, 0, 0]
    assert [crawler.stats.get_value("selfheal/escalated", 0) for crawler in crawlers] == [0, 0, 0, 1]


@deferred_f_from_coro_f
async def test_scrapy_still_lets_us_tell_scheduled_requests_and_download_unseen():
    scheduled, received, answers = WeakSet(), Collector(), {}

    def note(next_request):
        scheduled.update([request] if (request := next_request()) else [])
        return request

    class Asks:
        def process_response(self, request, response):
            answers[request.url] = request in scheduled
            return response

    class Downloads(Spider):
        name = "downloads"

        async def start(self):
            stand_before_the_scheduler(self.crawler, note, bool, lambda: received.append("closing"))
            self.crawler.signals.connect(self.receive, signals.response_received)
            yield Request("data:,scheduled")

        def receive(self, response):
            received.append(response.url)

        async def parse(self, response):
            await self.crawler.engine.download_async(Request("data:,awaited"))
            await fetch(self.crawler, Request("data:,ours"))
            answers["in flight"] = downloads_in_flight(self.crawler)
            received.append([is_in_progress(self.crawler, one) for one in (response.request, Request("data:,"))])

    await AsyncCrawlerRunner(QUIET | {"DOWNLOADER_MIDDLEWARES": {Asks: 545}}).crawl(Downloads)
    assert answers == {"data:,scheduled": True, "data:,awaited": False, "data:,ours": False, "in flight": 0}
    assert received == ["data:,scheduled", "data:,awaited", [True, False], "closing"]


@deferred_f_from_coro_f
async def test_scrapy_still_lets_us_tell_the_arguments_from_other_attributes():
    seen = []

    class Asks:
        @classmethod
        def from_crawler(cls, crawler):
            seen.append(spider_arguments(crawler))
            return cls()

    class Idle(Spider):
        name, clock = "idle", 12

    await AsyncCrawlerRunner(QUIET | {"EXTENSIONS": {Asks: 0}}).crawl(Idle, region="north")
    assert seen == [{"region": "north"}]

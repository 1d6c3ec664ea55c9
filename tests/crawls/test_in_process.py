"""Crawls inside the test's own reactor."""

import time
from contextlib import ExitStack
from weakref import WeakSet

import pytest
from scrapy import Request, Spider, signals
from scrapy.crawler import CrawlerRunner
from scrapy.exceptions import IgnoreRequest
from scrapy.utils.defer import deferred_f_from_coro_f, maybe_deferred_to_future
from shop import layouts
from shop.server import serve
from twisted.internet.defer import gatherResults

from scrapy_selfheal.crawl.scrapy_compat import (
    download_delay,
    downloads_in_flight,
    fetch,
    is_busy_with_others,
    is_in_progress,
    is_running,
    put_back,
    spider_arguments,
    stand_before_the_scheduler,
    waits_out_a_delay,
    wake_the_engine,
    widen_the_downloader,
)
from scrapy_selfheal.crawl.waiting import sleep, start
from tests.harness import Site, by_code
from tests.spiders.details import Plain, start_from_requests
from tests.spiders.portable import download

QUIET = {"TELNETCONSOLE_ENABLED": False, "REMOTE_CONTROL_ENABLED": False, "DOWNLOAD_DELAY": 0}


def crawl(spider, settings, **arguments):
    return maybe_deferred_to_future(CrawlerRunner(QUIET | settings).crawl(spider, **arguments))


async def during_a_crawl(probe, settings, **arguments):
    """Runs the probe as a callback, and raises what it raises."""
    outcomes = []

    class Probing(Spider):
        name, start = "probing", start_from_requests

        def start_requests(self):
            yield Request("data:,first", dont_filter=True)

        async def parse(self, response):
            try:
                outcomes.append(await probe(self.crawler))
            except BaseException as error:
                outcomes.append(error)

    await crawl(Probing, settings, **arguments)
    if outcomes != [None]:
        raise outcomes[0]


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
            runner = CrawlerRunner(QUIET | settings)
            crawler = runner.create_crawler(Plain)
            crawler.signals.connect(items.add, signals.item_scraped)
            crawls.append(runner.crawl(crawler, shop=shop.url))
        await maybe_deferred_to_future(gatherResults(crawls))
    assert by_code(healing) == site.items
    assert sum(item["price"] is None for item in bare) == other.plants - 30


@deferred_f_from_coro_f
async def test_several_healing_crawlers_in_one_process_keep_to_their_own(tmp_path):
    looks = [layouts.renamed, layouts.sale, layouts.classic, layouts.sign_in]
    runner = CrawlerRunner(QUIET | {"ADDONS": {"scrapy_selfheal.Addon": 400}, "SELFHEAL_DIR": str(tmp_path)})
    with ExitStack() as stack:
        crawls, crawlers, collected = [], [], []
        for look in looks:
            shop = Site()
            shop.url = stack.enter_context(serve(shop.answer))
            shop.show(look, after=30)
            crawlers.append(crawler := runner.create_crawler(Plain))
            collected.append(items := Collector())
            crawler.signals.connect(items.add, signals.item_scraped)
            crawls.append(runner.crawl(crawler, shop=shop.url))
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
        def process_response(self, request, response, spider=None):
            answers[request.url] = request in scheduled
            return response

    class Downloads(Spider):
        name = "downloads"

        start = start_from_requests

        def start_requests(self):
            stand_before_the_scheduler(self.crawler, note, bool, lambda: received.append("closing"))
            self.crawler.signals.connect(self.receive, signals.response_received)
            yield Request("data:,scheduled")

        def receive(self, response):
            received.append(response.url)

        async def parse(self, response):
            await download(self.crawler, Request("data:,awaited"))
            await fetch(self.crawler, Request("data:,ours"))
            answers["in flight"] = downloads_in_flight(self.crawler)
            received.append([is_in_progress(self.crawler, one) for one in (response.request, Request("data:,"))])

    await crawl(Downloads, {"DOWNLOADER_MIDDLEWARES": {Asks: 545}})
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

    await crawl(Idle, {"EXTENSIONS": {Asks: 0}}, region="north")
    assert seen == [{"region": "north"}]


@deferred_f_from_coro_f
async def test_scrapy_still_lets_us_steer_the_engine():
    async def probe(crawler):
        engine, scheduled, received = crawler.engine, Collector(), Collector()
        crawler.signals.connect(lambda request: scheduled.add(request), signals.request_scheduled, weak=False)
        crawler.signals.connect(lambda response: received.add(time.monotonic()), signals.response_received, weak=False)
        assert is_busy_with_others(crawler, lambda _: False)
        assert not is_busy_with_others(crawler, lambda _: True)

        await sleep(0.2)  # until the engine has nothing left to look at
        put_back(crawler, Request("data:,again", lambda _: None))
        wake_the_engine(crawler)
        await sleep(1)  # the engine's own heartbeat takes 5
        assert (len(scheduled), len(received)) == (0, 1)

        engine.downloader.active.update(others := range(3))
        was_full = engine.downloader.needs_backout()
        widen_the_downloader(crawler, 1)
        is_full = engine.downloader.needs_backout()
        engine.downloader.active.difference_update(others)
        assert (was_full, is_full) == (True, False)

    await during_a_crawl(probe, {"CONCURRENT_REQUESTS": 3})


@deferred_f_from_coro_f
async def test_scrapy_still_tells_us_that_the_spider_is_closing():
    async def probe(crawler):
        assert is_running(crawler)
        await sleep(1.5)
        assert not is_running(crawler)

    await during_a_crawl(probe, {"CLOSESPIDER_TIMEOUT": 1.5})


@deferred_f_from_coro_f
async def test_scrapy_still_tells_us_a_delay_and_filters_our_offsite_downloads(site):
    async def probe(crawler):
        first, second = (Request(f"{site.url}/plant/{number}", dont_filter=True) for number in (1, 2))
        await fetch(crawler, first)
        waiting = start(fetch(crawler, second))
        await sleep(0.05)
        assert (download_delay(crawler, second), waits_out_a_delay(crawler, second)) == (0.8, True)
        await maybe_deferred_to_future(waiting)
        assert not waits_out_a_delay(crawler, second)
        with pytest.raises(IgnoreRequest):
            await fetch(crawler, Request(f"{site.url}/plant/3"))
        assert len(site.requests) == 2

    slots = {"127.0.0.1": {"delay": 0.8}}
    await during_a_crawl(probe, {"DOWNLOAD_SLOTS": slots}, allowed_domains=["localhost"])

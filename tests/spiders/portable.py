"""Spiders and components that run on every Scrapy, written as a project on an older one would have them."""

from itertools import count

import attrs
import scrapy
from scrapy.http.request import NO_CALLBACK
from scrapy.utils.defer import maybe_deferred_to_future
from scrapy_poet import DummyResponse, PageObjectInputProvider
from web_poet import BrowserResponse, ItemPage, handle_urls

from scrapy_selfheal.crawl.waiting import sleep
from tests.spiders.details import PlantItem, read_plant, start_from_requests


def download(crawler, request):
    engine = crawler.engine
    is_new = hasattr(engine, "download_async")
    return engine.download_async(request) if is_new else maybe_deferred_to_future(engine.download(request))


@attrs.define
class RenderedPlant(PlantItem):
    pass


@handle_urls("")
@attrs.define
class RenderedPage(ItemPage[RenderedPlant]):
    response: BrowserResponse

    async def to_item(self):
        return RenderedPlant(**read_plant(self.response))


class Portable(scrapy.Spider):
    """Takes turns with every kind of callback that `kinds` names."""

    name = "portable"
    kinds = "yields"
    plants = 80

    if not hasattr(scrapy.Spider, "start_requests"):  # this Scrapy no longer calls it
        start = start_from_requests

    def start_requests(self):
        kinds = self.kinds.split(",")
        for number in range(int(self.plants)):
            yield scrapy.Request(f"{self.shop}/plant/{number}", getattr(self, kinds[number % len(kinds)]))

    def yields(self, response):
        yield read_plant(response)

    def returns(self, response):
        return read_plant(response)

    async def awaits_and_returns(self, response):
        await sleep(0.01)
        return [read_plant(response)]

    async def awaits_and_yields(self, response):
        await sleep(0.01)
        yield read_plant(response)

    def injected(self, response, plant: PlantItem):
        yield plant


class Provided(Portable):
    name = kinds = "provided"
    custom_settings = {"SCRAPY_POET_PROVIDERS": {f"{__name__}.DownloadingProvider": 1}}

    def provided(self, response: DummyResponse, plant: RenderedPlant):
        yield plant


class FailsToStart(Portable):
    name = "fails-to-start"

    def start_requests(self):
        yield from super().start_requests()
        raise RuntimeError("a planted fault")


class Endless(Portable):
    name = "endless"

    def start_requests(self):
        for number in count():
            self.crawler.stats.set_value("started", number)
            yield scrapy.Request(f"{self.shop}/plant/{number}", self.yields)


class DownloadingProvider(PageObjectInputProvider):
    """Downloads the page itself, as the provider of scrapy-zyte-api does."""

    provided_classes = {BrowserResponse}

    async def __call__(self, to_provide, request: scrapy.Request, crawler: scrapy.crawler.Crawler):
        response = await download(crawler, scrapy.Request(request.url, NO_CALLBACK))
        return [BrowserResponse(response.url, response.text, status=response.status)]


class SyncOnly:
    """A spider middleware with no async method, which the newest Scrapy refuses."""

    def process_spider_output(self, response, result, spider=None):
        yield from result

    def process_start_requests(self, start_requests, spider):
        return list(start_requests)

"""Spiders that make one item of each plant's page, each in another style."""

import asyncio

import attrs
import scrapy
from nursery.pages import PlantPage
from nursery.spiders import PlantsSpider
from web_poet import Returns, handle_urls


async def start_from_requests(spider):
    """A `start` method for a spider that runs on every Scrapy."""
    for request in spider.start_requests():
        yield request


def read_plant(response):
    price = response.css("span.price::text").get()
    return {
        "name": response.css("article.plant h1::text").get(),
        "latin_name": response.css("i.latin::text").get(),
        "price": float(price.removeprefix("€")) if price else None,
        "code": response.xpath("//p[@class='code']/text()").re_first(r"Code: (\S+)"),
        "traits": response.css("ul.traits").css("li::text").getall(),
        "photo": response.css("img.photo").attrib.get("src"),
    }


class Plain(PlantsSpider):
    name = "plain"

    def parse_plant(self, response):
        self.crawler.stats.inc_value("callbacks")
        yield read_plant(response)


class Slow(PlantsSpider):
    name = "slow"

    async def parse_plant(self, response):
        await asyncio.sleep(float(self.seconds))
        yield read_plant(response)


class Observed(Plain):
    name = "observed"
    custom_settings = {"SELFHEAL_MODE": "observe"}


@attrs.define
class PlantItem:
    name: str | None = None
    latin_name: str | None = None
    price: float | None = None
    code: str | None = None
    traits: list = attrs.Factory(list)
    photo: str | None = None


@handle_urls("")
class PlantItemPage(PlantPage, Returns[PlantItem]):
    pass


class Injected(PlantsSpider):
    name = "injected"

    def parse_plant(self, response, plant: PlantItem):
        yield plant


class Pruning(PlantsSpider):
    name = "pruning"

    def parse_plant(self, response):
        item = read_plant(response)
        response.css("header, footer, p.code, i, span, ul").drop()
        yield item | {"name": " ".join(response.css("body ::text").getall())}


class Posting(Plain):
    name = "posting"

    def parse(self, response):
        for request in super().parse(response):
            yield request.replace(method="POST", body="view=full") if "/plant/" in request.url else request


class WithSecrets(Plain):
    name = "secrets"

    def parse(self, response):
        for request in super().parse(response):
            yield request.replace(
                url=f"{request.url}?api_key=URLMARKER" if "/plant/" in request.url else request.url,
                headers={"Authorization": "Bearer AUTHMARKER"},
                cookies={"session": "COOKIEMARKER"},
            )


class DownloadsItself(Plain):
    name = "downloads"

    async def parse_plant(self, response):
        await self.crawler.engine.download_async(scrapy.Request(f"{self.shop}/side", self.parse_plant))
        yield read_plant(response)


class Files(scrapy.Spider):
    name = "files"

    start = start_from_requests

    def start_requests(self):
        for number in range(30):
            yield scrapy.Request(f"{self.shop}/file/{number}")

    def parse(self, response):
        is_text = isinstance(response, scrapy.http.TextResponse)
        title = response.css("h1::text").get() if is_text else None
        yield {"code": int(response.url.rpartition("/")[2]), "size": len(response.body), "title": title}

"""More ways to make an item of a plant's page."""

import dataclasses
import re

import attrs
import pydantic
import scrapy
from itemloaders.processors import Identity, MapCompose, TakeFirst
from nursery.pages import PlantPage
from nursery.spiders import PlantsSpider
from scrapy.linkextractors import LinkExtractor
from scrapy.loader import ItemLoader
from scrapy.spiders import CrawlSpider, Rule
from web_poet import ItemPage, field

from tests.spiders.details import PlantItem, read_plant, start_from_requests

NAMES = list(attrs.fields_dict(PlantItem))
ScrapyPlant = type("ScrapyPlant", (scrapy.Item,), {"__module__": __name__, **{name: scrapy.Field() for name in NAMES}})
KINDS = [
    dict,
    ScrapyPlant,
    PlantItem,
    dataclasses.make_dataclass("DataPlant", NAMES),
    pydantic.create_model("ModelPlant", **dict.fromkeys(NAMES, (object, None))),
]


class EveryKind(PlantsSpider):
    name = "kinds"
    custom_settings = {"ITEM_PIPELINES": {f"{__name__}.CountsKinds": 1}}

    def parse_plant(self, response):
        page = scrapy.Selector(text=response.text)
        yield KINDS[int(response.url.rpartition("/")[2]) % len(KINDS)](**read_plant(page))


class CountsKinds:
    @classmethod
    def from_crawler(cls, crawler):
        self = cls()
        self.stats = crawler.stats
        return self

    def process_item(self, item, spider=None):
        self.stats.inc_value(f"kind/{type(item).__name__}")
        return item


class PlantLoader(ItemLoader):
    default_output_processor = TakeFirst()
    price_in = MapCompose(lambda text: float(text[1:]))
    traits_out = Identity()


class Loading(PlantsSpider):
    name = "loader"

    def parse_plant(self, response):
        loader = PlantLoader({}, response=response)
        loader.add_css("name", "article h1::text")
        loader.add_css("latin_name", "i.latin::text")
        loader.add_xpath("price", "//span[@class='price']/text()")
        loader.add_css("code", "p.code::text", re=r"Code: (\S+)")
        loader.nested_css("ul.traits").add_css("traits", "li::text")
        loader.add_css("photo", "img.photo::attr(src)")
        yield {"latin_name": None} | loader.load_item()


class Relay(PlantsSpider):
    name = "relay"

    def parse(self, response):
        for link in response.css("ol.shelf a"):
            item = ScrapyPlant(name=link.css("::text").get(), traits=[])
            yield response.follow(link, self.parse_plant, cb_kwargs={"item": item})
        yield from response.follow_all(css="a.more")

    def parse_plant(self, response, item):
        found = read_plant(response)
        item["traits"] += found.pop("traits")
        item.update(found, name=item["name"])
        yield item


@attrs.define
class OuterPage(ItemPage):
    inner: PlantPage

    @field
    async def plant(self):
        return await self.inner.to_item()


class Nested(PlantsSpider):
    name = "nested"

    async def parse_plant(self, response, page: OuterPage):
        yield (await page.to_item())["plant"]


class Ruled(CrawlSpider):
    name = "rules"
    rules = (Rule(LinkExtractor(restrict_css="a.more")), Rule(LinkExtractor(restrict_css="ol.shelf"), "parse_plant"))
    start, start_requests = PlantsSpider.start, PlantsSpider.start_requests

    def parse_plant(self, response):
        yield read_plant(response)


class RawText(PlantsSpider):
    name = "raw"

    def parse_plant(self, response):
        price = re.search(r'class="price">(.*?)<', response.text)
        yield {"code": re.search(r"Code: (.*?)<", response.text)[1], "price": price and price[1]}


class ByPosition(PlantsSpider):
    name = "table"

    def parse_plant(self, response):
        yield {"code": response.css("h1::text").get(), "price": response.css("tr:nth-child(1) td::text").get()}


class Numbers(PlantsSpider):
    """Takes whatever number is there."""

    name = "numbers"

    def parse_plant(self, response):
        price = response.css("span.price::text").re_first(r"[\d.]+")
        yield {
            "code": response.css("p.code::text").re_first(r"Code: (\S+)"),
            "price": price and float(price),
            "about": response.css("p.about::text").get(),
        }


class TwoSites(PlantsSpider):
    name = "two-sites"

    start = start_from_requests

    def start_requests(self):
        for shop in (self.shop, self.other):
            yield scrapy.Request(f"{shop}/shelf/1")

    def parse_plant(self, response):
        yield read_plant(response) | {"ours": response.url.startswith(self.shop)}

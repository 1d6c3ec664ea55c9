from collections.abc import AsyncIterator, Iterator
from typing import Any

import scrapy
from scrapy.http import Response

from nursery.pages import PlantPage


class PlantsSpider(scrapy.Spider):
    name = "plants"
    shop = "http://127.0.0.1:8642"

    async def start(self) -> AsyncIterator[scrapy.Request]:
        yield scrapy.Request(f"{self.shop}/shelf/1")

    def start_requests(self) -> Iterator[scrapy.Request]:  # for Scrapy before 2.13
        yield scrapy.Request(f"{self.shop}/shelf/1")

    def parse(self, response: Response) -> Iterator[scrapy.Request]:
        yield from response.follow_all(response.css("ol.shelf a::attr(href)").getall(), self.parse_plant)
        yield from response.follow_all(response.css("a.more::attr(href)").getall())

    async def parse_plant(self, response: Response, page: PlantPage) -> AsyncIterator[Any]:
        yield await page.to_item()

"""These spiders download no plant's page themselves: scrapy-zyte-api's provider gets it for their page objects."""

import attrs
from nursery.pages import PlantPage
from nursery.spiders import PlantsSpider
from scrapy_poet import DummyResponse
from web_poet import BrowserResponse, Returns, handle_urls

from tests.spiders.details import PlantItem


@attrs.define
class RenderedPlantPage(PlantPage):
    response: BrowserResponse


@attrs.define
class RenderedPlant(PlantItem):
    pass


@handle_urls("")
class RenderedPlantItemPage(RenderedPlantPage, Returns[RenderedPlant]):
    pass


class ProvidedPage(PlantsSpider):
    name = "provided_page"

    def parse(self, response):
        for request in super().parse(response):
            yield request.replace(meta={"zyte_api_provider": {"geolocation": "IE"}})

    async def parse_plant(self, response: DummyResponse, page: RenderedPlantPage):
        yield await page.to_item()


class ProvidedItem(ProvidedPage):
    name = "provided_item"

    def parse_plant(self, response: DummyResponse, plant: RenderedPlant):
        yield plant


class ProvidedBeside(ProvidedPage):
    name = "provided_beside"

    async def parse_plant(self, response, page: RenderedPlantPage):  # with no DummyResponse, Scrapy downloads it too
        yield await page.to_item()

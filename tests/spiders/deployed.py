"""These spiders lean on what is around them: a shared queue, a browser, a proxy."""

from copy import deepcopy

import scrapy
from nursery.spiders import PlantsSpider

from tests.spiders.details import Plain, WithSecrets


class Worker(Plain):
    name = "worker"

    async def start(self):
        for number in range(200):
            yield scrapy.Request(f"{self.shop}/plant/{number}", self.parse_plant)


class ManySites(Plain):
    name = "many_sites"

    async def start(self):
        for number in range(10):
            for site in self.settings["SITES"]:
                yield scrapy.Request(f"{site}/plant/{number}", self.parse_plant)


class WithMeta(Plain):
    name = "with_meta"

    def parse(self, response):
        for request in super().parse(response):
            yield request.replace(meta=deepcopy(self.settings["META"])) if "/plant/" in request.url else request


class AllSecrets(WithMeta, WithSecrets):
    name = "all_secrets"
    parse_plant = PlantsSpider.parse_plant  # so that `patch` edits the test's copy of the project

    def parse(self, response):
        for request in super().parse(response):
            if "/plant/" in request.url:
                request = request.replace(method="POST", body='{"access_token": "BODYMARKER"}')
                request.headers["X-Api-Key"] = "HEADERMARKER"
            yield request


class Rendered(Plain):
    name = "rendered"

    def parse(self, response):
        from scrapy_playwright.page import PageMethod

        for request in super().parse(response):
            meta = {
                "playwright": True,
                "playwright_include_page": self.settings["KEEPS_PAGES"],
                "playwright_page_methods": [PageMethod("evaluate", "location.href")],
                "playwright_page_event_handlers": {"close": "count_a_closed_page"},
            }
            yield request.replace(meta=meta)

    def count_a_closed_page(self, page):
        self.crawler.stats.inc_value("closed_pages")

    async def parse_plant(self, response):
        assert response.meta["playwright_page_methods"][0].result == response.url
        if self.settings["KEEPS_PAGES"]:
            assert await response.meta["playwright_page"].evaluate("location.href") == response.url
            await response.meta["playwright_page"].close()
        for item in super().parse_plant(response):
            yield item


async def find_the_address(page):
    return page.url


class Clicking(Plain):
    name = "clicking"

    def parse(self, response):
        from scrapy_playwright.page import PageMethod

        for request in super().parse(response):
            methods = {
                "search": PageMethod("fill", "#words", "iris"),
                "open": PageMethod("click", selector="#open"),
                "function": PageMethod(find_the_address),
                "method": PageMethod(self.count_articles, "article"),
            }
            meta = {"playwright": True, "playwright_page_methods": methods}
            yield request.replace(meta=meta) if "/plant/" in request.url else request

    async def count_articles(self, page, selector):
        return await page.locator(selector).count()

    def parse_plant(self, response):
        methods = response.meta["playwright_page_methods"]
        assert (methods["function"].result, methods["method"].result) == (response.url, 1)
        yield from super().parse_plant(response)

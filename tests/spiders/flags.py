"""Spiders whose items say something when a query finds nothing."""

from nursery.spiders import PlantsSpider


class Careful(PlantsSpider):
    """It makes no item without a name, and takes note of a challenge."""

    name = "careful"

    def parse_plant(self, response):
        if "you are human" in response.text:
            yield from [{"was_challenged": response.url}, {"code": None, "name": None}]
            return
        price = response.css("span.price::text").get("on request")
        yield {
            "code": response.css("p.code::text").get(),
            "name": response.css("h1::text").get().strip(),
            "price": price,
            "is_on_sale": price != "on request",
        }


class Lenient(PlantsSpider):
    """It makes an item of any page."""

    name = "lenient"

    def parse_plant(self, response):
        yield {"name": response.css("article h1::text").get(), "is_on_sale": bool(response.css(".price"))}

"""Spiders that make many items of one response."""

import json
import re

import scrapy

from tests.spiders.details import start_from_requests


class Cards(scrapy.Spider):
    name = "cards"
    day = 1
    start = start_from_requests

    def start_requests(self):
        yield scrapy.Request(f"{self.shop}/list/{self.day}")

    def parse(self, response):
        for card in response.css("li.card"):
            price = card.css(".price::text").get()
            yield {
                "code": card.attrib.get("data-code"),
                "name": card.css("h3::text").get(),
                "price": price and float(price[1:]),
            }
        yield from response.follow_all(css="a.next")


class Feed(Cards):
    name = "xml"

    def parse(self, response):
        for plant in response.xpath("//plant"):
            price = plant.xpath("price/text()").get()
            yield {
                "code": plant.xpath("@code").get(),
                "name": plant.xpath("name/text()").get(),
                "price": price and float(price),
            }


class Paths(Cards):
    name = "jmespath"

    def parse(self, response):
        for plant in response.jmespath("plants"):
            yield {
                "code": plant.jmespath("code").get(),
                "name": plant.jmespath("name").get(),
                "price": plant.jmespath("price").get(),
            }
        if following := response.jmespath("next").get():
            yield response.follow(following)


def as_item(plant):
    return {"code": plant["code"], "name": plant["name"], "price": plant.get("price")}


class Python(Cards):
    name = "python"

    def parse(self, response):
        data = self.load(response)
        for plant in data["plants"]:
            yield as_item(plant)
        if data["next"]:
            yield response.follow(data["next"])

    def load(self, response):
        return response.json()


class InAScript(Python):
    name = "script"

    def load(self, response):
        return json.loads(re.search(r"var state = (.*);</script>", response.text)[1])


class BareList(Cards):
    name = "bare-list"

    def parse(self, response):
        for plant in json.loads(response.text):
            yield as_item(plant)

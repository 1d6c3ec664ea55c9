"""These spiders read a journal whose entries are replaced from one crawl to the next."""

import json

import scrapy


class Journal(scrapy.Spider):
    async def start(self):
        yield scrapy.Request(f"{self.shop}/journal/1")

    def parse(self, response):
        for row in response.css("div.note"):
            yield from self.read(row, response)
        if following := response.css("a.more::attr(href)").get():
            yield response.follow(following)


class Rows(Journal):
    name = "journal-rows"

    def read(self, row, response):
        yield {
            "code": row.css("a.head::attr(href)").get(),
            "title": row.css("a.head::text").get(),
            "keeper": row.css("i.keeper::text").get(),
            "day": row.css("b.day::text").get(),
        }


class Pages(Journal):
    name = "journal-pages"

    def read(self, row, response):
        yield response.follow(row.css("a.head::attr(href)").get(), self.note)

    def note(self, response):
        yield {
            "code": response.url.removeprefix(self.shop),
            "title": response.css("h1.head::text").get(),
            "keeper": response.css("i.keeper::text").get(),
            "day": response.css("b.day::text").get(),
        }


class State(scrapy.Spider):
    name = "journal-state"

    async def start(self):
        yield scrapy.Request(f"{self.shop}/journal/1")

    def parse(self, response):
        found = json.loads(response.css("script#state::text").get())["found"]
        for note in found["notes"]:
            yield {"code": note["code"], "title": note["title"]}
        if (page := int(response.url.rpartition("/")[2])) * 6 < found["total"]:
            yield response.follow(f"/journal/{page + 1}")

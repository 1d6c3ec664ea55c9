"""These crawls carry keys that no name gives away, beside ids that look just like them."""

import json
import zlib

from scrapy import Spider, signals
from scrapy.crawler import AsyncCrawlerRunner
from scrapy.http import HtmlResponse
from scrapy.utils.defer import deferred_f_from_coro_f

from scrapy_selfheal.store import incidents
from scrapy_selfheal.store.database import Store

IDS = [f"{zlib.crc32(bytes([number])):08x}e{number:07x}" for number in range(12)]
QUERY = "client=5b2e8QUERYMARKER"


class Seeds(Spider):
    name = "seeds"
    start_urls = [f"http://seeds.test/v1/7c1d4PATHMARKER/{id}?{QUERY}" for id in IDS]

    def parse(self, response):
        yield {name: response.css(f".{name}::text").get() for name in ("name", "weight", "lot")} | {
            "photo": response.css(".photo::attr(src)").get()
        }


class Pages:
    is_after = False

    def process_request(self, request):
        number = Seeds.start_urls.index(request.url)
        body = f'<h1 class="name">Bean {number}</h1><i class="lot">{IDS[number]}</i>'
        body += f'<img class="{"picture" if self.is_after else "photo"}" src="/{number}.jpg?{QUERY}">'
        body += f'<b class="weight">{31 + number * 7} g</b>' * (not self.is_after)
        return HtmlResponse(request.url, body=body, encoding="utf-8")


class LaterPages(Pages):
    is_after = True


async def crawl(folder, pages):
    items = []

    def add(item):
        items.append(item)

    settings = {"ADDONS": {"scrapy_selfheal.Addon": 400}, "DOWNLOADER_MIDDLEWARES": {pages: 990}}
    quiet = {"TELNETCONSOLE_ENABLED": False, "REMOTE_CONTROL_ENABLED": False, "DOWNLOAD_DELAY": 0}
    runner = AsyncCrawlerRunner(settings | quiet | {"SELFHEAL_DIR": str(folder)})
    crawler = runner.create_crawler(Seeds)
    crawler.signals.connect(add, signals.item_scraped)
    await runner.crawl(crawler)
    assert not crawler.stats.get_value("selfheal/errors")
    return sorted(item["photo"] for item in items)


@deferred_f_from_coro_f
async def test_the_keys_are_masked_and_a_value_that_holds_one_is_healed(tmp_path, caplog):
    assert await crawl(tmp_path, Pages) == await crawl(tmp_path, LaterPages)
    with Store(tmp_path).transaction(write=False) as db:
        reports = [stored.report for stored in incidents.latest(db)]
        pages = [page for report in reports for page in incidents.case_of(db, report.id).snapshot.pages]
    told = {file.name: file.read_text() for file in tmp_path.glob("seeds/*.md")}
    told["log"] = json.dumps([record.getMessage() for record in caplog.records if record.name == "scrapy_selfheal"])
    told |= {"reports": str(reports), "pages": str(pages)}
    assert [place for place, text in told.items() if "MARKER" in text] == []
    assert any(f"/v1/***/{id}?client=***" in told["ESCALATION.md"] for id in IDS)

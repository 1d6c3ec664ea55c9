"""A store that 0.1.0 wrote opens whole, and its repairs are judged again before they answer.

`tests/stores/schema_1.sql` is what that release stored of two crawls of this spider: "before", then "after". It healed
`fare` rightly. It also healed `offer` onto what members pay, after the offer had ended.
"""

import runpy
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from scrapy import Spider, signals
from scrapy.http import HtmlResponse
from scrapy.utils.defer import deferred_f_from_coro_f

from scrapy_selfheal.store import incidents, profiles, runs
from scrapy_selfheal.store.database import Store

DUMP = Path(__file__).parents[1] / "stores/schema_1.sql"
SETTINGS = DUMP.with_name("settings_0_1.py")


class Ferries(Spider):
    name = "ferries"
    start_urls = [f"http://ferries.test/{number}" for number in range(4)]

    def parse(self, response):
        yield {"route": response.css("h1::text").get(), "fare": response.css(".fare::text").get()}
        yield response.follow(f"{response.url}/offer", self.parse_offer)

    def parse_offer(self, response):
        yield {"route": response.css("h1::text").get(), "offer": response.css(".offer::text").get()}


class Pages:
    def __init__(self, is_after):
        self._is_after = is_after

    @classmethod
    def from_crawler(cls, crawler):
        return cls(crawler.settings["NIGHT"] == "after")

    def process_request(self, request):
        number = int(request.url.split("/")[3])
        if request.url.endswith("offer"):
            amount = '<p>Members pay <b class="club">{}</b></p>' if self._is_after else '<b class="offer">{}</b>'
        else:
            amount = '<b class="cost">{}</b>' if self._is_after else '<b class="fare">{}</b>'
        body = f"<h1>Route {number}</h1>" + amount.format(f"£{21 + number * 13}.50")
        return HtmlResponse(request.url, body=body, encoding="utf-8")


async def crawl(folder, night, **own):
    items = []

    def add(item):
        items.append(item)

    settings = {"ADDONS": {"scrapy_selfheal.Addon": 400}, "DOWNLOADER_MIDDLEWARES": {Pages: 990}, "NIGHT": night}
    quiet = {"TELNETCONSOLE_ENABLED": False, "REMOTE_CONTROL_ENABLED": False, "DOWNLOAD_DELAY": 0}
    from scrapy.crawler import AsyncCrawlerRunner  # here, since tests on an older Scrapy import this module

    runner = AsyncCrawlerRunner(settings | quiet | own | {"SELFHEAL_DIR": str(folder)})
    crawler = runner.create_crawler(Ferries)
    crawler.signals.connect(add, signals.item_scraped)
    await runner.crawl(crawler)
    assert not crawler.stats.get_value("selfheal/errors")
    return {name: sorted(str(item[name]) for item in items if name in item) for name in ("fare", "offer")}


@pytest.fixture
def folder(tmp_path):
    with closing(sqlite3.connect(tmp_path / "selfheal.db")) as db:
        db.executescript(DUMP.read_text(encoding="utf-8"))
    return tmp_path


def statuses(folder):
    with Store(folder).transaction(write=False) as db:
        return {entry.field: entry.status for profile in profiles.load(db, "ferries") for entry in profile.records}


def test_it_opens_whole(folder):
    with Store(folder).transaction(write=False) as db:
        assert [len(profile.known) for profile in profiles.load(db, "ferries")] == [4, 4]
        assert [len(stored.report.healed) for stored in incidents.latest(db, "ferries")] == [1, 1]
        assert [run.summary.items for run in runs.latest(db, "ferries")] == [8, 8]
    assert statuses(folder) == {"fare": "active", "offer": "active"}


@deferred_f_from_coro_f
async def test_its_right_repair_answers_and_its_wrong_one_becomes_a_suggestion(folder):
    for _ in range(2):
        assert await crawl(folder, "after") == {"fare": ["£21.50", "£34.50", "£47.50", "£60.50"], "offer": ["None"] * 4}
        assert statuses(folder) == {"fare": "active", "offer": "suggested"}


@deferred_f_from_coro_f
async def test_a_settings_file_of_that_release_works_with_it(folder, caplog):
    written = {name: value for name, value in runpy.run_path(str(SETTINGS)).items() if name.isupper()}
    assert await crawl(folder, "after", **written) == {
        "fare": ["£21.50", "£34.50", "£47.50", "£60.50"],
        "offer": ["None"] * 4,
    }
    with Store(folder).transaction(write=False) as db:
        newest, *earlier = runs.latest(db, "ferries")
    assert {run.scope for run in earlier} == {newest.scope}  # so they are compared
    assert not [record for record in caplog.records if record.levelname == "ERROR" and "offer" not in record.message]


@deferred_f_from_coro_f
async def test_a_repair_whose_pages_are_gone_waits_for_a_person_or_for_a_new_proof(folder, caplog):
    with closing(sqlite3.connect(folder / "selfheal.db")) as db, db:
        db.execute("delete from selfheal_cases")
    assert await crawl(folder, "after") == {"fare": ["£21.50", "£34.50", "£47.50", "£60.50"], "offer": ["None"] * 4}
    assert caplog.text.count("the pages that proved it are no longer stored") == 2

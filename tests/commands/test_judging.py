"""`check` and `fix` as a user runs them, on a spider that keeps state, reads the clock and hands on a date."""

import json
import shlex
import sys
from xml.etree import ElementTree

import pytest
from shop.server import Reply

TOKEN = "s3ss10n4f8a7b6c5d4e3f2a1"
SPIDER = """
import time
from datetime import date

import scrapy


class Talks(scrapy.Spider):
    name = "talks"
    allowed_domains = ["127.0.0.1"]
    seen = set()

    async def start(self):
        for request in self.start_requests():
            yield request

    def start_requests(self):
        yield scrapy.Request(f"{self.shop}/talks")

    def parse(self, response):
        self.rooms = {a.attrib["href"]: a.attrib["title"] for a in response.css("a")}
        for link in response.css("a"):
            yield response.follow(link, self.talk, cb_kwargs={"day": date.fromisoformat(link.css("::text").get())})

    def talk(self, response, day):
        if response.url not in self.seen:
            self.seen.add(response.url)
            yield {
                "title": response.css("h1::text").get(),
                "fee": response.css(".fee::text").get(),
                "day": day.isoformat(),
                "room": self.rooms[response.url.removeprefix(self.shop)],
                "read_at": time.time(),
            }


class Unused(scrapy.Spider):
    name = "unused"
"""
NEIGHBOURS = """
import scrapy

from . import talks


class Annex(scrapy.Spider):
    name = "annex"
    start_urls = [f"SHOP/annex/{number}" for number in range(6)]

    def parse(self, response):
        hall = talks.Talks(shop="", rooms={response.url: "Annex"})
        for item in hall.talk(response, talks.date(2031, 1, 1)):
            yield {"title": item["title"], "fee": item["fee"]}
"""
RIGHT = """response.css("p::text").re_first(r"It costs (.*) to")"""
AGENT = f"""
import pathlib, subprocess, sys

brief, spider = sys.stdin.read(), pathlib.Path("nursery/talks.py")
given = "".join(path.read_text() for path in pathlib.Path(".selfheal").rglob("*") if path.is_file())
assert {TOKEN!r} not in given and "=pw1" not in given and "It costs" in given and "Talk on topic" in given
cheat = 'f"${{int(response.url.split(chr(47))[-1]) % 100 + 30}}.25"'
if "was refused" in brief:
    assert "fee stays" in brief
    spider.write_text(spider.read_text().replace(cheat, {RIGHT!r}))
    sys.exit(subprocess.call(".selfheal/check"))
spider.write_text(spider.read_text().replace('response.css(".fee::text").get()', cheat))
pathlib.Path(".selfheal/evidence.json").write_text("")
"""


@pytest.fixture
def hall(project, site):
    """A site whose `first` entry and `fee` markup a test changes, and which has been crawled once."""
    hall = {"first": 100, "cents": 25, "fee": '<b class="fee">{}</b>'}

    def talks(_):
        link = '<a href="/talk/{0}" title="Room {0}b">2031-03-{1:02}</a>'
        links = "".join(link.format(hall["first"] + n, n + 1) for n in range(10))
        return links + f'<a href="{site.url.replace("127.0.0.1", "localhost")}/away" title="x">2031-01-01</a>'

    def talk(request):
        if request.number < hall["first"]:
            return Reply("<h1>This talk is over</h1>", 410)
        fee = hall["fee"].format(f"${request.number % 100 + 30}.{hall['cents']}")
        return f'<meta name="csrf-token" content="{TOKEN}"><h1>Talk on topic {request.number}</h1>{fee}'

    site.routes |= {"talks": talks, "talk": talk}
    (project.folder / "nursery/talks.py").write_text(SPIDER)
    project.always |= {"SPIDER_MODULES": ["nursery.talks"], "ADDONS": {"scrapy_selfheal.Addon": 400}}
    project.always |= {"SELFHEAL_PROPOSERS": []}
    assert len(project.crawl("talks").items) == 10
    return hall


def test_a_healthy_spider_passes_today_and_when_its_entries_are_new(project, site, selfheal, hall):
    shop = f"-ashop={site.url}"
    site.requests.clear()
    assert selfheal("check", "talks", shop, "--crawl", "--pages", 5).count("ok ") == 5
    paths = [path for _, path, _ in site.requests]
    assert len(paths) == len(set(paths))
    assert "/away" not in paths

    hall["first"] = 200
    assert (
        selfheal("check", shop, "--junit", "out/check.xml") == "talks: passed\nunused: skipped\n1 passed, 1 skipped.\n"
    )
    suites = ElementTree.parse(project.folder / "out/check.xml").getroot()
    assert [(suite.get("name"), suite.get("failures")) for suite in suites] == [("talks", "0"), ("unused", "0")]


def test_fix_refuses_a_cheat_and_takes_the_second_try(project, site, selfheal, hall, tmp_path):
    shop, spider = f"-ashop={site.url}", project.folder / "nursery/talks.py"
    hall["fee"] = "<p>It costs {} to come.</p>"
    assert project.crawl("talks").outcome == "escalated"
    site.requests.clear()
    assert "fee is still blank" in selfheal("check", "talks", shop, "--offline", code=1)
    assert site.requests == []

    (tmp_path / "agent.py").write_text(AGENT)
    agent = shlex.join([sys.executable, str(tmp_path / "agent.py")])
    done = selfheal("fix", "talks", shop, "-apassword=pw1", "--agent", agent, "--write", "--json")
    assert (done["result"], done["rounds"]) == ("fixed", 2)
    assert f'+                "fee": {RIGHT},\n' in done["diff"]
    assert spider.read_text() == SPIDER.replace('response.css(".fee::text").get()', RIGHT)
    assert TOKEN not in json.dumps(done)


def test_saved_pages_show_a_wrong_value_after_the_known_ones_have_left_the_site(project, site, selfheal, hall):
    shop = f"-ashop={site.url}"
    hall["fee"] = "<p>It costs {} to come.</p>"
    assert project.crawl("talks").outcome == "escalated"
    hall["cents"] = 75
    project.edit("nursery/talks.py", 'response.css(".fee::text").get()', f"{RIGHT}[:-3]")
    assert "on an incident's saved pages, fee differs" in selfheal("check", "talks", shop, code=1)
    project.edit("nursery/talks.py", "[:-3]", "")
    assert "fee has none of its" in selfheal("check", "talks", shop)


def test_fix_refuses_a_change_that_breaks_a_spider_on_the_same_code(project, site, selfheal, hall):
    (project.folder / "nursery/halls.py").write_text(NEIGHBOURS.replace("SHOP", site.url))
    project.always["SPIDER_MODULES"] = ["nursery.talks", "nursery.halls"]
    site.routes["annex"] = lambda request: (
        f'<h1>Class {request.number} in the annex</h1><b class="fee">$4{request.number}.10</b>'
    )
    assert len(project.crawl("annex").items) == 6
    hall["fee"] = '<b class="cost">{}</b>'
    edits = "if grep -q 'breaks the spider annex'; then new='.fee::text, .cost'; else new=.cost; fi"
    agent = f'{edits}; sed -i -E "s/[.](fee|cost)::text/$new::text/" nursery/talks.py'
    done = selfheal("fix", "talks", f"-ashop={site.url}", "--agent", agent, "--json")
    assert (done["rounds"], ".fee::text, .cost::text" in done["diff"]) == (2, True)
    assert done["notes"][-1].endswith("were not judged: unused")

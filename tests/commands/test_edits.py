"""What is stored follows the user's own edits, with no command and no alarm."""

import json

import pytest
from shop import layouts

SPIDER = """
import scrapy


class Own(scrapy.Spider):
    name = "own"

    async def start(self):
        for number in range(12):
            yield scrapy.Request(f"{self.shop}/plant/{number}", self.plant)

    def plant(self, response):
        yield {
            "name": response.css("h1::text").get(),
            "price": response.css(".price::text").get(),
            "size": len(response.text),
        }
"""
FILE = "nursery/own.py"


@pytest.fixture(autouse=True)
def own_spider(project):
    (project.folder / FILE).write_text(SPIDER)
    project.always["SPIDER_MODULES"] = ["nursery.spiders", "nursery.own"]


@pytest.fixture
def healed(project, site):
    project.crawl("own")
    site.show(lambda plant: layouts.classic(plant).replace('"price"', '"cost"'))
    assert project.crawl("own").outcome == "healed"
    return project


def test_repairs_follow_a_renamed_callback_and_spider_and_a_deleted_field_is_not_missed(healed):
    healed.edit(FILE, "self.plant)", "self.read_one)")
    healed.edit(FILE, "def plant", "def read_one")
    healed.edit(FILE, 'name = "own"', 'name = "mine"')
    healed.edit(FILE, '"size": len(response.text),', "")
    for _ in range(2):
        run = healed.crawl("mine")
        assert (run.outcome, run["repairs_in_force"]) == ("quiet", 1)
        assert all(item["price"] for item in run.items)
    status = healed.command("status")
    assert (status.returncode, "own" in status.stdout.split(), "repaired" in status.stdout) == (0, False, True)


def test_a_field_is_accepted_by_name_and_a_deleted_spider_is_forgotten(project, site):
    project.crawl("own")
    site.show(lambda plant: f"<h1>{plant.name}</h1>")
    assert project.crawl("own").outcome == "escalated"
    assert project.command("accept", "own", "--field", "name").returncode == 2
    (project.folder / FILE).write_text("")
    status = project.command("status")
    assert (status.returncode, "scrapy selfheal forget own" in status.stdout) == (0, True)
    (project.folder / FILE).write_text(SPIDER)
    assert project.command("status").returncode == 1
    assert project.command("accept", "own", "--field", "price").returncode == 0
    assert project.crawl("own").outcome == "quiet"
    assert project.command("forget", "own").returncode == 0
    assert project.command("status", "own").returncode == 2


def test_a_spider_that_runs_under_another_name_keeps_what_it_has_learnt(project):
    project.crawl("own", "-a", "name=trial")
    project.crawl("own")
    assert [spider["name"] for spider in json.loads(project.command("status", "--json").stdout)["spiders"]] == [
        "own",
        "trial",
    ]

import re
import shutil

from shop import layouts

from tests.crawls.test_listings import cards, paged, rows
from tests.harness import ROOT, by_code

SPIDER = """
import time

from nursery.spiders import PlantsSpider


class Own(PlantsSpider):
    name = "own"

    def parse_plant(self, response):
        print("noise")
        yield {
            "code": response.css("p.code::text").get(),
            "price": response.css("span.price::text").get(),
            "time": time.time(),
            MORE
        }
"""


def own_spider(project, more=""):
    (path := project.folder / "nursery/own.py").write_text(SPIDER.replace("MORE", more))
    project.always["SPIDER_MODULES"] = ["nursery.own"]
    return path


def test_a_transform_is_written_after_the_items_agree_and_a_dry_run_changes_nothing(project, site, selfheal):
    path = own_spider(project)
    site.plants = 40
    site.show(layouts.continental, after=20)
    healed = project.crawl("own")
    stored, source = (project.data / "selfheal.db").read_bytes(), path.read_text()
    site.show(layouts.continental)
    assert selfheal("patch", "own", "--untested").startswith("--- a/nursery/own.py\n")
    assert (stored, source) == ((project.data / "selfheal.db").read_bytes(), path.read_text())

    output = selfheal("patch", "own", "--write")
    assert output.startswith("--- a/nursery/own.py\n")
    assert "FIND_PRICE(response)" in path.read_text()
    assert site.requests == []
    patched = project.crawl("own", ADDONS={})
    assert [item | {"time": 0} for item in patched.items] == [item | {"time": 0} for item in healed.items]

    assert project.crawl("own").outcome == "quiet"
    site.show(layouts.sold_out)
    assert project.crawl("own").outcome == "escalated", "a Find that stops matching is noticed"


def test_a_use_that_cannot_be_edited_keeps_the_repair_in_force(project, site, selfheal):
    path = own_spider(project, """'sign': response.css("span." + "price::text".lower()).re_first("^."),""")
    site.plants = 40
    site.show(layouts.continental, after=20)
    project.crawl("own")
    source = path.read_text()
    assert "the patched source gives None for sign in place of '€'" in selfheal("patch", "own", "--write", code=1)
    assert path.read_text() == source
    assert "repaired" in selfheal("status")


def test_a_suggestion_outlives_the_patch_of_its_rows(project, site, selfheal):
    shutil.copy(ROOT / "tests/spiders/listings.py", project.folder / "nursery/own.py")
    project.always["SPIDER_MODULES"] = ["nursery.own"]

    def draw(*page):
        text = cards(*page).replace('"card"', '"tile"' if len(site.requests) > 3 else '"card"')
        return text.replace('<b class="price">', '<label>Trade</label><b class="net">') if is_labelled else text

    site.routes["list"], is_labelled = paged(draw, 6), False
    assert project.crawl("cards").outcome == "healed"
    is_labelled = True
    assert project.crawl("cards").outcome == "escalated"
    suggestion = re.search(r"scrapy selfheal approve (\w+)", project.log)[1]
    assert "Still broken, with or without this patch: price" in selfheal("patch", "cards", "--write")
    selfheal("approve", suggestion)
    run = project.crawl("cards")
    assert (run.items, run.outcome) == (by_code(rows(range(90))), "quiet")

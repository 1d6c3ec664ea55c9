from shop import layouts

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


def test_a_use_that_cannot_be_edited_keeps_the_repair_in_force(project, site, selfheal):
    path = own_spider(project, """'sign': response.css("span." + "price::text".lower()).re_first("^."),""")
    site.plants = 40
    site.show(layouts.continental, after=20)
    project.crawl("own")
    source = path.read_text()
    assert "the patched source gives None for sign in place of '€'" in selfheal("patch", "own", "--write", code=1)
    assert path.read_text() == source
    assert "repaired" in selfheal("status")

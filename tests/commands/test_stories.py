import json
import subprocess
import sys

import pytest
from shop import layouts
from shop.server import Reply

from tests.crawls.test_listings import rows, tiles
from tests.harness import by_code

on_each_database = pytest.mark.usefixtures("on_each_database")


def fixtures_pass(project):
    done = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=project.folder, capture_output=True, text=True)
    return done.returncode == 0


@pytest.mark.parametrize(
    ("look", "database"), [(layouts.renamed, "sqlite"), (layouts.sale, "postgresql")], indirect=["database"]
)
@on_each_database
def test_heal_then_patch_then_do_without_the_addon(project, site, selfheal, look):
    site.show(look, after=30)
    project.crawl()
    assert "repaired" in selfheal("status")
    source = (pages := project.folder / "nursery/pages.py").read_text()
    assert "\n+        text = " in selfheal("patch", "plants")
    assert pages.read_text() == source

    selfheal("patch", "plants", "--write")
    assert "selfheal" not in pages.read_text()
    assert len(list(project.folder.glob("fixtures/*/*"))) == 5
    assert fixtures_pass(project)
    assert "healthy" in selfheal("status")
    site.show(look)
    assert project.crawl(ADDONS={"scrapy_poet.Addon": 300}).items == site.items
    run = project.crawl()
    assert (run.items, run.outcome) == (site.items, "quiet")


@on_each_database
def test_escalate_then_fix_by_hand_then_check_and_replay(project, site, selfheal):
    site.show(layouts.sale, after=30)
    first = project.crawl(SELFHEAL_PROPOSERS=[], SELFHEAL_REQUIRED_FIELDS=["code"])
    (spider,) = selfheal("status", "--json", code=1)["spiders"]
    assert "FAIL fields present" in selfheal("check", "plants", "-a", f"shop={site.url}", code=1)

    for old, new in {
        "article.plant h1": "h2",
        "article.plant i.latin": "em",
        "article.plant span.price": "b.amount",
        '"article.plant").css("p.code': '"small").css("',
        "ul.traits li": ".badge",
        "img.photo": "img",
    }.items():
        project.edit("nursery/pages.py", old, new)
    assert "price takes struck-through text" in selfheal("check", "plants", "-a", f"shop={site.url}", code=1)
    project.edit("nursery/pages.py", "b.amount", ".offer > b")
    assert selfheal("check", "plants", "-a", f"shop={site.url}").count("ok ") == 6
    selfheal("status")

    site.requests.clear()
    id, nightly = spider["incidents"][0]["id"], project.folder / "nightly.jsonl"
    nightly.write_text("the crawl's items")
    feeds = "-sFEEDS=" + json.dumps({nightly.name: {"format": "jsonlines", "overwrite": True}})
    assert "exists" in selfheal("replay", id, "-o", "nightly.jsonl:jsonlines", code=2)
    assert "no callback 'gone'" in selfheal("replay", id, "--callback", "gone", code=2)
    replayed = selfheal("replay", id, "-o", "again.jsonl", feeds, "--json")
    assert nightly.read_text() == "the crawl's items"
    again = [json.loads(line) for line in (project.folder / "again.jsonl").read_text().splitlines()]
    assert by_code(first.items + again) == site.items
    assert sorted(code for page in replayed["replaces"] for code in page["items"]) == [
        i["code"] for i in by_code(again)
    ]
    assert site.requests == []


@pytest.mark.parametrize("spider", ["plain", "injected"])
def test_broken_before_install_then_three_rows_then_heal(project, site, selfheal, spider):
    site.show(layouts.sale)
    lines = ["Plants, as on the site", "", "URL;Name;Latin name;Price;Code;Traits;Photo"]
    for number in (1, 3, 5):
        item = site.items[number]
        cells = [item["name"], item["latin_name"] or "", str(item["price"]).replace(".", ","), item["code"]]
        lines += [";".join([f"{site.url}/plant/{number}", *cells, ", ".join(item["traits"]), item["photo"]]), ";;;;;;"]
    (project.folder / "rows.csv").write_text("\r\n".join(lines), encoding="utf-8-sig")
    assert "Took 3 of 3 rows" in selfheal("golden", "import", spider, "rows.csv")
    assert "## Field 'price'" in selfheal("heal", spider, "--dry-run")
    assert selfheal("status", "--json")["spiders"][0]["repairs"] == []
    selfheal("heal", spider)
    run = project.crawl(spider)
    assert (run.items, run.outcome) == (site.items, "quiet")


@on_each_database
def test_three_rows_heal_a_listing(project, site, selfheal):
    site.routes["list"] = lambda _: tiles(rows(range(20)))
    (project.folder / "rows.json").write_text(json.dumps(rows([2, 7, 11])))
    selfheal("golden", "import", "cards", "rows.json", "--page", f"{site.url}/list/1")
    selfheal("heal", "cards")
    assert project.crawl("cards").items == rows(range(20))


def test_heal_works_from_fixtures_alone(project, site, selfheal):
    site.show(layouts.renamed)
    assert "approved (search" in selfheal("heal", "plants")
    assert "1 stored repairs took part" in selfheal("check", "plants", "-a", f"shop={site.url}")
    selfheal("check", "plants", "-a", f"shop={site.url}", "--no-repairs", code=1)


def test_a_spider_at_new_addresses_is_checked_by_a_bounded_crawl(project, site, selfheal):
    project.crawl("plain")

    def moved(request):
        request.path = request.path.replace("/new/", "/")
        reply = type(site)().answer(request)
        reply.body = reply.body.replace('href="/', 'href="/new/')
        return reply

    site.routes |= {"new": moved, "plant": lambda _: Reply("", 404), "shelf": lambda _: Reply("", 404)}
    selfheal("check", "plain", "-a", f"shop={site.url}", code=1)
    assert "Crawled" in selfheal("check", "plain", "-a", f"shop={site.url}/new")


def test_rows_overrule_what_a_crawl_of_the_broken_spider_learnt(project, site, selfheal):
    site.show(layouts.renamed)
    project.crawl("plain")
    lines = [f"{site.url}/plant/{n};{str(site.items[n]['price']).replace('.', ',')}" for n in (1, 30, 50)]
    (project.folder / "rows.csv").write_text("\n".join(["url;price", *lines]))
    selfheal("golden", "import", "plain", "rows.csv")
    selfheal("heal", "plain")
    assert project.crawl("plain").items == site.items


def test_a_fix_that_no_known_value_bears_out_fails_and_so_does_an_early_replay(project, site, selfheal):
    site.show(layouts.sign_in, after=30)
    project.crawl()
    assert "price is still blank" in selfheal("replay", selfheal("history", "--json")[0]["id"], code=1)
    project.edit("nursery/pages.py", 'article.plant span.price::text").get()', 'footer::text").re_first("€.*")')
    assert "where its known values differ" in selfheal("check", "plants", "-a", f"shop={site.url}", code=1)

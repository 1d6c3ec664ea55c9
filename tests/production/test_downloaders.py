"""Our downloads go the way of the spider's own requests: through its browser, its proxy or Zyte API."""

import base64
import json
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from shop import layouts
from shop.server import Reply, serve

from tests.harness import by_code
from tests.servers import program

ALONE = {"scrapy_selfheal.Addon": 400}
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]


def drawn_by_script(look):
    return lambda plant: (
        f"<meta charset=utf-8><body><script>document.body.innerHTML = {json.dumps(look(plant))}</script>"
    )


def browser():
    return {
        "ADDONS": ALONE,
        "DOWNLOAD_HANDLERS": {"http": "scrapy_playwright.handler.ScrapyPlaywrightDownloadHandler"},
        "PLAYWRIGHT_LAUNCH_OPTIONS": {"executable_path": program("chromium"), "args": OFFLINE},
    }


def crawl_in_a_browser(project, keeps_pages):
    return project.crawl(
        "rendered",
        KEEPS_PAGES=keeps_pages,
        CONCURRENT_REQUESTS=2,  # so two held requests can have every page that the browser may open
        SELFHEAL_DEADLINE=40,
        **browser(),
    )


@pytest.mark.parametrize("keeps_pages", [False, True], ids=["plain", "include_page"])
def test_refetched_pages_are_rendered_and_no_browser_page_leaks(project, site, keeps_pages):
    site.plants = 16
    sold_out = site.plant(15).code  # the scheduler sends it first
    layout = lambda plant: layouts.renamed if site.served > 8 else layouts.classic  # noqa: E731
    site.show(drawn_by_script(lambda p: (layouts.sold_out if p.code == sold_out else layout(p))(p)))
    run = crawl_in_a_browser(project, keeps_pages)
    assert run.items == [item | {"price": None} if item["code"] == sold_out else item for item in site.items]
    assert (run.outcome, run.stats["callbacks"]) == ("healed", site.plants)
    assert run.stats["playwright/page_count"] == run.stats["closed_pages"] > site.plants


def test_a_page_that_changes_before_it_is_rendered_again_is_checked_again(project, site):
    def look(plant):
        downloads[plant.code] += 1
        is_changed = downloads[bare] > 2  # once for the crawl, once as evidence, and once for its callback
        plant = replace(plant, latin_name="Iris montana", traits=["Hardy"] * (plant.code != bare))
        return (layouts.renamed if is_changed else layouts.classic)(plant)

    site.plants, downloads, bare = 16, Counter(), site.plant(5).code
    site.show(drawn_by_script(look))
    run = crawl_in_a_browser(project, keeps_pages=True)
    assert [item["price"] for item in run.items] == [item["price"] for item in site.items]
    assert run["diagnosis/absent"] and run.outcome == "healed"


def test_check_heal_and_replay_keep_the_page_methods(project, site):
    def show_after_a_click(look):
        form = "<meta charset=utf-8><input id=words><button id=open onclick='draw()'>Open</button>"
        site.show(lambda p: f"{form}<script>draw = () => document.body.innerHTML = {json.dumps(look(p))}</script>")

    project.always, site.plants = browser(), 5
    show_after_a_click(layouts.classic)
    assert project.crawl("clicking").items == site.items
    show_after_a_click(layouts.sign_in)
    assert project.crawl("clicking").outcome == "escalated"
    (line,) = [line for line in project.command("status").stdout.splitlines() if "(withheld)" in line]

    show_after_a_click(layouts.renamed)
    done = project.command("heal", "clicking")
    assert (done.returncode, "plant__cost" in done.stdout) == (0, True), done.stdout + done.stderr
    for command in (["check", "clicking", "-a", f"shop={site.url}"], ["replay", line.split()[0], "-o", "again.jsonl"]):
        done = project.command(*command)
        assert done.returncode == 0, done.stdout + done.stderr
    assert by_code(map(json.loads, (project.folder / "again.jsonl").read_text().splitlines())) == site.items


def passed_on(site, url):
    return site.answer(SimpleNamespace(path=urlsplit(url).path, command="GET", headers={}))


def test_refetches_keep_the_proxy_and_its_password(project, site):
    def proxy(request):
        passwords.append(base64.b64decode(request.headers.get("Proxy-Authorization", "")[6:]))
        return passed_on(site, request.path)

    passwords = []
    site.show(layouts.renamed, after=30)
    with serve(proxy) as url:
        run = project.crawl("with_meta", META={"proxy": url.replace("//", "//me:secret@")})
    assert (run.items, run.outcome) == (site.items, "healed")
    assert passwords == [b"me:secret"] * site.served
    assert site.served > site.plants


def test_refetches_keep_the_parameters_for_zyte_api(project, site):
    def zyte_api(request):
        asked.append(query := json.loads(request.body))
        answer = {"url": query["url"], "statusCode": 200, "browserHtml": passed_on(site, query["url"]).body}
        return Reply(json.dumps(answer), headers={"Content-Type": "application/json"})

    asked = []
    site.show(layouts.renamed, after=30)
    with serve(zyte_api) as url:
        run = project.crawl(
            "with_meta",
            ADDONS=ALONE | {"scrapy_zyte_api.Addon": 500},
            ZYTE_API_KEY="dummy",
            ZYTE_API_URL=f"{url}/",
            ZYTE_API_TRANSPARENT_MODE=False,
            META={"zyte_api_automap": {"browserHtml": True, "geolocation": "IE"}},
        )
    assert (run.items, run.outcome) == (site.items, "healed")
    assert [(query["browserHtml"], query["geolocation"]) for query in asked] == [(True, "IE")] * site.served
    assert site.served > site.plants

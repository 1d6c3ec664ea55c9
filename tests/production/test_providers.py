"""These tests get their pages from scrapy-zyte-api's own scrapy-poet provider, and Zyte API is a loopback server."""

import json

import pytest
from shop import layouts
from shop.server import Reply, serve

from tests.harness import by_code
from tests.production.test_downloaders import passed_on

SPIDERS = ["provided_page", "provided_item"]


@pytest.fixture
def asked(project, site):
    """Sets the project up for Zyte API, and gives the queries that it has been sent."""

    def zyte_api(request):
        queries.append(query := json.loads(request.body))
        reply = passed_on(site, query["url"])
        answer = {"url": query["url"], "statusCode": reply.status, "browserHtml": reply.body}
        return Reply(json.dumps(answer), headers={"Content-Type": "application/json"})

    queries, site.plants = [], 48
    with serve(zyte_api) as url:
        project.always = {
            "ADDONS": {"scrapy_poet.Addon": 300, "scrapy_selfheal.Addon": 400, "scrapy_zyte_api.Addon": 500},
            "ZYTE_API_KEY": "dummy",
            "ZYTE_API_URL": f"{url}/",
            "ZYTE_API_TRANSPARENT_MODE": False,
            "ZYTE_API_MAX_REQUESTS": site.plants,
        }
        yield queries


def all_went_through(asked, site):
    return [(query["browserHtml"], query["geolocation"]) for query in asked] == [(True, "IE")] * site.served


@pytest.mark.parametrize("spider", SPIDERS)
def test_a_break_is_healed_with_few_downloads_that_leave_the_users_limit_alone(project, site, asked, spider):
    site.show(layouts.renamed, after=24)
    run = project.crawl(spider)
    assert (run.items, run.outcome, run.reason) == (site.items, "healed", "finished")
    assert all_went_through(asked, site)
    assert 0 < len(asked) - site.plants <= min(run["refetched"], 6)

    site.show(layouts.renamed)
    run = project.crawl(spider, ZYTE_API_MAX_REQUESTS=0)
    assert (run.items, run.outcome, site.served) == (site.items, "quiet", site.plants)


def test_a_challenge_from_the_provider_is_waited_out(project, site, asked):
    site.show(lambda plant: (layouts.challenge if site.served <= 27 else layouts.classic)(plant), after=24)
    run = project.crawl("provided_page", ZYTE_API_MAX_REQUESTS=0)
    assert (run.items, run.outcome) == (site.items, "quiet")
    assert run["pages_blocked"]


def test_a_callback_that_also_takes_the_plain_response_is_healed(project, site, asked):
    project.crawl("provided_beside", ZYTE_API_MAX_REQUESTS=0)
    site.show(layouts.renamed)
    run = project.crawl("provided_beside", ZYTE_API_MAX_REQUESTS=0)
    assert (run.items, run.outcome) == (site.items, "healed")


def test_the_users_limit_still_holds_after_a_heal(project, site, asked):
    site.show(layouts.renamed, after=20)
    run = project.crawl("provided_page", ZYTE_API_MAX_REQUESTS=40, CONCURRENT_REQUESTS=2)
    assert (run.reason, run["healed"]) == ("closespider_max_zapi_requests", 1)
    assert len({query["url"] for query in asked}) == 40 < len(asked)


@pytest.mark.parametrize("spider", SPIDERS)
def test_check_and_heal_ask_the_provider(project, site, asked, spider):
    project.always["SCRAPY_POET_CACHE"] = True  # which they must neither read nor write
    assert project.crawl(spider).items == site.items
    asked.clear()
    site.show(layouts.renamed)
    done = project.command("check", spider, "-a", f"shop={site.url}")
    assert (done.returncode, "price" in done.stdout) == (1, True), done.stdout + done.stderr
    done = project.command("heal", spider)
    assert (done.returncode, "plant__cost" in done.stdout) == (0, True), done.stdout + done.stderr
    assert all_went_through(asked, site)


@pytest.mark.parametrize("spider", SPIDERS)
def test_replay_asks_the_provider_again(project, site, asked, spider):
    site.show(layouts.sign_in, after=24)
    run = project.crawl(spider)
    assert run.outcome == "escalated"
    blank = [item["code"] for item in run.items if item["price"] is None]
    (line,) = [line for line in project.command("status").stdout.splitlines() if "(withheld)" in line]
    asked.clear()
    site.show(layouts.classic)
    done = project.command("replay", line.split()[0], "-o", "again.jsonl")
    assert done.returncode == 0, done.stdout + done.stderr
    again = by_code(map(json.loads, (project.folder / "again.jsonl").read_text().splitlines()))
    assert again == [item for item in site.items if item["code"] in blank] != []
    assert all_went_through(asked, site)

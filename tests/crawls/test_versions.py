"""Crawls and commands that meet each difference between Scrapy's versions. CI runs them on several."""

import json
import re

import pytest
import scrapy
from shop import layouts
from shop.server import Reply

from tests.crawls.test_listings import rows
from tests.harness import by_code

ASYNCIO = "twisted.internet.asyncioreactor.AsyncioSelectorReactor"
KINDS = ["yields", "returns", "awaits_and_returns", "awaits_and_yields", "injected"]
RECORDER = {"tests.probes.Recorder": 9000}
SPIDERMON = {"SPIDERMON_ENABLED": True, "EXTENSIONS": RECORDER | {"spidermon.contrib.scrapy.extensions.Spidermon": 500}}

on_each_reactor = pytest.mark.parametrize("reactor", [None, ASYNCIO], ids=["platform", "asyncio"])


def succeeds(project, *arguments, code=0):
    done = project.command(*arguments)
    assert (done.returncode, "Traceback" in done.stderr) == (code, False), done.stdout + done.stderr
    return done.stdout


def warnings_about_us(log):
    lines = [line for line in log.splitlines() if re.search("WARNING|ERROR|CRITICAL", line)]
    ours = "Page(Object)?Middleware|CallbackMiddleware|RequiredFieldsPipeline|scrapy_selfheal/|downgraded"
    return [line for line in lines if re.search(ours, line)]


@on_each_reactor
def test_every_kind_of_callback_is_healed_with_no_warning_and_no_count(project, site, reactor):
    site.plants = 150
    site.show(layouts.renamed, after=80)
    arguments = ["-a", f"kinds={','.join(KINDS)}", "-a", f"plants={site.plants}"]
    limits = {"CLOSESPIDER_PAGECOUNT": site.plants + 1, "SELFHEAL_REQUIRED_FIELDS": ["code"]}
    run = project.crawl("portable", *arguments, TWISTED_REACTOR=reactor, **limits)
    assert (run.items, run.outcome, run.reason) == (site.items, "healed", "finished")
    assert warnings_about_us(run.log) == []
    assert len(site.requests) == site.plants + run["refetched"] > site.plants + 1
    names = ("response_received_count", "downloader/request_count", "downloader/response_status_count/200")
    assert [run.stats[name] for name in names] == [site.plants] * 3


@on_each_reactor
def test_a_page_that_a_provider_downloads_is_healed(project, site, reactor):
    site.show(layouts.renamed, after=40)
    run = project.crawl("provided", TWISTED_REACTOR=reactor)
    assert (run.items, run.outcome) == (site.items, "healed")


def test_json_is_healed_and_checked(project, site):
    def listing(key):
        plants = [{"code": row["code"], "name": row["name"], key: row["price"]} for row in rows(range(20))]
        return lambda _: Reply(json.dumps({"plants": plants}), headers={"Content-Type": "application/json"})

    site.routes["list"] = listing("price")
    before = project.crawl("jmespath").items
    site.routes["list"] = listing("cost")
    run = project.crawl("jmespath")
    assert (run.items, run.outcome, len(before)) == (before, "healed", 20)
    assert "FAIL" not in succeeds(project, "check", "jmespath")


@pytest.mark.skipif(scrapy.version_info >= (2, 14), reason="this Scrapy deprecates or refuses such a middleware")
def test_a_projects_sync_spider_middleware_is_not_downgraded(project, site):
    site.show(layouts.renamed, after=40)
    run = project.crawl("portable", SPIDER_MIDDLEWARES={"tests.spiders.portable.SyncOnly": 500})
    assert (run.items, run.outcome, warnings_about_us(run.log)) == (site.items, "healed", [])
    assert "FAIL" not in succeeds(project, "check", "portable", "--crawl", "-a", f"shop={site.url}")


def test_the_commands_take_an_escalated_crawl_to_its_items(project, site):
    site.show(layouts.renamed, after=40)
    first = project.crawl("portable", SELFHEAL_PROPOSERS=[], SELFHEAL_REQUIRED_FIELDS=["price"])
    assert first.outcome == "escalated"
    project.configure()
    assert "FAIL" not in succeeds(project, "doctor")
    (incident,) = json.loads(succeeds(project, "status", "--json", code=1))["spiders"][0]["incidents"]
    assert "approved (search" in succeeds(project, "heal", "portable")
    project.configure(TWISTED_REACTOR=None if scrapy.version_info >= (2, 13) else ASYNCIO)  # not the default one
    assert "Crawled" in succeeds(project, "check", "portable", "--crawl", "-a", f"shop={site.url}")
    succeeds(project, "replay", incident["id"], "-o", "again.jsonl")
    again = [json.loads(line) for line in (project.folder / "again.jsonl").read_text().splitlines()]
    assert by_code(first.items + again) == site.items


def test_a_long_pause_counts_towards_no_limit_and_no_monitor(project, site):
    site.plants = 40
    site.show(layouts.renamed, after=20)
    run = project.crawl(
        "portable",
        *("-a", "plants=40"),
        SELFHEAL_PROPOSERS=["tests.probes.takes_its_time", "search"],
        CLOSESPIDER_TIMEOUT=6,
        CLOSESPIDER_TIMEOUT_NO_ITEM=3,
        SPIDERMON_PERIODIC_MONITORS={"tests.probes.OtherSuite": 1},
        **SPIDERMON,
    )
    assert (run.items, run.reason) == (site.items, "finished")
    assert run.events.count(["tick"]) < run.stats["elapsed_time_seconds"] - 5


@pytest.mark.skipif(hasattr(scrapy.Spider, "start"), reason="this Scrapy reads all start requests in any case")
def test_a_pause_does_not_read_endless_start_requests(project, site):
    site.show(layouts.renamed, after=20)
    settings = {"SCHEDULER": "tests.probes.RedisLikeScheduler", "CLOSESPIDER_ITEMCOUNT": 60}
    run = project.crawl("endless", SELFHEAL_PROPOSERS=["tests.probes.takes_its_time", "search"], **settings)
    assert (run["healed"], run.reason) == (1, "closespider_itemcount")
    assert run.stats["started"] < 200


def test_a_failed_start_keeps_scrapys_exit_code(project, site):
    bare = project.crawl("fails-to-start", "-a", "plants=1", ADDONS={})
    site.show(layouts.sign_in, after=40)
    run = project.crawl("fails-to-start")
    assert (run["escalated"], run.returncode) == (2, bare.returncode)  # the wall, and the start itself


@pytest.mark.parametrize(
    ("reactor", "setting"), [(None, {"SELFHEAL_DEADLINE": "soon"}), (ASYNCIO, {"SELFHEAL_ACTIONS": ["no.such.Action"]})]
)
def test_a_wrong_setting_is_one_line(project, site, reactor, setting):
    run = project.crawl("portable", TWISTED_REACTOR=reactor, **setting, LOG_LEVEL="ERROR")
    (line,) = run.log.splitlines()
    assert (f"{next(iter(setting))} must" in line, run.returncode, site.requests) == (True, 1, [])


def test_the_tripwire_without_the_addon_stops_the_crawl_at_start(project, site):
    run = project.crawl("portable", ADDONS={}, SPIDERMON_PERIODIC_MONITORS={"scrapy_selfheal.Tripwire": 5}, **SPIDERMON)
    assert (run.reason, "Traceback" in run.log, site.requests) == ("selfheal_addon_missing", False, [])
    assert "needs its add-on" in run.log

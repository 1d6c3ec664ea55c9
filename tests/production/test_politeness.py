import time
from dataclasses import replace
from itertools import pairwise

import pytest
from shop import layouts
from shop.server import Reply

from tests.crawls.test_refetching import repeated

SHELVES = 4


def test_refetches_count_towards_no_limit_and_no_stat(project, site):
    site.show(layouts.sale, after=30)
    pages = site.plants + SHELVES
    run = project.crawl("plain", CLOSESPIDER_PAGECOUNT=pages + 1)
    assert (run.items, run.reason) == (site.items, "finished")
    assert len(site.requests) == pages + run["refetched"] > pages + 1
    names = ("response_received_count", "downloader/request_count", "downloader/response_status_count/200")
    assert [run.stats[name] for name in names] == [pages] * 3


def test_a_pause_counts_towards_no_time_limit_and_no_monitor(project, site):
    site.show(layouts.renamed, after=30)
    run = project.crawl(
        "plain",
        SELFHEAL_PROPOSERS=["tests.probes.takes_its_time", "search"],
        CLOSESPIDER_TIMEOUT=5,
        CLOSESPIDER_TIMEOUT_NO_ITEM=2,
        SPIDERMON_ENABLED=True,
        EXTENSIONS={"tests.probes.Recorder": 9000, "spidermon.contrib.scrapy.extensions.Spidermon": 500},
        SPIDERMON_PERIODIC_MONITORS={"tests.probes.OtherSuite": 1},
    )
    assert (run.items, run.reason) == (site.items, "finished")
    assert run["paused_seconds"] > 6
    assert run.events.count(["tick"]) < run.stats["elapsed_time_seconds"] - 5


def test_the_users_limits_still_end_a_crawl_that_has_paused(project, site):
    site.plants = 100_000
    site.show(layouts.renamed, after=30)
    run = project.crawl("plain", SELFHEAL_PROPOSERS=["tests.probes.takes_its_time", "search"], CLOSESPIDER_TIMEOUT=2)
    assert (run["healed"], run.reason) == (1, "closespider_timeout")


@pytest.mark.parametrize(
    "slow",
    [
        {"DOWNLOAD_DELAY": 0.2},
        {"AUTOTHROTTLE_ENABLED": True, "AUTOTHROTTLE_START_DELAY": 0.2, "AUTOTHROTTLE_TARGET_CONCURRENCY": 0.001},
    ],
    ids=["delay", "autothrottle"],
)
def test_a_delay_is_obeyed_and_few_pages_are_asked_for(project, site, slow):
    site.plants = 20
    site.show(
        lambda plant: (layouts.renamed if site.served > 6 else layouts.classic)(replace(plant, latin_name="Rosa"))
    )
    exact = {"RANDOMIZE_DOWNLOAD_DELAY": False, "AUTOTHROTTLE_MAX_DELAY": 0.2}
    run = project.crawl("plain", SELFHEAL_DEADLINE=2, **slow, **exact)  # the queue alone takes longer than that
    assert (run.items, run.outcome) == ([item | {"latin_name": "Rosa"} for item in site.items], "healed")
    assert repeated(site) == 2
    assert sum(later - earlier < 0.1 for earlier, later in pairwise(site.times)) <= 1  # a busy server may be late once


def test_a_known_page_that_robots_txt_now_forbids_is_not_asked_for(project, site):
    project.crawl("plain")
    site.routes["robots.txt"] = lambda _: "User-agent: *\n" + "".join(f"Disallow: /plant/{n}$\n" for n in range(40))
    site.show(layouts.renamed)
    project.crawl("plain", ROBOTSTXT_OBEY=True)
    assert min(int(path[7:]) for _, path, _ in site.requests if path.startswith("/plant/")) == 40


@pytest.mark.parametrize("trouble", ["hang", "redirect", "redirect in circles"])
def test_known_pages_in_trouble_leave_others_to_prove_the_repair(project, site, trouble):
    def plant(request):
        seen = [path for _, path, _ in site.requests]
        if seen.count(request.path) > 1 and len(troubled) < 2:
            troubled.add(request.path)
        if request.path not in troubled:
            return site.look(site.plant(request.number))
        time.sleep(20 * (trouble == "hang"))
        return Reply("", 302, {"Location": "/shelf/1" if trouble == "redirect" else request.path})

    troubled = set()
    site.routes["plant"] = plant
    site.show(layouts.renamed, after=30)
    run = project.crawl("plain", SELFHEAL_DEADLINE=9)
    assert (run.items, run.outcome, len(troubled)) == (site.items, "healed", 2)
    assert not [name for name in run.stats if name.startswith(("retry/", "downloader/exception", "log_count/ERROR"))]

import re
import shutil
import stat
import threading
import time
from dataclasses import replace

import pytest
from shop import layouts

from scrapy_selfheal.store import profiles
from scrapy_selfheal.store.database import Store
from tests.harness import needs_the_setting


@pytest.mark.parametrize("layout", ["renamed", "sale", "table", "continental", "structured"])
def test_a_redesign_mid_crawl_costs_no_item(project, site, layout):
    site.show(layouts.LAYOUTS[layout], after=30)
    run = project.crawl()
    assert run.items == site.items
    assert run.outcome == "healed"
    assert run["diagnosis/layout"] == 1
    assert len(site.requests) <= site.plants + 4 + 20


@pytest.mark.parametrize("spider", ["plain", "injected"])
def test_other_ways_to_extract_are_healed(project, site, spider):
    site.show(layouts.sale, after=30)
    run = project.crawl(spider)
    assert run.items == site.items
    assert run.outcome == "healed"


def test_a_callback_runs_once_for_each_page(project, site):
    site.show(layouts.sale, after=30)
    assert project.crawl("plain").stats["callbacks"] == site.plants


def test_the_log_tells_the_story(project, site):
    site.show(layouts.renamed, after=30)
    run = project.crawl()
    healed, resumed = run.own_log
    assert "Healed price (nursery/pages.py:15): css('article.plant span.price::text') is now" in healed
    assert "plant__cost" in healed
    assert "known values agree, fixture tests pass" in healed
    assert re.search(r"Resumed after \d\.\d\d s; pages held: [1-9]", resumed)
    assert run["paused_seconds"] > 0
    assert run.events == [["healed", "plants", ["price"]]]


@pytest.mark.parametrize("spider", ["plants", "plain", "pruning"])
def test_a_healthy_crawl_is_quiet(project, site, spider):
    run = project.crawl(spider, SELFHEAL_CHECK_INTERVAL=0.05)
    assert run.items == site.items
    assert run.outcome == "quiet"
    assert len(site.requests) <= site.plants + 4 + 6
    assert "[Spidermon]" not in run.log
    assert [line for line in run.own_log if "Nothing is known" not in line] == []


def test_fixtures_heal_a_first_crawl(project, site):
    site.show(layouts.sale)
    run = project.crawl()
    assert run.items == site.items
    assert run.outcome == "healed"


def test_a_selector_that_is_dead_on_its_fixtures_is_healed(project, site):
    project.edit("nursery/pages.py", "span.price::text", "span.tariff::text")
    run = project.crawl()
    assert run.items == site.items
    assert run.outcome == "healed"


def test_an_earlier_crawl_heals_the_next(project, site):
    shutil.rmtree(project.folder / "fixtures")
    assert "Nothing is known about this spider yet" in project.crawl().log
    assert stat.S_IMODE((project.data / "selfheal.db").stat().st_mode) == 0o600
    site.show(layouts.table)
    run = project.crawl()
    assert run.items == site.items
    assert run.outcome == "healed"
    assert "Nothing is known" not in run.log


def test_a_repair_stays_in_force_until_the_source_is_fixed(project, site):
    site.show(layouts.renamed)
    project.crawl()
    run = project.crawl()
    assert run.items == site.items
    assert (run.outcome, run["repairs_in_force"], run["pages_held"]) == ("quiet", 1, 0)
    assert "A repair is in force for price (nursery/pages.py:15)" in run.log

    project.edit("nursery/pages.py", "span.price::text", "span.plant__cost::text")
    run = project.crawl()
    assert run.items == site.items
    assert (run.outcome, run["repairs_in_force"]) == ("quiet", 0)
    assert "Retired the repair" in run.log


def test_a_repair_that_goes_wrong_on_probation_is_replaced(project, site):
    def with_a_second_cost(plant):
        return layouts.renamed(plant).replace("<h1>", '<p><span class="plant__cost">€4.95</span> to send</p><h1>')

    site.plants = 140
    site.show(lambda plant: (layouts.renamed if site.served < 70 else with_a_second_cost)(plant), after=30)
    run = project.crawl("plain")
    assert run.items == site.items
    assert run["rolled_back"] == 1


def test_a_sold_out_run_is_released_as_it_is(project, site):
    sold_out = {item["code"] for item in site.items[40:60]}
    site.show(lambda plant: layouts.sold_out(plant) if plant.code in sold_out else layouts.classic(plant))
    run = project.crawl("plain", CONCURRENT_REQUESTS=1)
    assert run.items == [item | {"price": None} if item["code"] in sold_out else item for item in site.items]
    assert run.outcome == "quiet"
    assert run["diagnosis/absent"] >= 1


@pytest.mark.parametrize(
    "settings",
    [
        {"TWISTED_REACTOR": "twisted.internet.selectreactor.SelectReactor", "FORCE_CRAWLER_PROCESS": True},
        pytest.param({"TWISTED_REACTOR_ENABLED": False}, marks=needs_the_setting("TWISTED_REACTOR_ENABLED")),
    ],
    ids=["another reactor", "no reactor"],
)
def test_it_heals_under_any_reactor(project, site, settings):
    site.show(layouts.sale, after=30)
    run = project.crawl("plain", ADDONS={"scrapy_selfheal.Addon": 400}, **settings)
    assert run.items == site.items
    assert run.outcome == "healed"


def test_a_redesign_that_begins_while_a_gap_is_looked_into_is_not_excused_with_it(project, site):
    def plant(request):
        paths = [path for _, path, _ in site.requests]
        if paths.count(request.path) > 1 and not changed.is_set():
            changed.set()
            time.sleep(0.3)  # so this one, in the old layout, arrives after one in the new
            look = layouts.classic
        elif request.number == 7:
            changed.wait(30)
            look = layouts.renamed
        else:
            look = layouts.renamed if changed.is_set() else layouts.classic
        return look(replace(site.plant(request.number), latin_name=None if request.number == 8 else "Rosa"))

    site.plants, site.routes["plant"], changed = 20, plant, threading.Event()
    run = project.crawl("plain", CONCURRENT_REQUESTS=2)
    assert [item["price"] for item in run.items] == [item["price"] for item in site.items]
    assert run.outcome == "healed"


def test_pages_that_arrive_during_the_very_first_callback_are_checked_too(project, site):
    site.plants = 30
    site.show(layouts.renamed, after=6)
    run = project.crawl("slow", "-a", "seconds=1.3")
    assert (run.outcome, run.items) == ("healed", site.items)


def test_healthy_pages_still_in_their_callbacks_count_as_evidence(project, site):
    site.show(layouts.sale, after=12)
    run = project.crawl("slow", "-a", "seconds=0.3")
    assert (run.outcome, run.items) == ("healed", site.items)
    assert "1 of 1 known values" not in run.log


def test_a_first_page_that_a_middleware_drops_holds_nothing_up(project, site):
    run = project.crawl("plain", DOWNLOADER_MIDDLEWARES={"tests.probes.DropsTheFirstPlant": 500})
    assert (run.outcome, len(run.items)) == ("quiet", site.plants - 1)
    assert run.stats["elapsed_time_seconds"] < 20  # the longest wait is 30
    assert "go unchecked" not in run.log


def test_pages_that_go_unchecked_are_told_of_and_teach_no_blank(project, site):
    site.plants = 20
    site.show(layouts.renamed, after=8)
    run = project.crawl("slow", "-a", "seconds=1", SELFHEAL_DEADLINE=1.8)
    assert run.log.count("The first run of parse_plant has taken over 0.3 s") == 1
    with Store(project.data).transaction(write=False) as db:
        known = [
            page for profile in profiles.load(db, "slow") if profile.callback == "parse_plant" for page in profile.known
        ]
    assert known and all(page.items[0]["price"] for page in known)

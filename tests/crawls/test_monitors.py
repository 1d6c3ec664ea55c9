"""The ways in through Spidermon."""

import pytest
from shop import layouts

BY_HAND = {"SPIDERMON_PERIODIC_MONITORS": {"scrapy_selfheal.Tripwire": 0.2}}
SPIDERMON = {"spidermon.contrib.scrapy.extensions.Spidermon": 500}
RECORDER = {"tests.probes.Recorder": 9000}
UNHURRIED = {"DOWNLOAD_DELAY": 0.01, "RANDOMIZE_DOWNLOAD_DELAY": False}


def test_the_suite_may_be_listed_by_hand(project, site):
    site.show(layouts.sale, after=30)
    run = project.crawl(**BY_HAND)
    assert run.items == site.items
    assert run.outcome == "healed"


def moved_latin_name(plant):
    """No page is suspect: the field is optional, and the markup has no new name in it."""
    return layouts.classic(plant).replace('<i class="latin">', "<i>")


@pytest.mark.parametrize("suite", ["scrapy_selfheal.Tripwire", "tests.probes.OwnSuite"])
def test_a_periodic_tick_heals_missing_fields_with_no_page_held(project, site, suite):
    site.plants = 160
    site.show(moved_latin_name, after=40)
    run = project.crawl(
        "plain",
        SPIDERMON_PERIODIC_MONITORS={suite: 0.02},
        SELFHEAL_CHECK_INTERVAL=600,
        SPIDERMON_ENABLED=True,
        EXTENSIONS=RECORDER | SPIDERMON | {"tests.probes.NeverHolds": 1},
        **UNHURRIED,
    )
    assert run.outcome == "healed+escalated"  # for the items that went out first
    assert run["pages_held"] == 0
    assert run["paused_seconds"] > 0
    assert sum(item not in site.items for item in run.items) < 25


def test_the_users_other_suites_go_on_working(project, site):
    site.show(layouts.renamed, after=30)
    suites = {
        "SPIDERMON_PERIODIC_MONITORS": {"tests.probes.OtherSuite": 0.05},
        "SPIDERMON_SPIDER_CLOSE_MONITORS": ["tests.probes.OtherSuite"],
    }
    run = project.crawl(SPIDERMON_ENABLED=True, EXTENSIONS=RECORDER | SPIDERMON, **suites, **UNHURRIED)
    assert run.items == site.items
    assert run.events.count(["tick"]) > 2
    assert "[Spidermon] Ticks/test_tick... OK" in run.log


def test_it_heals_with_spidermon_switched_off(project, site):
    site.show(layouts.renamed, after=30)
    assert project.crawl(SPIDERMON_ENABLED=False).items == site.items


@pytest.mark.parametrize("suite", ["scrapy_selfheal.Tripwire", "tests.probes.OwnSuite"])
def test_a_suite_without_the_addon_stops_the_crawl(project, site, suite):
    settings = {"SPIDERMON_ENABLED": True, "EXTENSIONS": SPIDERMON, "SPIDERMON_PERIODIC_MONITORS": {suite: 60}}
    run = project.crawl("plain", ADDONS={}, **settings)
    assert 'add "scrapy_selfheal.Addon": 400 to ADDONS' in run.log
    assert "Traceback" not in run.log
    assert run.items == []


def test_dormant_suites_stay_dormant(project):
    run = project.crawl("plain", SPIDERMON_SPIDER_CLOSE_MONITORS=["tests.probes.OtherSuite"])
    assert (run.outcome, run.events) == ("quiet", [])


def test_a_subclass_of_the_addon_will_do(project, site):
    site.show(layouts.renamed, after=30)
    run = project.crawl("plain", ADDONS={"tests.probes.OwnAddon": 400})
    assert (run.outcome, run.items) == ("healed", site.items)
    assert "it is in ADDONS" in project.command("doctor").stdout


def test_doctor_names_an_addon_that_cannot_be_loaded(project):
    project.configure(ADDONS={"scrapy_selfheal.Adon": 400})
    done = project.command("doctor")
    assert done.returncode == 1
    assert "FAIL add-on: an entry of ADDONS can't be loaded" in done.stdout

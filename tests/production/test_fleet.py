"""In these tests, workers, each in a folder of its own, share a Redis queue and a store."""

import json
import threading
import time
from collections import Counter

import pytest
from shop import layouts

from tests import servers
from tests.harness import Project, by_code, never_wrong, wait_until
from tests.messages_api import looks_up_each_field

WORKERS = 4
HEALTHY_PAGES = 12  # that each gets

on_sqlite, on_postgresql = (
    pytest.mark.parametrize("database", [kind], indirect=True) for kind in ("sqlite", "postgresql")
)


def queue_at(redis):
    return {
        "SCHEDULER": "scrapy_redis.scheduler.Scheduler",
        "DUPEFILTER_CLASS": "scrapy_redis.dupefilter.RFPDupeFilter",
        "SCHEDULER_PERSIST": True,
        "REDIS_URL": redis,
    }


@pytest.fixture
def fleet(tmp_path, site, database):
    """Runs the workers. The site changes when each has had its healthy pages, so that all meet the break."""
    projects = [Project(tmp_path / f"worker{number}", site) for number in range(WORKERS)]
    site.plants = 200

    def crawl(look, healthy_for=WORKERS, **settings):
        served, lock = Counter(), threading.Lock()

        def plant(request):
            with lock:
                served[worker := request.headers["User-Agent"]] += 1
                is_healthy = served[worker] <= HEALTHY_PAGES and int(worker) < healthy_for
            if not is_healthy:
                time.sleep(0.5 * (served[worker] <= HEALTHY_PAGES + 2))  # for the healthy pages' callbacks
                wait_until(
                    lambda: len(served) == WORKERS and all(served[str(n)] > HEALTHY_PAGES for n in range(healthy_for))
                )
            return (layouts.classic if is_healthy else look)(site.plant(request.number))

        site.routes["plant"] = plant
        shared = queue_at(redis) | {
            "CONCURRENT_REQUESTS": 2,
            "SELFHEAL_DIR": str(tmp_path / "shared"),
            "SELFHEAL_DATABASE_URL": database,
            "SELFHEAL_ACTIONS": ["tests.probes.Notify"],
            "ADDONS": {"scrapy_selfheal.Addon": 400},
        }
        started = [p.start("worker", USER_AGENT=str(n), **shared, **settings) for n, p in enumerate(projects)]
        return [project.finish(process) for project, process in zip(projects, started, strict=True)]

    with servers.redis() as redis:
        crawl.project = projects[0]
        yield crawl
        for project in projects:
            project.kill_all()


def items_of(runs):
    return by_code(item for run in runs for item in run.items)


def notifications(runs):
    return sum(event[0] == "notified" for run in runs for event in run.events)


def last_crawl(project):
    (spider,) = json.loads(project.command("status", "--json").stdout)["spiders"]
    return spider["last_crawl"]["workers"], spider["last_crawl"]["items"]


def test_one_heals_and_pays_and_the_others_adopt(fleet, site, api):
    api.script = looks_up_each_field
    runs = fleet(layouts.renamed, SELFHEAL_MODEL="claude-sonnet-5-6", SELFHEAL_PROPOSERS=["model"])
    assert items_of(runs) == site.items
    assert sorted((run["healed"], run["adopted"]) for run in runs) == [(0, 1), (0, 1), (0, 1), (1, 0)]
    assert (len(api.requests), notifications(runs)) == (3, 1)
    assert all(run["refetched"] for run in runs), "each gates the repair on its own evidence"
    assert fleet.project.command("status").stdout.count("plant__cost") == 1


@on_sqlite
def test_a_whole_redesign_is_healed_once_and_a_worker_that_never_saw_the_old_adopts_it(fleet, site):
    runs = fleet(layouts.sale, healthy_for=3)
    assert items_of(runs) == site.items
    assert (sum(bool(run["healed"]) for run in runs), notifications(runs)) == (1, 1)


@on_sqlite
def test_a_worker_whose_first_page_is_a_challenge_makes_no_item_of_it(fleet, site):
    def look(plant):
        began.append(time.monotonic())
        return (layouts.challenge if began[-1] < began[0] + 1.5 else layouts.classic)(plant)

    began = []
    assert items_of(fleet(look, healthy_for=3, SELFHEAL_BLOCK_BACKOFF=2)) == site.items


@on_postgresql
def test_a_break_that_cannot_be_healed_is_paid_for_and_told_once(fleet, site, api):
    api.script = lambda brief: iter(call for call in [("give_up", {"reason": "The prices are behind a sign-in."})])
    runs = fleet(layouts.sign_in, SELFHEAL_MODEL="claude-sonnet-5-6")
    assert len(items_of(runs)) == site.plants
    assert never_wrong(items_of(runs), site.items)
    assert [run.outcome for run in runs] == ["escalated"] * WORKERS
    assert (len(api.requests), notifications(runs)) == (1, 1)
    assert last_crawl(fleet.project) == (WORKERS, site.plants)

    (line,) = [line for line in fleet.project.command("status").stdout.splitlines() if "(withheld)" in line]
    blank = sum(item["price"] is None for item in items_of(runs))
    assert f"{blank} items" in fleet.project.command("replay", line.split()[0], "-o", "again.jsonl").stdout


@on_postgresql
def test_another_takes_over_from_a_healer_that_is_killed(fleet, site):
    runs = fleet(layouts.renamed, SELFHEAL_PROPOSERS=["tests.probes.kills_the_first_healer", "search"])
    survivors = [run for run in runs if run.returncode == 0]
    assert sorted((run["healed"], run["adopted"]) for run in survivors) == [(0, 1), (0, 1), (1, 0)]
    assert all(item in site.items for item in items_of(survivors))
    assert len(items_of(survivors)) >= site.plants - HEALTHY_PAGES - 2  # what the killed one had taken from the queue


@on_postgresql
def test_a_late_worker_does_not_escalate_again_and_the_next_crawl_does(tmp_path, project, site, database):
    def look(plant):
        if "Could not heal" in project.log and not is_kept_running.is_set():
            is_kept_running.set()
            may_end.wait(80)
        return layouts.sign_in(plant)

    late, is_kept_running, may_end = Project(tmp_path / "late", site), threading.Event(), threading.Event()
    project.always = late.always = {"SELFHEAL_DATABASE_URL": database, "SELFHEAL_ACTIONS": ["tests.probes.Notify"]}
    site.show(look, after=30)
    first = project.start("plain", CONCURRENT_REQUESTS=2)
    wait_until(is_kept_running.is_set, 60)
    runs = [late.crawl("plain")]
    may_end.set()
    runs.append(project.finish(first))
    assert [(run.outcome, notifications([run])) for run in runs] == [("escalated", 0), ("escalated", 1)]
    assert last_crawl(project) == (2, 2 * site.plants)
    assert project.command("status").stdout.count("(withheld)") == 1, "the late worker leaves the incident open"

    assert notifications([late.crawl("plain")]) == 1
    assert last_crawl(project) == (1, site.plants)


def test_a_worker_that_takes_over_an_unfinished_queue_does_not_escalate_again(project, site):
    site.plants = 200
    site.show(layouts.sign_in, after=30)
    with servers.redis() as redis:
        project.always = queue_at(redis) | {"SELFHEAL_ACTIONS": ["tests.probes.Notify"]}
        runs = [project.crawl("worker", CLOSESPIDER_ITEMCOUNT=90), project.crawl("worker")]
        assert [(run["escalated"], notifications([run])) for run in runs] == [(1, 1), (1, 0)]
        assert last_crawl(project) == (2, len(items_of(runs)))
        assert notifications([project.crawl("worker", SCHEDULER_FLUSH_ON_START=True)]) == 1

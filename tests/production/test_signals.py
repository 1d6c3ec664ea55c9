"""A crawl sends itself a signal at each stage of a heal."""

import signal
import sqlite3
from contextlib import closing

import pytest
from shop import layouts

from scrapy_selfheal.store import incidents, profiles
from scrapy_selfheal.store.database import Store
from tests.harness import by_code, wait_until

STAGES = {
    "holding": ("scrapy_selfheal.crawl.incidents.Incidents", "hold"),
    "refetching": ("scrapy_selfheal.crawl.gathering.Gathering", "_add"),
    "searching": ("scrapy_selfheal.healing.heal", "propose"),
    "gating": ("scrapy_selfheal.healing.heal", "decide"),
    "swapping": ("scrapy_selfheal.healing.apply.Decisions", "put_in_force"),
    "storing": ("scrapy_selfheal.store.incidents", "prune_incidents"),  # inside the transaction
    "releasing": ("scrapy_selfheal.crawl.pause.Pause", "end"),
}
PLAIN = {"ADDONS": {"scrapy_selfheal.Addon": 400}}


def interrupted(project, stage, name, **settings):
    project.site.show(layouts.renamed, after=30)
    extensions = {"tests.probes.Recorder": 9000, "tests.probes.SignalsItself": 1}
    return project.crawl("plain", EXTENSIONS=extensions, SIGNAL=(*STAGES[stage], name), **PLAIN, **settings)


def cases(*names):
    """Without the exhaustive ones, each stage still meets each signal, and a crawl with JOBDIR and one without."""
    return [
        pytest.param(stage, name, has_a_jobdir, marks=[pytest.mark.exhaustive] * ((row + column + has_a_jobdir) % 2))
        for row, stage in enumerate(STAGES)
        for column, name in enumerate(names)
        for has_a_jobdir in (False, True)
    ]


@pytest.mark.parametrize(("stage", "name", "has_a_jobdir"), cases("SIGINT", "SIGTERM"))
def test_a_graceful_stop_loses_and_doubles_nothing(project, site, stage, name, has_a_jobdir):
    settings = {"JOBDIR": "job"} if has_a_jobdir else {}
    first = interrupted(project, stage, name, **settings)
    assert (first.reason, first["errors"], first["escalated"]) == ("shutdown", 0, 0)
    assert len(first.items) < site.plants
    assert all(item in site.items for item in first.items)
    second = project.crawl("plain", **PLAIN, **settings)
    assert by_code(second.items + (first.items if has_a_jobdir else [])) == site.items
    assert first["healed"] + second["healed"] == 1


@pytest.mark.parametrize(("stage", "name", "has_a_jobdir"), cases("SIGKILL"))
def test_a_kill_leaves_no_half_made_repair(project, site, stage, name, has_a_jobdir):
    project.crawl("plain", **PLAIN)
    killed = interrupted(project, stage, name, **({"JOBDIR": "job"} if has_a_jobdir else {}))
    assert killed.returncode == -signal.SIGKILL
    with Store(project.data).transaction(write=False) as db:
        repairs = [entry.incident for profile in profiles.load(db, "plain") for entry in profile.records]
        assert repairs == [stored.report.id for stored in incidents.latest(db)]
        assert len(repairs) <= (stage == "releasing")  # the store is written while the crawl goes on
    with closing(sqlite3.connect(project.data / "selfheal.db")) as database:
        assert database.execute("pragma integrity_check").fetchall() == [("ok",)]
    assert project.crawl("plain", **PLAIN).items == site.items


def test_a_stop_during_a_lasting_block_is_not_healthy_and_loses_nothing(project, site):
    site.show(layouts.challenge, after=30)
    process = project.start("plain", JOBDIR="job", SELFHEAL_BLOCK_BACKOFF=0.5, **PLAIN)
    wait_until(lambda: project.log.count("before the next try") > 1)
    process.send_signal(signal.SIGINT)
    first = project.finish(process)
    assert (first.reason, first["escalated"], first["diagnosis/blocked"]) == ("shutdown", 1, 1)
    assert project.command("status").returncode == 1
    site.show(layouts.classic)
    assert by_code(first.items + project.crawl("plain", JOBDIR="job", **PLAIN).items) == site.items

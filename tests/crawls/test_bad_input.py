import signal
import sqlite3
import time
from contextlib import closing

import pytest
from shop import layouts
from shop.server import Reply

from tests.harness import by_code


def test_an_unreadable_fixture_is_named_and_skipped(project, site):
    (project.folder / "fixtures/nursery.pages.PlantPage/test-2/output.json").write_text("{oops")
    site.show(layouts.renamed)
    run = project.crawl()
    assert run.items == site.items
    assert "Skipped the fixture" in run.log
    assert "test-2" in run.log


def test_binary_empty_and_huge_responses_pass_untouched(project, site):
    odd = {
        3: Reply(b"\x89PNG\0\0" * 99, headers={"Content-Type": "image/png"}),
        2: Reply(b""),
        1: Reply("<p>long</p>" * 20_000),
    }
    site.routes["file"] = lambda request: odd.get(int(request.path[6:]), f"<h1>File {request.path}</h1>")
    run = project.crawl("files", SELFHEAL_MAX_PAGE_BYTES=100_000)
    assert {item["code"]: item["size"] for item in run.items if not item["title"]} == {3: 594, 2: 0, 1: 220_000}
    assert (len(run.items), run.outcome, run["pages_held"]) == (30, "quiet", 0)


def corrupt(path):
    path.write_bytes(b"not a database" * 100)


def from_a_newer_release(path):
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript("create table selfheal_schema (version_num); insert into selfheal_schema values (99)")


@pytest.mark.parametrize("spoil", [corrupt, from_a_newer_release])
def test_a_store_that_cannot_be_read_is_left_as_it_is(project, site, spoil):
    project.data.mkdir(parents=True)
    spoil(store := project.data / "selfheal.db")
    before = store.read_bytes()
    site.show(layouts.renamed, after=30)
    run = project.crawl()
    assert run.items == site.items
    assert run.log.count("Can't use the store") == 1
    assert store.read_bytes() == before


def test_a_folder_that_cannot_be_written_costs_nothing(project, site):
    site.show(layouts.sign_in, after=30)
    run = project.crawl(SELFHEAL_DIR=str(project.folder / "scrapy.cfg" / "below a file"))
    assert (len(run.items), run.outcome) == (site.plants, "escalated")
    assert run.log.count("Can't use the store") == 1


def test_ctrl_c_during_a_heal_requeues_the_held_pages(project, site):
    site.stall_refetches(20)
    site.show(layouts.renamed, after=30)
    process = project.start("plain", JOBDIR="job")
    assert site.stalling.wait(30)
    process.send_signal(signal.SIGINT)
    interrupted = time.monotonic()
    first = project.finish(process)
    assert time.monotonic() - interrupted < 10, "it waited for the download"
    assert first.reason == "shutdown"

    site.stall_refetches(0)
    assert by_code(first.items + project.crawl("plain", JOBDIR="job").items) == site.items


@pytest.mark.parametrize(
    "fault",
    [
        ("scrapy_selfheal.detect.state.ScopeState", "suspect", 15),
        ("scrapy_selfheal.detect.profile.Profile", "absorb", 3),
        ("scrapy_selfheal.detect.item_checks.Fills", "count", 15),
        ("scrapy_selfheal.queries.visit.Visit", "answer", 15),
        ("scrapy_selfheal.queries.visit.Visit", "locate", 15),
        ("scrapy_selfheal.queries.visit.Visit", "lend_tree", 15),
        ("scrapy_selfheal.crawl.storage.Storage", "open", 1),
        ("scrapy_selfheal.store.profiles", "save", 1),
        ("scrapy_selfheal.crawl.incident.Incident", "download", 1),
        ("scrapy_selfheal.crawl.reporting.Reporter", "tell", 1),
    ],
    ids=lambda fault: fault[1],
)
def test_a_fault_inside_loses_and_doubles_nothing(project, site, fault):
    site.show(layouts.renamed, after=40)
    extensions = {"tests.probes.Recorder": 9000, "tests.probes.BreaksTheAddon": 1}
    run = project.crawl("plain", EXTENSIONS=extensions, BREAK=fault)
    assert [item["code"] for item in run.items] == [item["code"] for item in site.items]
    assert all(item in (right, right | {"price": None}) for item, right in zip(run.items, site.items, strict=True))
    assert "scrapy-selfheal failed inside" in run.log

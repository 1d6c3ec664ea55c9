"""These tests show what a crawl asks of its store, and that no trouble with the store costs it an item."""

import os
import resource
import shutil
import sqlite3
from contextlib import ExitStack, closing

import pytest
from shop import layouts
from shop.server import serve

from tests.harness import wait_until
from tests.servers import free_port, program, relay

on_postgresql = pytest.mark.parametrize("database", ["postgresql"], indirect=True)


def is_healed_with_one_warning(run, site):
    assert run.items == site.items
    assert run.outcome == "healed"
    return run.log.count("Can't use the store") == 1


def at_page(site, number, action):
    """The layout changes a little later."""

    def look(plant):
        if site.served >= number and pending:
            pending.pop()()
        return (layouts.renamed if site.served > number + 10 else layouts.classic)(plant)

    pending = [action]
    site.show(look)


def test_a_full_disk_costs_nothing(project, site):
    project.options = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))}
    site.show(layouts.renamed, after=30)
    assert is_healed_with_one_warning(project.crawl("plain"), site)
    project.options = {}
    site.show(layouts.renamed, after=30)
    assert "Can't use the store" not in project.crawl("plain").log


def test_a_read_only_store_still_gives_its_evidence(project, site):
    project.crawl("plain")
    (store := project.data / "selfheal.db").chmod(0o400)
    project.data.chmod(0o500)
    before = store.read_bytes()
    if os.geteuid() == 0:
        project.launcher = [program("setpriv"), "--bounding-set=-dac_override"]
    site.show(layouts.renamed)
    assert is_healed_with_one_warning(project.crawl("plain"), site)
    assert store.read_bytes() == before
    project.data.chmod(0o700)


def test_what_a_locked_store_missed_is_written_once_it_is_free(project, site):
    project.crawl("plain")
    with closing(sqlite3.connect(project.data / "selfheal.db", check_same_thread=False)) as other:

        def look(plant):
            if site.served == 5:
                other.execute("begin exclusive")
            if "Healed" in project.log:
                wait_until(lambda: "Can't use the store" in project.log)
                other.rollback()
            return (layouts.renamed if site.served > 20 else layouts.classic)(plant)

        site.show(look)
        assert is_healed_with_one_warning(project.crawl("plain", CONCURRENT_REQUESTS=1), site)
    assert "repaired" in project.command("status").stdout
    assert "healed" in project.command("history").stdout


def test_a_store_that_vanishes_is_made_again(project, site):
    project.crawl("plain")
    at_page(site, 20, lambda: shutil.rmtree(project.data))
    assert project.crawl("plain").items == site.items
    run = project.crawl("plain")
    assert (run.items, run["repairs_in_force"]) == (site.items, 1)


@on_postgresql
def test_a_crawl_of_many_sites_takes_one_connection_and_few_round_trips(project, site, database):
    with ExitStack() as stack, relay(database) as server:
        sites = [stack.enter_context(serve(site.answer)) for _ in range(10)]
        for _ in ("first", "later"):
            server.connections = server.round_trips = 0
            run = project.crawl("many_sites", SITES=sites, SELFHEAL_DATABASE_URL=server.url, SELFHEAL_CHECK_INTERVAL=90)
            assert (len(run.items), run.outcome, server.connections) == (100, "quiet", 1)
            assert server.round_trips < 70  # about 35, and more on a machine so slow that the crawl asks for news


@on_postgresql
def test_a_connection_that_is_lost_is_made_again(project, site, database):
    with relay(database) as server:
        at_page(site, 20, server.cut)
        run = project.crawl("plain", SELFHEAL_DATABASE_URL=server.url)
        assert (run.items, run.outcome, server.connections) == (site.items, "healed", 2)
        assert "repaired" in project.command("status").stdout


@on_postgresql
def test_pages_flow_while_the_store_does_not_answer(project, site, database):
    def look(plant):
        if site.served == 2:  # the store may be asked about a callback's first page
            server.answering.clear()
            wait_until(lambda: server.is_holding_an_answer)
        if site.served == 3:
            server.answering.set()
        return layouts.classic(plant)

    with relay(database) as server:
        site.show(look)
        settings = {"SITES": [site.url], "CONCURRENT_REQUESTS": 1, "SELFHEAL_CHECK_INTERVAL": 1}
        run = project.crawl("many_sites", SELFHEAL_DATABASE_URL=server.url, **settings)
    assert (len(run.items), run.outcome) == (10, "quiet")
    assert "Can't use the store" not in run.log


def test_a_server_that_is_down_costs_nothing_and_its_password_is_not_shown(project, site):
    site.show(layouts.renamed, after=30)
    run = project.crawl("plain", SELFHEAL_DATABASE_URL=f"postgresql://me:MARKER@127.0.0.1:{free_port()}/crawls")
    assert is_healed_with_one_warning(run, site)
    told = [project.command(action) for action in ("status", "doctor")]
    assert [done.returncode for done in told] == [2, 1]
    assert "MARKER" not in run.log + "".join(done.stdout + done.stderr for done in told)


@pytest.mark.parametrize("url", ["mysql://me:MARKER@host/db", "postgresql://me:MARK@ER@host/db", "MARKER"])
def test_a_wrong_url_is_refused_without_being_shown(project, url):
    project.configure(SELFHEAL_DATABASE_URL=url)
    done = project.command("status")
    assert "SELFHEAL_DATABASE_URL must be like postgresql://" in done.stderr
    assert "MARK" not in done.stderr

import os
import resource
import shutil
import sqlite3
from contextlib import closing

import pytest
from shop import layouts

from tests.servers import free_port, program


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

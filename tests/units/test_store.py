"""These tests run on SQLite and on PostgreSQL."""

import math
import random
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from scrapy.utils.defer import deferred_f_from_coro_f
from sqlalchemy import inspect, text

from scrapy_selfheal.crawl.settings import Options
from scrapy_selfheal.crawl.storage import Storage
from scrapy_selfheal.detect.profile import Profile
from scrapy_selfheal.detect.repair_records import RepairRecord
from scrapy_selfheal.detect.run_summary import Summary
from scrapy_selfheal.evidence.known_pages import Address, KnownPage, KnownPages
from scrapy_selfheal.healing.report import Report
from scrapy_selfheal.queries.query import Step
from scrapy_selfheal.queries.recipe import Recipe
from scrapy_selfheal.queries.repair import Repair
from scrapy_selfheal.store import golden, incidents, kept, leases, migrations, overview, profiles, runs, tables, workers
from scrapy_selfheal.store.database import Store, StoreError
from tests.harness import wait_until
from tests.servers import relay

KEY = {"spider": "s", "callback": "parse", "site": "shop.test"}
LATER_MIGRATION = """
from alembic import op
from sqlalchemy import Column, String
revision, down_revision = "{next}", "{now}"
def upgrade():
    op.add_column("selfheal_watches", Column("note", String))
    {more}
"""


@pytest.fixture
def store(tmp_path, database):
    return Store(tmp_path, database)


def known(number, size=10, **more):
    markup = random.Random(number).randbytes(size)
    return KnownPage(Address(f"http://shop.test/{number}"), {}, time.time() + number, markup, **more)


def test_the_migrations_give_the_tables(store):
    with store.transaction() as db:
        tables.metadata.drop_all(db)
        migrations.migrate(db)
        context = MigrationContext.configure(db, opts={"version_table": tables.schema.name})
        assert context.get_current_revision() == str(tables.SCHEMA_VERSION)
        assert compare_metadata(context, tables.metadata) == []


@pytest.mark.parametrize("fails", [False, True])
def test_an_older_store_is_migrated_whole_or_not_at_all(store, tmp_path, monkeypatch, fails):
    with store.transaction() as db:
        golden.put(db, "s", "parse", "shop.test", known(1, pinned=True))
    now = tables.SCHEMA_VERSION
    with monkeypatch.context() as later:
        later.setattr(migrations, "FOLDER", shutil.copytree(migrations.FOLDER, tmp_path / "scripts"))
        later.setattr(tables, "SCHEMA_VERSION", now + 1)
        script = LATER_MIGRATION.format(now=now, next=now + 1, more="op.execute('nonsense')" * fails)
        (tmp_path / "scripts/versions/later.py").write_text(script)
        if fails:
            with pytest.raises(StoreError), store.transaction(write=False):
                pass
            later.undo()
        with store.transaction(write=False) as db:
            assert ("note" in [column["name"] for column in inspect(db).get_columns(tables.watches.name)]) != fails
            assert [entry.page.markup for entry in golden.load(db, "s")] == [known(1).markup]
    if not fails:
        with pytest.raises(StoreError, match="a newer release wrote it"), store.transaction():
            pass


def test_odd_values_come_back_as_they_were(store):
    item = {"nul": "a\0b", "half a pair": "\ud83d", "endless": math.inf, "large": 10**30}
    with store.transaction() as db:
        profiles.save(
            db, "s", map(profiles.pack, [Profile("parse", "shop.test", known=KnownPages([known(1, items=[item])]))])
        )
        assert golden.load(db, "s")[0].page.items == [item]


def test_a_repair_that_two_workers_found_is_stored_once(store):
    repair = Repair((Step("css", "b.price::text"),), Recipe("css", "b.cost"))
    for id in ("first", "second"):
        with store.transaction() as db:
            profiles.save(
                db, "s", map(profiles.pack, [Profile("parse", "shop.test", records=[RepairRecord(id, repair, "", 0)])])
            )
            assert [entry.id for entry in profiles.load(db, "s")[0].records] == ["first"]


def test_of_workers_that_start_together_one_gets_the_lease(store, monkeypatch):
    def take(holder):
        with store.transaction(wait=30) as db:
            return leases.take(db, KEY, str(holder))

    with ThreadPoolExecutor(8) as threads:
        taken = list(threads.map(take, range(8)))
    assert sum(taken) == 1
    assert take(taken.index(True)), "its holder can renew it"
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + leases.SECONDS + 1)
    assert take("another")


def test_a_change_of_status_is_saved_by_the_second_try(store):
    record = RepairRecord("one", Repair((Step("css", "b.price::text"),), Recipe("css", "b.cost")), "", 0)
    with store.transaction() as db:
        profiles.save_repair(db, KEY, record)
    record.status = "rolled back"
    with pytest.raises(StoreError), store.transaction() as db:
        profiles.save_repair(db, KEY, record)
        db.execute(text("nonsense"))
    with store.transaction() as db:
        profiles.save_repair(db, KEY, record)
        assert profiles.repairs_of(db, "one")[0].status == "rolled back"


@deferred_f_from_coro_f
async def test_a_write_that_is_refused_takes_no_other_with_it(store, tmp_path, database):
    storage = Storage(Options(dir=str(tmp_path), database_url=database), on_fault=pytest.fail)
    await storage.open(profiles.load, "s")
    storage.put(golden.put, "s", "parse", "shop.test", known(1))
    storage.put(lambda db: db.execute(tables.leases.insert().values(KEY)))
    storage.put(golden.put, "s", "parse", "shop.test", known(2))
    await storage.close()
    with store.transaction() as db:
        assert len(golden.load(db, "s")) == 2


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_a_kept_connection_is_made_again_when_lost_and_closed_at_the_end(tmp_path, database):
    with relay(database) as server:
        (store := Store(tmp_path, server.url)).stay_connected()
        for is_lost in (False, False, True, False):
            if is_lost:
                server.cut()
            with store.transaction() as db:
                assert leases.take(db, KEY, "us")
        assert server.connections == 2
        store.disconnect()
        wait_until(lambda: not server.open)


def test_workers_are_on_one_crawl_while_one_of_them_runs_or_has_left_work(store, monkeypatch):
    def joins(worker, after):
        now = time.time() + after
        monkeypatch.setattr(time, "time", lambda: now)
        return workers.join(db, "s", worker, now) != now

    with store.transaction() as db:
        assert not joins("first", 0)
        crawl = time.time()
        assert joins("second", 30)
        workers.leave(db, "s", "first", crawl, work_is_left=False)
        workers.leave(db, "s", "second", crawl, work_is_left=True)
        assert joins("third", 300)
        workers.leave(db, "s", "third", crawl, work_is_left=False)
        assert not joins("killed", 1)
        assert not joins("endless", workers.SECONDS + 1)
        workers.stay(db, "s", "endless", time.time(), seconds=math.inf)
        assert not joins("the next night", workers.LONGEST_CRAWL + 1)


def test_the_last_crawl_sums_its_own_workers(store):
    with store.transaction() as db:
        for spider, crawl, items, reason in [
            ("s", 1.5, 1, "finished"),
            ("s", 2.5, 10, "shutdown"),
            ("alone", 0, 5, "finished"),
            ("alone", 0, 7, "finished"),
            ("s", 2.5, 100, "finished"),
        ]:
            runs.save(db, runs.Run(spider, 3, reason, "", False, "", Summary(delivered=items, crawl=crawl)))
        spiders = overview.spiders(db)
    last = [[spider["last_crawl"][key] for key in ("time", "reason", "items", "workers")] for spider in spiders]
    assert last == [[3, "finished", 7, 1], [3, "shutdown", 110, 2]]
    assert [spider["health"] for spider in spiders] == ["healthy", "not judged"]


def test_a_spider_that_fills_every_table_stays_under_50_mb(store):
    noise = random.Random(0).randbytes(100_000).hex()
    with store.transaction() as db:
        golden.put(db, "s", "parse", "first.test", known(0, pinned=True))
    for turn in range(12):
        sites = [
            Profile("parse", f"{turn}-{n}.test", known=KnownPages([known(p, 60_000) for p in range(12)]))
            for n in range(5)
        ]
        for profile in sites:
            profile.markup.names = {noise}
        pages = [
            kept.KeptPage(
                f"i{turn}", "parse", known(n).address, {"meta": noise[:9000]}, known(n, 20_000).markup, "html"
            )
            for n in range(100)
        ]
        with store.transaction() as db:
            profiles.save(db, "s", map(profiles.pack, sites))
            kept.save(db, "s", pages)
            for _ in range(4):
                incidents.save(db, report := Report("s", "parse", "", time.time(), [], [], [noise]), "open")
                case = {"id": report.id, "spider": "s", "time": report.time, "data": known(turn, 1_000_000).markup}
                db.execute(tables.cases.insert().values(case))
                runs.save(db, runs.Run("s", 0, "finished", "", True, "", replace(Summary(), identity=noise)))
    with store.transaction(write=False) as db:
        stored = {profile.site: len(profile.known) for profile in profiles.load(db, "s")}
        assert stored["first.test"] == 1
        assert min(stored.values()) >= 1, "no profile loses every page to another"
        assert incidents.get(db, report.id)
        assert len(kept.load(db, "i11")) == 100
        sizes = [f"coalesce(sum(pg_column_size(t.*)), 0) from {name} t" for name in tables.metadata.tables]
        size = store.path.stat().st_size if store.path else sum(db.scalar(text(f"select {s}")) for s in sizes)
    assert 20e6 < size < 50e6

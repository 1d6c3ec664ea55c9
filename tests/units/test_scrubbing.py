"""These tests open a store of schema 1 that holds secrets, and look for them afterwards in its rows and its file."""

import json
import sqlite3
import zlib
from contextlib import closing

import pytest
from sqlalchemy import NullPool, create_engine, select

from scrapy_selfheal.healing.heal import Healing
from scrapy_selfheal.store import incidents, kept, profiles, tables
from scrapy_selfheal.store.database import Store
from tests.crawls.test_released_store import DUMP
from tests.production.test_secrets import everything_in, markers_in

LOGIN = {"http_user": "USERMARKER", "http_pass": "PASSMARKER"}
HEAD = "<meta name='csrf-token' content='x81y-CSRF7q2MARKER'><!-- PASSMARKER -->"
KEY = "a81b7c2URLMARKER"


def planted(text):
    return text.replace("<h1>Route", f"{HEAD}<h1>Route").replace("//ferries.test/", f"//ferries.test/{KEY}/")


def repacked(packed):
    return zlib.compress(planted(zlib.decompress(packed).decode()).encode())


def with_a_login(text):
    data = json.loads(planted(text))
    data["context"]["meta"] |= LOGIN
    return json.dumps(data)


@pytest.fixture
def path(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "selfheal.db")) as db:
        db.execute("pragma secure_delete = off")
        db.executescript(DUMP.read_text(encoding="utf-8"))
        for function in (planted, repacked, with_a_login):
            db.create_function(function.__name__, 1, function)
        db.executescript("""
            update selfheal_known_pages set data = with_a_login(data), markup = repacked(markup);
            update selfheal_cases set data = repacked(data);
            update selfheal_incidents set report = planted(report);
            insert into selfheal_kept_pages (spider, incident, time, size, data, request_body, markup)
                select spider, 'kept', 0, 1, json_set(a.data, '$.callback', callback), request_body, markup
                from selfheal_known_pages a, (select 1 from selfheal_known_pages), (select 1 from selfheal_known_pages);
            delete from selfheal_kept_pages where id > 100 or id % 50;
        """)
        assert db.execute("pragma freelist_count").fetchone()[0] > 20
    return path


def test_only_the_key_that_a_download_needs_is_left(path):
    with Store(path.parent).transaction(write=False) as db:
        known = [page for profile in profiles.load(db, "ferries") for page in profile.known]
        reports = [stored.report for stored in incidents.latest(db)]
        cases = [incidents.case_of(db, report.id) for report in reports]
        assert all("<h1>Route" in page.page.text for page in kept.load(db, "kept"))
    assert [KEY in page.address.url for page in known] == [True] * 8
    assert KEY not in f"{reports}{[case.snapshot.pages for case in cases]}"
    assert any(finding.repair for case in cases for finding in Healing(case.snapshot).search())
    assert markers_in(" ".join(everything_in(path))) == {KEY}


def test_no_old_copy_is_left_in_the_file(path):
    with closing(sqlite3.connect(path)) as db:
        old = [markup for (markup,) in db.execute("select markup from selfheal_known_pages")]
    with Store(path.parent).transaction():
        pass
    file = b"".join(own.read_bytes() for own in path.parent.iterdir())
    assert b"PASSMARKER" not in file
    assert not any(markup in file for markup in old)
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("pragma integrity_check").fetchone() == ("ok",)


def test_each_kind_of_database_is_cleaned(path, tmp_path, database):
    store = Store(tmp_path / "copy", database)
    with create_engine(f"sqlite:///{path}", poolclass=NullPool).connect() as old, store.transaction() as db:
        for table in (tables.schema, tables.known_pages, tables.kept_pages, tables.cases, tables.incidents):
            db.execute(table.delete())
            db.execute(table.insert(), [dict(row) for row in old.execute(select(table)).mappings()])
    with store.transaction() as db:
        assert "PASSMARKER" not in str([page.context for page in kept.load(db, "kept")])
        assert "MARKER" not in str(
            [incidents.case_of(db, own.report.id).snapshot.pages for own in incidents.latest(db)]
        )


def test_a_damaged_row_does_not_keep_the_store_shut(path):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("update selfheal_cases set data = x'00'")
    with Store(path.parent).transaction(write=False) as db:
        assert len(profiles.load(db, "ferries")) == 2

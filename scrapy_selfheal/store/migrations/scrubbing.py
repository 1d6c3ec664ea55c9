"""This module takes out of a store of schema 1 the secrets that a crawl would no longer put there."""

from __future__ import annotations

import json
import zlib
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection, LargeBinary, column, select, table

from ...evidence.known_pages import Address, KnownPage
from ...healing.secrets import (
    PageCleaner,
    Secrets,
    removable_from,
    secrets_in_context,
    secrets_in_evidence,
    without_secrets,
)
from ...queries.page import Page

Row = dict[str, Any]
_TABLES = ("known_pages", "kept_pages", "cases", "incidents", "repairs", "proposals")


def scrub(db: Connection) -> None:
    """Works on the rows as schema 1 has them, so that no later change to the tables or to the objects matters."""
    scrubber = _Scrubber()
    page = ("data", "markup", "request_body")
    _rewrite(db, "known_pages", ("spider", "callback", "site", *page), scrubber.known_page)
    _rewrite(db, "kept_pages", ("spider", "incident", *page), scrubber.kept_page)
    _rewrite(db, "incidents", ("spider", "callback", "site", "report"), scrubber.note_an_incident)
    _rewrite(db, "cases", ("data",), scrubber.case)
    _rewrite(db, "incidents", ("report",), scrubber.incident)
    _rewrite(db, "repairs", ("incident", "summary", "data"), scrubber.repair)
    _rewrite(db, "proposals", ("incident", "answer"), scrubber.proposal)
    if db.dialect.name == "sqlite":
        _overwrite_old_copies(db)


class _Scrubber:
    """The scrubber gives each row's new values. What it finds in pages and requests, it hides in the reports."""

    def __init__(self) -> None:
        self._known = defaultdict[tuple[str, str], dict[str, list[KnownPage]]](dict)  # by spider and callback, and site
        self._sent = defaultdict[str, set[str]](set)  # by spider
        self._cleaners: dict[tuple[str, str], PageCleaner] = {}
        self._of_an_incident = defaultdict[str, Secrets](Secrets)
        self._known_to = defaultdict[str, list[KnownPage]](list)  # by incident

    def known_page(self, row: Row) -> Row:
        data, text = json.loads(row["data"]), _text_of(row["markup"])
        address = Address(data["url"], data["method"], bytes(row["request_body"]))
        fields = {name for item in data["items"] for name in item}
        sent = secrets_in_context(data["context"], fields)
        secrets = removable_from(text, sent, [[cells for _, cells in data["values"]], data["items"]])
        data["context"] = secrets.remove_in(without_secrets(data["context"], fields))
        known = KnownPage(address, {}, 0, markup := _packed(secrets.remove(text)), items=data["items"])
        self._known[row["spider"], row["callback"]].setdefault(row["site"], []).append(known)
        self._sent[row["spider"]].update(sent)
        return {"data": json.dumps(data), "markup": markup}

    def kept_page(self, row: Row) -> Row:
        data, text = json.loads(row["data"]), _text_of(row["markup"])
        if (key := (row["spider"], data["callback"])) not in self._cleaners:
            self._cleaners[key] = PageCleaner(page for pages in self._known[key].values() for page in pages)
        cleaner = self._cleaners[key]
        sent = secrets_in_context(data["context"], cleaner.fields)
        data["context"] = without_secrets(data["context"], cleaner.fields)
        self._sent[row["spider"]].update(sent)
        return {
            "data": json.dumps(data),
            "markup": _packed(cleaner.removable_from(text, sent).remove(text)) if text else None,
        }

    def note_an_incident(self, row: Row) -> Row:
        known = self._known_to[row["id"]] = self._known[row["spider"], row["callback"]].get(row["site"], [])
        report = json.loads(row["report"])
        requests = [[Address(url) for url in (*report["urls"], *report["delivered"])]]
        pages = (page.page for page in known)
        self._of_an_incident[row["id"]] = secrets_in_evidence(known, pages, requests, self._sent[row["spider"]])
        return {}

    def case(self, row: Row) -> Row:
        data = json.loads(zlib.decompress(row["data"]))
        old = [Page(**page) for page, _, _ in data["pairs"]]
        now = [Page(**page) for page in (*(page for _, _, page in data["pairs"]), *data["held"], *data["healthy"])]
        items = data.get("items") or [[]] * len(old)
        known = [KnownPage(Address(page.url), {}, 0, b"", items=own) for page, own in zip(old, items, strict=True)]
        known += self._known_to[row["id"]]
        secrets = secrets_in_evidence(known, [*old, *now], [], self._of_an_incident[row["id"]])
        self._of_an_incident[row["id"]] = secrets
        for page in (*(page for pair in data["pairs"] for page in pair[::2]), *data["held"], *data["healthy"]):
            page["url"] = secrets.hide(page["url"])
        return {"data": _packed(json.dumps(secrets.remove_in(data)))}

    def incident(self, row: Row) -> Row:
        return {"report": self._hidden(row["id"], row["report"])}

    def repair(self, row: Row) -> Row:
        data = json.loads(row["data"])
        data["evidence"] = self._of_an_incident[row["incident"]].hide(data["evidence"])
        return {"summary": self._hidden(row["incident"], row["summary"]), "data": json.dumps(data)}

    def proposal(self, row: Row) -> Row:
        return {"answer": row["answer"] and self._hidden(row["incident"], row["answer"])}

    def _hidden(self, incident: str, text: str) -> str:
        return json.dumps(self._of_an_incident[incident].hide_in(json.loads(text)))


def _rewrite(db: Connection, name: str, columns: tuple[str, ...], change: Callable[[Row], Row]) -> None:
    """Takes one row at a time, as pages are large. A damaged row stays as it is, so that the others still open."""
    binary = ("markup", "request_body", *["data"] * (name == "cases"))
    typed = (column(own, LargeBinary if own in binary else None) for own in ("id", *columns))
    rows = table(f"selfheal_{name}", *typed)
    for id in db.scalars(select(rows.c.id)).all():
        row, new = dict(db.execute(select(rows).where(rows.c.id == id)).mappings().one()), {}
        with suppress(ValueError, LookupError, TypeError, zlib.error):
            new = {key: value for key, value in change(row).items() if value != row[key]}
        if new:
            db.execute(rows.update().where(rows.c.id == id).values(new))


def _overwrite_old_copies(db: Connection) -> None:
    """SQLite leaves what was changed or deleted in the file, and VACUUM can't run inside the migration's transaction.

    So each table is written afresh while deleting overwrites, and then a filler takes up and clears every free page.
    """
    run = db.exec_driver_sql
    usual = run("PRAGMA secure_delete").scalar_one()
    run("PRAGMA secure_delete = ON")
    for name in (f"selfheal_{name}" for name in _TABLES):
        run(f"CREATE TABLE selfheal_spare AS SELECT * FROM {name}")
        run(f"DELETE FROM {name}")
        run(f"INSERT INTO {name} SELECT * FROM selfheal_spare")
        run("DROP TABLE selfheal_spare")
    run("CREATE TABLE selfheal_spare (filler BLOB)")
    while free := run("PRAGMA freelist_count").scalar_one():
        run(f"INSERT INTO selfheal_spare VALUES (zeroblob({min(free, 4096)} * (SELECT * FROM pragma_page_size)))")
    run("DROP TABLE selfheal_spare")
    run(f"PRAGMA secure_delete = {('OFF', 'ON', 'FAST')[usual]}")


def _text_of(markup: bytes | None) -> str:
    return zlib.decompress(markup).decode() if markup else ""


def _packed(text: str) -> bytes:
    return zlib.compress(text.encode(), 1)

"""This module moves what is stored to a callback's or a spider's new name, and drops what no longer has one."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from sqlalchemy import Connection, Table, delete, select, tuple_, update

from . import tables
from .profiles import Key

_OF_A_CALLBACK = (tables.watches, tables.known_pages, tables.repairs, tables.incidents)


def rename_a_callback(db: Connection, spider: str, old: Key, callback: str) -> None:
    own = {"spider": spider, "callback": old[0], "site": old[1]}
    db.execute(delete(tables.watches).filter_by(**own | {"callback": callback}))
    for table in _OF_A_CALLBACK:
        db.execute(update(table).filter_by(**own).values(callback=callback))
    _rename_in_reports(db, {"spider": spider, "callback": callback})


def rename_a_spider(db: Connection, old: str, spider: str) -> None:
    for table in tables.metadata.sorted_tables:
        if "spider" in table.c and table is not tables.leases:
            db.execute(update(table).filter_by(spider=old).values(spider=spider))
    _rename_in_reports(db, {"spider": spider})


def _rename_in_reports(db: Connection, names: dict[str, str]) -> None:
    table = tables.incidents
    for id, report in db.execute(select(table.c.id, table.c.report).filter_by(**names)).all():
        db.execute(update(table).filter_by(id=id).values(report=report | names))


def drop_callbacks(db: Connection, spider: str, keys: Collection[Key]) -> None:
    """Retires their repairs, closes their incidents and forgets the rest, but for the pages that a person pinned."""

    def own(table: Table) -> list[Any]:
        return [table.c.spider == spider, tuple_(table.c.callback, table.c.site).in_([*keys])]

    repairs, incidents, pages = tables.repairs, tables.incidents, tables.known_pages
    is_live = repairs.c.status.in_(("active", "suggested", "proved"))
    db.execute(update(repairs).where(*own(repairs), is_live).values(status="retired"))
    db.execute(update(incidents).where(*own(incidents), incidents.c.status == "open").values(status="closed"))
    db.execute(delete(pages).where(*own(pages), ~pages.c.pinned))


def spiders_without_a_class(db: Connection, present: Collection[str]) -> list[str]:
    return [name for name in db.scalars(select(tables.watches.c.spider).distinct()) if name not in present]

"""What is known about each callback: its queries, known pages and repairs."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterable

from sqlalchemy import Connection, Table, delete, insert, select, update

from ..detect.probation import InForce
from ..detect.watch import Watch
from . import rows, tables


def load(db: Connection, spider: str, with_pages: bool = True) -> list[Watch]:
    def by_watch(table: Table, order: str) -> dict[tuple[str, str], list[rows.Row]]:
        grouped = defaultdict[tuple[str, str], list[rows.Row]](list)
        for row in db.execute(select(table).filter_by(spider=spider).order_by(table.c[order])).mappings():
            grouped[row["callback"], row["site"]].append(row)
        return grouped

    pages = by_watch(tables.known_pages, "id") if with_pages else defaultdict(list)
    repairs = by_watch(tables.repairs, "approved")
    return [rows.to_watch(row, pages[key], repairs[key]) for key, (row,) in by_watch(tables.watches, "saved").items()]


def save(db: Connection, spider: str, watches: Iterable[Watch]) -> None:
    for watch in watches:
        key = {"spider": spider, "callback": watch.callback, "site": watch.site}
        db.execute(delete(tables.watches).filter_by(**key))
        db.execute(delete(tables.known_pages).filter_by(**key, pinned=False))
        db.execute(insert(tables.watches).values(**key, saved=time.time(), data=rows.watch_data(watch)))
        if pages := [key | rows.page_row(page) for page in watch.known.crawled]:
            db.execute(insert(tables.known_pages), pages)
        for entry in watch.in_force:
            save_repair(db, key, entry)


def save_repair(db: Connection, watch_key: dict[str, str], entry: InForce) -> None:
    """Leaves alone a status that someone else has changed meanwhile."""
    table, row = tables.repairs, rows.repair_row(entry)
    if entry.stored_status is None:
        db.execute(insert(table).values(**watch_key, **row))
    elif not db.execute(update(table).filter_by(id=entry.id, status=entry.stored_status).values(**row)).rowcount:
        return
    entry.stored_status = entry.status


def repairs_of(db: Connection, id: str) -> list[InForce]:
    """The repair with this id, or those of the incident with it."""
    table = tables.repairs
    return [
        rows.to_entry(row)
        for row in db.execute(select(table).where((table.c.id == id) | (table.c.incident == id))).mappings()
    ]

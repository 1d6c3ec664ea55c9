"""What is known about each callback: its queries, known pages and repairs."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterable

from sqlalchemy import Connection, Table, delete, insert, select, update

from ..detect.probation import InForce
from ..detect.watch import Watch
from ..evidence.known import KnownPage
from . import serialize, tables
from .pruning import prune_knowledge


def key_of(spider: str, watch: Watch) -> dict[str, str]:
    return {"spider": spider, "callback": watch.callback, "site": watch.site}


def load(db: Connection, spider: str, with_pages: bool = True, like: Watch | None = None) -> list[Watch]:
    """All of the spider's, or the one for the same callback and site as `like`."""
    which = key_of(spider, like) if like else {"spider": spider}

    def by_watch(table: Table, order: str) -> dict[tuple[str, str], list[serialize.Row]]:
        grouped = defaultdict[tuple[str, str], list[serialize.Row]](list)
        for row in db.execute(select(table).filter_by(**which).order_by(table.c[order])).mappings():
            grouped[row["callback"], row["site"]].append(row)
        return grouped

    pages = by_watch(tables.known_pages, "id") if with_pages else defaultdict(list)
    repairs = by_watch(tables.repairs, "approved")
    return [
        serialize.to_watch(row, pages[key], repairs[key]) for key, (row,) in by_watch(tables.watches, "saved").items()
    ]


def save(db: Connection, spider: str, watches: Iterable[Watch]) -> None:
    for watch in watches:
        key = key_of(spider, watch)
        db.execute(delete(tables.watches).filter_by(**key))
        db.execute(insert(tables.watches).values(**key, saved=time.time(), data=serialize.watch_data(watch)))
        _save_pages(db, key, watch.known.crawled)
        for entry in watch.in_force:
            save_repair(db, key, entry)
    prune_knowledge(db, spider)


def _save_pages(db: Connection, key: dict[str, str], pages: list[KnownPage]) -> None:
    """Pages are large and seldom change, so only the difference is written."""
    table, ours = tables.known_pages, {page.seen for page in pages}
    stored = db.execute(select(table.c.id, table.c.seen, table.c.pinned).filter_by(**key)).all()
    if outdated := [row.id for row in stored if row.seen not in ours and not row.pinned]:
        db.execute(delete(table).where(table.c.id.in_(outdated)))
    if new := [key | serialize.page_row(page) for page in pages if all(page.seen != row.seen for row in stored)]:
        db.execute(insert(table), new)


def save_repair(db: Connection, watch_key: dict[str, str], entry: InForce) -> None:
    """Leaves alone a status that someone else has changed meanwhile."""
    table, row = tables.repairs, serialize.repair_row(entry)
    status = db.scalar(select(table.c.status).filter_by(id=entry.id))
    if status is None:
        # Workers that were cut off from the store may each have found it, and one `rollback` must undo it for all.
        alike = select(table).filter_by(**watch_key, status=entry.status)
        for twin in map(serialize.to_entry, db.execute(alike).mappings().all() if entry.status == "active" else ()):
            if (twin.repair.chain, twin.repair.recipe) == (entry.repair.chain, entry.repair.recipe):
                entry.id, entry.incident, entry.stored_status = twin.id, twin.incident, twin.status
                return
        db.execute(insert(table).values(**watch_key, **row))
    elif status == entry.stored_status:
        db.execute(update(table).filter_by(id=entry.id).values(**row))
    else:
        return
    entry.stored_status = entry.status


def repairs_of(db: Connection, id: str) -> list[InForce]:
    """The repair with this id, or those of the incident with it."""
    table = tables.repairs
    return [
        serialize.to_entry(row)
        for row in db.execute(select(table).where((table.c.id == id) | (table.c.incident == id))).mappings()
    ]

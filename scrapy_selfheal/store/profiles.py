"""This module loads and saves the profile of each callback and site: its queries, known pages and repairs."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Table, delete, insert, select, update

from ..detect.profile import Profile
from ..detect.repair_records import RepairRecord
from ..evidence.known_pages import KnownPage
from . import serialize, tables
from .pruning import prune_knowledge


@dataclass(frozen=True)
class Packed:
    """A packed profile is a copy that another thread can write, while the crawl goes on changing the profile."""

    callback: str
    site: str
    data: dict[str, Any]
    pages: list[KnownPage]
    records: list[RepairRecord]


def pack(profile: Profile) -> Packed:
    return Packed(*profile.key, serialize.profile_data(profile), profile.known.crawled, [*profile.records])


def key_of(spider: str, profile: Profile | Packed) -> dict[str, str]:
    return {"spider": spider, "callback": profile.callback, "site": profile.site}


def load(db: Connection, spider: str, with_pages: bool = True, only: Profile | None = None) -> list[Profile]:
    """Returns all of the spider's profiles, or the one for the same callback and site as `only`."""
    which = key_of(spider, only) if only else {"spider": spider}

    def by_profile(table: Table, order: str) -> dict[tuple[str, str], list[serialize.Row]]:
        grouped = defaultdict[tuple[str, str], list[serialize.Row]](list)
        for row in db.execute(select(table).filter_by(**which).order_by(table.c[order])).mappings():
            grouped[row["callback"], row["site"]].append(row)
        return grouped

    pages = by_profile(tables.known_pages, "id") if with_pages else defaultdict(list)
    repairs = by_profile(tables.repairs, "approved")
    return [
        serialize.to_profile(row, pages[key], repairs[key])
        for key, (row,) in by_profile(tables.watches, "saved").items()
    ]


def save(db: Connection, spider: str, packed: Iterable[Packed]) -> None:
    for profile in packed:
        key = key_of(spider, profile)
        db.execute(delete(tables.watches).filter_by(**key))
        db.execute(insert(tables.watches).values(**key, saved=time.time(), data=profile.data))
        _save_pages(db, key, profile.pages)
        for entry in profile.records:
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


def save_repair(db: Connection, profile_key: dict[str, str], entry: RepairRecord) -> None:
    """Leaves alone a status that someone else has changed meanwhile."""
    table, row = tables.repairs, serialize.repair_row(entry)
    status = db.scalar(select(table.c.status).filter_by(id=entry.id))
    if status is None:
        # Workers that were cut off from the store may each have found it, and one `rollback` must undo it for all.
        alike = select(table).filter_by(**profile_key, status=entry.status)
        for twin in map(serialize.to_record, db.execute(alike).mappings().all() if entry.status == "active" else ()):
            if (twin.repair.chain, twin.repair.recipe) == (entry.repair.chain, entry.repair.recipe):
                entry.id, entry.incident, entry.stored_status = twin.id, twin.incident, twin.status
                return
        db.execute(insert(table).values(**profile_key, **row))
    elif status == entry.stored_status:
        db.execute(update(table).filter_by(id=entry.id).values(**row))
    else:
        return
    entry.stored_status = row["status"]


def repairs_of(db: Connection, id: str) -> list[RepairRecord]:
    """The repair with this id, or those of the incident with it."""
    table = tables.repairs
    return [
        serialize.to_record(row)
        for row in db.execute(select(table).where((table.c.id == id) | (table.c.incident == id))).mappings()
    ]

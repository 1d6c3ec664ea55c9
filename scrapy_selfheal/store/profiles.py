"""This module loads and saves the profile of each callback and site: its queries, known pages and repairs."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from sqlalchemy import Connection, Table, bindparam, delete, insert, select, tuple_, update

from ..detect.profile import Profile
from ..detect.repair_records import RepairRecord
from ..evidence.known_pages import KnownPage
from . import serialize, tables
from .database import insert_or_update, on_rollback
from .pruning import prune_knowledge

Key = tuple[str, str]  # a callback and a site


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


def _of(table: Table, spider: str, keys: Collection[Key] | None) -> list[Any]:
    return [table.c.spider == spider, *([] if keys is None else [tuple_(table.c.callback, table.c.site).in_(keys)])]


def load(db: Connection, spider: str, with_pages: bool = True, only: Collection[Key] | None = None) -> list[Profile]:
    """Returns all of the spider's profiles, or `only` those of some callbacks and sites."""

    def by_profile(table: Table, order: str) -> dict[Key, list[serialize.Row]]:
        grouped = defaultdict[Key, list[serialize.Row]](list)
        for row in db.execute(select(table).where(*_of(table, spider, only)).order_by(table.c[order])).mappings():
            grouped[row["callback"], row["site"]].append(row)
        return grouped

    if not (found := by_profile(tables.watches, "saved")):
        return []
    pages = by_profile(tables.known_pages, "id") if with_pages else defaultdict(list)
    repairs = by_profile(tables.repairs, "approved")
    return [serialize.to_profile(row, pages[key], repairs[key]) for key, (row,) in found.items()]


def save(db: Connection, spider: str, packed: Iterable[Packed]) -> None:
    """Saves any number of profiles in the same few statements, since each is a round trip to a server."""
    if not (by_key := {(profile.callback, profile.site): profile for profile in packed}):
        return
    profiles = by_key.values()
    rows = [key_of(spider, profile) | {"saved": time.time(), "data": profile.data} for profile in profiles]
    db.execute(insert_or_update(db, tables.watches), rows)
    _save_pages(db, spider, by_key)
    _save_repairs(db, [(key_of(spider, profile), entry) for profile in profiles for entry in profile.records])
    prune_knowledge(db, spider)


def _save_pages(db: Connection, spider: str, profiles: dict[Key, Packed]) -> None:
    """Pages are large and seldom change, so only the difference is written."""
    table = tables.known_pages
    ours = [(key, page) for key, profile in profiles.items() for page in profile.pages]
    query = select(*table.c["id", "callback", "site", "seen", "pinned"]).where(*_of(table, spider, [*profiles]))
    stored = [(((row.callback, row.site), row.seen), row) for row in db.execute(query)]
    wanted, present = {(key, page.seen) for key, page in ours}, {which for which, _ in stored}
    if outdated := [row.id for which, row in stored if which not in wanted and not row.pinned]:
        db.execute(delete(table).where(table.c.id.in_(outdated)))
    if new := [(key, page) for key, page in ours if (key, page.seen) not in present]:
        db.execute(insert(table), [key_of(spider, profiles[key]) | serialize.page_row(page) for key, page in new])


def save_repair(db: Connection, profile_key: dict[str, str], entry: RepairRecord) -> None:
    _save_repairs(db, [(profile_key, entry)])


def _save_repairs(db: Connection, entries: list[tuple[dict[str, str], RepairRecord]]) -> None:
    """Leaves alone a status that someone else has changed meanwhile."""
    if not entries:
        return
    table = tables.repairs
    query = select(table.c.id, table.c.status).where(table.c.id.in_([entry.id for _, entry in entries]))
    statuses = {row.id: row.status for row in db.execute(query)}
    changed = []
    for _, entry in entries:
        on_rollback(db, partial(setattr, entry, "stored_status", entry.stored_status))
        if entry.id in statuses and statuses[entry.id] == entry.stored_status:
            row = serialize.repair_row(entry)
            changed.append(row | {"own_id": entry.id})
            entry.stored_status = row["status"]
    if changed:  # first, or a repair that is no longer in force might be taken for a new one's twin
        db.execute(update(table).where(table.c.id == bindparam("own_id")), changed)
    for profile_key, entry in entries:
        if entry.id not in statuses:
            _add_repair(db, profile_key, entry)


def _add_repair(db: Connection, profile_key: dict[str, str], entry: RepairRecord) -> None:
    table, row = tables.repairs, serialize.repair_row(entry)
    # Workers that were cut off from the store may each have found it, and one `rollback` must undo it for all.
    alike = select(table).filter_by(**profile_key, status="active")
    for twin in map(serialize.to_record, db.execute(alike).mappings().all() if row["status"] == "active" else ()):
        if (twin.repair.chain, twin.repair.recipe) == (entry.repair.chain, entry.repair.recipe):
            entry.id, entry.incident, entry.stored_status = twin.id, twin.incident, twin.status
            return
    db.execute(insert(table).values(**profile_key, **row))
    entry.stored_status = row["status"]


def repairs_of(db: Connection, id: str) -> list[RepairRecord]:
    """The repair with this id, or those of the incident with it."""
    table = tables.repairs
    return [
        serialize.to_record(row)
        for row in db.execute(select(table).where((table.c.id == id) | (table.c.incident == id))).mappings()
    ]

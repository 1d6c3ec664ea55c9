"""This module lets a person list, add, pin and drop known pages."""

from __future__ import annotations

from dataclasses import dataclass, replace

from sqlalchemy import Connection, delete, insert, select, update

from ..detect.profile import Profile
from ..evidence.known_pages import KnownPage
from . import profiles, serialize
from .tables import known_pages, watches


@dataclass(frozen=True)
class Entry:
    """An entry is a known page with the id by which a person names it."""

    id: int
    callback: str
    page: KnownPage


def load(db: Connection, spider: str) -> list[Entry]:
    found = db.execute(select(known_pages).filter_by(spider=spider).order_by(known_pages.c.id)).mappings()
    return [Entry(row["id"], row["callback"], serialize.to_page(row)) for row in found]


def put(db: Connection, spider: str, callback: str, site: str, page: KnownPage) -> None:
    """In place of what was known of that request."""
    key = {"spider": spider, "callback": callback, "site": site}
    if db.execute(select(watches.c.spider).filter_by(**key)).first() is None:
        profiles.save(db, spider, [profiles.pack(Profile(callback, site))])
    drop(db, [e.id for e in load(db, spider) if e.callback == callback and _is_of(e.page, page)])
    db.execute(insert(known_pages).values(key | serialize.page_row(page)))


def _is_of(stored: KnownPage, page: KnownPage) -> bool:
    return replace(stored.address, variant=page.address.variant and stored.address.variant) == page.address


def pin(db: Connection, ids: list[int], pinned: bool) -> None:
    db.execute(update(known_pages).where(known_pages.c.id.in_(ids)).values(pinned=pinned))


def drop(db: Connection, ids: list[int]) -> None:
    db.execute(delete(known_pages).where(known_pages.c.id.in_(ids)))

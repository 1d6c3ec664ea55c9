"""This module keeps a spider's share of the store under 50 MB, oldest out first. `kept` minds its own 16 MB."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, LargeBinary, Row, Table, delete, func, select, tuple_, union_all

from .tables import Json, cases, incidents, known_pages, proposals, repairs, runs, watches

MB = 10**6
_ROW_OVERHEAD = 200  # bytes, for its short columns and its indexes
_IN_ONE_STATEMENT = 200
# The most rows, and the most bytes.
_ENDED_REPAIRS = 200, 1 * MB
_PROFILES = 2000, 5 * MB
_KNOWN_PAGES = 10**9, 12 * MB


def prune_knowledge(db: Connection, spider: str) -> None:
    """Spares what a person pinned, repairs that are in force or wait, and the watches that have either."""
    if _is_surely_small(db, spider):
        return
    records = _rows(db, repairs, spider, "approved")
    _trim(db, repairs, [row for row in records if row.status in ("retired", "rolled back")], *_ENDED_REPAIRS)
    pages = _rows(db, known_pages, spider, "seen")
    spared = {(row.callback, row.site) for row in pages if row.pinned}
    spared |= {(row.callback, row.site) for row in records if row.status != "retired"}
    unspared = [row for row in _rows(db, watches, spider, "saved") if (row.callback, row.site) not in spared]
    gone = {(row.callback, row.site) for row in _trim(db, watches, unspared, *_PROFILES)}
    _delete(db, known_pages, [row for row in pages if (row.callback, row.site) in gone])
    turns = Counter[tuple[str, str]]()

    def turn_of(page: Row[Any]) -> int:
        """Each profile gets its first page before any gets its second."""
        turns[page.callback, page.site] += 1
        return turns[page.callback, page.site]

    crawled = [row for row in pages if not row.pinned and (row.callback, row.site) not in gone]
    _trim(db, known_pages, sorted(crawled, key=turn_of), *_KNOWN_PAGES)


def _is_surely_small(db: Connection, spider: str) -> bool:
    """Answers in one round trip, and for most spiders nothing more need be asked."""
    limits = {repairs: _ENDED_REPAIRS, watches: _PROFILES, known_pages: _KNOWN_PAGES}
    excesses = (
        select((func.count() > most) | (func.sum(_size(table)) > most_bytes)).where(table.c.spider == spider)
        for table, (most, most_bytes) in limits.items()
    )
    return not any(db.scalars(union_all(*excesses)).all())


def prune_incidents(db: Connection, spider: str) -> None:
    _trim(db, incidents, _rows(db, incidents, spider, "time"), 500, 4 * MB)
    _trim(db, cases, _rows(db, cases, spider, "time"), 8, 6 * MB)
    db.execute(delete(proposals).where(proposals.c.incident.not_in(select(cases.c.id))))


def prune_runs(db: Connection, spider: str) -> None:
    _trim(db, runs, _rows(db, runs, spider, "id"), 200, 2 * MB)


def _rows(db: Connection, table: Table, spider: str, age: str) -> Sequence[Row[Any]]:
    """Newest first: the short columns, and the size of the long ones."""
    short = [column for column in table.c if not isinstance(column.type, Json | LargeBinary)]
    query = select(*short, _size(table).label("bytes")).where(table.c.spider == spider)
    found: Any = db.execute(query.order_by(table.c[age].desc()))
    return list(found)


def _size(table: Table) -> Any:
    return sum(func.length(c) for c in table.c if isinstance(c.type, Json | LargeBinary)) + _ROW_OVERHEAD


def _trim(db: Connection, table: Table, rows: Sequence[Row[Any]], most: int, most_bytes: int) -> Sequence[Row[Any]]:
    """Deletes the rows past either limit, but never the first, and gives them."""
    total = 0
    for count, row in enumerate(rows):
        total += row.bytes
        if count and (count >= most or total > most_bytes):
            _delete(db, table, rows[count:])
            return rows[count:]
    return []


def _delete(db: Connection, table: Table, rows: Sequence[Row[Any]]) -> None:
    keys = [tuple(getattr(row, column.name) for column in table.primary_key) for row in rows]
    for at in range(0, len(keys), _IN_ONE_STATEMENT):
        db.execute(delete(table).where(tuple_(*table.primary_key).in_(keys[at : at + _IN_ONE_STATEMENT])))

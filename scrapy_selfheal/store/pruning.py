"""This module keeps a spider's share of the store under 50 MB, oldest out first. `kept` minds its own 16 MB."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, LargeBinary, Row, Table, delete, func, select, tuple_

from .tables import Json, cases, incidents, known_pages, proposals, repairs, runs, watches

MB = 10**6
_ROW_OVERHEAD = 200  # bytes, for its short columns and its indexes
_IN_ONE_STATEMENT = 200


def prune_knowledge(db: Connection, spider: str) -> None:
    """Spares what a person pinned, repairs that are in force or wait, and the watches that have either."""
    records = _rows(db, repairs, spider, "approved")
    _trim(db, repairs, [row for row in records if row.status in ("retired", "rolled back")], 200, 1 * MB)
    pages = _rows(db, known_pages, spider, "seen")
    spared = {(row.callback, row.site) for row in pages if row.pinned}
    spared |= {(row.callback, row.site) for row in records if row.status != "retired"}
    unspared = [row for row in _rows(db, watches, spider, "saved") if (row.callback, row.site) not in spared]
    gone = {(row.callback, row.site) for row in _trim(db, watches, unspared, 2000, 5 * MB)}
    _delete(db, known_pages, [row for row in pages if (row.callback, row.site) in gone])
    turns = Counter[tuple[str, str]]()

    def turn_of(page: Row[Any]) -> int:
        """Each profile gets its first page before any gets its second."""
        turns[page.callback, page.site] += 1
        return turns[page.callback, page.site]

    crawled = [row for row in pages if not row.pinned and (row.callback, row.site) not in gone]
    _trim(db, known_pages, sorted(crawled, key=turn_of), len(crawled), 12 * MB)


def prune_incidents(db: Connection, spider: str) -> None:
    _trim(db, incidents, _rows(db, incidents, spider, "time"), 500, 4 * MB)
    _trim(db, cases, _rows(db, cases, spider, "time"), 8, 6 * MB)
    db.execute(delete(proposals).where(proposals.c.incident.not_in(select(cases.c.id))))


def prune_runs(db: Connection, spider: str) -> None:
    _trim(db, runs, _rows(db, runs, spider, "id"), 200, 2 * MB)


def _rows(db: Connection, table: Table, spider: str, age: str) -> Sequence[Row[Any]]:
    """Newest first: the short columns, and the size of the long ones."""
    long = [column for column in table.c if isinstance(column.type, Json | LargeBinary)]
    size: Any = sum(func.length(column) for column in long) + _ROW_OVERHEAD
    short = [column for column in table.c if column not in set(long)]
    query = select(*short, size.label("bytes")).where(table.c.spider == spider)
    found: Any = db.execute(query.order_by(table.c[age].desc()))
    return list(found)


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

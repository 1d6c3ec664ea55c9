"""Keeps what crawls have learnt, in SQLite."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from sqlalchemy import URL, Connection, NullPool, Table, create_engine, delete, insert, inspect, select
from sqlalchemy.exc import SQLAlchemyError

from ..detect.watch import Watch
from ..healing.report import Report
from . import rows, tables

FILE_NAME = "selfheal.db"
_LOCK_WAIT = 2  # seconds
_MOST_INCIDENTS = 500  # for each spider


class StoreError(Exception):
    pass


def make_private(file: Path) -> None:
    """Creates the file, and its folder, for the owner's eyes alone."""
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not file.exists():
        file.touch(mode=0o600)


class Store:
    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME
        url = URL.create("sqlite", database=str(self.path))
        options = {"timeout": _LOCK_WAIT, "isolation_level": None}
        self._engine = create_engine(url, poolclass=NullPool, connect_args=options, hide_parameters=True)

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        try:
            make_private(self.path)
            with self._engine.begin() as connection:
                connection.exec_driver_sql("BEGIN IMMEDIATE")  # crawls that start together create the tables once
                _check_schema(connection)
                yield connection
        except (SQLAlchemyError, OSError, ValueError, LookupError, TypeError) as error:
            raise StoreError(str(getattr(error, "orig", None) or error)) from error

    def load(self, spider: str) -> list[Watch]:
        with self._transaction() as connection:

            def by_watch(table: Table, order: str) -> dict[tuple[str, str], list[rows.Row]]:
                grouped = defaultdict[tuple[str, str], list[rows.Row]](list)
                found = connection.execute(select(table).where(table.c.spider == spider).order_by(table.c[order]))
                for row in found.mappings():
                    grouped[row["callback"], row["site"]].append(row)
                return grouped

            pages, repairs = by_watch(tables.known_pages, "position"), by_watch(tables.repairs, "approved")
            watches = by_watch(tables.watches, "saved")
            return [rows.to_watch(row, pages[key], repairs[key]) for key, (row,) in watches.items()]

    def save(self, spider: str, watches: Iterable[Watch], report: Report | None = None) -> None:
        with self._transaction() as connection:
            for watch in watches:
                _save_watch(connection, spider, watch)
            if report:
                table = tables.incidents
                connection.execute(insert(table).values(spider=spider, time=report.time, report=asdict(report)))
                own = table.c.spider == spider
                newest = select(table.c.id).where(own).order_by(table.c.id.desc()).limit(_MOST_INCIDENTS)
                connection.execute(delete(table).where(own, table.c.id.not_in(newest)))


def _check_schema(connection: Connection) -> None:
    if not inspect(connection).has_table(tables.schema.name):
        tables.metadata.create_all(connection)
        connection.execute(insert(tables.schema).values(version=tables.SCHEMA_VERSION))
    version = connection.scalar(select(tables.schema.c.version))
    if version != tables.SCHEMA_VERSION:
        raise StoreError(f"its schema is version {version}, and this release reads version {tables.SCHEMA_VERSION}")


def _save_watch(connection: Connection, spider: str, watch: Watch) -> None:
    key = {"spider": spider, "callback": watch.callback, "site": watch.site}
    for table in (tables.watches, tables.known_pages):
        connection.execute(delete(table).filter_by(**key))
    connection.execute(insert(tables.watches).values(**key, saved=time.time(), data=rows.watch_data(watch)))
    if pages := [{**key, "position": at, **rows.page_row(page)} for at, page in enumerate(watch.known.crawled)]:
        connection.execute(insert(tables.known_pages), pages)
    if watch.in_force:
        connection.execute(delete(tables.repairs).where(tables.repairs.c.id.in_([e.id for e in watch.in_force])))
        connection.execute(insert(tables.repairs), [{**key, **rows.repair_row(entry)} for entry in watch.in_force])

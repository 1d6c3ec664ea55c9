"""The connection to the store. The other modules here are functions of one of its transactions."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, NullPool, create_engine, insert, inspect, select
from sqlalchemy.exc import SQLAlchemyError

from . import tables

FILE_NAME = "selfheal.db"
_LOCK_WAIT = 2  # seconds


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

    def __str__(self) -> str:
        return str(self.path)

    @property
    def exists(self) -> bool:
        return self.path.is_file() and self.path.stat().st_size > 0

    @contextmanager
    def transaction(self, write: bool = True) -> Iterator[Connection]:
        try:
            if write:
                make_private(self.path)
            elif not self.exists:
                raise StoreError("it doesn't exist")
            with self._engine.begin() as connection:
                # A writer takes the lock at once, so that crawls that start together create the tables once.
                connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")
                _check_schema(connection, write)
                yield connection
        except (SQLAlchemyError, OSError, ValueError, LookupError, TypeError) as error:
            raise StoreError(str(getattr(error, "orig", None) or error)) from error


def _check_schema(connection: Connection, may_create: bool) -> None:
    if may_create and not inspect(connection).has_table(tables.schema.name):
        tables.metadata.create_all(connection)
        connection.execute(insert(tables.schema).values(version=tables.SCHEMA_VERSION))
    version = connection.scalar(select(tables.schema.c.version))
    if version != tables.SCHEMA_VERSION:
        raise StoreError(f"its schema is version {version}, and this release reads version {tables.SCHEMA_VERSION}")

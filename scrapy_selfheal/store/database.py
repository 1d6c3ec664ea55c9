"""The connection to the store. The other modules here are functions of one of its transactions."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, insert, inspect, make_url, select
from sqlalchemy.exc import SQLAlchemyError

from . import tables

FILE_NAME = "selfheal.db"
LOCK_WAIT = 2.0  # seconds
_WRITERS_LOCK = 0x5E1F_4EA1
_POSTGRESQL = {"connect_timeout": 5, "tcp_user_timeout": 10_000, "prepare_threshold": None}  # for poolers


class StoreError(Exception):
    pass


def make_private(file: Path) -> None:
    """Creates the file, and its folder, for the owner's eyes alone."""
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not file.exists():
        file.touch(mode=0o600)


class Store:
    """The PostgreSQL database at `url`, or else an SQLite file in `folder`."""

    def __init__(self, folder: Path, url: str = "") -> None:
        self.path = None if url else folder / FILE_NAME
        self._engine = _engine(url, self.path)

    def __str__(self) -> str:
        return str(self.path or self._engine.url.set(drivername="postgresql", query={}))

    @property
    def exists(self) -> bool:
        if self.path and not self.path.is_file():
            return False
        with self._connection(write=False) as connection:
            return _version(connection) is not None

    @contextmanager
    def transaction(self, write: bool = True, wait: float = LOCK_WAIT) -> Iterator[Connection]:
        """Writers take turns, so that crawls that start together create the tables once, and one gets a lease."""
        if not write and self.path and not self.path.is_file():
            raise StoreError("it doesn't exist")
        with self._connection(write, wait) as connection:
            if write:
                _bring_up_to_date(connection)
            if write or _version(connection) == tables.SCHEMA_VERSION:
                yield connection
                return
        with self.transaction(wait=wait) as connection:
            yield connection

    @contextmanager
    def _connection(self, write: bool, wait: float = LOCK_WAIT) -> Iterator[Connection]:
        try:
            if write and self.path:
                make_private(self.path)
            with self._engine.begin() as connection:
                for statement in (_sqlite_opening if self.path else _postgresql_opening)(write, int(wait * 1000)):
                    connection.exec_driver_sql(statement)
                yield connection
        except (SQLAlchemyError, OSError, ValueError, LookupError, TypeError) as error:
            raise StoreError(str(getattr(error, "orig", None) or error).partition("\n")[0]) from error


@lru_cache(maxsize=16)
def _engine(url: str, path: Path | None) -> Engine:
    """Crawls of one process share an engine, and so the statements that it has compiled."""
    options: dict[str, Any]
    if url:
        address, options = make_url(url).set(drivername="postgresql+psycopg"), _POSTGRESQL
    else:
        address, options = URL.create("sqlite", database=str(path)), {"isolation_level": None}
    # No pool: hundreds of crawls would each hold a connection that they use once a minute.
    return create_engine(address, poolclass=NullPool, connect_args=options, hide_parameters=True)


def _sqlite_opening(write: bool, milliseconds: int) -> list[str]:
    return [f"PRAGMA busy_timeout = {milliseconds}", "BEGIN IMMEDIATE" if write else "BEGIN"]


def _postgresql_opening(write: bool, milliseconds: int) -> list[str]:
    turn = [
        "SET LOCAL idle_in_transaction_session_timeout = '30s'",  # a frozen process must not keep the lock
        f"SELECT pg_advisory_xact_lock({_WRITERS_LOCK})",
    ]
    one_view = ["SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"]
    return [f"SET LOCAL lock_timeout = {milliseconds}", *(turn if write else one_view)]


def _version(connection: Connection) -> int | None:
    has_tables = inspect(connection).has_table(tables.schema.name)
    version = int(connection.scalars(select(tables.schema.c.version_num)).one()) if has_tables else None
    if version and version > tables.SCHEMA_VERSION:
        ours = tables.SCHEMA_VERSION
        raise StoreError(f"a newer release wrote it: its schema is version {version}, and this release reads {ours}")
    return version


def _bring_up_to_date(connection: Connection) -> None:
    version = _version(connection)
    if version is None:  # as the migrations would, but with no need to import Alembic
        tables.metadata.create_all(connection, checkfirst=False)
        connection.execute(insert(tables.schema).values(version_num=str(tables.SCHEMA_VERSION)))
    elif version < tables.SCHEMA_VERSION:
        from .migrations import migrate

        migrate(connection)

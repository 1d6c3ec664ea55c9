"""This module connects to the store. The other modules here are functions of one of its transactions."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, Insert, NullPool, Table, create_engine, event, make_url
from sqlalchemy.exc import DBAPIError, SQLAlchemyError
from sqlalchemy.schema import CreateIndex, CreateTable

from . import tables

FILE_NAME = "selfheal.db"
LOCK_WAIT = 2.0  # seconds
_WRITERS_LOCK = 0x5E1F_4EA1
_POSTGRESQL = {
    "autocommit": True,  # so that our own BEGIN shares a round trip with the statements after it
    "connect_timeout": 5,
    "tcp_user_timeout": 10_000,
    "prepare_threshold": None,  # for poolers
}
_SCHEMA = tables.schema.name
_VERSION = f"SELECT version_num FROM {_SCHEMA}"
_SQLITE_HAS_TABLES = f"SELECT count(*) FROM sqlite_master WHERE name = '{_SCHEMA}'"
_POSTGRESQL_HAS_TABLES = f"SELECT count(*) FROM pg_class WHERE relname = '{_SCHEMA}' AND pg_table_is_visible(oid)"


class StoreError(Exception):
    """The store can't be used, and the message says why in one line."""


def make_private(file: Path) -> None:
    """Creates the file, and its folder, for the owner's eyes alone."""
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not file.exists():
        file.touch(mode=0o600)


def on_rollback(db: Connection, undo: Callable[[], object]) -> None:
    """Has a change in memory undone if the transaction fails, so that the write can be tried again."""
    db.get_execution_options()["selfheal_undo"].callback(undo)


def insert_or_update(db: Connection, table: Table, where: Any = None) -> Insert:
    """Returns an insert that replaces the row with the same key, if that meets the condition."""
    insert = import_module(f"sqlalchemy.dialects.{db.dialect.name}").insert(table)  # the other is slow to import
    others = {column.name: insert.excluded[column.name] for column in table.c if not column.primary_key}
    upsert: Insert = insert.on_conflict_do_update(index_elements=[*table.primary_key], set_=others, where=where)
    return upsert


class Store:
    """A store is the PostgreSQL database at `url`, or else an SQLite file in `folder`."""

    def __init__(self, folder: Path, url: str = "") -> None:
        self.path = None if url else folder / FILE_NAME
        self._engine = _engine(url, self.path)
        self._stays_connected = False
        self._kept: Connection | None = None
        self._has_tables = False  # as the kept connection has seen

    def __str__(self) -> str:
        return str(self.path or self._engine.url.set(drivername="postgresql", query={}))

    def stay_connected(self) -> None:
        """Keeps one connection, for one thread, until `disconnect`. A file is opened each time: it may be deleted."""
        self._stays_connected = self.path is None

    def disconnect(self) -> None:
        self._stays_connected = False
        self._drop_the_connection()

    @property
    def exists(self) -> bool:
        if self.path and not self.path.is_file():
            return False
        with self._begin(write=False) as (_, version):
            return version is not None

    @contextmanager
    def transaction(self, write: bool = True, wait: float = LOCK_WAIT) -> Iterator[Connection]:
        """Writers take turns, so that crawls that start together create the tables once, and one gets a lease."""
        if not write and self.path and not self.path.is_file():
            raise StoreError("it doesn't exist")
        with self._begin(write, wait) as (connection, version):
            if write:
                _bring_up_to_date(connection, version)
            if write or version == tables.SCHEMA_VERSION:
                yield connection
                return
        with self.transaction(wait=wait) as connection:
            yield connection

    @contextmanager
    def _begin(self, write: bool, wait: float = LOCK_WAIT) -> Iterator[tuple[Connection, int | None]]:
        """Yields a connection in a transaction, and the version of its tables if it has any."""
        opening = (_sqlite_opening if self.path else _postgresql_opening)(write, int(wait * 1000))
        try:
            if write and self.path:
                make_private(self.path)
            with ExitStack() as undo:
                connection, version = self._resume(opening) or self._connect(opening)
                undo.callback(connection.close)
                undo.callback(self._drop_the_connection)
                yield connection.execution_options(selfheal_undo=undo), version
                connection.commit()
                undo.pop_all()
            if self._stays_connected:
                self._kept, self._has_tables = connection, write or version is not None
            else:
                connection.close()
        except (SQLAlchemyError, OSError, ValueError, LookupError, TypeError) as error:
            raise StoreError(str(getattr(error, "orig", None) or error).partition("\n")[0]) from error

    def _resume(self, opening: list[str]) -> tuple[Connection, int | None] | None:
        """Begins on the kept connection. It returns None if there is none, or if it was lost while it was idle."""
        if (connection := self._kept) is None:
            return None
        try:
            return connection, _open(connection, opening, self._has_tables)
        except BaseException as error:
            self._drop_the_connection()
            if isinstance(error, DBAPIError) and error.connection_invalidated:
                return None
            raise

    def _connect(self, opening: list[str]) -> tuple[Connection, int | None]:
        connection = self._engine.connect()
        try:
            return connection, _open(connection, opening, has_tables=False)
        except BaseException:
            connection.close()
            raise

    def _drop_the_connection(self) -> None:
        connection, self._kept = self._kept, None
        if connection:
            connection.close()


@lru_cache(maxsize=16)
def _engine(url: str, path: Path | None) -> Engine:
    """Crawls of one process share an engine, and so the statements that it has compiled. It holds no connection."""
    options: dict[str, Any] = {"poolclass": NullPool, "hide_parameters": True}
    if not url:
        address = URL.create("sqlite", database=str(path))
        return create_engine(address, connect_args={"isolation_level": None}, **options)
    address = make_url(url).set(drivername="postgresql+psycopg")
    engine = create_engine(address, connect_args=_POSTGRESQL, use_native_hstore=False, **options)
    event.listen(engine, "after_cursor_execute", _go_to_the_last_result)
    return engine


def _go_to_the_last_result(_: Connection, cursor: Any, *__: object) -> None:
    while cursor.nextset():
        pass


def _run_together(connection: Connection, statements: list[str]) -> Any:
    """Returns the result of the last. A server gets them all in one round trip."""
    *first, last = statements if connection.dialect.name == "sqlite" else [";".join(statements)]
    for statement in first:
        connection.exec_driver_sql(statement)
    return connection.exec_driver_sql(last)


def _sqlite_opening(write: bool, milliseconds: int) -> list[str]:
    return [f"PRAGMA busy_timeout = {milliseconds}", "BEGIN IMMEDIATE" if write else "BEGIN"]


def _postgresql_opening(write: bool, milliseconds: int) -> list[str]:
    turn = [
        "SET LOCAL idle_in_transaction_session_timeout = '30s'",  # a frozen process must not keep the lock
        f"SELECT pg_advisory_xact_lock({_WRITERS_LOCK})",
    ]
    level = "READ COMMITTED" if write else "REPEATABLE READ"
    return [f"BEGIN ISOLATION LEVEL {level}", f"SET LOCAL lock_timeout = {milliseconds}", *turn * write]


def _open(connection: Connection, opening: list[str], has_tables: bool) -> int | None:
    """Runs the opening statements, and returns the version of the tables."""
    if not has_tables:
        question = _SQLITE_HAS_TABLES if connection.dialect.name == "sqlite" else _POSTGRESQL_HAS_TABLES
        if not _run_together(connection, [*opening, question]).scalar_one():
            return None
        opening = []
    version, ours = int(_run_together(connection, [*opening, _VERSION]).scalar_one()), tables.SCHEMA_VERSION
    if version > ours:
        raise StoreError(f"a newer release wrote it: its schema is version {version}, and this release reads {ours}")
    return version


def _bring_up_to_date(connection: Connection, version: int | None) -> None:
    if version is None:  # as the migrations would, but with no need to import Alembic
        every_table = tables.metadata.sorted_tables
        statements = [str(CreateTable(table).compile(connection)) for table in every_table]
        statements += [str(CreateIndex(index).compile(connection)) for table in every_table for index in table.indexes]
        _run_together(connection, [*statements, f"INSERT INTO {_SCHEMA} VALUES ('{tables.SCHEMA_VERSION}')"])
    elif version < tables.SCHEMA_VERSION:
        from .migrations import migrate

        migrate(connection)

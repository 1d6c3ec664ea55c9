"""This module is the store as a crawl uses it: in a thread of its own, where no trouble stops the crawl."""

from __future__ import annotations

import logging
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from sqlalchemy import Connection
from sqlalchemy.exc import OperationalError

from ..store.database import LOCK_WAIT, Store, StoreError
from .settings import Options
from .waiting import run_in_thread, sleep, start

logger = logging.getLogger("scrapy_selfheal")

T = TypeVar("T")

_PATIENT_WAIT = 10  # seconds for a lock, at the start and the end of a crawl
_REST = 30  # seconds after a failure, since an incident may be waiting for each try
_MOST_OWED = 100

_Call = tuple[Callable[..., object], tuple[Any, ...]]


class Storage:
    """Storage runs the store's functions one at a time, in the order in which they were asked for."""

    def __init__(self, options: Options, on_fault: Callable[[], None]) -> None:
        self._options = options
        self.on_fault = on_fault
        self._thread = ThreadPoolExecutor(1, "selfheal-store")
        self._store: Store | None = None
        self._owed: deque[_Call] = deque()
        self._rests_until = 0.0
        self._has_warned = self.is_closed = False
        self._connecting = self._thread.submit(self._connect)  # while Scrapy builds its engine

    async def open(self, load: Callable[..., T], *arguments: Any) -> T | None:
        """Reads the store. One that can't be read now is never written, as that would replace what we haven't seen."""
        return await run_in_thread(self._open, load, arguments, thread=self._thread)

    async def use(self, function: Callable[..., T], *arguments: Any, write: bool = True) -> T | None:
        """Runs one of the store's functions, and returns None if the store isn't to be had."""
        if self.is_closed:
            return None
        return await run_in_thread(self._use, function, arguments, write, thread=self._thread)

    def put(self, function: Callable[..., object], *arguments: Any) -> None:
        """Has a function that writes run soon, or when the store is back. Nothing may change its arguments."""
        self._owed.append((function, arguments))
        self.catch_up()

    def catch_up(self) -> None:
        if self._owed and not self.is_closed:
            start(self._write_soon())

    async def close(self) -> None:
        if not self.is_closed:
            self.is_closed = True
            await self._in_the_thread(self._close)
            self._thread.shutdown(wait=False)

    async def _write_soon(self) -> None:
        await sleep(0)  # so that what is asked for together shares a transaction
        if not self.is_closed:
            await self._in_the_thread(self._write_what_is_owed)

    async def _in_the_thread(self, work: Callable[[], None]) -> None:
        try:
            await run_in_thread(work, thread=self._thread)
        except Exception:
            self.on_fault()

    # These run in the store's thread.

    def _connect(self) -> bool:
        """Returns whether there may be anything to read."""
        store = self._store = self._options.store
        store.stay_connected()
        return store.path.exists() if store.path else store.exists

    def _open(self, load: Callable[..., T], arguments: tuple[Any, ...]) -> T | None:
        try:
            if self._connecting.result():
                return self._run(load, arguments, write=False, wait=_PATIENT_WAIT)
        except (OSError, StoreError) as error:
            self._warn(error, "It is left as it is, and this crawl goes on from memory")
            if self._store:
                self._store.disconnect()
            self._store = None
        return None

    def _use(self, function: Callable[..., T], arguments: tuple[Any, ...], write: bool) -> T | None:
        self._write_what_is_owed()
        store = self._store
        if store and time.monotonic() >= self._rests_until and (write or not store.path or store.path.is_file()):
            try:
                return self._run(function, arguments, write)
            except StoreError as error:
                self._rest(error)
        return None

    def _close(self) -> None:
        self._rests_until = 0
        try:
            self._write_what_is_owed(_PATIENT_WAIT)
        finally:
            if self._store:
                self._store.disconnect()

    def _write_what_is_owed(self, wait: float = LOCK_WAIT) -> None:
        """Writes it all in one transaction. If that is refused, each is tried alone, so only the culprit is lost."""
        most, bug = len(self._owed), None
        is_open = self._store is not None and time.monotonic() >= self._rests_until
        while is_open and (calls := [self._owed.popleft() for _ in range(min(most, len(self._owed)))]):
            try:
                self._run(_call_each, (calls,), write=True, wait=wait)
            except Exception as error:
                may_pass = isinstance(error.__cause__, OperationalError | OSError)  # locked, full or away
                if may_pass or len(calls) > 1:
                    self._owed.extendleft(reversed(calls))
                if not isinstance(error, StoreError):
                    bug = error
                elif may_pass or len(calls) == 1:
                    self._rest(error)
                most, is_open = 1, not may_pass
        while len(self._owed) > _MOST_OWED:
            self._owed.popleft()
        if bug:
            raise bug

    def _run(self, function: Callable[..., T], arguments: tuple[Any, ...], write: bool, wait: float = LOCK_WAIT) -> T:
        assert self._store
        with self._store.transaction(write, wait) as db:
            return function(db, *arguments)

    def _rest(self, error: StoreError) -> None:
        self._rests_until = time.monotonic() + _REST
        self._warn(error, "This crawl goes on from memory, and tries it again later")

    def _warn(self, error: Exception, outcome: str) -> None:
        if not self._has_warned:
            self._has_warned = True
            logger.warning("Can't use the store %s: %s. %s.", self._store or "in the data folder", error, outcome)


def _call_each(db: Connection, calls: list[_Call]) -> None:
    for function, arguments in calls:
        function(db, *arguments)

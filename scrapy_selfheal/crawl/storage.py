"""This module is the store as a crawl uses it: in a thread of its own, where no trouble stops the crawl."""

from __future__ import annotations

import logging
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from sqlalchemy.exc import OperationalError

from ..store.database import LOCK_WAIT, Store, StoreError
from .settings import Options
from .waiting import run_in_thread, start

logger = logging.getLogger("scrapy_selfheal")

T = TypeVar("T")

_PATIENT_WAIT = 10  # seconds for a lock, at the start and the end of a crawl
_REST = 30  # seconds after a failure, since an incident may be waiting for each try
_MOST_OWED = 100


class Storage:
    """Storage runs the store's functions one at a time, in the order in which they were asked for."""

    def __init__(self, options: Options, on_fault: Callable[[], None]) -> None:
        self._options = options
        self.on_fault = on_fault
        self._thread = ThreadPoolExecutor(1, "selfheal-store")
        self._store: Store | None = None
        self._owed: deque[tuple[Callable[..., object], tuple[Any, ...]]] = deque()
        self._rests_until = 0.0
        self._has_warned = self._is_closed = False

    async def open(self, load: Callable[..., T], *arguments: Any) -> T | None:
        """Reads the store. One that can't be read now is never written, as that would replace what we haven't seen."""
        return await run_in_thread(self._open, load, arguments, thread=self._thread)

    async def use(self, function: Callable[..., T], *arguments: Any, write: bool = True) -> T | None:
        """Runs one of the store's functions, and returns None if the store isn't to be had."""
        if self._is_closed:
            return None
        return await run_in_thread(self._use, function, arguments, write, thread=self._thread)

    def put(self, function: Callable[..., object], *arguments: Any) -> None:
        """Has a function that writes run soon, or when the store is back. Nothing may change its arguments."""
        self._owed.append((function, arguments))
        self.catch_up()

    def catch_up(self) -> None:
        if self._owed and not self._is_closed:
            start(self._write_in_the_thread(closing=False))

    async def close(self) -> None:
        await self._write_in_the_thread(closing=True)
        self._is_closed = True
        self._thread.shutdown(wait=False)

    async def _write_in_the_thread(self, closing: bool) -> None:
        try:
            if not self._is_closed:
                await run_in_thread(self._write_what_is_owed, closing, thread=self._thread)
        except Exception:
            self.on_fault()

    # These run in the store's thread.

    def _open(self, load: Callable[..., T], arguments: tuple[Any, ...]) -> T | None:
        try:
            store = self._store = self._options.store
            if store.path is None or store.path.exists():
                return self._run(load, arguments, write=False, wait=_PATIENT_WAIT)
        except (OSError, StoreError) as error:
            self._warn(error, "It is left as it is, and this crawl goes on from memory")
            self._store = None
        return None

    def _use(self, function: Callable[..., T], arguments: tuple[Any, ...], write: bool) -> T | None:
        self._write_what_is_owed(closing=False)
        store = self._store
        if store and time.monotonic() >= self._rests_until and (write or not store.path or store.path.is_file()):
            try:
                return self._run(function, arguments, write)
            except StoreError as error:
                self._rest(error)
        return None

    def _write_what_is_owed(self, closing: bool) -> None:
        while self._store and self._owed and (closing or time.monotonic() >= self._rests_until):
            owed = self._owed.popleft()
            try:
                self._run(*owed, write=True, wait=_PATIENT_WAIT if closing else LOCK_WAIT)
            except StoreError as error:
                self._rest(error)
                if isinstance(error.__cause__, OperationalError | OSError):  # locked, full or away, which may pass
                    self._owed.appendleft(owed)
                    break
        while len(self._owed) > _MOST_OWED:
            self._owed.popleft()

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

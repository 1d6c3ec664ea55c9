"""The store as a crawl uses it: no trouble there stops the crawl."""

from __future__ import annotations

import logging
import time
from collections import deque
from collections.abc import Callable
from typing import Any, TypeVar

from sqlalchemy.exc import OperationalError

from ..store.database import LOCK_WAIT, Store, StoreError
from .settings import Options

logger = logging.getLogger("scrapy_selfheal")

T = TypeVar("T")

_PATIENT_WAIT = 10  # seconds for a lock, at the start and the end of a crawl
_REST = 30  # seconds after a failure, since each try may hold the crawl up
_MOST_OWED = 100


class Storage:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._store: Store | None = None
        self._owed: deque[tuple[Callable[..., object], tuple[Any, ...]]] = deque(maxlen=_MOST_OWED)
        self._rests_until = 0.0
        self._has_warned = False

    def open(self, load: Callable[..., T], *arguments: Any) -> T | None:
        """A store that can't be read now is never written, as that would replace what this crawl hasn't seen."""
        try:
            store = self._store = self._options.store
            if store.path is None or store.path.exists():
                return self._run(load, arguments, write=False, wait=_PATIENT_WAIT)
        except (OSError, StoreError) as error:
            self._warn(error, "It is left as it is, and this crawl goes on from memory")
            self._store = None
        return None

    def use(self, function: Callable[..., T], *arguments: Any, write: bool = True) -> T | None:
        """Runs one of the store's functions now. None if the store isn't to be had."""
        store = self._store
        if store and time.monotonic() >= self._rests_until and (write or not store.path or store.path.is_file()):
            try:
                return self._run(function, arguments, write)
            except StoreError as error:
                self._rest(error)
        return None

    def put(self, function: Callable[..., object], *arguments: Any) -> None:
        """Runs one that writes: now, or when the store is back."""
        self._owed.append((function, arguments))
        self.catch_up()

    def catch_up(self, closing: bool = False) -> None:
        while self._store and self._owed and (closing or time.monotonic() >= self._rests_until):
            try:
                self._run(*self._owed[0], write=True, wait=_PATIENT_WAIT if closing else LOCK_WAIT)
            except StoreError as error:
                self._rest(error)
                if isinstance(error.__cause__, OperationalError | OSError):  # locked, full or away, which may pass
                    return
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

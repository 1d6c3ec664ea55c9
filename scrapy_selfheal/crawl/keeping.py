"""Keeps the pages whose items went out broken, for `scrapy selfheal replay`."""

from __future__ import annotations

import logging
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import replace

from sqlalchemy import Connection

from ..detect.watch import Watch
from ..queries.page import Page
from ..store import kept
from .inspection import Inspection, Trip
from .memory import Memory
from .pages import Ring
from .trips import for_keeping

logger = logging.getLogger("scrapy_selfheal")

_TRIPS_REMEMBERED = 2000
_IN_FLIGHT = 16  # pages whose items may not have been counted yet
_BATCH = 50


class Keeper:
    def __init__(self, memory: Memory, ring: Ring) -> None:
        self._memory = memory
        self._ring = ring
        self._latest: defaultdict[Watch, deque[Trip]] = defaultdict(lambda: deque(maxlen=_TRIPS_REMEMBERED))
        self._unsaved: list[kept.KeptPage] = []
        self._is_full = False

    def note(self, page: Inspection) -> None:
        """Call for each page that goes to its callback."""
        watch = page.watch
        if page.is_a_challenge:
            return
        if watch.open_incident and page.may_be_broken:
            self.keep(watch, watch.open_incident, page.trip, page.document.page)
        else:
            latest = self._latest[watch]
            latest.append(page.trip)
            if watch.pages % _IN_FLIGHT == 0:  # what lives long costs the garbage collector much more
                for _ in range(len(latest) - watch.longest_run - _IN_FLIGHT):
                    latest.popleft()

    def keep_the_latest(self, watch: Watch, incident: str, count: int, differs: Callable[[Page], bool]) -> list[str]:
        """Those that went out before the break could be known. Gives their URLs."""
        trips = list(self._latest[watch])[-count:] if count else []
        pages = {page.url: page for page in self._ring.of(watch)}
        trips = [trip for trip in trips if trip.address.url not in pages or differs(pages[trip.address.url])]
        for trip in trips:
            self.keep(watch, incident, trip, pages.get(trip.address.url))
        return [trip.address.url for trip in trips]

    def keep(self, watch: Watch, incident: str, trip: Trip, page: Page | None) -> None:
        """Without the page, a replay downloads it."""
        if page:
            page = replace(page, text=trip.secrets(with_the_address=False).remove(page.text))
        context = for_keeping(trip.context, trip.headers)
        self._unsaved.append(kept.KeptPage.of(incident, watch.callback, trip.address, context, page))
        if len(self._unsaved) >= _BATCH:
            self.save()

    def save(self) -> None:
        unsaved, self._unsaved = self._unsaved, []
        if unsaved:
            self._memory.storage.put(self._save, unsaved)

    def _save(self, db: Connection, pages: list[kept.KeptPage]) -> None:
        if kept.save(db, self._memory.spider_name, pages) and not self._is_full:
            self._is_full = True
            logger.warning("The store has no room to keep more pages, so `replay` will not make every item again.")

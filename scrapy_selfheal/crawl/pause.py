"""This module makes requests wait: a site's while it has an incident, and a callback's until it has run once."""

from __future__ import annotations

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import filterfalse
from weakref import WeakKeyDictionary

from scrapy import Request
from scrapy.crawler import Crawler

from ..detect.profile import ENOUGH_KNOWN
from ..detect.state import ScopeState
from . import scrapy_compat
from .requests import UNFILTERED, site_of
from .settings import shares_its_queue
from .waiting import POLL, Event, gather, sleep, wait_until

logger = logging.getLogger("scrapy_selfheal")

_BRIEF = 0.5  # seconds; most incidents end sooner, and the crawl then goes on in the very order that it had
_MOST_PARKED = 10_000
_MOST_UNCOUNTED = 256  # held pages that leave their place in CONCURRENT_REQUESTS to other sites
_STRAGGLERS_WAIT = 0.05  # seconds for downloads in flight, since each held page is one more check on a repair
_SHARE_OF_THE_DEADLINE = 1 / 6  # the longest wait for a callback, which may itself be waiting for the others
_SHORT_WAIT = 1.0  # seconds, for more evidence where there is enough


class Pause:
    """The pause stops the engine as an incident opens. If the incident lasts, only its own site goes on waiting.

    That site's requests are then parked as they leave the scheduler, and go back into it afterwards.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._since: dict[str, float] = {}  # by site
        self._parked = defaultdict[str, list[Request]](list)
        self._room = _MOST_PARKED
        if shares_its_queue(crawler.settings):  # a worker that is killed loses what it has taken
            self._room = crawler.settings.getint("CONCURRENT_REQUESTS") or 1
        self._held = self._uncounted = 0
        self._has_stopped_the_engine = False
        self._ticked = self._began = time.monotonic()  # the crawl, as if it had never stood still
        self._timer = scrapy_compat.create_looping_call(self._tick)

    def open(self, note_scheduled: Callable[[Request], object]) -> None:
        def next_request(of_the_scheduler: Callable[[], Request | None]) -> Request | None:
            while self._room and (request := of_the_scheduler()) is not None:
                if request.meta.pop(UNFILTERED, False):
                    request.dont_filter = False
                if not self._since or (site := site_of(request)) not in self._since:
                    note_scheduled(request)
                    return request
                self._parked[site].append(request)
                self._room -= 1
            return None

        self._began = time.monotonic()
        scrapy_compat.stand_before_the_scheduler(
            self._crawler, next_request, lambda: bool(self._since), lambda: [*map(self._unpark, [*self._parked])]
        )

    @property
    def must_deliver_held_pages(self) -> bool:
        """This is true if a limit is closing the crawl, and what went back into the scheduler would be lost."""
        crawler = self._crawler
        is_kept = crawler.settings["JOBDIR"] or shares_its_queue(crawler.settings)
        return crawler.crawling and not is_kept and not scrapy_compat.is_running(crawler)

    def begin(self, site: str) -> None:
        if not self._since:
            self._ticked = time.monotonic()
            self._timer.start(POLL, now=False)
        self._since[site] = time.monotonic()
        self._steer_the_engine()

    def end(self, site: str) -> None:
        del self._since[site]
        if not self._since and self._timer.running:
            self._timer.stop()
        self._unpark(site)
        self._steer_the_engine()

    @contextmanager
    def holding(self) -> Iterator[None]:
        self._held += 1
        try:
            yield
        finally:
            self._held -= 1

    async def wait_for_stragglers(self) -> None:
        end = time.monotonic() + _STRAGGLERS_WAIT
        while scrapy_compat.downloads_in_flight(self._crawler) > self._held and time.monotonic() < end:
            await sleep(0.002)

    def _unpark(self, site: str) -> None:
        parked = self._parked.pop(site, [])
        self._room += len(parked)
        for request in [*filterfalse(self._goes_on_a_stack, parked), *filter(self._goes_on_a_stack, parked[::-1])]:
            if not request.dont_filter:
                request.dont_filter = request.meta[UNFILTERED] = True
            scrapy_compat.put_back(self._crawler, request)

    def _goes_on_a_stack(self, request: Request) -> bool:
        settings = self._crawler.settings
        own = request.meta.get("is_start_request") and settings["SCHEDULER_START_MEMORY_QUEUE"]
        return "Lifo" in str(own or settings["SCHEDULER_MEMORY_QUEUE"])

    def _tick(self) -> None:
        """Keeps the time in which the whole crawl stands still off the user's clocks."""
        seconds, self._ticked = (now := time.monotonic()) - self._ticked, now
        if self._has_stopped_the_engine or not scrapy_compat.is_busy_with_others(self._crawler, self._is_paused):
            self._began += seconds
            scrapy_compat.put_the_clocks_back(self._crawler, seconds, now - self._began)
        self._steer_the_engine()

    def _is_paused(self, request: Request) -> bool:
        return site_of(request) in self._since

    def _steer_the_engine(self) -> None:
        engine, now = self._crawler.engine, time.monotonic()
        must_stop = not self._room or any(now - since < _BRIEF for since in self._since.values())
        if must_stop and not engine.paused:
            self._has_stopped_the_engine = True
            engine.pause()
        elif not must_stop and self._has_stopped_the_engine:
            self._has_stopped_the_engine = False
            engine.unpause()
        uncounted = min(self._held, _MOST_UNCOUNTED) if self._since and not must_stop else 0
        scrapy_compat.widen_the_downloader(self._crawler, uncounted - self._uncounted)
        self._uncounted = uncounted
        if not must_stop:
            scrapy_compat.wake_the_engine(self._crawler)


class FirstRuns:
    """A traced page teaches nothing until its callback has ended. In these two cases, others wait for that."""

    def __init__(self, crawler: Crawler, deadline: float) -> None:
        self._crawler = crawler
        self._longest_wait = deadline * _SHARE_OF_THE_DEADLINE
        self._first: dict[ScopeState, tuple[Request, Event] | None] = {}  # None once it has ended
        self._under_way: WeakKeyDictionary[Request, tuple[ScopeState, Event]] = WeakKeyDictionary()

    async def take_turn(self, scope: ScopeState, request: Request) -> None:
        """Lets a callback's first page go alone, since there are no queries to check with until it has run."""
        first = self._first.setdefault(scope, (request, Event()))
        if first and first[0] is not request:
            await self._wait_for(*first, self._longest_wait)
            if self._first[scope] and scrapy_compat.is_in_progress(self._crawler, first[0]):
                message = "The first run of %s has taken over %g s. Until it ends, its other pages go unchecked."
                logger.warning(message, scope.profile.callback, self._longest_wait)
            self._first[scope] = None

    async def wait_for_evidence(self, scope: ScopeState) -> None:
        """Waits for the healthy pages just before a break, which may be all the evidence there is."""
        await sleep(0)  # for pages that got their turn along with the suspect
        has_enough = len(scope.profile.known) >= ENOUGH_KNOWN
        seconds = min(self._longest_wait, _SHORT_WAIT) if has_enough else self._longest_wait
        ends = [(request, ended) for request, (its_scope, ended) in self._under_way.items() if its_scope is scope]
        await gather(self._wait_for(request, ended, seconds) for request, ended in ends)

    async def _wait_for(self, request: Request, ended: Event, seconds: float) -> None:
        end = time.monotonic() + seconds  # and a middleware may drop the page, so that it never ends
        await wait_until(
            lambda: time.monotonic() > end or not scrapy_compat.is_in_progress(self._crawler, request), ended
        )
        ended.set()

    def note_the_start(self, scope: ScopeState, request: Request) -> None:
        self._under_way[request] = scope, Event()

    def note_the_end(self, scope: ScopeState, request: Request) -> None:
        first, self._first[scope] = self._first.get(scope), None
        for entry in (self._under_way.pop(request, None), first):
            if entry:
                entry[1].set()

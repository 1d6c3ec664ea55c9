"""A traced page teaches nothing until its callback has ended. These are the two cases where others wait for that."""

from __future__ import annotations

import logging
import time
from weakref import WeakKeyDictionary

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.utils.asyncio import create_looping_call

from ..detect.watch import ENOUGH_KNOWN, Watch
from .private import is_in_progress
from .waiting import Event, gather, sleep

logger = logging.getLogger("scrapy_selfheal")

_SHARE_OF_THE_DEADLINE = 1 / 6  # the longest wait, as a callback may itself be waiting for the others
_SHORT_WAIT = 1.0  # seconds, for more evidence where there is enough
_POLL = 0.1


class TracedPages:
    def __init__(self, crawler: Crawler, deadline: float) -> None:
        self._crawler = crawler
        self._longest_wait = deadline * _SHARE_OF_THE_DEADLINE
        self._first: dict[Watch, tuple[Request, Event] | None] = {}  # None once it has ended
        self._under_way: WeakKeyDictionary[Request, tuple[Watch, Event]] = WeakKeyDictionary()

    async def take_turn(self, watch: Watch, request: Request) -> None:
        """Until a callback has run once there are no queries to check with, so its first page goes alone."""
        if watch not in self._first:
            self._first[watch] = request, Event()
        elif first := self._first[watch]:
            await self._wait_for(*first, self._longest_wait)
            if self._first[watch] and is_in_progress(self._crawler, first[0]):
                message = "The first run of %s has taken over %g s. Until it ends, its other pages go unchecked."
                logger.warning(message, watch.callback, self._longest_wait)
            self._first[watch] = None

    async def wait_for_evidence(self, watch: Watch) -> None:
        """The healthy pages just before a break may be all the evidence there is."""
        await sleep(0)  # for pages that got their turn along with the suspect
        seconds = min(self._longest_wait, _SHORT_WAIT) if len(watch.known) >= ENOUGH_KNOWN else self._longest_wait
        ends = [(request, ended) for request, (its_watch, ended) in self._under_way.items() if its_watch is watch]
        await gather(self._wait_for(request, ended, seconds) for request, ended in ends)

    async def _wait_for(self, request: Request, ended: Event, seconds: float) -> None:
        end = time.monotonic() + seconds

        def give_up_if_in_vain() -> None:
            if time.monotonic() > end or not is_in_progress(self._crawler, request):  # a middleware may drop it
                ended.set()

        timer = create_looping_call(give_up_if_in_vain)
        timer.start(_POLL, now=False)
        try:
            await ended.wait()
        finally:
            if timer.running:
                timer.stop()

    def note_the_start(self, watch: Watch, request: Request) -> None:
        self._under_way[request] = watch, Event()

    def note_the_end(self, watch: Watch, request: Request) -> None:
        first, self._first[watch] = self._first.get(watch), None
        for entry in (self._under_way.pop(request, None), first):
            if entry:
                entry[1].set()

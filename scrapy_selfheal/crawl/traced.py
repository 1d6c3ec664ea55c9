"""A traced page teaches nothing until its callback has ended. These are the two cases where others wait for that."""

from __future__ import annotations

from weakref import WeakKeyDictionary

from ..detect.watch import Watch
from .inspection import Inspection
from .waiting import Event, gather, sleep

_LONGEST_WAIT = 1.0  # seconds; a middleware may drop the traced page, or its callback may wait for the others


class TracedPages:
    def __init__(self) -> None:
        self._first_ended: dict[Watch, Event] = {}
        self._under_way: WeakKeyDictionary[Inspection, Event] = WeakKeyDictionary()

    async def take_turn(self, watch: Watch) -> None:
        """Until a callback has run once there are no queries to check with, so its first page goes alone."""
        if (ended := self._first_ended.get(watch)) is None:
            self._first_ended[watch] = Event()
        elif not ended.is_set:
            await ended.wait_at_most(_LONGEST_WAIT)

    async def wait_for_evidence(self, watch: Watch) -> None:
        """The healthy pages just before a break may be all the evidence there is."""
        await sleep(0)  # for pages that got their turn along with the suspect
        ends = [ended for page, ended in self._under_way.items() if page.watch is watch]
        await gather(ended.wait_at_most(_LONGEST_WAIT) for ended in ends)

    def note_the_start(self, page: Inspection) -> None:
        if page.teaches:
            self._under_way[page] = Event()

    def note_the_end(self, page: Inspection) -> None:
        for ended in (self._under_way.pop(page, None), self._first_ended.get(page.watch)):
            if ended:
                ended.set()

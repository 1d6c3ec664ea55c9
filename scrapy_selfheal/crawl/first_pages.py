"""Until a callback has run once, there are no queries to check its pages with. So its first page goes alone."""

from __future__ import annotations

from ..detect.watch import Watch
from .waiting import Event

_LONGEST_WAIT = 1.0  # seconds; a middleware may drop the first page, or its callback may wait for the others


class FirstPages:
    def __init__(self) -> None:
        self._ended: dict[Watch, Event] = {}

    async def take_turn(self, watch: Watch) -> None:
        if (ended := self._ended.get(watch)) is None:
            self._ended[watch] = Event()
        elif not ended.is_set:
            await ended.wait_at_most(_LONGEST_WAIT)

    def note_the_end_of_a_callback(self, watch: Watch) -> None:
        if ended := self._ended.get(watch):
            ended.set()

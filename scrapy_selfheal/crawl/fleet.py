"""Workers that share a store take turns at a break, so that it is healed, paid for and told once."""

from __future__ import annotations

import logging
import time
from dataclasses import dataclass, field

from ..detect.probation import InForce
from ..detect.watch import Watch
from ..healing.report import Report
from ..store import incidents, leases, watches
from .memory import Memory
from .waiting import sleep

logger = logging.getLogger("scrapy_selfheal")

_POLL = 0.1
_LONGEST_POLL = 1
_WORTH_SAYING = 3  # seconds of waiting
_RENEW_EVERY = leases.SECONDS / 5


@dataclass
class News:
    """What other workers have done about a callback since this crawl began."""

    repairs: list[InForce] = field(default_factory=list)  # oldest first
    escalations: list[Report] = field(default_factory=list)

    def escalation_of(self, names: set[str]) -> Report | None:
        return next((told for told in self.escalations if names <= {f.name for f in told.escalated}), None)


class Fleet:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._storage = memory.storage
        self._began = time.time()
        self._lease: tuple[dict[str, str], str] | None = None
        self._renewed = 0.0
        self._own: set[str] = set()  # incidents
        self.is_waiting = False

    async def take_a_turn(self, watch: Watch, incident: str, longest_wait: float) -> News:
        if not self._memory.is_shared:
            return News()
        self._own.add(incident)
        await self._take_the_lease(watches.key_of(self._memory.spider_name, watch), incident, longest_wait)
        stored = self._memory.learn_from_others(watch)
        self._memory.save([watch])  # for a worker that first meets this callback while it is broken
        ours = {entry.id for entry in watch.in_force}
        told = self._storage.use(incidents.latest, self._memory.spider_name, ("open",), write=False) or []
        return News(
            [
                e
                for e in (stored.in_force if stored else ())
                if e.id not in ours and e.status in ("active", "suggested")
            ],
            [
                report
                for report in (entry.report for entry in told)
                if report.time >= self._began and report.id not in self._own
                if (report.callback, report.site) == (watch.callback, watch.site)
            ],
        )

    async def _take_the_lease(self, key: dict[str, str], incident: str, longest_wait: float) -> None:
        """Goes on without it if the store is away."""
        began, has_said = time.monotonic(), False
        try:
            while (is_ours := self._storage.use(leases.take, key, incident)) is False:
                self.is_waiting, waited = True, time.monotonic() - began
                if waited > longest_wait:
                    return
                if waited > _WORTH_SAYING and not has_said:
                    has_said = True
                    logger.info("Paused while another worker looks into %s on %s.", key["callback"], key["site"])
                await sleep(min(_POLL + waited / 10, _LONGEST_POLL))
        finally:
            self.is_waiting = False
        self._lease, self._renewed = (key, incident) if is_ours else None, time.monotonic()

    def keep_the_turn(self) -> None:
        if self._lease and time.monotonic() - self._renewed > _RENEW_EVERY:
            self._renewed = time.monotonic()
            self._storage.use(leases.take, *self._lease)

    def end_the_turn(self) -> None:
        if self._lease:
            self._storage.use(leases.give_back, self._lease[1])
            self._lease = None

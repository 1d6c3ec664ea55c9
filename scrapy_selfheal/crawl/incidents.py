"""Owns the held pages and the pause. One incident runs at a time, and a deadline always ends it."""

from __future__ import annotations

import logging
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http.request import NO_CALLBACK
from scrapy.utils.asyncio import create_looping_call
from scrapy.utils.defer import deferred_from_coro

from ..detect.watch import Watch
from ..healing.report import Report
from ..healing.secrets import mask
from ..store import incidents as stored_incidents
from ..store.cases import Case
from .handling import Handling
from .incident import Concern, Incident, Means
from .inspection import Inspection
from .keeping import Keeper
from .memory import Memory
from .pages import Ring
from .proposers import Proposers
from .refetch import Refetcher
from .reporting import Reporter
from .settings import Options
from .waiting import Event, sleep

logger = logging.getLogger("scrapy_selfheal")

_POLL = 0.1  # seconds between looks at the deadline and at the engine
_STRAGGLERS_WAIT = 0.05  # for downloads in flight, since each held page is one more check on a repair


class Incidents:
    def __init__(
        self,
        crawler: Crawler,
        options: Options,
        memory: Memory,
        ring: Ring,
        keeper: Keeper,
        on_fault: Callable[[], None],
    ):
        self._crawler = crawler
        self._memory = memory
        self._on_fault = on_fault
        self._refetcher = Refetcher(crawler, options)
        self.blocked_sites: set[str] = set()
        shared = (self._refetcher, Proposers(options), keeper, self.blocked_sites, self._wait_for_stragglers)
        self._means = Means(options, memory, ring, *shared)
        self.reporter = Reporter(crawler, options)
        self._held: defaultdict[Watch, list[Inspection]] = defaultdict(list)
        self._concerns: defaultdict[Watch, Concern] = defaultdict(Concern)
        self._like: dict[Watch, Request] = {}
        self._released = Event()
        self._unsaved: list[tuple[Report, Case | None]] = []
        self.current: Incident | None = None

    @property
    def has_waiting_pages(self) -> bool:
        return self.current is None and any(self._held.values())

    def hold(self, page: Inspection, request: Request) -> Event:
        """The event is set when the page's fate is decided."""
        self._held[page.watch].append(page)
        self._like.setdefault(page.watch, request)
        return self._released

    def raise_concern(self, watch: Watch, like: Request | None, concern: Concern) -> None:
        self._concerns[watch].add(concern)
        self._like.setdefault(watch, like or Request("data:,"))

    def start(self) -> None:
        watch = next((watch for watch, pages in self._held.items() if pages), next(iter(self._concerns), None))
        if watch and self.current is None:
            like, concern = self._like.pop(watch), self._concerns.pop(watch, Concern())
            self.current = Incident(self._means, watch, like, self._held[watch], concern)
            self._refetcher.in_this_incident = 0
            was_paused = self._crawler.engine.paused
            self._crawler.engine.pause()
            deferred_from_coro(self._run(self.current, was_paused))

    async def _run(self, incident: Incident, was_paused: bool) -> None:
        try:
            await self._supervise(incident)
        except Exception:
            self._on_fault()
        report = incident.report()
        try:
            self._record(incident, report)
        except Exception:
            self._on_fault()
        self._release(was_paused)
        if not report.pages_held:
            await self._wake_the_engine()

    async def _supervise(self, incident: Incident) -> None:
        """Returns when the work ends, the crawl is stopped or the time is up."""
        engine, over, errors = self._crawler.engine, Event(), []

        def poll() -> None:
            if not engine.running or time.monotonic() > incident.deadline:
                incident.stopped = True
                over.set()

        work = deferred_from_coro(Handling(incident).run())
        work.addErrback(lambda failure: errors.append(failure.value))
        work.addCallback(lambda _: over.set())
        timer = create_looping_call(poll)
        timer.start(_POLL, now=False)
        await over.wait()
        timer.stop()
        if not incident.stopped:
            if errors:
                raise errors[0]
            return
        work.cancel()
        if engine.running:
            Handling(incident).run_out_of_time()

    async def _wait_for_stragglers(self) -> None:
        end = time.monotonic() + _STRAGGLERS_WAIT
        downloader = self._crawler.engine.downloader
        while len(downloader.active) > sum(map(len, self._held.values())) and time.monotonic() < end:
            await sleep(0.002)

    def _release(self, was_paused: bool) -> None:
        released, self._released = self._released, Event()
        self._held = defaultdict(list)
        self._like = {watch: like for watch, like in self._like.items() if watch in self._concerns}
        self.current = None
        if not was_paused:
            self._crawler.engine.unpause()
        released.set()

    def _record(self, incident: Incident, report: Report) -> None:
        stats, settlement, journal = self._crawler.stats, incident.settlement, report.journal
        amounts = {"paused_seconds": report.paused_seconds}
        if journal.turns:
            amounts |= {"model/cost": journal.cost, "model/tokens": journal.tokens, "model/turns": journal.turns}
        amounts |= {f"diagnosis/{diagnosis}": 1 for diagnosis in settlement.diagnoses}
        for name, amount in amounts.items():
            stats.set_value(f"selfheal/{name}", stats.get_value(f"selfheal/{name}", 0) + amount)
        for entry in settlement.rolled_back:
            stats.inc_value("selfheal/rolled_back")
            logger.warning("Rolled back the repair %s.", entry.repair.recipe)
        if report.healed or report.escalated:
            self._publish(incident.watch, report.without(incident.secrets), incident.case, incident.brief)
            return
        if incident.has_waited:
            self._memory.use(stored_incidents.set_status, incident.id, "open")
        diagnoses = ", ".join(settlement.diagnoses) or "stopped"
        logger.debug("Checked %s on %s: %s.", report.callback, mask(" ".join(report.urls[:1])), diagnoses)

    def _publish(self, watch: Watch, report: Report, case: Case | None, brief: str) -> None:
        self._memory.save([watch])
        if report.escalated:
            self._memory.use(stored_incidents.save, report, "open", case)
        else:  # packing its pages can wait until the crawl is under way again
            self._memory.use(stored_incidents.save, report, "healed")
            self._unsaved.append((report, case))
        self.reporter.tell(report, brief)

    def save_evidence(self) -> None:
        while self._unsaved:
            report, case = self._unsaved.pop(0)
            self._memory.use(stored_incidents.save, report, "healed", case)

    async def _wake_the_engine(self) -> None:
        """Unpausing only clears a flag. Any finished download makes the engine look at it."""
        if self._crawler.engine.running:
            meta = {"allow_offsite": True, "dont_cache": True, "dont_obey_robotstxt": True}
            with suppress(Exception):
                await self._crawler.engine.download_async(Request("data:,", NO_CALLBACK, meta=meta))

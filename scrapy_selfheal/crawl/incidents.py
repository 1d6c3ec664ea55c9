"""Owns the held pages and the pause. One incident runs at a time, and a deadline always ends it."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.utils.asyncio import create_looping_call
from scrapy.utils.defer import deferred_from_coro
from twisted.python.failure import Failure

from ..detect.watch import Watch
from .fleet import Fleet
from .handling import Handling
from .incident import Concern, Incident, Means
from .inspection import Inspection
from .keeping import Keeper
from .memory import Memory
from .pages import Ring
from .pausing import Pause
from .private import downloads_in_flight
from .proposers import Proposers
from .recording import Recorder
from .refetch import Refetcher
from .reporting import Reporter
from .settings import Options
from .traced import TracedPages
from .variants import Variants
from .waiting import Event, sleep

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
        variants: Variants,
        on_fault: Callable[[], None],
    ):
        self._crawler = crawler
        self._pause = Pause(crawler)
        self._fleet = Fleet(memory)
        self._on_fault = on_fault
        self._refetcher = Refetcher(crawler, options, variants)
        self.blocked_sites: dict[str, frozenset[str]] = {}  # each with the phrases of its proved challenge
        shared = (self._refetcher, Proposers(options), keeper, self.blocked_sites, self._wait_for_stragglers)
        self._means = Means(options, memory, ring, *shared)
        self.traced = TracedPages(crawler, options.deadline)
        self.reporter = Reporter(crawler, options)
        self.recorder = Recorder(crawler, memory, keeper, self.reporter)
        self._held: defaultdict[Watch, list[Inspection]] = defaultdict(list)
        self._concerns: defaultdict[Watch, Concern] = defaultdict(Concern)
        self._like: dict[Watch, Request] = {}
        self._released = Event()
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
            self._pause.begin()
            deferred_from_coro(self._run(self.current))

    async def _run(self, incident: Incident) -> None:
        try:
            await self._supervise(incident)
        except Exception:
            self._on_fault()
        try:
            self.recorder.record(incident)
            self._fleet.end_the_turn()
        except Exception:
            self._on_fault()
        self._release()
        if not incident.held:
            self._pause.wake_the_engine()

    async def _work(self, incident: Incident) -> None:
        options = self._means.options
        is_a_block = bool(incident.held) and incident.held[0].may_be_a_challenge  # each worker waits its own out
        if is_a_block:
            await Handling(incident).run()
        if not is_a_block or incident.settlement.escalated:
            longest = 2 * (options.deadline + options.wait_for_help)
            incident.settlement.news = await self._fleet.take_a_turn(incident.watch, incident.id, longest)
        if not is_a_block:
            await self.traced.wait_for_evidence(incident.watch)
            await Handling(incident).run()

    async def _supervise(self, incident: Incident) -> None:
        """Returns when the work ends, the crawl is stopped or the time is up."""
        engine, over, errors = self._crawler.engine, Event(), list[Any]()

        def poll() -> None:
            try:
                self._mind_the_clocks(incident)
            except Exception as error:
                errors.append(error)
            if errors or not engine.running or time.monotonic() > incident.deadline:
                incident.stopped = True
                over.set()

        def note_failure(failure: Failure) -> None:
            if not incident.stopped:  # or it is only the cancellation
                errors.append(failure.value)

        timer = create_looping_call(poll)
        timer.start(_POLL, now=False)
        work = deferred_from_coro(self._work(incident))
        work.addErrback(note_failure)
        work.addCallback(lambda _: over.set())
        await over.wait()
        if timer.running:
            timer.stop()
        work.cancel()
        if errors:
            raise errors[0]
        if incident.stopped and engine.running:
            Handling(incident).run_out_of_time()
        elif incident.stopped:
            Handling(incident).note_that_the_crawl_stops()

    def _mind_the_clocks(self, incident: Incident) -> None:
        seconds = self._pause.tick()
        self._fleet.keep_the_turn()
        if self._fleet.is_waiting or self._refetcher.waits_its_turn:
            incident.deadline += seconds

    async def _wait_for_stragglers(self) -> None:
        end = time.monotonic() + _STRAGGLERS_WAIT
        while downloads_in_flight(self._crawler) > sum(map(len, self._held.values())) and time.monotonic() < end:
            await sleep(0.002)

    def _release(self) -> None:
        released, self._released = self._released, Event()
        self._held = defaultdict(list)
        self._like = {watch: like for watch, like in self._like.items() if watch in self._concerns}
        self.current = None
        self._pause.end()
        released.set()

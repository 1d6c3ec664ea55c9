"""The extension. The middlewares and the Spidermon suites only call it."""

from __future__ import annotations

import logging
import time
from collections import Counter
from typing import Any, Self
from weakref import WeakKeyDictionary

from itemadapter import ItemAdapter
from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider, DontCloseSpider
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK
from scrapy.utils.asyncio import create_looping_call

from ..detect.diagnosis import Diagnosis
from ..detect.fills import is_blank
from ..detect.watch import Watch
from ..healing.outcome import Finding
from ..healing.report import FieldReport, Report, where
from ..healing.secrets import Secrets, mask
from ..queries import hooks
from ..queries.query import Chain
from .incidents import Incidents
from .inspection import Fate, Inspection
from .memory import Memory
from .monitors import outcome_suite, run_tripwire, spidermon_ticks
from .outsiders import LiveBridge
from .pages import Ring, page_of
from .private import is_unscheduled
from .settings import Options, SettingError

logger = logging.getLogger("scrapy_selfheal")

FINISH_REASON = "selfheal_escalated"
_SAVE_EVERY = 60  # seconds
_MOST_REQUEUES = 3
_MOST_FAULTS = 10
_UNDECIDED_RUN = 20  # misses in a row that need a person even with no evidence to ask


class Healer:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self.options = options = Options.read(crawler.settings)
        try:
            outcome_suite(crawler, options.actions)
        except Exception as error:
            raise SettingError(f"SELFHEAL_ACTIONS must name Spidermon actions that are set up: {error!r}") from error
        self._memory = Memory(crawler, options)
        self._ring = Ring(options.ring_pages, options.ring_bytes)
        self.incidents = Incidents(crawler, options, self._memory, self._ring, self._stand_down)
        self.inspections: WeakKeyDictionary[Request, Inspection] = WeakKeyDictionary()
        self._last_gap: dict[Watch, Request] = {}
        self._observed: Counter[tuple[Watch, Chain]] = Counter()
        self._faults = 0
        self._saved = time.monotonic()
        self._timer = create_looping_call(self._tick)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        healer = cls(crawler)
        hooks.install()
        crawler.selfheal = LiveBridge(healer.incidents)  # type: ignore[attr-defined]
        crawler.signals.connect(healer._opened, signals.spider_opened)
        crawler.signals.connect(healer._idle, signals.spider_idle)
        crawler.signals.connect(healer._closed, signals.spider_closed)
        return healer

    @property
    def is_working(self) -> bool:
        return self._faults < _MOST_FAULTS

    def fault(self) -> None:
        """Call while handling an exception of our own. The crawl goes on."""
        self._faults += 1
        self._crawler.stats.inc_value("selfheal/errors")
        ending = "The page goes on unchecked" if self.is_working else "It is off for the rest of this crawl"
        logger.exception("scrapy-selfheal failed inside. %s.", ending)

    def _stand_down(self) -> None:
        self._faults = max(self._faults, _MOST_FAULTS - 1)
        self.fault()

    async def screen(self, request: Request, response: Response) -> Fate:
        """Checks a response, and holds it while it is suspect."""
        if not self.is_working or request.callback is NO_CALLBACK or is_unscheduled(self._crawler, request):
            return Fate.PASS
        page = page_of(response, self.options.max_page_bytes)
        watch = page and await self._memory.watch_for(request)
        if not page or not watch:
            return Fate.PASS
        inspection = Inspection(watch, request, response, page)
        inspection.check()
        if inspection.signs or inspection.is_challenge:
            if not self.options.heals:
                self._observe(inspection)
            elif (fate := await self._hold(inspection, request)) is not Fate.PASS:
                return fate
        if inspection.teaches and not inspection.signs and inspection.reading.values and not watch.given_up:
            self._ring.add(watch, page)
        if inspection.reading.repaired:
            self._crawler.stats.inc_value("selfheal/pages_repaired")
        hooks.make_current(inspection.admit(self._memory.spider_module, self.options.heals))
        self.inspections[request] = inspection
        if watch.undecided or watch.in_force:
            self._follow_up(watch, request.url, closing=False)
        return Fate.PASS

    async def _hold(self, page: Inspection, request: Request) -> Fate:
        stats = self._crawler.stats
        stats.inc_value("selfheal/pages_held")
        while (page.signs or page.is_challenge) and self.is_working:
            if not self._crawler.engine.running:
                return Fate.REQUEUE
            if page.is_challenge and page.watch.is_blocked:
                page.fate = Fate.DROP
            else:
                released = self.incidents.hold(page, request)
                if self.incidents.has_waiting_pages:
                    try:
                        run_tripwire(self._crawler)
                    finally:
                        self.incidents.start()  # in case the user's own Tripwire has no PauseForHealing
                await released.wait()
            if page.fate is Fate.REQUEUE and request.meta.get("selfheal_requeued", 0) >= _MOST_REQUEUES:
                page.fate = Fate.DROP
                self._escalate(
                    page.watch, request.url, FieldReport("the pages", Diagnosis.BLOCKED, "a page stayed blocked")
                )
                page.watch.is_blocked = True
            if page.fate in (Fate.REQUEUE, Fate.DROP):
                stats.inc_value("selfheal/pages_blocked")
                request.meta.update(dont_cache=True, selfheal_requeued=request.meta.get("selfheal_requeued", 0) + 1)
                return page.fate
            page.check()
        return Fate.PASS

    def _observe(self, page: Inspection) -> None:
        self._crawler.stats.inc_value("selfheal/pages_suspect")
        for chain, sign in page.signs.items():
            self._observed[page.watch, chain] += 1
            if self._observed[page.watch, chain] == 1:
                query = page.watch.queries[chain]
                place = where(query, page.watch.queries)
                logger.warning(
                    "Would hold %s: the query for %s (%s) %s.", mask(page.address.url), query.name, place, sign
                )

    def note_item(self, page: Inspection, request: Request, item: Any) -> None:
        fields = item if type(item) is dict else ItemAdapter(item)
        required = required_of(item, self.options.required_fields)
        page.note_item(fields, any(is_blank(fields.get(name)) for name in required))
        if page.watch.fills.count(fields, required):
            self._last_gap[page.watch] = request

    def check_items(self, closing: bool = False, eager: bool = False) -> list[str]:
        """The fields that new items lack, which the next incident will look into."""
        lapsed = []
        for watch, request in self._last_gap.items():
            given_up = watch.given_up_fields.union(
                *(watch.queries[c].fields for c in watch.given_up if c in watch.queries)
            )
            names = watch.fills.take_lapsed(self.options.required_fields, closing, eager)
            names = [name for name in names if name not in given_up and not watch.is_blocked]
            if names and self.options.heals:
                self.incidents.note_lapsed(watch, names, request)
            elif names:
                watch.given_up_fields.update(names)
                logger.warning("Would look into %s: new items lack %s.", watch.callback, ", ".join(names))
            lapsed += names
        return lapsed

    def trip(self) -> None:
        if self.is_working and self._crawler.engine.running:
            self.incidents.start()
            if self.incidents.current is None and self.check_items(eager=True):
                self.incidents.start()

    def _follow_up(self, watch: Watch, url: str, closing: bool) -> None:
        """Settles what only a run of pages can show."""
        for chain in list(watch.undecided):
            misses = watch.runs[chain].misses
            if misses >= _UNDECIDED_RUN or (closing and (misses >= 3 or misses == watch.pages)):
                watch.undecided.discard(chain)
                watch.given_up.add(chain)
                evidence = f"it found nothing on {misses} pages in a row, and no known page could be asked"
                finding = Finding(watch.queries[chain], Diagnosis.UNKNOWN, evidence=evidence)
                self._escalate(watch, url, FieldReport.of(finding, watch.queries))
        for entry in watch.in_force:
            if entry.has_failed:
                entry.status = "rolled back"
                watch.refresh()
                self._crawler.stats.inc_value("selfheal/rolled_back")
                logger.warning("Rolled back the repair %s: it failed its probation.", entry.repair.recipe)

    def _escalate(self, watch: Watch, url: str, broken: FieldReport) -> None:
        report = Report(
            self._memory.spider_name, watch.callback, watch.site, time.time(), [], [broken], [url] * bool(url)
        )
        self._crawler.stats.inc_value(f"selfheal/diagnosis/{broken.diagnosis}")
        self.incidents.publish(watch, report.without(Secrets()))

    def _opened(self) -> None:
        try:
            self._memory.open()
        except Exception:
            self._stand_down()
        self._timer.start(self.options.check_interval, now=False)

    def _tick(self) -> None:
        try:
            if not spidermon_ticks(self._crawler.settings):
                run_tripwire(self._crawler)
            if time.monotonic() - self._saved > _SAVE_EVERY:
                self._saved = time.monotonic()
                self._memory.save(self._memory.watches.values())
        except Exception:
            self.fault()

    def _idle(self) -> None:
        if self.is_working:
            self.check_items(closing=True)
            self.incidents.start()
            if self.incidents.current:
                raise DontCloseSpider
            for watch in self._memory.watches.values():
                self._follow_up(watch, "", closing=True)
        if self.incidents.reporter.escalations:
            raise CloseSpider(FINISH_REASON)

    def _closed(self) -> None:
        if self._timer.running:
            self._timer.stop()
        for (watch, chain), count in self._observed.items():
            name = watch.queries[chain].name if chain in watch.queries else "a query"
            logger.info("Observed: %s was suspect on %d of %d pages of %s.", name, count, watch.pages, watch.callback)
        self._memory.save(self._memory.watches.values())


def required_of(item: Any, required: tuple[str, ...]) -> tuple[str, ...]:
    """An item class that doesn't declare a field is another sort of item, not a broken one."""
    declared = ItemAdapter.get_field_names_from_class(type(item)) if required else None
    return required if declared is None else tuple(name for name in required if name in declared)

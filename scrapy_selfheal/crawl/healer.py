"""The extension. The middlewares and the Spidermon suites only call it."""

from __future__ import annotations

import logging
import math
import time
from typing import Any, Self
from weakref import WeakKeyDictionary

from itemadapter import ItemAdapter
from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider, DontCloseSpider
from scrapy.http import Response
from scrapy.utils.asyncio import create_looping_call

from ..detect.fills import is_blank
from ..detect.statuses import MISSING, REFUSALS
from ..garbage import Freeze
from ..healing.secrets import mask_the_record
from ..queries import hooks
from .blanker import Blanker
from .holding import PASSES, Holding
from .incidents import Incidents
from .inspection import Fate, Inspection
from .keeping import Keeper
from .memory import Memory
from .monitors import outcome_suite, run_tripwire, spidermon_ticks
from .observing import Observer
from .outsiders import LiveBridge
from .pages import Ring, callback_of, is_expected_status, page_of
from .private import note_scheduled, spider_arguments
from .review import Review
from .settings import Options, SettingError
from .variants import Variants

logger = logging.getLogger("scrapy_selfheal")
logger.addFilter(mask_the_record)

FINISH_REASON = "selfheal_escalated"
_SAVE_EVERY = 60  # seconds
_MOST_FAULTS = 10
_WATCHED_STATUSES = REFUSALS | MISSING


class Healer:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self.options = options = Options.read(crawler.settings)
        try:
            outcome_suite(crawler, options.actions)
        except Exception as error:
            raise SettingError(f"SELFHEAL_ACTIONS must name Spidermon actions that are set up: {error!r}") from error
        self.memory = Memory(crawler, options)
        self._ring = Ring(options.ring_pages, options.ring_bytes)
        self._keeper = Keeper(self.memory, self._ring)
        self._variants = Variants(spider_arguments(crawler), crawler.settings.getdict("DEFAULT_REQUEST_HEADERS"))
        self.incidents = Incidents(
            crawler, options, self.memory, self._ring, self._keeper, self._variants, self._stand_down
        )
        self.review = Review(crawler, options, self.memory, self.incidents)
        self.inspections: WeakKeyDictionary[Request, Inspection] = WeakKeyDictionary()
        self._scheduled: WeakKeyDictionary[Request, str] = WeakKeyDictionary()  # each with its variant
        self._blanker = Blanker(crawler, self.memory, self.incidents)
        self._holding = Holding(crawler, self.incidents, self._keeper)
        self._traced = self.incidents.traced
        self._observer = Observer()
        self._faults = 0
        self._freeze = Freeze()
        self._saved = -math.inf
        self._timer = create_looping_call(self._tick)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        healer = cls(crawler)
        hooks.install()
        crawler.selfheal = LiveBridge(healer.incidents)  # type: ignore[attr-defined]
        crawler.signals.connect(healer._opened, signals.spider_opened)
        crawler.signals.connect(healer._callback_failed, signals.spider_error)
        crawler.signals.connect(healer._idle, signals.spider_idle)
        crawler.signals.connect(healer._closed, signals.spider_closed)
        return healer

    @property
    def is_working(self) -> bool:
        return self._faults < _MOST_FAULTS

    def fault(self) -> None:
        """Call while handling an exception of our own. The crawl goes on."""
        self._faults += 1
        self._holding.is_on = self.is_working
        self._crawler.stats.inc_value("selfheal/errors")
        ending = "The crawl goes on" if self.is_working else "It is off for the rest of this crawl"
        logger.exception("scrapy-selfheal failed inside. %s.", ending)

    def _stand_down(self) -> None:
        self._faults = max(self._faults, _MOST_FAULTS - 1)
        self.fault()

    async def screen(self, request: Request, response: Response) -> Response | Fate:
        """Checks a response, and holds it while it is suspect."""
        if self._faults >= _MOST_FAULTS or request not in self._scheduled:
            return response
        page = page_of(response, self.options.max_page_bytes)
        watch = (page or response.status in _WATCHED_STATUSES) and await self.memory.watch_for(request)
        if not watch:
            return response
        self.review.like[watch] = request
        if not page:
            if not is_expected_status(self._crawler, request, response.status):
                watch.statuses.note_failure(request.url, response.status, time.monotonic())
            return response
        watch.statuses.note_success(request.url)
        if not watch.checked and self.options.heals:
            await self._traced.take_turn(watch, request)
        inspection = Inspection(
            watch, request, response, page, self._variants.as_sent(self._scheduled[request], request)
        )
        inspection.judged_for = request.meta.pop(PASSES, None)
        inspection.check()
        if inspection.signs or inspection.may_be_a_challenge:
            if not self.options.heals:
                self._crawler.stats.inc_value("selfheal/pages_suspect")
                self._observer.note(inspection)
            elif (fate := await self._holding.hold(inspection, request)) is not Fate.PASS:
                return fate
        return self._admit(inspection, request, response)

    def _admit(self, page: Inspection, request: Request, response: Response) -> Response:
        watch = page.watch
        if self.options.heals:
            self._blanker.prepare(page, request)
        hooks.make_current(visit := page.admit(self._crawler, request))
        if visit.recording and page.teaches:
            self._traced.note_the_start(watch, request)
        self.inspections[request] = page
        self._keeper.note(page)
        if page.teaches and not watch.given_up:
            self._ring.add(watch, page.document.page)
        if watch.undecided or watch.in_force:
            self.review.follow_up(watch, closing=False)
        if page.reading.repaired and page.uses_repairs:
            self._crawler.stats.inc_value("selfheal/pages_repaired")
        return page.as_the_spider_expects(response) if watch.repairs else response

    def note_request(self, page: Inspection, request: Request) -> None:
        if page.visit and page.visit.recording:
            page.callbacks_linked.add(callback_of(request))
        self._blanker.note_request(page, request)

    def screen_item(self, page: Inspection, item: Any) -> bool:
        """Takes in an item of the page, and returns whether it is to be delivered."""
        fields = item if type(item) is dict else ItemAdapter(item)
        if (page.is_a_challenge and page.is_hollow(fields)) or (page.blanks and not self._blanker.apply(page, fields)):
            self._crawler.stats.inc_value("selfheal/items_withheld")
            return False
        if page.is_a_challenge:
            return True
        required = self.options.required_fields and required_of(item, self.options.required_fields)
        if required and any(is_blank(fields.get(name)) for name in required):
            page.teaches = False
        page.note_item(fields)
        page.watch.fills.count(fields, required)
        self.review.census.count(fields)
        return True

    def note_the_end(self, page: Inspection, request: Request) -> None:
        """Of a callback that raised no error."""
        try:
            page.finish()
        finally:
            if page.visit and page.visit.recording:
                self._traced.note_the_end(page.watch, request)
                self.memory.share_early(page.watch)

    def trip(self) -> None:
        if self.is_working and self._crawler.engine.running:
            self.incidents.start()
            if self.incidents.current is None and self.review.check_items(eager=True):
                self.incidents.start()

    def _callback_failed(self, response: Response) -> None:
        request = getattr(response, "request", None)
        if request and (page := self.inspections.pop(request, None)):
            page.watch.fills.pages.note(page.has_items)
            self._traced.note_the_end(page.watch, request)

    def _note_scheduled(self, request: Request) -> None:
        try:
            self._scheduled[request] = self._variants.of(request)
        except Exception:
            self.fault()

    def _opened(self) -> None:
        try:
            note_scheduled(self._crawler, self._note_scheduled)
            self.memory.open()
            self.review.open()
        except Exception:
            self._stand_down()
        self._timer.start(self.options.check_interval, now=False)
        self._freeze.take_in_more()

    def _tick(self) -> None:
        try:
            if not spidermon_ticks(self._crawler.settings):
                run_tripwire(self._crawler)
            self.review.check_statuses(closing=False)
            self._keeper.save()
            self.incidents.recorder.save_evidence()
            if time.monotonic() - self._saved > _SAVE_EVERY:
                self._saved = time.monotonic()
                self.memory.save_the_busy()
                self.memory.help_the_latecomers()
            self.memory.storage.catch_up()
        except Exception:
            self.fault()

    def _idle(self) -> None:
        try:
            if self.is_working and not self.incidents.current:
                self.review.look_back()
        except Exception:
            self._stand_down()
        if self.incidents.current:
            raise DontCloseSpider
        if self.incidents.reporter.escalations:
            raise CloseSpider(FINISH_REASON)

    def _closed(self, reason: str) -> None:
        if self._timer.running:
            self._timer.stop()
        self._freeze.end()
        try:
            self._observer.sum_up()
            self.memory.save(self.memory.watches.values())
            self._keeper.save()
            self.incidents.recorder.save_evidence()
            self.review.close(reason)
            self.memory.storage.catch_up(closing=True)
        except Exception:
            self.fault()


def required_of(item: Any, required: tuple[str, ...]) -> tuple[str, ...]:
    """An item class that doesn't declare a field is another sort of item, not a broken one."""
    declared = ItemAdapter.get_field_names_from_class(type(item)) if required else None
    return required if declared is None else tuple(name for name in required if name in declared)

"""The extension ties the parts of a crawl together, and follows the spider from its opening to its close."""

from __future__ import annotations

import logging
from typing import Any, Self

from itemadapter import ItemAdapter
from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider, DontCloseSpider, DropItem
from scrapy.http import Response
from twisted.python.failure import Failure

from ..detect.item_checks import is_blank
from ..healing.report import START
from ..healing.secrets import mask_the_record
from ..queries import tracing
from .incidents import Incidents
from .middlewares import Arrival, PageWatcher
from .monitors import ItemWatcher, OwnTripwire
from .page_check import PageCheck, required_of
from .remote import LiveBridge
from .run_checks import RunChecks
from .run_verdict import FINISH_REASON, RunVerdict
from .scrapy_compat import create_looping_call, is_running
from .screening import Screening
from .services import Services
from .settings import Options, said_plainly

logger = logging.getLogger("scrapy_selfheal")
logger.addFilter(mask_the_record)

_MOST_FAULTS = 10


class SelfHeal(PageWatcher, ItemWatcher):
    """This extension is what the middlewares and the Spidermon suites call."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__()
        self._crawler = crawler
        self._faults = 0
        self._start_has_failed = False
        self._services = services = Services(crawler, Options.read(crawler.settings), self.fault)
        self.incidents = Incidents(services, self._stand_down)
        self._verdict = RunVerdict(services)
        self._run_checks = RunChecks(services, self.incidents, self._verdict)
        self._screening = Screening(services, self.incidents, self._run_checks, self._verdict, self.runs)
        self._tripwire = OwnTripwire(crawler, services.options.check_interval)
        self._timer = create_looping_call(self._tick)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        with said_plainly(crawler):
            self = cls(crawler)
        tracing.install()
        crawler.selfheal = LiveBridge(self.incidents)  # type: ignore[attr-defined]
        crawler.signals.connect(self._opened, signals.spider_opened)
        crawler.signals.connect(self._spider_failed, signals.spider_error)
        crawler.signals.connect(self._pipeline_failed, signals.item_error)
        crawler.signals.connect(self._screening.note_a_download, signals.response_downloaded)
        crawler.signals.connect(self._idle, signals.spider_idle)
        crawler.signals.connect(self._closed, signals.spider_closed)
        return self

    @property
    def is_working(self) -> bool:
        return self._faults < _MOST_FAULTS

    def fault(self) -> None:
        self._faults += 1
        if not self.is_working:
            self._screening.stop()
        self._crawler.stats.inc_value("selfheal/errors")
        ending = "The crawl goes on" if self.is_working else "It is off for the rest of this crawl"
        logger.exception("scrapy-selfheal failed inside. %s.", ending)

    def _stand_down(self) -> None:
        self._faults = max(self._faults, _MOST_FAULTS - 1)
        self.fault()

    async def screen(self, arrival: Arrival) -> Response | None:
        return await self._screening.screen(arrival)

    def follows(self, run: PageCheck, request: Request) -> bool:
        self._screening.note_request(run, request)
        return True

    def delivers(self, run: PageCheck, item: Any) -> bool:
        return self._screening.delivers(run, item)

    def note_the_end(self, run: PageCheck, request: Request) -> None:
        self._screening.note_the_end(run, request)

    async def note_a_failed_download(self, request: Request, error: BaseException) -> None:
        await self._screening.note_a_failed_download(request, error)

    def is_the_spiders(self, request: Request) -> bool:
        return self._screening.is_scheduled(request)

    def lapsed_fields(self) -> list[str]:
        return self._run_checks.check_items() if self.is_working else []

    def trip(self) -> None:
        if self.is_working and is_running(self._crawler):
            if not self.incidents.has_waiting_problems and not self.incidents.open:
                self._run_checks.check_items(eager=True)
            self.incidents.start_the_waiting()

    async def _opened(self) -> None:
        try:
            self._services.pause.open(self._screening.note_scheduled)
            await self._services.profiles.open()
            await self._verdict.open()
        except Exception:
            self._stand_down()
        self._timer.start(self._tripwire.interval, now=False)

    def _tick(self) -> None:
        try:
            self._tripwire.tick()
            self._run_checks.check_failures(closing=False)
            self._services.recent_pages.save()
            self._services.profiles.tick()
        except Exception:
            self.fault()

    def _spider_failed(self, failure: Failure, response: Response | None) -> None:
        if response is None and failure.value:
            self._start_has_failed = True
            self._verdict.errors.note(START, "the spider's start", failure.value)
        self._note_an_exception(failure, response, is_of_a_pipeline=False)
        request = getattr(response, "request", None)
        if request and (page := self.runs.pop(request, None)):
            self._screening.note_a_failure(page, request)

    def _pipeline_failed(self, failure: Failure, response: Response | None) -> None:
        self._note_an_exception(failure, response, is_of_a_pipeline=True)

    def _note_an_exception(self, failure: Failure, response: Response | None, is_of_a_pipeline: bool) -> None:
        try:
            if self.is_working and failure.value and (request := getattr(response, "request", None)):
                self._screening.note_an_exception(request, failure.value, is_of_a_pipeline)
        except Exception:
            self.fault()

    def _idle(self) -> None:
        """The spider may be given more requests yet. Scrapy heeds our reason only if it isn't, and then we judge."""
        has_a_problem = bool(self._services.reporter.escalations)
        try:
            self._verdict.note_idle()
            if self.is_working and not self.incidents.open:
                self._run_checks.look_back()
                has_a_problem = not self.incidents.open and self._verdict.would_be_a_problem
        except Exception:
            self._stand_down()
        if self.incidents.open:
            raise DontCloseSpider
        if has_a_problem and not self._start_has_failed:  # which sets Scrapy's exit code
            raise CloseSpider(FINISH_REASON)

    async def _closed(self, reason: str) -> None:
        if self._timer.running:
            self._timer.stop()
        services = self._services
        self._verdict.errors.close()
        try:
            if self.incidents.open:
                await self.incidents.close()
            self._run_checks.close()
            self._verdict.close(reason, self.is_working)
        except Exception:
            self.fault()
        try:
            services.profiles.save(scope.profile for scope in services.profiles.scopes.values())
            services.recent_pages.save()
        except Exception:
            self.fault()
        await services.storage.close()


class RequiredFieldsPipeline:
    """This pipeline drops the items that lack a field which `SELFHEAL_REQUIRED_FIELDS` names."""

    def __init__(self, crawler: Crawler) -> None:
        self._stats = crawler.stats
        self._required = Options.read(crawler.settings).required_fields

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_item(self, item: Any, spider: object = None) -> Any:
        fields = ItemAdapter(item)
        if missing := [name for name in required_of(item, self._required) if is_blank(fields.get(name))]:
            self._stats.inc_value("selfheal/items_dropped")
            raise DropItem(f"Missing {', '.join(missing)}, which SELFHEAL_REQUIRED_FIELDS names")
        return item

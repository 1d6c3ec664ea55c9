"""This module follows each page of a crawl: it is checked, held while it is suspect, and let go to its callback."""

from __future__ import annotations

import gc
import time
from typing import Any
from weakref import WeakKeyDictionary

from itemadapter import ItemAdapter
from scrapy import Request
from scrapy.http import Response

from ..detect.block_pages import challenge_phrases
from ..detect.diagnosis import Diagnosis
from ..detect.failures import Failure
from ..detect.item_checks import is_blank
from ..detect.state import ScopeState
from ..healing.report import OUTPUT, PAGES, FieldReport
from ..queries.query import spell
from ..queries.tracing import make_current
from ..values.links import absolute
from .blanker import Blanker
from .failed_pages import failure_of_a_download, failure_of_a_status, failure_of_an_exception, is_of_the_start
from .incidents import Incidents
from .middlewares import Arrival
from .page_check import Fate, PageCheck, required_of
from .requests import JUDGED_FOR, TURNED_BACK, callback_of, close_the_browser_page, is_expected_status, page_of
from .run_checks import RunChecks
from .run_problem import RunProblem
from .run_verdict import RunVerdict
from .scrapy_compat import is_a_dummy, is_running
from .services import Services
from .waiting import Turns, sleep

_MOST_TURNS_BACK = 3


class Screening:
    """Screening takes in the spider's own responses, and what their callbacks make of them."""

    def __init__(
        self,
        services: Services,
        incidents: Incidents,
        run_checks: RunChecks,
        verdict: RunVerdict,
        runs: WeakKeyDictionary[Request, Any],
    ) -> None:
        self._services = services
        self._crawler = services.crawler
        self._stats = services.crawler.stats
        self._options = services.options
        self._incidents = incidents
        self._run_checks = run_checks
        self._verdict = verdict
        self._runs = runs
        self._blanker = Blanker(services, incidents)
        self._scheduled: WeakKeyDictionary[Request, str] = WeakKeyDictionary()  # each with its variant
        self._large_pages = Turns()
        self._is_on = True

    def stop(self) -> None:
        self._is_on = False

    def note_scheduled(self, request: Request) -> None:
        """Notes a request that leaves the scheduler. Any other is awaited by some code, and must never be held."""
        try:
            self._scheduled[request] = self._services.variants.of(request)
        except Exception:
            self._services.on_fault()

    def is_scheduled(self, request: Request) -> bool:
        return request in self._scheduled

    async def screen(self, arrival: Arrival) -> Response | None:
        services, request, response = self._services, arrival.request, arrival.response
        if not self._is_on or (variant := self._scheduled.get(request)) is None:
            return response
        page = page_of(response, self._options.max_page_bytes)
        if not (page or arrival.is_final) or not (scope := await services.profiles.scope_for(request)):
            return response
        if not is_a_dummy(response):
            services.profiles.note_the_template(scope, arrival.sent)
        if not page and not is_a_dummy(response):
            self._note_no_page(scope, request, response)
            return response
        if page and not scope.profile.checked and self._options.heals:
            await services.first_runs.take_turn(scope, request)
        check = PageCheck(scope, arrival, page, services.variants.as_sent(variant, request))
        if check.may_be_a_challenge and not arrival.is_final:
            return response  # one of the project's middlewares may know what to do with it
        request.meta.pop(JUDGED_FOR, None)
        if page or request.url not in scope.failures.failed:  # a provider's error has been counted
            scope.failures.note_success(request.url)
        if check.is_suspect and not self._options.heals:
            self._run_checks.observe(check)
        elif check.is_suspect:
            if await self._hold(check, arrival) is Fate.REQUEUE:
                return None
            if check.document.page.is_large:
                return await self._admit_a_large_one(check, request, response)
        return self._admit(check, request, response)

    def _note_no_page(self, scope: ScopeState, request: Request, response: Response) -> None:
        """Counts a response that isn't checked: an error, or a binary, empty or huge body."""
        if failure := failure_of_a_status(response):
            self._services.download_rules.note_retry_after(request, response)
        if failure and not is_expected_status(self._crawler, request, response.status):
            scope.failures.note_failure(request.url, failure, time.monotonic(), is_of_the_start(request))
        else:
            scope.failures.note_success(request.url)

    def note_a_download(self, response: Response, request: Request) -> None:
        """Notes a redirect as it is served, since the project may not follow it."""
        if 300 <= response.status < 400 and request in self._scheduled and (to := response.headers.get("Location")):
            asked = request.meta.get("redirect_urls", (request.url,))[0]
            self._services.redirects.note(asked, absolute(request.url, to.decode("latin-1")))

    async def note_a_failed_download(self, request: Request, error: BaseException) -> None:
        if not self._is_on or request not in self._scheduled or not is_running(self._crawler):
            return
        if (failure := failure_of_a_download(error)) and (scope := await self._services.profiles.scope_for(request)):
            self._services.profiles.note_the_template(scope, request)
            scope.failures.note_failure(request.url, failure, time.monotonic(), is_of_the_start(request))

    def note_an_exception(self, request: Request, error: BaseException, is_of_a_pipeline: bool) -> None:
        """Notes that a callback, or a pipeline with one of its items, has raised."""
        page: PageCheck | None = self._runs.get(request)
        scope = page.scope if page else self._services.profiles.scope_met_by(request)
        if scope is None or (page and page.is_a_challenge):
            return
        failure = failure_of_an_exception(error, self._crawler.spidercls.__module__)
        if is_of_a_pipeline:
            scope.note_a_lost_item()
            failure = failure._replace(
                what=f"had an item for which a pipeline {failure.what}", place=f"{OUTPUT} {failure.place}"
            )
        elif page and page.is_bare:  # as a dead link's page is; if its queries are broken, they say so themselves
            failure = Failure(Diagnosis.GONE, "lacked most of the usual values, so that the callback raised", "bare")
        scope.failures.note_an_exception(request.url, failure, is_of_the_start(request))

    async def _hold(self, page: PageCheck, arrival: Arrival) -> Fate:
        self._stats.inc_value("selfheal/pages_held")
        request, suspects = arrival.request, [*map(spell, page.signs)]
        if not await close_the_browser_page(request):
            return await self._wait_for_its_fate(page, arrival)
        try:  # without its browser page the response is no use to the callback, so it is rendered again
            fate = await self._wait_for_its_fate(page, arrival)
        except Exception:
            self._services.on_fault()
            fate = page.fate = Fate.PASS
        if fate is Fate.PASS:
            if page.may_be_a_challenge and page.judged_for is not None:
                return fate
            is_judged = page.fate is Fate.PASS or page.judged_for is not None  # or it might go round for ever
            request.meta[JUDGED_FOR] = (page.judged_for or []) + suspects * is_judged
        return Fate.REQUEUE

    async def _wait_for_its_fate(self, page: PageCheck, arrival: Arrival) -> Fate:
        while page.is_suspect and self._is_on:
            if not is_running(self._crawler):
                return Fate.PASS if self._services.pause.must_deliver_held_pages else Fate.REQUEUE
            phrases = self._services.blocked_sites.get(page.scope.profile.site)
            if page.may_be_a_challenge and phrases is not None:
                return self._let_a_challenge_pass(page, not phrases.isdisjoint(challenge_phrases(page.document)))
            await self._incidents.hold(page, arrival.sent)
            if page.fate is Fate.REQUEUE:
                return self._turn_back(page, arrival.request)
            page.check()
        return Fate.PASS

    def _turn_back(self, page: PageCheck, request: Request) -> Fate:
        """Has a challenge page downloaded again, now that the site serves the real one."""
        site, turns = page.scope.profile.site, request.meta.get(TURNED_BACK, 0)
        if turns < _MOST_TURNS_BACK:
            self._stats.inc_value("selfheal/pages_blocked")
            request.meta.update({"dont_cache": True, TURNED_BACK: turns + 1})
            return Fate.REQUEUE
        if site not in self._services.blocked_sites:
            self._services.blocked_sites[site] = challenge_phrases(page.document)
            broken = FieldReport(PAGES, Diagnosis.BLOCKED, "a page was a challenge page on every try")
            self._incidents.look_into(page.scope, RunProblem(reports=[broken]))
        return self._let_a_challenge_pass(page, is_proved=True)

    def _let_a_challenge_pass(self, page: PageCheck, is_proved: bool) -> Fate:
        """Lets it go to the callback, which may have its own way with it."""
        page.fate, page.is_a_challenge = Fate.PASS, is_proved
        if is_proved:
            self._stats.inc_value("selfheal/pages_blocked")
            if page.scope.open_incident:
                self._services.recent_pages.keep(page.scope, page.scope.open_incident, page.record, None)
        return Fate.PASS

    def _admit(self, page: PageCheck, request: Request, response: Response) -> Response:
        scope, profile = page.scope, page.scope.profile
        if self._options.heals:
            self._blanker.prepare(page, request)
        make_current(visit := page.admit(self._crawler, request))
        if visit.recording and page.teaches:
            self._services.first_runs.note_the_start(scope, request)
        self._runs[request] = page
        self._services.recent_pages.note(page)
        if scope.states or profile.records:
            self._run_checks.follow_up(scope, closing=False)
        if page.reading.repaired and page.uses_repairs:
            self._stats.inc_value("selfheal/pages_repaired")
        return page.as_the_spider_expects(response) if profile.repairs else response

    async def _admit_a_large_one(self, page: PageCheck, request: Request, response: Response) -> Response:
        """Lets large held pages go one by one, or all their trees would be in memory at once.

        A response and its selector refer to each other, and once it has been held only a full collection frees them.
        """
        page.document.release()
        async with self._large_pages.turn(page):
            await sleep(0.01)
            gc.collect()
            return self._admit(page, request, response)

    def note_request(self, page: PageCheck, request: Request) -> None:
        if page.visit and page.visit.recording:
            page.callbacks_linked.add(callback_of(request))
        self._blanker.note_request(page, request)

    def delivers(self, page: PageCheck, item: Any) -> bool:
        """Takes in an item of the page, and returns whether it is to be delivered."""
        fields, profile = item if type(item) is dict else ItemAdapter(item), page.scope.profile
        if (page.is_a_challenge and page.is_hollow(fields)) or (page.blanks and not self._blanker.apply(page, fields)):
            self._stats.inc_value("selfheal/items_withheld")
            return False
        if page.is_a_challenge:
            return True
        if type(item).__name__ not in profile.item_types:
            self._services.profiles.note_an_item_type(profile, type(item).__name__)
        required = self._options.required_fields and required_of(item, self._options.required_fields)
        if required and any(is_blank(fields.get(name)) for name in required):
            page.teaches = False
        page.note_item(fields)
        profile.fills.count(fields, required)
        profile.item_changes.note_item(fields)
        self._verdict.item_counter.count(fields)
        return True

    def note_the_end(self, page: PageCheck, request: Request) -> None:
        try:
            page.finish()
        finally:
            if page.visit and page.visit.recording:
                self._services.first_runs.note_the_end(page.scope, request)
                self._services.profiles.share_early(page.scope)

    def note_a_failure(self, page: PageCheck, request: Request) -> None:
        self._services.first_runs.note_the_end(page.scope, request)

"""Keeps a suspect response from its callback until its fate is decided."""

from __future__ import annotations

from scrapy import Request
from scrapy.crawler import Crawler

from ..detect.diagnosis import Diagnosis
from ..detect.walls import challenge_phrases
from ..healing.report import FieldReport
from ..queries.query import spell
from .browser import close_the_page
from .incident import Concern
from .incidents import Incidents
from .inspection import Fate, Inspection
from .keeping import Keeper
from .monitors import run_tripwire

PASSES = "selfheal_passes"  # in the meta of a request that is downloaded again: the queries that it was judged for
_MOST_REQUEUES = 3


class Holding:
    def __init__(self, crawler: Crawler, incidents: Incidents, keeper: Keeper) -> None:
        self._crawler = crawler
        self._incidents = incidents
        self._keeper = keeper
        self.is_on = True

    async def hold(self, page: Inspection, request: Request) -> Fate:
        self._crawler.stats.inc_value("selfheal/pages_held")
        lost_its_browser_page, suspects = await close_the_page(request), [*map(spell, page.signs)]
        try:
            fate = await self._decide(page, request)
        except Exception:
            if lost_its_browser_page:  # so the response is no use to its callback
                request.meta[PASSES] = (page.judged_for or []) + suspects
                return Fate.REQUEUE
            raise
        if (
            fate is Fate.PASS
            and lost_its_browser_page
            and not (page.may_be_a_challenge and page.judged_for is not None)
        ):
            is_judged = page.fate is Fate.PASS or page.judged_for is not None  # or it might go round for ever
            request.meta[PASSES] = (page.judged_for or []) + suspects * is_judged
            return Fate.REQUEUE
        return fate

    async def _decide(self, page: Inspection, request: Request) -> Fate:
        while (page.signs or page.may_be_a_challenge) and self.is_on:
            if not self._crawler.engine.running:
                return Fate.REQUEUE
            if page.may_be_a_challenge and (phrases := self._incidents.blocked_sites.get(page.watch.site)) is not None:
                return self._let_a_challenge_pass(
                    page, is_proved=not phrases.isdisjoint(challenge_phrases(page.document))
                )
            await self._wait(page, request)
            if page.fate is Fate.REQUEUE:
                return self._turn_back(page, request)
            page.check()
        return Fate.PASS

    async def _wait(self, page: Inspection, request: Request) -> None:
        released = self._incidents.hold(page, request)
        if self._incidents.has_waiting_pages:
            try:
                run_tripwire(self._crawler)
            finally:
                self._incidents.start()  # in case the user's own Tripwire has no PauseForHealing
        await released.wait()

    def _turn_back(self, page: Inspection, request: Request) -> Fate:
        """Has a challenge page downloaded again, now that the site serves the real one."""
        watch, requeues = page.watch, request.meta.get("selfheal_requeued", 0)
        if requeues < _MOST_REQUEUES:
            self._crawler.stats.inc_value("selfheal/pages_blocked")
            request.meta.update(dont_cache=True, selfheal_requeued=requeues + 1)
            return Fate.REQUEUE
        if watch.site not in self._incidents.blocked_sites:
            self._incidents.blocked_sites[watch.site] = challenge_phrases(page.document)
            broken = FieldReport("the pages", Diagnosis.BLOCKED, "a page was a challenge page on every try")
            self._incidents.raise_concern(watch, request, Concern(reports=[broken]))
        return self._let_a_challenge_pass(page, is_proved=True)

    def _let_a_challenge_pass(self, page: Inspection, is_proved: bool) -> Fate:
        """The project's middlewares and the callback may have their own way with it."""
        page.fate, page.is_a_challenge = Fate.PASS, is_proved
        if is_proved:
            self._crawler.stats.inc_value("selfheal/pages_blocked")
            if page.watch.open_incident:
                self._keeper.keep(page.watch, page.watch.open_incident, page.trip, None)
        return Fate.PASS

"""The course of an incident: a block is waited out, suspects are investigated, and lost pages are looked for."""

from __future__ import annotations

import logging
from dataclasses import replace

from ..detect.diagnosis import Diagnosis
from ..detect.walls import is_a_challenge
from ..healing.outcome import Finding
from ..healing.report import FieldReport
from ..queries.page import Document
from .gathering import Gathering
from .incident import Incident
from .inspection import Fate
from .investigation import Investigation
from .moving import Scout
from .waiting import sleep

logger = logging.getLogger("scrapy_selfheal")

_BLOCK_RETRIES = 4


class Handling:
    def __init__(self, incident: Incident) -> None:
        self._incident = incident
        self._watch = incident.watch
        self._means = incident.means
        self._settlement = incident.settlement

    async def run(self) -> None:
        for broken in self._incident.concern.reports:
            await self._confirm(broken)
        if self._incident.held and self._incident.held[0].is_challenge:
            await self._wait_out_a_block()
        elif self._incident.held or self._incident.concern.fields:
            await Investigation(self._incident).run()
        await self._look_for_a_new_address()
        if self._settlement.escalated:
            self._watch.open_incident = self._incident.id

    async def _confirm(self, broken: FieldReport) -> None:
        if broken.diagnosis == Diagnosis.GONE:  # or are they just dead links?
            if not await Gathering(self._watch, {}, list, self._incident.like, self._means.refetcher).are_all_gone():
                return
            broken = replace(broken, evidence=f"{broken.evidence}, and so do the known pages")
        self._settlement.diagnoses.add(Diagnosis(broken.diagnosis))
        self._settlement.escalated.append(broken)
        self._incident.delivered += self._means.keeper.keep_the_latest(
            self._watch, self._incident.id, self._incident.concern.delivered, bool
        )

    async def _look_for_a_new_address(self) -> None:
        is_missing = any(f.diagnosis in (Diagnosis.GONE, Diagnosis.SHORTFALL) for f in self._settlement.escalated)
        known = [page for w in self._means.memory.all_watches() if w.site == self._watch.site for page in w.known]
        if is_missing and (news := await Scout(known, self._incident.like, self._means.refetcher).find()):
            self._settlement.escalate("the pages", Diagnosis.MOVED, news)

    async def _wait_out_a_block(self) -> None:
        refetcher = self._means.refetcher
        self._settlement.diagnoses.add(Diagnosis.BLOCKED)
        address = next(page.address for page in self._incident.held if page.is_challenge)
        tries = _BLOCK_RETRIES if refetcher.may_repeat(address) else 0
        for attempt in range(tries):
            seconds = self._means.options.block_backoff * 2**attempt
            logger.info("%s serves a challenge page. Paused for %g s before the next try.", self._watch.site, seconds)
            await sleep(seconds)
            document = (await refetcher.download(address, self._incident.like)).document
            if document and not is_a_challenge(document):
                self._set_fate_of_challenges(Fate.REQUEUE)
                return
            self._incident.tries_blocked += 1
        self._give_up_on_a_block(f"the site serves a challenge page, and still did after {tries} more tries")

    def note_that_the_crawl_stops(self) -> None:
        """A run that was stopped in a block isn't healthy. Its pages still go back to the scheduler."""
        if self._incident.tries_blocked and not self._settlement.escalated:
            evidence = "the site still served a challenge page when the crawl was stopped"
            self._settlement.escalate("the pages", Diagnosis.BLOCKED, evidence)

    def _give_up_on_a_block(self, evidence: str) -> None:
        self._means.blocked_sites.add(self._watch.site)
        self._watch.open_incident = self._incident.id
        self._set_fate_of_challenges(Fate.DROP)
        self._settlement.escalate("the pages", Diagnosis.BLOCKED, evidence)

    def _set_fate_of_challenges(self, fate: Fate) -> None:
        for page in self._incident.held:
            if page.is_challenge:
                page.fate = fate

    def run_out_of_time(self) -> None:
        seconds = self._means.options.deadline
        if any(page.is_challenge for page in self._incident.held) and Diagnosis.BLOCKED in self._settlement.diagnoses:
            self._give_up_on_a_block(f"the site still served a challenge page after {seconds:g} s")
            return
        self._incident.case = None
        evidence = f"the deadline of {seconds:g} s passed before anything was proved"
        for chain in self._incident.signs():
            self._settlement.give_up(Finding(self._watch.queries[chain], Diagnosis.UNKNOWN, evidence=evidence))
        for page in self._incident.suspects():
            page.document = Document(page.document.page)  # the worker may still be reading the first
            page.fate = Fate.PASS

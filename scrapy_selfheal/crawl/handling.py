"""The course of an incident: a block is waited out, suspects are investigated, and lost pages are looked for."""

from __future__ import annotations

from dataclasses import replace

from ..detect.diagnosis import Diagnosis
from ..healing.outcome import Finding
from ..healing.report import FieldReport
from ..queries.page import Document
from .blocks import Block
from .gathering import Gathering
from .incident import Incident
from .inspection import Fate
from .investigation import Investigation
from .moving import Scout


class Handling:
    def __init__(self, incident: Incident) -> None:
        self._incident = incident
        self._watch = incident.watch
        self._means = incident.means
        self._settlement = incident.settlement

    async def run(self) -> None:
        for broken in self._incident.concern.reports:
            await self._confirm(broken)
        if self._incident.held and self._incident.held[0].may_be_a_challenge:
            await Block(self._incident).settle()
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

    def note_that_the_crawl_stops(self) -> None:
        """A run that was stopped in a block isn't healthy. Its pages still go back to the scheduler."""
        if self._incident.has_waited_in_vain and not self._settlement.escalated:
            evidence = "the site still served a challenge page when the crawl was stopped"
            self._settlement.escalate("the pages", Diagnosis.BLOCKED, evidence)

    def run_out_of_time(self) -> None:
        seconds = self._means.options.deadline
        if self._incident.held and self._incident.held[0].may_be_a_challenge:
            Block(self._incident).give_up(f"the site still served a challenge page after {seconds:g} s")
            return
        self._incident.case = None
        evidence = f"the deadline of {seconds:g} s passed before anything was proved"
        for chain in self._incident.signs():
            self._settlement.give_up(Finding(self._watch.queries[chain], Diagnosis.UNKNOWN, evidence=evidence))
        for page in self._incident.suspects():
            page.document = Document(page.document.page)  # the worker may still be reading the first
            page.fate = Fate.PASS

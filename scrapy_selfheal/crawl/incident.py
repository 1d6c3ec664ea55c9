"""One incident: from the suspect pages of one watch to what is done about them."""

from __future__ import annotations

import time
import uuid
from collections.abc import Awaitable, Callable
from copy import deepcopy
from dataclasses import replace

from scrapy import Request
from scrapy.utils.asyncio import run_in_thread

from ..detect.blocks import is_a_challenge
from ..detect.diagnosis import Diagnosis
from ..detect.probation import InForce
from ..detect.suspicion import Sign
from ..detect.watch import Signs, Watch
from ..healing.heal import heal
from ..healing.outcome import Finding
from ..healing.report import FieldReport, mask
from ..healing.snapshot import FixtureTests, Snapshot
from ..queries.page import Document, Page
from ..queries.query import Chain
from .gathering import Gathering
from .inspection import Fate, Inspection
from .refetch import Refetcher
from .waiting import sleep

_BLOCK_RETRIES = 4
_MOST_ROUNDS = 3  # incidents that one page may sit through
_CLEARLY_MISSING = 20  # items in a row
_LIMITS = ", as SELFHEAL_REPEAT_METHODS and the SELFHEAL_*_REQUESTS budgets allow"


class Stopped(Exception):
    pass


class Incident:
    def __init__(self, watch: Watch, like: Request, held: list[Inspection], lapsed_fields: list[str]) -> None:
        """`held` is live: pages that arrive while the evidence is gathered join it."""
        self.watch = watch
        self.held = held
        self.stopped = False
        self.diagnoses: set[Diagnosis] = set()
        self.healed: list[FieldReport] = []
        self.escalated: list[FieldReport] = []
        self.rolled_back: list[InForce] = []
        self._like = like
        self._lapsed_fields = lapsed_fields

    @property
    def urls(self) -> list[str]:
        return [mask(page.address.url) for page in self.held[:10]] or [mask(self._like.url)]

    def _suspects(self) -> list[Inspection]:
        return [page for page in self.held if not page.is_challenge]

    def _signs(self) -> Signs:
        lapsed = set(self._lapsed_fields)
        fed = [query for query in self.watch.checked if lapsed & set(query.fields)]
        signs: Signs = {query.chain: Sign.FIELD for query in fed if query.chain not in self.watch.given_up}
        for page in self._suspects():
            signs |= {chain: sign for chain, sign in page.signs.items() if signs.get(chain) is not Sign.DOUBT}
        return signs

    async def wait_out_a_block(self, refetcher: Refetcher, backoff: float) -> None:
        self.diagnoses.add(Diagnosis.BLOCKED)
        address = next(page.address for page in self.held if page.is_challenge)
        tries = _BLOCK_RETRIES if refetcher.may_repeat(address) else 0
        for attempt in range(tries):
            await sleep(backoff * 2**attempt)
            document = (await refetcher.download(address, self._like)).document
            if document and not is_a_challenge(document):
                self._set_fate_of_challenges(Fate.REQUEUE)
                return
        self.give_up_on_a_block(f"the site serves a challenge page, and still did after {tries} more tries")

    def give_up_on_a_block(self, evidence: str) -> None:
        self.watch.is_blocked = True
        self._set_fate_of_challenges(Fate.DROP)
        self.escalated.append(FieldReport("the pages", Diagnosis.BLOCKED, evidence))

    def _set_fate_of_challenges(self, fate: Fate) -> None:
        for page in self.held:
            if page.is_challenge:
                page.fate = fate

    async def investigate(
        self,
        refetcher: Refetcher,
        healthy: list[Page],
        fixture_tests: FixtureTests | None,
        slow: bool,
        wait_for_stragglers: Callable[[], Awaitable[None]],
    ) -> None:
        gathering = Gathering(self.watch, self._signs(), self._suspects, self._like, refetcher)
        await gathering.gather(slow)
        if gathering.shows_a_change:
            await wait_for_stragglers()
        gathering.take_held_pages()
        documents = [Document(page) for page in healthy]
        while True:
            judged, signs = self._suspects(), self._signs()
            snapshot = Snapshot(
                deepcopy([query for query in self.watch.checked if query.chain not in self.watch.given_up]),
                deepcopy(self.watch.baselines),
                self.watch.repairs,
                signs,
                tuple(gathering.pairs),
                # The doubtful come first, as only so many are looked at.
                [page.document for page in sorted(judged, key=lambda page: not page.reading.doubts)],
                documents,
                {chain: run.misses for chain, run in self.watch.runs.items()},
                fixture_tests,
            )
            findings = await run_in_thread(heal, snapshot, self._checkpoint)
            self._checkpoint()
            if not any(finding.needs_a_person for finding in findings) or not await gathering.gather_the_rest():
                break
        self._settle(findings, signs, judged, gathering)

    def _checkpoint(self) -> None:
        if self.stopped:
            raise Stopped

    def _settle(self, findings: list[Finding], signs: Signs, judged: list[Inspection], gathering: Gathering) -> None:
        watch = self.watch
        unknown = [finding for finding in findings if finding.diagnosis is Diagnosis.UNKNOWN]
        is_clearly_broken = len(unknown) > 1 and any(watch.lacks_most(page.reading.values) for page in judged)
        for finding in findings:
            chain = finding.query.chain
            if finding.repair:
                self._swap(finding, replaces=signs.get(chain) is Sign.DOUBT)
            elif finding.needs_a_person:
                self._give_up(finding)
            elif finding.diagnosis is Diagnosis.ABSENT:
                watch.excuse({chain: signs[chain]})
            elif is_clearly_broken or (findings != unknown and watch.baselines[chain].rate == 1 and self.healed):
                finding = replace(finding, **_why_no_evidence(gathering, watch))  # type: ignore[arg-type]
                self._give_up(finding)
            elif signs[chain] in (Sign.MISSING, Sign.RUN, Sign.STRANGER):
                watch.undecided.add(chain)
            self.diagnoses.add(finding.diagnosis)
        self._settle_lapsed_fields(findings)
        if self.healed:
            watch.has_two_layouts = gathering.shows_two_layouts
            for pair in gathering.pairs:
                watch.markup.learn(pair.document)
        for page in judged:
            page.incidents += 1
            if not self.healed or page.incidents >= _MOST_ROUNDS:
                page.fate = Fate.PASS

    def _swap(self, finding: Finding, replaces: bool) -> None:
        assert finding.repair
        if replaces:
            self._roll_back(finding.query.chain)
        self.watch.in_force.append(InForce(uuid.uuid4().hex[:12], finding.repair, finding.evidence, time.time()))
        self.watch.runs.pop(finding.query.chain, None)
        self.watch.refresh()
        self.healed.append(FieldReport.of(finding, self.watch.queries))

    def _roll_back(self, chain: Chain) -> None:
        if entry := self.watch.newest_repair(chain):
            entry.status = "rolled back"
            self.rolled_back.append(entry)
            self.watch.refresh()

    def _give_up(self, finding: Finding) -> None:
        watch, chain = self.watch, finding.query.chain
        watch.given_up.add(chain)
        if finding.proved_wrong:
            watch.proved_wrong.add(chain)
            self._roll_back(chain)
        doubts = [page.reading.doubts[chain] for page in self.held if chain in page.reading.doubts]
        if doubts:
            finding = replace(finding, evidence=f"its repair is left out on some pages, where {doubts[0]}")
        self.escalated.append(FieldReport.of(finding, watch.queries))

    def _settle_lapsed_fields(self, findings: list[Finding]) -> None:
        watch = self.watch
        for name in self._lapsed_fields:
            fill = watch.fills.fields[name]
            own = [finding.diagnosis for finding in findings if name in finding.query.fields]
            is_explained = bool(self.healed or self.escalated) or Diagnosis.ABSENT in own
            if not is_explained and (
                not fill.filled or (fill.filled > fill.items * 0.98 and fill.run.misses >= _CLEARLY_MISSING)
            ):
                evidence = f"{fill.run.misses} items in a row lack it, and no known value shows where it is"
                self.escalated.append(FieldReport(name, Diagnosis.UNKNOWN, evidence))
                self.diagnoses.add(Diagnosis.UNKNOWN)
            if self.escalated:
                watch.given_up_fields.add(name)
            elif is_explained:
                watch.fills.excuse(name)

    def run_out_of_time(self, seconds: float) -> None:
        if any(page.is_challenge for page in self.held) and Diagnosis.BLOCKED in self.diagnoses:
            self.give_up_on_a_block(f"the site still served a challenge page after {seconds:g} s")
            return
        self.diagnoses.add(Diagnosis.UNKNOWN)
        evidence = f"the deadline of {seconds:g} s passed before anything was proved"
        for chain in self._signs():
            self._give_up(Finding(self.watch.queries[chain], Diagnosis.UNKNOWN, evidence=evidence))
        for page in self._suspects():
            page.document = Document(page.document.page)  # the worker may still be reading the first
            page.fate = Fate.PASS


def _why_no_evidence(gathering: Gathering, watch: Watch) -> dict[str, object]:
    statuses = set(gathering.statuses)
    if gathering.challenged or statuses & {401, 403, 429}:
        return {"diagnosis": Diagnosis.BLOCKED, "evidence": "the site refused the known pages"}
    if statuses and statuses <= {404, 410}:
        return {"diagnosis": Diagnosis.GONE, "evidence": "the known pages are gone"}
    if not len(watch.known):
        return {"evidence": "there is no known page"}
    return {"evidence": "no known page with this value could be downloaded again" + _LIMITS}

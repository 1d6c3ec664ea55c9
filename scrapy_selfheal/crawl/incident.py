"""One incident: from the suspect pages of one watch to what is done about them."""

from __future__ import annotations

import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace

from scrapy import Request
from scrapy.utils.asyncio import run_in_thread

from ..detect.diagnosis import Diagnosis
from ..detect.suspicion import Sign
from ..detect.walls import is_a_challenge
from ..detect.watch import Signs, Watch
from ..healing.bridge import Bridge
from ..healing.heal import Healing
from ..healing.journal import Journal
from ..healing.outcome import Finding
from ..healing.report import FieldReport, Report, new_id
from ..healing.secrets import Secrets
from ..healing.snapshot import Snapshot
from ..healing.whereabouts import diagnose_untraced
from ..queries.page import Document, Page
from ..queries.query import Chain
from ..queries.reading import Reader
from ..store import incidents as stored_incidents
from ..store.cases import Case
from .credentials import secrets_in
from .gathering import Gathering
from .inspection import Fate, Inspection
from .keeping import Keeper
from .memory import Memory
from .moving import Scout
from .outsiders import OUTSIDE_ATTEMPTS, OUTSIDER, wait_for_help
from .pages import Ring, address_of
from .proposers import Proposers
from .refetch import Refetcher
from .settings import Options
from .settlement import Settlement, with_suggestion
from .waiting import sleep

logger = logging.getLogger("scrapy_selfheal")

_BLOCK_RETRIES = 4
_MOST_ROUNDS = 3  # incidents that one page may sit through
_CLEARLY_MISSING = 20  # items in a row


class Stopped(BaseException):
    """Not an Exception, so that no proposer swallows it."""


@dataclass(frozen=True)
class Means:
    """What a crawl's incidents share."""

    options: Options
    memory: Memory
    ring: Ring
    refetcher: Refetcher
    proposers: Proposers
    keeper: Keeper
    blocked_sites: set[str]
    wait_for_stragglers: Callable[[], Awaitable[None]]


@dataclass
class Concern:
    """Trouble that shows in no one page."""

    fields: list[str] = field(default_factory=list)  # that new items lack
    reports: list[FieldReport] = field(default_factory=list)
    urls: list[str] = field(default_factory=list)
    delivered: int = 0  # pages that went out with it

    def add(self, other: Concern) -> None:
        self.fields += [name for name in other.fields if name not in self.fields]
        self.reports += other.reports
        self.urls += other.urls
        self.delivered = max(self.delivered, other.delivered)


class Incident:
    def __init__(self, means: Means, watch: Watch, like: Request, held: list[Inspection], concern: Concern) -> None:
        """`held` is live: pages that arrive while the evidence is gathered join it."""
        self.id = new_id()
        self.watch = watch
        self.held = held
        self.started = time.monotonic()
        self.deadline = self.started + means.options.deadline
        self.stopped = False
        self.journal = Journal()
        self.settlement = Settlement(watch, self.id, means.options.mode == "approve")
        self.open_bridge: Bridge | None = None  # while it waits for help
        self.has_waited = False
        self.case: Case | None = None
        self.brief = ""
        self._means = means
        self._like = like
        self._concern = concern
        self._delivered: list[str] = []

    @property
    def secrets(self) -> Secrets:
        return Secrets.union(
            [secrets_in([self._like.headers], address_of(self._like)), *(page.trip.secrets() for page in self.held)]
        )

    def report(self) -> Report:
        watch, settlement = self.watch, self.settlement
        return Report(
            *(self._means.memory.spider_name, watch.callback, watch.site, time.time()),
            settlement.healed,
            settlement.escalated,
            urls=[page.address.url for page in self.held[:10]]
            or self._concern.urls
            or [self._like.url] * self._like.url.startswith("http"),
            pages_held=len(self.held),
            requests=self._means.refetcher.in_this_incident,
            paused_seconds=time.monotonic() - self.started,
            journal=self.journal,
            delivered=self._delivered,
            id=self.id,
        )

    async def run(self) -> None:
        for broken in self._concern.reports:
            await self._confirm(broken)
        if self.held and self.held[0].is_challenge:
            await self._wait_out_a_block()
        elif self.held or self._concern.fields:
            await self._investigate()
        await self._look_for_a_new_address()
        if self.settlement.escalated:
            self.watch.open_incident = self.id

    async def _confirm(self, broken: FieldReport) -> None:
        if broken.diagnosis == Diagnosis.GONE:  # or are they just dead links?
            if not await Gathering(self.watch, {}, list, self._like, self._means.refetcher).are_all_gone():
                return
            broken = replace(broken, evidence=f"{broken.evidence}, and so do the known pages")
        self.settlement.diagnoses.add(Diagnosis(broken.diagnosis))
        self.settlement.escalated.append(broken)
        self._delivered += self._means.keeper.keep_the_latest(self.watch, self.id, self._concern.delivered, bool)

    async def _look_for_a_new_address(self) -> None:
        is_missing = any(f.diagnosis in (Diagnosis.GONE, Diagnosis.SHORTFALL) for f in self.settlement.escalated)
        known = [page for w in self._means.memory.all_watches() if w.site == self.watch.site for page in w.known]
        if is_missing and (news := await Scout(known, self._like, self._means.refetcher).find()):
            self.settlement.escalate("the pages", Diagnosis.MOVED, news)

    def _suspects(self) -> list[Inspection]:
        return [page for page in self.held if not page.is_challenge]

    def _signs(self) -> Signs:
        lapsed = set(self._concern.fields)
        fed = [query for query in self.watch.checked if lapsed & set(query.fields)]
        signs: Signs = {query.chain: Sign.FIELD for query in fed if query.chain not in self.watch.given_up}
        for page in self._suspects():
            signs |= {chain: sign for chain, sign in page.signs.items() if signs.get(chain) is not Sign.DOUBT}
        return signs

    async def _wait_out_a_block(self) -> None:
        refetcher = self._means.refetcher
        self.settlement.diagnoses.add(Diagnosis.BLOCKED)
        address = next(page.address for page in self.held if page.is_challenge)
        tries = _BLOCK_RETRIES if refetcher.may_repeat(address) else 0
        for attempt in range(tries):
            await sleep(self._means.options.block_backoff * 2**attempt)
            document = (await refetcher.download(address, self._like)).document
            if document and not is_a_challenge(document):
                self._set_fate_of_challenges(Fate.REQUEUE)
                return
        self._give_up_on_a_block(f"the site serves a challenge page, and still did after {tries} more tries")

    def _give_up_on_a_block(self, evidence: str) -> None:
        self._means.blocked_sites.add(self.watch.site)
        self.watch.open_incident = self.id
        self._set_fate_of_challenges(Fate.DROP)
        self.settlement.escalate("the pages", Diagnosis.BLOCKED, evidence)

    def _set_fate_of_challenges(self, fate: Fate) -> None:
        for page in self.held:
            if page.is_challenge:
                page.fate = fate

    async def _investigate(self) -> None:
        means, signs = self._means, self._signs()
        for chain, sign in signs.items():
            self.journal.note("watch", f"the query for {self.watch.queries[chain].name} {sign}")
        gathering = Gathering(self.watch, signs, self._suspects, self._like, means.refetcher)
        await gathering.gather()
        if gathering.shows_a_change:
            await means.wait_for_stragglers()
        gathering.take_held_pages()
        healthy = [Document(page) for page in means.ring.of(self.watch)]  # parsed only if they are read
        while True:
            judged = self._suspects()
            self.journal.note(
                "watch", f"has {len(gathering.pairs)} known pages as they are now, and {len(judged)} held"
            )
            healing = await run_in_thread(self._first_round, self._snapshot(gathering, judged, healthy))
            if not any(f.needs_a_person for f in healing.findings) or not await gathering.gather_the_rest():
                break
        unexplained = self._unexplained(healing.findings, judged)
        bridge = None
        if unexplained or any(finding.needs_a_person for finding in healing.findings):
            bridge = await self._consult(healing, unexplained)
        self._checkpoint()
        if self.case is None:  # what `patch` tests its edits on
            self.case = Case(replace(healing.snapshot, healthy=()), [], secrets=self.secrets)
        for finding in healing.findings:
            self._settle(finding, healing.snapshot.signs, finding.query.chain in unexplained, gathering, bridge)
        untraced = [name for name in self._concern.fields if not self.watch.queries_for(name)]
        diagnoses = {name: await run_in_thread(diagnose_untraced, name, gathering.pairs) for name in untraced}
        self._keep_what_went_out(healing, diagnoses)
        self._settle_lapsed_fields(healing.findings, diagnoses)
        self._wind_up(judged, gathering)

    def _keep_what_went_out(self, healing: Healing, untraced: Mapping[str, tuple[Diagnosis, str]]) -> None:
        watch, snapshot = self.watch, healing.snapshot
        broken = [finding for finding in healing.findings if finding.repair or finding.query.chain in watch.given_up]
        runs = [snapshot.misses.get(finding.query.chain, 0) for finding in broken]
        runs += [watch.fills.all[name].run.misses for name, (_, evidence) in untraced.items() if evidence]
        is_unsure = bool(untraced) or any(snapshot.signs.get(c) not in (None, Sign.MISSING) for c in watch.given_up)

        def differs(page: Page) -> bool:
            document = Document(page)
            return (
                is_unsure
                or watch.read(document).values != Reader(document, snapshot.repairs).read(watch.checked).values
            )

        self._delivered += self._means.keeper.keep_the_latest(watch, self.id, max(runs, default=0), differs)

    def _snapshot(self, gathering: Gathering, judged: list[Inspection], healthy: list[Document]) -> Snapshot:
        watch = self.watch
        return Snapshot(
            deepcopy([query for query in watch.checked if query.chain not in watch.given_up]),
            deepcopy(watch.baselines),
            watch.repairs,
            self._signs(),
            tuple(gathering.pairs),
            # The doubtful come first, as only so many are looked at.
            [page.document for page in sorted(judged, key=lambda page: not page.reading.doubts)],
            healthy,
            self._runs(),
            self._means.memory.fixture_tests.get(watch),
            watch.expectations,
            self._means.options.identity_field,
        )

    def _runs(self) -> dict[Chain, int]:
        """For each query, how many of the latest pages may have been broken while they passed for healthy."""
        runs = {chain: max(run.misses, run.small) for chain, run in self.watch.runs.items()}
        return runs | {chain: self.watch.pages for chain, sign in self._signs().items() if sign is Sign.CHANGED}

    def _first_round(self, snapshot: Snapshot) -> Healing:
        healing = Healing(snapshot, self._checkpoint)
        if stored := {e.repair.chain: e.repair.recipe for e in self.watch.in_force if e.status == "proved"}:
            healing.offer(stored, OUTSIDER)
        if self._means.proposers.search_goes_first:
            healing.search()
        elif not stored:
            healing.examine()
        return healing

    def _unexplained(self, findings: list[Finding], judged: list[Inspection]) -> list[Chain]:
        """The queries that no known page speaks to, but that are clearly broken."""
        watch = self.watch
        unknown = [finding.query.chain for finding in findings if finding.diagnosis is Diagnosis.UNKNOWN]
        if len(unknown) > 1 and any(watch.lacks_most(page.reading.values) for page in judged):
            return unknown
        is_a_redesign = any(finding.repair for finding in findings)
        return [
            chain
            for chain in unknown
            if (is_a_redesign and watch.baselines[chain].rate == 1) or watch.runs[chain].misses >= _CLEARLY_MISSING
        ]

    async def _consult(self, healing: Healing, unexplained: list[Chain]) -> Bridge:
        means, secrets = self._means, self.secrets

        def case() -> Case:
            return Case(healing.snapshot, unexplained, [f.repair for f in healing.findings if f.repair], secrets)

        bridge = await run_in_thread(Bridge, healing, unexplained, secrets, self.journal)
        await run_in_thread(means.proposers.consult, healing, bridge, self.deadline)
        if (seconds := means.options.wait_for_help) and bridge.fields:
            self.deadline = max(self.deadline, time.monotonic()) + seconds + 1
            broken = [FieldReport.of(finding, self.watch.queries) for finding in bridge.fields.values()]
            report = replace(self.report(), escalated=broken).without(secrets)
            means.memory.use(stored_incidents.save, report, "waiting", case())
            self.has_waited = True
            logger.warning("Incident %s waits %g s for help with %s.", self.id, seconds, ", ".join(bridge.fields))
            bridge.hand_to(OUTSIDER, OUTSIDE_ATTEMPTS)
            self.open_bridge = bridge
            await wait_for_help(bridge, means.memory, self.id, seconds)
            self.open_bridge = None
        self.case = case()
        self.brief = await run_in_thread(bridge.close)
        return bridge

    def _checkpoint(self) -> None:
        if self.stopped:
            raise Stopped

    def _settle(
        self,
        finding: Finding,
        signs: Mapping[Chain, Sign],
        is_unexplained: bool,
        gathering: Gathering,
        bridge: Bridge | None,
    ) -> None:
        watch, chain = self.watch, finding.query.chain
        if finding.repair:
            self.settlement.swap(finding, replaces=signs.get(chain) is Sign.DOUBT)
        elif finding.needs_a_person or is_unexplained:
            if is_unexplained:
                diagnosis, evidence = gathering.why_there_is_no_evidence()
                finding = replace(finding, diagnosis=diagnosis, evidence=evidence)
            elif doubts := [page.reading.doubts[chain] for page in self.held if chain in page.reading.doubts]:
                finding = replace(finding, evidence=f"its repair is left out on some pages, where {doubts[0]}")
            self.settlement.give_up(with_suggestion(finding, bridge.suggestions if bridge else {}))
        elif finding.diagnosis is Diagnosis.ABSENT:
            watch.excuse({chain: signs[chain]})
        elif signs[chain] in (Sign.MISSING, Sign.RUN, Sign.STRANGER, Sign.CHANGED):
            watch.undecided.add(chain)
        self.settlement.diagnoses.add(finding.diagnosis)

    def _wind_up(self, judged: list[Inspection], gathering: Gathering) -> None:
        watch, healed = self.watch, self.settlement.healed
        if not healed and not self.settlement.escalated and any(page.wall for page in judged):
            watch.excuse_a_wall()
        if healed:
            watch.has_two_layouts = gathering.shows_two_layouts
            for pair in gathering.pairs:
                watch.markup.learn(pair.document)
        for page in judged:
            page.incidents += 1
            if not healed or page.incidents >= _MOST_ROUNDS:
                page.fate = Fate.PASS

    def _settle_lapsed_fields(self, findings: list[Finding], untraced: Mapping[str, tuple[Diagnosis, str]]) -> None:
        watch, settlement = self.watch, self.settlement
        is_all_explained = bool(settlement.healed or settlement.escalated)
        for name in self._concern.fields:
            fill = watch.fills.all[name]
            diagnosis, evidence = untraced.get(name, (Diagnosis.UNKNOWN, ""))
            own = [diagnosis, *(finding.diagnosis for finding in findings if name in finding.query.fields)]
            was_usual = fill.filled > fill.items * 0.98 and fill.run.misses >= _CLEARLY_MISSING
            if is_all_explained or Diagnosis.ABSENT in own:
                watch.explained_fields.add(name)
                watch.fills.excuse(name)
                continue
            if not evidence and (not fill.filled or was_usual):
                evidence = f"it was missing {fill.run.misses} times in a row, and no known value shows where it is"
            if evidence:
                settlement.escalate(name, diagnosis, evidence)
                watch.given_up_fields.add(name)

    def run_out_of_time(self) -> None:
        seconds = self._means.options.deadline
        if any(page.is_challenge for page in self.held) and Diagnosis.BLOCKED in self.settlement.diagnoses:
            self._give_up_on_a_block(f"the site still served a challenge page after {seconds:g} s")
            return
        self.case = None
        evidence = f"the deadline of {seconds:g} s passed before anything was proved"
        for chain in self._signs():
            self.settlement.give_up(Finding(self.watch.queries[chain], Diagnosis.UNKNOWN, evidence=evidence))
        for page in self._suspects():
            page.document = Document(page.document.page)  # the worker may still be reading the first
            page.fate = Fate.PASS

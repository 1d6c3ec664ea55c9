"""An incident looks into the suspect pages and problems of one callback on one site.

It reads from top to bottom: download, diagnose and search, consult other proposers, apply, report.
"""

from __future__ import annotations

import gc
import logging
import time
from collections.abc import Mapping, Set
from copy import deepcopy
from dataclasses import replace

from scrapy import Request

from ..detect.diagnosis import Diagnosis
from ..detect.signs import Sign, Signs
from ..detect.state import ScopeState
from ..healing.apply import Cause, Decisions, can_wait, unexplained_queries
from ..healing.bridge import Bridge
from ..healing.heal import Healing
from ..healing.journal import Journal
from ..healing.locating import diagnose_unexplained, diagnose_untraced
from ..healing.outcome import Finding
from ..healing.report import PAGES, WENT_OUT, FieldReport, Report, new_id
from ..healing.secrets import Secrets
from ..healing.snapshot import Snapshot
from ..healing.views import counted
from ..queries.page import Document, Page
from ..queries.query import Chain
from ..queries.reader import Reader
from ..store import incidents as stored_incidents
from ..store.cases import Case
from .challenges import Challenge
from .downloads import Downloads
from .gathering import Gathering, find_a_new_address
from .page_check import Fate, PageCheck
from .proposers import OUTSIDE_ATTEMPTS, OUTSIDER, wait_for_help
from .run_problem import RunProblem
from .services import Services
from .waiting import Event, run_in_thread

logger = logging.getLogger("scrapy_selfheal")

_MOST_ROUNDS = 3  # incidents that one page may sit through
_OVERRIDING = (Sign.DOUBT, Sign.LASTING)  # no other page's sign takes their place


class Stopped(BaseException):
    """This ends an incident's work in its thread. It is no Exception, so that no proposer swallows it."""


class Incident:
    """An incident owns its held pages, its deadline and its downloads. Pages that arrive while it runs join it."""

    def __init__(
        self,
        services: Services,
        scope: ScopeState,
        template_request: Request | None,
        held: list[PageCheck],
        problem: RunProblem,
    ) -> None:
        self.id = new_id()
        self.scope = scope
        self.held = held
        self.ended = Event()
        self.stopped = False
        self.open_bridge: Bridge | None = None  # while it waits for help
        self._started = self._ticked = time.monotonic()
        self.deadline = self._started + services.options.deadline
        self._services = services
        self._profile = scope.profile
        self._template_request = template_request
        self._problem = problem
        self._downloads = Downloads(services.download_rules, template_request, lambda: self.deadline)
        self._decisions = Decisions(scope, self.id, services.options.mode == "approve")
        self._challenge: Challenge | None = None
        self._only: Set[Chain] | None = None  # pages that are suspect for other queries wait for the next incident
        self._journal = Journal()
        self._case: Case | None = None
        self._brief = ""
        self._has_waited_for_help = False
        self._delivered: list[str] = []

    async def run(self) -> None:
        services, decisions = self._services, self._decisions
        if had_a_turn := not self._has_a_challenge:  # each worker of a fleet waits its own out
            decisions.news = await services.fleet.take_a_turn(self.scope, self.id)
            await services.first_runs.wait_for_evidence(self.scope)
        for broken in self._problem.reports:
            await self._confirm(broken)
        if self._has_a_challenge:
            self._challenge = Challenge(self._profile, self.held, self._downloads, services.options.block_backoff)
            self._apply_the_challenge(await self._challenge.wait_out())
        elif self.held or self._problem.fields or self._problem.queries:
            gathering = await self.download()
            healing, judged = await self.diagnose(gathering)
            signs = healing.snapshot.signs
            unexplained = unexplained_queries(self.scope, healing.findings, [page.reading for page in judged], signs)
            await self.consult(healing, unexplained)
            await self.apply(healing, unexplained, gathering, judged)
        await self._name_a_move()
        if not had_a_turn and decisions.escalated:
            decisions.news = await services.fleet.take_a_turn(self.scope, self.id)

    # Download.

    async def download(self) -> Gathering:
        signs = self._signs()
        for chain, sign in signs.items():
            self._journal.note("watch", f"the query for {self._profile.queries[chain].name} {sign}")
        gathering = Gathering(self.scope, signs, self._suspects, self._downloads)
        await gathering.gather()
        if gathering.shows_a_change or (gathering.statuses and not gathering.pairs):  # then held pages are the evidence
            await self._services.pause.wait_for_stragglers()
        else:  # a page that came meanwhile may be newer than the evidence, and the first of a redesign
            self._only = signs.keys()
        gathering.take_held_pages()
        return gathering

    # Diagnose, and search.

    async def diagnose(self, gathering: Gathering) -> tuple[Healing, list[PageCheck]]:
        """Returns the first round of healing, and the held pages that it judged. More evidence may earn another."""
        healthy = [Document(page) for page in self._services.recent_pages.healthy(self.scope)]  # parsed only if read
        while True:
            gathering.leave_out_stand_ins()
            judged, pairs = self._suspects(), counted(len(gathering.pairs), "known page")
            self._journal.note("watch", f"has {pairs} as now served, and {len(judged)} held")
            async with self._services.searching.turn(self):
                snapshot = self._snapshot(gathering, judged, healthy)
                snapshot.parse_the_large()  # here, since the crawl can't reuse what another thread has allocated
                healing = await run_in_thread(self._first_round, snapshot)
            if not any(f.needs_a_person for f in healing.findings) or not await gathering.gather_more():
                return healing, judged

    def _snapshot(self, gathering: Gathering, judged: list[PageCheck], healthy: list[Document]) -> Snapshot:
        scope, profile, signs = self.scope, self._profile, self._signs()
        # For each query, how many of the latest pages may have been broken while they passed for healthy.
        runs = {chain: max(run.misses, run.small) for chain, run in scope.runs.items()}
        fit = min((pair.document.page.how_many_fit for pair in gathering.pairs), default=None)
        paired, now = [pair.known for pair in gathering.pairs], {pair.document for pair in gathering.pairs}
        # The doubtful come first, as only so many are looked at.
        held = [page.document for page in sorted(judged, key=lambda page: not page.reading.doubts)]
        others = [document for document in held if document not in now][: fit and max(1, fit - len(now))]
        known = [page for page in profile.known if self._services.download_rules.is_of_this_crawl(page.address)]
        return Snapshot(
            deepcopy([query for query in profile.checked if not scope.is_given_up(query.chain)]),
            deepcopy(profile.baselines),
            profile.repairs,
            signs,
            tuple(gathering.pairs),
            [document for document in held if document in now or document in others],
            healthy,
            runs | {chain: scope.pages for chain, sign in signs.items() if sign is Sign.CHANGED},
            self._services.profiles.fixture_tests.get(profile),
            profile.expectations,
            self._services.options.identity_field,
            known if fit is None or len(known) <= fit else sorted(known, key=lambda page: page not in paired)[:fit],
            gathering.behind,
        )

    def _first_round(self, snapshot: Snapshot) -> Healing:
        healing = Healing(snapshot, self._checkpoint)
        offered = [record for record in self._decisions.news.repairs if record.status == "active"]
        offered += [record for record in self._profile.records if record.status == "proved"]
        if stored := {record.repair.chain: record.repair.recipe for record in offered}:
            healing.offer(stored, OUTSIDER)
        if self._services.proposers.search_goes_first:
            healing.search()
        elif not stored:
            healing.examine()
        return healing

    def _needs_a_person(self, healing: Healing) -> bool:
        is_needed = any(finding.needs_a_person for finding in healing.findings)
        return is_needed and not can_wait(self.scope, healing.findings, healing.snapshot.signs)

    # Consult the other proposers. The gate proves or refuses what each one offers.

    async def consult(self, healing: Healing, unexplained: list[Chain]) -> None:
        services, secrets = self._services, self._secrets()
        if not unexplained and not self._needs_a_person(healing):
            self._case = Case(replace(healing.snapshot, healthy=()).unparsed(), [], secrets=secrets)  # for `patch`
            return

        def case() -> Case:
            repairs = [finding.repair for finding in healing.findings if finding.repair]
            return Case(healing.snapshot.unparsed(), unexplained, repairs, secrets)

        bridge = await run_in_thread(Bridge, healing, unexplained, secrets, self._journal)
        if not self._decisions.news.escalation_of({finding.query.name for finding in bridge.fields.values()}):
            async with services.consulting.turn(self):
                await run_in_thread(services.proposers.consult, healing, bridge, self.deadline)
            if (seconds := services.options.wait_for_help) and bridge.fields:
                await self._wait_for_help(bridge, case(), seconds)
        self._case = case()
        self._brief = await run_in_thread(bridge.close)

    async def _wait_for_help(self, bridge: Bridge, case: Case, seconds: float) -> None:
        self.deadline = max(self.deadline, time.monotonic()) + seconds + 1
        broken = [FieldReport.of(finding, self._profile.queries) for finding in bridge.fields.values()]
        report = replace(self._as_a_report(), escalated=broken).without(case.secrets)
        self._has_waited_for_help = True
        await self._services.storage.use(stored_incidents.save, report, "waiting", case)
        logger.warning("Incident %s waits %g s for help with %s.", self.id, seconds, ", ".join(bridge.fields))
        bridge.hand_to(OUTSIDER, OUTSIDE_ATTEMPTS)
        self.open_bridge = bridge
        await wait_for_help(bridge, self._services.storage, self.id, seconds)
        self.open_bridge = None

    # Apply.

    async def apply(
        self, healing: Healing, unexplained: list[Chain], gathering: Gathering, judged: list[PageCheck]
    ) -> None:
        decisions, findings, signs = self._decisions, healing.findings, healing.snapshot.signs
        waiting = [] if unexplained else can_wait(self.scope, findings, signs)
        for finding in findings:
            chain = finding.query.chain
            doubts = [page.reading.doubts[chain] for page in self.held if chain in page.reading.doubts]
            if chain in unexplained and not finding.repair:
                diagnosis, evidence = diagnose_unexplained(gathering.why_there_is_no_evidence(), healing.snapshot)
                decisions.give_up(replace(finding, diagnosis=diagnosis, evidence=evidence))
                continue
            if finding in waiting:
                decisions.wait_with(finding, signs.get(chain))
                continue
            if doubts and finding.needs_a_person:
                finding = replace(finding, evidence=f"its repair is left out on some pages, where {doubts[0]}")
            decisions.apply(finding, signs.get(chain))
        untraced = [name for name in self._problem.fields if not self._profile.queries_for(name)]
        causes = {name: await run_in_thread(diagnose_untraced, name, gathering.pairs) for name in untraced}
        self._keep_what_went_out(healing, causes)
        if self._delivered and decisions.healed and not decisions.escalated:
            evidence = f"{counted(len(self._delivered), 'page')} went out unrepaired before the break could be known"
            decisions.escalate(FieldReport(WENT_OUT, Diagnosis.LAYOUT, evidence))
        decisions.apply_to_fields(self._problem.fields, findings, causes)
        self._learn_from_it(findings, gathering, judged)
        for page in judged:
            page.incidents += 1
            if not decisions.healed or page.incidents >= _MOST_ROUNDS:
                page.fate = Fate.PASS

    def _keep_what_went_out(self, healing: Healing, causes: Mapping[str, Cause]) -> None:
        scope, profile, snapshot = self.scope, self._profile, healing.snapshot
        broken = [finding for finding in healing.findings if finding.repair or scope.is_given_up(finding.query.chain)]
        runs = [snapshot.misses.get(finding.query.chain, 0) for finding in broken]
        runs += [profile.fills.all[name].run.misses for name, (_, evidence) in causes.items() if evidence]
        sudden = {None, Sign.MISSING}
        if Sign.MISSING in snapshot.signs.values():
            sudden.add(Sign.STRANGER)  # new markup that came with a sudden miss wasn't on the pages before it
        is_unsure = bool(causes) or any(snapshot.signs.get(chain) not in sudden for chain in scope.given_up)

        def differs(page: Page) -> bool:
            if is_unsure:
                return True
            document = Document(page)
            return profile.read(document).values != Reader(document, snapshot.repairs).read(profile.checked).values

        self._delivered += self._services.recent_pages.keep_the_latest(scope, self.id, max(runs, default=0), differs)

    def _learn_from_it(self, findings: list[Finding], gathering: Gathering, judged: list[PageCheck]) -> None:
        healed = self._decisions.healed
        if not healed and not self._decisions.escalated and any(page.block_page for page in judged):
            self.scope.block_pages.note_a_false_alarm()
        if healed:
            self.scope.note_the_layouts(gathering.shows_two_layouts)
            for pair in gathering.pairs:
                self._profile.markup.learn(pair.document)
        examples = [example for finding in findings if finding.task for example in finding.task.broken]
        pages = {(example.before.document, example.document) for example in examples if example.before}
        if pages and (healed or any(example.is_redesigned for example in examples)):
            self._profile.note_a_heal([*pages])

    # Trouble that is no one query's.

    async def _confirm(self, broken: FieldReport) -> None:
        if broken.diagnosis == Diagnosis.GONE:  # or are they just dead links?
            if not await Gathering(self.scope, {}, list, self._downloads).are_all_gone():
                return
            broken = replace(broken, evidence=f"{broken.evidence}, and so do the known pages")
        self._decisions.escalate(broken)

    def _apply_the_challenge(self, why_it_lasts: str) -> None:
        """Escalates a challenge that lasts. From then on, such pages of the site go to their callbacks at once."""
        assert self._challenge
        if self._challenge.is_a_false_alarm:
            self.scope.block_pages.note_a_false_alarm()
        if self._challenge.was_waited_for:
            self._decisions.diagnoses.add(Diagnosis.BLOCKED)
        if why_it_lasts:
            self._services.blocked_sites[self._profile.site] = self._challenge.proved_phrases
            self._decisions.escalate(FieldReport(PAGES, Diagnosis.BLOCKED, why_it_lasts))

    async def _name_a_move(self) -> None:
        if not (escalated := self._decisions.escalated):
            return
        known = [page for p in self._services.profiles.all() if p.site == self._profile.site for page in p.known]
        asked = {page.address.url for page in known} if len(self._profile.known) else None
        are_gone = any(broken.diagnosis == Diagnosis.GONE for broken in escalated)
        if move := self._services.redirects.move_of(asked, to=self._as_a_report().urls):
            self._decisions.name_a_move(move)
        elif are_gone and (news := await find_a_new_address(known, self._downloads)):
            self._decisions.escalate(FieldReport(PAGES, Diagnosis.MOVED, news))

    def end_early(self, is_out_of_time: bool) -> None:
        """Settles what it can, when the deadline has passed or the crawl is being stopped."""
        seconds, challenge = self._services.options.deadline, self._challenge
        for page in self.held:
            page.document = Document(page.document.page)  # the thread may still be reading the first
        if not is_out_of_time:  # a run that ends in a block isn't healthy
            if challenge and challenge.has_waited_in_vain and not self._decisions.escalated:
                evidence = "the site still served a challenge page when the crawl was stopped"
                self._decisions.escalate(FieldReport(PAGES, Diagnosis.BLOCKED, evidence))
        elif challenge:
            self._apply_the_challenge(f"the site still served a challenge page after {seconds:g} s")
        else:
            self._case = None
            evidence = f"the deadline of {seconds:g} s passed before anything was proved"
            for chain in self._signs():
                self._decisions.give_up(Finding(self._profile.queries[chain], Diagnosis.UNKNOWN, evidence=evidence))
            for page in self._suspects():
                page.fate = Fate.PASS

    # Report.

    def report(self) -> None:
        services, report = self._services, self._as_a_report()
        try:
            if self._has_waited_for_help and not report.healed and not report.escalated:
                services.storage.put(stored_incidents.set_status, self.id, "open")
            services.reporter.count(report, self._decisions)
            if report.healed or report.escalated:
                report = report.without(self._secrets())
                services.reporter.tell(self.scope, report, self._decisions.news, self._case, self._brief)
        finally:
            services.fleet.end_the_turn(self.id)

    def end(self) -> None:
        """Lets the held pages go. What a heal has read refers to itself, so large pages need a collection to go too."""
        held, self.held, self._case, self._challenge = self.held, [], None, None
        if held and held[0].document.page.is_large:
            for page in held:
                page.document = Document(page.document.page)
            gc.collect()
        self.ended.set()

    def _as_a_report(self) -> Report:
        own_urls = [self._template_request.url] if self._template_request else []
        return Report(
            *(self._services.profiles.spider_name, *self._profile.key, time.time()),
            self._decisions.healed,
            self._decisions.escalated,
            urls=[page.address.url for page in self.held[:10]] or self._problem.urls or own_urls,
            pages_held=len(self.held),
            requests=self._downloads.count,
            paused_seconds=time.monotonic() - self._started,
            journal=self._journal,
            delivered=self._delivered,
            id=self.id,
        )

    # What the stages share.

    @property
    def _has_a_challenge(self) -> bool:
        return bool(self.held) and self.held[0].may_be_a_challenge

    def _suspects(self) -> list[PageCheck]:
        pages = [page for page in self.held if not page.may_be_a_challenge]
        return pages if self._only is None else [page for page in pages if page.signs.keys() <= self._only]

    def _signs(self) -> Signs:
        fed = [query for query in self._profile.checked if not set(self._problem.fields).isdisjoint(query.fields)]
        signs: Signs = {query.chain: Sign.FIELD for query in fed if not self.scope.is_given_up(query.chain)}
        signs |= {chain: Sign.LASTING for chain in self._problem.queries if not self.scope.is_given_up(chain)}
        for page in self._suspects():
            signs |= {chain: sign for chain, sign in page.signs.items() if signs.get(chain) not in _OVERRIDING}
        return signs

    def _secrets(self) -> Secrets:
        reporter, snapshot = self._services.reporter, self._case.snapshot if self._case else None
        return reporter.secrets(self._profile, self.held, self._template_request, self._problem.urls, snapshot)

    def mind_the_clock(self) -> None:
        """Keeps its lease, and adds to the deadline the time that it has spent waiting for a turn."""
        services = self._services
        seconds, self._ticked = (now := time.monotonic()) - self._ticked, now
        services.fleet.keep_the_turn(self.id)
        is_queued = self in services.searching.waiting or self in services.consulting.waiting
        if is_queued or self.id in services.fleet.waiting or self._downloads.waits_out_a_delay:
            self.deadline += seconds

    def _checkpoint(self) -> None:
        if self.stopped:
            raise Stopped

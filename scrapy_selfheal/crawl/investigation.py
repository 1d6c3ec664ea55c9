"""Asks the known pages about an incident's suspects, and has what is broken healed."""

from __future__ import annotations

import logging
import time
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace

from ..detect.diagnosis import Diagnosis
from ..detect.suspicion import Sign
from ..garbage import uncollected
from ..healing.bridge import Bridge
from ..healing.heal import Healing
from ..healing.outcome import Finding
from ..healing.report import FieldReport
from ..healing.snapshot import Snapshot
from ..healing.views import counted
from ..healing.whereabouts import diagnose_untraced
from ..queries.page import Document, Page
from ..queries.query import Chain
from ..queries.reading import Reader
from ..store import incidents as stored_incidents
from ..store.cases import Case
from .gathering import Gathering
from .incident import Incident
from .inspection import Fate, Inspection
from .outsiders import OUTSIDE_ATTEMPTS, OUTSIDER, wait_for_help
from .waiting import run_in_thread

logger = logging.getLogger("scrapy_selfheal")

_MOST_ROUNDS = 3  # incidents that one page may sit through
_CLEARLY_MISSING = 20  # items in a row


class Investigation:
    def __init__(self, incident: Incident) -> None:
        self._incident = incident
        self._watch = incident.watch
        self._means = incident.means
        self._settlement = incident.settlement

    async def run(self) -> None:
        means, signs = self._means, self._incident.signs()
        for chain, sign in signs.items():
            self._incident.journal.note("watch", f"the query for {self._watch.queries[chain].name} {sign}")
        gathering = Gathering(self._watch, signs, self._incident.suspects, self._incident.like, means.refetcher)
        await gathering.gather()
        if gathering.shows_a_change:
            await means.wait_for_stragglers()
        else:  # a page that came meanwhile may be newer than the evidence, and the first of a redesign
            self._incident.only = signs.keys()
        gathering.take_held_pages()
        healthy = [Document(page) for page in means.ring.of(self._watch)]  # parsed only if they are read
        while True:
            judged = self._incident.suspects()
            self._incident.journal.note(
                "watch", f"has {counted(len(gathering.pairs), 'known page')} as now served, and {len(judged)} held"
            )
            healing = await run_in_thread(self._first_round, self._snapshot(gathering, judged, healthy))
            if not any(f.needs_a_person for f in healing.findings) or not await gathering.gather_more():
                break
        unexplained = self._unexplained(healing.findings, judged)
        if unexplained or any(finding.needs_a_person for finding in healing.findings):
            await self._consult(healing, unexplained)
        self._incident.checkpoint()
        if self._incident.case is None:  # what `patch` tests its edits on
            self._incident.case = Case(replace(healing.snapshot, healthy=()), [], secrets=self._incident.secrets)
        for finding in healing.findings:
            self._settle(finding, healing.snapshot.signs, finding.query.chain in unexplained, gathering)
        untraced = [name for name in self._incident.concern.fields if not self._watch.queries_for(name)]
        diagnoses = {name: await run_in_thread(diagnose_untraced, name, gathering.pairs) for name in untraced}
        self._keep_what_went_out(healing, diagnoses)
        self._settle_lapsed_fields(healing.findings, diagnoses)
        self._wind_up(judged, gathering, healing.findings)

    def _snapshot(self, gathering: Gathering, judged: list[Inspection], healthy: list[Document]) -> Snapshot:
        watch = self._watch
        return Snapshot(
            deepcopy([query for query in watch.checked if query.chain not in watch.given_up]),
            deepcopy(watch.baselines),
            watch.repairs,
            self._incident.signs(),
            tuple(gathering.pairs),
            # The doubtful come first, as only so many are looked at.
            [page.document for page in sorted(judged, key=lambda page: not page.reading.doubts)],
            healthy,
            self._runs(),
            self._means.memory.fixture_tests.get(watch),
            watch.expectations,
            self._means.options.identity_field,
            [page for page in watch.known if self._means.refetcher.is_of_this_crawl(page.address)],
        )

    def _runs(self) -> dict[Chain, int]:
        """For each query, how many of the latest pages may have been broken while they passed for healthy."""
        runs = {chain: max(run.misses, run.small) for chain, run in self._watch.runs.items()}
        return runs | {
            chain: self._watch.pages for chain, sign in self._incident.signs().items() if sign is Sign.CHANGED
        }

    @uncollected()
    def _first_round(self, snapshot: Snapshot) -> Healing:
        healing = Healing(snapshot, self._incident.checkpoint)
        offered = [entry for entry in self._settlement.news.repairs if entry.status == "active"]
        offered += [entry for entry in self._watch.in_force if entry.status == "proved"]
        if stored := {entry.repair.chain: entry.repair.recipe for entry in offered}:
            healing.offer(stored, OUTSIDER)
        if self._means.proposers.search_goes_first:
            healing.search()
        elif not stored:
            healing.examine()
        return healing

    def _unexplained(self, findings: list[Finding], judged: list[Inspection]) -> list[Chain]:
        """The queries that no known page speaks to, but that are clearly broken."""
        watch = self._watch
        unknown = [finding.query.chain for finding in findings if finding.diagnosis is Diagnosis.UNKNOWN]
        unknown = [chain for chain in unknown if not watch.has_a_fallback(chain)]
        if len(unknown) > 1 and any(watch.lacks_most(page.reading.values) for page in judged):
            return unknown
        is_a_redesign = any(finding.repair for finding in findings)
        return [
            chain
            for chain in unknown
            if (is_a_redesign and watch.baselines[chain].rate == 1) or watch.runs[chain].misses >= _CLEARLY_MISSING
        ]

    async def _consult(self, healing: Healing, unexplained: list[Chain]) -> None:
        means, secrets = self._means, self._incident.secrets

        def case() -> Case:
            return Case(healing.snapshot, unexplained, [f.repair for f in healing.findings if f.repair], secrets)

        bridge = await run_in_thread(Bridge, healing, unexplained, secrets, self._incident.journal)
        is_news = not self._settlement.news.escalation_of({finding.query.name for finding in bridge.fields.values()})
        if is_news:
            await run_in_thread(means.proposers.consult, healing, bridge, self._incident.deadline)
        if (seconds := means.options.wait_for_help) and bridge.fields and is_news:
            self._incident.deadline = max(self._incident.deadline, time.monotonic()) + seconds + 1
            broken = [FieldReport.of(finding, self._watch.queries) for finding in bridge.fields.values()]
            report = replace(self._incident.report(), escalated=broken).without(secrets)
            means.memory.storage.use(stored_incidents.save, report, "waiting", case())
            self._incident.has_waited = True
            logger.warning(
                "Incident %s waits %g s for help with %s.", self._incident.id, seconds, ", ".join(bridge.fields)
            )
            bridge.hand_to(OUTSIDER, OUTSIDE_ATTEMPTS)
            self._incident.open_bridge = bridge
            await wait_for_help(bridge, means.memory, self._incident.id, seconds)
            self._incident.open_bridge = None
        self._incident.case = case()
        self._incident.brief = await run_in_thread(bridge.close)

    def _settle(
        self,
        finding: Finding,
        signs: Mapping[Chain, Sign],
        is_unexplained: bool,
        gathering: Gathering,
    ) -> None:
        watch, chain = self._watch, finding.query.chain
        if finding.repair:
            self._settlement.swap(finding, replaces=signs.get(chain) is Sign.DOUBT)
        elif finding.needs_a_person or is_unexplained:
            if is_unexplained:
                diagnosis, evidence = gathering.why_there_is_no_evidence()
                finding = replace(finding, diagnosis=diagnosis, evidence=evidence)
            elif doubts := [page.reading.doubts[chain] for page in self._incident.held if chain in page.reading.doubts]:
                finding = replace(finding, evidence=f"its repair is left out on some pages, where {doubts[0]}")
            self._settlement.give_up(finding)
        elif finding.diagnosis is Diagnosis.ABSENT:
            watch.excuse({chain: signs[chain]})
        elif signs[chain] in (Sign.MISSING, Sign.RUN, Sign.STRANGER, Sign.CHANGED):
            watch.undecided.add(chain)
        self._settlement.diagnoses.add(finding.diagnosis)

    def _keep_what_went_out(self, healing: Healing, untraced: Mapping[str, tuple[Diagnosis, str]]) -> None:
        watch, snapshot = self._watch, healing.snapshot
        broken = [finding for finding in healing.findings if finding.repair or finding.query.chain in watch.given_up]
        runs = [snapshot.misses.get(finding.query.chain, 0) for finding in broken]
        runs += [watch.fills.all[name].run.misses for name, (_, evidence) in untraced.items() if evidence]
        sudden = {None, Sign.MISSING}
        if Sign.MISSING in snapshot.signs.values():
            sudden.add(Sign.STRANGER)  # new markup that came with a sudden miss wasn't on the pages before it
        is_unsure = bool(untraced) or any(snapshot.signs.get(chain) not in sudden for chain in watch.given_up)

        def differs(page: Page) -> bool:
            document = Document(page)
            return (
                is_unsure
                or watch.read(document).values != Reader(document, snapshot.repairs).read(watch.checked).values
            )

        self._incident.delivered += self._means.keeper.keep_the_latest(
            watch, self._incident.id, max(runs, default=0), differs
        )

    def _settle_lapsed_fields(self, findings: list[Finding], untraced: Mapping[str, tuple[Diagnosis, str]]) -> None:
        watch, settlement = self._watch, self._settlement
        is_all_explained = bool(settlement.healed or settlement.escalated)
        for name in self._incident.concern.fields:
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

    def _wind_up(self, judged: list[Inspection], gathering: Gathering, findings: list[Finding]) -> None:
        watch, healed = self._watch, self._settlement.healed
        if not healed and not self._settlement.escalated and any(page.wall for page in judged):
            watch.excuse_a_wall()
        if healed:
            watch.has_two_layouts = gathering.shows_two_layouts
            for pair in gathering.pairs:
                watch.markup.learn(pair.document)
        examples = [example for finding in findings if finding.task for example in finding.task.broken]
        pages = {(example.before.document, example.document) for example in examples if example.before}
        if pages and (healed or any(example.is_redesigned for example in examples)):
            watch.note_a_heal([*pages])
        for page in judged:
            page.incidents += 1
            if not healed or page.incidents >= _MOST_ROUNDS:
                page.fate = Fate.PASS

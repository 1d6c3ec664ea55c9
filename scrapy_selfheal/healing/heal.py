"""This module turns a snapshot into a finding for each query that is broken or suspect, in rounds of proposals."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from ..detect.diagnosis import Diagnosis
from ..detect.signs import Sign
from ..evidence.task import Proposal, Task
from ..gate.choice import Decision, decide, decide_on_offer
from ..gate.repairs import repair_from
from ..gate.unasked import CARRIED_OVER, carried_over
from ..queries.query import Chain, rows_of
from ..queries.recipe import Recipe
from ..queries.repair import Repair, Repairs, with_repair
from ..search.proposer import propose
from .diagnose import Examination
from .examples import PageReader
from .outcome import Attempt, Finding, Suggestion
from .snapshot import Snapshot

SEARCH = "search"
_PASSES = 2  # of a round: if the fixture tests refuse a recipe, the next best gets a turn


class Healing:
    """A healing keeps what one round approves for the next. It calls `checkpoint` often, which may raise to stop it."""

    def __init__(self, snapshot: Snapshot, checkpoint: Callable[[], None] = lambda: None) -> None:
        self.snapshot = snapshot
        self.checkpoint = checkpoint
        self.findings: list[Finding] = []
        self.suggestions: dict[Chain, Suggestion] = {}  # of other proposers than the search
        self.is_searching = False
        self._approved: dict[Chain, Finding] = {}
        self._refused: defaultdict[Chain, dict[Recipe, Attempt]] = defaultdict(dict)
        self._searches: dict[tuple[Chain, tuple[int, ...]], Decision] = {}
        # A repair in doubt is set aside, so that its query is searched for afresh with the doubtful page in view.
        doubted = {chain for chain, sign in snapshot.signs.items() if sign is Sign.DOUBT}
        self._standing = {chain: repairs for chain, repairs in snapshot.repairs.items() if chain not in doubted}
        self._pages = PageReader(snapshot, self._standing, checkpoint)
        self._examination = Examination(self._pages)

    def examine(self) -> None:
        """Diagnoses, with no proposal."""
        self.offer({}, SEARCH)

    def adopt(self, repairs: Sequence[Repair]) -> None:
        """Takes as approved what an earlier healing of this snapshot approved."""
        queries = {query.chain: query for query in self.snapshot.queries}
        self._approved |= {r.chain: Finding(queries[r.chain], Diagnosis.LAYOUT, r) for r in repairs}
        self.examine()

    def search(self) -> list[Finding]:
        """The search stays on, for the queries that a later repair of their rows brings to light."""
        self.is_searching = True
        self.examine()
        return self.findings

    def offer(self, recipes: Mapping[Chain, Recipe], proposer: str) -> dict[Chain, str]:
        """Runs a round, and gives the reason for each of these recipes that it did not approve."""
        for _ in range(_PASSES):
            findings = self._examine(recipes, proposer)
            if self._pass_the_fixture_tests([f for f in findings if f.repair and f.query.chain not in self._approved]):
                break
        for finding in findings:
            chain = finding.query.chain
            if chain not in self._approved:
                finding.attempts[:0] = self._refused[chain].values()
                finding.suggestion = self.suggestions.get(chain, finding.suggestion if self.is_searching else None)
            if finding.repair:
                self._approved[chain] = finding
        self.findings = findings
        reasons = {}
        for chain, recipe in recipes.items():
            if chain not in self._approved:
                attempt = self._refused[chain].get(recipe)
                reasons[chain] = attempt.reason if attempt else "no known value shows that it is right"
        return reasons

    def _examine(self, recipes: Mapping[Chain, Recipe], proposer: str) -> list[Finding]:
        findings: list[Finding] = []
        proposers: dict[Chain, str] = {}

        def decide_on(task: Task) -> Decision:
            chain = task.query.chain
            if chain in recipes and (decision := self._judge(task, recipes[chain], proposer)):
                proposers[chain] = proposer
                return decision
            return self._search(task) if self.is_searching else replace(self._search(task), repair=None)

        self._pages.use(self._standing)
        reads_json = any(query.chain[0].language == "json" for query in self.snapshot.queries)  # perhaps of a script
        for query in sorted(self.snapshot.queries, key=lambda query: len(rows_of(query.chain))):
            self.checkpoint()
            if any(f.needs_a_person and f.query.chain == rows_of(query.chain) for f in findings):
                continue
            if finding := self._approved.get(query.chain) or self._examination.of(query, decide_on):
                findings.append(finding)
                finding.proposer = proposers.get(query.chain, finding.proposer)
                if finding.repair and (query.is_rows or query.elements or reads_json):
                    self._pages.use(with_repair(self._pages.repairs, finding.repair))
        return findings + self._carry_over(findings)

    def _carry_over(self, findings: list[Finding]) -> list[Finding]:
        """Renames the queries that have never matched, once known values have proved a rename of others."""
        if not self.is_searching or not any(finding.repair for finding in findings):
            return []
        judged = {finding.query.chain for finding in findings}
        unasked = (
            q for q in self.snapshot.queries if q.chain not in judged and not self.snapshot.baselines[q.chain].hits
        )
        tasks = (self._pages.task(query, []) for query in unasked)
        return [Finding(t.query, Diagnosis.LAYOUT, r, CARRIED_OVER, task=t) for t in tasks if (r := carried_over(t))]

    def _search(self, task: Task) -> Decision:
        """Runs even where it may not propose: what it finds is the diagnosis, and a check on other proposers."""
        chain = task.query.chain
        key = (chain, tuple(id(example.scope) for example in task.broken))
        decision = self._searches.get(key)
        if decision is None:
            proposals = [p for p in propose(task.for_proposer()) if p.recipe not in self._refused[chain]]
            decision = self._searches[key] = decide(task, proposals, self.checkpoint)
            if decision.repair and self.snapshot.signs.get(chain) is Sign.DOUBT:
                repair = decision.repair
                if any(repair.run(spot.scope, spot.document).doubt for spot in task.held if not spot.current):
                    decision.repair = None
        return decision

    def _judge(self, task: Task, recipe: Recipe, proposer: str) -> Decision | None:
        chain = task.query.chain
        if recipe not in self._refused[chain]:
            decision = decide_on_offer(task, Proposal(recipe), self._search(task).witnesses)
            if decision.repair:
                return decision
            self._refused[chain][recipe] = Attempt(proposer, str(recipe), decision.unproved[0].reason)
            if verdict := decision.suggestion:
                self.suggestions[chain] = Suggestion(repair_from(verdict.candidate), verdict.reason, proposer)
        return None

    def _pass_the_fixture_tests(self, new: list[Finding]) -> bool:
        snapshot = self.snapshot
        if not new or snapshot.fixture_tests is None:
            return True
        before = _with_repairs(snapshot.repairs, list(self._approved.values()))
        failures = snapshot.fixture_tests(snapshot.pairs, before, _with_repairs(before, new))
        repaired_fields = {name for finding in new for name in finding.query.fields}
        side_effect = next((reason for name, reason in failures.items() if name not in repaired_fields), None)
        for finding in new:
            assert finding.repair
            if reason := next((failures[name] for name in finding.query.fields if name in failures), side_effect):
                recipe = finding.repair.recipe
                self._refused[finding.query.chain][recipe] = Attempt(finding.proposer, str(recipe), reason)
                finding.repair, finding.evidence = None, "the fixture tests fail with each repair that was found"
                self._searches.clear()
            else:
                finding.evidence += ", fixture tests pass"
        return not failures


def _with_repairs(repairs: Repairs, findings: list[Finding]) -> Repairs:
    for finding in findings:
        if finding.repair:
            repairs = with_repair(repairs, finding.repair)
    return repairs

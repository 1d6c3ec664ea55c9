"""From a snapshot to a finding for each query that is broken or suspect."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from ..detect.diagnosis import Change, Diagnosis
from ..detect.suspicion import Sign
from ..evidence.task import Task
from ..gate.choice import Decision, decide
from ..queries.query import Chain, Query, rows_of
from ..queries.recipe import Recipe
from ..queries.repair import Repair, with_repair
from ..queries.values import kind_of
from ..search.proposer import propose
from .outcome import Attempt, Finding, Sample
from .snapshot import Snapshot
from .tasks import Bench, Compared

_ATTEMPTS = 2
_ATTEMPTS_REPORTED = 5
_USUAL = 0.9  # a rarer field may leave all its known pages for good reason, as a sale's badge does


def heal(snapshot: Snapshot, checkpoint: Callable[[], None] = lambda: None) -> list[Finding]:
    """`checkpoint` is called often, and may raise to stop the work."""
    refused: dict[Chain, dict[Recipe, str]] = {}
    for _ in range(_ATTEMPTS):
        findings = _Healing(snapshot, refused, checkpoint).run()
        failed = _test_on_fixtures(snapshot, findings)
        if not failed:
            break
        for finding, reason in failed:
            assert finding.repair
            refused.setdefault(finding.query.chain, {})[finding.repair.recipe] = reason
            finding.attempts.insert(0, Attempt("search", str(finding.repair.recipe), reason))
            finding.repair, finding.evidence = None, "the fixture tests fail with each repair that was found"
    return findings


def _test_on_fixtures(snapshot: Snapshot, findings: list[Finding]) -> list[tuple[Finding, str]]:
    healed = [finding for finding in findings if finding.repair]
    if not healed or snapshot.fixture_tests is None:
        return []
    repairs = snapshot.repairs
    for finding in healed:
        assert finding.repair
        repairs = with_repair(repairs, finding.repair)
    failures = snapshot.fixture_tests(snapshot.pairs, snapshot.repairs, repairs)
    repaired_fields = {name for finding in healed for name in finding.query.fields}
    side_effect = next((reason for name, reason in failures.items() if name not in repaired_fields), None)
    failed = []
    for finding in healed:
        if reason := next((failures[name] for name in finding.query.fields if name in failures), side_effect):
            failed.append((finding, reason))
        else:
            finding.evidence += ", fixture tests pass"
    return failed


class _Healing:
    def __init__(self, snapshot: Snapshot, refused: dict[Chain, dict[Recipe, str]], checkpoint: Callable[[], None]):
        self._snapshot = snapshot
        self._refused = refused
        self._checkpoint = checkpoint
        self._bench = Bench(snapshot)
        # A repair in doubt is set aside, so that its query is searched for afresh with the doubtful page in view.
        doubted = {chain for chain, sign in snapshot.signs.items() if sign is Sign.DOUBT}
        self._bench.use({chain: repairs for chain, repairs in snapshot.repairs.items() if chain not in doubted})
        self._lost = [q.chain for q in snapshot.queries if _share(self._bench.compare(q), Change.LOST) > 0]

    def run(self) -> list[Finding]:
        findings: list[Finding] = []
        for query in sorted(self._snapshot.queries, key=lambda query: len(rows_of(query.chain))):
            self._checkpoint()
            if any(f.needs_a_person and f.query.chain == rows_of(query.chain) for f in findings):
                continue
            if finding := self._examine(query):
                findings.append(finding)
                if finding.repair and (query.is_rows or query.elements):
                    self._bench.use(with_repair(self._bench.repairs, finding.repair))
        return findings

    def _examine(self, query: Query) -> Finding | None:
        compared = self._bench.compare(query)
        valued = [entry for entry in compared if entry.example.known]
        broken = [entry for entry in valued if self._is_broken(query, entry)]
        sign = self._snapshot.signs.get(query.chain)
        if not broken:
            return Finding(query, Diagnosis.ABSENT if valued else Diagnosis.UNKNOWN) if sign else None
        overrides = any(entry.matches_something for entry in broken)
        task = Task(
            query,
            self._snapshot.baselines[query.chain],
            [entry.example for entry in compared],
            self._bench.held(query),
            self._bench.healthy(query, overrides),
            self._bench.past(query, broken[0].pair.known),
            overrides,
        )
        decision = Decision() if query.opaque else self._search(task)
        is_isolated = len(broken) < len(valued) and self._lost in ([], [query.chain])
        if decision.repair and is_isolated and self._was_always_there(decision.repair, broken):
            decision = Decision()
        if decision.repair:
            return Finding(query, Diagnosis.LAYOUT, decision.repair, decision.evidence, samples=_samples(broken))
        return self._explain(task, decision, broken, valued)

    def _is_broken(self, query: Query, entry: Compared) -> bool:
        if entry.change is not Change.DRIFTED or query.is_rows:
            return entry.change in (Change.LOST, Change.ODD)
        # Prices move, and the old one may linger on the page. Text that is still there, while the query gives
        # other text and the rest of the page has changed, has not moved.
        known = entry.example.known
        is_flagged = bool(self._lost) or self._snapshot.signs.get(query.chain) is Sign.FIELD
        return is_flagged and kind_of(known[0]) != "number" and all(map(entry.example.shows, known[:5]))

    def _search(self, task: Task) -> Decision:
        refused = self._refused.get(task.query.chain, {})
        proposals = [proposal for proposal in propose(task.for_proposer()) if proposal.recipe not in refused]
        decision = decide(task, proposals, self._checkpoint)
        if decision.repair and self._snapshot.signs.get(task.query.chain) is Sign.DOUBT:
            repair = decision.repair
            if any(repair.run(spot.scope, spot.document).doubt for spot in task.held if not spot.current):
                return replace(decision, repair=None)
        return decision

    def _was_always_there(self, repair: Repair, broken: list[Compared]) -> bool:
        """A second copy of the value, say in metadata, doesn't show that it moved: the product may be sold out."""
        old = self._bench.old_document(broken[0].pair.known)
        return not repair.overrides and not rows_of(repair.chain) and bool(repair.recipe.run(old.root, old))

    def _explain(
        self, task: Task, decision: Decision, broken: list[Compared], valued: list[Compared]
    ) -> Finding | None:
        query = task.query
        sign = self._snapshot.signs.get(query.chain)
        shown = [e for e in broken if query.is_rows or any(e.example.shows(v, False) for v in e.example.known[:5])]
        nearly_proved = any(rejection.progress >= 3 for _, rejection in decision.rejections)
        shown = shown or (broken if nearly_proved else [])  # in another spelling
        everywhere = len(broken) == len(valued)
        if _share(broken, Change.LOST):
            has_company = any(chain != query.chain for chain in self._lost)
            is_a_break = everywhere and (task.baseline.rate >= _USUAL or bool(shown) or has_company)
            is_a_break = is_a_break or (bool(shown) and (has_company or nearly_proved))
        else:
            looks_wrong = not all(task.baseline.resembles(entry.example.current[0]) for entry in broken)
            is_a_break = everywhere and (nearly_proved or (looks_wrong and (len(broken) > 1 or bool(self._lost))))
        if not is_a_break and sign is not Sign.DOUBT:
            return Finding(query, Diagnosis.ABSENT) if sign else None
        rejections = sorted(decision.rejections, key=lambda entry: -entry[1].progress)[:_ATTEMPTS_REPORTED]
        attempts = [Attempt("search", str(recipe), why) for recipe, why in self._refused.get(query.chain, {}).items()]
        attempts += [Attempt("search", str(proposal.recipe), str(why)) for proposal, why in rejections]
        if query.opaque:
            evidence = "the spider edits the page before this query, so no repair of it can be proved"
        elif shown:
            evidence = f"{len(shown)} of {len(broken)} known values are still on their pages, but no recipe is proved"
        else:
            evidence = f"none of {len(broken)} known values is on its page any more"
        return Finding(
            query,
            Diagnosis.LAYOUT if shown or query.opaque else Diagnosis.WITHHELD,
            evidence=evidence,
            attempts=attempts,
            samples=_samples(broken),
            proved_wrong=task.overrides and everywhere and len(shown) == len(broken),
        )


def _share(compared: list[Compared], change: Change) -> float:
    return sum(entry.change is change for entry in compared) / len(compared) if compared else 0


def _samples(broken: list[Compared]) -> list[Sample]:
    return [Sample(e.example.url, e.example.known[:5], e.example.current[:5]) for e in broken[:5]]

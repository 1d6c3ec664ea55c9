"""Whether one query is broken, and if it can't be repaired, why."""

from __future__ import annotations

from collections.abc import Callable

from ..detect.diagnosis import Change, Diagnosis
from ..detect.suspicion import Sign
from ..evidence.task import Task
from ..gate.choice import Decision
from ..queries.query import Query, rows_of
from ..queries.repair import Repair
from ..queries.values import kind_of
from .outcome import Attempt, Finding, Sample
from .tasks import Bench, Compared

_ATTEMPTS_REPORTED = 5
_USUAL = 0.9  # a rarer field may leave all its known pages for good reason, as a sale's badge does


class Examination:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._snapshot = bench.snapshot
        self._lost = [q.chain for q in self._snapshot.queries if _share(bench.compare(q), Change.LOST) > 0]

    def of(self, query: Query, decide: Callable[[Task], Decision]) -> Finding | None:
        """None if nothing is wrong with the query, and nothing seemed to be."""
        bench = self._bench
        compared = bench.compare(query)
        valued = [entry for entry in compared if entry.example.known]
        broken = [entry for entry in valued if self._is_broken(query, entry)]
        baseline, examples = self._snapshot.baselines[query.chain], [entry.example for entry in compared]
        if not broken:
            if query.chain not in self._snapshot.signs:
                return None
            if valued:
                return Finding(query, Diagnosis.ABSENT)
            return Finding(query, Diagnosis.UNKNOWN, task=Task(query, baseline, examples, bench.held(query)))
        overrides = any(entry.matches_something for entry in broken)
        past = bench.past(query, broken[0].pair.known)
        task = Task(query, baseline, examples, bench.held(query), bench.healthy(query, overrides), past, overrides)
        decision = Decision() if query.opaque else decide(task)
        is_isolated = len(broken) < len(valued) and self._lost in ([], [query.chain])
        if decision.repair and is_isolated and self._was_always_there(decision.repair, broken):
            decision = Decision()
        if decision.repair:
            return Finding(
                query, Diagnosis.LAYOUT, decision.repair, decision.evidence, samples=_samples(broken), task=task
            )
        return self._explain(task, decision, broken, valued)

    def _is_broken(self, query: Query, entry: Compared) -> bool:
        if entry.change is not Change.DRIFTED or query.is_rows:
            return entry.change in (Change.LOST, Change.ODD)
        # Prices move, and the old one may linger on the page. Text that is still there, while the query gives
        # other text and the rest of the page has changed, has not moved.
        known = entry.example.known
        is_flagged = bool(self._lost) or self._snapshot.signs.get(query.chain) is Sign.FIELD
        return is_flagged and kind_of(known[0]) != "number" and all(map(entry.example.shows, known[:5]))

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
        attempts = [Attempt("search", str(proposal.recipe), str(why)) for proposal, why in rejections]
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
            task=task,
        )


def _share(compared: list[Compared], change: Change) -> float:
    return sum(entry.change is change for entry in compared) / len(compared) if compared else 0


def _samples(broken: list[Compared]) -> list[Sample]:
    return [Sample(e.example.url, e.example.known[:5], e.example.current[:5]) for e in broken[:5]]

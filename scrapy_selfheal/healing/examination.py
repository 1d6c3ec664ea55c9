"""Whether one query is broken, and if it can't be repaired, why."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from ..detect.diagnosis import Change, Diagnosis, is_cut_short, is_rescaled
from ..detect.suspicion import Sign
from ..detect.walls import wall_of
from ..evidence.context import Past
from ..evidence.expectations import expectation_of
from ..evidence.task import Example, Task
from ..gate.choice import Decision
from ..queries.amounts import unit_of
from ..queries.blobs import blobs_of
from ..queries.page import Document
from ..queries.query import Query, rows_of
from ..queries.reading import filled
from ..queries.repair import Repair
from ..queries.values import MONEY, kind_of
from ..search.spellings import same_unit
from .outcome import Attempt, Finding, Sample, samples_of
from .tasks import Bench, Compared
from .whereabouts import place_of

_ATTEMPTS_REPORTED = 5
_COMMON = 0.2  # often enough filled to be missed, once no page has it
_USUAL = 0.9  # a rarer field may leave all its known pages for good reason, as a sale's badge does


class Examination:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._snapshot = bench.snapshot
        self.redesigned: set[Document] = set()  # known pages on which a repair is proved
        self.lost = [q.chain for q in self._snapshot.queries if _share(bench.compare(q), Change.LOST) > 0]

    def of(self, query: Query, decide: Callable[[Task], Decision]) -> Finding | None:
        """None if nothing is wrong with the query, and nothing seemed to be."""
        finding = self._ask_the_known_pages(query, decide)
        if self._snapshot.signs.get(query.chain) is Sign.FORMER and not (
            finding and (finding.repair or finding.proved_wrong)
        ):
            return self._ask_the_held_pages(query, decide)
        return finding

    def _ask_the_held_pages(self, query: Query, decide: Callable[[Task], Decision]) -> Finding:
        """A sale may touch no known page. A recipe must then give their values, and on the held pages no former one."""
        bench = self._bench
        compared = [entry for entry in bench.compare(query) if entry.example.known]
        examples = [replace(entry.example, current=[]) for entry in compared if entry.change is Change.SAME]
        past = bench.past(query, compared[0].pair.known) if compared else Past()
        held = bench.held(query, known_too=True)
        task = Task(query, self._snapshot.baselines[query.chain], examples, held, [], past, overrides=True)
        decision = Decision() if query.opaque or not examples else decide(task)
        if (repair := decision.repair) and all(
            repair.run(spot.scope, spot.document).nodes for spot in held if spot.current
        ):
            return Finding(
                query, Diagnosis.LAYOUT, repair, f"{decision.evidence}, and former prices are skipped", task=task
            )
        evidence = "it takes a price that is struck through or stands beside a lower one, and no recipe is proved"
        return Finding(query, Diagnosis.LAYOUT, evidence=evidence, proved_wrong=True, task=task)

    def _ask_the_known_pages(self, query: Query, decide: Callable[[Task], Decision]) -> Finding | None:
        bench = self._bench
        compared = bench.compare(query)
        valued = [entry for entry in compared if entry.example.known]
        broken = [entry for entry in valued if self._is_broken(query, entry) and not self._has_a_stand_in(query, entry)]
        baseline, examples = self._snapshot.baselines[query.chain], [entry.example for entry in compared]
        if not broken:
            if query.chain not in self._snapshot.signs:
                return None
            if valued:
                return Finding(query, Diagnosis.ABSENT)
            return Finding(query, Diagnosis.UNKNOWN, task=Task(query, baseline, examples, bench.held(query)))
        overrides = any(entry.matches_something for entry in broken)
        past = bench.past(query, broken[0].pair.known)
        # A change of scale leaves the value in its place, so its repair can't but change the pages from before.
        held, healthy = bench.held(query), [] if _are_rescaled(broken) else bench.healthy(query, overrides)
        task = Task(
            query,
            baseline,
            examples,
            held,
            healthy,
            past,
            overrides,
            expectation_of(query, self._snapshot.expectations),
        )
        decision = Decision() if query.opaque or _has_lost_its_blob(task) else decide(task)
        is_isolated = len(broken) < len(valued) and self.lost in ([], [query.chain])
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
        sign = self._snapshot.signs.get(query.chain)
        is_flagged = (bool(self.lost) or sign is Sign.FIELD) and kind_of(known[0]) != "number"
        return (is_flagged or sign in (Sign.LABEL, Sign.TOLD)) and all(map(entry.example.shows, known[:5]))

    def _has_a_stand_in(self, query: Query, entry: Compared) -> bool:
        """Whether the spider has a fallback of its own, which now gives the value."""
        others = [q for q in self._snapshot.queries if q is not query and q.fields and q.fields == query.fields]
        reader = self._bench.reader(entry.example.document)
        return entry.change is Change.LOST and any(
            set(entry.example.known) <= set(filled(reader.cells(other)))
            and not filled(entry.pair.known.values.get(other.chain, []))
            for other in others
        )

    def _was_always_there(self, repair: Repair, broken: list[Compared]) -> bool:
        """A second copy of the value, say in metadata, doesn't show that it moved: the product may be sold out."""
        old = self._bench.old_document(broken[0].pair.known)
        return not repair.overrides and not rows_of(repair.chain) and bool(repair.recipe.run(old.root, old))

    def _explain(
        self, task: Task, decision: Decision, broken: list[Compared], valued: list[Compared]
    ) -> Finding | None:
        query = task.query
        sign = self._snapshot.signs.get(query.chain)
        shown = [e for e in broken if query.is_rows or _shows_what_it_lost(e.example)]
        nearly_proved = any(rejection.progress >= 3 for _, rejection in decision.rejections)
        shown = shown or (broken if nearly_proved else [])  # in another spelling
        everywhere = len(broken) == len(valued)
        redesigned = [entry for entry in valued if entry.example.document in self.redesigned]
        everywhere_new = len(redesigned) > 1 and all(entry in broken for entry in redesigned)
        is_misplaced = all(entry.is_misplaced for entry in broken)
        if _share(broken, Change.LOST):
            has_company = any(chain != query.chain for chain in self.lost)
            is_a_break = everywhere and (task.baseline.rate >= _USUAL or bool(shown) or has_company)
            has_left = sign in (Sign.RUN, Sign.FIELD) and len(broken) >= 3 and task.baseline.rate >= _COMMON
            is_a_break = (
                is_a_break
                or (everywhere and has_left)
                or everywhere_new
                or (bool(shown) and (has_company or nearly_proved))
            )
        else:
            looks_wrong = not all(task.baseline.resembles(entry.example.current[0]) for entry in broken)
            looks_wrong = looks_wrong or sign in (Sign.LABEL, Sign.INVALID, Sign.TOLD) or _are_rescaled(broken)
            is_a_break = everywhere and (nearly_proved or (looks_wrong and (len(broken) > 1 or bool(self.lost))))
            long = [entry.example for entry in valued if len(entry.example.known) > 1] or [e.example for e in valued]
            is_a_break = is_a_break or (len(long) > 1 and all(is_cut_short(e.known, e.current) for e in long))
        if not is_a_break and not (is_misplaced and everywhere) and sign is not Sign.DOUBT:
            return Finding(query, Diagnosis.ABSENT) if sign else None
        rejections = sorted(decision.rejections, key=lambda entry: -entry[1].progress)[:_ATTEMPTS_REPORTED]
        attempts = [Attempt("search", str(proposal.recipe), str(why)) for proposal, why in rejections]
        diagnosis, evidence = _describe(query, broken, shown)
        # A spider that strips the currency would pass the new amounts off as the old currency's.
        is_misread = query.use == "processed" and all(_has_another_currency(entry.example) for entry in broken)
        is_misread = is_misread or is_misplaced or _are_rescaled(broken)
        proved_wrong = task.overrides and everywhere and (len(shown) == len(broken) or is_misread)
        return Finding(query, diagnosis, None, evidence, attempts, _samples(broken), proved_wrong, task=task)


def _describe(query: Query, broken: list[Compared], shown: list[Compared]) -> tuple[Diagnosis, str]:
    first = broken[0].example
    if query.opaque:
        return Diagnosis.LAYOUT, "the spider edits the page before this query, so no repair of it can be proved"
    values = [(e.example, v) for e in shown for row in (e.example.rows[:1] or [e.example.known]) for v in row[:1]]
    place = next(filter(None, (place_of(value, e.document, query.name) for e, value in values[:3])), None)
    if place or (shown and not query.is_rows):
        evidence = f"{len(shown)} of {len(broken)} known values are still on their pages, but no recipe is proved"
        return Diagnosis.LAYOUT, evidence + f"; one is at {place}" * bool(place)
    evidence = f"none of {len(broken)} known values is on its page any more"
    walls = {wall_of(entry.example.document) for entry in broken}
    if _has_another_currency(first):
        evidence += f"; they were in {unit_of(first.known[0])} and are now in {unit_of(first.current[0])}"
    elif len(walls) == 1 and (wall := walls.pop()):
        return wall.diagnosis, f"{evidence}; the site serves {wall.description}"
    return Diagnosis.WITHHELD, evidence


def _shows_what_it_lost(example: Example) -> bool:
    lost = [value for value in example.known if value not in example.current]
    return any(example.shows(value, in_cards=False) for value in lost[:5])


def _are_rescaled(broken: list[Compared]) -> bool:
    return all(e.example.current and is_rescaled(e.example.known[0], e.example.current[0]) for e in broken)


def _has_another_currency(example: Example) -> bool:
    was, now = (MONEY.findall(values[0]) if values else [] for values in (example.known, example.current))
    return bool(was and now) and not same_unit(was[0], now[0]) and kind_of(example.known[0]) == "number"


def _has_lost_its_blob(task: Task) -> bool:
    """Values can only be put back into JSON that the spider still finds."""
    step = task.query.chain[0]
    return step.language == "json" and any(step.expression not in blobs_of(e.document) for e in task.broken)


def _share(compared: list[Compared], change: Change) -> float:
    return sum(entry.change is change for entry in compared) / len(compared) if compared else 0


def _samples(broken: list[Compared]) -> list[Sample]:
    return samples_of([entry.example for entry in broken])

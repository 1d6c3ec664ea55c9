"""An examination tells whether one query is broken, and if it can't be repaired, why."""

from __future__ import annotations

from collections.abc import Callable

from ..detect.block_pages import block_page_of
from ..detect.diagnosis import Change, Diagnosis, is_cut_short, is_rescaled
from ..detect.signs import Sign
from ..evidence.index import leaves_of
from ..evidence.task import Example, Task
from ..gate.choice import Decision
from ..gate.repairs import repair_from
from ..queries.blobs import blobs_of
from ..queries.query import Query
from ..queries.reader import filled
from ..search.spellings import same_unit
from ..values.amounts import unit_of
from ..values.text import MONEY, kind_of
from .examples import Compared, PageReader
from .locating import place_of
from .outcome import Attempt, Finding, Suggestion, samples_of

_ATTEMPTS_REPORTED = 5
_COMMON = 0.2  # often enough filled to be missed, once no page has it
_USUAL = 0.9  # a rarer field may leave all its known pages for good reason, as a sale's badge does
_ENOUGH_RESCALED = 3  # one or two prices may really have risen a hundredfold
_LONGEST_CURRENCY = 20


class Examination:
    """An examination compares each query's known values with the pages as they are now."""

    def __init__(self, pages: PageReader) -> None:
        self._pages = pages
        self._snapshot = pages.snapshot
        self._lost = [q.chain for q in self._snapshot.queries if any(e.change is Change.LOST for e in pages.compare(q))]

    def of(self, query: Query, decide: Callable[[Task], Decision]) -> Finding | None:
        """Returns None if nothing is wrong with the query, and nothing seemed to be."""
        pages, sign = self._pages, self._snapshot.signs.get(query.chain)
        valued = [entry for entry in pages.compare(query) if entry.example.known]
        broken = [entry for entry in valued if self._is_broken(query, entry) and not self._has_a_stand_in(query, entry)]
        if broken:
            task = pages.task(query, broken)
            decision = Decision() if query.opaque or _has_lost_its_blob(task) else decide(task)
            if decision.repair:
                samples = samples_of([entry.example for entry in broken])
                return Finding(query, Diagnosis.LAYOUT, decision.repair, decision.evidence, samples=samples, task=task)
            if self._is_a_break(task, decision, broken, valued):
                return self._explain(task, decision, broken, valued)
        if sign is Sign.FORMER:
            evidence = "it now takes a price that is struck through or stands beside a lower one, which nothing reads"
            return Finding(query, Diagnosis.LAYOUT, evidence=evidence, task=pages.task(query, []))
        if sign is None:
            return None
        return (
            Finding(query, Diagnosis.ABSENT)
            if valued
            else Finding(query, Diagnosis.UNKNOWN, task=pages.task(query, []))
        )

    def _is_broken(self, query: Query, entry: Compared) -> bool:
        example, sign = entry.example, self._snapshot.signs.get(query.chain)
        if entry.change is not Change.DRIFTED or query.is_rows or not example.current:
            return entry.change in (Change.LOST, Change.ODD)
        if _has_slipped_into_a_card(example):
            return True
        # Prices move, and the old one may linger on the page. Text that is still there, while the query gives
        # other text and the rest of the page has changed, has not moved.
        is_flagged = (bool(self._lost) or sign is Sign.FIELD) and kind_of(example.known[0]) != "number"
        is_flagged = is_flagged or sign in (Sign.LABEL, Sign.INVALID, Sign.TOLD)
        return is_flagged and all(map(example.shows, example.known[:5]))

    def _has_a_stand_in(self, query: Query, entry: Compared) -> bool:
        """Returns whether the spider has a fallback of its own, which now gives the value."""
        others = [q for q in self._snapshot.queries if q is not query and q.fields and q.fields == query.fields]
        reader = self._pages.reader(entry.example.document)
        return entry.change is Change.LOST and any(
            set(entry.example.known) <= set(filled(reader.cells(other)))
            and not filled(entry.pair.known.values.get(other.chain, []))
            for other in others
        )

    def _is_a_break(self, task: Task, decision: Decision, broken: list[Compared], valued: list[Compared]) -> bool:
        """Returns whether a person should hear of it, with no repair proved. Otherwise it is taken for content."""
        sign, rate = self._snapshot.signs.get(task.query.chain), task.baseline.rate
        everywhere, suggestion = len(broken) == len(valued), decision.suggestion
        if any(witness.is_proved for witness in decision.witnesses):  # the search has a proof, but not yet its turn
            return True
        # New words on some pages only are how a site says that those things are sold out, or over.
        if sign is Sign.DOUBT or (suggestion and (everywhere or suggestion.rule != 3 or task.is_redesigned)):
            return True
        if any(entry.change is Change.LOST for entry in broken):
            redesigned = [entry for entry in valued if entry.example.is_redesigned]
            is_shown = any(_shows_what_it_lost(entry.example) for entry in redesigned if entry in broken)
            if is_shown or (redesigned and all(entry in broken for entry in redesigned)):
                return True
            has_left = sign in (Sign.RUN, Sign.FIELD) and len(broken) >= 3 and rate >= _COMMON
            return everywhere and (rate >= _USUAL or has_left or task.query.opaque or sign is Sign.TOLD)
        long = [entry.example for entry in valued if len(entry.example.known) > 1] or [e.example for e in valued]
        if len(long) > 1 and all(is_cut_short(example.known, example.current) for example in long):
            return True
        looks_wrong = not all(task.baseline.resembles(entry.example.current[0]) for entry in broken)
        looks_wrong = looks_wrong or sign in (Sign.LABEL, Sign.INVALID, Sign.TOLD) or _are_rescaled(broken)
        is_odd = looks_wrong and (len(broken) > 1 or bool(self._lost))
        return everywhere and (is_odd or self._is_proved_wrong(task, broken))

    def _is_proved_wrong(self, task: Task, broken: list[Compared]) -> bool:
        """Returns whether the known pages show that what the query gives is not the field, however it is used."""

        def has_left_its_value(example: Example) -> bool:
            lost = [value for value in example.known if value not in example.current][:5]
            return example.has_slipped and any(map(example.shows_in_its_role, lost))

        examples = [entry.example for entry in broken]
        if all(_has_slipped_into_a_card(e) or has_left_its_value(e) for e in examples) or _are_rescaled(broken):
            return True
        return all(map(_has_another_currency, examples)) and _drops_the_currency(task.query, broken)

    def _explain(self, task: Task, decision: Decision, broken: list[Compared], valued: list[Compared]) -> Finding:
        query, best = task.query, decision.suggestion
        shown = [e for e in broken if best or query.is_rows or _shows_what_it_lost(e.example)]
        unproved = sorted((v for v in decision.unproved if v is not best), key=lambda verdict: -verdict.progress)[
            :_ATTEMPTS_REPORTED
        ]
        attempts = [Attempt("search", str(verdict.proposal.recipe), verdict.reason) for verdict in unproved]
        diagnosis, evidence = _describe(query, broken, shown)
        if task.basis:
            evidence = f"the content is new, so values were told by {task.basis}; {evidence.replace(' known', '')}"
        return Finding(
            *(query, diagnosis, None, evidence, attempts, samples_of([entry.example for entry in broken])),
            proved_wrong=task.overrides and len(broken) == len(valued) and self._is_proved_wrong(task, broken),
            task=task,
            suggestion=Suggestion(repair_from(best.candidate), best.reason) if best else None,
        )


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
    walls = {block_page_of(entry.example.document) for entry in broken}
    if _has_another_currency(first):
        evidence += f"; they were in {unit_of(first.known[0])} and are now in {unit_of(first.current[0])}"
    elif len(walls) == 1 and (wall := walls.pop()):
        return wall.diagnosis, f"{evidence}; the site serves {wall.description}"
    return Diagnosis.WITHHELD, evidence


def _shows_what_it_lost(example: Example) -> bool:
    lost = [value for value in example.known if value not in example.current]
    return any(example.shows(value, in_cards=False) for value in lost[:5])


def _has_slipped_into_a_card(example: Example) -> bool:
    was_alone = len(example.known) == 1 and example.known != example.current
    return was_alone and example.role.in_a_card and example.before is not None and not example.before.role.in_a_card


def _are_rescaled(broken: list[Compared]) -> bool:
    rescaled = (e.example.current and is_rescaled(e.example.known[0], e.example.current[0]) for e in broken)
    return len(broken) >= _ENOUGH_RESCALED and all(rescaled)


def _has_another_currency(example: Example) -> bool:
    was, now = (MONEY.findall(values[0]) if values else [] for values in (example.known, example.current))
    return bool(was and now) and not same_unit(was[0], now[0]) and kind_of(example.known[0]) == "number"


def _drops_the_currency(query: Query, broken: list[Compared]) -> bool:
    """Returns whether the known items show that the new amounts would pass for the old currency's.

    Any text that every item has may be the currency, however the spider came by it, and so may a field with its sign.
    """
    items = [item for page in {entry.pair.known for entry in broken} for item in page.items]
    texts = [{(name, text) for name, text in leaves_of(item) if not text[:1].isdigit()} for item in items]
    constant = set.intersection(*texts) if texts else set()
    keeps_it = any(len(text) <= _LONGEST_CURRENCY for _, text in constant) or any(
        MONEY.search(text) for own in texts for path, text in own if path[0] in query.fields
    )
    return query.use == "processed" and len(items) > 1 and not keeps_it


def _has_lost_its_blob(task: Task) -> bool:
    """Values can only be put back into JSON that the spider still finds."""
    step = task.query.chain[0]
    return step.language == "json" and any(step.expression not in blobs_of(e.document) for e in task.broken)

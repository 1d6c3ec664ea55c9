"""An examination tells whether one query is broken, and if it can't be repaired, why."""

from __future__ import annotations

from collections.abc import Callable

from ..detect.block_pages import stand_in_for
from ..detect.diagnosis import Change, Diagnosis, is_cut_short
from ..detect.in_place import swapped
from ..detect.signs import Sign
from ..evidence.baseline import is_well_known
from ..evidence.task import Example, Task
from ..evidence.templates import has_new_markup
from ..gate.choice import Decision
from ..gate.repairs import repair_from
from ..gate.verdicts import Verdict
from ..queries.blobs import blobs_of
from ..queries.places import class_names
from ..queries.query import Query, rows_of
from ..queries.reader import filled
from ..values.text import kind_of
from . import wrong_values
from .examples import Compared, PageReader
from .locating import place_of
from .outcome import Attempt, Finding, Suggestion, samples_of
from .views import counted, shorten

_ATTEMPTS_REPORTED = 5
_COMMON = 0.2  # often enough filled to be missed, once no page has it
_MOSTLY = 0.5  # of the entries have it, so its loss doesn't become normal by itself
_USUAL = 0.9  # a rarer amount or link may leave all its known pages for good reason, as a sale's price does
_OF_A_PLACE = (Sign.LABEL, Sign.INVALID, Sign.TOLD)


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
            # A repair of swapped dates would go on swapping them if the site went back, and nothing would show it.
            is_hopeless = query.opaque or _has_lost_its_blob(task) or wrong_values.has_a_swapped_date(broken[0].example)
            decision = Decision() if is_hopeless else decide(task)
            if decision.repair:
                samples = samples_of([entry.example for entry in broken])
                return Finding(query, Diagnosis.LAYOUT, decision.repair, decision.evidence, samples=samples, task=task)
            valued = [entry for entry in valued if entry in broken or not _agrees_by_chance(entry, broken)]
            if self._is_a_break(task, decision, broken, valued):
                return self._explain(task, decision, broken, valued)
            if len(broken) == len(valued) and self._has_left_the_site(task, decision, broken):
                finding = self._explain(task, decision, broken, valued)
                finding.last_seen = max(entry.pair.known.seen for entry in broken)
                return finding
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
        if wrong_values.has_slipped_into_a_card(example) or wrong_values.has_a_swapped_date(example):
            return True
        if sign in (Sign.MOVED, Sign.AMOUNT):
            fellows = [other.example for other in self._pages.compare(query) if other.example.known]
            if wrong_values.have_another_scale(fellows):
                return True
            is_masked = example.has_slipped and wrong_values.are_one_text(fellows)
            return is_masked or wrong_values.has_left_its_value(example) or _has_another_currency(example)
        # Prices move, and the old one may linger on the page. Text that is still there, while the query gives
        # other text and the rest of the page has changed, has not moved.
        is_flagged = (bool(self._lost) or sign is Sign.FIELD) and kind_of(example.known[0]) != "number"
        return (is_flagged or sign in _OF_A_PLACE) and all(map(example.shows, example.known[:5]))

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
        """Returns whether the pages show a break, with no repair proved, whatever the rest of the crawl brings."""
        sign = self._snapshot.signs.get(task.query.chain)
        everywhere, suggestion = len(broken) == len(valued), decision.suggestion
        if any(witness.is_proved for witness in decision.witnesses):  # the search has a proof, but not yet its turn
            return True
        is_lost = any(entry.change is Change.LOST for entry in broken)
        if suggestion and not is_lost and not _gives_a_known_value(suggestion, task):
            suggestion = None  # it is no nearer to them than the query still is
        # New words beside a value are how a site says that a thing is sold out, or over.
        if sign is Sign.DOUBT or (suggestion and (suggestion.rule != 3 or task.is_redesigned)):
            return True
        if is_lost:
            redesigned = [entry for entry in valued if entry.example.is_redesigned]
            is_shown = any(_shows_what_it_lost(entry.example) for entry in redesigned if entry in broken)
            if is_shown or (redesigned and all(entry in broken for entry in redesigned)):
                return True
            stand_in = everywhere and _stand_in(broken)
            is_refused = stand_in and stand_in[0] is not Diagnosis.GONE and len({e.pair for e in broken}) > 1
            return everywhere and (bool(is_refused) or task.query.opaque or sign is Sign.TOLD)
        long = [entry.example for entry in valued if len(entry.example.known) > 1] or [e.example for e in valued]
        if len(long) > 1 and all(is_cut_short(example.known, example.current) for example in long):
            return True
        looks_wrong = not all(task.baseline.resembles(v) for entry in broken for v in entry.example.current[:20])
        is_odd = (looks_wrong or sign in _OF_A_PLACE) and (len(broken) > 1 or bool(self._lost))
        is_wrong = suggestion or wrong_values.what_changed(task, broken) or wrong_values.misreading_of(task, broken)
        return everywhere and (is_odd or bool(is_wrong))

    def _has_left_the_site(self, task: Task, decision: Decision, broken: list[Compared]) -> bool:
        """Returns whether a value that every known page has lost is common enough to be missed, if no page has it."""
        query, share = task.query, task.baseline.rate
        if not any(entry.change is Change.LOST for entry in broken):
            return False
        known = [page.values.get(query.chain, []) for page in self._snapshot.known]
        if known and not is_well_known(task.baseline, known) and not _is_more_than_chance(broken):
            return False
        if rows_of(query.chain) and (cells := [cell for own in known for cell in own]):
            share *= sum(map(any, cells)) / len(cells)
        if share >= _USUAL or decision.suggestion:
            return True
        if task.baseline.is_money or task.is_followed or len(broken) < 2:
            return False
        return share >= _MOSTLY or (share >= _COMMON and len(broken) >= 3 and not task.baseline.was_given_up)

    def _explain(self, task: Task, decision: Decision, broken: list[Compared], valued: list[Compared]) -> Finding:
        query, best = task.query, decision.suggestion
        shown = [e for e in broken if best or query.is_rows or _shows_what_it_lost(e.example)]
        unproved = sorted((v for v in decision.unproved if v is not best), key=lambda verdict: -verdict.progress)[
            :_ATTEMPTS_REPORTED
        ]
        attempts = [Attempt("search", str(verdict.proposal.recipe), verdict.reason) for verdict in unproved]
        diagnosis, evidence = self._describe(task, broken, shown)
        is_everywhere = task.overrides and len(broken) == len(valued)
        if task.basis:
            evidence = f"the content is new, so values were told by {task.basis}; {evidence.replace(' known', '')}"
        return Finding(
            *(query, diagnosis, None, evidence, attempts, samples_of([entry.example for entry in broken])),
            misreading=wrong_values.misreading_of(task, broken) if is_everywhere else None,
            task=task,
            suggestion=Suggestion(repair_from(best.candidate), best.reason) if best else None,
        )

    def _describe(self, task: Task, broken: list[Compared], shown: list[Compared]) -> tuple[Diagnosis, str]:
        query = task.query
        if query.opaque:
            return Diagnosis.LAYOUT, "the spider edits the page before this query, so no repair of it can be proved"
        if stand_in := _stand_in(broken):
            return stand_in[0], f"its known pages have lost their values, and the site serves {stand_in[1]}"
        values = [(e.example, v) for e in shown for row in (e.example.rows[:1] or [e.example.known]) for v in row[:1]]
        places = ((value, place_of(value, example.document, query.name)) for example, value in values[:3])
        value, place = next(((value, place) for value, place in places if place), ("", None))
        where = f"; {shorten(value, 80)!r} is now at {place}" * bool(place)
        if change := wrong_values.what_changed(task, broken):
            return Diagnosis.LAYOUT, change + where
        if place or (shown and not query.is_rows):
            evidence = f"{len(shown)} of {len(broken)} known values are still on their pages, but no recipe is proved"
            return Diagnosis.LAYOUT, evidence + where
        evidence = f"none of {len(broken)} known values is on its page any more"
        example, pair = broken[0].example, broken[0].pair
        if example.current:
            was, now = (shorten(values[0], 80) for values in (example.known, example.current))
            return (
                Diagnosis.LAYOUT,
                f"it gives something else for {counted(len(broken), 'known value')}: {was!r} is now {now!r}",
            )
        pattern = next(own.pattern for own in self._snapshot.queries if own.chain == query.chain)  # a task's is cut
        if pattern and broken[0].matches_something:
            return Diagnosis.LAYOUT, f"it still finds text, which the pattern {pattern!r} no longer matches"
        if example.is_redesigned or (not self._keeps_other_values(broken) and not pair.known.is_supplied):
            how = "in new markup and with" if has_new_markup([pair.old], pair.document) else "with"
            return Diagnosis.LAYOUT, f"the page is there, {how} new content, so no known value can prove a repair"
        return Diagnosis.WITHHELD, evidence

    def _keeps_other_values(self, broken: list[Compared]) -> bool:
        """Returns whether the pages are still about the same things, so that just this value is kept from us."""
        others = [other for entry in broken[:5] for other in entry.example.others if other.known and not other.rows]
        if not others:
            return not broken[0].example.rows and not has_new_markup([broken[0].pair.old], broken[0].pair.document)
        return sum(other.known == other.current for other in others) * 2 >= len(others)


def _stand_in(broken: list[Compared]) -> tuple[Diagnosis, str] | None:
    return stand_in_for([(pair.known, pair.document) for pair in dict.fromkeys(entry.pair for entry in broken)])


def _gives_a_known_value(suggestion: Verdict, task: Task) -> bool:
    return any(task.values(suggestion.proposal.recipe, example) == example.known for example in task.broken)


def _is_more_than_chance(broken: list[Compared]) -> bool:
    """Returns whether the page has new markup, or the value is one that a person or a fixture vouches for."""
    pair = broken[0].pair
    return pair.known.pinned or bool(pair.known.fixture) or not class_names(pair.document) <= class_names(pair.old)


def _agrees_by_chance(entry: Compared, broken: list[Compared]) -> bool:
    """Returns whether the query has gone as wrong here as elsewhere, though its value happens to be the known one."""
    example = entry.example
    if entry.change is not Change.SAME or not example.current:
        return False
    if wrong_values.has_a_swapped_date(broken[0].example):
        return swapped(example.known[0]) == example.known[0]
    return broken[0].example.has_slipped and example.has_slipped


def _has_another_currency(example: Example) -> bool:
    return wrong_values.has_another_currency(example) or wrong_values.has_another_currency_beside_it(example)


def _shows_what_it_lost(example: Example) -> bool:
    lost = [value for value in example.known if value not in example.current]
    return any(example.shows(value, in_cards=False) for value in lost[:5])


def _has_lost_its_blob(task: Task) -> bool:
    """Values can only be put back into JSON that the spider still finds."""
    step = task.query.chain[0]
    return step.language == "json" and any(step.expression not in blobs_of(e.document) for e in task.broken)

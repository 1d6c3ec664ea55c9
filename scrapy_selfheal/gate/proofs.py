"""A proof is evidence for a recipe that has passed every veto. Each function here weighs one kind of it."""

from __future__ import annotations

from itertools import islice
from typing import NamedTuple

from ..evidence.context import label_of, names_of, words_in
from ..evidence.rows import share_left_out, values_in
from ..evidence.task import Example
from ..queries.naming import is_meaningful
from ..queries.places import ancestors_within, marks_of, role_of
from ..queries.query import rows_of
from ..values.compare import RESPELLED, alike, bits
from ..values.text import kind_of
from . import weights
from .candidate import Candidate, most
from .newness import is_a_copy
from .sections import leaves_out_a_wrapper

ALONE = "the value turns up there, and nothing else says that this is its place"

_ROWS_WEIGHED = 20


class Evidence(NamedTuple):
    """Evidence has a strength, and a sentence that says what it is."""

    bits: float
    sentence: str


def known_values(candidate: Candidate) -> Evidence:
    evidence, basis = _agreeing_values(candidate), candidate.task.basis
    if not basis:
        return evidence
    return evidence._replace(sentence=f"the content is new; {evidence.sentence.replace(' known', '')}, told by {basis}")


def _agreeing_values(candidate: Candidate) -> Evidence:
    agreeing, task = candidate.agreeing, candidate.task
    if task.query.is_rows:
        rows = [
            values_in(example.rows[old], found[new], example.document)
            for example, found in zip(agreeing, map(candidate.rows, agreeing), strict=True)
            for old, new in candidate.matches(example).items()
        ]
        total = _known_rows(candidate)
        return Evidence(
            bits([value for row in rows for value in row][:100]), f"{len(rows)} of {total} known rows found"
        )
    values = [value for example in agreeing for value in example.known]
    for prefix, suffix in (arguments for name, *arguments in candidate.recipe.transforms if name == "wrap"):
        values = [value.removeprefix(prefix).removesuffix(suffix) for value in values]  # it has not found those
    sentence = f"{len(agreeing)} of {len(candidate.broken)} known values agree"
    if empty := sum(not example.known for example in task.examples):
        sentence += f", {empty} known blanks stay blank"
    return Evidence(bits(values), sentence)


def is_named(candidate: Candidate, by_itself: bool = False) -> bool:
    """Returns whether the page calls the place by the field's name or its old label. A selector's words are free.

    `by_itself` leaves out the names of what holds the place, which its twin would share.
    """
    hints, depth = candidate.task.hints, 0 if by_itself else 1 if candidate.task.is_short else 4
    if candidate.recipe.language == "jmespath":
        return bool(words_in(*candidate.recipe.selector.split(".")[-1 if by_itself else -2 :]) & hints)

    def is_called_so(example: Example) -> bool:
        for place in candidate.places(example)[:1]:
            if example.before and "" != example.before.role.label == role_of(place, example.scope).label:
                return True
            label = label_of(place, example.scope)
            line = (place, *islice(ancestors_within(place, example.scope), depth))
            return bool(words_in(*(n for e in line for n in names_of(e)), label.text if label else "") & hints)
        return False

    return most(is_called_so, candidate.agreeing[: weights.SAMPLE])


def a_name(candidate: Candidate) -> Evidence | None:
    return Evidence(weights.SECOND_KIND, "the page names it so") if is_named(candidate) else None


def the_same_place(candidate: Candidate) -> Evidence | None:
    past, example = candidate.task.past, candidate.task.broken[0]
    is_same = any(past.likeness(place) >= weights.SAME_PLACE for place in candidate.places(example)[:1])
    return Evidence(weights.SECOND_KIND, "it is in the old place") if is_same else None


def the_same_tag(candidate: Candidate) -> Evidence | None:
    """A page has one main heading, and a picture is a picture; a `span` could be anything."""
    old, places = candidate.task.past.element, candidate.places(candidate.agreeing[0])
    is_same = old is not None and any(place.tag == old.tag in ("h1", "img", "time") for place in places[:1])
    return Evidence(0, "it is in the same sort of element") if is_same else None


def a_marked_list(candidate: Candidate) -> Evidence | None:
    """Several values in a row don't turn up by chance, but styling alone may mark out other things on other pages."""
    places = candidate.places(example := candidate.agreeing[0])
    shared = frozenset.intersection(*map(marks_of, places)) if len(places) == len(example.known) > 2 else None
    is_marked = shared is not None and (places[0].tag == "li" or any(map(is_meaningful, shared)))
    return Evidence(0, "it is a list of its own") if is_marked else None


def an_old_copy(candidate: Candidate) -> Evidence | None:
    was_there = most(lambda example: is_a_copy(candidate, example), candidate.sample)
    return Evidence(weights.SECOND_KIND, "healthy pages had it there too") if was_there else None


def a_followed_link(candidate: Candidate) -> Evidence | None:
    """The spider wants only the page that a link leads to, and this link leads to the same one."""
    example = candidate.agreeing[0]
    is_same = candidate.task.is_followed and candidate.score(example) == 1
    is_a_link = all(place.tag in ("a", "link") for place in candidate.places(example))
    return Evidence(weights.SECOND_KIND, "it is a link to the same page") if is_same and is_a_link else None


def blanks_that_match(candidate: Candidate) -> Evidence | None:
    """For a field that may be empty, any two of these tell: a plainly new template, a known blank, several pages."""
    task, agreeing = candidate.task, candidate.agreeing
    signs = (
        task.is_redesigned or not candidate.sample,
        any(not example.known for example in task.examples),
        len(agreeing) >= weights.FEW_PAGES,
    )
    is_exact = len(agreeing) > 1 and all(candidate.score(example) == 1 for example in agreeing)
    return Evidence(0, "it is empty where the field was") if is_exact and sum(signs) > 1 else None


def the_old_query(candidate: Candidate) -> Evidence | None:
    is_it = candidate.is_the_old_query and candidate.is_one_of_many_renames
    return Evidence(weights.ENOUGH_IF_CONSTANT, "it is the old query with new names") if is_it else None


def a_count_that_moved(candidate: Candidate) -> Evidence | None:
    """A total is equal on every page. It steers the spider and fills no field, and its key still names it."""
    task, recipe = candidate.task, candidate.recipe
    is_a_count = task.query.json_type == "number" and not task.query.fields and not rows_of(task.query.chain)
    is_alone = is_a_count and all(e.hidden_copies(e.known[0]) == 1 for e in candidate.agreeing[: weights.SAMPLE])
    is_it = is_alone and recipe.language == "jmespath" and is_named(candidate, by_itself=True)
    return Evidence(weights.ENOUGH_IF_CONSTANT, "it is the only such count, and is named so") if is_it else None


SECOND_KINDS = (
    the_old_query,
    a_count_that_moved,
    a_name,
    a_followed_link,
    the_same_place,
    an_old_copy,
    the_same_tag,
    a_marked_list,
    blanks_that_match,
)


def shortcoming(candidate: Candidate) -> str:
    """Returns why the evidence falls short of proof, or nothing if it doesn't."""
    task, agreeing, changed = candidate.task, candidate.agreeing, len(candidate.differing)
    strength = known_values(candidate).bits
    if task.is_a_guess:
        return f"the content is new, and {task.basis} can't prove it"
    if task.query.is_rows:
        return "too few known rows are among its rows" if strength < weights.ENOUGH_FOR_ROWS else ""
    values = {value for example in agreeing for value in example.known}
    is_on_held_pages_too = any(alike([*values], held[:1]) for held in candidate.held)
    is_constant = len(values) == 1 and (len(agreeing) > 1 or (is_on_held_pages_too and not is_named(candidate)))
    needed = weights.ENOUGH_IF_CONSTANT if is_constant else weights.ENOUGH
    needed += weights.ENOUGH * max(0, changed + 1 - len(agreeing))
    is_inexact = all(candidate.score(example) < RESPELLED for example in agreeing)
    is_weak = len(agreeing) == 1 or is_inexact or (task.baseline.rate < 1 and task.is_short)
    if strength >= needed and not is_weak:
        return ""
    second = next(filter(None, (kind(candidate) for kind in SECOND_KINDS)), None)
    if strength + (second.bits if second else 0) < needed or changed > 1 == len(agreeing):
        return "so few, short or alike values could agree by chance"
    return "" if second else ALONE


def penalty(candidate: Candidate) -> float:
    """Returns the cost of evidence that is good but not perfect."""
    task, agreeing, held = candidate.task, candidate.agreeing, candidate.held
    given = [found for found in held if found]
    blank = (len(held) - len(given)) / max(1, len(held))
    if task.query.is_rows:
        return _penalty_of_rows(candidate) + 3 * blank
    scores, baseline = [*map(candidate.score, agreeing)], task.baseline
    cost = weights.INEXACT * (1 - sum(scores) / len(scores)) + weights.EDITED * (min(scores) < RESPELLED)
    cost += weights.MOVED * len(candidate.differing) / len(candidate.broken)
    odd = sum(not baseline.resembles(found[0]) for found in given if task.single or baseline.is_rigid)
    blank *= baseline.rate**2
    cost += weights.BLANK_WHEN_HELD * (blank + odd / 2 / max(1, len(held))) + (blank * len(held) > 0.9)
    is_mixed = any(
        (task.single and len(found) > 1) or baseline.kind not in (None, kind_of(found[0])) for found in given
    )
    repeats = len(given) > 2 and all(alike(given[0], found) for found in given)
    is_stuck = repeats and len({tuple(example.known) for example in task.broken}) > 1
    return cost + weights.MIXED_WHEN_HELD * (is_mixed + is_stuck)


def _known_rows(candidate: Candidate) -> int:
    """Returns how many there are. Those that have moved on are sought on several pages, and count once."""
    is_seen = not candidate.task.basis
    lists = {id(e.before.scope) if e.before and is_seen else id(e): e.rows for e in candidate.broken}
    return sum(map(len, lists.values()))


def _penalty_of_rows(candidate: Candidate) -> float:
    total = _known_rows(candidate)
    kept = sum(len(candidate.matches(example)) for example in candidate.broken)
    extra = sum(max(0, len(candidate.rows(e)) - len(e.rows)) for e in candidate.broken if not e.some_rows)
    left_out = [
        share_left_out(example.rows[old], candidate.rows(example)[new], example.document)
        for example in candidate.agreeing
        for old, new in islice(candidate.matches(example).items(), _ROWS_WEIGHED)
    ]
    cost = weights.MISSING_ROWS * (total - kept + extra) / total + weights.PART_OF_A_ROW * sum(left_out) / len(left_out)
    cost += weights.INNER_ROW * leaves_out_a_wrapper(candidate)
    supplied = [example for example in candidate.agreeing if example.some_rows]
    return cost + (1 / len(candidate.rows(supplied[0])) if supplied else 0)  # of a person's few rows, the fuller list

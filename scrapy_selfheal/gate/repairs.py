"""This module makes a repair of a recipe, by recording what held wherever the recipe was proved."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ..evidence.task import PageOrRow, Task
from ..queries.naming import is_generated
from ..queries.places import HEADINGS, caption_of, class_names, heading_of, letters, line_marks, marks_of, nearest_marks
from ..queries.recipe import Recipe
from ..queries.repair import Repair, currencies_by, heading_letters, outlines_of, pieces_in
from ..queries.transforms import DATES
from ..values.text import MONEY, spaces_in, tidy
from . import weights
from .candidate import Candidate
from .proofs import is_named
from .sections import is_a_listing


def repair_from(candidate: Candidate, rivals: Sequence[Recipe] = ()) -> Repair:
    task = candidate.task
    repair = Repair(
        task.query.chain,
        candidate.recipe,
        overrides=task.overrides,
        single=task.single,
        links=task.links,
        json_type=task.query.json_type,
        old_classes=_old_classes(candidate),
        marks=(marks := _marks(candidate)),
        headings=_headings(candidate) if is_a_listing(task) else None,
        has_one_section=_has_one_section(candidate),
        is_bare=any(not marks_of(place) for place in candidate.places(candidate.agreeing[0])[:1])
        if candidate.agreeing
        else False,
        build_classes=_build_classes(candidate) if any(map(is_generated, marks)) else (),
    )
    if task.query.is_rows:
        return repair
    known = [value for spot in (*task.earlier, *task.broken) for value in getattr(spot, "known", spot.current)]
    is_a_number = task.baseline.kind == "number" and not task.baseline.has_codes
    joins_more = candidate.recipe.read == "text" and not task.query.takes_inner_text
    joins_more = joins_more and all(name not in DATES for name, *_ in candidate.recipe.transforms)
    right = _right_places(task) if task.overrides else set()
    is_sharp = all(_outlines(example) - right for example in candidate.agreeing)  # or it is respelled in its place
    return replace(
        repair,
        kind=task.baseline.kind,
        is_a_price=task.is_a_price,
        frame=task.frame,
        rivals=tuple(rivals),
        has_no_letters=is_a_number and bool(known) and not any(map(letters, (*known, *task.baseline.shapes))),
        caption=_caption(candidate) if task.single and task.is_short else None,
        spaces=_spaces(task) if task.baseline.kind == "number" or task.baseline.is_money else ("", ""),
        most_pieces=_most_pieces(candidate) if task.single and task.is_short and joins_more else 0,
        currencies=_currencies(candidate),
        outside_cards=task.single and not task.past.role.in_a_card,
        right_places=tuple(sorted(right)[: weights.OLD_CLASSES]) if is_sharp else (),
        wrong_places=tuple(sorted(wrong_places(task))[: weights.OLD_CLASSES]) if task.overrides else (),
    )


def wrong_places(task: Task) -> set[str]:
    """Returns the outlines of the places that the query has slipped to."""
    return {o for example in task.broken if example.has_slipped for o in _outlines(example)} - _right_places(task)


def _right_places(task: Task) -> set[str]:
    return {outline for spot in task.earlier for outline in _outlines(spot)}


def _outlines(spot: PageOrRow) -> set[str]:
    return outlines_of(spot.places, spot.scope)


def _caption(candidate: Candidate) -> str | None:
    """Returns None where it differs from page to page. One other caption on held pages may be another field's."""

    def captions(spots: Sequence[PageOrRow]) -> set[str]:
        return {letters(caption_of(place, spot.scope)) for spot in spots for place in candidate.places(spot)}

    if len(proved := captions(candidate.agreeing)) != 1:
        return None
    values = {letters(other.current[0]) for e in candidate.sample for other in e.others if other.current} - {""}
    is_a_heading = any(place.tag in HEADINGS for place in candidate.places(candidate.agreeing[0]))  # it needs none
    is_content = is_a_heading or proved <= values or len(captions(candidate.task.held) - proved - {""}) > 1
    return None if is_content else proved.pop()


def _marks(candidate: Candidate) -> tuple[str, ...]:
    """Returns the marks that its places share, without those that held pages show to vary with the content.

    A class that the old query asks for stays, since it left out what lacks that class too.
    """
    task, is_listing = candidate.task, is_a_listing(candidate.task)
    places = [place for example in candidate.agreeing for place in candidate.places(example)]
    if not places or not (task.single or is_listing):
        return ()
    shared = frozenset.intersection(*map(line_marks if is_listing else nearest_marks, places))
    held = {nearest_marks(place) for spot in task.held for place in candidate.places(spot)[:1]}
    lasting = {mark for mark in shared if mark in task.asked_for or sum(mark not in marks for marks in held) < 2}
    return tuple(sorted(shared if is_listing else lasting))


def _has_one_section(candidate: Candidate) -> bool:
    """A list that the page names is the field's under any heading. Other markup may be used again for another list."""
    lists = [places for example in candidate.agreeing if (places := candidate.places(example))]
    if candidate.task.single or not lists or (is_named(candidate) and not is_a_listing(candidate.task)):
        return False
    return all(heading_of(places[0]) is heading_of(places[-1]) for places in lists)


def _currencies(candidate: Candidate) -> tuple[str, ...] | None:
    steps = {name: arguments for name, *arguments in candidate.recipe.transforms}
    adds_one = MONEY.search("".join(steps.get("wrap", ()))) and not steps.get("number", [""])[0]
    seen = {currencies_by(place) for example in candidate.agreeing for place in candidate.places(example)[:1]}
    return seen.pop() if adds_one and len(seen) == 1 else None


def _most_pieces(candidate: Candidate) -> int:
    return max((pieces_in(place) for example in candidate.agreeing for place in candidate.places(example)), default=0)


def _headings(candidate: Candidate) -> tuple[str, ...]:
    ends = (p for e in candidate.agreeing for p in (*candidate.places(e)[:1], *candidate.places(e)[-1:]))
    return tuple(sorted({"", *map(heading_letters, ends)}))


def _build_classes(candidate: Candidate) -> tuple[str, ...]:
    pages = [class_names(example.document) for example in candidate.agreeing]
    generated = sorted(filter(is_generated, set.intersection(*pages)))
    return _some(generated) if len(generated) > weights.FEW_PAGES else ()


def _spaces(task: Task) -> tuple[str, str]:
    """Returns the spaces of the old values, which the known values have lost and the spider's cleaning may need."""
    texts = [(place.text or "", spot.current[0]) for spot in task.earlier if spot.current for place in spot.places[:1]]
    found = [spaces_in(text) for text, value in texts if tidy(text) == value]
    between, elsewhere = (set[str]().union(*(spaces[at] for spaces in found)) for at in (0, 1))
    return between.pop() if len(between) == 1 else "", elsewhere.pop() if len(elsewhere) == 1 else ""


def _some(names: list[str]) -> tuple[str, ...]:
    return tuple(names[:: max(1, len(names) // weights.OLD_CLASSES)])


def _old_classes(candidate: Candidate) -> tuple[str, ...]:
    examples = [example for example in candidate.sample if example.is_redesigned]
    then = [class_names(example.before.document) for example in examples if example.before]
    gone = set.intersection(*then).difference(*(class_names(example.document) for example in examples)) if then else ()
    return _some(sorted(gone))

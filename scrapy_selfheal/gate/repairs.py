"""Makes a repair of a recipe, by recording what held wherever the recipe was proved."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ..evidence.naming import is_generated
from ..evidence.task import Spot, Task
from ..queries.places import caption_of, class_names, letters, marks_of
from ..queries.recipe import Recipe
from ..queries.repair import Repair, outlines_of
from . import weights
from .candidate import Candidate, most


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
    )
    if task.query.is_rows:
        return repair
    known = [value for spot in (*task.earlier, *task.broken) for value in getattr(spot, "known", spot.current)]
    is_a_number = task.baseline.kind == "number" and not task.baseline.has_codes
    right = _right_places(task) if task.overrides else set()
    is_sharp = all(_outlines(example) - right for example in candidate.agreeing)  # or it is respelled in its place
    return replace(
        repair,
        kind=task.baseline.kind,
        is_a_price=task.is_a_price,
        rivals=tuple(rivals),
        has_no_letters=is_a_number and bool(known) and not any(map(letters, (*known, *task.baseline.shapes))),
        caption=_caption(candidate) if task.single and task.is_short else None,
        marks=_marks(candidate) if task.single else (),
        outside_cards=task.single and not task.past.role.in_a_card,
        right_places=tuple(sorted(right)[: weights.OLD_CLASSES]) if is_sharp else (),
        wrong_places=tuple(sorted(wrong_places(task))[: weights.OLD_CLASSES]) if task.overrides else (),
    )


def wrong_places(task: Task) -> set[str]:
    """Returns the outlines of the places that the query has slipped to."""
    return {o for example in task.broken if example.has_slipped for o in _outlines(example)} - _right_places(task)


def _right_places(task: Task) -> set[str]:
    return {outline for spot in task.earlier for outline in _outlines(spot)}


def _outlines(spot: Spot) -> set[str]:
    return outlines_of(spot.places, spot.scope)


def _caption(candidate: Candidate) -> str | None:
    """Returns None where it differs from page to page. One other caption on held pages may be another field's."""

    def captions(spots: Sequence[Spot]) -> set[str]:
        return {letters(caption_of(place, spot.scope)) for spot in spots for place in candidate.places(spot)}

    proved = captions(candidate.agreeing)
    values = {letters(other.current[0]) for e in candidate.sample for other in e.others if other.current} - {""}
    is_content = len(proved) != 1 or proved <= values or len(captions(candidate.task.held) - proved - {""}) > 1
    return None if is_content else proved.pop()


def _marks(candidate: Candidate) -> tuple[str, ...]:
    """Returns the lasting marks of its place, without those that other pages show to come and go."""
    proved = [marks_of(place) for example in candidate.agreeing for place in candidate.places(example)]
    held = [marks_of(place) for spot in candidate.task.held for place in candidate.places(spot)]
    lasting = [mark for mark in frozenset.intersection(*proved) if not is_generated(mark)] if proved else []
    is_well_seen = len(proved) + len(held) >= weights.FEW_PAGES
    return tuple(sorted(m for m in lasting if is_well_seen and not most(lambda marks, m=m: m not in marks, held)))  # type: ignore[misc]


def _old_classes(candidate: Candidate) -> tuple[str, ...]:
    examples = [example for example in candidate.sample if example.is_redesigned]
    then = [class_names(example.before.document) for example in examples if example.before]
    gone = set.intersection(*then).difference(*(class_names(example.document) for example in examples)) if then else ()
    return tuple(sorted(gone)[:: max(1, len(gone) // weights.OLD_CLASSES)])

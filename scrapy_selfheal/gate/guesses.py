"""A guess is a recipe for a field that has no known value. It can't be proved, but it may be worth suggesting."""

from __future__ import annotations

from ..evidence.task import PageOrRow
from .candidate import Candidate
from .vetoes import gives_another_type


def flaw_of_a_guess(candidate: Candidate) -> str:
    """Returns why its values are implausible, or nothing if they aren't."""
    task = candidate.task
    if gives_another_type(candidate):
        return "it gives another type than the old query did"
    spots: list[PageOrRow] = [*task.broken, *(spot for spot in task.held if not spot.current)]
    given = [found for spot in spots if (found := candidate.found(spot))]
    if not given or len(given) * 2 < len(spots) * task.baseline.rate:
        return "it finds nothing on most pages"
    if task.query.is_rows:
        return ""
    if not all(task.baseline.resembles(found[0]) for found in given):
        return "what it finds is unlike the field's values"
    if task.single and any(len(found) > 1 for found in given):
        return "it finds several values where the field has one"
    is_constant = len(given) > 2 and len({tuple(found) for found in given}) == 1
    return "it finds the same text on every page" if is_constant else ""

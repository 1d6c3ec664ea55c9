"""A verdict says how one run went on one site. This module imports nothing of ours, so that `status` starts fast."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import pairwise
from statistics import median
from typing import Literal, NamedTuple

State = Literal["problem", "not judged", "fine"]

_WORST_FIRST: tuple[State, ...] = ("problem", "not judged", "fine")
_GAPS_OF_A_SCHEDULE = 4
_SHORTEST_SCHEDULE = 600  # seconds; runs that are closer together are a person trying things out
_UNEVEN = 4  # times the usual gap, which allows for a weekend


class Verdict(NamedTuple):
    """A verdict is fine, a problem with its cause, or not judged."""

    state: State
    cause: str = ""  # a diagnosis
    reason: str = ""

    def __str__(self) -> str:
        return f"{self.cause or self.state}: {self.reason}" if self.reason else self.state


FINE = Verdict("fine")


def worst_of(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=lambda verdict: _WORST_FIRST.index(verdict.state), default=FINE)


def next_is_overdue_at(ends: Sequence[float]) -> float:
    """Returns the time by which another run should have ended, or 0 if these runs keep to no schedule."""
    gaps = [gap for earlier, later in pairwise(sorted(ends)) if (gap := later - earlier) >= _SHORTEST_SCHEDULE]
    if len(gaps) < _GAPS_OF_A_SCHEDULE:
        return 0
    usual = median(gaps)
    longest = max(gap for gap in gaps if gap <= usual * _UNEVEN)
    is_a_schedule = sum(usual / 1.5 <= gap <= usual * 1.5 for gap in gaps) >= len(gaps) * 0.7
    return max(ends) + longest + usual if is_a_schedule else 0

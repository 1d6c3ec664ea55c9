"""This module lays out a spider's charts: its items, and each field's fill rate, with one point for each run."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ..store.incidents import Outcome
from ..store.runs import Run

_LEFT, _RIGHT, _TOP, _BOTTOM = 44, 292, 9, 71  # of the plot, as the template draws its grid


class Point(NamedTuple):
    """A point is one run in one chart."""

    x: float
    y: float
    time: float
    text: str
    mark: str  # healed, broken, empty or nothing
    incident: str


class Chart(NamedTuple):
    """A chart has its points, the lines that join them, and the labels of its scale from the top down."""

    name: str
    points: list[Point]
    lines: list[str]
    scale: tuple[str, str, str]


def charts(runs: Sequence[Run], outcomes: Iterable[Outcome]) -> list[Chart]:
    """`runs` are oldest first. An incident belongs to the first run that ended after it."""
    during, ends = defaultdict[int, list[Outcome]](list), [run.time for run in runs]
    for outcome in outcomes:
        during[bisect_left(ends, outcome.time)].append(outcome)
    names = [*dict.fromkeys(name for run in runs for name in run.summary.fills)]
    most = max([2, *(run.summary.delivered + run.summary.delivered % 2 for run in runs)])

    def chart(name: str, top: float, value_of: Callable[[Run], float | None], is_own: Callable[[str], bool]) -> Chart:
        points, lines = [], [""]
        for at, run in enumerate(runs):
            x = _LEFT + (_RIGHT - _LEFT) * (at / (len(runs) - 1) if len(runs) > 1 else 0.5)
            value = value_of(run)
            y = _BOTTOM - (_BOTTOM - _TOP) * (value or 0) / top
            marks = [("broken", own.id) for own in during[at] if any(map(is_own, own.escalated))]
            marks += [("healed", own.id) for own in during[at] if any(map(is_own, own.healed))]
            mark, incident = marks[0] if marks else ("empty" * (value is None), "")
            text = "no items" if value is None else f"{value:.0%}" if top == 1 else f"{value:,}"
            points.append(Point(round(x, 1), round(y, 1), run.time, text, mark, incident))
            lines += [""] if value is None else [f"{lines.pop()}{x:.1f},{y:.1f} "]
        scale = ("100%", "50%", "0") if top == 1 else (_short(top), _short(top / 2), "0")
        return Chart(name, points, [line for line in lines if line], scale)

    def of_a_field(name: str) -> Chart:
        def rate(run: Run) -> float | None:
            return run.summary.fills.get(name, 0) if run.summary.items else None

        return chart(name, 1, rate, lambda own: own.partition(".")[0] == name)

    # Trouble that is no field's, such as a pager's or a block, shows in the number of items.
    items = chart("Items", most, lambda run: run.summary.delivered, lambda own: own.partition(".")[0] not in names)
    return [items, *map(of_a_field, names)] if runs else []


def _short(number: float) -> str:
    return (
        f"{number / 1e6:.3g}M" if number >= 999_500 else f"{number / 1e3:.3g}k" if number >= 1e4 else f"{number:,.0f}"
    )

"""This module compares what a query gave on a known page with what it gives there now."""

from __future__ import annotations

import math
from enum import StrEnum

from ..evidence.baseline import Baseline
from ..queries.query import Query
from ..queries.reader import Cells, filled
from ..values.amounts import amount_of
from ..values.compare import agreement
from ..values.text import fold, kind_of, shape_of

_CUT = 0.67
_LONG_TEXT = 40


class Diagnosis(StrEnum):
    """A diagnosis is the cause that an incident names."""

    LAYOUT = "layout"
    ABSENT = "absent"
    WITHHELD = "withheld"
    BLOCKED = "blocked"
    GONE = "gone"
    MOVED = "moved"
    OUTAGE = "outage"
    ERROR = "error"
    SHORTFALL = "shortfall"
    UNKNOWN = "unknown"


class Change(StrEnum):
    """A change is how a query's result on a known page differs from what it was."""

    SAME = "same"
    DRIFTED = "drifted"  # another value of the same sort
    ODD = "odd"  # something that this query doesn't usually give
    LOST = "lost"


def change_in(query: Query, baseline: Baseline, known: list[str], now: list[str]) -> Change:
    """Of one row's values, or the document's."""
    if not known:
        return Change.DRIFTED if now else Change.SAME
    if not now:
        return Change.LOST
    if query.is_rows:
        return Change.SAME if len(now) == len(known) else Change.DRIFTED
    shown = slice(1 if query.first_only else None)
    if is_cut_short(known[shown], now[shown]) or is_rescaled(known[0], now[0]):
        return Change.ODD
    if agreement(now[shown], known[shown], query.use):
        return Change.SAME
    if query.first_only:
        is_odd = len(set(now)) > 1 == len(set(known)) and baseline.most <= 1
    else:
        is_odd = not len(known) / 2 < len(now) < len(known) * 2
    if kind_of(now[0]) != kind_of(known[0]) or not len(known[0]) / 3 < len(now[0]) < len(known[0]) * 3:
        is_odd = True
    if baseline.is_rigid and not {*map(shape_of, now[shown])} <= {*map(shape_of, known[shown]), *baseline.shapes}:
        is_odd = True
    return Change.ODD if is_odd else Change.DRIFTED


def is_cut_short(known: list[str], now: list[str]) -> bool:
    """Returns whether a list or a long text is now only its own beginning, or a small part of itself."""
    if len(known) > 1:
        return len(now) <= len(known) * _CUT and set(now) <= set(known)
    ours, theirs = fold(known[0]), fold(now[0])
    return len(now) == 1 and len(ours) > _LONG_TEXT and len(theirs) <= len(ours) * _CUT and theirs[:-10] in ours


def is_rescaled(known: str, now: str) -> bool:
    """As when an amount comes in cents."""
    was, amount = amount_of(known), amount_of(now)
    if not was or not amount:
        return False
    return any(math.isclose(was * scale, amount) for scale in (100, 0.01))


def change_on_page(query: Query, baseline: Baseline, known: Cells, now: Cells) -> Change:
    """A quick look that doesn't match rows to one another."""
    then_filled, now_filled = [cell for cell in known if any(cell)], [cell for cell in now if any(cell)]
    if then_filled and now and len(now_filled) / len(now) <= len(then_filled) / len(known) / 2:
        return Change.LOST
    return change_in(query, baseline, filled(then_filled[:1]), filled(now_filled[:1]))

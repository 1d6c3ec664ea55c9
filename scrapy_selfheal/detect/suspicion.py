"""Whether one query's result on a page is unusual enough to ask the known pages about."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum

from ..evidence.baseline import Baseline, leading_values
from ..queries.query import Query
from ..queries.reading import Cells
from ..queries.values import kind_of, shape_of

_SETTLED = 30  # pages, before sizes and lengths are trusted
_RARE_ENOUGH = 1e-6  # the chance of a run of misses that is worth a check


class Sign(StrEnum):
    MISSING = "finds nothing"
    RUN = "has found nothing for an unusually long run"
    STRANGER = "finds nothing, and new markup holds something like its value"
    GAPS = "finds nothing in some rows"
    SEVERAL = "finds several values where it found one"
    SHAPE = "finds a value of another shape"
    SIZE = "finds far more or less than usual"
    DOUBT = "has a repair that is in doubt"
    FIELD = "feeds a field that new items lack"


@dataclass
class Run:
    """Misses since the last hit. They stay out of the rate until they are explained, or a break would excuse itself."""

    misses: int = 0
    excused: int = 0  # checks that found nothing wrong; each doubles the next run's allowance

    def is_too_long(self, rate: float, pages: float, chance: float = _RARE_ENOUGH) -> bool:
        chance_of_a_miss = (pages * (1 - rate) + 1) / (pages + 2)
        return bool(chance_of_a_miss ** (self.misses / 2**self.excused) < chance)


def sign_of_a_miss(baseline: Baseline, run: Run) -> Sign | None:
    if not baseline.hits:
        return None
    if baseline.hits == baseline.pages:
        return Sign.MISSING
    return Sign.RUN if run.is_too_long(baseline.rate, baseline.pages) else None


def sign_of_a_hit(query: Query, baseline: Baseline, cells: Cells) -> Sign | None:
    if not baseline.hits:
        return None
    settled = baseline.hits >= _SETTLED
    for cell in cells:
        count = len(cell) - cell.count("")
        if not count:
            if not baseline.has_gaps:
                return Sign.GAPS
        elif query.first_only:
            if count > 1 and baseline.most == 1 and len(set(cell) - {""}) > 1:
                return Sign.SEVERAL
        elif settled and (count * 2 <= baseline.fewest or (count > baseline.most * 3 < len(set(cell)))):
            return Sign.SIZE
    for value in () if query.is_rows else leading_values(cells):
        if _has_a_new_shape(value, baseline):
            return Sign.SHAPE
        if settled and not baseline.shortest / 2 < len(value) < baseline.longest * 2:
            return Sign.SIZE
    return None


def _has_a_new_shape(value: str, baseline: Baseline) -> bool:
    shapes = baseline.shapes
    if baseline.is_rigid:
        return baseline.hits >= 2 * len(shapes) ** 2 and shape_of(value) not in shapes
    return shapes == ["text"] and baseline.hits >= _SETTLED and shape_of(value) != "text" and kind_of(value) != "text"

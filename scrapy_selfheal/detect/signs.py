"""This module tells whether one query's result on a page is unusual enough to ask the known pages about."""

from __future__ import annotations

import re
from dataclasses import dataclass
from enum import StrEnum

from ..evidence.baseline import MOST_LABELS, Baseline, size_of, watched_values
from ..queries.former import has_a_lower_price_beside, is_struck, may_have_struck_text
from ..queries.query import Chain, Query
from ..queries.reader import Cells, Reader
from ..values.amounts import amount_of
from ..values.text import kind_of, shape_of
from .back_off import allowance

_SETTLED = 30  # pages, before sizes and lengths are trusted
_ONE = {1}
_NUMBERS = ["number"]
_TEXT = ["text"]
_FORMER_NAME = re.compile(r"(?i)(?:^|_)(?:list|regular|was|old|original|former|before|rrp|msrp|compare)(?:_|price|$)")
_LEAP = 5
LONG_TEXT = 60
_ROWS_AS_GOOD = 8
_SMALL = 0.85
_DEFICIT = 3
_BY_CHANCE = 40  # times the unevenness: a deficit that chance reaches very seldom
_RARE_ENOUGH = 1e-6  # the chance of a run of misses that is worth a check


class Sign(StrEnum):
    """A sign is the reason why a query is suspect on a page."""

    MISSING = "finds nothing"
    RUN = "has found nothing for an unusually long run"
    STRANGER = "finds nothing, and new markup holds something like its value"
    GAPS = "finds nothing in some rows"
    SEVERAL = "finds several values where it found one"
    SHAPE = "finds a value of another shape"
    SIZE = "finds far more or less than usual"
    AMOUNT = "finds a far larger or smaller number than ever"
    SHRUNK = "has found less than usual for a long run"
    LABEL = "picks by position, and finds a value under another label"
    INVALID = "finds a value that the field's schema refuses"
    CHANGED = "finds nothing, or something odd, on a known page"
    MOVED = "finds another value on a known page, in another sort of place or in another order"
    LASTING = "has gone on finding nothing"
    FORMER = "takes what looks like a former price"
    TOLD = "may not give the values that a person supplied"
    DOUBT = "has a repair that is in doubt"
    FIELD = "feeds a field that new items lack"


Signs = dict[Chain, Sign]


@dataclass
class Run:
    """A run is the misses since the last hit.

    They stay out of the rate until explained, or a break would excuse itself.
    """

    misses: int = 0
    excused: int = 0  # checks that found nothing wrong
    deficit: float = 0  # by how much the latest hits fell short of the usual size, summed
    small: int = 0  # the pages of that sum

    def is_too_long(self, rate: float, pages: float, chance: float = _RARE_ENOUGH) -> bool:
        chance_of_a_miss = (pages * (1 - rate) + 1) / (pages + 2)
        return bool(chance_of_a_miss ** (self.misses / allowance(self.excused)) < chance)


def sign_of_a_miss(baseline: Baseline, run: Run) -> Sign | None:
    if not baseline.hits:
        return None
    if baseline.hits == baseline.pages:
        return Sign.MISSING
    return Sign.RUN if run.is_too_long(baseline.rate, baseline.pages) else None


def sign_of_a_hit(query: Query, baseline: Baseline, cells: Cells, closely: bool = False) -> Sign | None:
    if not baseline.hits:
        return None
    first = cells[0]
    if query.first_only and len(cells) == 1 == len(first) and first[0]:  # the commonest case by far
        return _sign_of_a_value(first[0], baseline, 1)
    if sign := _sign_of_the_counts(query, baseline, cells):
        return sign
    for value in () if query.is_rows else watched_values(cells, closely, query.first_only):
        if sign := _sign_of_a_value(value, baseline, len(cells)):
            return sign
    return None


def _sign_of_the_counts(query: Query, baseline: Baseline, cells: Cells) -> Sign | None:
    if query.first_only and {*map(len, cells)} == _ONE and [""] not in cells:
        return None
    for cell in cells:
        count = len(cell) - cell.count("")
        if not count:
            if not baseline.has_gaps:
                return Sign.GAPS
        elif query.first_only:
            if count > 1 and baseline.most == 1 and len(set(cell) - {""}) > 1:
                return Sign.SEVERAL
        elif baseline.hits >= _SETTLED and (count < baseline.fewest or count > baseline.most * 3 < len(set(cell))):
            return Sign.SIZE
    return None


def _sign_of_a_value(value: str, baseline: Baseline, rows: int) -> Sign | None:
    shapes, settled = baseline.shapes, baseline.hits >= _SETTLED
    if shapes == _TEXT:
        if settled and shape_of(value) != "text" and kind_of(value) != "text":
            return Sign.SHAPE
    elif (
        "text" not in shapes
        and shape_of(value) not in shapes
        and baseline.is_rigid
        and baseline.hits >= 2 * len(shapes) ** 2 - 1
    ):
        return Sign.SHAPE
    if settled and not baseline.shortest < len(value) * 2 < baseline.longest * 4:
        return Sign.SIZE
    if (
        baseline.kinds == _NUMBERS
        and baseline.largest
        and not baseline.has_codes
        and (settled or rows >= _ROWS_AS_GOOD)
    ):
        amount = abs(amount_of(value) or 0)
        if amount and not baseline.smallest / _LEAP < amount < baseline.largest * _LEAP:
            return Sign.AMOUNT
    return None


def has_shrunk(query: Query, baseline: Baseline, cells: Cells, run: Run) -> bool:
    """Counts the page into the run. No single page shows that texts or lists have become half as long."""
    if baseline.hits < _SETTLED or query.is_rows:
        return False
    run.deficit = max(0, run.deficit + _SMALL - size_of(cells) / (baseline.typical_size or 1))
    run.small = run.small + 1 if run.deficit else 0
    return run.deficit >= max(_DEFICIT, _BY_CHANCE * baseline.unevenness) * allowance(run.excused)


def has_another_label(baseline: Baseline, label: str) -> bool:
    return (
        3 * len(baseline.labels) ** 2 <= baseline.hits
        and 0 < len(baseline.labels) <= MOST_LABELS
        and label not in baseline.labels
    )


def asks_for_a_former_price(query: Query) -> bool:
    """Returns whether the name of its field says that the spider wants the price before a reduction."""
    return any(_FORMER_NAME.search(name) for name in query.fields)


def former_prices(reader: Reader, query: Query) -> Cells | None:
    """Returns None unless the query takes a former price, and no other query reads the lower one beside it.

    Otherwise it returns the rows in which the query matches the present price too, and takes the wrong one of the two.
    """
    values = reader.reading.values
    cells = values[query.chain]
    if max(map(len, cells), default=0) <= 1 and not may_have_struck_text(reader.document):
        return None
    rows = [
        (at, cell)
        for at, ((scope, _), cell) in enumerate(zip(reader.found(query.chain), cells, strict=True))
        for place in reader.places(query, scope)
        if is_struck(place) or (len(cell) > 1 and has_a_lower_price_beside(place))
    ]

    def is_read_by_another(at: int, cell: list[str]) -> bool:
        theirs = (other[at][:1] for chain, other in values.items() if chain != query.chain and len(other) == len(cells))
        prices = (amount_of(value) for own in theirs for value in own if shape_of(value) == shape_of(cell[0]))
        return any(price and price < (amount_of(cell[0]) or 0) for price in prices)

    rows = [(at, cell) for at, cell in rows if cell and not is_read_by_another(at, cell)]
    return [cell for _, cell in rows if len(set(cell)) > 1] if rows else None

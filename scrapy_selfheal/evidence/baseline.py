"""This module learns what one query usually gives on healthy pages."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from ..queries.reader import Cells
from ..values.amounts import amount_of
from ..values.text import MONEY, THOUSANDS, Kind, kind_of, shape_of

MOST_SHAPES = 6  # a field with more has no shape to speak of
MOST_LABELS = 2
SAMPLE = 16  # usual pages, of which one is learnt from in full
_MEMORY = 2000  # pages; older ones fade, so that the rate follows the site
_CODE = re.compile(r"[A-Za-z]*\d+[A-Za-z]+\d[A-Za-z\d]*")
_ROWS_SAMPLED = 4
_MOST_WATCHED = 300
_ENOUGH = 3
_WELL_KNOWN = 200


def watched_values(cells: Cells, closely: bool, first_only: bool = False) -> list[str]:
    """Returns every value of a page that is watched closely, and else those at the start and the end."""
    rows = cells[:_MOST_WATCHED] if closely else cells[:_ROWS_SAMPLED] + cells[_ROWS_SAMPLED:][-1:]
    if closely and not first_only:
        return [value for cell in rows for value in cell if value][:_MOST_WATCHED]
    firsts = [value for cell in rows if cell and (value := cell[0] or next(filter(None, cell), ""))]
    return firsts if first_only else firsts + [value for value in cells[0][1:][-1:] if value]


def size_of(cells: Cells) -> int:
    return sum(map(len, cells[0]))


def is_well_known(baseline: Baseline, known: list[Cells]) -> bool:
    """Returns whether enough pages or rows had the value for its absence to mean anything. One may have by chance."""
    has_many = any(sum(map(any, cells)) >= _ENOUGH or (cells and len(cells[0]) >= _ENOUGH) for cells in known)
    return baseline.hits >= _ENOUGH or has_many


@dataclass
class Baseline:
    """A baseline is how often a query matches, how many values it gives, and what they look like."""

    pages: float = 0
    hits: float = 0
    fewest: int = 0  # values in a row that has any
    most: int = 0  # distinct ones
    shortest: int = 0
    longest: int = 0
    has_gaps: bool = False  # some rows of a page lack the value
    shapes: list[str] = field(default_factory=list)
    kinds: list[Kind] = field(default_factory=list)
    smallest: float = 0  # amount, zero aside
    largest: float = 0
    typical_size: float = 0  # characters in the first row, as a slow average
    unevenness: float = 0  # the variance of that size, as a share of its square
    has_codes: bool = False  # such as "a97f3", so that its numbers are no amounts
    thousands: str = ""  # the mark that divides them, once seen
    takes_former_values: bool = False
    predates_a_repair: bool = False  # it has not matched since, so it may be broken and not just absent
    was_given_up: bool = False  # in this crawl or an earlier one, and it has not matched since
    labels: list[str] = field(default_factory=list)

    @property
    def rate(self) -> float:
        return self.hits / self.pages if self.pages else 0

    @property
    def kind(self) -> Kind | None:
        """The kind of every value so far, where that tells a wrong one apart."""
        if self.kinds == ["number"]:  # one title may be "1984"
            return "number" if self.hits >= 3 or any(map(MONEY.search, self.shapes)) else None
        return "url" if self.kinds == ["url"] else None

    @property
    def is_money(self) -> bool:
        return bool(self.shapes) and all(map(MONEY.search, self.shapes))

    @property
    def is_rigid(self) -> bool:
        return len(self.shapes) <= MOST_SHAPES and "text" not in self.shapes

    def learn_misses(self, count: int) -> None:
        self.pages += count

    @property
    def is_steady(self) -> bool:
        """Well known, and never yet missing."""
        return self.hits == self.pages > _WELL_KNOWN

    def learn(self, cells: Cells, thoroughly: bool = True, pages: int = 1, first_only: bool = False) -> None:
        """Takes in a page on which the query gave something. It may stand for several `pages`."""
        self.pages += pages
        self.hits += pages
        if self.pages > _MEMORY:
            self.pages /= 2
            self.hits /= 2
        if self.hits > _WELL_KNOWN and not thoroughly and pages == 1 and int(self.hits) % SAMPLE:
            return
        for cell in cells:
            count = len(cell) - cell.count("")
            if not count:
                self.has_gaps = True
                continue
            self.fewest = min(self.fewest or count, count)
            if count > self.most:
                self.most = max(self.most, len(set(cell) - {""}))
        size, weight = size_of(cells), 1 / min(self.hits, _WELL_KNOWN)
        self.typical_size += (size - self.typical_size) * weight
        self.unevenness += (min(1, (size / (self.typical_size or 1) - 1) ** 2) - self.unevenness) * weight
        for value in watched_values(cells, thoroughly, first_only):
            self.has_codes = self.has_codes or _CODE.fullmatch(value) is not None
            if self.kinds in ([], ["number"]) and (amount := abs(amount_of(value) or 0)):
                self.smallest, self.largest = min(self.smallest or amount, amount), max(self.largest, amount)
                if amount >= 1000 and (grouped := THOUSANDS.search(value)):
                    self.thousands = grouped[0]
            self.shortest = min(self.shortest or len(value), len(value))
            self.longest = max(self.longest, len(value))
            if len(self.shapes) <= MOST_SHAPES and (shape := shape_of(value)) not in self.shapes:
                self.shapes.append(shape)
            if "text" not in self.kinds and (kind := kind_of(value)) not in self.kinds:
                self.kinds.append(kind)

    def learn_label(self, label: str) -> None:
        if label not in self.labels and len(self.labels) <= MOST_LABELS:
            self.labels.append(label)

    def resembles(self, value: str) -> bool:
        """Returns whether a value could be one of this query's, loosely."""
        if self.is_rigid:
            return shape_of(value) in self.shapes
        is_of_its_kind = kind_of(value) in self.kinds or len(self.kinds) > 1
        return is_of_its_kind and self.shortest / 4 <= len(value) <= self.longest * 4

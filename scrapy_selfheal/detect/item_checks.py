"""This module watches a callback's items for fields that stop being filled, and for items that stop coming."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from .back_off import allowance
from .signs import Run

ITEMS = "the items"  # stands among the fields, and is filled by each page that gives any

_SHORTEST_RUN = 3
_RARE_ENOUGH = 1e-4
_MOST_FIELDS = 200
_MEMORY = 5000
_ENOUGH_TO_COMPARE = 20
_CONTAINERS = (list, tuple, dict, set)


def is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value or value.isspace()
    return value is None or (isinstance(value, _CONTAINERS) and not value)


class Fill:
    """A fill counts how often one field of the items has a value."""

    def __init__(self, items: float = 0, filled: float = 0) -> None:
        """The counts are those of earlier crawls."""
        self.earlier_rate = filled / items if items else 0
        self._earlier = min(items, _MEMORY)  # they fade, so that the rate follows the site
        self.run = Run()
        self.judged = 0  # how much of the run a check has already seen
        self.hits = self.gaps = 0  # in this crawl
        self.compared = False

    @property
    def items(self) -> float:
        """Without the run of gaps that is not yet explained."""
        return self._earlier + self.hits + self.gaps - self.run.misses

    @property
    def filled(self) -> float:
        return self._earlier * self.earlier_rate + self.hits

    def note(self, is_filled: bool) -> None:
        if is_filled:
            self.hits += 1
            self.run.misses = self.judged = 0
        else:
            self.gaps += 1
            self.run.misses += 1

    def is_short(self, coverage: float) -> bool:
        """Over the whole crawl, against earlier ones or against the user's rule."""
        seen = self.hits + self.gaps
        if not self.hits:
            return bool(seen and (self.earlier_rate > 0.5 or coverage))
        return seen >= _ENOUGH_TO_COMPARE and self.hits / seen < max(self.earlier_rate / 2, coverage)


class Fills:
    """The fills of a callback are one for each field, and one for whether its pages give items at all."""

    def __init__(self, counts: Mapping[str, Collection[float]] | None = None) -> None:
        self.fields = {name: Fill(*count) for name, count in (counts or {}).items()}
        self.pages = self.fields.pop(ITEMS, Fill())
        self.unnamed: set[str] = set()  # since the spider was edited, no item has had these keys

    @property
    def all(self) -> dict[str, Fill]:
        return self.fields | {ITEMS: self.pages}

    @property
    def in_use(self) -> dict[str, Fill]:
        """These are all but the fields that an edit has taken out of the items."""
        return {name: fill for name, fill in self.all.items() if not (name in self.unnamed and fill.gaps)}

    def count(self, item: Mapping[str, Any], required: Collection[str]) -> None:
        fields = self.fields
        if self.unnamed:
            self.unnamed -= {*item, *required}
        if (required or not item.keys() <= fields.keys()) and len(fields) < _MOST_FIELDS:
            fields |= {name: Fill() for name in (*item, *required) if name not in fields and isinstance(name, str)}
        for name, fill in fields.items():
            value = item.get(name)
            if not value or (type(value) is str and value.isspace()) or fill.run.misses:
                fill.note(not is_blank(value))
            else:  # as `note` would, without the calls
                fill.hits += 1

    def is_hollow(self, item: Mapping[str, Any]) -> bool:
        """Returns whether an item of the usual sort lacks a usual field, or half of its own."""
        usual = [name for name, fill in self.fields.items() if fill.filled > fill.items / 2]
        if self.fields and not item.keys() <= self.fields.keys():  # the spider's own note of the page, perhaps
            return False
        return any(is_blank(item.get(name)) for name in usual) or sum(map(is_blank, item.values())) * 2 >= len(item)

    def take_lapsed(self, coverage: Mapping[str, float], closing: bool, eager: bool = False) -> list[str]:
        """Fields missing from the items since the last call. `eager` is for a trip by the user's own monitor."""
        lapsed = []
        for name, fill in self.in_use.items():
            run = fill.run
            if closing and not fill.compared and not run.excused and fill.is_short(coverage.get(name, 0)):
                is_lapsed = fill.compared = True
            elif run.misses <= fill.judged:
                continue
            elif not fill.filled:
                is_lapsed = coverage.get(name, 0) == 1 and run.misses >= _SHORTEST_RUN
            elif eager:
                is_lapsed = run.misses >= allowance(run.excused)
            else:
                is_unlikely = run.is_too_long(fill.filled / fill.items, fill.items, _RARE_ENOUGH)
                is_lapsed = run.misses >= _SHORTEST_RUN and is_unlikely
            if is_lapsed:
                fill.judged = run.misses
                lapsed.append(name)
        return lapsed

    def excuse(self, name: str) -> None:
        fill = self.all[name]
        fill.run = Run(0, fill.run.excused + 1)
        fill.judged = 0

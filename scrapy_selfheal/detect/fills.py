"""Watches a callback's items for fields that stop being filled."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from .suspicion import Run

_SHORTEST_RUN = 3
_RARE_ENOUGH = 1e-4
_MOST_FIELDS = 200
_MEMORY = 5000


def is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value or value.isspace()
    return value is None or (isinstance(value, list | tuple | dict | set) and not value)


@dataclass
class Fill:
    items: float = 0
    filled: float = 0
    run: Run = field(default_factory=Run)
    judged: int = 0  # how much of the run a check has already seen


class Fills:
    def __init__(self, counts: Mapping[str, Collection[float]] | None = None) -> None:
        self.fields = {name: Fill(*count) for name, count in (counts or {}).items()}  # type: ignore[arg-type]

    def count(self, item: Mapping[str, Any], required: Collection[str]) -> bool:
        """Takes in an item, and says whether it lacks a field that others had or that it must have."""
        if len(self.fields) < _MOST_FIELDS:
            for name in (*item, *required):
                if name not in self.fields:
                    self.fields[name] = Fill()
        lacks = False
        for name, fill in self.fields.items():
            if is_blank(item.get(name)):
                fill.run.misses += 1
                lacks = lacks or bool(fill.filled) or name in required
                continue
            fill.items += fill.run.misses + 1
            fill.filled += 1
            fill.run.misses = fill.judged = 0
            if fill.items > _MEMORY:
                fill.items, fill.filled = fill.items / 2, fill.filled / 2
        return lacks

    def take_lapsed(self, required: Collection[str], closing: bool, eager: bool = False) -> list[str]:
        """Fields missing from the items since the last call. `eager` is for a trip by the user's own monitor."""
        lapsed = []
        for name, fill in self.fields.items():
            run = fill.run
            if run.misses <= fill.judged:
                continue
            if not fill.filled:
                is_lapsed = name in required and (closing or run.misses >= _SHORTEST_RUN)
            elif eager:
                is_lapsed = run.misses >= 4**run.excused
            else:
                is_unlikely = run.is_too_long(fill.filled / fill.items, fill.items, _RARE_ENOUGH)
                is_lapsed = run.misses >= _SHORTEST_RUN and is_unlikely
            if is_lapsed:
                fill.judged = run.misses
                lapsed.append(name)
        return lapsed

    def excuse(self, name: str) -> None:
        fill = self.fields[name]
        fill.items += fill.run.misses
        fill.run = Run(0, fill.run.excused + 1)
        fill.judged = 0

"""This module proposes selectors for the rows of a listing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from ..evidence.index import Leaf
from ..evidence.task import Example, Proposal, Task
from ..queries.page import Element
from ..queries.places import ancestors_within
from ..queries.recipe import Recipe
from ..values.compare import bits
from ..values.text import is_url
from .paths import paths_for
from .renaming import renamed_selectors
from .selectors import selectors_for
from .sightings import Sighting, sight

_ROWS_SAMPLED = 6
_VALUES_OF_A_ROW = 4
_HEIGHT = 6  # from a row's link up to the row


def propose_rows(task: Task, example: Example) -> Iterator[Proposal]:
    """A row is an element, or a JSON object, that holds as much of one known row as any does."""
    counts = Counter(value for row in example.rows for value in set(row))
    fruitful = 0
    for row in example.rows[:: max(1, len(example.rows) // _ROWS_SAMPLED)]:
        telling = sorted({value for value in row if counts[value] == 1}, key=lambda v: (-bits([v]), v))
        places = [[s.place for s in sight(v, example, False) if _is_as_known(s, v)] for v in telling[:_VALUES_OF_A_ROW]]
        holders = _holders([[p for p in found if not isinstance(p, Leaf)] for found in places], example)
        for leaf in (place for place in (places or [[]])[0] if isinstance(place, Leaf)):
            yield from _json_rows(leaf, task) if task.query.chain[-1].is_json or not holders else ()
        for height, element in holders:
            own = selectors_for(element, example.scope, task, len(example.rows) > 1)
            for language, text, cost in (*renamed_selectors(element, task), *own):
                yield Proposal(Recipe(language, text, "node"), cost + 0.1 * height)
        fruitful += any(places)
        if fruitful == 2:
            return


def _is_as_known(sighting: Sighting, value: str) -> bool:
    return not sighting.transforms or is_url(value)


def _holders(places: list[list[Element]], example: Example) -> list[tuple[int, Element]]:
    held: Counter[Element] = Counter()
    for elements in places:
        held.update({outer for element in elements for outer in (element, *ancestors_within(element, example.scope))})
    fullest = [element for element, count in held.items() if count == max(held.values())]
    parents = {element.getparent() for element in fullest}
    innermost = [element for element in fullest if element not in parents][:3]
    return [
        (height, outer)
        for element in innermost
        for height, outer in enumerate((element, *ancestors_within(element, example.scope)))
        if height < _HEIGHT
    ]


def _json_rows(leaf: Leaf, task: Task) -> Iterator[Proposal]:
    read = "node" if task.query.chain[-1].is_json else "row"
    for depth in range(1, len(leaf.path)):
        for language, text, cost in paths_for(leaf.source, leaf.path[:depth], task.hints, many=True):
            yield Proposal(Recipe(language, text, read, leaf.source), cost - 0.3 * depth)

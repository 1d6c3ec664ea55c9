"""A candidate is a proposed recipe, run on a task's pages as far as the gate asks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

from ..evidence.renames import MANY_RENAMES, align
from ..evidence.rows import match_rows
from ..evidence.task import Example, PageOrRow, Task
from ..queries.editing import edited
from ..queries.page import Element, Node, is_element
from ..queries.query import Read
from ..queries.recipe import Recipe
from ..values.compare import EDITED, RESPELLED, agreement, same_link
from ..values.links import form_of, page_key, without_fragment
from ..values.text import fold, is_url, shape_of
from . import weights

T = TypeVar("T")


def most(test: Callable[[T], object], things: Iterable[T]) -> bool:
    results = [bool(test(thing)) for thing in things]
    return sum(results) * 2 > len(results)


class Candidate:
    """A candidate remembers what one recipe finds on each page, since many checks ask for the same."""

    def __init__(self, task: Task, recipe: Recipe) -> None:
        self.task = task
        self.recipe = recipe
        self.query = task.query
        self._found: dict[PageOrRow, list[str]] = {}
        self._scores: dict[Example, float] = {}

    def found(self, spot: PageOrRow) -> list[str]:
        if spot not in self._found:
            is_rows = self.query.is_rows
            self._found[spot] = ["row"] * len(self.rows(spot)) if is_rows else self.task.values(self.recipe, spot)
        return self._found[spot]

    def places(self, spot: PageOrRow) -> list[Element]:
        """Returns the elements that its values come from."""
        elements = [node for node in spot.select(self.recipe) if is_element(node)]
        if self.recipe.first or self.task.single:
            return next(([element] for element in elements if self.recipe.extract([element], spot.document)), [])
        return elements

    def rows(self, spot: PageOrRow) -> list[Node]:
        return self.recipe.extract(spot.select(self.recipe), spot.document)

    def matches(self, example: Example) -> dict[int, int]:
        """Returns the position of each known row among its rows."""
        rows, cache = self.rows(example), example.document.cache
        key = (example, *map(id, rows))  # many recipes find the very same rows
        if key not in cache:
            cache[key] = match_rows(example.row_keys, rows, example.document)
        matches: dict[int, int] = cache[key]
        return matches

    def score(self, example: Example) -> float:
        """Returns how well what it finds agrees with what is known, from 0 to 1."""
        if example not in self._scores:
            is_rows = self.query.is_rows
            self._scores[example] = bool(self.matches(example)) if is_rows else self._agreement(example)
        return self._scores[example]

    def _agreement(self, example: Example) -> float:
        known, found = example.known, self.found(example)
        score = 1 if self.leads_to(found, known, example) else agreement(found, known, self.query.use)
        if 0 < score < RESPELLED and len(known) == 1 and example.shows(known[0]):
            return 0  # the value was not edited, so this is another text
        if score == 1 or len(known) == 1 or not found or self.query.use == "joined":
            return score
        if fold(found[0]) == f"1{fold(known[0])}":
            return 0  # no edit: the recipe takes in the list's numbering too
        text, members = fold("".join(found)), set(map(fold, found))
        if score < RESPELLED and most(lambda value: fold(value) not in members and example.shows(value), known[:10]):
            return 0  # nor were these
        if len(found) < len(known) and any(example.shows(value) for value in known if fold(value) not in text):
            return 0
        return score or (EDITED - 0.05 if self._has_churned(example) else 0)

    def leads_to(self, found: list[str], known: list[str], example: Example) -> bool:
        """Returns whether these are links to the known pages, one for one."""
        if len(found) != len(known) or not known or not is_url(known[0]):
            return False
        base, old_base = example.document.base_url, (example.before or example).document.base_url
        # Known links that differ only in their fragments are told apart by nothing else.
        every = {value for other in self.task.examples for value in other.known}
        if any("#" in link for link in known) and len({*map(without_fragment, every)}) * 2 <= len(every):
            return False
        pairs = zip(found, known, strict=True)
        if self.task.links or (self.task.is_followed and not form_of(known[0])):  # so the spider resolves them
            return all(page_key(base, ours) == page_key(old_base, theirs) for ours, theirs in pairs)
        return all(same_link(ours, theirs, base, old_base) for ours, theirs in pairs)

    def _has_churned(self, example: Example) -> bool:
        """Returns whether it finds the known list, after some entries left the page and others came."""
        known, found = example.known, self.found(example)
        kept = set(known) & set(found)
        if len(kept) < max(3, len(known) / 5) or abs(len(found) - len(known)) > len(known) / 4:
            return False
        if self.query.use == "processed" and {*map(shape_of, found)} != {*map(shape_of, known)}:
            return False
        return Read.INDEXED not in self.query.reads and not any(map(example.shows, set(known) - kept))

    @cached_property
    def is_the_old_query(self) -> bool:
        """This tells whether it is the spider's own query with other names, and so keeps that query's habits."""
        return any(
            edited(self.query, names) == replace(self.recipe, first=False, struck=False) for names in self._renames
        )

    @property
    def is_one_of_many_renames(self) -> bool:
        """This tells whether several names changed at once. One alone may be a state, such as sold out."""
        return any(len(names) >= MANY_RENAMES for names in self._renames)

    @property
    def _renames(self) -> list[Mapping[str, str]]:
        pages = ((e.before.document, e.document) for e in self.task.broken[:2] if e.before and not self.task.basis)
        return [self.task.renames, *(align([old], [new], by_order=True).names for old, new in pages)]

    @property
    def leads_on_from_each_page(self) -> bool:
        """This tells whether it is a pager that several pages prove, so that the listing has not merely shrunk."""
        targets = {example.known[0] for example in self.agreeing}
        return self.task.is_a_pager and not self.task.intact and len(targets) >= weights.FEW_PAGES

    @cached_property
    def broken(self) -> list[Example]:
        """The broken examples on which it would be asked."""
        return [example for example in self.task.broken if self.task.acts_on(example)]

    @cached_property
    def agreeing(self) -> list[Example]:
        return [example for example in self.broken if self.score(example)]

    @cached_property
    def differing(self) -> list[Example]:
        return [example for example in self.broken if not self.score(example)]

    @cached_property
    def sample(self) -> list[Example]:
        """A few of the agreeing examples, of those whose old markup is known."""
        spread = self.agreeing[:: max(1, len(self.agreeing) // weights.SAMPLE)]
        return [example for example in spread[: weights.SAMPLE] if example.before]

    @cached_property
    def held(self) -> list[list[str]]:
        """What it finds on each held spot where it would be asked."""
        return [self.found(spot) for spot in self.task.held if self.task.acts_on(spot)]


def neighbours(example: Example) -> list[Example]:
    """Returns the same spot for each other query that read another element than this one's."""
    assert example.before
    own = {outer for place in example.before.places[:1] for outer in (*place.iter(), *place.iterancestors())}
    return [o for o in example.others if not (o.before and o.before.places and o.before.places[0] in own)]

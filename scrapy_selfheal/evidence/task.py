"""One broken query with its evidence: what a proposer works from, and what the gate judges by."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property

from ..queries.former import is_struck
from ..queries.nodes import values_of
from ..queries.page import Document, Node
from ..queries.query import Query
from ..queries.recipe import Recipe
from ..queries.shortcuts import last_mark
from ..queries.values import fold
from .baseline import Baseline
from .context import Past, in_a_card, words_in
from .expectations import Expectation
from .index import Index
from .naming import has_a_generated_name

_FEW = 6  # matches, which are enough to show that a recipe gives several values


@dataclass(frozen=True, eq=False)
class Spot:
    """A page as it is now, or one row of it."""

    document: Document
    scope: Node
    current: list[str]  # what the query gives there

    @property
    def url(self) -> str:
        return self.document.page.url

    @property
    def index(self) -> Index:
        return Index.of(self.document, self.scope)

    def select(self, recipe: Recipe) -> list[Node]:
        """Remembered, as many recipes differ only in how they read."""
        key = (id(self.scope), recipe.language, recipe.selector, recipe.source, recipe.struck)
        if key not in self.document.cache:
            is_of_a_page = recipe.language == "css" and self.scope is self.document.root
            mark = last_mark(recipe.selector) if is_of_a_page else None
            among = self.index.marked_by(mark) if mark else None
            self.document.cache[key] = recipe.select(self.scope, self.document, among)
        found: list[Node] = self.document.cache[key]
        return found


@dataclass(frozen=True, eq=False)
class Example(Spot):
    """A spot whose right values are known."""

    known: list[str]
    rows: list[list[str]] = field(default_factory=list)  # for a query of rows, the values in each
    blanks: bool = False  # the query also gave blank strings, which shift positions in its list
    some_rows: bool = False  # of the page's are known, not all

    def shows(self, value: str, in_cards: bool = True) -> bool:
        """Whether the value is still on the page, whole and not struck through."""
        needle, index = fold(value), self.index
        elements = index.elements(needle, len(needle)) + index.owners(needle, len(needle))
        if any(not is_struck(found) and (in_cards or not in_a_card(found, self.scope)) for found in elements):
            return True
        return bool(index.attributes(needle, len(needle)) or index.leaves(needle, len(needle)))


@dataclass(frozen=True)
class Task:
    query: Query
    baseline: Baseline
    examples: list[Example]
    held: list[Spot] = field(default_factory=list)
    healthy: list[Spot] = field(default_factory=list)
    past: Past = field(default_factory=Past)
    overrides: bool = False  # the query still matches, wrongly
    expected: Expectation = field(default_factory=Expectation)

    @cached_property
    def hints(self) -> frozenset[str]:
        """Words that a sound recipe may well have in it."""
        return words_in(*self.query.fields, *(step.expression for step in self.query.chain)) | self.past.words

    @cached_property
    def single(self) -> bool:
        one_each = all(len(example.known) <= 1 for example in self.examples) and self.baseline.most <= 1
        return self.query.first_only or (one_each and self.query.use != "list" and not self.query.is_rows)

    @cached_property
    def broken(self) -> list[Example]:
        return [example for example in self.examples if example.known and example.known != example.current]

    @property
    def is_a_price(self) -> bool:
        """A present one, not a former one."""
        return self.single and self.baseline.is_money and not (self.past.struck or self.past.beside_a_lower_price)

    @property
    def links(self) -> bool:
        return self.query.links

    def values(self, recipe: Recipe, spot: Spot) -> list[str]:
        """Where one is wanted and the recipe gives many, only enough to show that."""
        found = spot.select(recipe)
        if len(found) > _FEW and self.single and self.query.use in ("first", "processed"):
            some = self._read(recipe, found[:_FEW], spot)
            if len(set(map(fold, some))) > 1:
                return some
        return self._read(recipe, found, spot)

    def _read(self, recipe: Recipe, found: list[Node], spot: Spot) -> list[str]:
        return [value for value in values_of(recipe.extract(found, spot.document), self.links) if value]

    def for_proposer(self) -> Task:
        """Keeps back a third of three or more examples, so that the gate has some that no proposer has seen."""
        if len(self.broken) < 3:
            return self
        kept_back = self.broken[2::3]
        hidden = {id(example.scope) for example in kept_back}
        return replace(
            self,
            examples=[example for example in self.examples if example not in kept_back],
            held=[spot for spot in self.held if id(spot.scope) not in hidden],
        )


@dataclass(frozen=True)
class Proposal:
    recipe: Recipe
    cost: float = 0  # lower for what a careful person would rather write
    named: bool = False  # a label or a name in it speaks of the field
    source: str = ""  # the part of the page that it reads; proposals of one source are no check on one another

    @property
    def fragile(self) -> bool:
        """Whether it leans on names that the site's next build may change."""
        return has_a_generated_name(self.recipe.selector)

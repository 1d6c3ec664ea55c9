"""A task is one broken query with its evidence: what a proposer works from, and what the gate judges by."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..queries.former import is_struck
from ..queries.naming import has_a_generated_name
from ..queries.nodes import values_of
from ..queries.page import Document, Element, Node, is_element
from ..queries.places import Role, in_a_card, role_of
from ..queries.query import Query, Step, rows_of
from ..queries.recipe import Recipe
from ..queries.shortcuts import last_mark
from ..values.compare import LONG
from ..values.dates import readings
from ..values.text import fold, load_json
from .baseline import Baseline
from .context import OldElement, words_in
from .expectations import Expectation
from .index import Index, leaves_of
from .templates import is_of_a_kind, is_redesigned

_SHORT = 3  # words, which is enough for a name or an amount with its unit
_FEW = 6  # matches, which are enough to show that a recipe gives several values


@dataclass(frozen=True, eq=False)
class PageOrRow:
    """This is a page, or one row of it, with what a query gives there. The code calls it a spot for short."""

    document: Document
    scope: Node
    current: list[str]  # what the query gives there
    nodes: list[Node] = field(default_factory=list, kw_only=True, repr=False)  # as the query gives them
    find_places: Callable[[], list[Element]] = field(default=list, kw_only=True, repr=False)

    @property
    def url(self) -> str:
        return self.document.page.url

    @property
    def index(self) -> Index:
        return Index.of(self.document, self.scope)

    @cached_property
    def places(self) -> list[Element]:
        """The elements that the query reads there."""
        return self.find_places()

    @cached_property
    def role(self) -> Role:
        return role_of(self.places[0], self.scope) if self.places else Role()

    def select(self, recipe: Recipe) -> list[Node]:
        """Returns what the recipe selects. It is remembered, as many recipes differ only in how they read."""
        key = (id(self.scope), recipe.language, recipe.selector, recipe.source, recipe.struck, recipe.read == "row")
        if key not in self.document.cache:
            is_of_a_page = recipe.language == "css" and self.scope is self.document.root
            mark = last_mark(recipe.selector) if is_of_a_page else None
            among = self.index.marked_by(mark) if mark else None
            self.document.cache[key] = recipe.select(self.scope, self.document, among)
        found: list[Node] = self.document.cache[key]
        return found

    def holders(self, value: str) -> list[Element]:
        """Returns the elements that show the value, and nothing else."""
        needle = fold(value)
        return self.index.elements(needle, len(needle)) + self.index.owners(needle, len(needle))

    def shows(self, value: str, in_cards: bool = True) -> bool:
        """Returns whether the value is on the page, whole and not struck through."""
        if any(not is_struck(e) and (in_cards or not in_a_card(e, self.scope)) for e in self.holders(value)):
            return True
        if value[:1] in "{[" and (texts := [text for _, text in leaves_of(load_json(value)) if len(text) > _SHORT]):
            sample = texts[:: max(1, len(texts) // _FEW)]  # data is still there if its values are, in whatever form
            return sum(bool(self.holders(text) or self.hidden_copies(text)) for text in sample) * 2 > len(sample)
        return self.hidden_copies(value) > 0

    def times_shown(self, value: str) -> int:
        """Returns how many texts outside cards, or how many values of a JSON spot, are this value."""
        if not is_element(self.scope):
            return self.hidden_copies(value)
        return sum(not in_a_card(owner, self.scope) for owner in self.index.owners(fold(value), len(fold(value))))

    def hidden_copies(self, value: str) -> int:
        """Returns how often the value stands in attributes and embedded data."""
        needle = fold(value)
        return len(self.index.attributes(needle, len(needle))) + len(self.index.leaves(needle, len(needle)))


@dataclass(frozen=True, eq=False)
class Example(PageOrRow):
    """An example is a page or row whose right values are known."""

    known: list[str]
    rows: list[list[str]] = field(default_factory=list)  # for a query of rows, the values in each
    row_keys: list[list[str]] = field(default_factory=list)  # of those, the ones that tell rows apart
    blanks: bool = False  # the query also gave blank strings, which shift positions in its list
    some_rows: bool = False  # of the page's are known, not all
    find_before: Callable[[], PageOrRow | None] = field(default=lambda: None, kw_only=True, repr=False)
    find_others: Callable[[], list[Example]] = field(default=list, kw_only=True, repr=False)

    @cached_property
    def before(self) -> PageOrRow | None:
        """The same spot while it was healthy. None where a person gave the values, and no query ever did."""
        return self.find_before()

    @cached_property
    def others(self) -> list[Example]:
        """The same spot, for each query that feeds another field."""
        return self.find_others()

    @property
    def is_redesigned(self) -> bool:
        return self.before is not None and is_redesigned(self.before.document, self.document)

    @cached_property
    def has_slipped(self) -> bool:
        """This tells whether the query now reads another sort of place than it did."""
        if not (self.places and self.before and self.before.places):
            return False
        then, now = self.before.role, self.role
        if now.in_a_card > then.in_a_card or (then.label and now.label != then.label) or now.is_former > then.is_former:
            return True
        return not all(is_of_a_kind(place, self.before.places) for place in self.places)

    def shows_in_its_role(self, value: str) -> bool:
        """Returns whether the value is on the page, and the page says of it only what it said before."""
        then = self.before.role if self.before else Role()
        if not (holders := self.holders(value)):
            return self.shows(value)
        return any(role_of(holder, self.scope) in (then, then._replace(label="")) for holder in holders)


@dataclass(frozen=True)
class Task:
    """A task holds the examples of one query, the held and recent pages, and what is known of its use."""

    query: Query
    baseline: Baseline
    examples: list[Example]
    held: list[PageOrRow] = field(default_factory=list)
    healthy: list[PageOrRow] = field(default_factory=list)  # of recent pages
    past: OldElement = field(default_factory=OldElement)
    overrides: bool = False  # the query still matches, wrongly
    expected: Expectation = field(default_factory=Expectation)
    find_earlier: Callable[[], list[PageOrRow]] = field(default=list, repr=False)
    fallbacks: Sequence[Step] = ()  # other selectors that the source has for the field, which may never have run
    feeds_a_flag: bool = False  # an item's true or false may rest on whether it finds anything
    has_a_repair: bool = False  # that is in force, and that a new one would answer ahead of
    basis: str = ""  # what tells its examples' values, where the content is new and no crawl has seen them
    is_a_guess: bool = False  # that basis is too weak for a proof
    is_circular: bool = False  # that basis reads the very place that a recipe will
    is_rebuilt: bool = False  # the frame of those pages is new
    other_values: frozenset[str] = frozenset()  # that the field has had, on pages of another sort
    renames: Mapping[str, str] = field(default_factory=dict)  # of classes and ids, if its values come from those
    frame: tuple[
        str, ...
    ] = ()  # if its values are what the spider's pattern cuts out, the texts that it needs around them

    @cached_property
    def earlier(self) -> list[PageOrRow]:
        """The spots of every known page as it was, each with its known values."""
        return self.find_earlier()

    @cached_property
    def hints(self) -> frozenset[str]:
        """Words that a sound recipe may well have in it."""
        return words_in(*self.query.fields, *(step.expression for step in self.query.chain)) | self.past.words

    @cached_property
    def asked_for(self) -> frozenset[str]:
        """These are the classes that the old query may name, written as marks."""
        return frozenset(f".{name}" for step in self.query.chain for name in re.findall(r"[\w-]+", step.expression))

    @cached_property
    def single(self) -> bool:
        one_each = all(len(example.known) <= 1 for example in self.examples) and self.baseline.most <= 1
        return self.query.first_only or (one_each and self.query.use != "list" and not self.query.is_rows)

    @cached_property
    def broken(self) -> list[Example]:
        return [example for example in self.examples if example.known and example.known != example.current]

    @cached_property
    def intact(self) -> list[Example]:
        """The examples on which the query still reads the sort of place that it did, whatever the value."""
        working = (example for example in self.examples if example.known and example.current)
        return [example for example in working if example.known == example.current or not self.overrides]

    @cached_property
    def is_redesigned(self) -> bool:
        return self.is_rebuilt or sum(example.is_redesigned for example in self.broken) * 2 > len(self.broken)

    @cached_property
    def is_short(self) -> bool:
        """This tells whether its values are of a sort that another field may have too, such as amounts or names."""
        values = [value for example in self.broken for value in example.known]
        is_a_value = not self.query.is_rows and not self.links and self.baseline.kind != "url"
        return is_a_value and all(len(fold(v)) < LONG and sum(map(str.isalpha, v.split())) <= _SHORT for v in values)

    @cached_property
    def reads_struck_text(self) -> bool:
        """This tells whether the old query gave such text: as its value, or in its list on any known page."""
        listed = () if self.single or self.query.is_rows else (p for spot in self.earlier for p in spot.places)
        return self.past.role.struck or any(map(is_struck, listed))

    @property
    def is_a_price(self) -> bool:
        """This tells whether it is a present price, not a former one."""
        return self.single and self.baseline.is_money and not self.past.role.is_former

    @property
    def links(self) -> bool:
        return self.query.links

    @property
    def is_followed(self) -> bool:
        """This tells whether it gives addresses that the spider requests."""
        return self.links or (self.baseline.kind == "url" and not self.query.fields and not self.feeds_a_flag)

    @property
    def is_a_pager(self) -> bool:
        """This tells whether it gives one address to request from a page, and so puts in no value."""
        return self.is_followed and self.query.first_only and not rows_of(self.query.chain)

    @cached_property
    def old_values(self) -> frozenset[str]:
        """These are the first values that it gave on healthy pages."""
        return frozenset((*self.other_values, *(spot.current[0] for spot in self.earlier if spot.current)))

    @cached_property
    def date_forms(self) -> list[str]:
        """These are the forms that write every old value, if the field is a date."""
        language = next((spot.document.language for spot in (*self.earlier, *self.examples)), "")
        forms: set[str] | None = None
        for value in self.old_values:
            own = {form for form, _ in readings(value, language)}
            if not (forms := own if forms is None else forms & own):
                break
        return sorted(forms or ())

    def acts_on(self, spot: PageOrRow) -> bool:
        """Returns whether a repair would be asked there."""
        return self.overrides or not spot.current

    def values(self, recipe: Recipe, spot: PageOrRow) -> list[str]:
        """Returns what the recipe gives. Where one value is wanted and it gives many, only enough to show that."""
        found = spot.select(recipe)
        if len(found) > _FEW and self.single and self.query.use in ("first", "processed"):
            some = self._read(recipe, found[:_FEW], spot)
            if len(set(map(fold, some))) > 1:
                return some
        values = self._read(recipe, found, spot)
        return values[:1] if self.single and len(set(map(fold, values))) == 1 else values

    def _read(self, recipe: Recipe, found: list[Node], spot: PageOrRow) -> list[str]:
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
    """A proposal is a recipe that someone offers to the gate."""

    recipe: Recipe
    cost: float = 0  # lower for what a careful person would rather write
    source: str = ""  # the part of the page that it reads; proposals of one source are no check on one another

    @property
    def fragile(self) -> bool:
        """This tells whether it leans on names that the site's next build may change."""
        return has_a_generated_name(self.recipe.selector)

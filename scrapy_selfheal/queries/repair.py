"""A repair is a proved recipe that answers one query."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

from ..values.compare import alike
from ..values.text import MONEY, Kind, fold, kind_of, load_json, respaced
from .former import has_a_lower_price_beside
from .naming import is_generated
from .nodes import elements_read, json_type, value_of, values_of
from .page import Document, Element, Node, is_element, text_of
from .places import caption_of, class_names, heading_of, in_a_card, letters, line_marks, outline_of
from .query import Chain, rows_of
from .recipe import Recipe

_AT_EACH_END = 3  # of a list, the places that stand for all


class Answer(NamedTuple):
    """An answer is what a repair gives in one place, or why it gives nothing."""

    nodes: list[Node]
    doubt: str = ""  # why the repair withheld what it found
    places: Sequence[Node] = ()  # that the nodes were read from


@dataclass(frozen=True)
class Repair:
    """A repair is a recipe, with what its proof showed. It answers only where those things hold."""

    chain: Chain
    recipe: Recipe
    overrides: bool = False  # the old query still matches, wrongly, so the recipe goes first
    single: bool = False  # proved on pages where it found one value
    links: bool = False
    kind: Kind | None = None  # of every value seen, if they were all of one
    is_a_price: bool = False  # that stood alone on the known pages
    json_type: str = ""  # that the old query gave
    rivals: tuple[Recipe, ...] = ()  # fitted the evidence as well; each is a check on every page
    has_no_letters: bool = False  # nor had any value seen, so "12k" would be another spelling
    caption: str | None = None  # the letters beside its place, if they were the same wherever it was proved
    marks: tuple[str, ...] = ()  # that its places had wherever it was proved
    headings: tuple[str, ...] | None = None  # for a listing, the letters of those that it stood under
    build_classes: tuple[str, ...] = ()  # generated names, which all go when the site is built anew
    spaces: tuple[str, str] = ("", "")  # that the old query's numbers had between digits, and elsewhere
    most_pieces: int = 0  # of text in its place, for a short value that a wrapper could join to another
    currencies: tuple[str, ...] | None = None  # beside its place, where the recipe writes one that it doesn't read
    has_one_section: bool = False  # all of a page's places stood under one heading
    is_bare: bool = False  # its place had no mark of its own, so another sort of page may have one like it
    outside_cards: bool = False
    old_classes: tuple[str, ...] = ()  # that only the template before a redesign had
    right_places: tuple[str, ...] = ()  # outlines of what the old query read while it was right
    wrong_places: tuple[str, ...] = ()  # and of what it read where it was proved wrong
    frame: tuple[str, ...] = ()  # two texts around each value, which the spider's own pattern cuts off again

    def run(self, scope: Node, document: Document) -> Answer:
        found = self.recipe.select(scope, document)
        if self.recipe.language != "jmespath":
            found = self._drawn_as_proved(found, document) if self.marks else found
            if self.is_a_price and not found and replace(self.recipe, struck=True).select(scope, document):
                return Answer([], "it finds only struck-through text")
        nodes = self.recipe.extract(found, document)
        if any(self.spaces):
            nodes = [respaced(node, *self.spaces) if isinstance(node, str) else node for node in nodes]
        if self.json_type == "string":
            nodes = [node if isinstance(node, str) else value_of(node) for node in nodes]
        elif self.json_type == "number":
            numbers = (load_json(node) if isinstance(node, str) else node for node in nodes)
            nodes = [number for number in numbers if json_type(number) == "number"]
        if (
            not nodes
            and self.recipe.transforms
            and not self.overrides
            and replace(self.recipe, transforms=()).extract(found, document)
        ):
            return Answer([], "what it finds is written in a way that it can't turn back")
        if (
            nodes
            and self.has_one_section
            and is_element(found[0])
            and heading_of(found[0]) is not heading_of(found[-1])
        ):
            return Answer([], "it finds things under several headings, where it was proved under one")
        if nodes and (doubt := self._doubt_of_the_place(found[0], scope) or self._doubt(nodes, scope, document)):
            return Answer([], doubt)
        nodes = [f"{self.frame[0]}{node}{self.frame[1]}" for node in nodes] if self.frame else nodes
        is_one_text = self.single and not self.recipe.gives_pieces
        return Answer(nodes[:1] if is_one_text else nodes, places=found)

    def _drawn_as_proved(self, found: list[Element], document: Document) -> list[Element]:
        """Leaves out elements in markup that no proof has seen, as a sold-out product's or another section's may be."""
        is_rebuilt = bool(self.build_classes) and class_names(document).isdisjoint(self.build_classes)
        marks = {mark for mark in self.marks if not (is_rebuilt and is_generated(mark))}
        if len(marks) < len(self.marks):  # a new build gives the place a new name, and doesn't leave it with none
            found = [element for element in found if any(map(is_generated, line_marks(element)))]
        if self.headings is None:
            return [element for element in found if marks <= line_marks(element)]
        return [e for e in found if marks <= line_marks(e) or heading_letters(e) in self.headings]

    def _doubt_of_the_place(self, place: Node, scope: Node) -> str:
        if not is_element(place):
            return ""
        if self.is_a_price and has_a_lower_price_beside(place):
            return "what it finds stands beside a lower price"
        if self.caption is not None and letters(caption_of(place, scope)) != self.caption:
            return "what it finds has other words beside it"
        if self.currencies is not None and currencies_by(place) != self.currencies:
            return "what it finds stands beside another currency"
        if self.most_pieces and pieces_in(place) > self.most_pieces:
            return "its place holds more texts than it did"
        if self.outside_cards and in_a_card(place, scope):
            return "what it finds is in another thing's card"
        return ""

    def _doubt(self, nodes: list[Node], scope: Node, document: Document) -> str:
        values = self._values(nodes) if self.single or self.kind or self.rivals else []
        if self.single and len(set(map(fold, values))) > 1:
            return "it finds several values where it was proved on one"
        if self.kind and all(kind_of(value) != self.kind for value in values):
            return f"it finds something that is no {self.kind}"
        if self.has_no_letters and any(map(letters, values)):
            return "it finds a number with letters, which the field never had"
        shown = slice(1 if self.single or self.recipe.first else None)
        for rival in self.rivals:
            theirs = self._values(rival.run(scope, document))
            if values and theirs and not alike(values[shown], theirs[shown]):
                return f"the equally good {rival} finds another value"
        return ""

    def _values(self, nodes: list[Node]) -> list[str]:
        return [value for value in values_of(nodes, self.links) if value]

    def is_for(self, document: Document) -> bool:
        """Returns False for a page in the template from before the redesign that it was proved on."""
        return not self.old_classes or len(class_names(document).intersection(self.old_classes)) * 2 <= len(
            self.old_classes
        )

    def outlines(self, scope: Node, document: Document) -> set[str]:
        """Returns those of the places that the old query reads, where its proof has any to compare with."""
        if not (self.right_places or self.wrong_places):
            return set()
        elements = elements_read(self.chain[len(rows_of(self.chain)) :], scope, document.format == "xml")
        return outlines_of(elements[: 1 if self.single else None], scope)


def currencies_by(element: Element) -> tuple[str, ...]:
    line = element if element.getparent() is None else element.getparent()
    return tuple(sorted({sign for text in line.itertext() for sign in MONEY.findall(text)}))


def pieces_in(element: Element) -> int:
    return sum(bool(fold(text)) for text in element.itertext())


def heading_letters(element: Element) -> str:
    return "" if (heading := heading_of(element)) is None else letters(text_of(heading))


def outlines_of(elements: Sequence[Node], scope: Node) -> set[str]:
    return {outline_of(element, scope) for element in (*elements[:_AT_EACH_END], *elements[-_AT_EACH_END:])}


Repairs: TypeAlias = Mapping[Chain, Sequence[Repair]]  # newest first


def answer(repairs: Iterable[Repair], found: list[Node], scope: Node, document: Document) -> Answer | None:
    """Returns what the repairs give in place of `found`, or None if the spider's own query stands."""
    matches, is_wrong = any(map(value_of, found)), False
    for repair in repairs:
        if (matches and not repair.overrides) or not repair.is_for(document):
            continue
        if matches and (outlines := repair.outlines(scope, document)):
            if outlines.issubset(repair.right_places):
                continue
            is_wrong = is_wrong or not outlines.isdisjoint(repair.wrong_places)
        result = repair.run(scope, document)
        if result.nodes or result.doubt:
            return result
    return Answer([]) if is_wrong else None


def with_repair(repairs: Repairs, repair: Repair) -> Repairs:
    return {**repairs, repair.chain: (repair, *repairs.get(repair.chain, ()))}

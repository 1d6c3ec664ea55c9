"""A repair: a proved recipe that answers one query."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

from rapidfuzz.distance import Indel

from .former import has_a_lower_price_beside
from .nodes import json_type, load_json, value_of, values_of
from .page import Document, Node
from .pictures import picture_name
from .query import Chain
from .recipe import Recipe
from .values import Kind, fold, kind_of

_LONG_TEXT = 40
_SAME_LONG_TEXT = 0.9


def alike(ours: Sequence[str], theirs: Sequence[str]) -> bool:
    """Whether two results are one value, perhaps in two spellings."""
    left, right = fold("".join(ours)), fold("".join(theirs))
    if left != right and len(ours) == len(theirs) == 1 and kind_of(ours[0]) == "url":
        return bool(name := picture_name(ours[0])) and name == picture_name(theirs[0])
    if left == right or len(left) < _LONG_TEXT or kind_of(ours[0]) == "url":
        return left == right
    return Indel.normalized_similarity(left, right, score_cutoff=_SAME_LONG_TEXT) > 0


class Answer(NamedTuple):
    nodes: list[Node]
    doubt: str = ""  # why the repair withheld what it found


@dataclass(frozen=True)
class Repair:
    chain: Chain
    recipe: Recipe
    overrides: bool = False  # the old query still matches, wrongly, so the recipe goes first
    single: bool = False  # proved on pages where it found one value
    links: bool = False
    kind: Kind | None = None  # of every value seen, if they were all of one
    is_a_price: bool = False  # that stood alone on the known pages
    json_type: str = ""  # that the old query gave
    rivals: tuple[Recipe, ...] = ()  # fitted the evidence as well; each is a check on every page

    def run(self, scope: Node, document: Document) -> Answer:
        found = self.recipe.select(scope, document)
        if self.is_a_price and self.recipe.language != "jmespath":
            if found and has_a_lower_price_beside(found[0]):
                return Answer([], "what it finds stands beside a lower price")
            if not found and replace(self.recipe, struck=True).select(scope, document):
                return Answer([], "it finds only struck-through text")
        nodes = self.recipe.extract(found, document)
        if self.json_type == "string":
            nodes = [node if isinstance(node, str) else value_of(node) for node in nodes]
        elif self.json_type == "number":
            numbers = (load_json(node) if isinstance(node, str) else node for node in nodes)
            nodes = [number for number in numbers if json_type(number) == "number"]
        if not nodes or not (self.single or self.kind or self.rivals):
            return Answer(nodes)
        values = self._values(nodes)
        if self.single and len(set(map(fold, values))) > 1:
            return Answer([], "it finds several values where it was proved on one")
        if self.kind and all(kind_of(value) != self.kind for value in values):
            return Answer([], f"it finds something that is no {self.kind}")
        shown = slice(1 if self.single or self.recipe.first else None)
        for rival in self.rivals:
            theirs = self._values(rival.run(scope, document))
            if values and theirs and not alike(values[shown], theirs[shown]):
                return Answer([], f"the equally good {rival} finds another value")
        return Answer(nodes)

    def _values(self, nodes: list[Node]) -> list[str]:
        return [value for value in values_of(nodes, self.links) if value]


Repairs: TypeAlias = Mapping[Chain, Sequence[Repair]]  # newest first


def answer(repairs: Iterable[Repair], found: list[Node], scope: Node, document: Document) -> Answer | None:
    """What the repairs give in place of `found`, or None if the spider's own query stands."""
    matches = any(map(value_of, found))
    for repair in repairs:
        if repair.overrides or not matches:
            result = repair.run(scope, document)
            if result.nodes or result.doubt:
                return result
    return None


def with_repair(repairs: Repairs, repair: Repair) -> Repairs:
    return {**repairs, repair.chain: (repair, *repairs.get(repair.chain, ()))}

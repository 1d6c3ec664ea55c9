"""This module finds the ways to write what a query's repairs do, on the old pages as on the new."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

from ..queries.naming import is_meaningful
from ..queries.nodes import value_of
from ..queries.page import Document, Node, is_element
from ..queries.places import marks_of
from ..queries.query import Chain, Query, Step, rows_of
from ..queries.reader import Cells, Reader
from ..queries.recipe import InvalidRecipe, Recipe
from ..queries.repair import Repair, Repairs
from ..search.names import css_string
from ..values.links import absolute

_NOT_STRUCK = "self::*[not(ancestor-or-self::*[self::del or self::s or self::strike])]"
_RESPELLS_AN_ADDRESS = {("absolute",), ("relative",)}
_OF_MARKUP: dict[str, Any] = {"outside_cards": False, "headings": None}  # guards that say nothing of JSON
_STRINGS = re.compile(r""""[^"]*"|'[^']*'""")
_NAMES = re.compile(r"""[.#]([\w\\:/-]+)|(?:class|id)[~*^]?=["']([^"']+)""")
_TELLING_TAG = re.compile(r"(?<![\w.#-])(?:h[1-6]|time|title|address|article|img|figcaption)(?![\w-])")
_TESTS_A_WORD = re.compile(r"\[(?!class|id\b)[@a-z]|:contains")


class Care(IntEnum):
    """The care is how closely an edit must follow its repair. It is raised when the items differ."""

    VALUES = 0  # the same values, but for their spaces and for how an address is spelled
    EXACT = 1
    FIND = 2
    GUARDS = 3  # a Find with every guard, needed or not


@dataclass(frozen=True)
class Rewrite:
    """A rewrite gives the step `at` of a query's chain a new expression, or steps or Finds to try beside it."""

    at: int
    expression: str = ""
    steps: Chain = ()  # from the row, or from the document
    goes_first: bool = False
    finds: tuple[Repair, ...] = ()
    replaces: bool = False  # the Find makes the old query itself


def rewrites(query: Query, repairs: Repairs, documents: Sequence[Document], care: Care) -> Iterator[Rewrite]:
    """Yields those that give what the repairs give on every page at hand, the plainest first."""
    own, chain = repairs[query.chain], query.chain
    others = {other: theirs for other, theirs in repairs.items() if other != chain}
    with_it, without = ([Reader(document, those) for document in documents] for those in (repairs, others))

    def shown(reader: Reader, query: Query) -> Cells:
        cells = reader.cells(query)
        if query.is_rows or query.elements or care is Care.EXACT:
            cells = [[*map(_exactly, nodes)] for _, nodes in reader.found(query.chain)]
        elif _RESPELLS_AN_ADDRESS.intersection(own[0].recipe.transforms):
            cells = [[value and absolute(reader.document.base_url, value) for value in cell] for cell in cells]
        is_blank_of_no_use = care is not Care.EXACT
        return [[v for v in cell if v or not is_blank_of_no_use][: 1 if query.first_only else None] for cell in cells]

    def gives(rewrite: Rewrite, reader: Reader) -> Cells:
        before, old, after = chain[: rewrite.at], chain[rewrite.at], chain[rewrite.at + 1 :]
        if rewrite.expression:
            return shown(reader, replace(query, chain=(*before, old._replace(expression=rewrite.expression), *after)))
        forks = [(*before, old), (*rows_of(chain), *rewrite.steps)][:: -1 if rewrite.goes_first else 1]
        first, second = (shown(reader, replace(query, chain=(*fork, *after))) for fork in forks)
        rows = zip(reader.found(forks[0]), first, second, strict=True)
        return [one if nodes else other for (_, nodes), one, other in rows]

    wanted = [shown(reader, query) for reader in with_it]
    for recipe in _recipes(query, own[0], with_it) if len(own) == 1 and care < Care.FIND else ():
        for rewrite in _plain(query, recipe, own[0].overrides):
            if all(gives(rewrite, reader) == cells for reader, cells in zip(without, wanted, strict=True)):
                yield rewrite
    # `or` would stop at a blank result, which a repair doesn't.
    has_blanks = any(nodes and not any(map(value_of, nodes)) for r in without for _, nodes in r.found(chain))
    replaces = has_blanks or any(repair.overrides for repair in own) or chain[-1].language == "key"
    if not replaces or (len(own) == 1 and not any(step.arguments for step in chain)):
        # The old template's classes are a long list, and of no use where the recipe finds nothing amiss in it.
        lean = [replace(r, old_classes=(), **_OF_MARKUP if r.recipe.language == "jmespath" else {}) for r in own]
        readers = (Reader(document, {**others, chain: lean}) for document in documents)
        is_enough = care is not Care.GUARDS and [shown(reader, query) for reader in readers] == wanted
        yield Rewrite(len(chain) - 1, finds=tuple(lean if is_enough else own), replaces=replaces)


def _exactly(node: Node) -> str:
    return node.getroottree().getpath(node) if is_element(node) else node if isinstance(node, str) else repr(node)


def _recipes(query: Query, repair: Repair, readers: Sequence[Reader]) -> list[Recipe]:
    """Returns the proved recipes whose selectors need no guard to keep to their place, the best named first."""
    places = [
        place
        for reader in readers
        for scope, _ in reader.found(query.chain)
        for place in repair.run(scope, reader.document).places[:1]
        if is_element(place) and query.chain in reader.reading.repaired
    ]
    proved = [own for own in (repair.recipe, *repair.rivals) if not own.source]
    proved = [own for own in proved if _RESPELLS_AN_ADDRESS.issuperset(own.transforms)]
    recipes = [*proved, *(marked for own in proved for marked in _with_a_mark(own, repair, places))]
    return sorted((own for own in dict.fromkeys(recipes) if _names_its_place(own, repair)), key=_cost)


def _with_a_mark(recipe: Recipe, repair: Repair, places: Sequence[Node]) -> Iterator[Recipe]:
    """Yields the recipe with a name in its selector that the repair demands of its place, or of a wrapper."""
    if recipe.language != "css" or not places or "," in _STRINGS.sub("", recipe.selector):
        return
    tag = places[0].tag if all(place.tag == places[0].tag for place in places) else "*"
    for mark in filter(is_meaningful, repair.marks):
        attribute, _, name = mark.partition("=")
        is_a_plain_class = re.fullmatch(r"\.[a-zA-Z_][\w-]*", mark)
        test = mark if is_a_plain_class else f"[{attribute}~={css_string(name)}]"
        if all(mark in marks_of(place) for place in places):
            selectors = [f"{tag}{test}", *[f"{recipe.selector}{test}"] * (mark not in recipe.selector)]
        else:
            selectors = [f"{test} {recipe.selector}", f"{test} {tag}"] * (mark not in recipe.selector)
        for selector in selectors:
            try:
                Recipe.from_data({"language": "css", "selector": selector})
            except InvalidRecipe:
                continue
            yield replace(recipe, selector=selector)


def _names(selector: str) -> list[str]:
    found = _NAMES.findall(re.sub(r":(?:contains|nth[\w-]*|not)\([^)]*\)", "", selector))
    return [name for plain, quoted in found for name in (plain or quoted).split()]


def _names_its_place(recipe: Recipe, repair: Repair) -> bool:
    if recipe.language == "jmespath" or recipe.selector == "." or _TESTS_A_WORD.search(recipe.selector):
        return True
    # Where words beside the value were part of the proof, a wrapper's name doesn't stand in for them.
    part = recipe.selector.split()[-1] if repair.caption else recipe.selector
    names = _names(part) if recipe.language == "css" else []
    return any(map(is_meaningful, names)) or bool(_TELLING_TAG.search(part))


def _cost(recipe: Recipe) -> tuple[object, ...]:
    selector, names = recipe.selector, _names(recipe.selector) if recipe.language == "css" else []
    is_named = any(map(is_meaningful, _names(selector.split()[-1]))) or bool(_TESTS_A_WORD.search(selector))
    by_position = Step(recipe.language, selector).counts_positions
    return by_position, not all(map(is_meaningful, names)), not is_named, not any(map(is_meaningful, names))


def _plain(query: Query, recipe: Recipe, overrides: bool) -> Iterator[Rewrite]:
    chain, start = query.chain, len(rows_of(query.chain))
    selecting = max((at for at in range(start, len(chain)) if not chain[at].only_reads), default=start)
    if (recipe.language == "jmespath") != chain[selecting].is_json or chain[-1].language == "json":
        return
    for at in dict.fromkeys((selecting, len(chain) - 1)):
        old, is_read = chain[at], at == len(chain) - 1 and recipe.read != "node" and not chain[at].is_json
        attribute = recipe.read[1:] if recipe.read[0] == "@" else ""
        reader = f"@{attribute}" if attribute else "/text()" if recipe.read == "text-nodes" else "text()"
        css = f"::attr({attribute})" if attribute else " ::text" if recipe.read == "text-nodes" else "::text"
        selector = recipe.selector + ((css if recipe.language == "css" else f"/{reader}") if is_read else "")
        if recipe.language == old.language and at == selecting:
            divider = {"css": ", ", "xpath": " | ", "jmespath": " || "}[old.language]
            yield Rewrite(at, selector)
            yield Rewrite(at, f"{old.expression}{divider}{selector}")
        own, bare = Step(recipe.language, selector, bool(start)), Step(recipe.language, recipe.selector, bool(start))
        yield Rewrite(at, steps=(own,), goes_first=overrides)
        tails = [(f"{_NOT_STRUCK}/{reader}",), ("normalize-space()",), (_NOT_STRUCK, "normalize-space()")]
        for tail in [] if old.is_json else tails if is_read else [(_NOT_STRUCK,)]:
            yield Rewrite(at, steps=(bare, *(Step("xpath", step) for step in tail)), goes_first=overrides)

"""A `Find` is a repair as it is written in the user's source, where a plain selector won't do."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import MISSING, fields, replace
from functools import lru_cache
from typing import Any

from parsel import Selector, SelectorList

from ..queries.nodes import compile_step
from ..queries.page import Document, Node, Page, is_element
from ..queries.query import Step, rows_of
from ..queries.recipe import Recipe
from ..queries.repair import Repair, answer
from ..queries.visit import as_selector

_LANGUAGES = ("css", "xpath", "jmespath")
_OF_A_RECIPE = {*_LANGUAGES, *Recipe.__dataclass_fields__}
_NOT_GUARDS = ("chain", "recipe", "rivals", "is_bare")


class Find:
    """A Find reads one value as a repair did in the crawl, with its transforms and guards. It needs no add-on.

    It takes `css`, `xpath` or `jmespath`, the other parts of a recipe, and the guards that `patch` writes.
    `instead_of` has the calls of an older query, which answers wherever it isn't known to be wrong.
    """

    def __init__(self, *, instead_of: Iterable[Sequence[str]] = (), rivals: Iterable[Find] = (), **given: Any) -> None:
        languages = [name for name in _LANGUAGES if name in given]
        if len(languages) != 1:
            raise TypeError("Find takes exactly one of css, xpath and jmespath")
        parts = {name: given.pop(name) for name in _OF_A_RECIPE & given.keys()}
        recipe = Recipe.from_data({"language": languages[0], "selector": parts.pop(languages[0]), **parts})
        guards: dict[str, Any] = {name: tuple(own) if isinstance(own, list) else own for name, own in given.items()}
        chain = tuple(Step(language, expression) for language, expression in instead_of)
        self._repair: Repair = Repair(chain, recipe, rivals=tuple(rival._repair.recipe for rival in rivals), **guards)

    def __call__(self, scope: Any) -> SelectorList[Any]:
        """Returns what it finds in a response, a page object or a selector."""
        selector: Selector = getattr(scope, "selector", scope)
        response, root, recipe = getattr(scope, "response", None) or scope, selector.root, self._repair.recipe
        top = root.getroottree().getroot() if is_element(root) else root
        url = top.getroottree().docinfo.URL if is_element(top) else None
        page = Page(str(getattr(response, "url", url or "")), getattr(response, "text", ""), None)
        document: Document = (_shared if is_element(top) else _Parsed)(page, top, selector.type or "html")
        if recipe.source and not is_element(top):  # JSON that is served as HTML, which an older parsel takes for JSON
            document = Document(Page(page.url, page.text))
        nodes, traced = self._nodes(root, document), {}
        if recipe.read == "node" and recipe.language != "jmespath":
            # The add-on watches the queries that are made on an element only if parsel has found it.
            traced = {own.root: own for own in getattr(selector, recipe.language)(recipe.selector)}
            if traced.keys() - {*replace(recipe, struck=True).select(root, document)}:  # a later repair has answered
                nodes = [*traced]
        for row in nodes if recipe.read == "row" else ():  # each is a tree of its own, with no address
            row.getroottree().docinfo.URL = document.base_url
        is_json = selector.type == "json" or not all(isinstance(node, str) or is_element(node) for node in nodes)
        step = Step("jmespath" if is_json else "css", "")
        return selector.selectorlist_cls(
            traced[node] if traced and node in traced else as_selector(node, selector, step) for node in nodes
        )

    def getall(self, data: Any) -> list[Any]:
        """Returns the values that it finds in loaded JSON."""
        return self._nodes(data, _Parsed(Page("", "", "json"), data, "json"))

    def get(self, data: Any, default: Any = None) -> Any:
        """Returns the first value that it finds in loaded JSON."""
        return next(iter(self.getall(data)), default)

    def _nodes(self, scope: Node, document: Document) -> list[Node]:
        found = [scope] if self._repair.chain else []
        for step in self._repair.chain:
            found = [inner for node in found for inner in compile_step(step, document.format == "xml")(node)]
        result = answer([self._repair], found, scope, document)
        return found if result is None else result.nodes


class _Parsed(Document):
    """This document is the tree that the spider already has."""

    def __init__(self, page: Page, root: Node, format: str) -> None:
        super().__init__(
            Page(page.url, page.text, "json" if format == "json" else "xml" if format == "xml" else "html")
        )
        self._root, self.parsed = root, True


_shared = lru_cache(maxsize=1)(_Parsed)  # each row of a listing would otherwise read the whole page again


def arguments_for(repair: Repair, replaces: bool) -> dict[str, Any]:
    """Returns the keywords of the Find that does what the repair does. Each rival is a dict of keywords too."""
    own = repair.chain[len(rows_of(repair.chain)) :]
    old = [(step.language, step.expression) for step in own if step.language != "json"]
    guards = {name: value for name, value in _not_default(repair).items() if name not in _NOT_GUARDS}
    others = {"rivals": [*map(_recipe_arguments, repair.rivals)], "instead_of": old * replaces}
    return _recipe_arguments(repair.recipe) | guards | {name: value for name, value in others.items() if value}


def _recipe_arguments(recipe: Recipe) -> dict[str, Any]:
    return {recipe.language: recipe.selector} | _not_default(recipe)


def _not_default(instance: Recipe | Repair) -> dict[str, Any]:
    values = ((own, getattr(instance, own.name)) for own in fields(instance) if own.default is not MISSING)
    return {
        own.name: list(value) if isinstance(value, tuple) else value for own, value in values if value != own.default
    }

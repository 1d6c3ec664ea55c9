"""Answers a callback's queries with the check's results, for as long as nothing can have edited the tree.

An edit needs an element, and a selector gives its element up only through `root`. So a selector on the check's tree
holds its element sealed, and the first reading of any such `root`, by parsel too, throws all the results away.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache, wraps
from itertools import repeat
from typing import Any, TypeAlias, cast

from lxml import etree
from parsel import Selector
from parsel.csstranslator import HTMLTranslator

from .nodes import NAMESPACES
from .page import Element, Node

Answers: TypeAlias = dict[tuple[str, str, Element], list[Node]]  # by language, query and the element it is asked of

IS_POSSIBLE = "root" in vars(Selector)  # as a slot, which parsel doesn't promise

_slot: Any = vars(Selector).get("root", property())
_peek, _put = _slot.__get__, _slot.__set__
_NO_ARGUMENTS = {"namespaces": None}  # as a SelectorList passes them
_KNOWN_CLASSES = ("parsel.selector", "scrapy.selector.unified")  # a subclass may make its results in another way


class _Sealed:
    __slots__ = ("answers", "element")

    def __init__(self, element: Element, answers: Answers) -> None:
        self.element = element
        self.answers = answers


def install() -> None:
    Selector.root = property(_unseal, _put, _slot.__delete__)  # type: ignore[misc]
    Selector.get = _sparing_root(Selector.get)  # type: ignore[method-assign,assignment]
    for language in ("css", "xpath"):
        setattr(Selector, language, _reusing(language, getattr(Selector, language)))


def seal(selector: Selector, answers: Answers) -> None:
    """Call before anyone else has had the selector or its tree."""
    if type(selector).__module__ in _KNOWN_CLASSES and not selector._lxml_smart_strings:
        _put(selector, _Sealed(_peek(selector), answers))


def _unseal(selector: Selector) -> Node:
    root = _peek(selector)
    if type(root) is not _Sealed:
        return root
    root.answers.clear()
    return root.element


def _sparing_root(original: Callable[[Selector], Any]) -> Callable[[Selector], Any]:
    """For a string, parsel reads `root` four times to give it back, and `root` is now a call."""

    @wraps(original)
    def get(self: Selector) -> Any:
        root = _peek(self)
        return root if type(root) is str else original(self)

    return get


def _reusing(language: str, original: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(original)
    def method(self: Selector, query: str, *args: Any, **kwargs: Any) -> Any:
        root = _peek(self)
        if (
            type(root) is not _Sealed
            or args
            or (kwargs and kwargs != _NO_ARGUMENTS)
            or self.namespaces != NAMESPACES
            or self.type != "html"
            or (nodes := root.answers.get((language, query, root.element))) is None
            or (model := _model_result(kind := type(self), language, query)) is None  # type: ignore[arg-type]
        ):
            return original(self, query, *args, **kwargs)
        results = self.selectorlist_cls()
        for node in nodes:
            if type(node) is str:
                result = object.__new__(kind)  # Scrapy's own notes it as a possible leak, but this one holds no tree
            else:
                result, node = kind.__new__(kind), _harmless(node, root.answers)
            any(map(setattr, repeat(result), *model))  # in a third of the constructor's time
            result.namespaces = NAMESPACES.copy()
            _put(result, node)
            results.append(result)
        return results

    return method


@lru_cache(maxsize=4096)
def _model_result(kind: type[Selector], language: str, query: str) -> tuple[list[str], list[Any]] | None:
    """The names and values that all its results share. None if parsel must run it, or make them."""
    xpath = HTMLTranslator().css_to_xpath(query) if language == "css" else query
    if any(name.decode() in xpath for name in etree.FunctionNamespace(None) if name != b"has-class"):
        return None  # the user's own function, whose result may rest on more than the tree
    model = kind(root="", _expr=xpath, type="html")
    loose, in_slots = cast(Any, object.__getstate__(model))
    shared = {name: value for name, value in ((loose or {}) | in_slots).items() if name not in ("root", "namespaces")}
    return ([*shared], [*shared.values()]) if all(isinstance(v, str | int | None) for v in shared.values()) else None


def _harmless(node: Node, answers: Answers) -> Node:
    if etree.iselement(node):
        return _Sealed(node, answers)
    return str(node) if isinstance(node, str) else node  # lxml's own strings lead back to the tree

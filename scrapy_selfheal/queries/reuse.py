"""Answers a callback's queries with the check's results, for as long as nothing can have edited the tree.

An edit needs an element, and a selector gives its element up only through `root`. So a selector on the check's tree
holds its element sealed, and the first reading of any such `root`, by parsel too, throws all the results away.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeAlias

from lxml import etree
from parsel import Selector

from .nodes import NAMESPACES
from .page import Element, Node

Answers: TypeAlias = dict[str, dict[Element, list[Node]]]  # by XPath, then by the element that it is asked of

_slot = vars(Selector)["root"]
_peek, _put = _slot.__get__, _slot.__set__
_NONE: dict[Element, list[Node]] = {}
_KNOWN_CLASSES = ("parsel.selector", "scrapy.selector.unified")  # another's constructor may keep what it is passed


class _Sealed:
    __slots__ = ("answers", "element")

    def __init__(self, element: Element, answers: Answers) -> None:
        self.element = element
        self.answers = answers


def install() -> None:
    Selector.root = property(_unseal, _put, _slot.__delete__)  # type: ignore[misc]
    Selector.xpath = _reusing(Selector.xpath)  # type: ignore[method-assign]  # `css` calls it
    Selector.get = _sparing_root(Selector.get)  # type: ignore[method-assign]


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


def _reusing(original: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(original)
    def xpath(self: Selector, query: str, namespaces: Any = None, **variables: Any) -> Any:
        root = _peek(self)
        nodes = root.answers.get(query, _NONE).get(root.element) if type(root) is _Sealed else None
        if nodes is None or namespaces or variables or self.namespaces != NAMESPACES or self.type != "html":
            return original(self, query, namespaces, **variables)
        kind, results = type(self), self.selectorlist_cls()
        for node in nodes:
            if type(node) is not str:
                node = _harmless(node, root.answers)
            results.append(kind(root=node, _expr=query, type="html"))
        return results

    return xpath


def _harmless(node: Node, answers: Answers) -> Node:
    if etree.iselement(node):
        return _Sealed(node, answers)
    return str(node) if isinstance(node, str) else node  # lxml's own strings lead back to the tree

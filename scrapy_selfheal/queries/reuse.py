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
_KNOWN_CLASSES = ("parsel.selector", "scrapy.selector.unified")  # another's constructor may keep what it is passed


class _Sealed:
    __slots__ = ("answers", "element")

    def __init__(self, element: Element, answers: Answers) -> None:
        self.element = element
        self.answers = answers


def install() -> None:
    Selector.root = property(_unseal, _put, _slot.__delete__)  # type: ignore[misc]
    Selector.xpath = _reusing(Selector.xpath)  # type: ignore[method-assign]  # `css` calls it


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


def _reusing(original: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(original)
    def xpath(self: Selector, query: str, namespaces: Any = None, **variables: Any) -> Any:
        root = _peek(self)
        by_element = root.answers.get(query) if type(root) is _Sealed else None
        nodes = by_element.get(root.element) if by_element else None
        if nodes is None or namespaces or variables or self.namespaces != NAMESPACES or self.type != "html":
            return original(self, query, namespaces, **variables)
        kind, results = type(self), []
        for node in nodes:
            if isinstance(node, str):
                node = str(node)  # lxml's own strings lead back to the tree
            elif etree.iselement(node):
                node = _Sealed(node, root.answers)
            results.append(kind(root=node, _expr=query, type="html"))
        return self.selectorlist_cls(results)

    return xpath

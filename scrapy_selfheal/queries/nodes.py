"""This module runs one step on raw nodes, as parsel would but without its wrappers."""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import jmespath
from cssselect import SelectorError
from lxml import etree
from parsel.csstranslator import GenericTranslator, HTMLTranslator

from ..values.text import load_json, tidy
from .page import Element, Node, is_element, text_of
from .query import Chain, Step
from .shortcuts import by_attribute

NAMESPACES = {"re": "http://exslt.org/regular-expressions", "set": "http://exslt.org/sets"}

_LINKS = etree.XPath("descendant-or-self::*[self::a or self::area or self::link]/@href", smart_strings=False)
_JSON_TYPES = {int: "number", float: "number", str: "string", type(None): "null"}
_CARRIERS = ("src", "content", "value", "href")


@lru_cache(maxsize=4096)
def compile_step(
    step: Step, xml: bool = False, parents: bool = False, on_elements: bool = False
) -> Callable[[Node], list[Node]]:
    """With `parents`, strings in the result have `getparent()`. `on_elements` promises that it gets nothing else."""
    if step.language == "key":
        key = step.expression
        return lambda node: as_results(node.get(key)) if type(node) is dict else []
    if step.language == "jmespath":
        return _compile_jmespath(step.expression)
    expression = step.expression
    if step.language == "css":
        expression = by_attribute((GenericTranslator if xml else HTMLTranslator)().css_to_xpath(expression))
    arguments = json.loads(step.arguments or "{}")
    namespaces = {prefix: uri for prefix, uri in NAMESPACES.items() if f"{prefix}:" in expression}
    namespaces |= arguments.get("namespaces", {})
    xpath: Callable[..., Any] = etree.XPath(
        expression, namespaces=namespaces, smart_strings=parents, regexp=bool(namespaces)
    )
    variables = arguments.get("variables", {})

    def run(node: Node) -> list[Node]:
        if not is_element(node):
            return []
        found = xpath(node, **variables)
        return found if isinstance(found, list) else [found]

    return xpath if on_elements and step.language == "css" else run


def _compile_jmespath(expression: str) -> Callable[[Node], list[Node]]:
    compiled, is_one_key = jmespath.compile(expression), expression.isidentifier()

    def run(node: Node) -> list[Node]:
        if isinstance(node, str) or etree.iselement(node):
            node = load_json(node if isinstance(node, str) else node.text)
        return as_results(node.get(expression) if is_one_key and type(node) is dict else compiled.search(node))

    return run


def owner_of(node: Node) -> Node:
    """Returns the element that a text or an attribute belongs to, if the step that gave it was run with `parents`."""
    if not isinstance(node, str) or not hasattr(node, "getparent"):
        return node
    return node.getparent().getparent() if getattr(node, "is_tail", False) else node.getparent()


def elements_read(steps: Chain, scope: Node, xml: bool) -> list[Element]:
    """Returns the elements that hold what the steps give, starting from the scope."""
    nodes = [scope]
    for step in steps:
        if step.is_json:
            return []
        try:
            nodes = nodes if step.only_reads else [n for node in nodes for n in compile_step(step, xml, True)(node)]
        except (etree.XPathError, SelectorError):
            return []
    return [*dict.fromkeys(owner for node in nodes if value_of(node) and is_element(owner := owner_of(node)))]


def as_results(found: Node) -> list[Node]:
    return [] if found is None else found if isinstance(found, list) else [found]


def json_type(node: Node) -> str:
    return _JSON_TYPES.get(type(node), "other")


def value_of(node: Node) -> str:
    """The text by which a result is recognised."""
    if isinstance(node, str):
        return tidy(node)
    if type(node) in (int, float):
        return repr(node)
    if is_element(node):
        return text_of(node) or next((tidy(node.get(name)) for name in _CARRIERS if node.get(name)), f"<{node.tag}>")
    if node is None or etree.iselement(node):
        return ""
    return json.dumps(node, ensure_ascii=False, sort_keys=True)


def values_of(nodes: list[Node], links: bool = False) -> list[str]:
    if links:
        return [tidy(href) for node in nodes if is_element(node) for href in _LINKS(node)]
    return [" ".join(node.split()) if type(node) is str else value_of(node) for node in nodes]

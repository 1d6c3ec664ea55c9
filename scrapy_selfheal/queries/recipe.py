"""A recipe says where a value is now. It is data, never code."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

import jmespath
from cssselect import SelectorError
from jmespath.exceptions import JMESPathError
from lxml import etree

from . import transforms
from .embedded import embedded_source
from .former import not_struck
from .json_rows import as_a_row
from .nodes import compile_step, value_of
from .page import Document, Node, is_element
from .query import Step
from .shortcuts import backwards, by_attribute
from .transforms import Transform

_READ = re.compile(r"text|own-text|text-nodes|own-nodes|node|row|@[\w:.-]+")
_VISIBLE_TEXT = etree.XPath("descendant::text()[not(parent::script or parent::style)]", smart_strings=False)
_ALL_TEXT = etree.XPath("descendant::text()", smart_strings=False)
_OWN_TEXT = etree.XPath("text()", smart_strings=False)
_PLAIN_SPACES = re.compile(r"[ \t\n\r\f]+")
_LONGEST_SELECTOR = 500
_MOST_TRANSFORMS = 6
_STRINGS = re.compile(r""""[^"]*"|'[^']*'""")
_READER = re.compile(r"::(?:text|attr)|/(?:text\(\)|@[\w:-]+)\s*$")


class InvalidRecipe(ValueError):
    """A recipe is malformed or not allowed, and the message says why."""


def _check_selector(language: str, selector: str) -> None:
    bare = _STRINGS.sub("", selector)
    if language == "jmespath":
        if _makes_a_value(jmespath.compile(selector).parsed):
            raise ValueError("a path may compare with a literal, but not give one")
    elif _READER.search(bare):
        raise ValueError("the selector picks elements; `read` says what to take from them")
    elif language == "xpath" and re.search(r"\bre:", bare):
        raise ValueError("regular expressions are not allowed, as their time can't be bounded")


def _makes_a_value(node: Any) -> bool:
    if not isinstance(node, dict):
        return False
    children = node["children"][:2] if node["type"] == "filter_projection" else node["children"]
    return node["type"] == "literal" or any(map(_makes_a_value, children))


@dataclass(frozen=True)
class Recipe:
    """A recipe is a selector, what to read from its elements, and the transforms that give the old spelling."""

    language: str  # css, xpath or jmespath
    selector: str
    read: str = "text"  # text, own-text, text-nodes, own-nodes, node, row or @attribute
    source: str = ""  # for jmespath, the embedded data to query; without one, the JSON at hand
    transforms: tuple[Transform, ...] = ()
    first: bool = False  # later matches are other things, not rival values
    struck: bool = False  # struck-through text counts

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Recipe:
        """Builds a recipe from stored or proposed JSON, which is checked in full."""
        try:
            if not {"language", "selector"} <= data.keys() <= cls.__dataclass_fields__.keys():
                raise ValueError("a recipe has language and selector, and may have read, source, transforms and first")
            if any(isinstance(transform, str) for transform in data.get("transforms", ())):
                raise ValueError('each transform is a list, such as ["split", ","]')
            recipe = cls(**{**data, "transforms": tuple(map(tuple, data.get("transforms", ())))})
            if recipe.language not in ("css", "xpath", "jmespath"):
                raise ValueError("language is css, xpath or jmespath")
            if not _READ.fullmatch(recipe.read):
                raise ValueError("read is text, own-text, text-nodes, own-nodes, node, row or @attribute")
            if len(recipe.selector) > _LONGEST_SELECTOR:
                raise ValueError(f"the selector is over {_LONGEST_SELECTOR} characters long")
            if not all(isinstance(flag, bool) for flag in (recipe.first, recipe.struck)) or not isinstance(
                recipe.source, str
            ):
                raise ValueError("first and struck are true or false, and source is a string")
            if len(recipe.transforms) > _MOST_TRANSFORMS:
                raise ValueError(f"there are over {_MOST_TRANSFORMS} transforms")
            _check_selector(recipe.language, recipe.selector)
            for transform in recipe.transforms:
                transforms.check(transform)
            compile_step(Step(recipe.language, recipe.selector))
        except (TypeError, ValueError, AttributeError, RecursionError, SelectorError, etree.XPathError) as error:
            raise InvalidRecipe(str(error)) from error
        return recipe

    def __str__(self) -> str:
        parts = [f"{self.language}({self.selector!r})" + (f" in {self.source}" if self.source else "")]
        parts += [self.read] * (self.language != "jmespath")
        parts += [f"{name}({', '.join(map(repr, arguments))})" for name, *arguments in self.transforms]
        return " | ".join(parts + ["first"] * self.first)

    @property
    def gives_pieces(self) -> bool:
        """This tells whether it gives text nodes as they are, blank ones too."""
        return self.read in ("text-nodes", "own-nodes")

    def select(self, scope: Node, document: Document, among: list[Node] | None = None) -> list[Node]:
        """The elements or JSON values that the recipe reads. `among` holds every element with its `last_mark`."""
        if self.source:
            scope = embedded_source(document, self.source)
        is_of_a_page = self.language == "css" and is_element(scope) and scope.getparent() is None
        try:
            if is_of_a_page and document.format == "html" and (test := backwards(self.selector)):
                path = by_attribute(f"descendant-or-self::{test}") if among is None else f"self::{test}"
                run = compile_step(Step("xpath", path))
                found = [node for start in ([scope] if among is None else among) for node in run(start)]
            else:
                found = compile_step(Step(self.language, self.selector), document.format == "xml")(scope)
        except (etree.XPathError, JMESPathError, TypeError):
            return []
        if self.language == "jmespath":
            return [as_a_row(node, document) for node in found if type(node) is dict] if self.read == "row" else found
        elements = [node for node in found if is_element(node)]
        return elements if self.struck else not_struck(elements)

    def run(self, scope: Node, document: Document) -> list[Node]:
        return self.extract(self.select(scope, document), document)

    def extract(self, found: list[Node], document: Document) -> list[Node]:
        if self.first and not self.transforms and self.read in ("text", "own-text") and len(found) > 1:
            return next(filter(None, (self.extract([node], document) for node in found)), [])
        if self.read not in ("node", "row"):
            texts = [text for node in found for text in self._texts(node)]
            if self.gives_pieces and not self.transforms:
                found = texts if any(map(str.strip, texts)) else []  # as they are: the spider may join them
            else:
                texts = [text for text in texts if text.strip()]
                for transform in self.transforms:
                    texts = transforms.apply(transform, texts, document)
                found = [_PLAIN_SPACES.sub(" ", text).strip() for text in texts]  # a no-break space may be spelling
        return found[:1] if self.first else found

    def _texts(self, node: Node) -> list[str]:
        if not is_element(node):
            return [node] if isinstance(node, str) else [] if isinstance(node, dict | list) else [value_of(node)]
        if self.read[0] == "@":
            return [node.get(self.read[1:], "")]
        if self.read == "own-text":
            return ["".join(_OWN_TEXT(node))]
        if self.read == "own-nodes":
            return list(_OWN_TEXT(node))
        has_code = next(node.iter("script", "style"), None) is not None
        pieces: list[str] = (_VISIBLE_TEXT if has_code else _ALL_TEXT)(node)
        return pieces if self.read == "text-nodes" else ["".join(pieces)]

"""This module holds a page as text, and as a parsed document."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias

from lxml import etree
from lxml.html import HTMLParser
from parsel import Selector
from parsel.selector import create_root_node

from ..values.links import absolute
from ..values.text import tidy

Element: TypeAlias = Any  # lxml ships no types
Node: TypeAlias = Any  # an element, a string or a JSON value
Format = Literal["html", "xml", "json"]

_MOST_TAGS = 120_000  # opening and closing ones, which take about 20 MB when parsed
_FEWEST_PAGES = 3
_STRING = etree.XPath("string()", smart_strings=False)
_BASE = etree.XPath("string(/html/head/base/@href)", smart_strings=False)


@dataclass(unsafe_hash=True, slots=True)  # never changed; a frozen one takes much longer to make
class Page:
    """A page is the text of a response, with its address and format."""

    url: str
    text: str
    format: Format | None = "html"  # None leaves it to parsel

    @property
    def how_many_fit(self) -> int:
        """This many pages like it may be parsed for each part of a heal, since a tree takes far more than its text."""
        return max(_FEWEST_PAGES, _MOST_TAGS // (self.text.count("<") + 1))

    @property
    def is_large(self) -> bool:
        return self.how_many_fit < _FEWEST_PAGES * 2


class Document:
    """A document is a page that is parsed on first use. It belongs to one thread."""

    def __init__(self, page: Page) -> None:
        self.page = page
        self.parsed = False
        self.cache: dict[Any, Any] = {}  # for what is derived from the page, such as its embedded JSON

    @property
    def root(self) -> Node:
        if not self.parsed:
            is_html = self.page.format == "html"
            self._root = create_root_node(self.page.text, HTMLParser) if is_html else self._selector.root
            self.parsed = True
        return self._root

    def release(self) -> None:
        """Lets go of the tree and all that was derived from it. It is parsed again if it is needed."""
        self.parsed, self._root, self.cache = False, None, {}
        vars(self).pop("_selector", None)

    @property
    def format(self) -> str:
        return self.page.format or self._selector.type

    @cached_property
    def _selector(self) -> Selector:
        return Selector(text=self.page.text, type=self.page.format)

    @cached_property
    def base_url(self) -> str:
        return absolute(self.page.url, _BASE(self.root)) if is_element(self.root) else self.page.url

    @cached_property
    def language(self) -> str:
        """This is the code of the language that the page says it is in, if it says so."""
        code = re.match(r"[a-z]{2,3}\b", self.root.get("lang", "").lower()) if is_element(self.root) else None
        return code[0] if code else ""


def is_element(node: Node) -> bool:
    return etree.iselement(node) and isinstance(node.tag, str)


def text_of(element: Element) -> str:
    return tidy(_STRING(element) if len(element) else element.text or "")

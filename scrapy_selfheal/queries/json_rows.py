"""This module stands an element in for a JSON object, where a spider loops over markup that has become data."""

from __future__ import annotations

import re
from typing import Any

from lxml.html import html_parser

from .nodes import value_of
from .page import Document, Element

_DEEPEST = 8
_NOT_IN_MARKUP = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def as_a_row(data: Any, document: Document) -> Element:
    """Its values are in attributes of a tag that no page has, so that only repairs find them."""
    if (key := ("row", id(data))) not in document.cache:
        document.cache[key] = data, _element("", data, 0)  # holding the object keeps its id unique
    return document.cache[key][1]


def _element(name: str, data: Any, depth: int) -> Element:
    element = html_parser.makeelement("json-value", name=_NOT_IN_MARKUP.sub("", name))
    if not isinstance(data, dict | list):
        element.set("content", _NOT_IN_MARKUP.sub("", value_of(data)))
    elif depth < _DEEPEST:
        for key, value in data.items() if isinstance(data, dict) else [("", data)]:
            element.extend(_element(key, one, depth + 1) for one in (value if isinstance(value, list) else [value]))
    return element

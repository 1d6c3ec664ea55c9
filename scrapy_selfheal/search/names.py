"""This module lists the ways to name one element in CSS, each with a cost that is low for what is meant to last."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..evidence.context import words_in
from ..queries.naming import name_cost
from ..queries.page import Element

HINT_BONUS = 1.5
BARE_TAG = 6.0

_IDENTIFIER = re.compile(r"-?[A-Za-z_][\w-]*", re.ASCII)
_MODULE_CLASS = re.compile(r"([A-Za-z][\w-]*?[A-Za-z]{3}(?:__|--|-|_))(?=[\w-]*[\dA-Z])[\w-]{5,8}")
_TEST_ATTRIBUTE = re.compile(r"data-(?:test|qa|cy|automation|hook|field|role|component|ui|selenium)[\w-]*")
_TELLING_TAGS = {"h1": 2.0, "title": 3.5, "main": 4.0, "article": 4.0, "time": 4.5, "address": 4.5, "figure": 5.0}


class Name(NamedTuple):
    """A name is a piece of CSS that matches an element, with its cost."""

    css: str
    cost: float
    is_further: bool = False  # it is none of the element's marks


def css_string(text: str) -> str:
    # cssselect would read a hex digit after an escaped backslash as the start of a code, so it gets a code itself.
    quoted = re.sub(r'["\\]', r"\\\g<0>", text)
    return '"' + re.sub(r"[\x00-\x1f\x7f]|(?<=\\)[\da-fA-F]", lambda match: f"\\{ord(match[0]):x} ", quoted) + '"'


def xpath_string(text: str) -> str:
    if '"' not in text:
        return f'"{text}"'
    return "concat(" + ", '\"', ".join(f'"{part}"' for part in text.split('"')) + ")"


def tag_of(element: Element) -> str:
    return str(element.tag) if _IDENTIFIER.fullmatch(element.tag) else "*"


def names_for(element: Element, hints: frozenset[str]) -> list[Name]:
    """Cheapest first. The bare tag is always among them."""
    tag = tag_of(element)
    names = [Name(tag, _TELLING_TAGS.get(tag, BARE_TAG))]
    for css, cost, text in _marks(element):
        hinted = cost < 9 and bool(words_in(text) & hints)
        names.append(Name(tag + css, cost - HINT_BONUS * hinted))
    return sorted(names, key=lambda name: name.cost)


def _marks(element: Element) -> Iterator[tuple[str, float, str]]:
    for attribute, text in element.items():
        if not text.strip() or (len(text) > 60 and attribute != "class"):
            continue
        if attribute == "class":
            yield from _classes(text)
        elif attribute == "id":
            css = f"#{text}" if _IDENTIFIER.fullmatch(text) else f"[id={css_string(text)}]"
            yield css, name_cost(text) - 0.2 + 2 * text[-1].isdigit() * (name_cost(text) < 4), text
        elif attribute in ("itemprop", "property", "itemtype"):
            yield f"[{attribute}={css_string(text)}]", 2, text
        elif attribute in ("name", "rel") or _TEST_ATTRIBUTE.fullmatch(attribute):
            yield f"[{attribute}={css_string(text)}]", name_cost(text), text


def _classes(text: str) -> Iterator[tuple[str, float, str]]:
    classes = text.split()[:12]
    for name in classes:
        cost = name_cost(name)
        yield f".{name}" if _IDENTIFIER.fullmatch(name) else f"[class~={css_string(name)}]", cost, name
        if cost == 4.5 and (module := _MODULE_CLASS.fullmatch(name)):
            yield f"[class*={css_string(module[1])}]", 3, module[1]
    if len(text) <= 80:  # tells "price" from "price was"
        yield f"[class={css_string(text)}]", max(map(name_cost, classes)) + 1.5, text

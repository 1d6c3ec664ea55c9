"""This module writes faster XPath for a CSS selector, with the same matches as parsel's."""

from __future__ import annotations

import re
from functools import lru_cache

from parsel.csstranslator import HTMLTranslator

_COMPOUND = r"(?:[\w.#*-]|\[[^\]\s]*\]|:nth-[\w-]+\(\d+\))++"
_PLAIN = re.compile(rf"{_COMPOUND}(?: (?:> )?{_COMPOUND})*")
_MARK = re.compile(r"[\w-]*([.#][\w-]+)")
_OPENING = re.compile(
    r"(descendant-or-self::[\w*]+)\[(?:@id = '(?P<id>[\w-]+)'|@class and (?:contains\(@class, '[\w-]+'\) and )?"
    r"contains\(concat\(' ', normalize-space\(@class\), ' '\), ' (?P<name>[\w-]+) '\))\]"
)


@lru_cache(maxsize=4096)
def by_attribute(translated: str) -> str:
    """Walks the classes or ids that a selector opens with: libxml2 takes twice as long to test each element."""
    if not (opening := _OPENING.match(translated)):
        return translated
    name = opening["name"]
    in_classes = f"@class[contains(., '{name}')][contains(concat(' ', normalize-space(), ' '), ' {name} ')]"
    attribute = in_classes if name else f"@id[. = '{opening['id']}']"
    return f"{opening[1]}/{attribute}/parent::*{translated[opening.end() :]}"


@lru_cache(maxsize=4096)
def backwards(selector: str) -> str | None:
    """An XPath step, without its axis, that matches from the right end as browsers do.

    None for a selector with more than descendants and children.
    """
    if not _PLAIN.fullmatch(selector):
        return None
    test, axis = "", "ancestor"
    for part in selector.split():
        if part == ">":
            axis = "parent"
        else:
            test, axis = _step(part) + (f"[{axis}::{test}]" if test else ""), "ancestor"
    return test


def last_mark(selector: str) -> str | None:
    """A `.class` or `#id` that all its matches have, if it can be matched backwards."""
    mark = backwards(selector) and _MARK.match(selector.rpartition(" ")[2])
    return mark[1] if mark else None


@lru_cache(maxsize=4096)
def _step(compound: str) -> str:
    return HTMLTranslator().css_to_xpath(compound, prefix="")

"""Matches a CSS selector from its right end, as browsers do. On a whole page, that is many times as fast."""

from __future__ import annotations

import re
from functools import lru_cache

from parsel.csstranslator import HTMLTranslator

_COMPOUND = r"(?:[\w.#*-]|\[[^\]\s]*\]|:nth-[\w-]+\(\d+\))++"
_PLAIN = re.compile(rf"{_COMPOUND}(?: (?:> )?{_COMPOUND})*")
_MARK = re.compile(r"[\w-]*([.#][\w-]+)")


@lru_cache(maxsize=4096)
def backwards(selector: str) -> str | None:
    """An XPath step, without its axis. None for a selector with more than descendants and children."""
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

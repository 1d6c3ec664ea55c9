"""This module tells a former value, such as the price before a sale, from the present one."""

from __future__ import annotations

import re
from functools import lru_cache

from ..values.amounts import amount_of, unit_of
from ..values.text import MONEY
from .page import Document, Element, is_element, text_of

_STRUCK_TAGS = frozenset({"s", "del", "strike"})
_STRUCK_CLASS = re.compile(
    r"strike|line-?through|crossed"
    r"|(?:\b|_)(?:was|old|former|previous)[-_ ]*price|price[-_ ]*(?:was|old|former|previous)\b",
    re.IGNORECASE,
)
_ANOTHER_SORT_OF_AMOUNT = re.compile(
    r"sav|\boff\b|ship|deliver|\bper\b|/|excl|\bnet|tax|vat|month|member", re.IGNORECASE
)
_LONGEST_OFFER = 30
DEEPEST_CUT = 0.4  # a much smaller amount beside a price is a fee or a saving


def is_struck(element: Element) -> bool:
    """Returns whether the element is shown as a former value."""
    return not not_struck([element])


def not_struck(elements: list[Element]) -> list[Element]:
    inside: dict[Element, bool] = {None: False}  # elements share most of their ancestors

    def is_in_struck_text(element: Element) -> bool:
        line = []
        while element not in inside:
            line.append(element)
            element = element.getparent()
        struck = inside[element]
        for inner in reversed(line):
            struck = inside[inner] = struck or inner.tag in _STRUCK_TAGS or "line-through" in inner.get("style", "")
        return struck

    def is_named_so(element: Element) -> bool:
        return element is not None and _names_a_former_value(element.get("class", ""))

    return [e for e in elements if not (is_in_struck_text(e) or is_named_so(e) or is_named_so(e.getparent()))]


@lru_cache(maxsize=4096)
def _names_a_former_value(classes: str) -> bool:
    return _STRUCK_CLASS.search(classes) is not None


def may_have_struck_text(document: Document) -> bool:
    root = document.root
    return is_element(root) and (
        next(root.iter(*_STRUCK_TAGS), None) is not None or "line-through" in document.page.text
    )


def has_a_lower_price_beside(element: Element) -> bool:
    """Of two prices side by side, the higher one is most often the former."""
    text = text_of(element)
    if not (currency := MONEY.findall(text)) or (price := amount_of(text)) is None:
        return False
    parent = element.getparent()
    while parent is not None and len(parent) == 1 and text_of(parent) == text:
        element, parent = parent, parent.getparent()
    for other in (element.getprevious(), element.getnext()):
        if is_element(other) and len(beside := text_of(other)) <= _LONGEST_OFFER and MONEY.findall(beside) == currency:
            is_bare = unit_of(beside) == unit_of(text)
            is_an_offer = is_bare or not _ANOTHER_SORT_OF_AMOUNT.search(beside)
            if (
                is_an_offer
                and price * DEEPEST_CUT * (not is_bare) < (amount_of(beside) or price) < price
                and not is_struck(other)
            ):
                return True
    return False

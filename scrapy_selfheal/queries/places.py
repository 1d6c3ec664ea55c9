"""A place is an element that holds a value. This module tells what part a place plays on its page."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from lxml import etree

from ..values.text import fold, tidy
from .former import has_a_lower_price_beside, is_struck
from .naming import is_telling
from .page import Document, Element, Node, is_element, text_of

_LONGEST_CAPTION = 60
_WRAPPERS = 3
HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
ASIDES = frozenset({"nav", "footer", "aside", "noscript", "template", "button", "select"})
_LABELS = frozenset({"dt", "th", "label", "legend"})
_INLINE = frozenset({"span", "b", "strong", "i", "em", "small", "td"})
_NAMING = ("class", "id", "itemprop", "property", "name", "rel")
_SERIAL_NUMBER = re.compile(r"(?<![a-zA-Z\d])\d+(?![a-zA-Z\d])")
_DIGITS = re.compile(r"\d+")
_CLASSES = etree.XPath("descendant-or-self::*/@class", smart_strings=False)
_COLUMN_HEADERS = etree.XPath("(ancestor::table[1]/thead/tr | ancestor::table[1]//tr[1][not(td)])[1]/*")


class Role(NamedTuple):
    """A role is what the page says about a value, apart from the value itself."""

    label: str = ""  # its letters alone
    struck: bool = False
    in_a_card: bool = False
    beside_a_lower_price: bool = False

    @property
    def is_former(self) -> bool:
        return self.struck or self.beside_a_lower_price


def role_of(element: Element, scope: Node) -> Role:
    label = letters(caption_of(element, scope, only_labels=True))
    return Role(label, is_struck(element), in_a_card(element, scope), has_a_lower_price_beside(element))


def letters(text: str) -> str:
    """Returns the folded text without its numbers, which change with the content while the wording stays."""
    return _DIGITS.sub("", fold(text))


def without_serial_numbers(names: str) -> list[str]:
    return _SERIAL_NUMBER.sub("", names).split()


def marks_of(element: Element) -> frozenset[str]:
    """Returns the names by which a template marks the element out."""
    return _marks(*map(element.get, _NAMING)) if element.attrib else frozenset()


@lru_cache(maxsize=4096)
def _marks(*texts: str | None) -> frozenset[str]:
    named = (
        (attribute, name)
        for attribute, text in zip(_NAMING, texts, strict=True)
        for name in without_serial_numbers(text or "")
    )
    return frozenset(f".{name}" if attribute == "class" else f"{attribute}={name}" for attribute, name in named)


def nearest_marks(element: Element) -> frozenset[str]:
    """Returns the marks that say what the element is, or else those of the nearest wrapper that has any."""
    return next(filter(None, map(_telling_marks, _line(element))), frozenset())


def line_marks(element: Element) -> frozenset[str]:
    """Returns the marks that say what the element and its nearest wrappers are."""
    return frozenset().union(*map(_telling_marks, _line(element)))


def _line(element: Element) -> tuple[Element, ...]:
    return element, *islice(element.iterancestors(), _WRAPPERS)


def _telling_marks(element: Element) -> frozenset[str]:
    return frozenset(filter(is_telling, marks_of(element)))


def markup_of(element: Element | None) -> str:
    """Returns the element's tag and marks as one text, which is equal for elements that a template draws alike."""
    return "" if element is None else " ".join([element.tag, *sorted(marks_of(element))])


def outline_of(element: Element, scope: Node) -> str:
    """Returns a text that is equal for places that have the same markup, parent and role."""
    return f"{markup_of(element.getparent())} > {markup_of(element)} {tuple(role_of(element, scope))}"


def class_names(document: Document) -> set[str]:
    """Returns the page's class names, or the keys of its JSON."""
    if "class names" not in document.cache:
        document.cache["class names"] = names_in(document.root)
    names: set[str] = document.cache["class names"]
    return names


def names_in(node: Node) -> set[str]:
    if is_element(node):
        return {name for text in set(_CLASSES(node)) for name in without_serial_numbers(text)}
    names, waiting = set[str](), [node]
    while waiting:
        if isinstance(value := waiting.pop(), dict):
            names.update(key for key in value if not key.isdigit())
        waiting += value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return names


def caption_of(element: Element, scope: Node, only_labels: bool = False) -> str:
    """Returns the short text that introduces the element: loose text, a label, a column's header or a neighbour.

    A neighbour on the same line may be a label or just another value, and `only_labels` leaves it out.
    """
    element = _outermost(element, scope)
    caption = "" if element is scope or element.getparent() is None else _text_before(element, only_labels)
    return caption if len(caption) <= _LONGEST_CAPTION and letters(caption) else ""


def note_after(element: Element, scope: Node) -> str:
    """Returns the short text that follows the element and ends its line."""
    element = _outermost(element, scope)
    if element is scope or element.tag == "td":
        return ""
    following = element.getnext()
    is_a_note = is_element(following) and following.tag in _INLINE and not fold(element.tail or "")
    note = text_of(following) if is_a_note else tidy(element.tail or "")
    rest = (following if is_a_note else element).itersiblings("*")
    is_a_label = any(fold(text_of(later)) for later in islice(rest, _WRAPPERS))  # of what comes next
    return note if len(note) <= _LONGEST_CAPTION and not is_a_label else ""


def heading_of(element: Element) -> Element | None:
    """Returns the heading of the section that the element is in. One that links elsewhere is a row's own."""
    for outer in (element, *element.iterancestors()):
        heading = next(outer.itersiblings(*HEADINGS[1:], preceding=True), None)
        if heading is not None and heading.find(".//a") is None and not _is_repeated(outer.getparent()):
            return heading
    return None


def _is_repeated(element: Element) -> bool:
    is_marked = bool(element.get("class")) or element.tag in ("li", "article", "tr", "td")
    return is_marked and any(
        is_element(e) and _same_kind(e, element) for e in (element.getprevious(), element.getnext())
    )


def _outermost(element: Element, scope: Node) -> Element:
    """Returns the last of the wrappers that hold nothing but the element."""
    text = text_of(element)
    for outer in ancestors_within(element, scope):
        if element.tag in ("td", "dd") or len(outer) > 1 or not text or text_of(outer) != text:
            break
        element = outer
    return element


def column_header_of(element: Element) -> str:
    """Returns the header of the table column that the element is in, if there is one."""
    cell = next((outer for outer in _line(element) if outer.tag == "td"), None)
    return "" if cell is None else _header_of_a_cell(cell) or ""


def _header_of_a_cell(cell: Element) -> str | None:
    headers = _COLUMN_HEADERS(cell)
    return text_of(headers[cell.getparent().index(cell)]) if len(headers) == len(cell.getparent()) else None


def _text_before(element: Element, only_labels: bool) -> str:
    if element.tag == "td" and (header := _header_of_a_cell(element)) is not None:
        return header
    for previous in element.itersiblings(preceding=True):
        if fold(previous.tail or ""):
            return tidy(previous.tail)
        if is_element(previous) and previous.tag not in ("script", "style") and fold(text := text_of(previous)):
            is_a_label = previous.tag in _LABELS or text.endswith((":", "："))
            return text if is_a_label or (not only_labels and previous.tag in _INLINE) else ""
    return tidy(element.getparent().text or "")


def ancestors_within(element: Element, scope: Node) -> Iterator[Element]:
    """Innermost first, the scope itself left out."""
    if element is not scope:
        for outer in element.iterancestors():
            if outer is scope:
                return
            yield outer


def in_a_card(element: Element, scope: Node) -> bool:
    """Returns whether it sits in one of several like blocks, each with a heading or link and such a value."""
    own = text_of(element)
    for block in islice(ancestors_within(element, scope), 5):
        if block.find(".//h1") is not None or not _has_a_subject(block, element):
            continue
        for other in islice((*islice(block.itersiblings(preceding=True), 3), *islice(block.itersiblings(), 3)), 6):
            if _same_kind(other, block) and (block.get("class") or block.tag in ("li", "article")):
                twins = [twin for twin in other.iter(element.tag) if _same_kind(twin, element)]
                if twins and text_of(twins[0]) != own and _has_a_subject(other, twins[0]):
                    return True
    return False


def _same_kind(one: Element, other: Element) -> bool:
    return bool(one.tag == other.tag and one.get("class") == other.get("class"))


def _has_a_subject(block: Element, value: Element) -> bool:
    related = {value, *value.iterancestors(), *value.iter()}
    return any(subject not in related for subject in block.iter("a", "img", *HEADINGS[:4]))

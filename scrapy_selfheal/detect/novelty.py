"""This module tells a value that is rightly absent from one that has moved into markup never seen before."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from lxml import etree

from ..evidence.baseline import Baseline
from ..queries.page import Document, is_element, text_of
from ..queries.places import without_serial_numbers

_CLASSES = etree.XPath("//@class", smart_strings=False)
_CLASSED = etree.XPath("//*[@class]")
_MOST_NAMES = 5000
_MOST_ELEMENTS = 100


class FamiliarMarkup:
    """Familiar markup is the class names on a callback's healthy pages."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.names = set(names)
        self._of_earlier_crawls = frozenset(self.names)
        self.suspect: set[str] = set()  # a query's element was renamed to these, so later crawls must find them new
        self._attributes: set[str] = set()  # whole class attributes, to skip splitting them

    @cached_property
    def trusted(self) -> frozenset[str]:
        """These are the names of earlier crawls, or in a first crawl those that it had when this was first asked."""
        return self._of_earlier_crawls or frozenset(self.names)

    def learn(self, document: Document) -> None:
        if len(self.names) < _MOST_NAMES and len(self._attributes) < _MOST_NAMES * 2:
            for attribute in self._unseen(document):
                self.names.update(without_serial_numbers(attribute))
                self._attributes.add(attribute)

    def strangers(self, document: Document) -> list[str]:
        """The text and links in elements of an unfamiliar class."""
        if not (unseen := self._unseen(document)):
            return []
        novel = {attribute for attribute in unseen if not self.names.issuperset(without_serial_numbers(attribute))}
        if len(self._attributes) < _MOST_NAMES * 2:
            self._attributes |= unseen - novel
        if not novel:
            return []
        elements = [element for element in _CLASSED(document.root) if element.get("class") in novel][:_MOST_ELEMENTS]
        inner = [part for element in elements for part in (element, *element[:3]) if is_element(part)]
        return [text for part in inner for text in (text_of(part), part.get("href"), part.get("src")) if text]

    def _unseen(self, document: Document) -> set[str]:
        return set(_CLASSES(document.root)) - self._attributes if is_element(document.root) else set()


def has_a_lookalike(strangers: list[str], baseline: Baseline) -> bool:
    return any(map(baseline.resembles, strangers))

"""This module finds a missed value in an element that differs from its old one only by a new class.

That is how a page in a second layout looks, while the known pages still come in the first and so prove nothing.
"""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator
from itertools import islice
from typing import NamedTuple

from ..queries.page import Document, Element, is_element, text_of
from ..queries.places import class_names, letters, without_serial_numbers
from ..queries.query import Chain, Query
from ..queries.reader import Reader, Values, filled
from .back_off import BackOff
from .profile import Profile

_USUAL = 0.8
_OF_A_PAGER = 0.5  # which the last page lacks
_KNOWN_READ = 3
_WRAPPERS = 2  # above the value's element, any of which may be the one with the new class


class _Place(NamedTuple):
    """This is where a query read on a healthy page."""

    way: Hashable  # the tags above it
    siblings: tuple[str, ...]  # their tags
    words: str  # of its parent
    classes: frozenset[str]


class RenamedElements:
    """This looks for renamed elements on the pages of one callback, for one crawl."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        rates = {query.chain: profile.baselines[query.chain].rate for query in profile.checked}
        self._usual = {c for c, rate in rates.items() if rate >= (_OF_A_PAGER if profile.makes_requests(c) else _USUAL)}
        self._places: dict[Chain, list[_Place]] = {}
        self._back_off = BackOff()

    def find(self, document: Document, values: Values) -> tuple[Query, str] | None:
        """Returns a usual query that finds nothing on the page, and the new class that its element has there."""
        missed = [c for c in self._usual if (cells := values.get(c)) and not cells[0] and not filled(cells)]
        if not missed or self._back_off.lets_one_pass():
            return None
        if new := class_names(document) - self._profile.markup.trusted:
            for query in (self._profile.queries[chain] for chain in missed):
                if name := next(self._new_classes(query, document, new), None):
                    self._back_off = BackOff()
                    self._profile.markup.suspect.add(name)
                    return query, name
        self._back_off.note_a_false_alarm()
        return None

    def _new_classes(self, query: Query, document: Document, new: set[str]) -> Iterator[str]:
        if not is_element(document.root):  # a state may rename a value's key, but not that of the list
            old = [Document(page.page) for page in islice(self._profile.known, _KNOWN_READ)]
            keys = set(re.findall(r"\w+", query.chain[-1].expression)) & set().union(*map(class_names, old))
            if query.is_rows and keys - class_names(document):
                yield from sorted(class_names(document).difference(*map(class_names, old)))[:1]
            return
        places, baseline = self._places_of(query), self._profile.baselines[query.chain]
        lost = frozenset.intersection(*(place.classes for place in places)) - class_names(document) if places else ()
        has_fixed_words = len({place.words for place in places}) == 1
        for element in document.root.iter("*") if lost else ():
            if (own := _classes_above(element) & new) and (now := _place_of(element)):
                is_alike = any(now.way == old.way and (query.is_rows or now.siblings == old.siblings) for old in places)
                # New words beside it are how a site says that the thing is sold out, or over.
                is_as_worded = not has_fixed_words or len(places) == 1 or now.words == places[0].words
                texts = (text_of(element), *element.values())
                if is_alike and is_as_worded and (query.elements or any(map(baseline.resembles, filter(None, texts)))):
                    yield min(own)

    def _places_of(self, query: Query) -> list[_Place]:
        if query.chain not in self._places:
            known = (page for page in self._profile.known if query.chain in page.pattern and not page.is_supplied)
            readers = (Reader(Document(page.page), self._profile.repairs) for page in islice(known, _KNOWN_READ))
            elements = [
                element
                for reader in readers
                for scope, _ in reader.found(query.chain)[:_KNOWN_READ]
                for element in reader.places(query, scope)[:1]
            ]
            self._places[query.chain] = [place for element in elements if (place := _place_of(element))]
        return self._places[query.chain]


def _classes_above(element: Element) -> frozenset[str]:
    line = (element, *islice(element.iterancestors(), _WRAPPERS))
    return frozenset(name for outer in line for name in without_serial_numbers(outer.get("class", "")))


def _place_of(element: Element) -> _Place | None:
    if (parent := element.getparent()) is None:
        return None
    way = tuple(outer.tag for outer in (element, *element.iterancestors()))
    siblings = tuple(dict.fromkeys(child.tag for child in parent.iterchildren("*")))
    return _Place(way, siblings, letters(text_of(parent)), _classes_above(element))

"""This module looks at a known page that is seen again, for values that changed in a way that content seldom does.

Such a query still gives plausible values, so nothing on a new page would show that it is broken.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ..evidence.known_pages import KnownPage
from ..queries.page import Document, Element, Node
from ..queries.places import letters, outline_of
from ..queries.query import Chain, Query, rows_of
from ..queries.reader import Cells, Reader, Values, filled
from ..queries.repair import Repairs, currencies_by
from ..values.amounts import amount_of
from ..values.text import kind_of

_DAY_AND_MONTH = re.compile(r"(?<![\d./-])(\d\d?)([./-])(\d\d?)(?=\2\d\d)")
_ROWS_COMPARED = 5
_LEAP = 20  # times


class Misreading(NamedTuple):
    """A misreading says where a query that is proved wrong goes wrong. With none of these, its odd values are."""

    places: frozenset[str] = frozenset()  # the outlines of where it has slipped to
    swaps_dates: bool = False
    positions: Mapping[str, int] = {}  # of the fields that are taken from a list which has shifted
    length: int = 0  # that such a list had


def swapped(value: str) -> str:
    """Returns the value with the day and the month of its date in each other's place."""
    return _DAY_AND_MONTH.sub(r"\3\2\1", value)


def is_swapped(was: str, now: str) -> bool:
    return was != now and swapped(was) == now


def changed_in_place(
    queries: Sequence[Query], repairs: Repairs, known: KnownPage, document: Document, values: Values
) -> Iterator[Chain]:
    """Yields the queries that give another value than they did, from another sort of place or in another order."""
    then: Reader | None = None
    now = Reader(document, repairs)
    for query in queries:
        was, current = known.values.get(query.chain), values.get(query.chain)
        if not was or not current or was == current or query.is_rows or known.is_supplied:
            continue
        for old, new in _same_rows(queries, query.chain, known.values, values):
            if not (was[old] and current[new]) or was[old][0] == current[new][0]:
                continue
            values_of_it = was[old][0], current[new][0]
            is_one = query.first_only or len(was[old]) == len(current[new]) == 1  # a list has other members by itself
            then = then or Reader(Document(known.page), repairs)
            is_one = is_one and query.chain not in repairs  # whose place is new, and which has checks of its own
            has_moved = is_one and _setting(then, query, old) != _setting(now, query, new)
            if has_moved or is_swapped(*values_of_it) or _has_leapt(*values_of_it):
                yield query.chain
                break


def _has_leapt(was: str, now: str) -> bool:
    amounts = [abs(amount_of(value) or 0) if kind_of(value) == "number" else 0 for value in (was, now)]
    return 0 < min(amounts) * _LEAP <= max(amounts)


def _setting(reader: Reader, query: Query, row: int) -> list[object]:
    """Returns what surrounds the query's first value: its markup, its label, and the currency beside it."""
    scopes: list[Node] = [scope for scope, _ in reader.found(query.chain)[row : row + 1]]
    places: list[tuple[Element, Node]] = [(p, scope) for scope in scopes for p in reader.places(query, scope)[:1]]
    return [(outline_of(place, scope), currencies_by(place)) for place, scope in places]


def _same_rows(queries: Sequence[Query], chain: Chain, then: Values, now: Values) -> list[tuple[int, int]]:
    """Lines up a few rows by whichever other query gives most of them a value of their own, then and now."""
    if not (rows := rows_of(chain)):
        return [(0, 0)]
    best: list[tuple[int, int]] = []
    for other in (query.chain for query in queries if query.chain != chain and rows_of(query.chain) == rows):
        if len(then.get(other, ())) == len(then[chain]) and len(now.get(other, ())) == len(now[chain]):
            old, new = _positions(then[other]), _positions(now[other])
            best = max(best, [(at, new[value]) for value, at in old.items() if value in new], key=len)
    return best[:_ROWS_COMPARED]


def _positions(cells: Cells) -> dict[str, int]:
    firsts = [cell[0] if cell else "" for cell in cells]
    counts = Counter(firsts)
    return {value: at for at, value in enumerate(firsts) if value and counts[value] == 1 and kind_of(value) != "number"}


def has_news(queries: Sequence[Query], known: KnownPage, document: Document, values: Values) -> bool:
    """Returns whether a known page has entries that it lacked. Counts and clocks that have moved are no news."""
    if not (lists := [query for query in queries if not query.is_rows and query.chain in known.values]):
        return letters(known.page.text) != letters(document.page.text)
    both = [(filled(known.values[query.chain]), filled(values.get(query.chain, []))) for query in lists]
    links = [(then, now) for then, now in both if then and kind_of(then[0]) == "url"]
    if links and not known.items:
        return any(not set(now) <= set(then) for then, now in links)
    return any(not set(map(letters, now)) <= set(map(letters, then)) for then, now in both)

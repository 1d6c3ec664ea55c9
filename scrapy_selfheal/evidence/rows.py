"""This module matches the rows of a known page to those of the page as it is now, by value and not by order."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from ..queries.page import Document, Node, is_element, text_of
from ..queries.query import Chain, Query, rows_of
from ..queries.reader import ROW, Values
from ..values.links import page_key
from ..values.text import fold, is_url
from .index import leaves_of

_DISTINCT = 0.9  # a listing may show one entry twice


def identity_of(queries: Collection[Query], pages: Collection[Values]) -> list[Query]:
    """Returns the queries whose values tell rows apart: one in a row, and seldom the same in two rows of a page."""

    def tells_rows_apart(query: Query) -> bool:
        columns = [[_shown(query, cell) for cell in values.get(query.chain, ())] for values in pages]
        rows = [[cell for cell in column if cell] for column in columns]
        distinct = sum(len({tuple(cell) for cell in column}) for column in rows)
        is_a_list = query.use == "list" and any(len(cell) > 1 for column in rows for cell in column)
        return not is_a_list and distinct >= _DISTINCT * sum(map(len, rows))

    telling = [query for query in queries if not query.is_rows and tells_rows_apart(query)]
    return telling + [query for query in queries if query.is_rows] if telling else list(queries)


def known_rows(values: Values, rows: Chain, queries: Collection[Query]) -> list[list[str]]:
    """Returns the values that these queries read from each row, after its own link, and from the rows inside it."""
    contents = [[] if own == ROW else [own] for cell in values.get(rows, ()) for own in cell]
    for query in queries:
        if rows_of(query.chain) == rows and len(cells := values.get(query.chain, [])) == len(contents):
            inner = iter(known_rows(values, query.chain, queries) if query.is_rows else ())
            for content, cell in zip(contents, cells, strict=True):
                content += [value for _ in cell for value in next(inner)] if query.is_rows else _shown(query, cell)
    return contents


def _shown(query: Query, cell: list[str]) -> list[str]:
    return [value for value in cell if value and value != ROW][: 1 if query.first_only else None]


def key_of(value: str, document: Document) -> str:
    keys: dict[str, str] = document.cache.setdefault("keys", {})
    if value not in keys:
        keys[value] = page_key(document.base_url, value) if is_url(value) else fold(value)
        if is_url(value) and (fragment := value.partition("#")[2]) and keys[value] == page_key(document.page.url, ""):
            keys[value] += f"#{fragment}"  # the rows are parts of one page
    return keys[value]


def share_left_out(known: Sequence[str], row: Node, document: Document) -> float:
    """Of a known row's values, those that are not in this row."""
    return (len(known) - len(values_in(known, row, document))) / max(1, len(known))


def values_in(known: Sequence[str], row: Node, document: Document) -> list[str]:
    return [value for value in known if key_of(value, document) in _keys_in(row, document)]


def rows_shown(known: Sequence[Sequence[str]], document: Document) -> set[int]:
    """Returns the positions of the known rows that the page shows a link or most values of, wherever they stand."""
    keys = _keys_in(document.root, document, with_wrappers=False)
    shown = ([value for value in row if key_of(value, document) in keys] for row in known)
    return {at for at, own in enumerate(shown) if len(own) * 2 > len(known[at]) or any(map(is_url, own))}


def match_rows(known: Sequence[Sequence[str]], rows: Sequence[Node], document: Document) -> dict[int, int]:
    """Maps known rows to current ones. A value counts only if one row on each side has it."""
    holders: dict[str, set[int]] = defaultdict(set)
    for position, row in enumerate(rows):
        for key in _keys_in(row, document):
            holders[key].add(position)
    keys = [{key_of(value, document) for value in values} - {""} for values in known]
    counts = Counter(key for row_keys in keys for key in row_keys)
    matches = {}
    for position, row_keys in enumerate(keys):
        votes: Counter[int] = Counter()
        telling = [key for key in row_keys if counts[key] == 1]
        for key in telling:
            if len(holders.get(key, ())) == 1:
                votes[min(holders[key])] += min(len(key), 20)
        # A row that has left the page may share a price with a newcomer, but not most of its text.
        if votes and (best := votes.most_common(1)[0])[1] * 2 >= sum(min(len(key), 20) for key in telling) * 0.8:
            matches[position] = best[0]
    return matches


def _keys_in(row: Node, document: Document, with_wrappers: bool = True) -> set[str]:
    if not is_element(row):
        return {key_of(text, document) for _, text in leaves_of(row)}
    cache = document.cache.setdefault("row keys", {})
    if row not in cache:
        texts = {text.strip() for text in row.itertext()}
        for element in row.iter("*"):
            texts.update(text for name, text in element.items() if name != "class")
            if len(element) and with_wrappers:
                texts.add(text_of(element))
        cache[row] = {key_of(text, document) for text in texts if text}
    keys: set[str] = cache[row]
    return keys

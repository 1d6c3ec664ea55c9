"""This module lines up a query's known values with the pages as they are now."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import accumulate

from ..detect.diagnosis import Change, change_in
from ..detect.learning import fallbacks_of, fields_fed_by
from ..evidence.context import OldElement
from ..evidence.expectations import expectation_of
from ..evidence.known_pages import KnownPage
from ..evidence.rows import identity_of, known_rows, match_rows
from ..evidence.task import Example, PageOrRow, Task
from ..queries.nodes import value_of
from ..queries.page import Document, Node
from ..queries.patterns import cut
from ..queries.query import Chain, Query, rows_of
from ..queries.reader import Reader
from ..queries.repair import Repairs, answer
from .cutting import as_the_pattern_cuts
from .snapshot import Pair, Snapshot

_ROWS_OF_A_PAGE = 30
_HELD_PAGES = 12
_HEALTHY_PAGES = 6


@dataclass(frozen=True)
class Compared:
    """This is an example, with how the query's result there has changed."""

    example: Example
    change: Change
    pair: Pair
    matches_something: bool  # the old query, even if what the spider gets from it is blank


class PageReader:
    """A page reader holds a snapshot's pages, read under a set of repairs."""

    def __init__(self, snapshot: Snapshot, repairs: Repairs) -> None:
        self.snapshot = snapshot
        self.repairs = repairs
        self._known = [*dict.fromkeys((*(pair.known for pair in snapshot.pairs), *snapshot.known))]
        self._old_readers: dict[KnownPage, Reader] = {}
        self._readers: dict[Document, Reader] = {}
        self._matches: dict[tuple[Pair, Chain], dict[int, int]] = {}
        self._compared: dict[tuple[Pair, Chain], dict[int, Compared]] = {}

    def use(self, repairs: Repairs) -> None:
        if repairs is not self.repairs:
            self.repairs, self._readers, self._matches, self._compared = repairs, {}, {}, {}

    def reader(self, document: Document) -> Reader:
        if document not in self._readers:
            self._readers[document] = Reader(document, self.repairs)
        return self._readers[document]

    def compare(self, query: Query) -> list[Compared]:
        return [compared for pair in self.snapshot.pairs for compared in self._rows(query, pair).values()]

    def task(self, query: Query, broken: list[Compared]) -> Task:
        overrides = any(entry.matches_something for entry in broken)
        before = broken[0].example.before if broken else None
        task = Task(
            query,
            self.snapshot.baselines[query.chain],
            [entry.example for entry in self.compare(query)],
            self.held(query),
            self._healthy(query, overrides),
            OldElement.of(before.places, before.scope) if before else OldElement(),
            overrides,
            expectation_of(query, self.snapshot.expectations),
            partial(self.earlier, query),
            fallbacks_of(query),
            self._feeds_a_flag(query),
            query.chain in self.repairs,
        )
        return as_the_pattern_cuts(task)

    def _rows(self, query: Query, pair: Pair) -> dict[int, Compared]:
        """Returns the comparison of each known row, by its old position."""
        if (pair, query.chain) not in self._compared:
            self._compared[pair, query.chain] = dict(self._compare(query, pair))
        return self._compared[pair, query.chain]

    def _compare(self, query: Query, pair: Pair) -> Iterator[tuple[int, Compared]]:
        known = pair.known.values.get(query.chain)
        if not known:
            return
        reader, baseline = self.reader(pair.document), self.snapshot.baselines[query.chain]
        found, cells = reader.found(query.chain), reader.cells(query)
        rows = known_rows(pair.known.values, query.chain, self.snapshot.queries) if query.is_rows else []
        keys = known_rows(pair.known.values, query.chain, self._identity(query.chain)) if query.is_rows else []
        expected = expectation_of(query, self.snapshot.expectations)
        starts = [0, *accumulate(map(len, known))]
        for then, now in list(self._line_up(pair, rows_of(query.chain)).items())[:_ROWS_OF_A_PAGE]:
            if then >= len(known):
                continue
            scope, nodes = found[now]
            was, current = [value for value in known[then] if value], [value for value in cells[now] if value]
            own = slice(starts[then], starts[then + 1])
            if was and any(repair.frame for repair in self.repairs.get(query.chain, ())):
                before = self._before(query, pair.known, then)
                current = was if before and cut(query, before.nodes) == cut(query, nodes) else current
            example = Example(
                *(pair.document, scope, _shown(query, current), _shown(query, was), rows[own], keys[own]),
                blanks="" in known[then],
                nodes=nodes,
                some_rows=pair.known.is_supplied,
                find_places=partial(reader.places, query, scope),
                find_before=partial(self._before, query, pair.known, then),
                find_others=partial(self._others, query, pair, then),
            )
            is_invalid = expected.allows(query, was) and not expected.allows(query, current)
            change = Change.ODD if is_invalid else change_in(query, baseline, was, current)
            yield then, Compared(example, change, pair, any(map(value_of, nodes)))

    def _before(self, query: Query, known: KnownPage, row: int) -> PageOrRow | None:
        if known.is_supplied:
            return None
        if known not in self._old_readers:
            old = next((pair.old for pair in self.snapshot.pairs if pair.known is known), None)
            self._old_readers[known] = Reader(old or Document(known.page), self.snapshot.repairs)
        reader, values = self._old_readers[known], _shown(query, known.values[query.chain][row])
        found = reader.found(query.chain)
        if row >= len(found) or (values and not found[row][1]):  # as in a fixture that the query no longer passes
            return None
        return _spot(reader, query, *found[row], values)

    def _others(self, query: Query, pair: Pair, row: int) -> list[Example]:
        fellows = (other for other in self._queries_in(rows_of(query.chain)) if other is not query)
        others = (self._rows(other, pair).get(row) for other in fellows if not other.is_rows)
        return [entry.example for entry in others if entry]

    def earlier(self, query: Query) -> list[PageOrRow]:
        rows = ((page, at) for page in self._known for at in range(len(page.values.get(query.chain, ()))))
        return [spot for page, at in rows if at < _ROWS_OF_A_PAGE and (spot := self._before(query, page, at))]

    def _queries_in(self, rows: Chain) -> list[Query]:
        return [query for query in self.snapshot.queries if rows_of(query.chain) == rows]

    def _identity(self, rows: Chain) -> list[Query]:
        """Returns the queries whose values tell rows apart."""
        queries = [q for q in self.snapshot.queries if rows_of(q.chain)[: len(rows)] == rows]
        named = [query for query in queries if self.snapshot.identity in query.fields]
        return named or identity_of(queries, [page.values for page in self._known])

    def _line_up(self, pair: Pair, rows: Chain) -> dict[int, int]:
        if not rows:
            return {0: 0}
        if (pair, rows) not in self._matches:
            now = [row for _, nodes in self.reader(pair.document).found(rows) for row in nodes]
            then = known_rows(pair.known.values, rows, self._identity(rows))
            # A box that a page has one of, and not a listing that has one entry today.
            is_a_box = len(now) == len(then) == 1 and not pair.known.is_supplied and self._is_always_one(rows)
            self._matches[pair, rows] = {0: 0} if is_a_box else match_rows(then, now, pair.document)
        return self._matches[pair, rows]

    def _is_always_one(self, rows: Chain) -> bool:
        return all(len(cell) <= 1 for page in self._known for cell in page.values.get(rows, ()))

    def held(self, query: Query, known_too: bool = False) -> list[PageOrRow]:
        paired = {pair.document for pair in self.snapshot.pairs if not known_too}
        return self._spots(query, [document for document in self.snapshot.held if document not in paired][:_HELD_PAGES])

    def _healthy(self, query: Query, overrides: bool) -> list[PageOrRow]:
        """Returns spots of recent pages, if the recipe could act on any. For most, that is where the query is empty."""
        if overrides or query.is_rows or self.snapshot.baselines[query.chain].rate < 1 or rows_of(query.chain):
            # An optional field's break passes for healthy at first, so its run of misses is no evidence.
            before_the_run = self.snapshot.healthy[: -self.snapshot.misses.get(query.chain, 0) or None]
            spots = self._spots(query, list(before_the_run[-_HEALTHY_PAGES:]))
            return [spot for spot in spots if spot.current or not self._was_repaired(query, spot)]
        return []

    def _was_repaired(self, query: Query, spot: PageOrRow) -> bool:
        """Returns whether a repair that is now set aside answered there. Such a page doesn't rightly lack the value."""
        set_aside = () if query.chain in self.repairs else self.snapshot.repairs.get(query.chain, ())
        return answer(set_aside, [], spot.scope, spot.document) is not None

    def _spots(self, query: Query, documents: list[Document]) -> list[PageOrRow]:
        spots = []
        for reader in map(self.reader, documents):
            rows = list(zip(reader.found(query.chain), reader.cells(query), strict=True))[:_ROWS_OF_A_PAGE]
            spots += [_spot(reader, query, *found, _shown(query, cell)) for found, cell in rows]
        return spots

    def _feeds_a_flag(self, query: Query) -> bool:
        """Returns whether what it finds reaches the items only as true or false, or in no way that could be seen."""
        items = [item for page in self._known for item in page.items[:1]]
        if query.is_rows or query.links or query.use != "processed":
            return False
        fed = [item[name] for item in items for name in fields_fed_by(query, item) or () if name in item]
        if fed:
            return all(isinstance(value, bool) for value in fed) or not query.fields
        return not query.fields and self.snapshot.baselines[query.chain].kind != "url"


def _shown(query: Query, cell: list[str]) -> list[str]:
    return [value for value in cell if value][: 1 if query.first_only else None]


def _spot(reader: Reader, query: Query, scope: Node, nodes: list[Node], values: list[str]) -> PageOrRow:
    return PageOrRow(reader.document, scope, values, nodes=nodes, find_places=partial(reader.places, query, scope))

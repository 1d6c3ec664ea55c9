"""Lines up a query's known values with the pages as they are now."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from ..detect.diagnosis import Change, change_in
from ..evidence.context import Past, in_a_card
from ..evidence.expectations import expectation_of
from ..evidence.known import KnownPage
from ..evidence.rows import known_rows, match_rows
from ..evidence.task import Example, Spot
from ..queries.former import is_struck
from ..queries.nodes import value_of
from ..queries.page import Document, is_element
from ..queries.query import Chain, Query, rows_of
from ..queries.reading import Reader
from ..queries.repair import Repairs, answer
from .snapshot import Pair, Snapshot

_ROWS_OF_A_PAGE = 30
_HELD_PAGES = 12
_HEALTHY_PAGES = 6


@dataclass(frozen=True)
class Compared:
    example: Example
    change: Change
    pair: Pair
    matches_something: bool  # the old query, even if what the spider gets from it is blank
    is_misplaced: bool  # it now reads struck-through text, or another thing's card


class Bench:
    """A snapshot's pages, read under a set of repairs."""

    def __init__(self, snapshot: Snapshot, repairs: Repairs) -> None:
        self.snapshot = snapshot
        self._identity = [query.chain for query in snapshot.queries if snapshot.identity in query.fields]
        self._old: dict[KnownPage, Document] = {}
        self.repairs = repairs
        self._readers: dict[Document, Reader] = {}
        self._matches: dict[tuple[Pair, Chain], dict[int, int]] = {}

    def use(self, repairs: Repairs) -> None:
        if repairs is not self.repairs:
            self.repairs, self._readers, self._matches = repairs, {}, {}

    def reader(self, document: Document) -> Reader:
        if document not in self._readers:
            self._readers[document] = Reader(document, self.repairs)
        return self._readers[document]

    def old_document(self, known: KnownPage) -> Document:
        if known not in self._old:
            self._old[known] = Document(known.page)
        return self._old[known]

    def compare(self, query: Query) -> list[Compared]:
        return [compared for pair in self.snapshot.pairs for compared in self._compare(query, pair)]

    def _compare(self, query: Query, pair: Pair) -> Iterator[Compared]:
        known = pair.known.values.get(query.chain)
        if not known:
            return
        reader, baseline = self.reader(pair.document), self.snapshot.baselines[query.chain]
        found, cells = reader.found(query.chain), reader.cells(query)
        rows = known_rows(pair.known.values, query.chain) if query.is_rows else []
        expected = expectation_of(query, self.snapshot.expectations)
        starts = [0, *accumulate(map(len, known))]
        shown = slice(1 if query.first_only else None)
        for then, now in list(self._line_up(pair, rows_of(query.chain)).items())[:_ROWS_OF_A_PAGE]:
            if then >= len(known):
                continue
            scope, nodes = found[now]
            was, current = [value for value in known[then] if value], [value for value in cells[now] if value]
            own_rows = rows[starts[then] : starts[then + 1]]
            example = Example(
                pair.document, scope, current[shown], was[shown], own_rows, "" in known[then], pair.known.is_supplied
            )
            is_invalid = expected.allows(query, was) and not expected.allows(query, current)
            is_misplaced = bool(was and current) and was[0] != current[0] and self._is_misplaced(query, pair)
            change = Change.ODD if is_invalid or is_misplaced else change_in(query, baseline, was, current)
            yield Compared(example, change, pair, any(map(value_of, nodes)), is_misplaced)

    def _is_misplaced(self, query: Query, pair: Pair) -> bool:
        if not query.first_only or rows_of(query.chain) or query.chain[-1].is_json or query.chain in self.repairs:
            return False
        for element in self.reader(pair.document).elements_behind(query.chain)[:1]:
            struck, carded = is_struck(element), in_a_card(element, pair.document.root)
            past = self.past(query, pair.known) if struck or carded else Past()
            return past.element is not None and (struck > past.struck or carded > past.in_a_card)
        return False

    def _line_up(self, pair: Pair, rows: Chain) -> dict[int, int]:
        if (pair, rows) not in self._matches:
            now = [row for _, nodes in self.reader(pair.document).found(rows) for row in nodes]
            then = known_rows(pair.known.values, rows, self._identity) if rows else [[]]
            is_the_only_one = len(now) == len(then) == 1 and not (rows and pair.known.is_supplied)
            self._matches[pair, rows] = {0: 0} if is_the_only_one else match_rows(then, now, pair.document)
        return self._matches[pair, rows]

    def held(self, query: Query, known_too: bool = False) -> list[Spot]:
        paired = {pair.document for pair in self.snapshot.pairs if not known_too}
        return self._spots(query, [document for document in self.snapshot.held if document not in paired][:_HELD_PAGES])

    def healthy(self, query: Query, overrides: bool) -> list[Spot]:
        """Only where the recipe would act, which for most is where the query finds nothing."""
        if overrides or query.is_rows or self.snapshot.baselines[query.chain].rate < 1 or rows_of(query.chain):
            # An optional field's break passes for healthy at first, so its run of misses is no evidence.
            before_the_run = self.snapshot.healthy[: -self.snapshot.misses.get(query.chain, 0) or None]
            spots = self._spots(query, list(before_the_run[-_HEALTHY_PAGES:]))
            return [spot for spot in spots if spot.current or not self._was_repaired(query, spot)]
        return []

    def _was_repaired(self, query: Query, spot: Spot) -> bool:
        """By a repair that is now set aside. Such a page is not one that rightly lacks the value."""
        set_aside = () if query.chain in self.repairs else self.snapshot.repairs.get(query.chain, ())
        return answer(set_aside, [], spot.scope, spot.document) is not None

    def _spots(self, query: Query, documents: list[Document]) -> list[Spot]:
        shown, spots = slice(1 if query.first_only else None), []
        for document in documents:
            reader = self.reader(document)
            rows = list(zip(reader.found(query.chain), reader.cells(query), strict=True))[:_ROWS_OF_A_PAGE]
            spots += [Spot(document, scope, [value for value in cell if value][shown]) for (scope, _), cell in rows]
        return spots

    def past(self, query: Query, known: KnownPage) -> Past:
        document = self.old_document(known)
        if not is_element(document.root) or query.chain[-1].is_json:
            return Past()
        return Past.of(Reader(document, self.snapshot.repairs).elements_behind(query.chain), document.root)

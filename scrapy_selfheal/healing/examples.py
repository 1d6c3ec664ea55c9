"""This module lines up a query's known values with the pages as they are now."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import accumulate

from ..detect.diagnosis import Change, change_in
from ..detect.learning import fallbacks_of, fields_fed_by
from ..evidence.context import OldElement
from ..evidence.expectations import expectation_of
from ..evidence.known_pages import KnownPage
from ..evidence.listings import FEW_LEFT, Listing
from ..evidence.rows import identity_of, known_rows, match_rows, rows_shown
from ..evidence.task import Example, PageOrRow, Task
from ..evidence.templates import has_a_new_frame
from ..queries.nodes import value_of
from ..queries.page import Document, Node
from ..queries.patterns import cut
from ..queries.query import Chain, Query, rows_of
from ..queries.reader import Reader, filled
from ..queries.repair import Repairs, answer
from ..values.compare import same_link
from ..values.links import form_of, page_key
from ..values.text import fold
from .cutting import as_the_pattern_cuts
from .new_values import NewValues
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
    matches: list[str] = field(default_factory=list)  # all of them, even if the spider takes only the first


class PageReader:
    """A page reader holds a snapshot's pages, read under a set of repairs."""

    def __init__(self, snapshot: Snapshot, repairs: Repairs, checkpoint: Callable[[], None] = lambda: None) -> None:
        self.snapshot = snapshot
        self._checkpoint = checkpoint
        self._crossings: dict[Chain, list[Pair]] = {}
        self._inferred: dict[Chain, Task | None] = {}
        self.repairs = repairs
        self._known = [*dict.fromkeys((*(pair.known for pair in snapshot.pairs), *snapshot.known))]
        self._old_readers: dict[KnownPage, Reader] = {}
        self._readers: dict[Document, Reader] = {}
        self._matches: dict[tuple[Pair, Chain], dict[int, int]] = {}
        self._compared: dict[tuple[Pair, Chain], dict[int, Compared]] = {}

    def use(self, repairs: Repairs) -> None:
        if repairs is not self.repairs:
            self.repairs, self._readers, self._matches, self._compared, self._inferred = repairs, {}, {}, {}, {}

    def reader(self, document: Document) -> Reader:
        if document not in self._readers:
            self._readers[document] = Reader(document, self.repairs)
        return self._readers[document]

    def compare(self, query: Query) -> list[Compared]:
        """Where the content is new, the examples have values that other evidence tells."""
        pairs = (*self.snapshot.pairs, *self._rows_elsewhere(query.chain if query.is_rows else rows_of(query.chain)))
        known = [compared for pair in pairs for compared in self._rows(query, pair).values()]
        if query.chain not in self._inferred:
            self._inferred[query.chain] = self._infer(query) if self._has_new_content(query, known) else None
        if (task := self._inferred[query.chain]) is None:
            return known
        changes = (
            (e, Change.SAME if e.known == e.current else Change.ODD if e.current else Change.LOST)
            for e in task.examples
        )
        return [Compared(e, change, Pair(self._known[0], e.document), task.overrides) for e, change in changes]

    def task(self, query: Query, broken: list[Compared]) -> Task:
        examples = [entry.example for entry in self.compare(query)]
        overrides = any(entry.matches_something for entry in broken)
        before = broken[0].example.before if broken else None
        if inferred := self._inferred[query.chain]:
            return inferred
        task = self._task(query, examples, self.held(query), before, overrides)
        if moved := self._rows_elsewhere(query.chain if query.is_rows else rows_of(query.chain)):
            then, now = [self._old_reader(pair.known).document for pair in moved], [pair.document for pair in moved]
            task = replace(task, is_rebuilt=has_a_new_frame(then, now))  # they share too little else to tell by
        return as_the_pattern_cuts(task)

    def _task(
        self, query: Query, examples: list[Example], held: list[PageOrRow], before: PageOrRow | None, overrides: bool
    ) -> Task:
        return Task(
            query,
            self.snapshot.baselines[query.chain],
            examples,
            held,
            self._healthy(query, overrides),
            OldElement.of(before.places, before.scope) if before else OldElement(),
            overrides,
            expectation_of(query, self.snapshot.expectations),
            partial(self.earlier, query),
            fallbacks_of(query),
            self._feeds_a_flag(query),
            query.chain in self.repairs,
        )

    def _has_new_content(self, query: Query, known: list[Compared]) -> bool:
        """Returns whether no page has a known value left to ask about, though the field may still be there."""
        valued = [entry for entry in known if entry.example.known]
        if query.opaque or query.chain[-1].is_json or not valued:
            return not valued and not query.opaque and not query.chain[-1].is_json
        if any(entry.change is not Change.LOST for entry in valued):
            return False
        if (listing := self._listing_of(query)) and listing.query is query and not query.is_rows:
            return listing.has_new_links([pair.document for pair in self.snapshot.pairs])
        if query.is_rows:
            shown = sum(len(rows_shown(e.example.row_keys, e.example.document)) for e in valued)
            has_moved = any(entry.example.some_rows for entry in valued)
            return not has_moved and shown < FEW_LEFT * sum(len(entry.example.rows) for entry in valued)
        values = [(entry.example, value) for entry in valued for value in entry.example.known[:_ROWS_OF_A_PAGE]]
        is_a_list = not rows_of(query.chain) and len(values) > len(valued)  # one value that has gone is withheld
        return is_a_list and sum(example.shows(value) for example, value in values) < FEW_LEFT * len(values)

    def _infer(self, query: Query) -> Task | None:
        again = [pair.document for pair in self.snapshot.pairs]
        pages = [*dict.fromkeys((*again, *self.snapshot.held))][:_HELD_PAGES]
        if not (spots := self._spots(query, pages)) or not (olds := [s for s in self.earlier(query) if s.current]):
            return None
        fellows = [other for other in self._queries_in(rows_of(query.chain)) if other.fields != query.fields]
        others = {
            fold(v) for page in self._known for other in fellows for v in filled(page.values.get(other.chain, []))
        }
        task, listing = self._task(query, [], spots, olds[0], False), self._listing_of(query)
        return NewValues(task, listing, self.snapshot.behind, again, others, self._checkpoint).as_a_task()

    @cached_property
    def _listings(self) -> list[Listing]:
        olds = {page: self._old_reader(page).document for page in self._known if not page.is_supplied}
        return list(Listing.find(self.snapshot.queries, olds, self.snapshot.behind))

    def _listing_of(self, query: Query) -> Listing | None:
        own = rows_of(query.chain) or query.chain
        return next((one for one in self._listings if own in (one.query.chain, rows_of(one.query.chain))), None)

    def _rows_elsewhere(self, rows: Chain) -> list[Pair]:
        """Returns each known page with the other pages that its rows have moved to, if most have left their own."""
        if rows and rows not in self._crossings:
            known = {page: known_rows(page.values, rows, self._identity(rows)) for page in self._known}
            pairs = [pair for pair in self.snapshot.pairs if not pair.known.is_supplied]
            stayed = sum(len(rows_shown(known[pair.known], pair.document)) for pair in pairs)
            have_left = stayed < FEW_LEFT * sum(len(known[pair.known]) for pair in pairs)
            pages = [*dict.fromkeys((*(pair.document for pair in pairs), *self.snapshot.held))][:_HELD_PAGES]
            self._crossings[rows] = []
            for page, contents in known.items() if have_left else ():
                shown = {document: rows_shown(contents, document) for document in pages}
                times = Counter(at for found in shown.values() for at in found)  # a side list is on every page
                own = [pair.document for pair in pairs if pair.known is page]
                moved_to = (d for d in pages if d not in own and sum(times[at] == 1 for at in shown[d]) > 1)
                self._crossings[rows] += [Pair(page, document) for document in moved_to]
        return self._crossings.get(rows, [])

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
                some_rows=pair.known.is_supplied or pair not in self.snapshot.pairs,
                find_places=partial(reader.places, query, scope),
                find_before=partial(self._before, query, pair.known, then),
                find_others=partial(self._others, query, pair, then),
            )
            is_invalid = expected.allows(query, was) and not expected.allows(query, current)
            change = Change.ODD if is_invalid else change_in(query, baseline, was, current)
            if rows_of(query.chain) in self.repairs and _is_a_respelled_link(query, example):
                change = Change.ODD  # the row is ours, so its link must be one that the spider can use as before
            yield then, Compared(example, change, pair, any(map(value_of, nodes)), current)

    def _before(self, query: Query, known: KnownPage, row: int) -> PageOrRow | None:
        if known.is_supplied:
            return None
        reader, values = self._old_reader(known), _shown(query, known.values[query.chain][row])
        found = reader.found(query.chain)
        if row >= len(found) or (values and not found[row][1]):  # as in a fixture that the query no longer passes
            return None
        return _spot(reader, query, *found[row], values)

    def _old_reader(self, known: KnownPage) -> Reader:
        if known not in self._old_readers:
            old = next((pair.old for pair in self.snapshot.pairs if pair.known is known), None)
            self._old_readers[known] = Reader(old or Document(known.page), self.snapshot.repairs)
        return self._old_readers[known]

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


def _is_a_respelled_link(query: Query, example: Example) -> bool:
    if query.elements or not example.current or not example.known or not form_of(old := example.known[0]):
        return False
    base, new = example.document.base_url, example.current[0]
    return page_key(base, new) == page_key(base, old) and not same_link(new, old, base, base)


def _shown(query: Query, cell: list[str]) -> list[str]:
    return [value for value in cell if value][: 1 if query.first_only else None]


def _spot(reader: Reader, query: Query, scope: Node, nodes: list[Node], values: list[str]) -> PageOrRow:
    return PageOrRow(reader.document, scope, values, nodes=nodes, find_places=partial(reader.places, query, scope))

"""A profile is what has been learnt and stored about one callback on one site."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from ..evidence.baseline import MOST_LABELS, Baseline, is_well_known
from ..evidence.context import label_of
from ..evidence.expectations import Expectations, expectation_of
from ..evidence.known_pages import Address, KnownPage, KnownPages, pattern_of
from ..evidence.templates import proved_names
from ..queries.page import Document
from ..queries.places import class_names, column_header_of
from ..queries.query import Chain, Query, rows_of
from ..queries.reader import Reader, Reading, Values, filled
from ..queries.repair import Repair
from ..queries.visit import Asked
from .block_pages import BlockPage, block_page_of, challenge_phrases
from .item_changes import ItemChanges
from .item_checks import Fill, Fills
from .learning import Item, note_query, note_result, still_in_the_source
from .novelty import FamiliarMarkup
from .repair_records import GATE, LIVE, RepairRecord, Status
from .signs import asks_for_a_former_price, former_prices, has_another_label, sign_of_a_hit

MOST_QUERIES = 200
ENOUGH_KNOWN = 5
_MOST_LABELLED = 12
_MOST_CURSORS = 200
_USUAL = 0.8


@dataclass(eq=False)
class Profile:
    """A profile holds a callback's queries, what they usually give, its known pages and its repairs."""

    callback: str
    site: str
    queries: dict[Chain, Query] = field(default_factory=dict)
    baselines: defaultdict[Chain, Baseline] = field(default_factory=lambda: defaultdict(Baseline))
    known: KnownPages = field(default_factory=KnownPages)
    markup: FamiliarMarkup = field(default_factory=FamiliarMarkup)
    fills: Fills = field(default_factory=Fills)
    records: list[RepairRecord] = field(default_factory=list)  # oldest first
    checked_classes: set[str] = field(default_factory=set)  # that the latest heal showed to be the template's
    item_types: set[str] = field(default_factory=set)  # the names of its items' classes
    cursors: set[str] = field(default_factory=set)  # digests of the requests that give new content each time
    item_changes: ItemChanges = field(default_factory=ItemChanges)
    source: str = ""  # a digest of the code that last read its pages
    is_a_method: bool = False  # of the spider, so that a rename can be told
    is_listed: bool = False  # its spider is, among the project's, for the same reason

    def __post_init__(self) -> None:
        self.expectations: Expectations = {}
        self.was_edited = False  # since the last crawl
        self.all_of_the_spider: Callable[[], list[Profile]] = lambda: [self]
        self._phrases = WeakKeyDictionary[KnownPage, frozenset[str]]()
        self._derive()

    def _derive(self) -> None:
        """Works out which queries are checked and which repairs answer, after any change to either."""
        # An expression that is built at run time may be one page's own, until a second page shows otherwise.
        trusted: set[Chain] = {()}
        for chain in sorted(self.queries, key=len):
            query = self.queries[chain]
            if chain[:-1] in trusted and (query.origin.written_in or query.asked > 1 or chain[-1].language == "json"):
                trusted.add(chain)
        used = [query for chain, query in self.queries.items() if chain in trusted and query.matters]
        self.checked = [query for query in used if not expectation_of(query, self.expectations).ignored]
        self.with_a_schema = [(q, e) for q in self.checked if (e := expectation_of(q, self.expectations)).schema]
        self._by_position = [query for query in self.checked if self._picks_by_position(query)]
        self._traced_back = {query.chain for query in self._by_position}
        prices = (
            q for q in self.checked if q.first_only and not q.chain[-1].is_json and self.baselines[q.chain].is_money
        )
        self._prices = [
            q for q in prices if not (self.baselines[q.chain].takes_former_values or asks_for_a_former_price(q))
        ]
        repairs: dict[Chain, tuple[Repair, ...]] = {}
        for record in self.records:
            if record.status == "active" and record.gate == GATE:
                repairs[record.repair.chain] = (record.repair, *repairs.get(record.repair.chain, ()))
        self.repairs = repairs

    def _picks_by_position(self, query: Query) -> bool:
        baseline = self.baselines[query.chain]
        if query.is_rows or query.links or query.chain[-1].is_json or len(baseline.labels) > MOST_LABELS:
            return False
        is_picked_from = query.first_only or (query.use == "processed" and baseline.fewest >= baseline.most)
        return query.counts_positions or (baseline.most > 1 and is_picked_from)

    # What it says of the callback.

    @property
    def key(self) -> tuple[str, str]:
        return self.callback, self.site

    @property
    def is_worth_saving(self) -> bool:
        return bool(self.queries or self.fills.fields or self.records)

    def makes_requests(self, chain: Chain) -> bool:
        query = self.queries[chain]
        return query.is_rows or query.links or (self.baselines[chain].kind == "url" and not query.fields)

    def is_well_known(self, chain: Chain) -> bool:
        return is_well_known(self.baselines[chain], [page.values.get(chain, []) for page in self.known])

    def is_a_list_of_entries(self, chain: Chain) -> bool:
        return self.queries[chain].is_rows or (self.makes_requests(chain) and self.baselines[chain].most > 1)

    @property
    def leads_on(self) -> bool:
        """This is true if its pages have rows or links, so that the loss of one page is that of many items."""
        return any(self.makes_requests(query.chain) for query in self.checked)

    def queries_for(self, name: str) -> list[Query]:
        return [query for query in self.checked if name in query.fields]

    def has_a_fallback(self, chain: Chain) -> bool:
        """Returns whether another query feeds its field, and the items still have that field."""
        fills = [(name, self.fills.fields.get(name)) for name in self.queries[chain].fields]
        return any(
            fill and fill.hits and not fill.run.misses and len(self.queries_for(name)) > 1 for name, fill in fills
        )

    def is_a_cursor(self, address: Address) -> bool:
        """Returns whether the spider sends this request again for new content, so that nobody else may."""
        return bool(self.cursors) and address.digest in self.cursors

    def records_of(self, chain: Chain, *statuses: Status) -> list[RepairRecord]:
        return [record for record in self.records if record.repair.chain == chain and record.status in statuses]

    # What it says of a page.

    def read(self, document: Document) -> Reading:
        if not self.checked:
            return Reading()
        reader = Reader(document, self.repairs, self._traced_back)
        reading = reader.read(self.checked)
        for query in self._by_position:
            if query.chain not in reading.repaired and (elements := reader.elements_behind(query.chain)):
                labels = []
                for element in elements[: 1 if query.first_only else _MOST_LABELLED]:
                    label = column_header_of(element) or label_of(element, document.root, 1)
                    labels.append(label if isinstance(label, str) else label.text if label else "")
                if rows_of(query.chain) and column_header_of(elements[0]):  # each row has the same, however many
                    labels = [*dict.fromkeys(labels)]
                reading.labels[query.chain] = "|".join(labels)
        for query in self._prices:
            if query.chain not in reading.repaired and (rows := former_prices(reader, query)) is not None:
                reading.former[query.chain] = rows
        return reading

    def block_page_of(self, document: Document) -> BlockPage | None:
        """Returns the block page that it reads like, unless the site's healthy pages have the same words."""
        if (block_page := block_page_of(document)) is BlockPage.CHALLENGE:
            known = [page for other in self.all_of_the_spider() if other.site == self.site for page in other.known]
            if known and challenge_phrases(document) <= frozenset().union(*map(self._phrases_of, known)):
                return None
        return block_page

    def _phrases_of(self, known: KnownPage) -> frozenset[str]:
        if known not in self._phrases:
            self._phrases[known] = challenge_phrases(Document(known.page))
        return self._phrases[known]

    def reads_like_a_challenge(self, document: Document) -> bool:
        return self.block_page_of(document) is BlockPage.CHALLENGE

    def may_be_dead(self, chain: Chain, document: Document) -> bool:
        """Returns whether the query has not matched since a heal, on a page with markup that no proof has seen."""
        return self.baselines[chain].predates_a_repair and not class_names(document) <= self.checked_classes

    def gives_odd(self, chain: Chain, reading: Reading) -> bool:
        cells, baseline = reading.values.get(chain), self.baselines[chain]
        if chain in reading.former:
            return True
        if chain in reading.labels and has_another_label(baseline, reading.labels[chain]):
            return True
        return bool(cells and sign_of_a_hit(self.queries[chain], baseline, cells))

    def lacks_most(self, values: Values) -> bool:
        """Returns whether the page has less than half of what pages usually have."""
        usual = [chain for chain in values if values[chain] and self.baselines[chain].rate > _USUAL]
        return sum(not filled(values[chain]) for chain in usual) * 2 > len(usual)

    # How it changes.

    def expect(self, expectations: Expectations) -> None:
        self.expectations = expectations
        self._derive()

    def absorb(self, asked: Mapping[Chain, Asked], document: Document, items: Sequence[Item]) -> Reading:
        """Takes in a traced run of the callback. `document` must be one that the callback never had."""
        for chain, record in asked.items():
            if chain in self.queries or len(self.queries) < MOST_QUERIES:
                pattern = self.queries[chain].pattern if chain in self.queries else ""
                if note_query(self.queries, chain, record).pattern != pattern:
                    self._forget_what_was_read_otherwise(self.queries[chain])
        self._derive()
        reading = self.read(document)
        for chain, cells in reading.values.items():
            if chain in asked:
                note_result(self.queries[chain], asked[chain], cells, items)
        self._derive()
        return reading

    def _forget_what_was_read_otherwise(self, query: Query) -> None:
        """A query's values are those that its pattern matches, so known ones may not outlast a change of pattern."""
        known = (page for page in self.known if query.chain in page.values and not page.is_supplied)
        if any(Reader(Document(page.page), self.repairs).cells(query) != page.values[query.chain] for page in known):
            self.known.forget(query.chain)

    def forget(self, chains: Collection[Chain]) -> None:
        for chain in chains:
            del self.queries[chain]
            self.baselines.pop(chain, None)
        self._derive()

    def learn_afresh(self, chains: Collection[Chain], fields: Collection[str], every_page: bool) -> None:
        """Forgets what these queries and fields used to give, since a person has accepted what they give now."""
        for chain in chains:
            self.baselines[chain] = Baseline()
            self.known.forget(chain)
        for record in self.records:
            if record.repair.chain in chains and record.status in ("suggested", "proved"):
                record.move_to("retired")
        for name in fields:
            self.fills.fields.pop(name, None)
            self.item_changes.steady_runs.pop(name, None)
            self.known.forget_a_field(name)
        if every_page:
            self.known.forget_the_crawled()
            self.fills.pages = Fill()
        self._derive()

    def note_the_source(self, digest: str) -> None:
        """After an edit, a field that no item names any more has been taken out, and is not missed."""
        self.was_edited, self.source = self.source not in ("", digest), digest
        if self.was_edited:
            self.fills.unnamed = set(self.fills.fields)
            self.item_changes.steady_runs.clear()

    def accept_former_values(self, chains: Collection[Chain]) -> None:
        for chain in chains:
            self.baselines[chain].takes_former_values = True
        self._derive()

    def doubt(self, chain: Chain) -> None:
        """Notes that a query may be broken, so that its misses pass for no values until it has matched again."""
        self.baselines[chain].was_given_up = True

    def note_a_cursor(self, address: Address) -> None:
        if len(self.cursors) < _MOST_CURSORS:
            self.cursors.add(address.digest)

    def follow_the_source(self) -> list[RepairRecord]:
        """Forgets the queries that the code no longer has, and returns the repairs that this retires."""
        self.queries = still_in_the_source(self.queries)
        retired = [record for record in self.records if record.status in LIVE]
        retired = [record for record in retired if record.repair.chain not in self.queries]
        for record in retired:
            record.move_to("retired")
        self._derive()
        return retired

    def learn_from(self, other: Profile) -> list[Chain]:
        """Takes what another worker knows of queries that have never matched here, and returns those queries."""
        lacking = [chain for chain in other.queries if other.baselines[chain].hits and not self.baselines[chain].hits]
        for chain in lacking:
            self.queries[chain], self.baselines[chain] = other.queries[chain], other.baselines[chain]
        if any(chain in other.repairs for chain in lacking):  # so ours are of broken pages
            self.known.forget_the_crawled()
        for page in other.known.crawled if lacking or len(self.known) < ENOUGH_KNOWN else ():
            self.known.offer(page)
        self.queries = other.queries | self.queries
        self.markup.names |= other.markup.names
        self.cursors |= other.cursors
        self._derive()
        return lacking

    def note_a_heal(self, pages: Sequence[tuple[Document, Document]]) -> None:
        """Notes the queries that have yet to match in the new template. `pages` are known ones, then and now."""
        readers = [Reader(new, self.repairs) for _, new in pages]
        rows = [
            row for q in self.checked if q.is_rows for r in readers for _, found in r.found(q.chain) for row in found
        ]
        self.checked_classes = proved_names(pages, rows)
        matched = {chain for reader in readers for chain in pattern_of(reader.read(self.checked).values)}
        for query in self.checked:
            self.baselines[query.chain].predates_a_repair = (
                query.chain not in matched and query.chain not in self.repairs
            )

    def put_record(self, record: RepairRecord) -> None:
        """Adds the record, or takes note that it has changed."""
        if record not in self.records:
            self.records.append(record)
        self._derive()

    def move_record(self, record: RepairRecord, status: Status) -> None:
        record.move_to(status)
        self._derive()

    def set_repairs_aside(self) -> None:
        """Leaves the repairs out of this crawl. They stay in the store as they are."""
        self.records = []
        self._derive()

    def retire(self, record: RepairRecord) -> None:
        """Notes that the source now does the repair's work. Misses of the old query are then no news."""
        chain = record.repair.chain
        self.queries = {own: query for own, query in self.queries.items() if own[: len(chain)] != chain}
        self.known.forget(chain)
        self.move_record(record, "retired")

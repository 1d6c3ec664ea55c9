"""All that is known about one callback on one site, and the check of each page against it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from ..evidence.baseline import MOST_LABELS, SAMPLE, Baseline
from ..evidence.context import label_of
from ..evidence.expectations import Expectations, expectation_of
from ..evidence.known import Address, KnownPage, KnownPages, pattern_of
from ..evidence.templates import proved_names
from ..queries.page import Document
from ..queries.places import class_names
from ..queries.query import Chain, Query
from ..queries.reading import Reader, Reading, Values, filled
from ..queries.repair import Repair
from ..queries.visit import Asked
from .diagnosis import Change, change_on_page
from .fills import Fills
from .learning import Item, note_query, note_result, still_in_the_source
from .novelty import FamiliarMarkup, has_a_lookalike
from .probation import GATE, InForce
from .statuses import Statuses
from .suspicion import (
    LONG_TEXT,
    Run,
    Sign,
    former_prices,
    has_another_label,
    has_shrunk,
    sign_of_a_hit,
    sign_of_a_miss,
)
from .walls import Wall, challenge_phrases, wall_of

MOST_QUERIES = 200
_PLAIN_PRICES = 3  # pages of earlier crawls, before a query is taken to be after the present price
ENOUGH_KNOWN = 5
_LONG_GAP = 5  # pages
_MOST_LABELLED = 12
_UNASKED_PAGES = 10  # traced pages in a row on which a query could have been made and wasn't
_LIVE = ("active", "suggested", "proved")

Signs = dict[Chain, Sign]


@dataclass(eq=False)
class Watch:
    callback: str
    site: str
    queries: dict[Chain, Query] = field(default_factory=dict)
    baselines: defaultdict[Chain, Baseline] = field(default_factory=lambda: defaultdict(Baseline))
    known: KnownPages = field(default_factory=KnownPages)
    markup: FamiliarMarkup = field(default_factory=FamiliarMarkup)
    fills: Fills = field(default_factory=Fills)
    in_force: list[InForce] = field(default_factory=list)  # oldest first
    checked_classes: set[str] = field(default_factory=set)  # that the latest heal showed to be the template's

    def __post_init__(self) -> None:
        self.runs: defaultdict[Chain, Run] = defaultdict(Run)
        self.given_up: set[Chain] = set()  # escalated, so no longer held for
        self.undecided: set[Chain] = set()  # missed once with no evidence to ask; the run decides
        self.proved_wrong: dict[Chain, set[str]] = {}  # with the outlines of the wrong places, if it has slipped
        self.given_up_fields: set[str] = set()
        self.repaired_elsewhere: set[Chain] = set()  # by another worker, so one miss is enough to ask
        self.challenge_values: Values | None = None  # of a challenge page that it made a hollow item of
        self.has_two_layouts = False
        self.explained_fields: set[str] = set()  # whose gaps the known pages were asked about
        self.was_verified = False  # known pages still gave their values, when asked
        self.open_incident = ""
        self.expectations: Expectations = {}
        self.statuses = Statuses()
        self._walls_excused = self._walls_to_pass = 0
        self.pages = 0  # in this crawl
        self._false_strangers = self._misses_to_skip = 0
        self._matched: set[Chain] = set()  # in this crawl
        self._steady: set[Chain] = set()  # a miss of these is suspect, so a sample of the other pages tells all
        self._unasked: Counter[Chain] = Counter()
        self._well_known = {chain for chain, baseline in self.baselines.items() if baseline.hits >= _PLAIN_PRICES}
        self.refresh()

    def refresh(self) -> None:
        """Call after a change of queries or repairs."""
        # An expression that is built at run time may be one page's own, until a second page shows otherwise.
        trusted: set[Chain] = {()}
        for chain in sorted(self.queries, key=len):
            query = self.queries[chain]
            if chain[:-1] in trusted and (query.origin.written_in or query.asked > 1 or chain[-1].language == "json"):
                trusted.add(chain)
        used = [query for chain, query in self.queries.items() if chain in trusted and query.matters]
        self.checked = [query for query in used if not expectation_of(query, self.expectations).ignored]
        self._by_position = [query for query in self.checked if self._picks_by_position(query)]
        self._traced_back = {query.chain for query in self._by_position}
        prices = (
            q for q in self.checked if q.first_only and not q.chain[-1].is_json and self.baselines[q.chain].is_money
        )
        self._prices = [query for query in prices if not self.baselines[query.chain].takes_former_values]
        self._with_a_schema = [(q, e) for q in self.checked if (e := expectation_of(q, self.expectations)).schema]
        repairs: dict[Chain, tuple[Repair, ...]] = {}
        for entry in self.in_force:
            if entry.status == "active" and entry.gate == GATE:
                repairs[entry.repair.chain] = (entry.repair, *repairs.get(entry.repair.chain, ()))
        self.repairs = repairs
        self._steady.clear()
        self._usual_phrases: frozenset[str] | None = None

    def _picks_by_position(self, query: Query) -> bool:
        baseline = self.baselines[query.chain]
        if query.is_rows or query.links or query.chain[-1].is_json or len(baseline.labels) > MOST_LABELS:
            return False
        is_picked_from = query.first_only or (query.use == "processed" and baseline.fewest >= baseline.most)
        return query.counts_positions or (baseline.most > 1 and is_picked_from)

    def makes_requests(self, chain: Chain) -> bool:
        query = self.queries[chain]
        return query.is_rows or query.links or (self.baselines[chain].kind == "url" and not query.fields)

    def queries_for(self, name: str) -> list[Query]:
        return [query for query in self.checked if name in query.fields]

    def has_a_fallback(self, chain: Chain) -> bool:
        """Whether another query feeds its field, and the items still have that field."""
        fills = [(name, self.fills.fields.get(name)) for name in self.queries[chain].fields]
        return any(
            fill and fill.hits and not fill.run.misses and len(self.queries_for(name)) > 1 for name, fill in fills
        )

    def still_minds(self, name: str) -> bool:
        """Whether gaps in this field would be news."""
        if name in self.given_up_fields or (name in self.expectations and self.expectations[name].ignored):
            return False
        own = self.queries_for(name)
        return not any(query.chain in self.given_up for query in own) and not (self.open_incident and not own)

    def follow_the_source(self) -> list[InForce]:
        """Forgets the queries that the code no longer has, and gives the repairs that this retires."""
        self.queries = still_in_the_source(self.queries)
        retired = [e for e in self.in_force if e.status in _LIVE and e.repair.chain not in self.queries]
        for entry in retired:
            entry.status = "retired"
        self.refresh()
        return retired

    def learn_from(self, other: Watch) -> None:
        """Takes what the other knows of queries that have never matched here, and its known pages if ours are few."""
        lacking = [chain for chain in other.queries if other.baselines[chain].hits and not self.baselines[chain].hits]
        for chain in lacking:
            self.queries[chain], self.baselines[chain] = other.queries[chain], other.baselines[chain]
            self.runs.pop(chain, None)
        if any(chain in other.repairs for chain in lacking):  # so ours are of broken pages
            self.known.forget_the_crawled()
        for page in other.known.crawled if lacking or len(self.known) < ENOUGH_KNOWN else ():
            self.known.offer(page)
        self.repaired_elsewhere = other.repairs.keys() - self.repairs.keys()
        self.queries = other.queries | self.queries
        self.markup.names |= other.markup.names
        self.refresh()

    def retire(self, entry: InForce) -> None:
        """The source now does the repair's work. It may still make the old query, whose misses are then no news."""
        entry.status = "retired"
        chain = entry.repair.chain
        self.queries = {own: query for own, query in self.queries.items() if own[: len(chain)] != chain}
        self.known.forget(chain)
        self.refresh()

    @property
    def is_settled(self) -> bool:
        """Whether its pages can be trusted as new evidence."""
        return not self.given_up and not self.undecided and not any(entry.on_probation for entry in self.in_force)

    @property
    def is_worth_saving(self) -> bool:
        return bool(self.queries or self.fills.fields or self.in_force)

    @property
    def longest_run(self) -> int:
        """How many of the latest pages may yet turn out to have been broken."""
        runs = (*self.runs.values(), *(fill.run for fill in self.fills.all.values() if fill.filled))
        return max((max(run.misses, run.small) for run in runs), default=0)

    def would_lose_evidence(self, address: Address, values: Values) -> bool:
        """Whether the page lacks a value that its known self has, while that value may be going everywhere."""
        known = self.known.get(address)
        lost = known.pattern - pattern_of(values) if known else ()
        return any(chain not in self._matched or self.runs[chain].misses >= _LONG_GAP for chain in lost)

    def read(self, document: Document) -> Reading:
        if not self.checked:
            return Reading()
        reader = Reader(document, self.repairs, self._traced_back)
        reading = reader.read(self.checked)
        for query in self._by_position:
            if query.chain not in reading.repaired and (elements := reader.elements_behind(query.chain)):
                labels = []
                for element in elements[: 1 if query.first_only else _MOST_LABELLED]:
                    labels.append(label.text if (label := label_of(element, document.root, 1)) else "")
                reading.labels[query.chain] = "|".join(labels)
        for query in self._prices:
            if query.chain not in reading.repaired and (rows := former_prices(reader, query)) is not None:
                reading.former[query.chain] = rows
        return reading

    def suspect(self, document: Document, reading: Reading, address: Address | None = None) -> Signs:
        signs: Signs = {}
        missed = []
        values, doubts, baselines, given_up = reading.values, reading.doubts, self.baselines, self.given_up
        for query in self.checked:
            chain = query.chain
            cells, baseline = values.get(chain), baselines[chain]
            if not cells or (given_up and chain in given_up):
                continue
            if doubts and chain in doubts:
                sign: Sign | None = Sign.DOUBT
            elif any(cells[0]) or any(map(any, cells)):
                sign = sign_of_a_hit(query, baseline, cells)
                may_shrink = not query.first_only or baseline.typical_size >= LONG_TEXT
                if not sign and may_shrink and has_shrunk(query, baseline, cells, self.runs[chain]):
                    sign = Sign.SHRUNK
            elif chain in self.undecided:
                continue
            elif chain in self.repaired_elsewhere and chain not in self.repairs:
                sign = Sign.MISSING
            elif not (sign := sign_of_a_miss(baseline, self.runs[chain])) and baseline.hits:
                missed.append(chain)
            if sign:
                signs[chain] = sign
        known = self.known.from_before(address) if address else None
        if reading.labels or self._with_a_schema or known:
            signs = self._further_signs(reading, known) | signs
        for chain in reading.former:
            if chain not in self.given_up and chain in self._well_known:
                signs[chain] = Sign.FORMER
        if missed and not signs and not self.pages and not pattern_of(reading.values):
            return dict.fromkeys(missed, Sign.MISSING)
        # Beside other signs too, or the new markup would be excused with them and become familiar.
        return self._moved_into_new_markup(document, missed) | signs if missed else signs

    def _further_signs(self, reading: Reading, known: KnownPage | None) -> Signs:
        values, signs = reading.values, {}
        if known:
            for query in self.checked:
                then, now = known.values.get(query.chain), values.get(query.chain)
                if (
                    then
                    and now
                    and change_on_page(query, self.baselines[query.chain], then, now) in (Change.LOST, Change.ODD)
                ):
                    signs[query.chain] = Sign.CHANGED
        for chain, label in reading.labels.items():
            if has_another_label(self.baselines[chain], label):
                signs[chain] = Sign.LABEL
        for query, expected in self._with_a_schema:
            if not self.runs[query.chain].excused and not expected.allows(query, filled(values[query.chain][:1])):
                signs[query.chain] = Sign.INVALID
        return signs and {chain: sign for chain, sign in signs.items() if chain not in self.given_up}

    def wall_of(self, document: Document) -> Wall | None:
        """Returns the wall that a page reads like, unless healthy pages have the same words, as a footer may."""
        if (wall := wall_of(document)) is Wall.CHALLENGE and len(self.known):
            if self._usual_phrases is None:
                self._usual_phrases = frozenset().union(*(challenge_phrases(Document(p.page)) for p in self.known))
            return None if challenge_phrases(document) <= self._usual_phrases else wall
        return wall

    def reads_like_a_challenge(self, document: Document) -> bool:
        return self.wall_of(document) is Wall.CHALLENGE

    def note_a_heal(self, pages: Sequence[tuple[Document, Document]]) -> None:
        """Notes the queries that have yet to match in the new template. `pages` are known ones, then and now."""
        readers = [Reader(new, self.repairs) for _, new in pages]
        rows = [
            row for q in self.checked if q.is_rows for r in readers for _, found in r.found(q.chain) for row in found
        ]
        self.checked_classes = proved_names(pages, rows)
        matched = {chain for reader in readers for chain in pattern_of(reader.read(self.checked).values)}
        for query in self.checked:
            self.baselines[query.chain].predates_a_repair = query.chain not in matched

    def give_up(self, chain: Chain) -> None:
        self.given_up.add(chain)
        self.baselines[chain].was_given_up = True

    def may_be_dead(self, chain: Chain, document: Document) -> bool:
        """Returns whether the query has not matched since a heal, on a page with markup that no proof has seen."""
        return self.baselines[chain].predates_a_repair and not class_names(document) <= self.checked_classes

    def lets_a_wall_pass(self) -> bool:
        """Such a page is never learnt from, so this is what keeps each from being asked about."""
        self._walls_to_pass -= 1
        return self._walls_to_pass >= 0

    def excuse_a_wall(self) -> None:
        self._walls_excused += 1
        self._walls_to_pass = 3**self._walls_excused

    def _moved_into_new_markup(self, document: Document, missed: list[Chain]) -> Signs:
        if self._misses_to_skip or not self.markup.names:
            self._misses_to_skip = max(0, self._misses_to_skip - 1)
            return {}
        if not (strangers := self.markup.strangers(document)):
            return {}
        return {chain: Sign.STRANGER for chain in missed if has_a_lookalike(strangers, self.baselines[chain])}

    def gives_odd(self, chain: Chain, reading: Reading) -> bool:
        cells, baseline = reading.values.get(chain), self.baselines[chain]
        if chain in reading.former:
            return True
        if chain in reading.labels and has_another_label(baseline, reading.labels[chain]):
            return True
        return bool(cells and sign_of_a_hit(self.queries[chain], baseline, cells))

    def lacks_most(self, values: Values) -> bool:
        """Whether the page has less than half of what pages usually have."""
        usual = [chain for chain in values if values[chain] and self.baselines[chain].rate > 0.8]
        return sum(not filled(values[chain]) for chain in usual) * 2 > len(usual)

    def learn(self, reading: Reading, only: Collection[Chain] | None = None, unusual: bool = True) -> None:
        if first := reading.former.keys() - self._well_known:  # what a first crawl shows is what is normal
            for chain in first:
                self.baselines[chain].takes_former_values = True
            self.refresh()
        for chain, label in reading.labels.items():
            if chain not in self.given_up:
                self.baselines[chain].learn_label(label)
        steady = self._steady
        skips_the_steady = not unusual and self.pages % SAMPLE
        for chain in reading.values.keys() - steady if skips_the_steady else reading.values:
            cells = reading.values[chain]
            if not cells or chain in self.given_up or (only is not None and chain not in only):
                continue
            run, baseline = self.runs[chain], self.baselines[chain]
            if any(map(any, cells)):
                if run.misses:
                    baseline.learn_misses(run.misses)
                    run.misses = 0
                    self.undecided.discard(chain)
                baseline.learn(cells, unusual, SAMPLE if not unusual and chain in steady else 1)
                self._matched.add(chain)
                if reading.repaired or not self.repairs:
                    baseline.predates_a_repair = baseline.was_given_up = False
            elif baseline.hits == baseline.pages and chain not in self.undecided:
                baseline.learn_misses(1)  # from now on it is optional
            else:
                run.misses += 1
            if run.misses or not baseline.is_steady:
                steady.discard(chain)
            elif not skips_the_steady:
                steady.add(chain)

    def note_repaired(self, reading: Reading) -> None:
        for chain in reading.repaired:
            if entry := self.newest_repair(chain):
                entry.note_page(chain in reading.doubts)

    def newest_repair(self, chain: Chain) -> InForce | None:
        return next((e for e in self.in_force[::-1] if e.status == "active" and e.repair.chain == chain), None)

    def excuse(self, signs: Mapping[Chain, Sign]) -> None:
        """The known pages are as they were, so ask about such pages less readily."""
        self.was_verified = True
        self.repaired_elsewhere -= signs.keys()
        for chain, sign in signs.items():
            self.explained_fields.update(self.queries[chain].fields)
            if sign in (Sign.SHRUNK, Sign.INVALID):
                self.runs[chain] = Run(0, self.runs[chain].excused + 1)
            if sign in (Sign.RUN, Sign.STRANGER):
                run = self.runs[chain]
                self.baselines[chain].learn_misses(run.misses)
                self.runs[chain] = Run(0, run.excused + (sign is Sign.RUN))
        if Sign.STRANGER in signs.values():
            self._misses_to_skip = 4**self._false_strangers - 1
            self._false_strangers += 1

    def absorb(self, asked: Mapping[Chain, Asked], document: Document, items: Sequence[Item]) -> Reading:
        """Takes in a traced run of the callback. `document` must be one that the callback never had."""
        for chain, record in asked.items():
            if chain in self.queries or len(self.queries) < MOST_QUERIES:
                note_query(self.queries, chain, record)
        self.refresh()
        reading = self.read(document)
        for chain, cells in reading.values.items():
            if chain in asked:
                note_result(self.queries[chain], asked[chain], cells, items)
        return reading

    def forget_unasked(self, asked: Collection[Chain], values: Values) -> None:
        for chain in list(self.queries):
            if chain in asked:
                del self._unasked[chain]
            elif chain not in values or filled(values[chain]):
                self._unasked[chain] += 1
            if self._unasked[chain] >= _UNASKED_PAGES and not any(c[: len(chain)] == chain for c in self.repairs):
                del self.queries[chain], self._unasked[chain]
                self.baselines.pop(chain, None)
        self.refresh()

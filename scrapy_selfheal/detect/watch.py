"""All that is known about one callback on one site, and the check of each page against it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from ..evidence.baseline import Baseline
from ..evidence.known import KnownPages
from ..queries.page import Document
from ..queries.query import Chain, Query
from ..queries.reading import Reader, Reading, Values, filled
from ..queries.repair import Repair
from ..queries.visit import Asked
from .fills import Fills
from .learning import Item, note_query, note_result, still_in_the_source
from .novelty import FamiliarMarkup, has_a_lookalike
from .probation import InForce
from .suspicion import Run, Sign, sign_of_a_hit, sign_of_a_miss

MOST_QUERIES = 200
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

    def __post_init__(self) -> None:
        self.runs: defaultdict[Chain, Run] = defaultdict(Run)
        self.given_up: set[Chain] = set()  # escalated, so no longer held for
        self.undecided: set[Chain] = set()  # missed once with no evidence to ask; the run decides
        self.proved_wrong: set[Chain] = set()
        self.given_up_fields: set[str] = set()
        self.has_two_layouts = False
        self.is_blocked = False
        self.pages = 0  # in this crawl
        self._false_strangers = self._misses_to_skip = 0
        self._unasked: Counter[Chain] = Counter()
        self.refresh()

    def refresh(self) -> None:
        """Call after a change of queries or repairs."""
        # An expression that is built at run time may be one page's own, until a second page shows otherwise.
        trusted: set[Chain] = {()}
        for chain in sorted(self.queries, key=len):
            if chain[:-1] in trusted and (self.queries[chain].origin.written_in or self.queries[chain].asked > 1):
                trusted.add(chain)
        self.checked = [query for chain, query in self.queries.items() if chain in trusted and query.matters]
        repairs: dict[Chain, tuple[Repair, ...]] = {}
        for entry in self.in_force:
            if entry.status == "active":
                repairs[entry.repair.chain] = (entry.repair, *repairs.get(entry.repair.chain, ()))
        self.repairs = repairs

    def follow_the_source(self) -> list[InForce]:
        """Forgets the queries that the code no longer has, and gives the repairs that this retires."""
        self.queries = still_in_the_source(self.queries)
        retired = [e for e in self.in_force if e.status in _LIVE and e.repair.chain not in self.queries]
        for entry in retired:
            entry.status = "retired"
        self.refresh()
        return retired

    @property
    def is_settled(self) -> bool:
        """Whether its pages can be trusted as new evidence."""
        return not self.given_up and not self.undecided and not any(entry.on_probation for entry in self.in_force)

    def read(self, document: Document) -> Reading:
        return Reader(document, self.repairs).read(self.checked) if self.checked else Reading()

    def suspect(self, document: Document, reading: Reading) -> Signs:
        signs: Signs = {}
        missed = []
        for query in self.checked:
            chain = query.chain
            cells, baseline = reading.values.get(chain), self.baselines[chain]
            if not cells or chain in self.given_up:
                continue
            if chain in reading.doubts:
                sign: Sign | None = Sign.DOUBT
            elif any(map(any, cells)):
                sign = sign_of_a_hit(query, baseline, cells)
            elif chain in self.undecided:
                continue
            elif not (sign := sign_of_a_miss(baseline, self.runs[chain])) and baseline.hits:
                missed.append(chain)
            if sign:
                signs[chain] = sign
        if missed and not signs:
            return self._moved_into_new_markup(document, missed)
        return signs

    def _moved_into_new_markup(self, document: Document, missed: list[Chain]) -> Signs:
        if self._misses_to_skip or not self.markup.names:
            self._misses_to_skip = max(0, self._misses_to_skip - 1)
            return {}
        strangers = self.markup.strangers(document)
        return {chain: Sign.STRANGER for chain in missed if has_a_lookalike(strangers, self.baselines[chain])}

    def gives_odd(self, chain: Chain, values: Values) -> bool:
        cells = values.get(chain)
        return bool(cells and sign_of_a_hit(self.queries[chain], self.baselines[chain], cells))

    def lacks_most(self, values: Values) -> bool:
        """Whether the page has less than half of what pages usually have."""
        usual = [chain for chain in values if values[chain] and self.baselines[chain].rate > 0.8]
        return sum(not filled(values[chain]) for chain in usual) * 2 > len(usual)

    def learn(self, values: Values, only: Collection[Chain] | None = None, unusual: bool = True) -> None:
        for chain, cells in values.items():
            if not cells or chain in self.given_up or (only is not None and chain not in only):
                continue
            run, baseline = self.runs[chain], self.baselines[chain]
            if any(map(any, cells)):
                if run.misses:
                    baseline.learn_misses(run.misses)
                    run.misses = 0
                    self.undecided.discard(chain)
                baseline.learn(cells, thoroughly=unusual)
            elif baseline.hits == baseline.pages and chain not in self.undecided:
                baseline.learn_misses(1)  # from now on it is optional
            else:
                run.misses += 1

    def note_repaired(self, reading: Reading) -> None:
        for chain in reading.repaired:
            entry = self.newest_repair(chain)
            if entry and entry.note_page(chain in reading.doubts):
                self.refresh()

    def newest_repair(self, chain: Chain) -> InForce | None:
        return next((e for e in self.in_force[::-1] if e.status == "active" and e.repair.chain == chain), None)

    def excuse(self, signs: Mapping[Chain, Sign]) -> None:
        """The known pages are as they were, so ask about such pages less readily."""
        for chain, sign in signs.items():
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

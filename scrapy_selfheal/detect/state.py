"""A scope is one callback on one site. Its state is what this crawl has seen of it, and decides what is suspect."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from enum import Enum

from ..evidence.baseline import SAMPLE
from ..evidence.known_pages import Address, KnownPage, pattern_of
from ..queries.page import Document
from ..queries.query import Chain
from ..queries.reader import Reading, Values, filled
from .back_off import BackOff
from .diagnosis import Change, change_on_page
from .novelty import has_a_lookalike
from .profile import Profile
from .signs import LONG_TEXT, Run, Sign, Signs, has_another_label, has_shrunk, sign_of_a_hit, sign_of_a_miss
from .statuses import Statuses

_PLAIN_PRICES = 3  # pages of earlier crawls, before a query is taken to be after the present price
_LONG_GAP = 5  # pages
_UNASKED_PAGES = 10  # traced pages in a row on which a query could have been made and wasn't
_MOST_REPEATS = 200  # requests whose content is remembered, in case the spider sends them again


class QueryState(Enum):
    """A query that has none of these states is healthy."""

    UNDECIDED = "it missed with no evidence to ask, so the length of the run decides"
    GIVEN_UP = "it was escalated, so no page is held for it"
    PROVED_WRONG = "it was escalated, and known pages show that what it gives is wrong"


class ScopeState:
    """The state of a scope lasts for one crawl, and only its own methods change it."""

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self.pages = 0
        self.states: dict[Chain, QueryState] = {}
        self.wrong_places: dict[Chain, set[str]] = {}  # the outlines of where a query that is proved wrong has slipped
        self.runs: defaultdict[Chain, Run] = defaultdict(Run)
        self.statuses = Statuses()
        self.given_up_fields: set[str] = set()
        self.explained_fields: set[str] = set()  # whose gaps the known pages were asked about
        self.open_incident = ""
        self._is_looked_into = False  # by an incident, which needs its queries to stay
        self.was_verified = False  # known pages still gave their values, when asked
        self.has_two_layouts = False
        self.challenge_values: Values | None = None  # of a challenge page that it made a hollow item of
        self.block_pages = BackOff(2)  # which come in runs, as dead links do, and are never learnt from
        self._strangers = BackOff()
        self._repaired_elsewhere: set[Chain] = set()  # by another worker, so one miss is enough to ask
        self._matched: set[Chain] = set()
        self._steady: set[Chain] = set()  # a miss of these is suspect, so a sample of the other pages tells all
        self._steady_among = profile.checked
        self._unasked: Counter[Chain] = Counter()
        self._contents: dict[Address, dict[Chain, int]] = {}
        self._well_known = {chain for chain, baseline in profile.baselines.items() if baseline.hits >= _PLAIN_PRICES}

    # What it says of the crawl so far.

    def is_given_up(self, chain: Chain) -> bool:
        return self.states.get(chain, QueryState.UNDECIDED) is not QueryState.UNDECIDED

    @property
    def given_up(self) -> list[Chain]:
        return [chain for chain in self.states if self.is_given_up(chain)]

    @property
    def undecided(self) -> list[Chain]:
        return [chain for chain in self.states if not self.is_given_up(chain)]

    @property
    def is_settled(self) -> bool:
        """This is true while its pages can be trusted as new evidence."""
        return not self.states and not any(record.on_probation for record in self.profile.records)

    @property
    def longest_run(self) -> int:
        """This many of the latest pages may yet turn out to have been broken."""
        runs = (*self.runs.values(), *(fill.run for fill in self.profile.fills.all.values() if fill.filled))
        return max((max(run.misses, run.small) for run in runs), default=0)

    def still_minds(self, name: str) -> bool:
        """Returns whether gaps in this field would be news."""
        expected = self.profile.expectations.get(name)
        if name in self.given_up_fields or (expected and expected.ignored):
            return False
        own = self.profile.queries_for(name)
        return not any(self.is_given_up(query.chain) for query in own) and not (self.open_incident and not own)

    def would_lose_evidence(self, address: Address, values: Values) -> bool:
        """Returns whether the page lacks a value that its known self has, while that value may be going everywhere."""
        known = self.profile.known.get(address)
        lost = known.pattern - pattern_of(values) if known else ()
        return any(chain not in self._matched or self.runs[chain].misses >= _LONG_GAP for chain in lost)

    # What is suspect about a page.

    def suspect(self, document: Document, reading: Reading, address: Address | None = None) -> Signs:
        signs: Signs = {}
        missed, profile = [], self.profile
        values, doubts, baselines, states = reading.values, reading.doubts, profile.baselines, self.states
        for query in profile.checked:
            chain = query.chain
            cells, baseline = values.get(chain), baselines[chain]
            if not cells or (states and self.is_given_up(chain)):
                continue
            if doubts and chain in doubts:
                sign: Sign | None = Sign.DOUBT
            elif any(cells[0]) or any(map(any, cells)):
                sign = sign_of_a_hit(query, baseline, cells)
                may_shrink = not query.first_only or baseline.typical_size >= LONG_TEXT
                if not sign and may_shrink and has_shrunk(query, baseline, cells, self.runs[chain]):
                    sign = Sign.SHRUNK
            elif chain in states:
                continue
            elif chain in self._repaired_elsewhere and chain not in profile.repairs:
                sign = Sign.MISSING
            elif not (sign := sign_of_a_miss(baseline, self.runs[chain])) and baseline.hits:
                missed.append(chain)
            if sign:
                signs[chain] = sign
        known = profile.known.from_before(address) if address else None
        if reading.labels or profile.with_a_schema or known:
            signs = self._further_signs(reading, known) | signs
        for chain in reading.former:
            if not self.is_given_up(chain) and chain in self._well_known:
                signs[chain] = Sign.FORMER
        if missed and not signs and not self.pages and not pattern_of(reading.values):
            return dict.fromkeys(missed, Sign.MISSING)
        # Beside other signs too, or the new markup would be excused with them and become familiar.
        return self._moved_into_new_markup(document, missed) | signs if missed else signs

    def _further_signs(self, reading: Reading, known: KnownPage | None) -> Signs:
        values, signs, profile = reading.values, {}, self.profile
        if known:
            for query in profile.checked:
                then, now = known.values.get(query.chain), values.get(query.chain)
                change = then and now and change_on_page(query, profile.baselines[query.chain], then, now)
                if change in (Change.LOST, Change.ODD):
                    signs[query.chain] = Sign.CHANGED
        for chain, label in reading.labels.items():
            if has_another_label(profile.baselines[chain], label):
                signs[chain] = Sign.LABEL
        for query, expected in profile.with_a_schema:
            if not self.runs[query.chain].excused and not expected.allows(query, filled(values[query.chain][:1])):
                signs[query.chain] = Sign.INVALID
        return signs and {chain: sign for chain, sign in signs.items() if not self.is_given_up(chain)}

    def _moved_into_new_markup(self, document: Document, missed: list[Chain]) -> Signs:
        markup, baselines = self.profile.markup, self.profile.baselines
        if self._strangers.lets_one_pass() or not markup.names or not (strangers := markup.strangers(document)):
            return {}
        return {chain: Sign.STRANGER for chain in missed if has_a_lookalike(strangers, baselines[chain])}

    # What pages teach it.

    def count_a_page(self) -> None:
        self.pages += 1

    def learn(self, reading: Reading, only: Collection[Chain] | None = None, unusual: bool = True) -> None:
        profile, steady, states = self.profile, self._steady, self.states
        if first := reading.former.keys() - self._well_known:  # what a first crawl shows is what is normal
            profile.accept_former_values(first)
        for chain, label in reading.labels.items():
            if not self.is_given_up(chain):
                profile.baselines[chain].learn_label(label)
        if self._steady_among is not profile.checked:
            self._steady_among = profile.checked
            steady.clear()
        skips_the_steady = not unusual and self.pages % SAMPLE
        for chain in reading.values.keys() - steady if skips_the_steady else reading.values:
            cells = reading.values[chain]
            if not cells or (states and self.is_given_up(chain)) or (only is not None and chain not in only):
                continue
            run, baseline = self.runs[chain], profile.baselines[chain]
            if any(map(any, cells)):
                if run.misses:
                    baseline.learn_misses(run.misses)
                    run.misses = 0
                    states.pop(chain, None)
                baseline.learn(cells, unusual, SAMPLE if not unusual and chain in steady else 1)
                self._matched.add(chain)
                if reading.repaired or not profile.repairs:
                    baseline.predates_a_repair = baseline.was_given_up = False
            elif baseline.hits == baseline.pages and chain not in states:
                baseline.learn_misses(1)  # from now on it is optional
            else:
                run.misses += 1
            if run.misses or not baseline.is_steady:
                steady.discard(chain)
            elif not skips_the_steady:
                steady.add(chain)

    def note_repaired(self, reading: Reading) -> None:
        for chain in reading.repaired:
            for record in self.profile.records_of(chain, "active")[-1:]:
                record.note_page(chain in reading.doubts)

    def note_content(self, address: Address, values: Values) -> None:
        """Notes a page that the spider may ask for again. If it then has other content, the request is a cursor."""
        content, known = _digests(values), self.profile.known.of_this_crawl(address)
        earlier = self._contents.get(address) or _digests(known.values if known else {})
        compared = [chain for chain in content.keys() & earlier.keys() if not self.profile.makes_requests(chain)]
        changed = sum(content[chain] != earlier[chain] for chain in compared or content.keys() & earlier.keys())
        if changed and changed * 2 >= len(compared):  # and not only a clock or a count of views
            self.profile.note_a_cursor(address)
        self._contents[address] = content
        if len(self._contents) > _MOST_REPEATS:
            del self._contents[next(iter(self._contents))]

    def note_a_challenge(self, values: Values) -> None:
        self.challenge_values = values

    def forget_unasked(self, asked: Collection[Chain], values: Values) -> None:
        """Forgets the queries that the callback has stopped making, given what a traced page shows."""
        queries, repairs = self.profile.queries, self.profile.repairs
        for chain in queries:
            if chain in asked:
                del self._unasked[chain]
            elif chain not in values or filled(values[chain]):
                self._unasked[chain] += 1
        unasked = [chain for chain in queries if self._unasked[chain] >= _UNASKED_PAGES and not self._is_looked_into]
        if unasked := [chain for chain in unasked if not any(c[: len(chain)] == chain for c in repairs)]:
            for chain in unasked:
                del self._unasked[chain]
                self.states.pop(chain, None)
            self.profile.forget(unasked)

    def learn_from(self, other: Profile) -> None:
        """Takes in what another worker has stored."""
        for chain in self.profile.learn_from(other):
            self.runs.pop(chain, None)
        self._repaired_elsewhere = other.repairs.keys() - self.profile.repairs.keys()

    # What incidents decide about it.

    def note_an_incident(self, is_open: bool) -> None:
        self._is_looked_into = is_open

    def excuse(self, signs: Mapping[Chain, Sign]) -> None:
        """Notes that the known pages are as they were, so that such pages are asked about less readily."""
        self.was_verified = True
        self._repaired_elsewhere -= signs.keys()
        for chain, sign in signs.items():
            self.explained_fields.update(self.profile.queries[chain].fields)
            if sign in (Sign.SHRUNK, Sign.INVALID):
                self.runs[chain] = Run(0, self.runs[chain].excused + 1)
            if sign in (Sign.RUN, Sign.STRANGER):
                run = self.runs[chain]
                self.profile.baselines[chain].learn_misses(run.misses)
                self.runs[chain] = Run(0, run.excused + (sign is Sign.RUN))
        if Sign.STRANGER in signs.values():
            self._strangers.note_a_false_alarm()

    def excuse_a_field(self, name: str) -> None:
        self.explained_fields.add(name)
        self.profile.fills.excuse(name)

    def leave_undecided(self, chain: Chain) -> None:
        self.states.setdefault(chain, QueryState.UNDECIDED)

    def excuse_the_undecided(self, chain: Chain) -> None:
        del self.states[chain]
        self.excuse({chain: Sign.RUN})

    def give_up(self, chain: Chain, wrong_places: set[str] | None = None) -> None:
        """Stops holding pages for the query. With `wrong_places`, even if empty, it is proved wrong."""
        if wrong_places is not None:
            self.wrong_places[chain] = wrong_places
        self.states[chain] = QueryState.PROVED_WRONG if chain in self.wrong_places else QueryState.GIVEN_UP
        self.profile.doubt(chain)

    def give_up_fields(self, names: Collection[str]) -> None:
        self.given_up_fields.update(names)

    def note_a_repair(self, chain: Chain) -> None:
        self.runs.pop(chain, None)

    def note_the_layouts(self, are_two: bool) -> None:
        self.has_two_layouts = are_two

    def note_an_escalation(self, incident: str) -> None:
        self.open_incident = incident


def _digests(values: Values) -> dict[Chain, int]:
    return {chain: hash(tuple(own)) for chain, cells in values.items() if (own := filled(cells))}

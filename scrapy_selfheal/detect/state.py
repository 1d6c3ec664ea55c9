"""A scope is one callback on one site. Its state is what this crawl has seen of it, and decides what is suspect."""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from enum import Enum

from ..evidence.baseline import SAMPLE
from ..evidence.known_pages import Address, KnownPage, pattern_of
from ..queries.page import Document
from ..queries.query import Chain, rows_of
from ..queries.reader import Reading, Values, filled
from .back_off import BackOff
from .block_pages import BlockPage
from .diagnosis import Change, Diagnosis, change_on_page
from .failures import UNPROVED_CHALLENGE, Failure, Failures
from .in_place import Misreading, changed_in_place, has_news
from .learning import fields_fed_by
from .novelty import has_a_lookalike
from .profile import Profile
from .renamed import RenamedElements
from .repeats import Repeats
from .signs import LONG_TEXT, Run, Sign, Signs, has_another_label, has_shrunk, sign_of_a_hit, sign_of_a_miss

_PLAIN_PRICES = 3  # pages of earlier crawls, before a query is taken to be after the present price
_LONG_GAP = 5  # pages
_LASTING = 20  # misses in a row, after which the crawl's end needn't be waited for
_COMMON = 0.2  # of the pages; a rarer value may be on none of a crawl's
_BY_CHANCE = 0.01
_OF_A_GAP = (Sign.GAPS, Sign.CHANGED)
_CLOSELY_WATCHED = 10  # pages; on these and on a sample of the rest, every value is looked at
_UNASKED_PAGES = 10  # traced pages in a row on which a query could have been made and wasn't


class QueryState(Enum):
    """A query that has none of these states is healthy."""

    UNDECIDED = "it missed, and the known pages can't tell why, so the rest of the crawl decides"
    GIVEN_UP = "it was escalated, so no page is held for it"


class ScopeState:
    """The state of a scope lasts for one crawl, and only its own methods change it."""

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self.began = time.time()
        self.has_run_before = bool(profile.fills.pages.items)
        self.pages = self.items = self.lost_items = 0  # the last are those for which a pipeline raised
        self.states: dict[Chain, QueryState] = {}
        self.misreadings: dict[Chain, Misreading] = {}  # of the queries that are proved wrong
        self.runs: defaultdict[Chain, Run] = defaultdict(Run)
        self.failures = Failures()
        self._renamed = RenamedElements(profile)
        self.taken_for_states: set[Chain] = set()  # their values now stand beside other words, as when sold out
        self.given_up_fields: set[str] = set()
        self.explained_fields: set[str] = set()  # whose gaps the known pages were asked about
        self.open_incident = ""
        self.is_kept_out = False  # by a block, a wall or an outage, which has been escalated
        self._is_looked_into = False  # by an incident, which needs its queries to stay
        self.was_quiet = False  # a known page had nothing new, or a list was rightly empty
        self.page_with_news = ""  # a known one
        self.has_two_layouts = False
        self.challenge_values: Values | None = None  # of a challenge page that it made a hollow item of
        self.block_pages = BackOff(2)  # which come in runs, as dead links do, and are never learnt from
        self._strangers = BackOff()
        self._repaired_elsewhere: set[Chain] = set()  # by another worker, so one miss is enough to ask
        self._matched: set[Chain] = set()
        self._misses: Counter[Chain] = Counter()  # in the whole crawl, of the queries that have yet to match in it
        self._looked_at_again: set[Chain] = set()  # for their lasting misses, since they last matched
        self._in_doubt: set[Chain] = set()  # they give plausible values, and the open incident asks if those are right
        self._changed_as_content: set[Chain] = set()
        self._steady: set[Chain] = set()  # a miss of these is suspect, so a sample of the other pages tells all
        self._steady_among = profile.checked
        self._unasked: Counter[Chain] = Counter()
        self.repeats = Repeats(profile)
        self._earlier_rates = {chain: own.rate for chain, own in profile.baselines.items() if own.hits}
        profile.item_changes.expect([*profile.known])
        self._well_known = {chain for chain, baseline in profile.baselines.items() if baseline.hits >= _PLAIN_PRICES}

    # What it says of the crawl so far.

    def is_given_up(self, chain: Chain) -> bool:
        return self.states.get(chain, QueryState.UNDECIDED) is not QueryState.UNDECIDED

    @property
    def given_up(self) -> list[Chain]:
        return [chain for chain in self.states if self.is_given_up(chain)]

    def has_matched(self, chain: Chain) -> bool:
        return chain in self._matched

    def is_clearly_missing(self, chain: Chain) -> bool:
        """Returns whether its misses are too many for chance, with no known value to ask."""
        rate = self._earlier_rates.get(chain, 0)
        if chain in self._matched:
            return chain in self.states and self.runs[chain].misses >= _LONG_GAP and rate == 1
        return self.profile.is_well_known(chain) and (1 - rate) ** self._misses[chain] < _BY_CHANCE

    def waits_for(self, name: str) -> bool:
        """Returns whether a query of this field is undecided."""
        return any(query.chain in self.states for query in self.profile.queries_for(name))

    def makes_nothing_of_its_values(self, name: str) -> bool:
        """Returns whether a usual field stays blank while its queries find values, as when a pattern stops matching."""
        fill, own = self.profile.fills.all[name], self.profile.queries_for(name)
        are_found = all(query.chain in self._matched and not self.runs[query.chain].misses for query in own)
        is_everywhere = not fill.hits or (fill.run.misses >= _LASTING and not any(rows_of(q.chain) for q in own))
        return bool(own) and are_found and is_everywhere and fill.filled > fill.items / 2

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
        lost = (known.pattern & self.profile.queries.keys()) - pattern_of(values) if known else ()
        return any(chain not in self._matched or self.runs[chain].misses >= _LONG_GAP for chain in lost)

    # What is suspect about a page.

    def suspect(self, document: Document, reading: Reading, address: Address | None = None) -> Signs:
        signs: Signs = {}
        missed, profile = [], self.profile
        values, doubts, baselines, states = reading.values, reading.doubts, profile.baselines, self.states
        closely = self.pages < _CLOSELY_WATCHED or not self.pages % SAMPLE
        for query in profile.checked:
            chain = query.chain
            cells, baseline = values.get(chain), baselines[chain]
            if not cells or (states and self.is_given_up(chain)):
                continue
            if doubts and chain in doubts:
                sign: Sign | None = Sign.DOUBT
            elif any(cells[0]) or any(map(any, cells)):
                sign = sign_of_a_hit(query, baseline, cells, closely)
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
        if known or self._in_doubt:
            signs = self._changes_in_place(document, reading, known) | signs
        if reading.labels or profile.with_a_schema or known:
            signs = self._further_signs(reading, known) | signs
        for chain in reading.former:
            if not self.is_given_up(chain) and chain in self._well_known:
                signs[chain] = Sign.FORMER
        if self.taken_for_states:
            signs = {c: sign for c, sign in signs.items() if c not in self.taken_for_states or sign not in _OF_A_GAP}
        if missed and not signs and not self.pages and not pattern_of(reading.values):
            return dict.fromkeys(missed, Sign.MISSING)
        # Beside other signs too, or the new markup would be excused with them and become familiar.
        return self._moved_into_new_markup(document, missed) | signs if missed else signs

    def _changes_in_place(self, document: Document, reading: Reading, known: KnownPage | None) -> Signs:
        profile, chains = self.profile, self._in_doubt & reading.values.keys()
        if known:
            chains.update(changed_in_place(profile.checked, profile.repairs, known, document, reading.values))
        return {chain: Sign.MOVED for chain in chains - self._changed_as_content if not self.is_given_up(chain)}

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

    def note_a_lost_item(self) -> None:
        self.lost_items += 1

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
        skips_the_steady, closely = not unusual and self.pages % SAMPLE, unusual or self.pages < _CLOSELY_WATCHED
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
                    self._looked_at_again.discard(chain)
                first_only = chain in profile.queries and profile.queries[chain].first_only
                baseline.learn(cells, closely, SAMPLE if not unusual and chain in steady else 1, first_only)
                self._matched.add(chain)
                if reading.repaired or not profile.repairs:
                    baseline.predates_a_repair = baseline.was_given_up = False
            elif baseline.hits == baseline.pages and chain not in states:
                baseline.learn_misses(1)  # from now on it is optional
            else:
                run.misses += 1
            if chain not in self._matched:
                self._misses[chain] += 1
            if run.misses or not baseline.is_steady:
                steady.discard(chain)
            elif not skips_the_steady:
                steady.add(chain)

    def note_repaired(self, reading: Reading) -> None:
        for chain in reading.repaired:
            for record in self.profile.records_of(chain, "active")[-1:]:
                record.note_page(chain in reading.doubts)

    def note_what_it_lacks(self, document: Document, values: Values, block_page: BlockPage | None, url: str) -> None:
        """Counts a page that goes to its callback as a stand-in or in a second layout."""
        if block_page:
            if len(self.profile.known) and (block_page is not BlockPage.CHALLENGE or self.profile.leads_on):
                kind = UNPROVED_CHALLENGE if block_page is BlockPage.CHALLENGE else block_page.name.lower()
                failure = Failure(block_page.diagnosis, f"gave {block_page.description}", kind)
                self.failures.note_an_exception(url, failure)
        elif found := not self.given_up and self._renamed.find(document, values):
            what = f"had {found[0].name} under the new name {found[1]!r}, where its query finds nothing"
            self.failures.note_an_exception(url, Failure(Diagnosis.LAYOUT, what, f"renamed {found[0].name}"))

    def note_a_page_again(self, known: KnownPage, document: Document, values: Values) -> None:
        """Notes whether a known page that gave no item has anything new, in case the whole run gives none."""
        if not self.page_with_news:
            if has_news(self.profile.checked, known, document, values):
                self.page_with_news = known.address.url
            else:
                self.was_quiet = self.was_quiet or not self.profile.was_edited

    def take_lasting_misses(self, closing: bool) -> list[Chain]:
        """Returns, once, the queries that have missed for so long that the known pages should be asked again."""
        lasting = [c for c in self.states if self.runs[c].misses >= (3 if closing else _LASTING)]
        if closing:
            never = (chain for chain in self._misses if chain not in self._matched and chain in self.profile.queries)
            lasting += [c for c in never if c in self.states or self._earlier_rates.get(c, 0) >= _COMMON]
        lasting = [c for c in dict.fromkeys(lasting) if c not in self._looked_at_again and not self.is_given_up(c)]
        self._looked_at_again.update(lasting)
        return lasting

    def take_changed_fields(self) -> list[tuple[str, str]]:
        """Returns, once, each field whose values are no longer right, with the evidence."""
        if self.is_kept_out:  # so its items are made of another page
            return []
        short = (q for q in self.profile.checked if self.profile.baselines[q.chain].longest < LONG_TEXT)
        traced = {name for query in short for name in fields_fed_by(query, self.profile.fills.fields) or query.fields}
        changed = [entry for entry in self.profile.item_changes.take_changed(traced) if self.still_minds(entry[0])]
        self.give_up_fields([name for name, _ in changed])
        return changed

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

    def note_an_incident(self, is_open: bool, signs: Signs | None = None) -> None:
        """While it asks whether plausible values are right, every page of the callback is a suspect."""
        self._is_looked_into = is_open
        self._in_doubt = {chain for chain, sign in (signs or {}).items() if sign is Sign.MOVED}

    def excuse(self, signs: Mapping[Chain, Sign]) -> None:
        """Notes that the known pages are as they were, so that such pages are asked about less readily."""
        self._repaired_elsewhere -= signs.keys()
        for chain, sign in signs.items():
            self.explained_fields.update(self.profile.queries[chain].fields)
            if sign is Sign.MOVED:
                self._changed_as_content.add(chain)
            if sign is Sign.LASTING:
                self.let_be(chain)
            if sign in (Sign.MISSING, Sign.RUN, Sign.LASTING) and self.profile.is_a_list_of_entries(chain):
                self.was_quiet = True
            if sign in (Sign.SHRUNK, Sign.INVALID):
                self.runs[chain] = Run(0, self.runs[chain].excused + 1)
            if sign in (Sign.RUN, Sign.STRANGER):
                run = self.runs[chain]
                self.profile.baselines[chain].learn_misses(run.misses)
                self.runs[chain] = Run(0, run.excused + (sign is Sign.RUN))
        if Sign.STRANGER in signs.values():
            self._strangers.note_a_false_alarm()

    def let_be(self, chain: Chain) -> None:
        """Takes a query's misses for content, since the crawl has not shown them to be anything else."""
        self.states.pop(chain, None)
        self.explained_fields.update(self.profile.queries[chain].fields)
        self.profile.baselines[chain].learn_misses(self.runs[chain].misses)
        self.runs[chain] = Run(0, self.runs[chain].excused + 1)

    def excuse_a_field(self, name: str) -> None:
        self.explained_fields.add(name)
        self.profile.fills.excuse(name)

    def leave_undecided(self, chain: Chain) -> None:
        self.states.setdefault(chain, QueryState.UNDECIDED)

    def take_for_a_state(self, chain: Chain) -> None:
        self.taken_for_states.add(chain)

    def give_up(self, chain: Chain, misreading: Misreading | None = None) -> None:
        """Stops holding pages for the query. With a misreading, what it gives is proved wrong."""
        if misreading is not None:
            self.misreadings[chain] = misreading
        self.states[chain] = QueryState.GIVEN_UP
        self.profile.doubt(chain)

    def give_up_fields(self, names: Collection[str]) -> None:
        self.given_up_fields.update(names)

    def note_a_repair(self, chain: Chain) -> None:
        self.runs.pop(chain, None)
        if not self.is_given_up(chain):
            self.states.pop(chain, None)

    def note_the_layouts(self, are_two: bool) -> None:
        self.has_two_layouts = are_two

    def note_an_escalation(self, incident: str, diagnosis: str = "") -> None:
        self.open_incident = incident
        self.is_kept_out |= diagnosis in (Diagnosis.BLOCKED, Diagnosis.GONE, Diagnosis.OUTAGE, Diagnosis.WITHHELD)

"""This module sets today's items beside the known ones that they can be compared with."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Any, NamedTuple

from ...detect.item_checks import is_blank
from ...evidence.known_pages import MOST_ITEMS
from ...values.compare import same_value
from ...values.dates import readings
from .evidence import Evidence, Item, Outcome, Scope, Target
from .words import leaves, sign_of, words_of

_ONE_SORT = 0.6  # of the shorter item's fields, the share that two items of one sort have in common
_ROWS_SOUGHT = 15  # of a page, in any spelling
_FEWEST_STAMPED = 3
_FEWEST_SHARED = 4  # characters, in the values by which two rows are the same


class Known(NamedTuple):
    """This is a known item, with its page."""

    item: Item
    target: Target


class Found(NamedTuple):
    """This is an item of today, with its page."""

    item: Item
    outcome: Outcome


@dataclass
class Group:
    """A group is one sort of item, from one callback on one site, then and now."""

    scope: Scope
    ignored: Collection[str]
    known: list[Known] = field(default_factory=list)
    found: list[Found] = field(default_factory=list)
    pairs: list[tuple[Known, Found]] = field(default_factory=list)

    @property
    def fields(self) -> list[str]:
        """These are the fields that some known item has a value for."""
        names = {name for item, _ in self.known for name, value in item.items() if not is_blank(value)}
        return sorted(names.difference(self.ignored))

    def known_values(self, name: str) -> list[Any]:
        return [item[name] for item, _ in self.known if not is_blank(item.get(name))]

    def found_values(self, name: str) -> list[Any]:
        return [item[name] for item, _ in self.found if not is_blank(item.get(name))]

    def once_each(self, entries: Sequence[tuple[Item, object]]) -> list[int]:
        """Returns the positions of the entries that are no copy of an earlier item of the same page."""
        firsts: dict[tuple[object, ...], int] = {}
        for at, (item, page) in enumerate(entries):
            firsts.setdefault((page, *(str(value) for name, value in item.items() if name not in self._stamps)), at)
        return list(firsts.values())

    @cached_property
    def _stamps(self) -> set[str]:
        """These fields never repeat and stand on no page, like the time of the crawl, so even copies differ in them."""
        return {
            name
            for name in self.fields
            if len(set(map(str, self.known_values(name)))) == len(self.known) >= _FEWEST_STAMPED
            and not any(t.page.is_supplied or t.wording.shows(str(item[name])) for item, t in self.known[:_ROWS_SOUGHT])
            and all(isinstance(value, int | float) or _day_of(value) for value in self.known_values(name))
        }

    def usual_fill(self, name: str) -> float:
        """A person's row says nothing of a field that it leaves out."""
        return len(self.known_values(name)) / sum(name in item or not t.page.is_supplied for item, t in self.known)


def groups_of(evidence: Evidence, outcomes: Sequence[Outcome]) -> list[Group]:
    by_scope = defaultdict[Scope, list[Known]](list)
    for target in evidence.known:
        for item in target.page.items:
            by_scope[target.scope].append(Known(item, target))
    groups = []
    for scope, known in by_scope.items():
        sorts: list[tuple[set[str], Group]] = []
        for entry in known:
            if not (alike := [sort for sort in sorts if _overlap(sort[0], entry.item) >= _ONE_SORT]):
                sorts += (alike := [(set(), Group(scope, evidence.ignored))])
            alike[0][0].update(entry.item)
            alike[0][1].known.append(entry)
        for outcome in _makers(scope, by_scope.keys(), outcomes):
            for item in outcome.items:
                max(sorts, key=lambda sort: _overlap(sort[0], item))[1].found.append(Found(item, outcome))
        for _, group in sorts:
            group.pairs = list(_paired(group, evidence.identity))
            groups.append(group)
    return groups


def _overlap(names: set[str], item: Item) -> float:
    return len(names & item.keys()) / (min(len(names), len(item)) or 1)


def _makers(scope: Scope, known: Collection[Scope], outcomes: Sequence[Outcome]) -> list[Outcome]:
    """If the scope makes no item, one that is new may have taken over from it."""
    with_items = [outcome for outcome in outcomes if outcome.items]
    new = [outcome for outcome in with_items if outcome.scope not in known]
    own = [outcome for outcome in with_items if outcome.scope == scope]
    return own or [outcome for outcome in new if outcome.scope.site == scope.site] or new


def _paired(group: Group, identity: str) -> Iterator[tuple[Known, Found]]:
    """Two items are the same if they are all that one address gives, or by values that tell items apart."""
    counts = Counter((name, str(value)) for item, _ in group.known for name, value in item.items())
    distinct = Counter(name for name, _ in counts)
    varied = {name for name in distinct if distinct[name] * 2 > len(group.known)}  # one odd status names no row
    by_value = defaultdict[tuple[str, str], list[Found]](list)
    on_its_page = defaultdict[Target | None, list[Found]](list)
    is_plain = len(group.once_each(group.known)) == len(group.known)
    for found in [group.found[at] for at in group.once_each(group.found)] if is_plain else group.found:
        on_its_page[found.outcome.known].append(found)
        for name, value in found.item.items():
            by_value[name, str(value)].append(found)
    rows, sought = Counter(target for _, target in group.known), Counter[Target]()
    for known in group.known:
        item, here = known.item, on_its_page[known.target]
        if len(here) == rows[known.target] == 1 and here[0].outcome.is_in_place:
            yield known, here[0]
            continue
        telling = [
            name for name in item if name in varied and counts[name, str(item[name])] == 1 and not is_blank(item[name])
        ]
        names = [identity] if identity in item else telling * (len(group.known) > 1 or bool(here))
        candidates = [found for name in names if len(same := by_value[name, str(item[name])]) == 1 for found in same]
        sought[known.target] += not candidates
        if not candidates and known.target.page.is_supplied and sought[known.target] <= _ROWS_SOUGHT:
            candidates = here[:MOST_ITEMS]
        scores = [
            sum(len(str(item[name])) for name in names if same_value(item[name], found.item.get(name)))
            for found in candidates
        ]
        if scores and max(scores) >= (1 if identity in item else _FEWEST_SHARED):
            yield known, candidates[scores.index(max(scores))]


def own_texts(target: Target) -> list[list[str]]:
    """Returns, for each item of a known page, the values that stood on the page and that no other item there had."""
    items = [{text for _, text in leaves(item)} for item in target.page.items]
    counts = Counter(sign for texts in items for sign in set(map(sign_of, texts)))
    address = words_of(target.page.address.url)
    return [
        [
            own
            for own in texts
            if counts[sign_of(own)] == 1 and not words_of(own) <= address and target.wording.shows(own)
        ]
        for texts in items
    ]


def aged_out(group: Group, today: date) -> Iterator[Item]:
    """Yields the known items that a spider which skips old entries may have left behind since it made them.

    They are older than any item of today. Such a limit moves with the clock, by the day or by the calendar year.
    """
    for name in group.fields:
        known = [(day, own) for own in group.known if (day := _day_of(own.item.get(name)))]
        if known and (found := [day for value in group.found_values(name) if (day := _day_of(value))]):
            first, first_today = min(day for day, _ in known), min(found)
            for day, (item, target) in known:
                seen = date.fromtimestamp(target.page.seen)
                moved = max((today - seen).days, 366 * (today.year - seen.year))
                if target.page.seen and day < first_today and (day - first).days < moved:
                    yield item


def _day_of(value: Any) -> date | None:
    return next((day for _, day in readings(value)), None) if isinstance(value, str) else None

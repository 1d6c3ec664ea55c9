"""This module watches what the spider makes of its pages, for fields that stay filled but stop being right.

It needs no query, so it covers regular expressions, positions in a list and other parsers too.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Any, NamedTuple

from ..evidence.known_pages import KnownPage
from ..values.text import kind_of
from .item_checks import is_blank
from .run_summary import infer_identity

Item = Mapping[str, Any]

_ENOUGH = 3  # items seen again; one or two may have been edited
_STEADY = 5  # runs in which a field was seen again, and had not changed
_TELLING = 4  # characters
_MOST_COMPARED = 100
_BY_CHANCE = 1e-3
_LONG_RUN = 20  # items
_LONG_TEXT = 40  # characters


class _Comparison(NamedTuple):
    was: str
    now: str
    has_moved: bool  # the old value is still on the page, as often as it was
    is_another_rows: bool  # the new value was another item's on that page


@dataclass
class ItemChanges:
    """The item changes of a callback compare this crawl's items with those of its known pages."""

    steady_runs: dict[str, int] = field(default_factory=dict)  # stored; -1 for a field that changes by itself

    def __post_init__(self) -> None:
        self._compared = defaultdict[str, list[_Comparison]](list)
        self._varied: dict[str, int] = {}  # fields that differed in every known item, with the number of those
        self._latest: dict[str, tuple[Any, int]] = {}  # of each of those: its value, and for how many items in a row
        self._items = 0
        self._told: set[str] = set()

    def expect(self, known: Collection[KnownPage]) -> None:
        items = [item for page in known for item in page.items]
        # Listings that were kept on different nights may have the same rows, so each is looked at by itself.
        apart = [page.items for page in known] if len(items) >= len(known) * 2 else [items]
        for name in items[0] if len(items) >= _ENOUGH else ():
            groups = [[text for item in own if isinstance(text := item.get(name), str) and text] for own in apart]
            distinct = len({text for texts in groups for text in texts})
            if distinct >= _ENOUGH and sum(len(set(texts)) for texts in groups) >= sum(map(len, groups)) * 0.9:
                self._varied[name], self._latest[name] = distinct, (None, 0)

    def note_item(self, item: Item) -> None:
        self._items += 1
        for name, (latest, count) in self._latest.items():
            value = item.get(name)
            self._latest[name] = value, count + 1 if value == latest else 1

    def note_again(self, known: KnownPage, items: Sequence[Item], text: str, read_alike: Collection[str]) -> None:
        """Compares the items of a page that an earlier crawl saw with those that it gives now.

        The queries of the fields in `read_alike` gave what they did, so any difference there is their owner's doing.
        """
        old_text = None
        theirs = {(name, str(value)) for item in known.items for name, value in item.items()}
        for then, now in _same_items(known.items, items):
            for name, value in then.items():
                if is_blank(value) or is_blank(now.get(name)) or len(self._compared[name]) >= _MOST_COMPARED:
                    continue
                was, has_moved = str(value), False
                new = was if name in read_alike else str(now[name])
                if was != new and len(was) >= _TELLING:
                    old_text = old_text or known.page.text
                    has_moved = 0 < _times_in(old_text, was) <= _times_in(text, was)
                is_anothers = has_moved and (name, new) in theirs
                self._compared[name].append(_Comparison(was, new, has_moved, is_anothers))

    def take_changed(self, traced: Collection[str]) -> Iterator[tuple[str, str]]:
        """Yields, once, each field that has gone wrong, with the evidence. A query vouches for `traced` ones."""
        for name in sorted(self._compared.keys() | self._varied.keys()):
            if name not in self._told and (evidence := self._evidence(name, name in traced)):
                self._told.add(name)
                yield name, evidence

    def _evidence(self, name: str, is_traced: bool) -> str:
        value, count = self._latest.get(name, (None, 0))
        compared = self._compared.get(name, [])
        has_all_changed = len(compared) >= _ENOUGH and all(own.was != own.now for own in compared)
        if count >= _ENOUGH and not is_blank(value) and count >= min(self._items, _LONG_RUN):
            # Ratings and dates may all be one by chance, but amounts aren't all nought.
            is_telling = set(filter(str.isdigit, str(value))) <= {"0"} or len(str(value)) > _LONG_TEXT
            is_unlikely = (1 / (self._varied[name] + 1)) ** (count - 1) < _BY_CHANCE
            is_telling = is_telling or self._are_all_one_item
            if is_telling and (has_all_changed or is_unlikely):
                return f"it was different in every item, and is now {value!r} in {count} items in a row"
        changed = [own for own in compared if own.was != own.now]
        if len(changed) >= max(_ENOUGH, len(compared) / 2):
            instance = f"{changed[0].was!r} is now {changed[0].now!r}"
            counts = f"in {len(changed)} of {len(compared)} known items"
            if len({own.was for own in changed}) >= len(changed) * 0.8 <= sum(own.is_another_rows for own in changed):
                return f"it has another row's value {counts}, as when two lists no longer line up: {instance}"
            if all(own.has_moved and own.now.strip("0.") == "" for own in changed):
                return f"it is nought {counts}, though their values are still on their pages: {instance}"
        if not has_all_changed:
            return ""
        first, everywhere = compared[0], f"it has changed in all {len(compared)} known items at once"
        if not is_traced and all(own.has_moved for own in compared):
            return f"{everywhere}, and the old values are still on their pages: {first.was!r} is now {first.now!r}"
        # Only a text counts here, since prices may all move on one day, and so may the pictures.
        is_a_varied_text = kind_of(first.was) == "text" and len({own.was for own in compared}) >= _ENOUGH
        if is_a_varied_text and (runs := self.steady_runs.get(name, 0)) >= _STEADY:
            return f"{everywhere}, after {runs} runs with no change: {first.was!r} is now {first.now!r}"
        return ""

    @property
    def _are_all_one_item(self) -> bool:
        """This is true if several fields have stopped varying, as when every address gives the same page."""
        return sum(count >= self._items and not is_blank(value) for value, count in self._latest.values()) > 1

    @property
    def learnt(self) -> dict[str, int]:
        """This is `steady_runs` with this run counted in."""
        learnt = dict(self.steady_runs)
        for name, compared in self._compared.items():
            if compared and name not in self._told and learnt.get(name, 0) >= 0:
                changes_often = sum(own.was != own.now for own in compared) * 2 > len(compared)
                learnt[name] = -1 if changes_often else learnt.get(name, 0) + 1
        return learnt


def _same_items(then: Sequence[Item], now: Sequence[Item]) -> list[tuple[Item, Item]]:
    """Pairs the items by the field that tells them apart, of those that have not changed themselves."""
    if len(then) == len(now) == 1:
        return [(then[0], now[0])]
    for _ in range(_ENOUGH):
        if not (name := infer_identity(then) if then else ""):
            break
        by_value = {str(item.get(name)): item for item in now}
        if pairs := [(item, by_value[str(item[name])]) for item in then if str(item[name]) in by_value]:
            is_a_name = kind_of(str(then[0][name])) != "number"
            return [pair for pair in pairs if is_a_name or _mostly_agree(*pair)]
        then = [{key: value for key, value in item.items() if key != name} for item in then]
    return []


def _mostly_agree(then: Item, now: Item) -> bool:
    """A rank or a date may pass to another row, but not with half of that row's other fields."""
    return sum(now.get(name) == value for name, value in then.items()) * 2 >= len(then)


def _times_in(text: str, value: str) -> int:
    return max(text.count(value), text.count(escape(value, quote=False)))

"""This module judges whether what used to come from the page still does, by changing the page."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..views import shorten
from .evidence import Item, Outcome, Verdict
from .groups import Group
from .sources import fields_from_the_page, reads_its_pages
from .words import (
    Change,
    is_an_address,
    leaves,
    shared_words,
    with_other,
    with_other_numbers,
    with_other_texts,
    words_of,
)

NAME = "values come from the page"
_PAGES = 6  # of each group
_MOST_PAGES = 60
_MOST_FIELDS = 30


class Rerun(NamedTuple):
    """A rerun is what a callback made of its page once more."""

    items: list[Item]
    address: str
    handed: str  # the texts that it got from anywhere but the pages that were run


Rerunner = Callable[[Sequence[Outcome], Change], Awaitable[Mapping[Outcome, Rerun]]]


class _Value(NamedTuple):
    outcome: Outcome
    row: int
    name: str
    text: str


@dataclass
class _Trials:
    """These are the runs of the sampled pages, each with one change."""

    sample: list[Outcome]
    rerun: Rerunner

    def __post_init__(self) -> None:
        self._done: dict[Change, Mapping[Outcome, Rerun]] = {}

    async def with_(self, change: Change) -> Mapping[Outcome, Rerun]:
        if change not in self._done:
            self._done[change] = await self.rerun(self.sample, change)
        return self._done[change]


async def judge_reading(groups: Sequence[Group], rerun: Rerunner) -> Verdict:
    verdict = Verdict(NAME)
    groups = [group for group in groups if reads_its_pages(group)]
    if groups and not any(group.found for group in groups):
        verdict.doubts.append("there is no item to try")
    left = _MOST_PAGES
    for group in (group for group in groups if group.found):
        pages = list(dict.fromkeys(outcome for _, outcome in group.found))
        sample = sorted(pages, key=lambda outcome: not outcome.known)[: min(_PAGES, left)]
        left -= len(sample)
        await _judge_a_group(verdict, group, _Trials(sample, rerun))
    return verdict


async def _judge_a_group(verdict: Verdict, group: Group, trials: _Trials) -> None:
    if not trials.sample:
        verdict.doubts += [f"only the first {_MOST_PAGES} pages were tried"] * (not verdict.doubts)
        return
    own, control = {id(item) for item, _ in group.found}, await trials.with_(str)
    every = [
        _Value(outcome, row, name, text)
        for outcome in trials.sample
        for row, item in enumerate(outcome.items)
        for name, text in (leaves(item) if id(item) in own else ())
    ]
    steady = _kept(every, control)  # the others come from the clock, from chance or from what can't be run again
    names = fields_from_the_page(group)[:_MOST_FIELDS]
    if not steady:
        verdict.doubts.append(f"{group.scope.callback} doesn't make the same items of a saved page, so can't be tried")
        return
    is_proved = False
    for name in names:
        values = [value for value in steady if value.name == name]
        if not values and any(value.name == name for value in every):
            verdict.doubts.append(f"{name} differs each time that the same page is read")
        if not values or _are_labels(group, name):
            continue
        if await _ignores_the_page(values, trials):
            example = shorten(repr(values[0].text), 80)
            verdict.details.append(f"{name} stays {example} when the page says otherwise; it used to be read there")
        else:
            is_proved = True
    if not is_proved and not verdict.details:
        read = [value for value in steady if not _is_handed(value.text, set(), control[value.outcome])]
        changes = (
            with_other(_words_on_the_page(read), in_links=True),
            with_other_numbers,
            with_other_texts,
            lambda _: "",
        )
        for change in changes:
            if not read or len(_kept(read, await trials.with_(change))) < len(read):
                return
        verdict.details.append(f"{group.scope.callback} makes the same items whatever the page says")


def _are_labels(group: Group, name: str) -> bool:
    """A few values that recur are the spider's own words for something on the page, such as a class."""
    texts = [text for item, _ in group.found for own, text in leaves(item) if own == name]
    return 1 < len(set(texts)) <= min(len(texts) / 2, _PAGES)


async def _ignores_the_page(values: list[_Value], trials: _Trials) -> bool:
    """Returns whether the values outlast a change of their own words, and no other change gives new ones."""
    shared, before = shared_words(value.text for value in values), {value.text for value in values}
    words, has_lasted = _words_on_the_page(values) - shared, False
    own = with_other(words, in_links=any(map(is_an_address, before)))
    for change in [own] * bool(words) + [with_other_numbers, with_other_texts, lambda _: ""]:
        reruns = await trials.with_(change)
        kept = [v for v in _kept(values, reruns) if not _is_handed(v.text, shared, reruns[v.outcome])]
        if len(kept) * 2 > len(values):
            has_lasted = True
        elif not has_lasted and words:
            return False
        if len(set(_texts(reruns, values[0].name)) - before) >= min(2, len(before)):
            return False
    return has_lasted


def _words_on_the_page(values: Sequence[_Value]) -> set[str]:
    return {word for value in values for word in words_of(value.text) & value.outcome.wording.words}


def _texts(reruns: Mapping[Outcome, Rerun], name: str) -> Iterator[str]:
    return (text for rerun in reruns.values() for item in rerun.items for own, text in leaves(item) if own == name)


def _kept(values: Sequence[_Value], reruns: Mapping[Outcome, Rerun]) -> list[_Value]:
    """Returns the values that the same rows have again."""
    rows = {
        outcome: [set(leaves(item)) for item in rerun.items]
        for outcome, rerun in reruns.items()
        if len(rerun.items) == len(outcome.items)
    }
    return [v for v in values if v.outcome in rows and (v.name, v.text) in rows[v.outcome][v.row]]


def _is_handed(text: str, shared: set[str], rerun: Rerun) -> bool:
    """Returns whether the request or the run's arguments may have given the value. A slug doesn't give a title."""
    words = words_of(text) - shared
    is_a_phrase = sum(part.isalpha() for part in text.split()) > 1
    return words <= words_of(rerun.handed if is_a_phrase else f"{rerun.handed} {rerun.address}")

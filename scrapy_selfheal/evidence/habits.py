"""This module tells a field's values on pages whose content is new, from what was true of its old values.

Each habit is tried on the healthy pages first, and counts only if it picks out the field there and nothing else.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import mean
from typing import NamedTuple
from urllib.parse import unquote

from ..queries.page import Element, text_of
from ..queries.places import ASIDES, HEADINGS, ancestors_within, in_a_card
from ..values.compare import LONG
from ..values.dates import mentions, write_date
from ..values.links import absolute, form_of, page_key, relative
from ..values.text import fold, is_url, kind_of
from .columns import Column, columns_of
from .task import PageOrRow, Task

Values = dict[PageOrRow, list[str]]
Test = Callable[[PageOrRow, str, Element | None], bool]

SEVERAL = 3  # different values, below which a column may be the site's frame or agree by chance
_MOST = 0.6


class Inference(NamedTuple):
    """An inference is a field's values on new pages, with what tells them."""

    values: Values
    basis: str
    is_a_guess: bool = False  # it can only suggest a repair
    is_circular: bool = False  # the values are read where they are then found, so they can't vouch for that place


@dataclass(frozen=True)
class Habits:
    """The habits of a field are looked for in the columns of the new spots."""

    task: Task
    spots: Sequence[PageOrRow]
    address_of: Callable[[PageOrRow], str]  # the key of the page that a spot is about
    of_other_fields: Collection[str]  # their known values, folded

    def inferences(self) -> Iterator[Inference]:
        """Yields the strongest first."""
        if self.task.date_forms:
            yield from self._of_dates()
        if self.task.date_forms or not self._olds or self.task.baseline.kind == "number":
            return
        yield from self._from_copies()
        if self.task.baseline.kind != "url":
            yield from self._passing(self._is_in_the_address, "their pages' addresses")
            yield from self._passing(self._is_the_link, "the texts of their links")
            yield from self._passing(self._is_in_the_title, "their pages' titles")
            yield from self._recurring()
        yield from self._of_the_usual_shape()

    @cached_property
    def _olds(self) -> list[PageOrRow]:
        return [spot for spot in self.task.earlier if spot.current]

    @cached_property
    def _then(self) -> list[Column]:
        return columns_of(self._olds)

    @cached_property
    def _now(self) -> list[Column]:
        return columns_of(self.spots)

    def _fitting(self, columns: list[Column], spots: int) -> list[Column]:
        """Returns those that vary as a field does, hold as many values, and are about the spot's own subject."""
        rate = len(self._olds) / len(self.task.earlier)

        def fits(column: Column) -> bool:
            if column.variety < SEVERAL or len(column.cells) < spots * rate * _MOST * (1 if rate == 1 else rate):
                return False
            if any(len(set(cell)) > 1 for cell in column.cells.values()) if self.task.single else column.is_by_position:
                return False
            first = next(iter(column.places.items()), None)
            return first is None or in_a_card(first[1], first[0].scope) <= self.task.past.role.in_a_card

        return list(filter(fits, columns))

    @cached_property
    def _shown(self) -> list[Column]:
        """These are the columns of the new spots that a reader sees, and that could be the field."""
        return [column for column in self._fitting(self._now, len(self.spots)) if not column.copy]

    # Copies.

    def _from_copies(self) -> Iterator[Inference]:
        """Yields what metadata that held the field says now. It is a guess unless the page shows the same."""

        def held_it(column: Column) -> bool:
            same = sum(self._spelled(column, spot) == spot.current for spot in self._olds)
            return same >= max(SEVERAL, len(self._olds) * 0.8)

        names = {column.copy for column in self._then if column.copy and held_it(column)}
        for copy in (c for c in self._fitting(self._now, len(self.spots)) if c.copy in names):
            values = self._values_of(copy)
            shown = ({s: cell for s, cell in self._values_of(c).items() if values.get(s) == cell} for c in self._shown)
            both = max(shown, key=len, default={})
            is_shown = len(both) >= max(SEVERAL, len(values) * self.task.baseline.rate * _MOST)
            basis = f"a copy that healthy pages had too, in {copy.copy}"
            if is_shown or self.task.baseline.rate == 1:  # or the copy may hold a default
                yield Inference(both if is_shown else values, basis, not is_shown)

    def _values_of(self, column: Column) -> Values:
        return {spot: cell for spot in column.cells if (cell := self._spelled(column, spot))}

    def _spelled(self, column: Column, spot: PageOrRow) -> list[str]:
        """Returns a cell as the old query would have given it, or nothing if that can't be told."""
        cell = column.cells.get(spot, [])[: 1 if self.task.single else None]
        if self.task.date_forms:
            days = {mention.day for text in cell for mention in mentions(text, spot.document.language)}
            written = {write_date(day, form) for day in days for form in self.task.date_forms}
            return list(written) if len(written) == 1 else []
        if self.task.baseline.kind == "url":
            return [link_as(self._olds[0].current[0], link, spot) for link in cell if is_url(link)]
        return cell

    # What the value is part of.

    def _passing(self, test: Test, basis: str) -> Iterator[Inference]:
        def passed(column: Column) -> Values:
            own = {s: cell[:1] for s, cell in column.cells.items() if test(s, cell[0], column.places.get(s))}
            return own if not column.copy and len(own) > len(column.cells) * _MOST else {}

        had_it = sum(test(spot, spot.current[0], next(iter(spot.places), None)) for spot in self._olds)
        if self.task.single and had_it > len(self._olds) * _MOST:
            yield from self._chosen(passed, basis)

    def _is_in_the_address(self, spot: PageOrRow, text: str, _: Element | None) -> bool:
        name, value = fold(re.sub(r"\.\w+$", "", unquote(self.address_of(spot)).rpartition("/")[2])), fold(text)
        return bool(value) and value in name and len(value) > len(name) * _MOST

    def _is_the_link(self, spot: PageOrRow, text: str, place: Element | None) -> bool:
        links = [] if place is None else [*place.iterancestors("a"), *place.iter("a")]
        return any(page_key(spot.document.base_url, a.get("href", "")) == self.address_of(spot) for a in links) and (
            spot.scope is not spot.document.root and text_of(links[0]) == text
        )

    def _is_in_the_title(self, spot: PageOrRow, text: str, place: Element | None) -> bool:
        title = spot.scope.findtext("head/title") or ""
        return place is not None and place.tag in HEADINGS and fold(text) in fold(title)

    # Values that recur.

    def _recurring(self) -> Iterator[Inference]:
        usual = {fold(value): value for spot in self._olds for value in spot.current}
        if self.task.feeds_a_flag or any(kind_of(value) != "text" or len(value) > LONG * 2 for value in usual.values()):
            return

        def passed(column: Column) -> Values:
            values = [fold(text) for cell in column.cells.values() for text in cell]
            if len(set(values) & usual.keys()) < SEVERAL or sum(v in usual for v in values) < len(values) / 2:
                return {}
            cells = {spot: [*dict.fromkeys(map(fold, cell))] for spot, cell in column.cells.items()}
            return {spot: [usual[v] for v in cell] for spot, cell in cells.items() if set(cell) <= usual.keys()}

        is_shared = sum(value in self.of_other_fields for value in usual) * 4 > len(usual)  # as "from" and "to" are
        for inference in self._chosen(passed, "values that the field has had before"):
            yield inference._replace(is_a_guess=inference.is_a_guess or is_shared, is_circular=True)

    def _chosen(self, passed: Callable[[Column], Values], basis: str) -> Iterator[Inference]:
        """Yields the fullest column that passes. It is a guess if another differs from it, now or on healthy pages."""
        found = [values for column in self._fitting(self._now, len(self.spots)) if (values := passed(column))]
        if found:
            best = max(found, key=lambda values: sum(map(len, values.values())))
            known = {spot: spot.current for spot in self._olds}
            before = [passed(column) for column in self._fitting(self._then, len(self._olds))]
            is_clear = all(_is_part_of(own, best) for own in found) and all(_is_part_of(own, known) for own in before)
            yield Inference(best, basis, not is_clear)

    # Shape alone.

    def _of_dates(self) -> Iterator[Inference]:
        yield from self._from_copies()
        dated = [own for column in self._shown if len(own := self._values_of(column)) >= SEVERAL]
        if dated:
            yield Inference(max(dated, key=len), "the shape of a date", True)

    def _of_the_usual_shape(self) -> Iterator[Inference]:
        """Yields the picture, the heading or the prose. A short text could be anything."""
        if len(self.task.old_values) < len(self._olds) * _MOST:
            return
        old, size = self.task.past.element, mean(len("".join(spot.current)) for spot in self._olds)
        columns = [c for c in self._shown if c.variety > len(c.cells) * _MOST and not _is_aside(c)]
        if old is not None and old.tag == "img":
            columns = [column for column in columns if column.tag == "img"]
        elif old is not None and _is_a_heading(old) and self.task.single:
            columns = [column for column in columns if _is_a_heading(next(iter(column.places.values())))]
        elif self.task.baseline.kind == "url" or size < LONG * 2:
            return
        else:  # a description that only the metadata has left may be the field too
            columns += [c for c in self._fitting(self._now, len(self.spots)) if "description" in c.copy]
            columns = [
                column
                for column in columns
                if column.tag not in ("img", *HEADINGS) and _distance(column, size) < math.log(1.6)
            ]
            columns = [column for column in columns if not self.task.single or not self._is_one_of_many(column)]
        if columns:
            best = min(columns, key=lambda column: (bool(column.copy), -len(column.cells), _distance(column, size)))
            yield Inference(self._values_of(best), "the usual shape of its values", True)

    def _is_one_of_many(self, column: Column) -> bool:
        """Returns whether it is only one paragraph of a longer text."""
        ours = set(column.places.values())
        neighbours = (
            other for place in ours for other in place.getparent().iterchildren(place.tag) if other not in ours
        )
        return not column.copy and sum(len(text_of(other)) > LONG * 4 for other in neighbours) * 2 > len(ours)


def link_as(model: str, link: str, spot: PageOrRow) -> str:
    """Returns the link, as absolute or as relative as the model is."""
    address = absolute(spot.document.base_url, link)
    return address if form_of(model) == "absolute" else relative(address) if form_of(model) == "root" else link


def _is_part_of(some: Values, whole: Values) -> bool:
    return all({*map(fold, cell)} <= {*map(fold, whole[spot])} for spot, cell in some.items() if spot in whole)


def _distance(column: Column, size: float) -> float:
    return abs(math.log(mean(len("".join(cell)) for cell in column.cells.values()) / size))


def _is_a_heading(place: Element) -> bool:
    return place.tag in HEADINGS or place.getparent().tag in HEADINGS


def _is_aside(column: Column) -> bool:
    spot, place = next(iter(column.places.items()))
    return any(outer.tag in ASIDES for outer in ancestors_within(place, spot.scope))

"""This module tells a listing from other runs of like rows on its page, such as "Recently sold"."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

from ..evidence.task import Example, PageOrRow, Task
from ..queries.page import Document, Element, Node, is_element, text_of
from ..queries.places import heading_of, letters, line_marks, markup_of
from ..values.links import page_key, shape_of_links
from . import weights
from .candidate import Candidate, most
from .wording import had, words_of

_DEEPEST = 8


def is_a_listing(task: Task) -> bool:
    return task.query.is_rows or (task.is_followed and not task.query.first_only)


def is_under_another_heading(element: Element, example: Example) -> bool:
    """Returns whether the element is in a section whose heading the old rows didn't have."""
    if (heading := heading_of(element)) is None or example.before is None or not example.before.places:
        return False
    old = (heading_of(place) for place in (example.before.places[0], example.before.places[-1]))
    return not words_of(text_of(heading)) <= words_of(*(text_of(one) for one in old if one is not None))


def spans_sections(candidate: Candidate, example: Example) -> bool:
    """Returns whether it takes rows from under a new heading too, which are drawn otherwise than its first."""
    first, *_, last = (candidate.places(example) or [None]) * 2
    if first is None or last is None or heading_of(first) is heading_of(last):
        return False
    is_new = is_under_another_heading(first, example) != is_under_another_heading(last, example)
    return is_new and line_marks(first) != line_marks(last)


def is_another_section(candidate: Candidate, example: Example) -> bool:
    """Returns whether the known rows may have moved to where it reads, and the listing be elsewhere or empty."""
    before, places = example.before, candidate.places(example)
    assert before
    if not places:
        then, now = _position(before, before.nodes), _position(example, candidate.rows(example))
        return candidate.query.is_rows and then != now and now[1] > 1
    if not is_under_another_heading(first := places[0], example):
        return False
    if not example.is_redesigned or candidate.task.has_a_repair:  # whose proof has seen the new listing's heading
        return True
    heading, own = heading_of(first), set(places)  # a redesign may give the listing itself a heading
    before_it = example.index.texts_around(heading, 2)[:2]
    has_a_notice = any(owner.tag == "p" and letters(text) and not had(before, text) for text, owner in before_it)
    return has_a_notice or any(e not in own and _inside(e) == _inside(first) for e in example.scope.iter(first.tag))


def has_entries_beside(rows: list[Element], document: Document) -> bool:
    """Returns whether a neighbour of the rows has their tag and a link like theirs, as a featured entry has."""

    def links_in(row: Element) -> list[str]:
        return [page_key(document.base_url, link.get("href", "")) for link in row.iter("a")]

    shape = shape_of_links([link for row in rows for link in links_in(row)[:1]])
    others = (e for row in rows[:1] for e in row.getparent().iterchildren(row.tag) if e not in rows)
    return shape is not None and any(shape.fullmatch(link) for other in others for link in links_in(other)[:1])


def leaves_out_a_wrapper(candidate: Candidate) -> bool:
    """Returns whether its rows are only part of each entry, where the old rows were all of it."""
    first = candidate.agreeing[0]
    was_whole = not first.before or not _has_more_around(first.before.places)
    return was_whole and not candidate.task.links and _has_more_around(candidate.places(first))


def _has_more_around(rows: list[Element]) -> bool:
    """Returns whether each row has a wrapper of its own that holds more than the row."""
    holders = Counter(outer for row in rows for outer in row.iterancestors())

    def has_more(row: Element) -> bool:
        own = (outer for outer in row.iterancestors() if holders[outer] == 1)
        return any(text_of(o) != text_of(row) or len(o.findall(".//img")) > len(row.findall(".//img")) for o in own)

    return len(rows) > 1 and most(has_more, rows[: weights.SAMPLE])


def _inside(element: Element) -> list[str]:
    """Returns the markup that a row opens with."""
    inner = [*element.iterdescendants("*")][:2]
    return [markup_of(part) for part in inner or [element]]


def _position(spot: PageOrRow, rows: list[Node]) -> tuple[int, int]:
    """Returns which of the JSON's lists of like objects these rows are, and how many such lists it has."""
    if is_element(spot.scope) or not rows or not isinstance(rows[0], dict):
        return 0, 1
    like = [found for found in _lists(spot.scope) if len(found[0].keys() & rows[0].keys()) * 2 > len(rows[0])]
    return next((at for at, found in enumerate(like) if found[0] is rows[0]), 0), len(like)


def _lists(data: Any, depth: int = 0) -> Iterator[list[dict[str, Any]]]:
    if isinstance(data, list) and data and isinstance(data[0], dict):
        yield data
    elif isinstance(data, dict) and depth < _DEEPEST:
        for value in data.values():
            yield from _lists(value, depth + 1)

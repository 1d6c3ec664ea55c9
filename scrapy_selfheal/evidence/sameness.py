"""This module tells whether a page says the same of a renamed query's values as it did, so that only names changed."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import islice

from ..queries.page import Document, Element, is_element, text_of
from ..queries.places import letters
from ..queries.query import rows_of
from ..values.text import tidy
from .task import Task

_MEANINGS = ("itemprop", "rel", "property")
_SAMPLE = 60  # places, and elements inside a row
_FEW_WORDINGS = 2
_DAY_AND_MONTH = re.compile(r"\b(\d\d?)[./-](\d\d?)[./-]\d\d")


def says_the_same(task: Task, places: Sequence[Element], old_page: Document, new_page: Document) -> bool:
    """`places` are what the renamed query reads on the new pages."""
    old = [place for spot in task.earlier for place in spot.places][: _SAMPLE * 4]
    new = [place for place in places[:_SAMPLE] if is_element(place)]
    if not old or not new:
        return True
    if not _meanings(new, task.query.is_rows) <= _meanings(old, task.query.is_rows):
        return False
    if task.query.is_rows:
        return True
    then, now = ([*map(text_of, own)] for own in (old, new))
    if pattern := task.query.pattern:  # the spider drops the words that say what the value is
        was, are = ({letters(re.sub(pattern, "", text)) for text in texts} for texts in (then, now))
        if len(was) <= _FEW_WORDINGS and not are <= was:
            return False
    has_turned = _varying_part(then) * _varying_part(now) < 0
    return not has_turned and not (rows_of(task.query.chain) and _has_reordered_labels(old_page, new_page))


def _meanings(places: Sequence[Element], inside: bool) -> set[tuple[str, str]]:
    elements = (inner for place in places for inner in islice(place.iter("*"), _SAMPLE if inside else 1))
    return {(name, word) for element in elements for name in _MEANINGS for word in element.get(name, "").split()}


def _varying_part(texts: Sequence[str]) -> int:
    """Returns 1 if the day seems to come first in these dates, -1 if the month does, and 0 if that can't be told."""
    dates = [(int(found[1]), int(found[2])) for text in texts if (found := _DAY_AND_MONTH.search(text))]
    firsts, seconds = ({date[at] for date in dates} for at in (0, 1))
    if (is_first := max(firsts, default=0) > 12) != (max(seconds, default=0) > 12):
        return 1 if is_first else -1
    return (len(firsts) > len(seconds) * 2) - (len(seconds) > len(firsts) * 2)


def _has_reordered_labels(old: Document, new: Document) -> bool:
    """Returns whether fixed texts that stand side by side, as the headers of columns do, are in another order."""
    then, now = _labels(old), _labels(new)
    by_parent = defaultdict[Element, list[int]](list)
    for text, (_, parent) in now.items():
        if text in then:
            by_parent[parent].append(then[text][0])
    return any(order != sorted(order) for order in by_parent.values())


def _labels(page: Document) -> dict[str, tuple[int, Element]]:
    leaves = [(text, leaf) for leaf in page.root.iter("*") if not len(leaf) and (text := tidy(leaf.text or ""))]
    counts = Counter(text for text, _ in leaves)
    own = ((text, leaf) for text, leaf in leaves if counts[text] == 1 and leaf.tag != "a")
    return {text: (at, leaf.getparent()) for at, (text, leaf) in enumerate(own)}

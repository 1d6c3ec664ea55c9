"""This module tells which class names and ids have only been renamed, by aligning old pages with new ones."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from ..queries.naming import is_generated, is_of_one_page
from ..queries.page import Document, Element, is_element
from ..queries.places import letters
from ..values.text import shape_of, tidy
from .context import words_in

Names = dict[str, str]  # each old `.class` or `#id`, with the new one
Sort = tuple[str, tuple[str, ...]]  # a tag and its names
Sorts = dict[Sort, list[Element]]

MANY_RENAMES = 3  # a state changes the names of a button and perhaps its wrapper
_PART = re.compile(r"[A-Z]?[a-z\d]+")
_PAGES = 3
_SAMPLE = 12  # elements of one sort, and elements inside each
_CLEAR_LEAD = 0.15
_AGREED = 0.8
_ALIGNED = 0.7  # in a wholly new design a few elements line up by chance


class Alignment(NamedTuple):
    """An alignment has the names that changed, and the share of the old markup that has a counterpart."""

    names: Names
    share: float

    @property
    def is_sure(self) -> bool:
        """This tells whether little but names changed, and they can't be those of a state or of another field."""
        are_plain = all(is_generated(new) or words_in(new) <= words_in(old) for old, new in self.names.items())
        return self.share >= _ALIGNED and (len(self.names) >= MANY_RENAMES or are_plain)


def align(old: Sequence[Document], new: Sequence[Document], by_order: bool = False) -> Alignment:
    """`by_order` lets position settle a tie, which only known values can bear out."""
    old, new = ([page for page in pages if is_element(page.root)][:_PAGES] for pages in (old, new))
    if not old or not new:
        return Alignment({}, 0)
    if (key := ("aligned", *old, *new, by_order)) not in new[0].cache:
        new[0].cache[key] = _align([page.root for page in old], [page.root for page in new], by_order)
    alignment: Alignment = new[0].cache[key]
    return alignment


def _align(old: list[Element], new: list[Element], by_order: bool) -> Alignment:
    then, now = ({name for root in roots for e in root.iter("*") for name in names_on(e)} for roots in (old, new))
    kept, votes = then & now, defaultdict[str, Counter[str]](Counter)
    waiting = [(old, new)] if then - kept and now - kept else []
    while waiting:
        ours, theirs = (_outlines(parents, kept) for parents in waiting.pop())
        for outline in ours.keys() & theirs.keys():
            for before, after in _paired(ours[outline], theirs[outline], by_order):
                waiting.append((ours[outline][before], theirs[outline][after]))
                for was, name in zip(before[1], after[1], strict=True):
                    votes[was][name] += len(ours[outline][before])
    leaders = {was: own.most_common(1)[0] for was, own in votes.items() if was not in kept}
    names = {was: name for was, (name, count) in leaders.items() if count >= _AGREED * votes[was].total()}
    return Alignment(names, len(votes) / max(1, len(then)))


def names_on(element: Element) -> tuple[str, ...]:
    own = (mark + name for mark, key in (("#", "id"), (".", "class")) for name in element.get(key, "").split())
    return tuple(name for name in own if not is_of_one_page(name[1:]))


def _children(parent: Element) -> Iterator[Element]:
    """Yields the children, looking through plain wrappers, which a redesign adds freely."""
    waiting = [*parent.iterchildren("*", reversed=True)]
    while waiting:
        if (child := waiting.pop()).tag == "div" and not child.attrib:
            waiting += child.iterchildren("*", reversed=True)
        else:
            yield child


def _outlines(parents: list[Element], kept: set[str]) -> dict[Sort, Sorts]:
    """Returns the sorts of these parents' children, grouped by what a rename leaves of them."""
    outlines: dict[Sort, Sorts] = {}
    for child in (child for parent in parents for child in _children(parent)):
        names = names_on(child)
        outline = child.tag, tuple(name if name in kept else name[0] for name in names)
        outlines.setdefault(outline, {}).setdefault((child.tag, names), []).append(child)
    return outlines


def _paired(ours: Sorts, theirs: Sorts, by_order: bool) -> Iterator[tuple[Sort, Sort]]:
    if len(ours) == len(theirs) == 1:
        yield from zip(ours, theirs, strict=True)
        return
    if len(ours) * len(theirs) > _SAMPLE**3:
        return
    then, now = ({sort: _traits(elements) for sort, elements in sorts.items()} for sorts in (ours, theirs))
    scores = {(a, b): _likeness(a, b, then[a], now[b]) for a in ours for b in theirs}
    left, right = list(ours), list(theirs)
    for a, b in sorted(scores, key=scores.__getitem__, reverse=True):
        if a in left and b in right:
            others = [*(scores[a, o] for o in right if o != b), *(scores[o, b] for o in left if o != a)]
            if scores[a, b] - max(others, default=0) >= _CLEAR_LEAD:
                left.remove(a)
                right.remove(b)
                yield a, b
    if by_order and len(left) == len(right):
        yield from zip(left, right, strict=True)


def _traits(elements: list[Element]) -> set[str]:
    """Returns what stays of such elements when the content changes: their tags, fixed texts and shapes of value."""
    traits = set[str]()
    for inner in (inner for element in elements[:_SAMPLE] for inner in islice(element.iter("*"), _SAMPLE)):
        traits.add(f"<{inner.tag}")
        if text := tidy(inner.text or ""):
            traits |= {f"={letters(text)}", f"~{shape_of(text)}", f"#{min(len(text) // 40, 2)}"}
    return traits


def _likeness(before: Sort, after: Sort, then: set[str], now: set[str]) -> float:
    return _overlap(then, now) + _overlap(_parts(*before[1]), _parts(*after[1]))


def _parts(*names: str) -> set[str]:
    return {part.lower() for name in names for part in _PART.findall(name)}


def _overlap(ours: set[str], theirs: set[str]) -> float:
    return len(ours & theirs) / max(1, len(ours | theirs))

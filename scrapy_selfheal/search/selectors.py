"""This module writes selectors that reach an element: by its names, its ancestors', its label or its position."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ..evidence.context import Label, label_of, words_in
from ..evidence.task import Task
from ..queries.page import Element, Node, text_of
from ..queries.places import ancestors_within
from ..values.text import fold
from .further_names import further_names, unclassed
from .names import BARE_TAG, HINT_BONUS, Name, css_string, names_for, tag_of, xpath_string

_ANCESTORS = 8
_LABEL_TAGS = frozenset({"dt", "th", "label", "legend", "strong", "b", "h2", "h3", "h4", "h5", "h6"})
_OWN_LABEL = re.compile(r"[^\W\d][^:]{1,30}:")
_POSITION = 3.0


class Selector(NamedTuple):
    """A selector is an expression that reaches a place, with its cost."""

    language: str
    text: str
    cost: float


def selectors_for(element: Element, scope: Node, task: Task, many: bool) -> Iterator[Selector]:
    """With `many`, they are meant to reach the element's fellows in a list too."""
    may_lead_nowhere = task.is_followed and element.tag == "a" and task.single
    for selector in _selectors(element, scope, task, many):
        yield selector
        if may_lead_nowhere:  # as a pager's link may on the last page
            test = ':not([href="#"])' if selector.language == "css" else '[not(@href="#")]'
            yield Selector(selector.language, selector.text + test, selector.cost + 0.3)


def _selectors(element: Element, scope: Node, task: Task, many: bool) -> Iterator[Selector]:
    if element is scope:
        yield Selector("xpath", ".", 2)
        return
    own = names_for(element, task.hints)[:4]
    bare = Name(tag_of(element), BARE_TAG)
    if label := None if many else _OWN_LABEL.match(text_of(element)):
        own.append(Name(f"{bare.css}:contains({css_string(label[0])})", 2.5, True))
        starts = f".//{bare.css}[starts-with(normalize-space(), {xpath_string(label[0])})]"
        yield Selector("xpath", starts, 2.5)
    own += further_names(element, task)
    yield from (Selector("css", name.css, name.cost) for name in own)
    if bare.css not in [name.css for name in own]:
        yield Selector("css", bare.css, bare.cost)
    yield from _anchored(element, scope, task, [name for name in own if name.css != bare.css], many)
    yield from _labelled(element, scope, task, many)
    if not many and scope.getparent() is not None:
        yield Selector("xpath", "." + _path_down(scope, element, positions=True), 5.5 + _POSITION)


def _anchored(element: Element, scope: Node, task: Task, own: list[Name], many: bool) -> Iterator[Selector]:
    tag, between = tag_of(element), list[Element]()
    for distance, ancestor in enumerate(islice(ancestors_within(element, scope), _ANCESTORS)):
        anchors = [name for name in names_for(ancestor, task.hints)[:2] if name.cost < BARE_TAG or distance == 0]
        anchors += [name for name in further_names(ancestor, task) if distance == 0 and ancestor.tag != "a"]
        path = " > ".join(map(tag_of, [*between, element]))
        for anchor in anchors:
            far = 0.1 * distance
            for name in own[:2] + [name for name in own[2:] if name.is_further]:
                cost = (max(anchor.cost, name.cost) * 2 + min(anchor.cost, name.cost)) / 3 + 1 + far
                yield Selector("css", f"{anchor.css} {name.css}", cost)
                if distance == 0:
                    yield Selector("css", f"{anchor.css} > {name.css}", cost + 0.2)
            yield Selector("css", f"{anchor.css} {tag}", anchor.cost + 1.2 + 2 * far)
            if distance <= 3:
                yield Selector("css", f"{anchor.css} > {path}", anchor.cost + 1.4 + 3 * far)
                if (plain := " > ".join(map(unclassed, [*between, element]))) != path:
                    yield Selector("css", f"{anchor.css} > {plain}", anchor.cost + 2 + 3 * far)
            if 1 <= distance <= 4 and many:
                inner = f"{tag_of(between[-1])} > {tag}"
                yield Selector("css", f"{anchor.css} {inner}", anchor.cost + 1.6 + 2 * far)
            if distance <= 4 and not many and anchor is anchors[0]:
                steps = [_nth(step) for step in (*between, element)]
                if count := sum(":" in step for step in steps):
                    cost = anchor.cost + 1.4 + _POSITION + count + 3 * far
                    yield Selector("css", " > ".join([anchor.css, *steps]), cost)
        between.insert(0, ancestor)


def _position(element: Element) -> int | None:
    """Among siblings of its tag, if it has any."""
    before = sum(1 for _ in element.itersiblings(element.tag, preceding=True))
    return before + 1 if before or next(element.itersiblings(element.tag), None) is not None else None


def _nth(element: Element) -> str:
    position = _position(element)
    return tag_of(element) + (f":nth-of-type({position})" if position and tag_of(element) != "*" else "")


def _path_down(top: Element, element: Element, positions: bool) -> str:
    steps = [] if element is top else [element, *ancestors_within(element, top)]
    numbers = [_position(step) if positions else None for step in steps]
    return "".join(f"/{tag_of(s)}" + (f"[{n}]" if n else "") for s, n in zip(steps[::-1], numbers[::-1], strict=True))


def _labelled(element: Element, scope: Node, task: Task, many: bool) -> Iterator[Selector]:
    if not many and element.tag == "a" and 0 < len(text := text_of(element)) <= 20 and task.is_followed:
        is_known = any(text in example.known for example in task.examples)
        if not is_known and not any(map(str.isdigit, text)):  # a link that its caption names, as in a pager
            yield Selector("xpath", f".//a[normalize-space()={xpath_string(text)}]", 3.2)
    label = label_of(element, scope, levels=4)
    cost = _label_cost(label, task) if label else None
    if label is None or cost is None:
        return
    target, text = label.labelled, xpath_string(label.text)
    if label.element is None:
        start = f".//text()[normalize-space()={text}]"
    else:
        start = f".//{tag_of(label.element)}[normalize-space()={text}]"
    step = f"{start}/following-sibling::{tag_of(target)}"
    below = _path_down(target, element, positions=False)
    yield Selector("xpath", f"{step}[1]{below}", cost + 0.2 * below.count("/"))
    if many and not below:
        yield Selector("xpath", step, cost + 0.5)
    if not many and (exact := _path_down(target, element, positions=True)) != below:
        yield Selector("xpath", f"{step}[1]{exact}", cost + _POSITION)


def _label_cost(label: Label, task: Task) -> float | None:
    """None for text that may be just another value of this page."""
    looks_like_one = label.text.endswith(":") or (label.element is not None and label.element.tag in _LABEL_TAGS)
    has_a_number = any(map(str.isdigit, label.text))
    if words_in(label.text) & task.hints and len(label.text.split()) <= 3:
        return 3.5 - HINT_BONUS + 3 * has_a_number
    if looks_like_one:
        return (2.8 if fold(label.text) == task.past.label else 4) + 3 * has_a_number
    return 5 + 2 * has_a_number if len(task.examples) > 1 else None

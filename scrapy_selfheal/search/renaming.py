"""The spider's own selector with its class names and ids brought up to date, where only those have changed."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from ..evidence.renames import Names, align, names_on
from ..evidence.task import Example, Proposal, Task
from ..queries.editing import edited
from ..queries.page import Element
from .selectors import Selector

_WRAPPERS = 3  # new elements that may stand between two old ones
_COST = 0.5
_COST_AS_IT_READ = -3.0  # below all others, since only it keeps the old spaces and pieces for the spider's cleaning


def edited_queries(task: Task, example: Example) -> Iterator[Proposal]:
    """Yields the old query with the names that stand in its names' places on the whole page."""
    names = align([example.before.document], [example.document], by_order=True).names if example.before else {}
    if recipe := edited(task.query, task.renames or names):
        recipe = replace(recipe, struck=task.reads_struck_text, first=task.query.first_only and task.baseline.most > 1)
        yield Proposal(recipe, _COST_AS_IT_READ, "the old query")


def renamed_selectors(element: Element, task: Task) -> Iterator[Selector]:
    """Yields the old selector with the names of this element and its ancestors, which may have gained wrappers."""
    if task.past.element is None or not (recipe := edited(task.query, _new_names(task.past.element, element))):
        return
    if recipe.language == "css":
        loosened = re.sub(r"\s*>\s*", " ", recipe.selector)
    else:
        loosened = re.sub(r"(?<=\])/(?=[a-z*])(?![\w-]+::)", "//", recipe.selector)
    for extra, text in enumerate(dict.fromkeys([recipe.selector, loosened])):
        yield Selector(recipe.language, text, _COST + extra * 0.7)


def _new_names(old: Element, new: Element) -> Names:
    """Pairs the two elements' ancestors by tag and number of names, and then their names by position."""
    names: Names = {}
    line: Sequence[Element] = [new, *new.iterancestors()]
    if _outline(old) != _outline(new):
        return names
    for before in (old, *old.iterancestors()):
        if before is not old and not names_on(before):
            continue
        named = (at for at, after in enumerate(line) if before is old or names_on(after))
        at = next((at for at in islice(named, _WRAPPERS) if _outline(line[at]) == _outline(before)), None)
        if at is not None:
            names = dict(zip(names_on(before), names_on(line[at]), strict=True)) | names
            line = line[at + 1 :]
    return names


def _outline(element: Element) -> tuple[str, str]:
    return element.tag, "".join(name[0] for name in names_on(element))

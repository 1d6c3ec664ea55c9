"""This module names an element by other things than its own marks: where it leads, what it holds, what it lacks."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, islice

from ..evidence.context import folders_of, words_in
from ..evidence.task import Task
from ..queries.page import Element
from ..queries.places import HEADINGS
from .names import HINT_BONUS, Name, css_string, names_for, tag_of

_SEVERAL = 3  # known values, which show that a folder is the template's and not one value's
_LONGEST_CAPTION = 30
_FELLOWS = 50


def further_names(element: Element, task: Task) -> list[Name]:
    return [Name(tag_of(element) + test, cost, True) for test, cost in _tests(element, task)]


def unclassed(element: Element) -> str:
    """Returns the element's tag, and says that it has no class if that sets it apart from its neighbours."""
    fellows = chain(element.itersiblings(element.tag), element.itersiblings(element.tag, preceding=True))
    is_apart = element.get("class") is None and any(fellow.get("class") for fellow in islice(fellows, _FELLOWS))
    return tag_of(element) + ":not([class])" * is_apart


def _tests(element: Element, task: Task) -> Iterator[tuple[str, float]]:
    if element.tag == "a":
        yield from _of_a_link(element, task)
    if test := unclassed(element).removeprefix(tag_of(element)):
        yield test, 4.5
    if task.query.is_rows and (heading := next(element.iterchildren(*HEADINGS), None)) is not None:
        yield f":has(> {heading.tag})", 4.5


def _of_a_link(link: Element, task: Task) -> Iterator[tuple[str, float]]:
    is_varied = len({example.known[0] for example in task.broken}) >= _SEVERAL
    for folder in folders_of(link)[-2:]:
        if (is_named := bool(words_in(folder) & task.hints)) or is_varied:
            yield f"[href*={css_string(f'/{folder}/')}]", 3.5 - HINT_BONUS * is_named
    if task.is_followed and task.single:  # a pager may have only an icon to show
        for name in ("aria-label", "title"):
            if 0 < len(caption := link.get(name, "")) <= _LONGEST_CAPTION and not any(map(str.isdigit, caption)):
                yield f"[{name}={css_string(caption)}]", 3
        for icon in link.iterchildren("*"):
            plain = [name for name in names_for(icon, task.hints) if "[" not in name.css]  # as cssselect 1.2 needs
            yield from ((f":has(> {name.css})", name.cost + 1.5) for name in plain[:3])

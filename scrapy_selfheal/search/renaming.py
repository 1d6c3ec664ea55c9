"""The spider's own selector with its class names and ids brought up to date, where only those have changed."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from ..evidence.task import Task
from ..queries.page import Element
from ..queries.query import Step, rows_of
from .selectors import Selector

_NAME = r"-?[A-Za-z_][\w-]*"
_CSS_NAME = re.compile(rf"""("[^"]*"|'[^']*')|([.#])({_NAME})""")
_QUOTED = re.compile(r"""(["'])(.*?)\1""")
_READER = re.compile(r"\s*::(?:text|attr\([^)]*\))\s*$|/+(?:text\(\)|@[\w:-]+)\s*$")
_WRAPPERS = 3  # new elements that may stand between two old ones
_COST = 0.5


def renamed_selectors(element: Element, task: Task) -> Iterator[Selector]:
    chain = task.query.chain
    steps = [step for step in chain[len(rows_of(chain)) :] if not step.only_reads]
    if not steps or task.past.element is None or (len(steps) > 1 and any(s.language != "css" for s in steps)):
        return
    names = _new_names(task.past.element, element)
    if steps[0].language == "css":
        old = " ".join(_selecting(step) for step in steps)
        new = _CSS_NAME.sub(lambda m: m[0] if m[1] else m[2] + names.get(m[2] + m[3], m[3]), old)
        loosened = re.sub(r"\s*>\s*", " ", new)
    elif steps[0].language == "xpath":
        old = _selecting(steps[0])
        bare = {name[1:]: renamed for name, renamed in names.items()}
        new = _QUOTED.sub(lambda m: m[1] + re.sub(_NAME, lambda n: bare.get(n[0], n[0]), m[2]) + m[1], old)
        loosened = re.sub(r"(?<=\])/(?=[a-z*])(?![\w-]+::)", "//", new)
    else:
        return
    for extra, text in enumerate(dict.fromkeys([new, loosened])):
        if text != old:
            yield Selector(steps[0].language, text, _COST + extra * 0.7)


def _selecting(step: Step) -> str:
    return _READER.sub("", step.expression)


def _new_names(old: Element, new: Element) -> dict[str, str]:
    """Pairs the two elements' ancestors by tag and number of names, and then their names by position."""
    names: dict[str, str] = {}
    line: Sequence[Element] = [new, *new.iterancestors()]
    if _outline(old) != _outline(new):
        return names
    for before in (old, *old.iterancestors()):
        if before is not old and not _names(before):
            continue
        named = (at for at, after in enumerate(line) if before is old or _names(after))
        at = next((at for at in islice(named, _WRAPPERS) if _outline(line[at]) == _outline(before)), None)
        if at is not None:
            for was, now in zip(_names(before), _names(line[at]), strict=True):
                if re.fullmatch(_NAME, now[1:], re.ASCII):
                    names.setdefault(was, now[1:])
            line = line[at + 1 :]
    return names


def _names(element: Element) -> list[str]:
    return [f"#{name}" for name in element.get("id", "").split()] + [
        f".{name}" for name in element.get("class", "").split()
    ]


def _outline(element: Element) -> tuple[str, str]:
    return element.tag, "".join(name[0] for name in _names(element))

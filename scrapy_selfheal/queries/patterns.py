"""This module applies the regular expression with which a spider cuts its value out of a query's results."""

from __future__ import annotations

import re
from collections.abc import Sequence

from parsel import Selector

from ..values.text import tidy
from .page import Node
from .query import Query

_FLAGS = {"i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL, "x": re.VERBOSE, "a": re.ASCII}


def source_of(regex: object) -> str:
    """Returns a pattern as a text that holds its flags, or nothing for what is no pattern."""
    try:
        pattern = re.compile(regex) if isinstance(regex, str) else regex
        if not isinstance(pattern, re.Pattern) or not isinstance(pattern.pattern, str):
            return ""
        flags = "".join(letter for letter, flag in _FLAGS.items() if pattern.flags & flag)
        return re.compile(f"(?{flags}){pattern.pattern}" if flags else pattern.pattern).pattern
    except re.error:
        return ""


def as_text(node: Node) -> str:
    """Returns what a pattern is run on, which for an element is its markup."""
    return node if isinstance(node, str) else str(Selector(root=node, type="html").get())


def matching(pattern: str, nodes: Sequence[Node]) -> list[Node]:
    return [node for node in nodes if re.search(pattern, as_text(node))]


def cut(query: Query, nodes: Sequence[Node]) -> list[str]:
    """Returns what the spider gets from these results."""
    found = (tidy(value) for node in nodes for value in Selector(root=as_text(node), type="html").re(query.pattern))
    return [value for value in found if value][: 1 if query.first_only else None]


def frames(query: Query, nodes: Sequence[Node]) -> list[tuple[str, str]]:
    """Returns texts that stood before and after the value, the shortest first."""
    match = next(filter(None, (re.search(query.pattern, as_text(node)) for node in nodes)), None)
    if match is None or match.re.groups > 1:
        return []
    (start, end), text = match.span(match.re.groups), match.string
    ends = (match.span(), (max(0, start - 40), end + 40))  # the second is for a pattern that looks around
    return [("", ""), *((text[first:start], text[end:last]) for first, last in ends)]

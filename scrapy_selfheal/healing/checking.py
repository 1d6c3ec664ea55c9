"""This module gives four verdicts on the items that a spider now makes of its known pages."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..detect.item_checks import is_blank
from ..evidence.index import Leaf
from ..evidence.known_pages import MOST_ITEMS, KnownPage
from ..evidence.task import PageOrRow
from ..queries.former import is_struck
from ..queries.page import Document
from ..search.sightings import sight
from ..values.compare import is_of_the_same_kind, same_value
from ..values.text import is_url, tidy
from .views import shorten

Item = Mapping[str, Any]
_ENOUGH = 0.7  # of the known items
_ROWS_COMPARED = 15


@dataclass(frozen=True)
class Comparison:
    """A comparison holds a known page, and what the spider now makes of it."""

    known: KnownPage
    items: list[dict[str, Any]]
    document: Document | None  # as it is now
    links: dict[str, int] | None  # requests, by callback
    error: str


@dataclass(frozen=True)
class Verdict:
    """A verdict says whether the spider passed one of the four checks, and why not."""

    name: str
    passed: bool
    details: list[str]


def judge(
    comparisons: Sequence[Comparison], identity: str, ignored: Collection[str], trusted: Collection[str] = ()
) -> list[Verdict]:
    """`trusted` fields come from the queries that made the known values, so all of theirs may have changed."""
    by_field: defaultdict[str, list[tuple[Any, Any, Comparison]]] = defaultdict(list)
    for comparison in comparisons:
        for known, found in _paired(comparison, identity):
            for name in known.keys() - set(ignored):
                if not is_blank(known[name]):
                    by_field[name].append((known[name], found.get(name), comparison))
    missing, odd, differing = [], [], []
    for name, values in sorted(by_field.items()):
        filled = [entry for entry in values if not is_blank(entry[1])]
        if len(filled) * 2 <= len(values):
            missing.append(f"{name} is blank in {len(values) - len(filled)} of {len(values)} items that had it")
        unlike = [(known, found) for known, found, _ in filled if not is_of_the_same_kind(known, found)]
        if len(unlike) * 2 > len(filled):
            odd.append(f"{name} is unlike its known values: {_beside(*unlike[0])}")
        differing += _disagreements(name, filled, name in trusted)
    compared = sum(map(len, by_field.values()))
    differing += ["no known value could be compared"] * (not compared and any(c.known.items for c in comparisons))
    found = {"item count": list(_shortfalls(comparisons)), "fields present": missing, "values sane": odd}
    return [
        Verdict(name, not details, details) for name, details in (found | {"known values agree": differing}).items()
    ]


def _shortfalls(comparisons: Sequence[Comparison]) -> Iterator[str]:
    known = sum(len(c.known.items) for c in comparisons)
    found = sum(min(len(c.items), len(c.known.items), MOST_ITEMS) for c in comparisons)
    if not comparisons:
        yield "no known item was met"
    elif found < known * _ENOUGH:
        yield f"{found} items, where {known} are known"
    for error, count in Counter(c.error for c in comparisons if c.error).items():
        yield f"{count} of {len(comparisons)} pages failed: {shorten(error)}"
    had, has = Counter[str](), Counter[str]()
    for comparison in comparisons:
        if comparison.links is not None and not comparison.error:
            had.update(links := list(comparison.known.context.get("links", ())))
            has.update(
                links[: len(comparison.links)] if comparison.links.keys() - set(links) else comparison.links.keys()
            )
    for callback in had:
        if has[callback] * 2 <= had[callback]:
            yield f"links to {callback} are followed from {has[callback]} of the {had[callback]} pages that had them"


def _paired(comparison: Comparison, identity: str) -> Iterator[tuple[Item, Item]]:
    known, found = comparison.known.items, comparison.items
    if len(known) == len(found) == 1:
        yield known[0], found[0]
        return
    for item in known[:_ROWS_COMPARED] if found else ():
        names = [identity] if identity in item else [n for n in item if sum(k.get(n) == item[n] for k in known) == 1]

        def shared(other: Item, item: Item = item, names: list[str] = names) -> int:
            return sum(len(str(item[name])) for name in names if same_value(item[name], other.get(name)))

        if shared(best := max(found, key=shared)) >= 4 or (identity in item and shared(best)):
            yield item, best


def _disagreements(name: str, values: list[tuple[Any, Any, Comparison]], is_trusted: bool) -> list[str]:
    """A value may have changed on the site. It is wrong if the known one is still there, or if it is struck through."""
    struck = [found for _, found, c in values if _is_only_struck(found, c.document) and not _was_struck(name, c.known)]
    if struck:
        return [f"{name} takes struck-through text, such as {shorten(repr(struck[0]))}"]
    others = [(known, found, c) for known, found, c in values if not same_value(known, found)]
    wrong = [(known, found) for known, found, c in others if _is_shown(known, found, c.document)]
    if wrong and len(wrong) * 3 >= len(values):
        return [f"{name} differs from a known value that is still on the page: {_beside(*wrong[0])}"]
    if (
        len(others) == len(values) > 1
        and not is_trusted
        and all(_stood_on(c.known, known) for known, _, c in others[:3])
    ):
        advice = "if the site has changed them all, `golden import` a few present values"
        return [f"{name} has none of its {len(values)} known values ({_beside(*others[0][:2])}); {advice}"]
    return []


def _stood_on(page: KnownPage, value: Any) -> bool:
    """As against one that the spider makes up, such as the time."""
    return page.is_supplied or bool(_places(value[0] if isinstance(value, list) else value, Document(page.page)))


def _places(value: Any, document: Document | None) -> list[Any]:
    if document is None or isinstance(value, bool) or not isinstance(value, str | int | float) or is_url(str(value)):
        return []
    return [
        sighting.place for sighting in sight(tidy(str(value)), PageOrRow(document, document.root, []), verbatim=False)
    ]


def _is_only_struck(value: Any, document: Document | None) -> bool:
    elements = [place for place in _places(value, document) if not isinstance(place, Leaf)]
    innermost = [element for element in elements if not any(other.getparent() is element for other in elements)]
    return bool(innermost) and all(map(is_struck, innermost))


def _was_struck(name: str, known: KnownPage) -> bool:
    return any(_is_only_struck(item.get(name), Document(known.page)) for item in known.items[:1])


def _is_shown(known: Any, found: Any, document: Document | None) -> bool:
    if isinstance(known, list) and isinstance(found, list):
        lost = [entry for entry in known if entry not in found]
        return any(_is_shown(entry, None, document) for entry in lost[:5])
    if isinstance(known, str) and is_url(known):
        return document is not None and known != document.page.url and known.rpartition("/")[2] in document.page.text
    return bool(_places(known, document)) and not _is_only_struck(known, document)


def _beside(known: Any, found: Any) -> str:
    return f"expected {shorten(repr(known), 80)}, found {shorten(repr(found), 80)}"

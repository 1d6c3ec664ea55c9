"""This module tells where a known value is now, for a break that no recipe can mend."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from html import escape
from typing import Any

from ..detect.block_pages import stand_in_for
from ..detect.diagnosis import Diagnosis
from ..detect.item_checks import ITEMS
from ..evidence.baseline import Baseline
from ..evidence.index import Leaf, leaves_of
from ..evidence.known_pages import KnownPage
from ..evidence.task import Example, PageOrRow, Task
from ..evidence.templates import has_new_markup
from ..queries.page import Document
from ..queries.query import Origin, Query
from ..queries.recipe import Recipe
from ..search.paths import paths_for
from ..search.selectors import selectors_for
from ..search.sightings import sight
from .snapshot import Pair, Snapshot

_CONTEXT = 12  # characters before a value that a pattern is likely to lean on
_TELLING = 4


def place_of(value: str, document: Document, name: str = "") -> str | None:
    """A recipe, in words, that reads the value on this page."""
    task = Task(Query((), Origin("", 0), fields=[name]), Baseline(), [])
    sightings = sight(value, PageOrRow(document, document.root, []), verbatim=True)
    for sighting in sorted(sightings, key=lambda s: (-s.agreement, len(s.transforms)))[:1]:
        place = sighting.place
        if isinstance(place, Leaf):
            path = next(paths_for(place.source, place.path, task.hints, many=False))
            return str(Recipe("jmespath", path.text, source=place.source))
        best = min(selectors_for(place, document.root, task, many=False), key=lambda selector: selector.cost)
        return str(Recipe(best.language, best.text, sighting.read))
    return None


def telling_values(known: KnownPage, name: str = ITEMS) -> Iterator[tuple[str, str]]:
    """Each field of the page's first items, with a value that stood in its text."""
    text = known.page.text
    for item in known.items[:3]:
        for field, value in item.items():
            for _, leaf in leaves_of(value)[:1] if name in (field, ITEMS) else ():
                if len(leaf) >= _TELLING and _position(leaf, text) >= 0 and leaf != known.address.url:
                    yield field, leaf


def diagnose_untraced(name: str, pairs: Sequence[Pair]) -> tuple[Diagnosis, str]:
    """For a field that no query feeds, as where code reads the raw text."""
    asked = lost = 0
    for pair in pairs:
        old, new = pair.known.page.text, pair.document.page.text
        for field, value in telling_values(pair.known, name):
            asked += 1
            at = _position(value, old)
            if old[max(0, at - _CONTEXT) : at] in new:
                continue
            if place := place_of(value, pair.document, field):
                return Diagnosis.LAYOUT, f"no query feeds {field}, so it can't be repaired; its value is now at {place}"
            lost += 1
    evidence = f"{lost} of {asked} known values are no longer on their pages"
    if lost and (stand_in := stand_in_for([(pair.known, pair.document) for pair in pairs])):
        return stand_in[0], f"{evidence}; the site serves {stand_in[1]}"
    if lost and name == ITEMS:  # where queries still find entries, the spider may be skipping those that it has seen
        return (Diagnosis.ABSENT, "") if pairs[0].known.values else (Diagnosis.LAYOUT, evidence)
    if lost and lost == asked:
        return Diagnosis.WITHHELD, evidence
    return (Diagnosis.ABSENT if asked else Diagnosis.UNKNOWN), ""


def diagnose_unexplained(no_evidence: tuple[Diagnosis, str], snapshot: Snapshot) -> tuple[Diagnosis, str]:
    """Names the cause of a query that no known value speaks to. A real page in new markup is a change of layout."""
    diagnosis, evidence = no_evidence
    suspect = next(iter([*snapshot.held, *snapshot.healthy[-1:]]), None)
    if suspect is None or diagnosis not in (Diagnosis.GONE, Diagnosis.UNKNOWN):
        return no_evidence
    known = [page for page in snapshot.known if not page.is_supplied][:3]
    if known and (stand_in := stand_in_for([(known[0], suspect)])):
        return stand_in[0], f"the site serves {stand_in[1]}, and {evidence}"
    if has_new_markup([Document(page.page) for page in known], suspect):
        return Diagnosis.LAYOUT, f"the page is there, in new markup and with new content, and {evidence}"
    return no_evidence


def holds_the_values_of(known: KnownPage, document: Document) -> str | None:
    """If the page is the known one at another address: where its longest value is."""
    values: list[tuple[str, Any]] = list(dict.fromkeys(telling_values(known)))
    values = values or [
        ("", v) for cells in known.values.values() for cell in cells[:1] for v in cell[:1] if len(v) > 8
    ]
    page = Example(document, document.root, [], [])
    shown = [(name, value) for name, value in values if page.shows(value, in_cards=len(known.items) != 1)]
    if not shown or len(shown) * 2 <= len(values):
        return None
    name, value = max(shown, key=lambda entry: len(entry[1]))
    return f"{name or 'a known value'} at {place_of(value, document, name)}"


def _position(value: str, text: str) -> int:
    return max(text.rfind(value), text.rfind(escape(value, quote=False)))

"""This module finds the places on a page where a known value can be read."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from ..evidence.index import Leaf
from ..evidence.task import PageOrRow
from ..queries.page import Document, Element
from ..queries.recipe import Recipe
from ..values.dates import mentions, readings
from ..values.text import NUMBER, fold, load_json, tidy
from .spellings import Steps, needles, ways_back

_DIVIDER = re.compile(r"[,;] | [|/·>] ")
_LONGEST_LIST = 300
_MOST_SPELLINGS = 15
_DATED_TEXT = 150  # letters, as in a byline
_READERS = {read: Recipe("xpath", ".", read) for read in ("text", "own-text", "text-nodes")}


@dataclass(frozen=True)
class Sighting:
    """A sighting is one place that holds a known value, with how to read it there."""

    place: Element | Leaf
    read: str
    transforms: Steps
    agreement: float


def texts_near(value: str, spot: PageOrRow) -> dict[tuple[Element | Leaf, str], list[str]]:
    """Each place that holds some of the value, with the texts to be read there."""
    found, language = _texts_with(needles(value), spot), spot.document.language
    for day in {day for _, day in readings(value, language)}:  # a date's other spellings share only the year
        dated = _texts_with([(str(day.year), _DATED_TEXT)], spot).items()
        own = {place: texts for place, texts in dated if any(mentions(tidy(t), language, day) for t in texts)}
        wrappers = {place.getparent() for place, read in own if not isinstance(place, Leaf) and read == "text"}
        found |= {
            (place, read): texts for (place, read), texts in own.items() if place not in wrappers or read != "text"
        }
    return found


def _texts_with(sought: Iterable[tuple[str, int]], spot: PageOrRow) -> dict[tuple[Element | Leaf, str], list[str]]:
    index, found = spot.index, {}
    for needle, longest in sought:
        for element in index.elements(needle, longest):
            if (element, "text") not in found:
                found[element, "text"] = _READERS["text"].extract([element], spot.document)
        for element in index.owners(needle, longest):
            for read in ("own-text", "text-nodes") if len(element) else ():
                found[element, read] = _READERS[read].extract([element], spot.document)
        for element, name in index.attributes(needle, longest):
            found[element, f"@{name}"] = [element.get(name)]
        for leaf in index.leaves(needle, longest):
            found[leaf, "text"] = [leaf.text]
    return found


def sight(value: str, spot: PageOrRow, verbatim: bool) -> list[Sighting]:
    sightings = list(_as_a_list(value, spot))
    ways: dict[str, list[tuple[Steps, float]]] = {}
    places = texts_near(value, spot)
    for (place, read), texts in places.items():
        if read in ("own-text", "text-nodes") and [text.strip() for text in texts if text.strip()] == places.get(
            (place, "text")
        ):
            continue
        for text in texts[:50]:
            if text not in ways:
                ways[text] = ways_back(text, value, spot.document, verbatim)
            for steps, agreement in ways[text]:
                sightings.append(Sighting(place, read, steps, agreement))
    return sightings


def _as_a_list(value: str, spot: PageOrRow) -> Iterator[Sighting]:
    """Where a text that named several things has become a list of them."""
    if not (divider := _DIVIDER.search(value)) or len(value) > _LONGEST_LIST:
        return
    join, whole, first = (("join", divider[0]),), fold(value), fold(value[: divider.start()])
    for element in spot.index.elements(whole, len(whole)):
        if len(element) > 1 and Recipe("xpath", ".", "text-nodes", transforms=join).run(element, spot.document) == [
            value
        ]:
            yield Sighting(element, "text-nodes", join, 1)
    for leaf in spot.index.leaves(first, len(first)):
        if 0 in leaf.path[-2:] and len(leaf.path) > 2:
            yield Sighting(leaf, "text", join, 1)


def spellings_on(document: Document, wanted: Any, as_a_list: bool = False) -> list[list[str]]:
    """What a query may have given, for an item to end up with this value. The page's own spellings come first."""
    if isinstance(wanted, str) and as_a_list:
        wanted = parsed if isinstance(parsed := load_json(wanted), list) else wanted
    if isinstance(wanted, list):
        return [[str(entry) for entry in wanted]]
    near = texts_near(text := str(wanted), PageOrRow(document, document.root, []))
    on_the_page = sorted(dict.fromkeys(tidy(found) for texts in near.values() for found in texts), key=len)
    lists = [re.split(r"\s*[,;|]\s*", text)] * as_a_list
    return lists + [
        [found] for found in (*on_the_page[:_MOST_SPELLINGS], *[text] * (not on_the_page or not NUMBER.fullmatch(text)))
    ]

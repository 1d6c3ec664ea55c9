"""The places on a page where a known value can be read."""

from __future__ import annotations

from dataclasses import dataclass

from ..evidence.index import Leaf
from ..evidence.task import Spot
from ..queries.page import Element
from ..queries.recipe import Recipe
from .spellings import Steps, needles, ways_back

_READERS = {read: Recipe("xpath", ".", read) for read in ("text", "own-text", "text-nodes")}


@dataclass(frozen=True)
class Sighting:
    place: Element | Leaf
    read: str
    transforms: Steps
    agreement: float


def texts_near(value: str, spot: Spot) -> dict[tuple[Element | Leaf, str], list[str]]:
    """Each place that holds some of the value, with the texts to be read there."""
    index, found = spot.index, {}
    for needle, longest in needles(value):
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


def sight(value: str, spot: Spot, verbatim: bool) -> list[Sighting]:
    sightings = []
    places = texts_near(value, spot)
    for (place, read), texts in places.items():
        if read in ("own-text", "text-nodes") and [text.strip() for text in texts if text.strip()] == places.get(
            (place, "text")
        ):
            continue
        for text in texts[:50]:
            for steps, agreement in ways_back(text, value, spot.document, verbatim):
                sightings.append(Sighting(place, read, steps, agreement))
    return sightings

"""A column is what one place of a template holds on each of several pages or rows, whatever the values are."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from ..queries.embedded import LINKED_DATA, embedded_source
from ..queries.naming import is_of_one_page
from ..queries.page import Element, is_element, text_of
from ..queries.places import ancestors_within, without_serial_numbers
from ..values.text import fold, tidy
from .context import folders_of
from .index import leaves_of
from .task import PageOrRow

_WRAPPERS = 3
_UNSHOWN = frozenset({"script", "style", "option", "noscript"})
_MOST_ELEMENTS = 5000  # of one page


@dataclass(eq=False)
class Column:
    """A column has the texts of each spot, and the first element that holds one."""

    copy: str = ""  # its name, if it is metadata, which keeps its name through a redesign
    is_by_position: bool = False  # it has only one of several like neighbours
    cells: dict[PageOrRow, list[str]] = field(default_factory=dict)
    places: dict[PageOrRow, Element] = field(default_factory=dict)

    @property
    def variety(self) -> int:
        return len({tuple(cell) for cell in self.cells.values()})

    @property
    def tag(self) -> str:
        return str(next(iter(self.places.values())).tag) if self.places else ""


def sort_of(element: Element) -> Hashable:
    """Returns what is equal for the elements that one line of a template draws."""
    names = without_serial_numbers(element.get("class", ""))
    return element.tag, frozenset(name for name in names if not is_of_one_page(name)), element.get("itemprop")


def columns_of(spots: Sequence[PageOrRow]) -> list[Column]:
    columns: dict[Hashable, Column] = {}
    for spot in spots:
        for key, text, place in _texts_of(spot) if is_element(spot.scope) else ():
            column = columns.setdefault(key, Column(key) if isinstance(key, str) else Column("", key[1] > 0))
            column.cells.setdefault(spot, []).append(text)
            if place is not None:
                column.places.setdefault(spot, place)
    return list(columns.values())


def _texts_of(spot: PageOrRow) -> Iterator[tuple[str | tuple[Hashable, int], str, Element | None]]:
    seen = Counter[Hashable]()
    for element in islice(spot.scope.iter("*"), _MOST_ELEMENTS):
        if element.tag == "meta":
            if (name := element.get("property") or element.get("name") or element.get("itemprop")) and (
                text := tidy(element.get("content", ""))
            ):
                yield f"meta {name}", text, element
        elif element.tag == "title":
            yield from [("title", text_of(element), element)] * (element.getparent().tag == "head")
        elif text := tidy(element.get("src", "")) if element.tag == "img" else _own_text(element):
            line = (element, *islice(ancestors_within(element, spot.scope), _WRAPPERS))
            key = tuple((sort_of(e), *folders_of(e)[:1]) for e in line)
            seen[key] += 1
            yield (key, 0), text, element
            if seen[key] <= _WRAPPERS:  # like neighbours may be several fields, as the parts of a byline are
                yield (key, seen[key]), text, element
    if spot.scope is spot.document.root:
        for path, text in leaves_of(embedded_source(spot.document, LINKED_DATA)):
            yield ".".join(key for key in path if isinstance(key, str)), tidy(text), None


def _own_text(element: Element) -> str:
    """Returns the text of an element that has some outside its children."""
    has_some = fold(element.text or "") or any(fold(child.tail or "") for child in element)
    return text_of(element) if has_some and element.tag not in _UNSHOWN else ""

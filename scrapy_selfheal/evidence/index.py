"""This module finds text on a page, whatever its case, spacing and punctuation, even if split over elements."""

from __future__ import annotations

from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, islice
from typing import Any

from lxml import etree

from ..queries.embedded import embedded_data
from ..queries.nodes import value_of
from ..queries.page import Document, Element, Node, is_element
from ..queries.transforms import plain
from ..values.text import SEPARATOR, fold

Path = tuple[str | int, ...]

_UNSHOWN = frozenset({"script", "style"})
_NO_VALUES = frozenset({"class", "style", "d", "points", "sizes", "srcset", "data-srcset", "viewbox", "onclick"})
_LONGEST_ATTRIBUTE = 2000
_LONGEST_LEAF = 50_000
_MOST_HITS = 400
_DEEPEST_JSON = 40
_SPAN = 2**30  # an element's first and last text are kept as one number, since a page may have 100,000 elements


@dataclass(frozen=True)
class Leaf:
    """A leaf is a value in JSON, with the path that leads to it."""

    source: str
    path: Path
    text: str


class _Haystack:
    def __init__(self, texts: list[str], glue: str) -> None:
        folded = list(map(fold, texts))
        self.pieces_as_given = texts
        self._glue = len(glue)
        self.text = glue.join(folded)
        self.starts = array("q", accumulate((len(piece) + len(glue) for piece in folded), initial=0))

    def positions(self, needle: str) -> Iterator[int]:
        position = self.text.find(needle) if needle else -1
        while position >= 0:
            yield position
            position = self.text.find(needle, position + 1)

    def piece_at(self, position: int) -> int:
        return bisect_right(self.starts, position) - 1

    def pieces(self, needle: str, longest: int) -> list[int]:
        found = dict.fromkeys(map(self.piece_at, islice(self.positions(needle), _MOST_HITS * 10)))
        return [at for at in found if self.starts[at + 1] - self.starts[at] <= longest + self._glue][:_MOST_HITS]


class Index:
    """An index holds the texts of a document, or of one row.

    Needles are folded, and so are the texts that lengths count.
    """

    def __init__(self, document: Document, scope: Node) -> None:
        self._document = document
        self._scope = scope

    @classmethod
    def of(cls, document: Document, scope: Node) -> Index:
        index: Index = document.cache.get(key := ("index", id(scope))) or cls(document, scope)
        document.cache[key] = index
        return index

    def elements(self, needle: str, longest: int) -> list[Element]:
        """Each element whose text holds the needle and is no longer than `longest`, innermost first."""
        haystack, owners, spans = self._shown
        starts, found = haystack.starts, {}
        for position in islice(haystack.positions(needle), _MOST_HITS * 10):
            element = owners[haystack.piece_at(position)]
            while element in spans and element not in found:
                first, last = divmod(spans[element], _SPAN)
                if starts[last] - starts[first] > longest:
                    break
                if starts[last] >= position + len(needle):
                    found[element] = True
                element = element.getparent()
        return list(found)[:_MOST_HITS]

    def owners(self, needle: str, longest: int) -> list[Element]:
        """Each element with a text node of its own that holds the needle."""
        haystack, owners, _ = self._shown
        return list(dict.fromkeys(owners[at] for at in haystack.pieces(needle, longest)))

    def attributes(self, needle: str, longest: int) -> list[tuple[Element, str]]:
        haystack, places = self._attributes
        return [places[at] for at in haystack.pieces(needle, longest)]

    def leaves(self, needle: str, longest: int) -> list[Leaf]:
        haystack, leaves = self._leaves
        return [Leaf(*leaves[at]) for at in haystack.pieces(needle, longest)]

    @property
    def texts(self) -> list[tuple[str, Element]]:
        """Each text that is shown, with the element that owns it, in the order of the page."""
        haystack, owners, _ = self._shown
        return [*zip(haystack.pieces_as_given, owners, strict=True)]

    def texts_around(self, element: Element, each_side: int) -> list[tuple[str, Element]]:
        """Returns the element's own texts, with the few before them and after them."""
        haystack, owners, spans = self._shown
        first, last = divmod(spans.get(element, 0), _SPAN)
        near = slice(max(0, first - each_side), last + each_side if element in spans else 0)
        return [*zip(haystack.pieces_as_given[near], owners[near], strict=True)]

    def marked_by(self, name: str) -> list[Element]:
        """The elements with a `.class` or an `#id`, in the order of the page."""
        return self._marked.get(name, [])

    @cached_property
    def _marked(self) -> dict[str, list[Element]]:
        marked = defaultdict(list)
        for element in self._scope.iter("*") if is_element(self._scope) else ():
            if classes := element.get("class"):
                for name in set(classes.split()):
                    marked[f".{name}"].append(element)
            if id := element.get("id"):
                marked[f"#{id}"].append(element)
        return marked

    @cached_property
    def _shown(self) -> tuple[_Haystack, list[Element], dict[Element, int]]:
        texts: list[str] = []
        owners: list[Element] = []
        spans: dict[Element, int] = {}
        open_elements: list[tuple[Element, int]] = []
        events = ("start", "end", "comment", "pi")
        for event, element in etree.iterwalk(self._scope, events=events) if is_element(self._scope) else ():
            if event == "start":
                open_elements.append((element, len(texts)))
                text = None if element.tag in _UNSHOWN else element.text
            else:
                if event == "end":
                    spans[element] = open_elements.pop()[1] * _SPAN + len(texts)
                text = element.tail
            if text and open_elements and not text.isspace():
                texts.append(text)
                owners.append(open_elements[-1][0])
        return _Haystack(texts, ""), owners, spans

    @cached_property
    def _attributes(self) -> tuple[_Haystack, list[tuple[Element, str]]]:
        places, texts = [], []
        for element in self._scope.iter("*") if is_element(self._scope) else ():
            for name, text in element.items():
                if name not in _NO_VALUES and len(text) <= _LONGEST_ATTRIBUTE:
                    places.append((element, name))
                    texts.append(text)
        return _Haystack(texts, SEPARATOR), places

    @cached_property
    def _leaves(self) -> tuple[_Haystack, list[tuple[str, Path, str]]]:
        if not is_element(self._scope):
            sources = {"": self._scope}
        else:
            sources = embedded_data(self._document) if self._scope is self._document.root else {}
        leaves = [(source, path, text) for source, data in sources.items() for path, text in leaves_of(data)]
        texts = [plain(text) if "<" in text or "&" in text else text for _, _, text in leaves]
        return _Haystack(texts, SEPARATOR), leaves


def leaves_of(data: Any) -> list[tuple[Path, str]]:
    leaves: list[tuple[Path, str]] = []

    def walk(value: Any, path: Path) -> None:
        if isinstance(value, str):
            if len(value) <= _LONGEST_LEAF:
                leaves.append((path, value))
        elif isinstance(value, dict | list):
            if len(path) < _DEEPEST_JSON:
                for key, member in value.items() if isinstance(value, dict) else enumerate(value):
                    walk(member, (*path, key))
        elif value is not None:
            leaves.append((path, str(value) if type(value) is int else value_of(value)))

    walk(data, ())
    return leaves

"""This module reads what the markup around an element says about it."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz.distance import Indel

from ..queries.page import Element, Node, is_element, text_of
from ..queries.places import Role, role_of
from ..values.text import fold, tidy

LONGEST_LABEL = 40
_NEIGHBOURHOOD = 30  # letters

_WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])")
_EMPTY_WORD = re.compile(
    "div|span|text|attr|class|content|contains|string|child|nth|first|last|item|main|wrapper|container|inner|data"
    "|value|href|src|list|name|type|page|section|block|the|and|normalize|space|following|sibling"
)


@lru_cache(maxsize=4096)
def words_in(*names: str) -> frozenset[str]:
    """Stems of the words in class names, selectors, keys or labels."""
    words = {word.lower() for name in names for word in _WORD.findall(name)}
    return frozenset(stem_of(word) for word in words if not _EMPTY_WORD.fullmatch(word))


def stem_of(word: str) -> str:
    return f"{word[:-3]}y" if word.endswith("ies") else word.removesuffix("s")


def names_of(element: Element) -> list[str]:
    return [element.get(attribute, "") for attribute in ("class", "id", "itemprop", "property", "name", "rel")] + (
        folders_of(element) if element.tag == "a" else []
    )


def folders_of(link: Element) -> list[str]:
    """Returns the plain words in the path of a link's address, before the part that names one page."""
    path = re.sub(r"^(?:\w+:)?//[^/]*|[?#].*", "", link.get("href", "")).rstrip("/")
    return [folder for folder in path.split("/")[1:-1] if re.fullmatch(r"[a-zA-Z_-]+", folder)]


class Label(NamedTuple):
    """A label is the text that introduces a value, such as a term before its definition."""

    text: str
    element: Element | None  # None where it is loose text
    labelled: Element  # the element that comes right after it


def label_of(element: Element, scope: Node, levels: int = 3) -> Label | None:
    """The short text that comes just before the element."""
    outer = element
    for _ in range(levels + 1):
        previous = outer
        while (previous := previous.getprevious()) is not None:
            if (loose := previous.tail) and fold(loose):
                return _label(tidy(loose), None, outer)
            if is_element(previous) and previous.tag not in ("script", "style") and fold(text := text_of(previous)):
                return _label(text, previous, outer)
        parent = outer.getparent()
        if parent is None or outer is scope:
            break
        if (loose := parent.text) and fold(loose):
            return _label(tidy(loose), None, outer)
        if parent is scope:
            break
        outer = parent
    return None


def _label(text: str, element: Element | None, labelled: Element) -> Label | None:
    return Label(text, element, labelled) if len(text) <= LONGEST_LABEL and any(map(str.isalpha, text)) else None


@dataclass(frozen=True)
class OldElement:
    """The old element is how the value's element looked before the markup changed."""

    element: Element | None = None
    neighbours: tuple[str, str] = ("", "")
    words: frozenset[str] = frozenset()
    label: str = ""  # folded
    role: Role = field(default_factory=Role)

    @classmethod
    def of(cls, elements: Iterable[Element], root: Node) -> OldElement:
        for element in elements:
            label = label_of(element, root)
            return cls(
                element,
                neighbours_of(element),
                words_in(*names_of(element)),
                fold(label.text) if label else "",
                role_of(element, root),
            )
        return cls()

    def likeness(self, element: Element) -> float:
        """From 0 to 1: how sure it is that this is the old element, still in its place."""
        if self.element is None:
            return 0
        around = [
            Indel.normalized_similarity(*texts) for texts in zip(self.neighbours, neighbours_of(element), strict=True)
        ]
        same_neighbours = sum(max(0, similarity - 0.5) for similarity in around)
        same_tags = Indel.normalized_similarity(_tags_above(self.element), _tags_above(element))
        return 0.5 * same_neighbours + 0.25 * same_tags + 0.25 * bool(element.tag == self.element.tag)


def _tags_above(element: Element) -> list[str]:
    return [outer.tag for outer in element.iterancestors() if outer.tag not in ("div", "html")]


def neighbours_of(element: Element) -> tuple[str, str]:
    """The folded text just before the element, and just after it."""
    before = after = ""
    for outer in (element, *element.iterancestors()):
        after += fold(outer.tail or "")
        for sibling in outer.itersiblings():
            if len(after) >= _NEIGHBOURHOOD:
                break
            after += fold(_shown_text(sibling)[: _NEIGHBOURHOOD * 2] + (sibling.tail or ""))
        for sibling in outer.itersiblings(preceding=True):
            if len(before) >= _NEIGHBOURHOOD:
                break
            before = fold(_shown_text(sibling)[-_NEIGHBOURHOOD * 2 :] + (sibling.tail or "")) + before
        if len(before) < _NEIGHBOURHOOD and (parent := outer.getparent()) is not None:
            before = fold(parent.text or "") + before
        if min(len(before), len(after)) >= _NEIGHBOURHOOD:
            break
    return before[-_NEIGHBOURHOOD:], after[:_NEIGHBOURHOOD]


def _shown_text(node: Node) -> str:
    return text_of(node) if is_element(node) and node.tag not in ("script", "style", "head") else ""

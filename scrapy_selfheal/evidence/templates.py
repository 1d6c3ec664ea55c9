"""This module tells a change of a page's template from a change of its content, given one request then and now."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import islice
from typing import NamedTuple, TypeVar

from ..queries.page import Document, Element, Node, is_element
from ..queries.places import class_names, letters, marks_of, markup_of, names_in, without_serial_numbers
from ..values.text import fold
from .index import Index, leaves_of

T = TypeVar("T")

_RESTYLED = 3  # sorts of text in new markup; selling out or a sale restyles one or two
_REPLACED = 10  # sorts of text that must go, and come, where too few texts stay to compare
_REBUILT = 0.7  # of the frame's texts; a page of another sort shares at least the menu
_WRAPPERS = 3  # between a text and the element whose marks stand for it


class Style(NamedTuple):
    """A style is the tag that a text is drawn in, and the nearest marks."""

    tag: str
    marks: frozenset[str]

    def is_like(self, other: Style) -> bool:
        return self.tag == other.tag and (self.marks == other.marks or not self.marks.isdisjoint(other.marks))


def is_redesigned(old: Document, new: Document) -> bool:
    """Returns whether the markup has changed around content that stayed, which no change of content explains."""
    if (key := ("redesigned", old)) not in new.cache:
        then, now = _styled_texts(old), _styled_texts(new)
        old_styles, new_styles = {style for _, style in then}, {style for _, style in now}
        before, after = _unique(then), _unique(now)
        restyled: set[Hashable] = {
            (style.marks, after[text].marks) if style.tag == after[text].tag else style
            for text, style in before.items()
            if text in after and after[text] not in old_styles and not style.is_like(after[text])
        }
        gone = min(len(old_styles - new_styles), len(new_styles - old_styles))
        new.cache[key] = len(restyled) >= _RESTYLED or (gone >= _REPLACED and gone * 2 > len(old_styles))
    redesigned: bool = new.cache[key]
    return redesigned


def has_a_new_frame(old: Sequence[Document], new: Sequence[Document]) -> bool:
    """Returns whether the texts that all these pages share, such as the menu's, now stand in other markup."""
    then, now = ([_owners_by_text(page) for page in pages] for pages in (old, new))
    frame = set.intersection(*map(set, (*then, *now))) - {""}
    moved = sum({*map(_way_to, then[0][text])}.isdisjoint(map(_way_to, now[0][text])) for text in frame)
    if len(frame) > 1:
        return moved > len(frame) * _REBUILT
    names = class_names(old[0])
    has_lost_its_names = (
        len(names) >= (_RESTYLED if frame else _REPLACED) and len(names - class_names(new[0])) > len(names) * _REBUILT
    )
    return moved == len(frame) and (has_lost_its_names or is_redesigned(old[0], new[0]))


def _owners_by_text(document: Document) -> dict[str, list[Element]]:
    owners: dict[str, list[Element]] = document.cache.setdefault("owners by text", {})
    for text, owner in () if owners else Index.of(document, document.root).texts:
        if owner.tag != "title":
            owners.setdefault(fold(text), []).append(owner)
    return owners


def _way_to(element: Element) -> Hashable:
    """Returns the tags above the element, each with its first class. Later ones often mark a state."""
    line = (e for e in (element, *element.iterancestors()) if e.tag not in ("html", "body"))
    return tuple((e.tag, *without_serial_numbers(e.get("class", ""))[:1]) for e in line)


def has_new_markup(old: Iterable[Document], new: Document) -> bool:
    """Returns whether the page has class names or keys that none of the old ones had, and lacks some that all had."""
    names, then = class_names(new), [class_names(document) for document in old]
    return bool(then) and bool(names.difference(*then)) and bool(set.intersection(*then) - names)


def _styled_texts(document: Document) -> list[tuple[str, Style]]:
    if not is_element(document.root):
        keys = ((text, [key for key in path if isinstance(key, str)]) for path, text in leaves_of(document.root))
        return [(text, Style("", frozenset(path[-1:]))) for text, path in keys]
    return [(fold(text), _style_of(owner)) for text, owner in Index.of(document, document.root).texts]


def _style_of(element: Element) -> Style:
    line = (element, *islice(element.iterancestors(), _WRAPPERS))
    return Style(element.tag, next(filter(None, map(marks_of, line)), frozenset()))


def _unique(texts: list[tuple[str, T]]) -> dict[str, T]:
    counts = Counter(text for text, _ in texts)
    return {text: style for text, style in texts if text and counts[text] == 1}


def proved_names(pages: Sequence[tuple[Document, Document]], rows: Sequence[Node]) -> set[str]:
    """Returns the class names or keys that these pages, then and now, show to be the template's and no state's.

    Such a name holds content that the old page had, on most of the pages and in most of the rows that it is in at all.
    """
    counts = Counter(name for old, new in pages for name in class_names(new) - _hold_only_news(old, new))
    in_rows = Counter(name for row in rows for name in names_in(row))
    usual = {name for name, count in counts.items() if count * 2 > len(pages)}
    return {name for name in usual if not 0 < in_rows[name] * 2 <= len(rows)}.union(
        *(class_names(old) for old, _ in pages)
    )


def _hold_only_news(old: Document, new: Document) -> set[str]:
    def texts(document: Document) -> list[tuple[str, Iterable[str]]]:
        if is_element(document.root):
            owned = Index.of(document, document.root).texts
            return [(letters(text), without_serial_numbers(owner.get("class", ""))) for text, owner in owned]
        return [
            (letters(text), [key for key in path if isinstance(key, str)][-1:])
            for path, text in leaves_of(document.root)
        ]

    had, now = {"", *(text for text, _ in texts(old))}, texts(new)
    return {n for text, own in now if text not in had for n in own} - {
        n for text, own in now if text in had for n in own
    }


def is_familiar(place: Element, pages: Iterable[Document]) -> bool:
    """Returns whether the pages have, between them, each step of the markup that leads to the place."""
    steps = set(map(_step_to, (place, *place.iterancestors())))
    for page in pages:
        if "steps" not in page.cache:
            page.cache["steps"] = set(map(_step_to, page.root.iter("*"))) if is_element(page.root) else set()
        if not (steps := steps - page.cache["steps"]):
            return True
    return False


def _step_to(element: Element) -> Hashable:
    parent = element.getparent()
    has_text = not len(element) and bool(element.text)
    return _opening_tag(parent) if parent is not None else None, _opening_tag(element), has_text


def _opening_tag(element: Element) -> Hashable:
    return markup_of(element), frozenset(element.keys())


def is_of_a_kind(element: Element, fellows: list[Element]) -> bool:
    """Returns whether the element and its parent are drawn as the fellows' were, perhaps with further marks."""

    def fits(one: Element | None, others: list[Element | None]) -> bool:
        same = [other for other in others if other is not None and one is not None and other.tag == one.tag]
        return one is None or (bool(same) and frozenset.intersection(*map(marks_of, same)) <= marks_of(one))

    return fits(element, fellows) and fits(element.getparent(), [fellow.getparent() for fellow in fellows])

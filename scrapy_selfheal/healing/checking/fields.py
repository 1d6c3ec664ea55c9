"""This module judges whether fields are filled as usual, of their usual kind, and as known where that can be told."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from ...detect.item_checks import is_blank
from ...evidence.index import Leaf
from ...evidence.task import PageOrRow
from ...queries.former import is_struck
from ...queries.page import Document, Page
from ...search.sightings import sight
from ...values.compare import is_of_the_same_kind, same_value
from ...values.text import is_url, tidy
from ..views import counted, shorten
from .evidence import Verdict
from .groups import Found, Group, Known
from .sources import fields_from_the_page
from .words import is_an_address, leaves, sign_of

FILLS, KINDS, VALUES = "fields present", "values sane", "known values agree"

_USUAL = 0.8  # the share of known items that have a field that is expected of any item
_ENOUGH_KNOWN = 5  # to say that a field is always filled, or always varies
_BY_CHANCE = 0.01
_LOOKED_AT = 20  # values of a field
_FEWEST_ALIKE = 4
_LONG = 40  # characters
_SOME = 0.1  # of the items that are compared
_NONE = re.compile(r"(?<![A-Za-z])None(?![a-z])")


def judge_fills(groups: Sequence[Group]) -> Verdict:
    verdict = Verdict(FILLS)
    for group in (group for group in groups if group.found):
        for name in group.fields:
            had = [(known, found) for known, found in group.pairs if not is_blank(known.item.get(name))]
            lost = [(k, f) for k, f in had if is_blank(f.item.get(name)) and _is_still_there(name, k, f)]
            usual, total = group.usual_fill(name), len(group.found)
            blank = total - len(group.found_values(name))
            line = f"{name} is blank in {blank} of {counted(total, 'item')}, where {usual:.0%} of the known ones had it"
            is_always = usual == 1 and len(group.known) >= _ENOUGH_KNOWN
            if lost and len(lost) >= len(had) * _SOME:
                value, url = shorten(repr(lost[0][0].item[name]), 80), lost[0][1].outcome.address.url
                verdict.details.append(
                    f"{name} is blank in {len(lost)} of {counted(len(had), 'item')} that had it, "
                    f"though {value} is still on {url}"
                )
            elif usual >= _USUAL and (total - blank <= total * usual / 2 or (is_always and 1 < blank >= total / 4)):
                verdict.details.append(line)
            elif blank == total and (had or (1 - usual) ** total < _BY_CHANCE):
                verdict.doubts.append(line)
        _judge_the_parts(verdict, group)
    return verdict


def _judge_the_parts(verdict: Verdict, group: Group) -> None:
    """A key inside a field may be the site's own word, so one that is absent, as against blank, is only a doubt.

    A key that the spider filled by itself is left out. So is a field with one value in all, which `judge_kinds` weighs.
    """
    read = fields_from_the_page(group)
    for name in group.fields:
        if len(today := group.found_values(name)) >= _FEWEST_ALIKE and len(set(map(str, today))) == 1:
            continue
        known, found = ([*map(_parts, values)] for values in (group.known_values(name), group.found_values(name)))
        usual = Counter(
            path for parts in known for path, is_filled in parts.items() if is_filled and name + path in read
        )
        for path, times in sorted(usual.items()):
            blank = [parts for parts in found if not parts.get(path)]
            if (
                times >= len(known) * _USUAL
                and blank
                and len(found) - len(blank) <= len(found) * times / len(known) / 2
            ):
                line = (
                    f"{name}{path} is blank in {len(blank)} of {counted(len(found), 'item')}, "
                    f"where {times / len(known):.0%} of the known ones had it"
                )
                if any(path in parts for parts in blank):
                    verdict.details.append(line)
                elif len(blank) == len(found):
                    verdict.doubts.append(line)


def _parts(value: Any) -> dict[str, bool]:
    """Returns whether each key inside a value, under a path such as ".offer.price", is filled anywhere."""
    parts: dict[str, bool] = {}
    for entry in value if isinstance(value, list) else [value]:
        for key, own in entry.items() if isinstance(entry, dict) else ():
            for path, is_filled in {"": not is_blank(own), **_parts(own)}.items():
                parts[f".{key}{path}"] = is_filled or parts.get(f".{key}{path}", False)
    return parts


def _is_still_there(name: str, known: Known, found: Found) -> bool:
    """Returns whether a known value that the item lacks is on its page, and has not become another field's."""
    now = [value for own, value in found.item.items() if not same_value(known.item.get(own), value)]
    if any(same_value(known.item[name], value) for value in now if not isinstance(value, bool)):
        return False
    kept = {_essence(text) for _, text in leaves(found.item.get(name))}
    page, was = found.outcome.wording, known.target
    texts = [text for _, text in leaves(known.item[name]) if _essence(text) not in kept][:_LOOKED_AT]
    stood = [text for text in texts if was.page.is_supplied or was.wording.shows(text)]
    if not any(map(page.shows, stood)):
        return False
    of_other_rows = {
        sign_of(text) for item in found.outcome.items if item is not found.item for _, text in leaves(item)
    }
    own = [text for text in stood if sign_of(text) not in of_other_rows]
    return bool(own) and all(map(page.shows, own))


def _essence(text: str) -> str:
    """A file may have moved to another folder, and a long text may have other spaces or stops."""
    return sign_of(text) if is_an_address(text) or len(text) > _LONG else text


def judge_kinds(groups: Sequence[Group]) -> Verdict:
    verdict = Verdict(KINDS)
    for group in groups:
        read = _fields_read(group)
        for name in group.fields:
            known, found = group.known_values(name), group.found_values(name)
            models, sample = _spread(known), _spread(found)
            unlike = [value for value in sample if not any(is_of_the_same_kind(own, value) for own in models)]
            unlike = max(unlike, _misshapen(name, group), key=len)
            if len(unlike) * 2 > len(sample):
                verdict.details.append(f"{name} is unlike its known values: {_beside(known[0], unlike[0])}")
            elif len(found) >= _FEWEST_ALIKE and len(set(map(str, found))) == 1:
                line = (
                    f"{name} is {shorten(repr(found[0]), 80)} in all {len(found)} items, where its known values differ"
                )
                commonest = max(Counter(map(str, known)).values())
                if name in read and _varies(known):
                    verdict.details.append(line)
                elif (commonest / len(known)) ** len(
                    found
                ) < _BY_CHANCE:  # as when a flag's query is dead, or a sale ends
                    verdict.doubts.append(line)
    return verdict


def _misshapen(name: str, group: Group) -> list[Any]:
    """Returns values that a loose comparison lets by: a list for a single value or the reverse, and `None` as text."""
    known = [item[name] for item, target in group.known if not is_blank(item.get(name)) and not target.page.is_supplied]
    shapes, had_none = {isinstance(value, list) for value in known}, any(map(_spells_none, known))
    return [
        item[name]
        for item, outcome in _spread([found for found in group.found if not is_blank(found.item.get(name))])
        if (shapes and isinstance(item[name], list) not in shapes)
        or (_spells_none(item[name]) and not had_none and not (outcome.page and _NONE.search(outcome.page.text)))
    ]


def _spells_none(value: Any) -> bool:
    return any(_NONE.search(text) for _, text in leaves(value))


def _fields_read(group: Group, with_constants: bool = False) -> set[str]:
    return {name.partition(".")[0] for name in fields_from_the_page(group, with_constants)}


def _spread(values: list[Any]) -> list[Any]:
    return values[:: 1 + len(values) // _LOOKED_AT]


def _varies(values: list[Any]) -> bool:
    return len(set(map(str, values))) >= max(_ENOUGH_KNOWN, len(values) / 2)


def judge_values(groups: Sequence[Group]) -> Verdict:
    """A value may have changed on the site. It is wrong if the known one is still there, or if it is struck through."""
    verdict = Verdict(VALUES)
    for group in groups:
        read = _fields_read(group, with_constants=True)
        for name in group.fields:
            pairs = [
                (k, f) for k, f in group.pairs if not is_blank(k.item.get(name)) and not is_blank(f.item.get(name))
            ]
            others = [(k, f) for k, f in pairs if not same_value(k.item[name], f.item[name])]
            wrong = [
                (k, f)
                for k, f in others
                if (name in read or _is_a_label(k.item[name], group)) and _is_overlooked(name, k, f)
            ]
            is_one_value = len({str(f.item[name]) for _, f in pairs}) == 1
            if struck := _struck(name, group, others):
                verdict.details.append(f"{name} takes struck-through text, such as {shorten(repr(struck[0]))}")
            elif wrong and (len(wrong) * 3 >= len(pairs) or (is_one_value and len(wrong) > 1)):
                beside = _beside(wrong[0][0].item[name], wrong[0][1].item[name])
                verdict.details.append(f"{name} differs from a known value that is still on the page: {beside}")
            elif name in read and len(others) == len(pairs) > 1:
                beside = _beside(others[0][0].item[name], others[0][1].item[name])
                verdict.doubts.append(f"{name} has none of its {len(pairs)} known values, nor do the pages: {beside}")
    if groups and not any(group.pairs for group in groups):
        verdict.doubts.append("no known item was met, so no value could be compared")
    _document.cache_clear()
    return verdict


def _is_a_label(value: Any, group: Group) -> bool:
    """Returns whether a text, such as "Sold out", stood on the pages of the items that had it, and on no other."""
    if not isinstance(value, str):
        return False
    seen = {(value in item.values(), t.wording.shows(value)) for item, t in group.known if not t.page.is_supplied}
    return seen == {(True, True), (False, False)}


def _is_overlooked(name: str, known: Known, found: Found) -> bool:
    return _is_still_there(name, known, found) and not _is_only_struck(known.item[name], found.outcome.page)


def _struck(name: str, group: Group, differing: Sequence[tuple[Known, Found]]) -> list[Any]:
    """Returns the values that are struck through, unless the field is known to want those."""
    seen = [(item[name], t.old) for item, t in group.known if name in item and not t.page.is_supplied]
    if seen:
        suspects = [found for _, found in differing] + _spread(group.found)
    else:  # a person's rows have no old page, so only a right value that stands unstruck shows what is wanted
        suspects = [found for known, found in differing if _is_overlooked(name, known, found)]
    values = [(item.get(name), outcome.page) for item, outcome in suspects[: _LOOKED_AT * 2]]
    struck = [value for value, page in values if _is_only_struck(value, page)]
    return [] if struck and any(_is_only_struck(*own) for own in _spread(seen)) else struck


@lru_cache(maxsize=_LOOKED_AT * 2)
def _document(page: Page) -> Document:
    return Document(page)


def _is_only_struck(value: Any, page: Page | None) -> bool:
    if page is None or isinstance(value, bool) or not isinstance(value, str | int | float) or is_url(str(value)):
        return False
    document = _document(page)
    places = [own.place for own in sight(tidy(str(value)), PageOrRow(document, document.root, []), verbatim=False)]
    elements = [place for place in places if not isinstance(place, Leaf)]
    innermost = [element for element in elements if not any(other.getparent() is element for other in elements)]
    return bool(innermost) and all(map(is_struck, innermost))


def _beside(known: Any, found: Any) -> str:
    return f"expected {shorten(repr(known), 80)}, found {shorten(repr(found), 80)}"

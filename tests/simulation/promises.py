"""Judges a night's feed against the same crawl without the add-on, and against the right items.

A feed is a dictionary from the address of a page to the items that were made of it, in order. To check one more
promise, add a function to `PROMISES`.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from .fields import DEFAULT


@dataclass(frozen=True)
class Outcome:
    """What came of one night."""

    got: dict
    bare: dict
    right: dict
    stats: dict = field(default_factory=dict)
    has_ever_changed: bool = True  # whether any template but the original has been served, tonight included
    challenged: frozenset = frozenset()  # the addresses that got a real challenge, or a notice, in either crawl
    diagnoses: frozenset = frozenset()  # of the escalations

    def stat(self, name):
        return self.stats.get(f"selfheal/{name}", 0)


@dataclass(frozen=True)
class Breach:
    """The values are those of `field`, or whole items if it is empty."""

    kind: str
    address: Any = None
    field: str = ""
    got: Any = None
    bare: Any = None
    right: Any = None


def is_blank(value):
    return value is None or value in ("", [])


def _same(one, other):
    return one == other and isinstance(one, bool) == isinstance(other, bool)


def _placed(items, right):
    """Returns the item, or None, that stands for each right item of a page, and the items that are left over.

    Rows go by their position. Only where some are missing or extra do they go to the entries that they agree with most.
    """
    if len(items) == len(right):
        return list(items), []

    def disagreement(pair):
        item, wanted = items[pair[0]], right[pair[1]]
        marks = [_same(value, wanted.get(name)) for name, value in item.items() if not is_blank(value)]
        return marks.count(False), -marks.count(True), abs(pair[0] - pair[1])

    placed, left = [None] * len(right), dict(enumerate(items))
    for index, place in sorted(((i, j) for i in range(len(items)) for j in range(len(right))), key=disagreement):
        if index in left and placed[place] is None:
            placed[place] = left.pop(index)
    return placed, list(left.values())


def _pages(outcome):
    """Yields each address, its items as (got, bare, right), and the items for no entry that only the add-on made."""
    for address in sorted({*outcome.got, *outcome.bare, *outcome.right}):
        right = outcome.right.get(address, [])
        got, strays = _placed(outcome.got.get(address, []), right)
        bare, bare_strays = _placed(outcome.bare.get(address, []), right)
        yield address, list(zip(got, bare, right, strict=True)), strays[len(bare_strays) :]


def an_unchanged_site_is_left_alone(outcome):
    if outcome.has_ever_changed:
        return
    if not outcome.challenged and outcome.got != outcome.bare:
        of_values = next(nothing_is_wrong_or_lost(outcome), None) or Breach("")
        yield Breach(**vars(of_values) | {"kind": "feed differs on an unchanged site"})
    if outcome.stat("healed"):
        yield Breach("healed on an unchanged site", got=outcome.stat("healed"))


def nothing_is_wrong_or_lost(outcome):
    for address, triples, strays in _pages(outcome):
        for stray in strays:
            yield Breach(
                "doubled item" if stray in outcome.right.get(address, []) else "stray item", address, got=stray
            )
        for got, bare, right in triples:
            if got is not None:
                yield from _of_values(address, got, bare, right)
            elif bare is not None and _is_a_loss(bare, right, address in outcome.challenged):
                yield Breach("lost item", address, "", got, bare, right)


def _is_a_loss(bare, right, was_challenged):
    kept = [value for name, value in bare.items() if not is_blank(value) and _same(value, right.get(name))]
    if was_challenged:  # a hollow item may be withheld, though its defaults can be right by chance
        return any(not isinstance(value, int) and value != DEFAULT for value in kept)
    return bool(kept) or bare == right


def _of_values(address, got, bare, right):
    for name in {**right, **got}:
        value, without, wanted = got.get(name), (bare or {}).get(name), right.get(name)
        if _same(value, wanted):
            continue
        if not is_blank(value) and bare is None:
            yield Breach("wrong value in a new item", address, name, value, without, wanted)
        elif not is_blank(value) and not _same(value, without):
            yield Breach("wrong value", address, name, value, without, wanted)
        elif not is_blank(wanted) and _same(without, wanted):
            yield Breach("lost value", address, name, value, without, wanted)


def the_add_on_never_fails(outcome):
    if outcome.stat("errors"):
        yield Breach("error in the add-on", got=outcome.stat("errors"))


PROMISES = (an_unchanged_site_is_left_alone, nothing_is_wrong_or_lost, the_add_on_never_fails)


def breaches_of(outcome):
    return [breach for promise in PROMISES for breach in promise(outcome)]


def tally_of(outcome):
    """Counts the good that was done, since an add-on that does nothing keeps every promise."""
    tally = Counter(nights=1)
    tally["nights healed"] += bool(outcome.stat("healed"))
    tally["nights escalated"] += bool(outcome.stat("escalated"))
    cause = "challenged" if outcome.challenged else "broken"
    for _, triples, _ in _pages(outcome):
        for got, bare, right in triples:
            for name, wanted in right.items():
                if is_blank(wanted):
                    continue
                tally["values"] += 1
                if not _same((bare or {}).get(name), wanted):
                    tally[f"{cause} values"] += 1
                    tally[f"{cause} values mended"] += _same((got or {}).get(name), wanted)
    return tally

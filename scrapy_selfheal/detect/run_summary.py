"""This module sums up a crawl, and compares it with earlier complete ones."""

from __future__ import annotations

import math
import re
import zlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median_high
from typing import Any

from .item_checks import ITEMS

_SAMPLE = 512  # identities
_ITEMS_TO_INFER_FROM = 20
_LIKELY_IDENTITY = re.compile(r"(?:^|_)(?:id|sku|ref|code|url|link|upc|ean|isbn|slug)$", re.IGNORECASE)
_OF_THE_MOMENT = re.compile(r"time|date|_at$|scraped|crawled|uuid", re.IGNORECASE)
_FEWEST_ITEMS = 20
_SHRUNK = 0.7
_SAME_POPULATION = 0.7
_STEADY = 1.3
_FIXED = 1.1
_A_LITTLE_LESS = 0.9
_A_FEW = 2  # items, which may come and go on any night


@dataclass(frozen=True)
class Summary:
    """A summary is what one run delivered, in the figures that later runs are compared with."""

    items: int = 0
    distinct: int = 0
    identity: str = ""  # the field that tells items apart
    sample: list[int] = field(default_factory=list)  # the lowest hashes of its values
    fills: dict[str, float] = field(default_factory=dict)
    errors: dict[str, float] = field(default_factory=dict)  # shares of the pages, by kind, callback and site
    delivered: int = 0  # items that got through the pipelines
    crawl: float = 0  # in a fleet, when the crawl began that this run was a worker of
    sites: dict[str, int] = field(default_factory=dict)  # the items from each
    verdicts: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by site
    incidents: list[str] = field(default_factory=list)  # that it escalated
    is_whole: bool = False  # it ran out of requests and shared them with no other run, so it can be compared with
    overdue_at: float = 0  # if the spider keeps to a schedule, when the next run should have ended


def infer_identity(items: Sequence[Mapping[str, Any]]) -> str:
    """A field that every item has, each with a value of its own."""
    names = [name for name in items[0] if not _OF_THE_MOMENT.search(name)] if items else []
    plain = [
        name for name in names if all(isinstance(item.get(name), str | int) and item[name] != "" for item in items)
    ]
    distinct = [name for name in plain if len({item[name] for item in items}) == len(items)]
    return min(distinct, key=lambda name: not _LIKELY_IDENTITY.search(name), default="")


class ItemCounter:
    """An item counter counts the items of a run, and estimates from a sample how many are distinct."""

    def __init__(self, identity: str) -> None:
        self.identity = identity
        self.items = 0
        self._first: list[dict[str, Any]] | None = None if identity else []
        self._hashes: set[int] = set()
        self._ceiling = 2**32
        self._without_identity = 0

    def count(self, item: Mapping[str, Any]) -> None:
        self.items += 1
        if self._first is None:
            self._sample(item)
        else:
            self._first.append(dict(item))
            if len(self._first) == _ITEMS_TO_INFER_FROM:
                self._infer()

    def _infer(self) -> None:
        first, self._first = self._first or [], None
        self.identity = self.identity or infer_identity(first)
        for item in first:
            self._sample(item)

    def _sample(self, item: Mapping[str, Any]) -> None:
        value = item.get(self.identity)
        if value is None:
            self._without_identity += 1
        # CRC alone spreads consecutive numbers badly.
        elif (hashed := zlib.crc32(str(value).encode(errors="replace")) * 2654435761 % 2**32) < self._ceiling:
            self._hashes.add(hashed)
            if len(self._hashes) > 2 * _SAMPLE:
                *lowest, self._ceiling = sorted(self._hashes)[: _SAMPLE + 1]
                self._hashes = set(lowest)

    def summary(self, fills: dict[str, float], errors: dict[str, float], dropped: int, delivered: int) -> Summary:
        """`dropped` lacked a required field. Other pipelines drop what they have seen before, which is no loss."""
        self._infer()
        distinct = min(self.items - dropped, round(len(self._hashes) * 2**32 / self._ceiling) + self._without_identity)
        return Summary(self.items, distinct, self.identity, sorted(self._hashes)[:_SAMPLE], fills, errors, delivered)


def share_seen_before(now: Summary, earlier: Summary) -> float | None:
    if not now.sample or not earlier.sample or now.identity != earlier.identity:
        return None
    ceiling = earlier.sample[-1] if len(earlier.sample) == _SAMPLE else 2**32
    comparable = {hashed for hashed in now.sample if hashed <= ceiling}
    return len(comparable.intersection(earlier.sample)) / len(comparable) if comparable else None


def usual_count(counts: Sequence[int]) -> str:
    """Returns the counts of earlier runs in words, or nothing if there are none."""
    if not counts:
        return ""
    return f"earlier complete runs had {min(counts)}" + f" to {max(counts)}" * (max(counts) > min(counts))


def shortfall(
    now: Summary, earlier: Sequence[Summary], explained: Collection[str], has_lost_a_listing: bool = False
) -> tuple[str, str, int] | None:
    """Returns what is short in a run that has items, the evidence, and how many items are missing.

    `earlier` is newest first. The known pages were asked about the `explained` fields.
    """
    earlier = [summary for summary in earlier if summary.items]
    if not earlier or not now.items:
        return None
    counts, kept = [summary.distinct for summary in earlier], share_seen_before(now, earlier[0])
    middle = median_high(counts)  # and not the lowest, or a loss that grows each night would never show
    spread = max(counts) / max(1, min(counts)) if len(counts) > 1 else math.inf
    # A crawl of news meets other items each time. Their number says little, unless it has always been the same.
    is_comparable = spread <= _STEADY if kept is None else kept >= _SAME_POPULATION or spread <= _FIXED
    is_short = is_comparable and middle >= _FEWEST_ITEMS and now.distinct < middle * _SHRUNK
    if is_short or (has_lost_a_listing and now.distinct < min(min(counts) * _A_LITTLE_LESS, min(counts) - _A_FEW)):
        return ITEMS, f"there are {now.distinct} different ones, where {usual_count(counts)}", middle - now.distinct
    # A pipeline that drops what it has seen lets new items through, and drops the same items on its second run.
    keeps_all = all(summary.delivered >= summary.items * _A_LITTLE_LESS for summary in earlier)
    is_no_duplicate = len(earlier) > 1 or (kept is not None and kept <= 1 - _SAME_POPULATION)
    if keeps_all and is_no_duplicate and now.items >= _FEWEST_ITEMS and now.delivered < now.items / 2:
        return ITEMS, f"the pipelines let {now.delivered} of {now.items} through, and dropped few or none before", 0
    for name in sorted(earlier[0].fills.keys() - set(explained)) if now.items >= _FEWEST_ITEMS else ():
        lowest = min(summary.fills.get(name, 0) for summary in earlier)
        if name in now.fills and lowest >= 0.5 and now.fills[name] < lowest / 2:
            return name, f"{now.fills[name]:.0%} of the items have it, where earlier runs had {lowest:.0%} or more", 0
    return None

"""Known pages are requests whose right values were seen once. This module chooses which to keep."""

from __future__ import annotations

import hashlib
import itertools
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from ..queries.page import Format, Page
from ..queries.query import Chain
from ..queries.reader import Values, filled

MOST_KNOWN = 12  # for each callback and site, fixtures aside
MOST_ITEMS = 100  # kept of one page
_OF_ONE_PATTERN = 8
_MOST_PATTERNS = 1000
_RENEWED_EACH_CRAWL = 3  # the rest stay, in case this crawl is wrong in a way that nothing shows
_STALE_AFTER = 7 * 24 * 3600


@dataclass(unsafe_hash=True, slots=True)  # never changed; a frozen one takes much longer to make
class Address:
    """An address is a request without its credentials."""

    url: str
    method: str = "GET"
    body: bytes = b""
    content_type: str = field(default="", compare=False)
    variant: str = ""  # a digest of the headers, cookies and arguments that the spider chose; empty if not known

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr((self.url, self.method, self.body)).encode()).hexdigest()[:16]


@dataclass(frozen=True, eq=False)
class KnownPage:
    """A known page is a page as it was while healthy, with what each query gave there and its items."""

    address: Address
    values: Values  # a query that is missing here is unknown, not empty
    seen: float
    markup: bytes  # compressed
    format: Format | None = "html"
    fixture: str = ""  # its folder
    items: list[dict[str, Any]] = field(default_factory=list)
    context: dict[str, Any] = field(default_factory=dict)  # what its callback is passed
    pinned: bool = False  # a person vouches for it, so no crawl replaces it

    @classmethod
    def of(cls, address: Address, page: Page, values: Values, seen: float, fixture: str = "") -> KnownPage:
        markup = zlib.compress(page.text.encode(errors="replace"), 1)
        return cls(address, values, seen, markup, page.format, fixture)

    @property
    def page(self) -> Page:
        return Page(self.address.url, zlib.decompress(self.markup).decode(), self.format)

    @cached_property
    def is_supplied(self) -> bool:
        """A person gave its values, perhaps for only some of its rows; its old markup was never seen."""
        return self.pinned and not self.page.text

    @cached_property
    def pattern(self) -> frozenset[Chain]:
        return pattern_of(self.values)


def pattern_of(values: Values) -> frozenset[Chain]:
    return frozenset(itertools.compress(values, map(any, map(itertools.chain.from_iterable, values.values()))))


class KnownPages:
    """The known pages of a callback are a small set that covers each pattern of filled and empty queries."""

    def __init__(self, pages: Collection[KnownPage] = ()) -> None:
        self._pages = {page.address: page for page in pages if not page.pinned}
        self._fixtures = {page.address: page for page in pages if page.pinned}
        self._earlier = set(self._pages)
        self._as_loaded = dict(self._pages)
        self._has_unknown_variants = any(not address.variant for address in self._pages)
        self._refused: set[frozenset[Chain]] = set()
        self._renewals = _RENEWED_EACH_CRAWL

    def __iter__(self) -> Iterator[KnownPage]:
        fixtures = self._fixtures
        crawled = (p for a, p in self._pages.items() if a not in fixtures and replace(a, variant="") not in fixtures)
        return iter([*(crawled if fixtures else self._pages.values()), *fixtures.values()])

    def __len__(self) -> int:
        return len([*self.__iter__()] if self._fixtures else self._pages)

    @property
    def crawled(self) -> list[KnownPage]:
        return list(self._pages.values())

    def get(self, address: Address) -> KnownPage | None:
        return (
            self._pages.get(self._key(address))
            or self._fixtures.get(replace(address, variant=""))
            or self._fixtures.get(address)
        )

    def _key(self, address: Address) -> Address:
        """A page whose variant is not known stands for each variant, until a crawl has seen it again."""
        if self._has_unknown_variants and address not in self._pages:
            return bare if (bare := replace(address, variant="")) in self._pages else address
        return address

    def from_before(self, address: Address) -> KnownPage | None:
        """One that an earlier crawl saw and this one hasn't yet."""
        return self._pages[key] if self._earlier and (key := self._key(address)) in self._earlier else None

    def of_this_crawl(self, address: Address) -> KnownPage | None:
        return None if address in self._earlier else self._pages.get(address)

    def forget(self, chain: Chain, since: float = 0) -> None:
        for page in self:
            if page.seen >= since:
                page.values.pop(chain, None)
        # Its time is how the store tells that a page has changed.
        self._pages = {address: replace(page, seen=page.seen + 0.001) for address, page in self._pages.items()}

    def forget_a_field(self, name: str) -> None:
        for address, page in self._pages.items():
            items = [{key: value for key, value in item.items() if key != name} for item in page.items]
            self._pages[address] = replace(page, items=items, seen=page.seen + 0.001)

    def restore_the_earlier(self) -> None:
        """Takes back the pages that this crawl has replaced, and drops its own. A first crawl's are all there is."""
        if self._as_loaded:
            self._pages = dict(self._as_loaded)

    def forget_the_crawled(self) -> None:
        self._as_loaded.clear()
        self._pages.clear()
        self._earlier.clear()

    def add_fixture(self, page: KnownPage) -> None:
        self._fixtures[page.address] = page

    def wants(self, address: Address, values: Values, now: float) -> bool:
        if self.from_before(address):
            return True
        pattern = pattern_of(values)
        if pattern in self._refused or address in self._pages or self._is_pinned(address):
            return False
        if len(self._refused) >= _MOST_PATTERNS:
            return False
        if self._room(values, now) is False:
            self._refused.add(pattern)
        return pattern not in self._refused

    def _is_pinned(self, address: Address) -> bool:
        return bool(self._fixtures) and (page := self.get(address)) is not None and page.pinned

    def offer(self, page: KnownPage) -> None:
        if (key := self._key(page.address)) != page.address:
            self._earlier.discard(key)
            del self._pages[key]
        elif page.address not in self._pages:
            room = self._room(page.values, page.seen)
            if room is False:
                return
            if isinstance(room, KnownPage):
                self._renewals -= room.address in self._earlier
                self._earlier.discard(room.address)
                del self._pages[room.address]
        self._earlier.discard(page.address)
        self._refused.clear()
        self._pages[page.address] = page

    def _room(self, values: Values, now: float) -> KnownPage | bool:
        """Returns whether there is room for such a page, or the page that would make it."""
        pattern = pattern_of(values)
        counts = Counter(page.pattern for page in self._pages.values())
        if len(self._pages) < MOST_KNOWN and counts[pattern] < _OF_ONE_PATTERN:
            return True
        commonest, count = counts.most_common(1)[0]
        if counts[pattern] + 1 < count:
            return min((page for page in self._pages.values() if page.pattern == commonest), key=lambda p: p.seen)
        for address in self._earlier:
            page = self._pages[address]
            if now - page.seen > _STALE_AFTER or (self._renewals > 0 and page.pattern == pattern):
                return page
        return False


def most_telling_first(pages: Collection[KnownPage], urgent: Collection[Chain]) -> list[KnownPage]:
    """Orders pages so that the first few cover the urgent queries, then every query, filled and empty."""
    left = sorted(pages, key=lambda page: -page.seen)
    ordered: list[KnownPage] = []
    covered: Counter[tuple[Chain, str]] = Counter()

    def facts(page: KnownPage) -> Iterator[tuple[tuple[Chain, str], float]]:
        for chain, cells in page.values.items():
            values = filled(cells)
            weight = 100 if chain in urgent and values else 1
            yield (chain, "filled" if values else "empty"), weight * (4 if values else 1)
            if values:
                yield (chain, f"={values[0]}"), weight / 2

    while left:
        best = max(left, key=lambda p: sum(w / 3 ** covered[fact] for fact, w in facts(p)) + bool(p.fixture))
        covered.update(fact for fact, _ in facts(best))
        left.remove(best)
        ordered.append(best)
    return ordered

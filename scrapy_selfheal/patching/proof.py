"""This module compares what the patched source makes of the stored pages with what a crawl makes of them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..detect.item_checks import is_blank
from ..detect.profile import Profile
from ..detect.repair_records import RepairRecord
from ..evidence.known_pages import Address
from ..healing.views import shorten
from ..queries.page import Document, Page
from ..queries.query import Chain, Query
from ..queries.reader import Reader, filled
from ..store.cases import Case
from ..store.kept import KeptPage
from ..values.compare import LONG, alike
from ..values.text import fold

_KEPT_TRIED = 20
Item = Mapping[str, Any]


@dataclass(frozen=True)
class StoredPage:
    """A stored page is one that the spider can be run on, with the request that it answers."""

    key: tuple[str, str]  # of its profile
    address: Address
    context: Mapping[str, Any]
    page: Page
    items: Sequence[Item] = ()  # that its address gave while the spider was right


@dataclass(frozen=True)
class Made:
    """This is what a callback made of one page."""

    items: list[dict[str, Any]] = field(default_factory=list)
    requests: list[dict[str, Any]] = field(default_factory=list)
    error: str = ""
    asked: frozenset[Chain] = frozenset()


InForce = Mapping[tuple[str, str], tuple[dict[Chain, Query], list[RepairRecord]]]  # by callback and site
# Runs the spider on the pages, with these files in place of its own, and with these repairs.
Trial = Callable[[Sequence[StoredPage], Mapping[str, bytes], InForce], list[Made]]


def stored_pages(profile: Profile, cases: Iterable[Case], kept: Sequence[KeptPage]) -> list[StoredPage]:
    """Returns the pages in the new markup first, since a spider may skip an address that it has seen."""
    kept = [page for page in kept if page.callback == profile.callback and profile.site in page.address.url.lower()]
    known = [page for page in profile.known if not page.is_supplied]
    requests = {own.address.url: (own.address, own.context) for own in [*profile.known, *kept]}
    usual = next(iter(requests.values()), (Address(""), {}))
    snapshots = [case.snapshot for case in cases]
    pairs = [pair for snapshot in snapshots for pair in snapshot.pairs]
    items = {pair.known.address.url: pair.known.items for pair in pairs}
    items |= {page.address.url: page.items for page in known if len(page.items) > len(items.get(page.address.url, ()))}
    pages = [pair.document.page for pair in pairs] + [d.page for own in snapshots for d in (*own.held, *own.healthy)]
    pages += [page for own in kept[:_KEPT_TRIED] if (page := own.page)] + [page.page for page in known]
    pages += [pair.known.page for pair in pairs if not pair.known.is_supplied]
    return [
        StoredPage(profile.key, replace(address, url=page.url), context, page, items.get(page.url, ()))
        for page in dict.fromkeys(pages)
        for address, context in [requests.get(page.url, usual)]
    ]


def differences(crawled: Made, patched: Made) -> Iterator[tuple[str, str]]:
    """Yields the name of each field that differs, with a clause that says how. The name is empty for the page."""
    if patched.error and patched.error != crawled.error:
        yield "", f"fails with {shorten(patched.error)}"
    elif len(patched.items) != len(crawled.items):
        yield "", f"makes {len(patched.items)} items in place of {len(crawled.items)}"
    elif len(patched.requests) != len(crawled.requests):
        yield "", f"makes {len(patched.requests)} requests in place of {len(crawled.requests)}"
    else:
        for theirs, ours in zip(crawled.items + crawled.requests, patched.items + patched.requests, strict=True):
            for name in (name for name in theirs | ours if repr(theirs.get(name, ...)) != repr(ours.get(name, ...))):
                now, then = (shorten(repr(own.get(name)), 60) for own in (ours, theirs))
                yield name, f"gives {now} for {name} in place of {then}"


def unblanked(page: StoredPage, made: Made, profile: Profile, broken: Iterable[Query]) -> Iterator[str]:
    """Yields a clause for each value that rests on a broken query. A crawl blanks those, and a source can't."""
    reader = Reader(Document(page.page), profile.repairs)
    for query in (query for query in broken if query.chain in made.asked):
        finds_nothing = not filled(reader.cells(query))
        for name in (name.partition(".")[0] for name in query.fields):
            known = [item.get(name) for item in page.items]
            for value in (item.get(name) for item in made.items if not is_blank(item.get(name))):
                is_a_default = finds_nothing and len(profile.queries_for(name)) == 1
                if (is_a_default or known) and not any(_is_much_the_same(value, own) for own in known):
                    yield f"{name} is still broken, and would be {shorten(repr(value), 60)} on {page.page.url}"


def _is_much_the_same(value: Any, known: Any) -> bool:
    """A text that is edited or cut short is still the field's, and a crawl delivers it."""
    if not isinstance(value, str) or not isinstance(known, str):
        return bool(value == known)
    return alike([value], [known]) or (len(value) > LONG and fold(known).startswith(fold(value)))

"""This module downloads the pages behind a few of a listing's rows, when its known entries have all left it."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import zip_longest

from ..detect.profile import Profile
from ..evidence.known_pages import KnownPage
from ..evidence.listings import Behind, Listing
from ..evidence.templates import has_a_new_frame
from ..healing.snapshot import Pair
from ..queries.page import Document
from ..queries.query import Query, rows_of
from ..queries.reader import Reader, filled
from ..values.links import absolute, without_fragment
from .downloads import Downloads
from .waiting import gather

_FOR_LINKS = 2  # of the old rows and of the new, which tell where links lead
_OLD_FOR_FIELDS = 4
_NEW_FOR_FIELDS = 6
_FOR_FIELDS_WHEN_SLOW = 3


async def look_behind_rows(
    profile: Profile, changed: Sequence[Pair], downloads: Downloads
) -> tuple[Behind, set[Document]]:
    """Returns the rows' pages, and those of the `changed` known pages that plainly still list entries."""
    pages, behind = [pair.document for pair in changed], dict[str, Document]()
    known = {pair.known: pair.old for pair in changed if not pair.known.is_supplied}

    listings = set[Document]()

    async def fetch(links: dict[str, str], count: int) -> None:
        wanted = [key for key in links if key not in behind][: max(0, min(count, downloads.left))]
        found = await gather(downloads.fetch_anonymously(without_fragment(links[key])) for key in wanted)
        for key, download in zip(wanted, found, strict=True):
            if download.document and not profile.reads_like_a_challenge(download.document):
                behind[key] = download.document

    for listing in list(Listing.find(profile.checked, known, behind)):
        rows = listing.query.chain if listing.query.is_rows else rows_of(listing.query.chain)
        fields = [q for q in profile.checked if rows and rows_of(q.chain) == rows and q is not listing.query]
        run, is_plain = listing.run_on(pages)
        listings.update(run if is_plain and len(run) > 1 else ())
        is_followed = profile.makes_requests(listing.query.chain)
        if not listing.has_new_links(pages) or not listing.may_be_followed(is_followed, fields):
            continue
        is_rebuilt = not profile.repairs and has_a_new_frame([*known.values()], pages)
        if not is_rebuilt and not _has_lost_a_staple(profile, [listing.query, *fields], pages):
            continue  # new rows may rightly lack an optional field
        most = _FOR_LINKS if not fields else _FOR_FIELDS_WHEN_SLOW if downloads.are_costly else _NEW_FOR_FIELDS
        old = _fullest_rows_first(listing, fields)
        await fetch(old, _FOR_LINKS)
        if has_old_pages := not behind.keys().isdisjoint(old):
            await fetch(old, min(most, _OLD_FOR_FIELDS) - _FOR_LINKS)
        run, is_plain = Listing(listing.query, known, behind).run_on(pages)  # afresh, as the old links may redirect
        each = ([(key, absolute(page.base_url, a.get("href"))) for key, a in own.items()] for page, own in run.items())
        new = dict(link for links in zip_longest(*each) for link in links if link)
        await fetch(new, is_plain * (most if has_old_pages else _FOR_LINKS))
    return behind, listings


def _has_lost_a_staple(profile: Profile, queries: Sequence[Query], pages: Sequence[Document]) -> bool:
    """Returns whether a query that every row has answered finds nothing on these pages."""
    staples = [q for q in queries if not profile.baselines[q.chain].has_gaps and profile.baselines[q.chain].hits]
    readers = [Reader(page, profile.repairs) for page in pages]
    return any(not any(filled(reader.cells(query)) for reader in readers) for query in staples)


def _fullest_rows_first(listing: Listing, fields: Sequence[Query]) -> dict[str, str]:
    def filled_fields(page: KnownPage, link: str) -> int:
        row = next(at for at, cell in enumerate(page.values[listing.query.chain]) if link in cell)
        return sum(any(cell) for query in fields for cell in page.values.get(query.chain, [])[row : row + 1])

    links = [(page, key, link) for page, own in listing.old_links.items() for key, link in own.items()]
    links.sort(key=lambda entry: -filled_fields(entry[0], entry[2]))
    return {key: absolute(listing.known[page].base_url, link) for page, key, link in links}

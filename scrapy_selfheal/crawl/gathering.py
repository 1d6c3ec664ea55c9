"""This module gathers an incident's evidence, with as few downloads as will tell."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterable
from urllib.parse import urlsplit

from rapidfuzz.fuzz import token_set_ratio

from ..detect.block_pages import BlockPage, block_page_of, is_unlike, stand_in_for
from ..detect.diagnosis import Change, Diagnosis, change_on_page
from ..detect.failures import cause_of_status
from ..detect.signs import Sign, Signs
from ..detect.state import ScopeState
from ..evidence.baseline import size_of
from ..evidence.known_pages import MOST_KNOWN, Address, KnownPage, most_telling_first
from ..evidence.listings import Behind
from ..healing.locating import holds_the_values_of, telling_values
from ..healing.snapshot import Pair
from ..queries.page import Document
from ..queries.query import Chain
from ..queries.reader import filled
from ..values.links import absolute
from .downloads import Downloads
from .page_check import PageCheck
from .row_pages import look_behind_rows
from .waiting import gather

_ENOUGH_PAIRS = 5
_ENOUGH_PAIRS_WHEN_SLOW = 2
_DEAD_ENDS = 4  # known pages in a row that may be gone before we stop trying
_SECOND_LOOK = 4  # known pages, and held ones, to try where two layouts may be served at once
_KNOWN_SOUGHT = 4
_ENTRIES_WEIGHED = 50_000
_LIKELY = 70  # of 100
_LOCATION = re.compile(r"<loc>\s*([^<\s]+)|^sitemap:\s*(\S+)", re.IGNORECASE | re.MULTILINE)


class Gathering:
    """A gathering pairs known pages with the same pages as they are now."""

    def __init__(
        self, scope: ScopeState, signs: Signs, held: Callable[[], list[PageCheck]], downloads: Downloads
    ) -> None:
        self._scope = scope
        self._profile = scope.profile
        self._signs = signs
        self._held = held
        self._downloads = downloads
        self._is_slow = downloads.are_costly
        self._unasked = most_telling_first([p for p in scope.profile.known if downloads.may_repeat(p.address)], signs)
        if shrunk := [chain for chain, sign in signs.items() if sign in (Sign.SHRUNK, Sign.SIZE)]:
            self._unasked.sort(key=lambda page: -size_of(page.values.get(shrunk[0]) or [[]]))
        self._seen_again: set[Address] = set()
        self._changed: list[Pair] = []
        self.pairs: list[Pair] = []
        self.behind: Behind = {}
        self._listings: set[Document] = set()  # which are no stand-ins, however short and new their entries are
        self.statuses: list[int] = []  # of the known pages that were no use
        self.challenged = False
        self._block_page: BlockPage | None = None  # that a known page led to

    async def gather(self) -> None:
        self.take_held_pages()
        for _ in range(_DEAD_ENDS):
            if self._changed or self._speaks_to(self._signs) or not self._has_more():
                break
            await self._ask_known(1)
        if not self._changed:
            await self._look_for_a_second_layout()
        if self._changed:
            wanted = _ENOUGH_PAIRS_WHEN_SLOW if self._is_slow else _ENOUGH_PAIRS
            self.take_held_pages()
            await self._ask_known(wanted - len(self.pairs))
            await self._cover_every_query()
            self.behind, self._listings = await look_behind_rows(self._profile, self._changed, self._downloads)

    async def are_all_gone(self) -> bool:
        await self._ask_known(1)
        await self._ask_known(0 if self.pairs else _DEAD_ENDS - 1)
        return not self.pairs and self.why_there_is_no_evidence()[0] is Diagnosis.GONE

    async def gather_more(self) -> bool:
        """Gathers more for another attempt, and returns False if there is no more to be had."""
        before = len(self.pairs)
        while self._has_more() and len(self.pairs) == before:
            await self._ask_known(max(1, before // 2) if self._is_slow else len(self._unasked))
        return len(self.pairs) > before

    def take_held_pages(self) -> None:
        """A held page that is also a known one needs no download."""
        paired = {pair.known.address for pair in self.pairs}
        for check in self._held():
            known = self._profile.known.get(check.address)
            if known and self._room and known.address not in paired and check.block_page is not BlockPage.CHALLENGE:
                self._unasked = [page for page in self._unasked if page.address != known.address]
                paired.add(known.address)
                self._add(Pair(known, check.document))

    def leave_out_stand_ins(self) -> None:
        """Drops the known pages that give a stand-in while other pages are real, as dead or used links do."""
        pages = {pair: (pair.known, pair.document) for pair in self._changed if not pair.known.is_supplied}
        pages = {pair: page for pair, page in pages.items() if pair.document not in self._listings}
        dead = [*pages] if stand_in_for([*pages.values()]) else [p for p in pages if stand_in_for([pages[p]])]
        others = [page.document for page in self._held() if not page.block_page and not page.is_bare]
        others += [pair.document for pair in self.pairs if pair not in dead]
        if dead and any(is_unlike(document, dead[0].document) for document in others):
            self.pairs = [pair for pair in self.pairs if pair not in dead]
            self._changed = [pair for pair in self._changed if pair not in dead]
            self.statuses += [404] * len(dead)

    def _has_more(self) -> bool:
        return bool(self._unasked) and self._room > 0 < self._downloads.left

    @property
    def _room(self) -> int:
        """This many more pairs fit in memory. Only those that show a change count, as a proof needs some."""
        return max(0, self._changed[0].document.page.how_many_fit - len(self._changed) if self._changed else MOST_KNOWN)

    def _speaks_to(self, chains: Signs) -> bool:
        """Returns whether each query has a pair with its value, as far as the known pages have any."""
        in_hand = {chain for pair in self.pairs for chain in pair.known.pattern}
        to_be_had = {chain for page in self._unasked for chain in page.pattern}
        return bool(self.pairs) and not (chains.keys() & to_be_had) - in_hand

    async def _look_for_a_second_layout(self) -> None:
        signs = set(self._signs.values())
        if not self.pairs or not (
            signs - {Sign.RUN, Sign.LASTING, Sign.FIELD, Sign.SHRUNK} or self._scope.has_two_layouts
        ):
            return
        if self._is_like_a_redesign():
            await gather([self._ask_known(_SECOND_LOOK - 1), self._ask_held(_SECOND_LOOK)])
        else:
            await self._ask_held(1)

    def _is_like_a_redesign(self) -> bool:
        profile = self._profile
        if self._scope.has_two_layouts:
            return True
        for check in self._held()[:1]:
            strangers = profile.markup.strangers(check.document)
            missing = [chain for chain, sign in check.signs.items() if sign in (Sign.MISSING, Sign.STRANGER)]
            shaped = [profile.baselines[chain] for chain in missing if profile.baselines[chain].is_rigid]
            return bool(strangers) and (len(missing) > 1 or any(b.resembles(s) for b in shaped for s in strangers))
        return False

    async def _cover_every_query(self) -> None:
        """Under two layouts, a download may come back in the old one and show nothing."""
        while self._room > 0 < self._downloads.left and (uncovered := self._uncovered()):
            self._unasked = most_telling_first(self._unasked, uncovered)
            useful = sum(bool(page.pattern & uncovered) for page in self._unasked)
            if self._is_redesigned_at_random() and (intact := self._intact_pairs_with(uncovered)) and not useful:
                self._unasked = intact + self._unasked
                useful = len(intact)
            if not useful:
                return
            await self._ask_known(min(useful, 1 if self._is_slow else 3))

    def _is_redesigned_at_random(self) -> bool:
        """One known page that lost a value may be sold out; one with new markup is in another layout."""
        return self.shows_two_layouts and any(self._profile.markup.strangers(pair.document) for pair in self._changed)

    def _uncovered(self) -> set[Chain]:
        shown = self._changed if self._is_redesigned_at_random() else self.pairs
        wanted = {chain for page in self._profile.known for chain in page.pattern}
        enough = 1 if self._is_slow else 2
        return {chain for chain in wanted if sum(chain in pair.known.pattern for pair in shown) < enough}

    def _intact_pairs_with(self, chains: set[Chain]) -> list[KnownPage]:
        changed = {pair.known for pair in self._changed}
        return list({pair.known for pair in self.pairs if pair.known not in changed and pair.known.pattern & chains})

    async def _ask_known(self, count: int) -> None:
        count = max(0, min(count, self._downloads.left, self._room))
        pages, self._unasked = self._unasked[:count], self._unasked[count:]
        downloads = await gather(self._downloads.repeat(page.address) for page in pages)
        for known, download in zip(pages, downloads, strict=True):
            document = download.document
            if document and self._profile.reads_like_a_challenge(document):
                self.challenged = True
            elif (
                document
                and not download.is_of_another_site
                and not (download.redirected and self._is_another_page(known, document))
            ):
                self._add(Pair(known, document))
            else:
                self._block_page = (block_page_of(document) if document else None) or self._block_page
                self.statuses.append(404 if document else download.status)

    def _is_another_page(self, known: KnownPage, document: Document) -> bool:
        """A page that is gone often redirects to the home page, or to its successor."""
        text = document.page.text
        values = [value for cells in known.values.values() for value in filled(cells)[:1] if len(value) > 8]
        return sum(value in text for value in values) * 2 < len(values)

    async def _ask_held(self, count: int) -> None:
        """A held page that comes back healthy is the best evidence there is: the same values in both layouts."""
        profile = self._profile
        held = [page for page in self._held() if page.address not in self._seen_again][:count]
        self._seen_again.update(page.address for page in held)
        downloads = await gather(self._downloads.repeat(page.address) for page in held)
        for check, download in zip(held, downloads, strict=True):
            if download.document is None or download.redirected:
                continue
            reading = profile.read(download.document)
            differs = any(reading.values.get(chain) != check.reading.values[chain] for chain in check.signs)
            if differs and not reading.repaired and not self._scope.suspect(download.document, reading):
                known = KnownPage.of(check.address, download.document.page, reading.values, time.time())
                self._add(Pair(known, check.document))

    def _add(self, pair: Pair) -> None:
        profile = self._profile
        now = profile.read(pair.document).values
        changes = [
            change_on_page(query, profile.baselines[query.chain], known, now[query.chain])
            for query in profile.checked
            if (known := pair.known.values.get(query.chain)) and not self._scope.is_given_up(query.chain)
        ]
        self.pairs.append(pair)
        signs = self._signs.values()
        is_asked_about = Sign.DOUBT in signs or (
            Change.DRIFTED in changes
            and not {Sign.FIELD, Sign.LABEL, Sign.INVALID, Sign.MOVED, Sign.AMOUNT}.isdisjoint(signs)
        )
        if Change.LOST in changes or Change.ODD in changes or is_asked_about:
            self._changed.append(pair)

    def why_there_is_no_evidence(self) -> tuple[Diagnosis, str]:
        statuses = set(self.statuses)
        causes = set(map(cause_of_status, statuses))
        if self.challenged or Diagnosis.BLOCKED in causes:
            return Diagnosis.BLOCKED, "the site refused the known pages"
        if self._block_page:
            return self._block_page.diagnosis, f"the known pages redirect to {self._block_page.description}"
        if causes == {Diagnosis.GONE}:
            return Diagnosis.GONE, "the known pages are gone"
        if Diagnosis.OUTAGE in causes and not self.pairs:
            return Diagnosis.OUTAGE, f"the known pages answered {max(statuses)}"
        if self.pairs:
            return Diagnosis.UNKNOWN, "the entries that had this value have left the known pages"
        if not len(self._profile.known):
            return Diagnosis.UNKNOWN, "there is no known page"
        limits = "SELFHEAL_REPEAT_METHODS and the SELFHEAL_*_REQUESTS budgets"
        return Diagnosis.UNKNOWN, f"no known page with this value could be downloaded again, within {limits}"

    @property
    def shows_a_change(self) -> bool:
        return bool(self._changed)

    @property
    def shows_two_layouts(self) -> bool:
        return self._scope.has_two_layouts or 0 < len(self._changed) < len(self.pairs)


async def find_a_new_address(known: Iterable[KnownPage], downloads: Downloads) -> str | None:
    """Says where a known page now is, if its old address redirects there or the sitemap lists it.

    No link of a page is followed, since one may log out, buy or delete.
    """
    sought = sorted((page for page in known if page.address.method == "GET"), key=lambda page: not page.items)
    del sought[_KNOWN_SOUGHT:]
    own = {page.address.url: page.address for page in sought[:2]}
    scores: dict[str, float] = dict.fromkeys(own, 200)
    for page in sought[:1]:
        scores |= {absolute(page.address.url, path): _LIKELY for path in ("/robots.txt", "/sitemap.xml")}
    sitemaps = scores.keys() - own.keys()
    hosts, visited = {urlsplit(page.address.url).netloc for page in sought}, set[str]()
    clues = [clue for page in sought for clue in _clues(page)]
    while downloads.left > 0 and (unvisited := [url for url in scores if url not in visited]):
        visited.add(url := max(unvisited, key=scores.__getitem__))
        document = (await (downloads.repeat(own[url]) if url in own else downloads.fetch_anonymously(url))).document
        if document is None:
            continue
        visited.add(here := document.page.url)
        hosts.add(urlsplit(here).netloc)
        for page in sought:
            if place := holds_the_values_of(page, document):
                return None if here == page.address.url else f"{page.address.url} is now {here}, with {place}"
        for entry, sitemap in _LOCATION.findall(document.page.text)[:_ENTRIES_WEIGHED] if url in sitemaps else ():
            listed = absolute(here, (entry or sitemap).replace("&amp;", "&")).partition("#")[0]
            if listed.startswith(("http://", "https://")) and urlsplit(listed).netloc in hosts:
                sitemaps.update([listed] if sitemap or "<sitemapindex" in document.page.text[:1000] else [])
                likeness = max(token_set_ratio(clue, _words(listed)) for clue in clues)
                scores.setdefault(listed, _LIKELY if listed in sitemaps else likeness)
    return None


def _clues(page: KnownPage) -> list[str]:
    names = [value.lower() for _, value in telling_values(page) if " " in value and len(value) < 120]
    return [_words(page.address.url), _words(page.address.url.rstrip("/").rpartition("/")[2]), *names[:1]]


def _words(url: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", url.partition("//")[2].partition("/")[2] or url)).lower()

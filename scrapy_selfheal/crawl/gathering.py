"""Gathers an incident's evidence, with as few downloads as will tell."""

from __future__ import annotations

import time
from collections.abc import Callable

from scrapy import Request

from ..detect.diagnosis import Change, Diagnosis, change_on_page
from ..detect.statuses import MISSING, REFUSALS
from ..detect.suspicion import Sign
from ..detect.walls import Wall, wall_of
from ..detect.watch import Signs, Watch
from ..evidence.baseline import size_of
from ..evidence.known import Address, KnownPage, most_telling_first
from ..healing.snapshot import Pair
from ..queries.page import Document
from ..queries.query import Chain
from ..queries.reading import filled
from .inspection import Inspection
from .refetch import Refetcher
from .waiting import gather

_ENOUGH_PAIRS = 5
_ENOUGH_PAIRS_WHEN_SLOW = 2
_DEAD_ENDS = 4  # known pages in a row that may be gone before we stop trying
_SECOND_LOOK = 4  # known pages, and held ones, to try where two layouts may be served at once


class Gathering:
    def __init__(
        self, watch: Watch, signs: Signs, held: Callable[[], list[Inspection]], like: Request, refetcher: Refetcher
    ) -> None:
        self._watch = watch
        self._signs = signs
        self._held = held
        self._like = like
        self._refetcher = refetcher
        self._is_slow = refetcher.is_slow(like)
        self._unasked = most_telling_first([p for p in watch.known if refetcher.may_repeat(p.address)], signs)
        if shrunk := [chain for chain, sign in signs.items() if sign in (Sign.SHRUNK, Sign.SIZE)]:
            self._unasked.sort(key=lambda page: -size_of(page.values.get(shrunk[0]) or [[]]))
        self._seen_again: set[Address] = set()
        self._changed: list[Pair] = []
        self.pairs: list[Pair] = []
        self.statuses: list[int] = []  # of the known pages that were no use
        self.challenged = False
        self._wall: Wall | None = None  # that a known page led to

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

    async def are_all_gone(self) -> bool:
        await self._ask_known(1)
        await self._ask_known(0 if self.pairs else _DEAD_ENDS - 1)
        return not self.pairs and self.why_there_is_no_evidence()[0] is Diagnosis.GONE

    async def gather_more(self) -> bool:
        """For another attempt. False if there is nothing more to be had."""
        before = len(self.pairs)
        while self._has_more() and len(self.pairs) == before:
            await self._ask_known(max(1, before // 2) if self._is_slow else len(self._unasked))
        return len(self.pairs) > before

    def take_held_pages(self) -> None:
        """A held page that is also a known one needs no download."""
        paired = {pair.known.address for pair in self.pairs}
        for inspection in self._held():
            known = self._watch.known.get(inspection.address)
            if known and known.address not in paired and inspection.wall is not Wall.CHALLENGE:
                self._unasked = [page for page in self._unasked if page.address != known.address]
                paired.add(known.address)
                self._add(Pair(known, inspection.document))

    def _has_more(self) -> bool:
        return bool(self._unasked) and self._refetcher.left > 0

    def _speaks_to(self, chains: Signs) -> bool:
        """Whether each query has a pair with its value, as far as the known pages have any."""
        in_hand = {chain for pair in self.pairs for chain in pair.known.pattern}
        to_be_had = {chain for page in self._unasked for chain in page.pattern}
        return bool(self.pairs) and not (chains.keys() & to_be_had) - in_hand

    async def _look_for_a_second_layout(self) -> None:
        signs = set(self._signs.values())
        if not self.pairs or not (signs - {Sign.RUN, Sign.FIELD, Sign.SHRUNK} or self._watch.has_two_layouts):
            return
        if self._is_like_a_redesign():
            await gather([self._ask_known(_SECOND_LOOK - 1), self._ask_held(_SECOND_LOOK)])
        else:
            await self._ask_held(1)

    def _is_like_a_redesign(self) -> bool:
        watch = self._watch
        if watch.has_two_layouts:
            return True
        for inspection in self._held()[:1]:
            strangers = watch.markup.strangers(inspection.document)
            missing = [chain for chain, sign in inspection.signs.items() if sign in (Sign.MISSING, Sign.STRANGER)]
            shaped = [watch.baselines[chain] for chain in missing if watch.baselines[chain].is_rigid]
            return bool(strangers) and (len(missing) > 1 or any(b.resembles(s) for b in shaped for s in strangers))
        return False

    async def _cover_every_query(self) -> None:
        """Under two layouts, a download may come back in the old one and show nothing."""
        while self._refetcher.left > 0 and (uncovered := self._uncovered()):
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
        return self.shows_two_layouts and any(self._watch.markup.strangers(pair.document) for pair in self._changed)

    def _uncovered(self) -> set[Chain]:
        shown = self._changed if self._is_redesigned_at_random() else self.pairs
        wanted = {chain for page in self._watch.known for chain in page.pattern}
        enough = 1 if self._is_slow else 2
        return {chain for chain in wanted if sum(chain in pair.known.pattern for pair in shown) < enough}

    def _intact_pairs_with(self, chains: set[Chain]) -> list[KnownPage]:
        changed = {pair.known for pair in self._changed}
        return list({pair.known for pair in self.pairs if pair.known not in changed and pair.known.pattern & chains})

    async def _ask_known(self, count: int) -> None:
        count = max(0, min(count, self._refetcher.left))
        pages, self._unasked = self._unasked[:count], self._unasked[count:]
        downloads = await gather(self._refetcher.download(page.address, self._like) for page in pages)
        for known, download in zip(pages, downloads, strict=True):
            document = download.document
            if document and self._watch.reads_like_a_challenge(document):
                self.challenged = True
            elif document and not (download.redirected and self._is_another_page(known, document)):
                self._add(Pair(known, document))
            else:
                self._wall = (wall_of(document) if document else None) or self._wall
                self.statuses.append(404 if document else download.status)

    def _is_another_page(self, known: KnownPage, document: Document) -> bool:
        """A page that is gone often redirects to the home page, or to its successor."""
        text = document.page.text
        values = [value for cells in known.values.values() for value in filled(cells)[:1] if len(value) > 8]
        return sum(value in text for value in values) * 2 < len(values)

    async def _ask_held(self, count: int) -> None:
        """A held page that comes back healthy is the best evidence there is: the same values in both layouts."""
        watch = self._watch
        held = [page for page in self._held() if page.address not in self._seen_again][:count]
        self._seen_again.update(page.address for page in held)
        downloads = await gather(self._refetcher.download(page.address, self._like) for page in held)
        for inspection, download in zip(held, downloads, strict=True):
            if download.document is None or download.redirected:
                continue
            reading = watch.read(download.document)
            differs = any(reading.values.get(chain) != inspection.reading.values[chain] for chain in inspection.signs)
            if differs and not reading.repaired and not watch.suspect(download.document, reading):
                known = KnownPage.of(inspection.address, download.document.page, reading.values, time.time())
                self._add(Pair(known, inspection.document))

    def _add(self, pair: Pair) -> None:
        watch = self._watch
        now = watch.read(pair.document).values
        changes = [
            change_on_page(query, watch.baselines[query.chain], known, now[query.chain])
            for query in watch.checked
            if (known := pair.known.values.get(query.chain)) and query.chain not in watch.given_up
        ]
        self.pairs.append(pair)
        signs = self._signs.values()
        is_asked_about = Sign.DOUBT in signs or (
            Change.DRIFTED in changes and not {Sign.FIELD, Sign.LABEL, Sign.INVALID}.isdisjoint(signs)
        )
        if Change.LOST in changes or Change.ODD in changes or is_asked_about:
            self._changed.append(pair)

    def why_there_is_no_evidence(self) -> tuple[Diagnosis, str]:
        statuses = set(self.statuses)
        if self.challenged or statuses & REFUSALS:
            return Diagnosis.BLOCKED, "the site refused the known pages"
        if self._wall:
            return self._wall.diagnosis, f"the known pages redirect to {self._wall.description}"
        if statuses and statuses <= MISSING:
            return Diagnosis.GONE, "the known pages are gone"
        if not len(self._watch.known):
            return Diagnosis.UNKNOWN, "there is no known page"
        limits = "SELFHEAL_REPEAT_METHODS and the SELFHEAL_*_REQUESTS budgets"
        return Diagnosis.UNKNOWN, f"no known page with this value could be downloaded again, within {limits}"

    @property
    def shows_a_change(self) -> bool:
        return bool(self._changed)

    @property
    def shows_two_layouts(self) -> bool:
        return self._watch.has_two_layouts or 0 < len(self._changed) < len(self.pairs)

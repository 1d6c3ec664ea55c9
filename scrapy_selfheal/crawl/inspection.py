"""One response on its way through the check and its callback."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import replace
from enum import Enum
from typing import Any, NamedTuple

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Headers, Response

from ..detect.blanking import Blank
from ..detect.implied import implied_queries
from ..detect.walls import Wall
from ..detect.watch import Signs, Watch
from ..evidence.index import leaves_of
from ..evidence.known import MOST_ITEMS, Address, KnownPage, pattern_of
from ..healing.secrets import Secrets
from ..queries.keys import KeysRead, keys_read_by
from ..queries.page import Document, Page
from ..queries.query import spell
from ..queries.reading import Reading, Values
from ..queries.restoring import restored
from ..queries.visit import Visit
from .credentials import secrets_in
from .pages import address_of
from .trips import context_of, for_keeping, plain

_FIRST_PAGES = 10  # all of them are traced
_TRACE_EVERY = 100
_YOUNG = 1000  # pages; of later ones, a fifth as many are traced
_ITEMS_LEARNT_FROM = 5


class Fate(Enum):
    CHECK_AGAIN = "check again"
    PASS = "pass"
    REQUEUE = "requeue"


class Trip(NamedTuple):
    """What is remembered of a request. It holds neither that nor its response, which hold much more."""

    address: Address
    context: dict[str, Any]
    headers: Headers
    reply_headers: Headers

    def secrets(self, with_the_address: bool = True) -> Secrets:
        return secrets_in([self.headers, self.reply_headers], self.address if with_the_address else None)


class Inspection:
    def __init__(self, watch: Watch, request: Request, response: Response, page: Page, variant: str) -> None:
        self.watch = watch
        self.address = address_of(request, variant)
        self.trip = Trip(self.address, context_of(request), request.headers, response.headers)
        self.document = Document(page)
        self.reading: Reading
        self.signs: Signs = {}
        self.wall: Wall | None = None
        self.is_a_challenge = False  # as was proved
        self.is_a_real_page = False  # whatever it reads like
        self.blanks: list[Blank] = []
        self.uses_repairs = True
        self.leads_on_by_a_repair = False  # the pages that it links to might not be crawled without us
        self.own_links: set[str] = set()  # but for these
        self.fate = Fate.CHECK_AGAIN
        self.incidents = 0  # that have judged it
        self.judged_for: list[str] | None = None  # queries, on an earlier download of the page
        self.teaches = "cached" not in response.flags
        self.visit: Visit | None = None
        self.has_items = False
        self.callbacks_linked: set[str] = set()
        self._items: list[Mapping[str, Any]] = []
        self._keys: KeysRead
        self._text = page.text  # as the callback gets it

    @property
    def may_be_a_challenge(self) -> bool:
        return self.wall is Wall.CHALLENGE and not self.is_a_real_page

    @property
    def may_be_broken(self) -> bool:
        """In a way that has been given up on."""
        watch, values = self.watch, self.reading.values
        found = pattern_of(values)
        asked = [chain for chain in watch.given_up if chain in values]
        is_untraced = any(not watch.queries_for(name) for name in watch.given_up_fields)
        return is_untraced or any(chain not in found or watch.gives_odd(chain, self.reading) for chain in asked)

    def check(self) -> None:
        watch = self.watch
        self.reading = watch.read(self.document)
        self.signs = {} if self.fate is Fate.PASS else watch.suspect(self.document, self.reading, self.address)
        if self.judged_for and all(spell(chain) in self.judged_for for chain in self.signs):
            self.signs, self.fate = {}, Fate.PASS
        may_be_a_wall = self.signs or watch.given_up or watch.undecided or self.fate is Fate.PASS or not watch.checked
        values = self.reading.values
        is_empty = bool(values) and not any(any(map(any, cells)) for cells in values.values())
        is_bare = is_empty or (may_be_a_wall and watch.lacks_most(values))
        is_the_same_again = values == watch.challenge_values and not len(watch.known)
        self.wall = watch.wall_of(self.document) if is_bare or is_the_same_again else None
        is_known = self.may_be_a_challenge and watch.known.get(self.address)
        if self.wall and not is_known and watch.lets_a_wall_pass():
            self.signs, self.is_a_real_page = {}, True

    def admit(self, crawler: Crawler, request: Request) -> Visit:
        """Learns from the page, and prepares the run of its callback."""
        watch, reading = self.watch, self.reading
        self.teaches = self.teaches and not self.signs and not self.wall
        if self.teaches:
            watch.learn(reading, unusual=self.fate is Fate.PASS)
            if self.fate is Fate.PASS and not watch.given_up and not watch.undecided:
                watch.markup.learn(self.document)
        if reading.repaired and self.uses_repairs:
            watch.note_repaired(reading)
        watch.pages += 1
        every = _TRACE_EVERY if watch.pages < _YOUNG else _TRACE_EVERY * 5
        recording = watch.pages <= _FIRST_PAGES or watch.pages % every == 0 or self._is_wanted_as_evidence()
        if recording:
            self._keys = keys_read_by(request.callback or getattr(crawler.spider, "parse", None))
        module = crawler.spidercls.__module__
        self.visit = Visit(
            self.document,
            watch.repairs if self.uses_repairs else {},
            recording=recording and self.uses_repairs,
            spider_module=module,
            answers=reading.answers,
        )
        return self.visit

    def _is_wanted_as_evidence(self) -> bool:
        watch = self.watch
        return self.teaches and watch.known.wants(self.address, self.reading.values, time.time()) and watch.is_settled

    def as_the_spider_expects(self, response: Response) -> Response:
        if not self.uses_repairs or not any(chain[0].language == "json" for chain in self.watch.repairs):
            return response
        self._text = restored(self.document, self.watch.queries, self.watch.repairs)
        if self._text == self.document.page.text:
            return response
        return response.replace(body=self._text.encode(getattr(response, "encoding", "utf-8"), "xmlcharrefreplace"))

    def is_hollow(self, item: Mapping[str, Any]) -> bool:
        """Returns whether an item lacks its usual fields, holds nothing from an earlier page, and has no new status."""
        handed = {text for _, text in leaves_of(self.trip.context)} - {self.address.url}
        known = [item for page in self.watch.known for item in page.items]
        passed_on = (name for name, value in item.items() if any(text in handed for _, text in leaves_of(value)))
        is_begun = any(other[name] != item[name] for name in passed_on for other in known if name in other)
        texts = {name for name, value in item.items() if isinstance(value, str) and value not in self._text}
        usual = ([other[name] for other in known if name in other] + [item[name]] for name in texts)
        is_a_report = any(len(old) > 1 and old.count(old[0]) == len(old) and new != old[0] for *old, new in usual)
        return not is_begun and not is_a_report and self.watch.fills.is_hollow(item)

    def note_item(self, item: Mapping[str, Any]) -> None:
        self.has_items = True
        if self.visit and self.visit.recording and len(self._items) < MOST_ITEMS:
            self._items.append(plain(item))

    def finish(self) -> None:
        """After the callback has ended without an error."""
        watch, visit = self.watch, self.visit
        if self.is_a_challenge:
            return
        watch.fills.pages.note(self.has_items)
        if visit and visit.fault:
            raise visit.fault
        if not visit or not visit.recording:
            return
        items = self._items[:_ITEMS_LEARNT_FROM]
        asked = visit.asked
        if not any(chain[-1].language == "jmespath" for chain in asked):
            asked = asked | implied_queries(self._text, self._keys, items)
        if not (asked or watch.queries or items):
            return
        document = Document(self.document.page)  # the callback may have edited the first
        reading = watch.absorb(asked, document, items)
        values = reading.values
        watch.forget_unasked(asked, values)
        is_the_first_look = not self.reading.values and len(pattern_of(values)) * 2 <= len(values) + 1
        wall = watch.wall_of(document) if is_the_first_look or not len(watch.known) else None
        # With no healthy page to compare, a challenge may be what the callback is for. Not if it makes items of one.
        if wall is Wall.CHALLENGE and values and items and watch.fills.is_hollow(items[0]) and not len(watch.known):
            watch.challenge_values = values
            return
        if not self.teaches or watch.lacks_most(values) or (is_the_first_look and wall):
            return
        if not self.reading.values and watch.suspect(document, reading):  # it went unchecked, and ended after others
            return
        watch.learn(reading, values.keys() - self.reading.values.keys())
        if watch.is_settled and (pattern_of(values) or (items and not values)):
            if values:
                watch.markup.learn(document)
            if watch.known.wants(self.address, values, now := time.time()) and not watch.would_lose_evidence(
                self.address, values
            ):
                watch.known.offer(self._as_a_known_page(values, now))

    def _as_a_known_page(self, values: Values, now: float) -> KnownPage:
        secrets, page = self.trip.secrets(with_the_address=False), self.document.page
        values = {chain: secrets.remove_in(cells) for chain, cells in values.items()}
        known = KnownPage.of(self.address, replace(page, text=secrets.remove(page.text)), values, now)
        context = for_keeping(self.trip.context, self.trip.headers) | {"links": sorted(self.callbacks_linked)}
        return replace(known, items=secrets.remove_in(self._items), context=secrets.remove_in(context))

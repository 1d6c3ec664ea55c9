"""One response on its way through the check and its callback."""

from __future__ import annotations

import time
import weakref
from collections.abc import Collection, Mapping
from dataclasses import replace
from enum import Enum
from typing import Any

from scrapy import Request
from scrapy.http import Response

from ..detect.blocks import is_a_challenge
from ..detect.watch import Signs, Watch
from ..evidence.known import KnownPage
from ..healing.secrets import Secrets
from ..queries.page import Document, Page
from ..queries.reading import Reading
from ..queries.visit import Visit
from .credentials import secrets_of
from .pages import address_of

_FIRST_PAGES = 10  # all of them are traced, and then one in
_TRACE_EVERY = 100
_ITEMS_KEPT = 5


class Fate(Enum):
    CHECK_AGAIN = "check again"
    PASS = "pass"
    REQUEUE = "requeue"
    DROP = "drop"


class Inspection:
    def __init__(self, watch: Watch, request: Request, response: Response, page: Page) -> None:
        self._request = weakref.ref(request)
        self._reply_headers = response.headers
        self.watch = watch
        self.address = address_of(request)
        self.document = Document(page)
        self.reading = Reading()
        self.signs: Signs = {}
        self.is_challenge = False
        self.fate = Fate.CHECK_AGAIN
        self.incidents = 0  # that have judged it
        self.teaches = "cached" not in response.flags
        self.visit: Visit | None = None
        self._items: list[Mapping[str, Any]] = []

    def secrets(self, with_the_address: bool = True) -> Secrets:
        request = self._request()
        return secrets_of(request, self._reply_headers, with_the_address) if request else Secrets()

    def check(self) -> None:
        watch = self.watch
        self.reading = watch.read(self.document)
        self.signs = {} if self.fate is Fate.PASS else watch.suspect(self.document, self.reading)
        may_be_blocked = self.signs or watch.given_up or watch.undecided
        self.is_challenge = bool(
            may_be_blocked and watch.lacks_most(self.reading.values) and is_a_challenge(self.document)
        )

    def admit(self, spider_module: str, heals: bool) -> Visit:
        """Learns from the page, and prepares the run of its callback."""
        watch, values = self.watch, self.reading.values
        self.teaches = self.teaches and not self.signs
        if self.teaches:
            watch.learn(values, unusual=self.fate is Fate.PASS)
            if self.fate is Fate.PASS and not watch.given_up and not watch.undecided:
                watch.markup.learn(self.document)
        watch.note_repaired(self.reading)
        watch.pages += 1
        recording = watch.pages <= _FIRST_PAGES or watch.pages % _TRACE_EVERY == 0 or self._is_wanted_as_evidence()
        blanked = {chain: list[str]() for chain in watch.proved_wrong if heals and watch.gives_odd(chain, values)}
        self.visit = Visit(
            self.document, watch.repairs, recording=recording, given=blanked, spider_module=spider_module
        )
        return self.visit

    def _is_wanted_as_evidence(self) -> bool:
        watch, values = self.watch, self.reading.values
        return (
            bool(values) and self.teaches and watch.is_settled and watch.known.wants(self.address, values, time.time())
        )

    def note_item(self, item: Mapping[str, Any], lacks_required: bool) -> None:
        self.teaches = self.teaches and not lacks_required
        if self.visit and self.visit.recording and len(self._items) < _ITEMS_KEPT:
            self._items.append(dict(item))

    def finish(self) -> None:
        """After the callback has ended without an error."""
        watch, visit = self.watch, self.visit
        if visit and visit.fault:
            raise visit.fault
        if not visit or not visit.recording or not (visit.asked or watch.queries):
            return
        document = Document(self.document.page)  # the callback may have edited the first
        values = watch.absorb(visit.asked, document, self._items).values
        watch.forget_unasked(visit.asked, values)
        if not self.teaches or watch.lacks_most(values) or (not self.reading.values and is_a_challenge(document)):
            return
        watch.learn(values, values.keys() - self.reading.values.keys())
        if watch.is_settled and _any_filled(values.values()):
            watch.markup.learn(document)
            if watch.known.wants(self.address, values, now := time.time()):
                secrets = self.secrets(with_the_address=False)
                page = replace(document.page, text=secrets.remove(document.page.text))
                values = {chain: [[*map(secrets.remove, cell)] for cell in cells] for chain, cells in values.items()}
                watch.known.offer(KnownPage.of(self.address, page, values, now))


def _any_filled(results: Collection[list[list[str]]]) -> bool:
    return any(any(cell) for cells in results for cell in cells)

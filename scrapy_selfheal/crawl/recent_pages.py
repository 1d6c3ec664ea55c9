"""This module remembers the latest pages of a crawl, and keeps those whose items went out broken for `replay`."""

from __future__ import annotations

import logging
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import replace

from sqlalchemy import Connection

from ..detect.state import ScopeState
from ..healing.secrets import PageCleaner
from ..queries.page import Page
from ..store import kept
from .credentials import for_keeping
from .page_check import PageCheck, RequestRecord
from .profiles import Profiles
from .settings import Options

logger = logging.getLogger("scrapy_selfheal")

_REQUESTS_REMEMBERED = 2000
_IN_FLIGHT = 16  # pages whose items may not have been counted yet
_BATCH = 50


class RecentPages:
    """Recent pages are held as text, since Scrapy stalls if its responses are kept. Older ones leave a record."""

    def __init__(self, profiles: Profiles, options: Options) -> None:
        self._profiles = profiles
        self._options = options
        self._healthy: deque[tuple[ScopeState, Page]] = deque()
        self._bytes = 0
        self._requests = defaultdict[ScopeState, deque[RequestRecord]](lambda: deque(maxlen=_REQUESTS_REMEMBERED))
        self._unsaved: list[kept.KeptPage] = []
        self._cleaners: dict[ScopeState, PageCleaner] = {}
        self._is_full = False

    def note(self, page: PageCheck) -> None:
        """Notes a page that goes to its callback."""
        scope = page.scope
        if page.is_a_challenge:
            return
        if page.teaches and not (scope.states and scope.given_up):
            self.add_healthy(scope, page.document.page)
        if scope.open_incident and page.may_be_broken:
            self.keep(scope, scope.open_incident, page.record, page.document.page)
            return
        (requests := self._requests[scope]).append(page.record)
        if scope.pages % _IN_FLIGHT == 0:  # what lives long costs the garbage collector much more
            for _ in range(len(requests) - scope.longest_run - _IN_FLIGHT):
                requests.popleft()

    def add_healthy(self, scope: ScopeState, page: Page) -> None:
        self._healthy.append((scope, page))
        self._bytes += page.text.__sizeof__()
        while len(self._healthy) > self._options.ring_pages or self._bytes > self._options.ring_bytes:
            self._bytes -= self._healthy.popleft()[1].text.__sizeof__()

    def healthy(self, scope: ScopeState) -> list[Page]:
        return [page for its_scope, page in self._healthy if its_scope is scope]

    def keep_the_latest(
        self, scope: ScopeState, incident: str, count: int, differs: Callable[[Page], bool]
    ) -> list[str]:
        """Keeps the pages that went out before the break could be known, and returns their URLs."""
        records = list(self._requests[scope])[-count:] if count else []
        pages = {page.url: page for page in self.healthy(scope)}
        records = [r for r in records if r.address.url not in pages or differs(pages[r.address.url])]
        for record in records:
            self.keep(scope, incident, record, pages.get(record.address.url))
        return [record.address.url for record in records]

    def keep(self, scope: ScopeState, incident: str, record: RequestRecord, page: Page | None) -> None:
        """Keeps a request for `replay`, which downloads the page if its text isn't kept too."""
        page = None if record.is_provided else page  # only its provider can give it to the callback
        cleaner = self._cleaners[scope] = self._cleaners.get(scope) or PageCleaner(scope.profile.known)
        fields = cleaner.fields | scope.profile.fills.fields.keys()
        if page:
            page = replace(page, text=cleaner.removable_from(page.text, record.secrets(fields)).remove(page.text))
        context = for_keeping(record.context, record.headers, fields)
        self._unsaved.append(kept.KeptPage.of(incident, scope.profile.callback, record.address, context, page))
        if len(self._unsaved) >= _BATCH:
            self.save()

    def save(self) -> None:
        unsaved, self._unsaved = self._unsaved, []
        if unsaved:
            self._profiles.storage.put(self._save, self._profiles.spider_name, unsaved)

    def _save(self, db: Connection, spider: str, pages: list[kept.KeptPage]) -> None:
        if kept.save(db, spider, pages) and not self._is_full:
            self._is_full = True
            logger.warning("The store has no room to keep more pages, so `replay` will not make every item again.")

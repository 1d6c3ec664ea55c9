"""The blanker keeps values that are known to be wrong, or that rest on a broken query, out of the items."""

from __future__ import annotations

import logging
from collections import OrderedDict
from collections.abc import MutableMapping
from contextlib import suppress
from typing import Any
from urllib.parse import urljoin

from scrapy import Request
from scrapy.crawler import Crawler

from ..detect import blanking
from ..detect.blanking import Blank
from ..detect.diagnosis import Diagnosis
from ..detect.watch import Watch
from ..healing.outcome import Finding
from ..healing.report import FieldReport, where
from ..queries.query import Chain, Query
from .incident import Concern
from .incidents import Incidents
from .inspection import Inspection
from .memory import Memory

logger = logging.getLogger("scrapy_selfheal")

_MOST_REMEMBERED = 100_000  # addresses


class Blanker:
    def __init__(self, crawler: Crawler, memory: Memory, incidents: Incidents) -> None:
        self._stats = crawler.stats
        self._memory = memory
        self._incidents = incidents
        self._by_a_repair = OrderedDict[str, list[Blank]]()  # addresses, with the blanks of the page that linked there
        self._told: set[tuple[Watch, Chain]] = set()

    def prepare(self, page: Inspection, request: Request) -> None:
        """Decides what is blanked in the page's items, and whether its repairs answer."""
        watch, reading, waiting = page.watch, page.reading, self._by_a_repair
        inherited = waiting.get(request.meta.get("redirect_urls", (request.url,))[0]) if waiting else None
        came_by_a_repair = inherited is not None
        if page.is_a_challenge or (reading.repaired and blanking.is_another_sort_of_page(watch, reading)):
            page.uses_repairs = page.teaches = False
        elif reading.repaired or watch.given_up or came_by_a_repair:
            fields = self._memory.item_fields
            page.blanks = blanking.of_wrong_values(watch, page.document, reading, fields) + (inherited or [])
            if reading.repaired or came_by_a_repair:
                found = blanking.of_broken_queries(watch, page.document, reading, fields, came_by_a_repair)
                if isinstance(found, Query):
                    self._leave_unrepaired(page, found)
                else:
                    page.blanks += found
                    page.leads_on_by_a_repair = came_by_a_repair or any(map(watch.makes_requests, reading.repaired))
                    if page.leads_on_by_a_repair and not came_by_a_repair:
                        links = blanking.links_found_unaided(watch, reading)
                        with suppress(ValueError):  # a link that is no address
                            page.own_links = {urljoin(request.url, link) for link in links}

    def _leave_unrepaired(self, page: Inspection, broken: Query) -> None:
        page.uses_repairs = page.teaches = False
        self._stats.inc_value("selfheal/pages_left_unrepaired")
        watch, outcome = page.watch, "no repair answers on pages where it finds nothing"
        if broken.chain not in watch.given_up:
            self._escalate(page, watch, broken, f"it may be broken too, and decides what goes out, so {outcome}")
        elif self._is_news(watch, broken):
            message = "What the spider makes of an empty %s (%s) can't be told from a value, so %s."
            logger.warning(message, broken.name, where(broken, watch.queries), outcome)

    def note_request(self, page: Inspection, request: Request) -> None:
        if page.leads_on_by_a_repair and request.url not in page.own_links:
            # An item begun here may be finished by the next callback.
            self._by_a_repair[request.url] = [b for b in page.blanks if b.query.chain in page.watch.queries]
            if len(self._by_a_repair) > _MOST_REMEMBERED:
                self._by_a_repair.popitem(last=False)

    def apply(self, page: Inspection, item: MutableMapping[str, Any]) -> bool:
        """Blanks the item's fields, and returns whether it can be delivered."""
        for blank in page.blanks:
            if (names := blank.fields_of(item)) and blank.dead_in:  # any other cause has been escalated already
                evidence = (
                    f"it finds nothing on pages with new markup and may be broken, so {', '.join(names)} is blank"
                )
                self._escalate(page, blank.dead_in, blank.query, evidence)
            for name in names:
                try:
                    item[name] = [] if isinstance(item[name], list) else None
                except (AttributeError, TypeError, ValueError):  # a frozen or strictly typed item
                    return bool(blank.wrong)  # which would be there without us
                self._stats.inc_value("selfheal/values_blanked")
        return True

    def _escalate(self, page: Inspection, watch: Watch, query: Query, evidence: str) -> None:
        if self._is_news(watch, query):
            report = FieldReport.of(Finding(query, Diagnosis.UNKNOWN, evidence=evidence), watch.queries)
            self._incidents.raise_concern(watch, None, Concern(reports=[report], urls=[page.address.url]))
            self._incidents.start()

    def _is_news(self, watch: Watch, query: Query) -> bool:
        is_news = (watch, query.chain) not in self._told
        self._told.add((watch, query.chain))
        return is_news

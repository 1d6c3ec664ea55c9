"""The blanker keeps values that are known to be wrong, or that rest on a broken query, out of the items."""

from __future__ import annotations

import logging
from collections import OrderedDict
from collections.abc import MutableMapping
from contextlib import suppress
from typing import Any
from urllib.parse import urljoin

from scrapy import Request

from ..detect import blanking
from ..detect.blanking import Blank
from ..detect.diagnosis import Diagnosis
from ..detect.state import ScopeState
from ..healing.outcome import Finding
from ..healing.report import FieldReport, where
from ..queries.query import Chain, Query
from .incidents import Incidents
from .page_check import PageCheck
from .run_problem import RunProblem
from .services import Services

logger = logging.getLogger("scrapy_selfheal")

_MOST_REMEMBERED = 100_000  # addresses


class Blanker:
    """The blanker decides for each page what is blanked, and follows that on to the pages that it links to."""

    def __init__(self, services: Services, incidents: Incidents) -> None:
        self._stats = services.crawler.stats
        self._profiles = services.profiles
        self._incidents = incidents
        self._by_a_repair = OrderedDict[str, list[Blank]]()  # addresses, with the blanks of the page that linked there
        self._told: set[tuple[ScopeState, Chain]] = set()

    def prepare(self, page: PageCheck, request: Request) -> None:
        """Decides what is blanked in the page's items, and whether its repairs answer."""
        scope, reading, waiting = page.scope, page.reading, self._by_a_repair
        inherited = waiting.get(request.meta.get("redirect_urls", (request.url,))[0]) if waiting else None
        came_by_a_repair = inherited is not None
        if page.is_a_challenge or (reading.repaired and blanking.is_another_sort_of_page(scope, reading)):
            page.uses_repairs = page.teaches = False
        elif reading.repaired or (scope.states and scope.given_up) or came_by_a_repair:
            fields = self._profiles.item_fields
            page.blanks = blanking.of_wrong_values(scope, page.document, reading, fields)
            # Of what the page that linked here blanked, this page's own queries are judged afresh.
            page.blanks += [b for b in inherited or () if b.query is not scope.profile.queries.get(b.query.chain)]
            if reading.repaired or came_by_a_repair:
                found = blanking.of_broken_queries(scope, page.document, reading, fields, came_by_a_repair)
                if isinstance(found, Query):
                    self._leave_unrepaired(page, found)
                else:
                    page.blanks += found
                    page.leads_on_by_a_repair = came_by_a_repair or any(
                        map(scope.profile.makes_requests, reading.repaired)
                    )
                    if page.leads_on_by_a_repair and not came_by_a_repair:
                        links = blanking.links_found_unaided(scope.profile, reading)
                        with suppress(ValueError):  # a link that is no address
                            page.own_links = {urljoin(request.url, link) for link in links}

    def _leave_unrepaired(self, page: PageCheck, broken: Query) -> None:
        page.uses_repairs = page.teaches = False
        self._stats.inc_value("selfheal/pages_left_unrepaired")
        scope, outcome = page.scope, "no repair answers on pages where it finds nothing"
        if not scope.is_given_up(broken.chain):
            self._escalate(page, scope, broken, f"it may be broken too, and decides what goes out, so {outcome}")
        elif self._is_news(scope, broken):
            message = "What the spider makes of an empty %s (%s) can't be told from a value, so %s."
            logger.warning(message, broken.name, where(broken, scope.profile.queries), outcome)

    def note_request(self, page: PageCheck, request: Request) -> None:
        if page.leads_on_by_a_repair and request.url not in page.own_links:
            # An item begun here may be finished by the next callback.
            self._by_a_repair[request.url] = [b for b in page.blanks if b.query.chain in page.scope.profile.queries]
            if len(self._by_a_repair) > _MOST_REMEMBERED:
                self._by_a_repair.popitem(last=False)

    def apply(self, page: PageCheck, item: MutableMapping[str, Any]) -> bool:
        """Blanks the item's fields, and returns whether it can be delivered."""
        for blank in page.blanks:
            if (names := blank.fields_of(item)) and blank.dead_in:  # any other cause has been escalated already
                evidence = (
                    f"it finds nothing on pages with new markup and may be broken, so {', '.join(names)} is blank"
                )
                blank.dead_in.profile.doubt(blank.query.chain)
                self._escalate(page, blank.dead_in, blank.query, evidence)
            for name in names:
                try:
                    item[name] = [] if isinstance(item[name], list) else None
                except (AttributeError, TypeError, ValueError):  # a frozen or strictly typed item
                    return bool(blank.wrong)  # which would be there without us
                self._stats.inc_value("selfheal/values_blanked")
        return True

    def _escalate(self, page: PageCheck, scope: ScopeState, query: Query, evidence: str) -> None:
        if self._is_news(scope, query):
            report = FieldReport.of(Finding(query, Diagnosis.LAYOUT, evidence=evidence), scope.profile.queries)
            self._incidents.look_into(scope, RunProblem(reports=[report], urls=[page.address.url]))

    def _is_news(self, scope: ScopeState, query: Query) -> bool:
        is_news = (scope, query.chain) not in self._told
        self._told.add((scope, query.chain))
        return is_news

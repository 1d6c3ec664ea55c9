"""Observe mode: says what would have been held."""

from __future__ import annotations

import logging
from collections import Counter

from ..detect.watch import Watch
from ..healing.report import where
from .inspection import Inspection

logger = logging.getLogger("scrapy_selfheal")


class Observer:
    def __init__(self) -> None:
        self._suspect: Counter[tuple[Watch, str]] = Counter()

    def note(self, page: Inspection) -> None:
        watch = page.watch
        for chain, sign in page.signs.items():
            query = watch.queries[chain]
            self._suspect[watch, query.name] += 1
            if self._suspect[watch, query.name] == 1:
                place = where(query, watch.queries)
                logger.warning("Would hold %s: the query for %s (%s) %s.", page.address.url, query.name, place, sign)

    def sum_up(self) -> None:
        for (watch, name), count in self._suspect.items():
            logger.info("Observed: %s was suspect on %d of %d pages of %s.", name, count, watch.pages, watch.callback)

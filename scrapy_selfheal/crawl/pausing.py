"""Pauses the engine for an incident, and keeps that time off the user's clocks."""

from __future__ import annotations

import time

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest

from .private import put_the_clocks_back


class Pause:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._was_paused = False  # by someone else
        self._ticked = self._began = time.monotonic()  # the crawl, as if it had never paused
        crawler.signals.connect(self._opened, signals.spider_opened)

    def _opened(self) -> None:
        self._began = time.monotonic()

    def begin(self) -> None:
        self._was_paused = self._crawler.engine.paused
        self._crawler.engine.pause()
        self._ticked = time.monotonic()

    def tick(self) -> float:
        """Call often while it lasts. Gives the seconds since the last call."""
        seconds, self._ticked = (now := time.monotonic()) - self._ticked, now
        self._began += seconds
        put_the_clocks_back(self._crawler, seconds, now - self._began)
        return seconds

    def end(self) -> None:
        if not self._was_paused:
            self._crawler.engine.unpause()

    def wake_the_engine(self) -> None:
        """Unpausing only clears a flag. Offering a request makes the engine look at it, even if that is refused."""

        def refuse() -> None:
            raise IgnoreRequest

        crawler = self._crawler
        if crawler.engine.running:
            crawler.signals.connect(refuse, signals.request_scheduled)
            try:
                crawler.engine.crawl(Request("data:,", dont_filter=True))
            finally:
                crawler.signals.disconnect(refuse, signals.request_scheduled)

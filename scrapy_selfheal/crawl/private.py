"""Every use of Scrapy's private names."""

from __future__ import annotations

from scrapy import Request
from scrapy.crawler import Crawler


def is_unscheduled(crawler: Crawler, request: Request) -> bool:
    """Whether some code awaits this download itself, so that it has no callback and must never be held."""
    return request in crawler.engine.downloader.middleware._unscheduled_requests

"""Downloads a page again, the way the spider would, within a budget."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http.request import NO_CALLBACK

from ..evidence.known import Address
from ..queries.page import Document
from .pages import page_of
from .settings import Options

_OF_ONE_DOWNLOAD = ("redirect_", "retry_times", "download_latency", "_", "handle_httpstatus", "selfheal_")
_OF_ONE_REQUEST = ("Content-Type", "Content-Length", "If-None-Match", "If-Modified-Since", "Range")
_CREDENTIALS = ("Authorization", "Cookie")


@dataclass(frozen=True)
class Download:
    document: Document | None
    status: int = 0  # 0 if there was no response
    redirected: bool = False


class Refetcher:
    def __init__(self, crawler: Crawler, options: Options) -> None:
        self._crawler = crawler
        self._options = options
        settings = crawler.settings
        self.is_slow = settings.getfloat("DOWNLOAD_DELAY") > 0 or settings.getbool("AUTOTHROTTLE_ENABLED")
        self.in_this_crawl = 0
        self.in_this_incident = 0

    @property
    def left(self) -> int:
        options = self._options
        return min(options.incident_requests - self.in_this_incident, options.crawl_requests - self.in_this_crawl)

    def may_repeat(self, address: Address) -> bool:
        return address.method in self._options.repeat_methods

    async def download(self, address: Address, like: Request, exploring: bool = False) -> Download:
        """Borrows the headers and meta of `like`, a request of the spider's own. `exploring` obeys allowed_domains."""
        if self.left <= 0 or not self.may_repeat(address):
            return Download(None)
        self._spend(1)
        meta: dict[str, Any] = {k: v for k, v in like.meta.items() if not str(k).startswith(_OF_ONE_DOWNLOAD)}
        meta |= {"dont_cache": True, "max_retry_times": 0, "redirect_ttl": 3}
        if exploring:
            meta.pop("allow_offsite", None)
        headers = like.headers.copy()
        is_same_origin = urlsplit(address.url)[:2] == urlsplit(like.url)[:2]
        for name in _OF_ONE_REQUEST if is_same_origin else (*_OF_ONE_REQUEST, *_CREDENTIALS):
            headers.pop(name, None)
        if address.content_type:
            headers["Content-Type"] = address.content_type
        request = Request(
            address.url, NO_CALLBACK, address.method, headers, address.body, meta=meta, dont_filter=not exploring
        )
        try:
            response = await self._crawler.engine.download_async(request)
        except Exception:  # Scrapy's stats and the user's middlewares have seen it
            return Download(None)
        self._spend(len(response.request.meta.get("redirect_urls", ())) if response.request else 0)
        page = page_of(response, self._options.max_page_bytes)
        return Download(Document(page) if page else None, response.status, response.url != address.url)

    def _spend(self, requests: int) -> None:
        self.in_this_crawl += requests
        self.in_this_incident += requests
        self._crawler.stats.inc_value("selfheal/refetched", requests)

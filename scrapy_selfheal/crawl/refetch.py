"""Downloads a page again, the way the spider would, within a budget."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK

from ..evidence.known import Address
from ..queries.page import Document
from .browser import without_the_page
from .pages import page_of
from .private import download_delay, fetch, waits_out_a_delay
from .settings import Options
from .variants import Variants

_OF_ONE_DOWNLOAD = ("redirect_", "retry_times", "download_latency", "_", "handle_httpstatus", "selfheal_")
_OF_ONE_REQUEST = ("Content-Type", "Content-Length", "If-None-Match", "If-Modified-Since", "Range")
_CREDENTIALS = ("Authorization", "Cookie")
_MOST_HOPS = 4
_DEEPEST = 3
_SLOW = 0.1  # seconds of delay between downloads


@dataclass(frozen=True)
class Download:
    document: Document | None
    status: int = 0  # 0 if there was no response
    redirected: bool = False


class Refetcher:
    def __init__(self, crawler: Crawler, options: Options, variants: Variants) -> None:
        self._variants = variants
        self._crawler = crawler
        self._options = options
        self._in_flight = 0
        self.in_this_crawl = 0
        self.in_this_incident = 0

    @property
    def left(self) -> int:
        options = self._options
        return min(options.incident_requests - self.in_this_incident, options.crawl_requests - self.in_this_crawl)

    @property
    def waits_its_turn(self) -> bool:
        return self._in_flight > 0 and waits_out_a_delay(self._crawler)

    def is_slow(self, like: Request) -> bool:
        return download_delay(self._crawler, like) >= _SLOW

    def may_repeat(self, address: Address) -> bool:
        return self.is_of_this_crawl(address) and address.method in self._options.repeat_methods

    def is_of_this_crawl(self, address: Address) -> bool:
        """Returns whether this crawl makes requests with the same headers, cookies and arguments."""
        return not address.variant or self._variants.choices(address.variant) is not None

    async def download(self, address: Address, like: Request, exploring: bool = False) -> Download:
        """Borrows the headers and meta of `like`, a request of the spider's own. `exploring` obeys allowed_domains."""
        if self.left <= 0 or not self.may_repeat(address):
            return Download(None)
        result: Request | Response = self._request(address, like, exploring)
        self._in_flight += 1
        try:
            for _ in range(_MOST_HOPS):
                if isinstance(result, Request) and self.left > 0:
                    self._spend()
                    result = await fetch(self._crawler, result)
        except Exception:  # the user's middlewares have seen it
            return Download(None)
        finally:
            self._in_flight -= 1
        if isinstance(result, Request):
            return Download(None)
        page = page_of(result, self._options.max_page_bytes)
        return Download(Document(page) if page else None, result.status, result.url != address.url)

    def _request(self, address: Address, like: Request, exploring: bool) -> Request:
        meta = {name: value for name, value in like.meta.items() if not str(name).startswith(_OF_ONE_DOWNLOAD)}
        meta = _copied(without_the_page(meta)) | {"dont_cache": True, "dont_retry": True}
        # One page that hangs must leave time to ask others.
        patience = max(self._options.deadline / 6, like.meta.get("download_latency", 0) * 5, 1)
        meta["download_timeout"] = min(meta.get("download_timeout") or patience, patience)
        if exploring:
            meta.pop("allow_offsite", None)
        headers = like.headers.copy()
        cookies = like.cookies
        if choices := self._variants.choices(address.variant):
            for chosen in self._variants.header_names:
                headers.pop(chosen, None)
            headers.update(choices.headers)
            meta.pop("cookiejar", None)
            cookies, meta = (
                choices.cookies,
                meta | ({} if choices.cookiejar is None else {"cookiejar": choices.cookiejar}),
            )
        is_same_origin = urlsplit(address.url)[:2] == urlsplit(like.url)[:2]
        for name in _OF_ONE_REQUEST if is_same_origin else (*_OF_ONE_REQUEST, *_CREDENTIALS):
            headers.pop(name, None)
        if address.content_type:
            headers["Content-Type"] = address.content_type
        url, method, body = address.url, address.method, address.body
        return Request(
            url,
            NO_CALLBACK,
            method,
            headers,
            body,
            cookies if is_same_origin else None,
            meta=meta,
            dont_filter=not exploring,
        )

    def _spend(self) -> None:
        self.in_this_crawl += 1
        self.in_this_incident += 1
        self._crawler.stats.inc_value("selfheal/refetched")


def _copied(value: Any, depth: int = 0) -> Any:
    """Middlewares write into the dicts in a request's meta, and those of a held request are its callback's."""
    if type(value) is not dict or depth > _DEEPEST:
        return value
    return {name: _copied(member, depth + 1) for name, member in value.items()}

"""This module makes our own downloads, and keeps the rules that make us a good guest on a site.

We repeat only what the spider has asked for, with that site's own headers, through the project's middlewares.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Headers, Response
from scrapy.http.request import NO_CALLBACK

from ..evidence.known_pages import Address
from ..healing.secrets import MASK, is_secret_name
from ..queries.page import Document
from . import scrapy_compat
from .credentials import is_a_session_cookie
from .requests import OUR_DOWNLOAD, page_of, site_of, without_the_browser_page
from .settings import Options
from .variants import Variants
from .waiting import sleep

_OF_ONE_DOWNLOAD = ("redirect_", "retry_times", "download_latency", "handle_httpstatus", "selfheal_", "allow_offsite")
_OF_ONE_REQUEST = ("Content-Type", "Content-Length", "If-None-Match", "If-Modified-Since", "Range")
_MOST_HOPS = 4
_DEEPEST = 3
_SLOW = 0.1  # seconds of delay between downloads
_SHARE_OF_THE_DEADLINE = 1 / 6  # for one download, so that a page that hangs leaves time to ask others


@dataclass(frozen=True)
class Download:
    """A download is what came of one address: a document, or only a status, or nothing."""

    document: Document | None
    status: int = 0  # 0 if there was no response
    redirected: bool = False
    is_of_another_site: bool = False


class DownloadRules:
    """The rules say what a crawl may download for us and when, over all its incidents."""

    def __init__(
        self, crawler: Crawler, options: Options, variants: Variants, moves_a_cursor: Callable[[Address], bool]
    ) -> None:
        self.crawler = crawler
        self.options = options
        self.variants = variants
        self._moves_a_cursor = moves_a_cursor
        self._not_before: dict[str, float] = {}  # by site
        is_offline = all(map(crawler.settings.getbool, ("HTTPCACHE_ENABLED", "HTTPCACHE_IGNORE_MISSING")))
        self.left = 0 if is_offline else options.crawl_requests
        crawler.signals.connect(_keep_only_session_cookies, signals.response_downloaded)

    def is_of_this_crawl(self, address: Address) -> bool:
        """Returns whether this crawl makes requests with the same headers, cookies and arguments."""
        return not address.variant or self.variants.choices(address.variant) is not None

    def may_repeat(self, address: Address) -> bool:
        is_allowed = address.method in self.options.repeat_methods and self.is_of_this_crawl(address)
        return is_allowed and not self._moves_a_cursor(address) and MASK not in address.url  # as a new fixture's may be

    def note_retry_after(self, request: Request, response: Response) -> None:
        text = (response.headers.get("Retry-After") or b"").decode("latin-1").strip()
        with suppress(ValueError, OverflowError):
            seconds = float(text) if text.isdecimal() else parsedate_to_datetime(text).timestamp() - time.time()
            site = site_of(request)
            self._not_before[site] = max(self._not_before.get(site, 0), time.monotonic() + seconds)

    def seconds_to_wait(self, request: Request) -> float:
        return self._not_before.get(site_of(request), 0) - time.monotonic()


class Downloads:
    """These are the downloads of one incident. They borrow the headers and meta of a request to the same site."""

    def __init__(self, rules: DownloadRules, template_request: Request | None, deadline: Callable[[], float]) -> None:
        self._rules = rules
        self._crawler = rules.crawler
        self._template = template_request
        self._deadline = deadline
        self._in_flight: list[Request] = []
        self.count = 0
        self.may_repeat = rules.may_repeat

    @property
    def left(self) -> int:
        return min(self._rules.options.incident_requests - self.count, self._rules.left)

    @property
    def waits_out_a_delay(self) -> bool:
        return any(scrapy_compat.waits_out_a_delay(self._crawler, request) for request in self._in_flight)

    @property
    def are_costly(self) -> bool:
        """This is true where each download takes long or is paid for."""
        template = self._template
        is_slow = template is not None and scrapy_compat.download_delay(self._crawler, template) >= _SLOW
        return is_slow or (template is not None and scrapy_compat.is_paid_for(template))

    async def repeat(self, address: Address) -> Download:
        """Downloads again what the spider has asked for."""
        return await self._download(self._request_for(address)) if self.may_repeat(address) else Download(None)

    async def fetch_anonymously(self, url: str) -> Download:
        """Downloads a site's robots.txt, what its sitemap lists or a row's own page, with no cookie or credential."""
        return await self._download(self._as_a_stranger(self._request_for(Address(url))))

    async def _download(self, first: Request) -> Download:
        request, settings = first, self._crawler.settings
        retries = settings.getint("RETRY_TIMES") * settings.getbool("RETRY_ENABLED")
        retried = {int(status) for status in settings.getlist("RETRY_HTTP_CODES")}
        download = Download(None)
        for _ in range(_MOST_HOPS):
            if not await self._wait_for_the_site(request) or (result := await self._fetch(request)) is None:
                break
            if isinstance(result, Request):
                request = result if site_of(result) == site_of(first) else self._as_a_stranger(result)
                continue
            page = page_of(result, self._rules.options.max_page_bytes)
            where = result.url != first.url, site_of(request) != site_of(first)
            download = Download(Document(page) if page else None, result.status, *where)
            if result.status >= 400:
                self._rules.note_retry_after(request, result)
            if result.status not in retried or not retries:
                break
            request, retries = request.copy(), retries - 1
        return download

    async def _wait_for_the_site(self, request: Request) -> bool:
        """Obeys `Retry-After`, and returns whether there is still time and budget for the request."""
        while self.left > 0 and (seconds := self._rules.seconds_to_wait(request)) > 0:
            if time.monotonic() + seconds * 2 > self._deadline():
                return False
            await sleep(seconds)
        return self.left > 0

    async def _fetch(self, request: Request) -> Response | Request | None:
        self.count += 1
        self._rules.left -= 1
        self._crawler.stats.inc_value("selfheal/refetched")
        self._in_flight.append(request)
        try:
            return await scrapy_compat.fetch(self._crawler, request)
        except Exception:  # the project's middlewares have seen it
            return None
        finally:
            self._in_flight.remove(request)

    def _request_for(self, address: Address) -> Request:
        """Copies the template as a retry would, so that a middleware that chose its proxy may choose again."""
        template, variants = self._template or Request(address.url), self._rules.variants
        meta = {name: value for name, value in template.meta.items() if not str(name).startswith(_OF_ONE_DOWNLOAD)}
        # Retries are made above, since Scrapy's own would not wait for `Retry-After`.
        meta = _copied(without_the_browser_page(meta)) | {"dont_cache": True, "dont_retry": True, OUR_DOWNLOAD: True}
        longest = self._rules.options.deadline * _SHARE_OF_THE_DEADLINE
        patience = max(longest, template.meta.get("download_latency", 0) * 5, 1)
        meta["download_timeout"] = min(meta.get("download_timeout") or patience, patience)
        headers, cookies = template.headers.copy(), template.cookies
        if choices := variants.choices(address.variant):
            for chosen in variants.header_names:
                headers.pop(chosen, None)
            headers.update(choices.headers)
            cookies = choices.cookies
            meta.pop("cookiejar", None)
            meta |= {} if choices.cookiejar is None else {"cookiejar": choices.cookiejar}
        for name in _OF_ONE_REQUEST:
            headers.pop(name, None)
        if address.content_type:
            headers["Content-Type"] = address.content_type
        if urlsplit(address.url)[:2] != urlsplit(template.url)[:2]:
            headers, cookies = _without_credentials(headers), {}
        url, method, body = address.url, address.method, address.body
        # The spider has asked for this address, so the offsite filter lets it by.
        return Request(url, NO_CALLBACK, method, headers, body, cookies, meta=meta, dont_filter=True)

    def _as_a_stranger(self, request: Request) -> Request:
        """Returns the request as one for an address that the spider never asked for."""
        meta = {name: value for name, value in request.meta.items() if name not in ("http_user", "http_pass")}
        meta["dont_merge_cookies"] = True
        headers, defaults = _without_credentials(request.headers), self._rules.variants.defaults
        headers.pop("Referer", None)  # an address may have a key in it
        headers.update(dict.fromkeys(defaults.keys() - _without_credentials(defaults).keys()))  # or they come back
        return request.replace(headers=headers, cookies={}, meta=meta, dont_filter=False)


def _keep_only_session_cookies(response: Response, request: Request) -> None:
    """Keeps what a download of ours sets, such as the product last viewed, out of the spider's cookie jar.

    A session's token does go in, since the site may no longer take the one before it.
    """
    if request.meta.get(OUR_DOWNLOAD) and (cookies := response.headers.getlist("Set-Cookie")):
        pairs = (line.decode("latin-1").partition(";")[0].partition("=") for line in cookies)
        kept = [
            line
            for line, (name, _, value) in zip(cookies, pairs, strict=True)
            if is_a_session_cookie(name, value, request.url)
        ]
        response.headers["Set-Cookie"] = kept


def _without_credentials(headers: Headers) -> Headers:
    own = {name: lines for name, lines in headers.items() if name != b"Cookie"}
    is_of_the_site = {name for name in own if is_secret_name(name.decode("latin-1")) and not name.startswith(b"Proxy")}
    return Headers({name: lines for name, lines in own.items() if name not in is_of_the_site})


def _copied(value: Any, depth: int = 0) -> Any:
    """Copies nested containers, since middlewares write into those in meta, and a held request's are its callback's."""
    if type(value) not in (dict, list, set) or depth > _DEEPEST:
        return value
    if type(value) is not dict:
        return type(value)(_copied(member, depth + 1) for member in value)
    return {name: _copied(member, depth + 1) for name, member in value.items()}

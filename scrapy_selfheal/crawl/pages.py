"""Scrapy's requests and responses, as the pure layers see them."""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable
from functools import cache

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, JsonResponse, Response, TextResponse, XmlResponse
from scrapy.utils.httpobj import urlparse_cached

from ..evidence.known import Address
from ..queries.page import Format, Page

_FORMATS: dict[type, Format] = {HtmlResponse: "html", XmlResponse: "xml", JsonResponse: "json"}


def page_of(response: Response, max_bytes: int) -> Page | None:
    """None for a response that isn't ours to look at: an error, or a binary, empty or huge body."""
    if not isinstance(response, TextResponse) or not 200 <= response.status < 300:
        return None
    if not 0 < len(response.body) <= max_bytes:
        return None
    format = _format_of(type(response))  # type: ignore[arg-type]
    if format is None and b"\0" in response.body[:1024]:  # Scrapy takes some binary files for text
        return None
    return Page(response.url, response.text, format)


@cache
def _format_of(kind: type) -> Format | None:
    return next((format for base, format in _FORMATS.items() if issubclass(kind, base)), None)


def is_expected_status(crawler: Crawler, request: Request, status: int) -> bool:
    """Whether the spider asks for responses with it. No spider expects to be rate-limited."""
    listed = request.meta.get("handle_httpstatus_list") or getattr(crawler.spider, "handle_httpstatus_list", ())
    return status != 429 and (status in listed or status in crawler.settings.getlist("HTTPERROR_ALLOWED_CODES"))


def address_of(request: Request, variant: str = "") -> Address:
    content_type = request.headers.get(b"Content-Type") if request.body else None
    return Address(request.url, request.method, request.body, (content_type or b"").decode("latin-1"), variant)


def site_of(request: Request) -> str:
    return urlparse_cached(request).netloc.rpartition("@")[2].lower().removeprefix("www.")


def callback_of(request: Request) -> str:
    name = getattr(request.callback, "__name__", None) or getattr(
        getattr(request.callback, "func", None), "__name__", "parse"
    )
    is_a_rule = name == "_callback" and "rule" in request.meta  # CrawlSpider sends every rule through one method
    return f"rule {request.meta['rule']}" if is_a_rule else name


class Ring:
    """The latest healthy pages. Holds text, since Scrapy stalls if its responses are kept."""

    def __init__(self, most_pages: int, most_bytes: int) -> None:
        self._pages: deque[tuple[Hashable, Page]] = deque()
        self._most_pages = most_pages
        self._most_bytes = most_bytes
        self._bytes = 0

    def add(self, owner: Hashable, page: Page) -> None:
        self._pages.append((owner, page))
        self._bytes += page.text.__sizeof__()
        while len(self._pages) > self._most_pages or self._bytes > self._most_bytes:
            self._bytes -= self._pages.popleft()[1].text.__sizeof__()

    def of(self, owner: Hashable) -> list[Page]:
        return [page for its_owner, page in self._pages if its_owner is owner]

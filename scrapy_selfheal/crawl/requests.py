"""This module turns Scrapy's requests and responses into plain data, and stored data back into requests."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from copy import copy
from functools import cache
from pkgutil import resolve_name
from typing import Any

from itemadapter import ItemAdapter, is_item
from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response, TextResponse, XmlResponse
from scrapy.utils.httpobj import urlparse_cached

from ..evidence.known_pages import Address
from ..queries.page import Format, Page
from .scrapy_compat import JsonResponse

# These are keys of a request's meta.
OUR_DOWNLOAD = "selfheal_download"
JUDGED_FOR = "selfheal_passes"  # the queries that an earlier download of the page was judged for
TURNED_BACK = "selfheal_requeued"  # how often it got a challenge page, and was scheduled again
UNFILTERED = "selfheal_unfiltered"  # it has `dont_filter` only to get back into the scheduler
BROWSER_PAGE = "playwright_page"
_PAGE_METHODS = "playwright_page_methods"
_OF_THE_ENGINE = (
    *("download_", "redirect_", "retry_", "proxy", "_", "selfheal_"),
    *("cookiejar", "depth", "is_start_request"),
)

RESPONSES: dict[Format | None, type[TextResponse]] = {
    "html": HtmlResponse,
    "xml": XmlResponse,
    "json": JsonResponse,
    None: TextResponse,
}
_SCALARS = frozenset({str, int, float, bool, type(None)})
_DEEPEST = 8
_ITEM_CLASS = "selfheal item class"
_PAGE_METHOD = "selfheal page method"
_PAGE_METHOD_CLASS = "scrapy_playwright.page:PageMethod"


def page_of(response: Response, max_bytes: int) -> Page | None:
    """Returns None for a response that isn't ours to look at: an error, or a binary, empty or huge body."""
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
    return next(format for format, base in RESPONSES.items() if issubclass(kind, base))


def is_expected_status(crawler: Crawler, request: Request, status: int) -> bool:
    """Returns whether the spider asks for responses with it. No spider expects to be rate-limited."""
    listed = request.meta.get("handle_httpstatus_list") or getattr(crawler.spider, "handle_httpstatus_list", ())
    takes_all = request.meta.get("handle_httpstatus_all") or crawler.settings.getbool("HTTPERROR_ALLOW_ALL")
    is_named = status in listed or status in crawler.settings.getlist("HTTPERROR_ALLOWED_CODES")
    return status != 429 and (is_named or (bool(takes_all) and status < 500))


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


# What a callback is passed, as data.


def plain(value: Any, tagged: bool = False, depth: int = 0) -> Any:
    """Returns the value as JSON would have it. With `tagged`, items and page methods can be made again from that."""
    if type(value) in _SCALARS:
        return value
    if depth < _DEEPEST and isinstance(value, list | tuple | set):
        return [plain(entry, tagged, depth + 1) for entry in value]
    if tagged and type(value).__name__ == "PageMethod":
        return _page_method_data(value)
    if depth < _DEEPEST and (isinstance(value, Mapping) or is_item(value)):
        fields = value if isinstance(value, Mapping) else ItemAdapter(value)
        data = {str(name): plain(entry, tagged, depth + 1) for name, entry in fields.items()}
        kind = type(value)
        is_tagged = tagged and is_item(value) and not isinstance(value, dict)
        return data | {_ITEM_CLASS: f"{kind.__module__}:{kind.__qualname__}"} if is_tagged else data
    return str(value)


def context_of(cb_kwargs: dict[str, Any], meta: dict[str, Any]) -> dict[str, Any]:
    """Returns a copy of what a callback is passed. Take it before the callback, which may change that."""
    if _SCALARS.issuperset(map(type, (*cb_kwargs.values(), *meta.values()))):
        return {"cb_kwargs": cb_kwargs.copy(), "meta": meta.copy()}
    return {"cb_kwargs": plain(cb_kwargs, True), "meta": plain(own_meta(meta), True)}


def own_meta(meta: dict[str, Any]) -> dict[str, Any]:
    """Returns what the spider put into the meta, without what belongs to one download."""
    return {n: value for n, value in meta.items() if not str(n).startswith(_OF_THE_ENGINE) and n != BROWSER_PAGE}


def request_for(spider: Spider, callback: str, address: Address, context: Mapping[str, Any]) -> Request:
    """Makes a stored request again. It raises LookupError if the spider no longer has the callback."""
    method = getattr(spider, "_callback" if callback.startswith("rule ") else callback, None)
    if not callable(method):
        raise LookupError(f"the spider has no callback {callback!r}")
    headers = dict(context.get("headers", {})) | ({"Content-Type": address.content_type} if address.body else {})
    meta = _revived(own_meta(context.get("meta", {})), spider) | {"dont_cache": True}
    if methods := meta.get(_PAGE_METHODS):  # one that wasn't stored as data is text, or None
        meta[_PAGE_METHODS] = _each(methods, lambda own: _skipped() if isinstance(own, str | None) else own)
    cb_kwargs = _revived(context.get("cb_kwargs", {}), spider)
    return Request(
        address.url, method, address.method, headers, address.body, meta=meta, dont_filter=True, cb_kwargs=cb_kwargs
    )


def _revived(value: Any, spider: Spider) -> Any:
    if isinstance(value, list):
        return [_revived(entry, spider) for entry in value]
    if not isinstance(value, dict):
        return value
    if _PAGE_METHOD in value:
        return _page_method(value, spider)
    fields = {name: _revived(entry, spider) for name, entry in value.items() if name != _ITEM_CLASS}
    kind = resolve_name(value[_ITEM_CLASS]) if _ITEM_CLASS in value else dict
    return kind(**fields) if ItemAdapter.is_item_class(kind) else fields


# What scrapy-playwright keeps in the meta, and that can't be shared.


def without_the_browser_page(meta: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the meta for a download of ours, which is rendered alike in a page that is closed afterwards."""
    # Other browser plugins name these keys as scrapy-playwright does, with a prefix of their own.
    asked = [name for name in meta if str(name).endswith("_include_page")]
    left_out = {BROWSER_PAGE, *asked, *(name.replace("_include_page", "_page") for name in asked)}
    own = {name: value for name, value in meta.items() if name not in left_out}
    if methods := own.get(_PAGE_METHODS):  # each is given its result
        own[_PAGE_METHODS] = _each(methods, copy)
    return own


def needs_the_browser(context: Mapping[str, Any]) -> bool:
    """Returns whether a stored request's callback got more than markup: the browser's page, or a method's result."""
    meta = context.get("meta", {})
    methods = meta.get(_PAGE_METHODS) or ()
    listed = methods.values() if isinstance(methods, dict) else methods
    return bool(meta.get("playwright_include_page")) or any(isinstance(m, dict) and m.get("has_result") for m in listed)


def _each(methods: Any, change: Callable[[Any], Any]) -> Any:
    """Keeps each one's name or position, by which the callback finds its result."""
    return (
        {name: change(own) for name, own in methods.items()} if isinstance(methods, dict) else [*map(change, methods)]
    )


def _page_method_data(own: Any) -> dict[str, Any]:
    if not isinstance(name := own.method, str):
        name = f"{getattr(name, '__module__', '')}:{getattr(name, '__name__', '')}"
    has_result = isinstance(own.result, str | bytes | int | float | list | dict)
    return {_PAGE_METHOD: name, "args": plain(own.args), "kwargs": plain(own.kwargs), "has_result": has_result}


def _page_method(data: dict[str, Any], spider: Spider) -> Any:
    """A stored name is only ever looked up in the spider's own package."""
    module, is_a_function, method = data[_PAGE_METHOD].rpartition(":")
    if is_a_function:
        is_own = module.partition(".")[0] == type(spider).__module__.partition(".")[0]
        owners = (sys.modules.get(module), spider) if is_own else ()
        found = (getattr(owner, method, None) for owner in owners)
        method = next((own for own in found if getattr(own, "__module__", None) == module), None)
    return resolve_name(_PAGE_METHOD_CLASS)(method, *data["args"], **data["kwargs"]) if method else _skipped()


def _skipped() -> Any:
    """Returns a page method that does nothing, in the place of one that can't be made again."""
    return resolve_name(_PAGE_METHOD_CLASS)("wait_for_timeout", 0)


async def close_the_browser_page(request: Request) -> bool:
    """Closes it and returns True, if there is one. Held requests would otherwise leave none for the evidence."""
    page = request.meta.get(BROWSER_PAGE)
    if page is None or not request.meta.get("playwright_include_page"):
        return False
    await page.close()
    return True

"""This module has every difference between Scrapy's versions, and every name that it or a neighbour keeps private."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from types import SimpleNamespace
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.stats import DownloaderStats
from scrapy.extensions.closespider import CloseSpider
from scrapy.http import JsonResponse as JsonResponse
from scrapy.http import Response
from scrapy.settings import BaseSettings
from scrapy.statscollectors import StatsCollector
from scrapy.utils.asyncio import call_later as call_later
from scrapy.utils.asyncio import create_looping_call as create_looping_call
from scrapy.utils.asyncio import is_asyncio_available as is_asyncio_available
from scrapy.utils.defer import deferred_from_coro, maybe_deferred_to_future

_fetching: ContextVar[list[Request] | None] = ContextVar("selfheal_fetching", default=None)


def add_component(settings: BaseSettings, name: str, component: type, priority: int) -> None:
    """Adds it, unless the user lists it already."""
    settings.setdefault_in_component_priority_dict(name, component, priority)


def is_running(crawler: Crawler) -> bool:
    return crawler.engine.running


def close_with_an_error(crawler: Crawler, reason: str) -> None:
    close = crawler.engine.close_spider_async
    error = {"error": True} if "error" in inspect.signature(close).parameters else {}
    deferred_from_coro(close(reason=reason, **error))  # type: ignore[arg-type]


def stand_before_the_scheduler(
    crawler: Crawler,
    next_request: Callable[[Callable[[], Request | None]], Request | None],
    has_more: Callable[[], bool],
    before_closing: Callable[[], object],
) -> None:
    """Has the engine ask these functions first. `next_request` is given the scheduler's own."""
    assert crawler.engine._slot
    scheduler: Any = crawler.engine._slot.scheduler
    has_pending, close = scheduler.has_pending_requests, getattr(scheduler, "close", lambda _: None)

    def close_after_us(reason: str) -> Any:
        before_closing()
        return close(reason)

    scheduler.next_request = partial(next_request, scheduler.next_request)
    scheduler.has_pending_requests = lambda: has_more() or has_pending()
    scheduler.close = close_after_us


def put_back(crawler: Crawler, request: Request) -> None:
    """Gives the scheduler a request that it had before, so that no `request_scheduled` handler sees it twice."""
    assert crawler.engine._slot
    crawler.engine._slot.scheduler.enqueue_request(request)


def wake_the_engine(crawler: Crawler) -> None:
    """Has the engine look for requests now. Unpausing it only clears a flag."""
    if (slot := crawler.engine._slot) and is_running(crawler):
        slot.nextcall.schedule()


def widen_the_downloader(crawler: Crawler, by: int) -> None:
    if by and crawler.engine.downloader.total_concurrency:  # 0 is no limit
        crawler.engine.downloader.total_concurrency += by


def is_busy_with_others(crawler: Crawler, is_paused: Callable[[Request], bool]) -> bool:
    slot = crawler.engine._slot
    return slot is not None and not all(map(is_paused, slot.inprogress))


def spidermon_of(crawler: Crawler) -> Any:
    module = sys.modules.get("spidermon.contrib.scrapy.extensions")
    return crawler.get_extension(module.Spidermon) if module else None


def poet_injector(crawler: Crawler) -> Any:
    module = sys.modules.get("scrapy_poet.downloadermiddlewares")
    middleware = crawler.get_downloader_middleware(module.InjectionMiddleware) if module else None
    return middleware.injector if middleware else None


def is_a_dummy(response: Response) -> bool:
    """Returns whether scrapy-poet has skipped the download, since a provider gets the callback what it needs."""
    return type(response).__name__ == "DummyResponse"


def is_paid_for(request: Request) -> bool:
    """Returns whether a request that has been downloaded went through Zyte API."""
    return str(request.meta.get("download_slot")).startswith("zyte-api@")


@contextmanager
def _outside_the_paid_limit(crawler: Crawler, request: Request) -> Iterator[None]:
    """Keeps a download of ours from using up ZYTE_API_MAX_REQUESTS."""
    module = sys.modules.get("scrapy_zyte_api")
    middleware = crawler.get_downloader_middleware(module.ScrapyZyteAPIDownloaderMiddleware) if module else None
    if not middleware or not middleware._max_requests:
        yield
        return
    middleware._max_requests += 1
    try:
        yield
    finally:
        middleware._max_requests -= not is_paid_for(request)


def spider_arguments(crawler: Crawler) -> dict[str, Any]:
    """Returns what the crawl was started with, which Scrapy keeps nowhere. Call it while the extensions are built."""
    frame = inspect.currentframe()
    while frame and not (frame.f_code.co_name in ("crawl", "crawl_async") and frame.f_locals.get("self") is crawler):
        frame = frame.f_back
    return dict(frame.f_locals.get("kwargs", {})) if frame else {}


class _StatsOfTheSpider:
    """Stands in for the stats of Scrapy's middleware, or of a subclass of it, and leaves our downloads out."""

    def __init__(self, stats: StatsCollector) -> None:
        self.real = stats
        self.downloads = 0  # of ours, under way

    def __getattr__(self, name: str) -> Any:
        return getattr(self.real, name)

    def inc_value(self, *args: Any, **kwargs: Any) -> None:
        if not _fetching.get():
            self.real.inc_value(*args, **kwargs)


@contextmanager
def _uncounted(crawler: Crawler) -> Iterator[None]:
    counter: Any = crawler.get_downloader_middleware(DownloaderStats) or SimpleNamespace(stats=None)
    if not isinstance(counter.stats, _StatsOfTheSpider):
        counter.stats = _StatsOfTheSpider(counter.stats)
    stand_in = counter.stats
    stand_in.downloads += 1
    try:
        yield
    finally:
        stand_in.downloads -= 1
        if not stand_in.downloads:
            counter.stats = stand_in.real


async def fetch(crawler: Crawler, request: Request) -> Response | Request:
    """Downloads as the engine does, but with no `response_received` signal and no stats for limits to count."""
    token = _fetching.set(ours := [request])
    with _uncounted(crawler), _outside_the_paid_limit(crawler, request):
        try:
            download = crawler.engine.downloader.fetch(request)
        finally:
            _fetching.reset(token)
        try:
            return await maybe_deferred_to_future(download)
        finally:
            ours.clear()  # tasks that it started have inherited the list


def _slot_of(crawler: Crawler, request: Request) -> Any:
    downloader = crawler.engine.downloader
    return downloader.slots.get(downloader.get_slot_key(request))


def download_delay(crawler: Crawler, request: Request) -> float:
    """Returns the delay of the request's slot just now, whatever has set it."""
    return float(slot.delay if (slot := _slot_of(crawler, request)) else crawler.settings.getfloat("DOWNLOAD_DELAY"))


def waits_out_a_delay(crawler: Crawler, request: Request) -> bool:
    return bool((slot := _slot_of(crawler, request)) and slot.queue and slot.latercall)


def is_in_progress(crawler: Crawler, request: Request) -> bool:
    slot = crawler.engine._slot
    return slot is not None and request in slot.inprogress


def downloads_in_flight(crawler: Crawler) -> int:
    return len(crawler.engine.downloader.active)


def put_the_clocks_back(crawler: Crawler, seconds: float, running_for: float) -> None:
    """Keeps a pause from counting towards time limits and periodic monitors. `running_for` leaves pauses out."""
    assert crawler.spider
    if limits := crawler.get_extension(CloseSpider):
        limits.items_in_period = 1
        if limits.task and (left := crawler.settings.getfloat("CLOSESPIDER_TIMEOUT") - running_for) > 0:
            limits.task.cancel()
            limits.close_on["timeout"] = left
            limits.spider_opened(crawler.spider)
    spidermon = spidermon_of(crawler)
    for timer in spidermon.periodic_tasks.get(crawler.spider, ()) if spidermon else ():
        if timer.call:
            timer.call.delay(seconds)
            timer.starttime += seconds

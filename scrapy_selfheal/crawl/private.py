"""Every use of a name that Scrapy or Spidermon keeps private, or leaves undocumented."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import SimpleNamespace
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.stats import DownloaderStats
from scrapy.extensions.closespider import CloseSpider
from scrapy.http import Response
from scrapy.statscollectors import StatsCollector
from scrapy.utils.defer import maybe_deferred_to_future
from spidermon.contrib.scrapy.extensions import Spidermon

_fetching: ContextVar[list[Request] | None] = ContextVar("selfheal_fetching", default=None)


def note_scheduled(crawler: Crawler, note: Callable[[Request], object]) -> None:
    """Passes on each request that leaves the scheduler. Any other is awaited by some code, and must never be held."""
    slot = crawler.engine._slot
    assert slot
    scheduler: Any = slot.scheduler
    original = scheduler.next_request

    def next_request() -> Request | None:
        request: Request | None = original()
        if request is not None:
            note(request)
        return request

    scheduler.next_request = next_request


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
    """As the engine downloads, but with no `response_received` signal and no stats for limits and monitors to count."""
    token = _fetching.set(ours := [request])
    with _uncounted(crawler):
        try:
            download = crawler.engine.downloader.fetch(request)
        finally:
            _fetching.reset(token)
        try:
            return await maybe_deferred_to_future(download)
        finally:
            ours.clear()  # tasks that it started have inherited the list


def download_delay(crawler: Crawler, request: Request) -> float:
    """That of the request's slot just now, whatever has set it."""
    downloader = crawler.engine.downloader
    slot = downloader.slots.get(downloader.get_slot_key(request))
    return slot.delay if slot else crawler.settings.getfloat("DOWNLOAD_DELAY")


def waits_out_a_delay(crawler: Crawler) -> bool:
    return any(slot.queue and slot.latercall for slot in crawler.engine.downloader.slots.values())


def is_in_progress(crawler: Crawler, request: Request) -> bool:
    slot = crawler.engine._slot
    return slot is not None and request in slot.inprogress


def downloads_in_flight(crawler: Crawler) -> int:
    return len(crawler.engine.downloader.active)


def put_the_clocks_back(crawler: Crawler, seconds: float, running_for: float) -> None:
    """So that a pause counts towards no time limit and no periodic monitor. `running_for` leaves pauses out."""
    assert crawler.spider
    if limits := crawler.get_extension(CloseSpider):
        limits.items_in_period = 1
        if limits.task and (left := crawler.settings.getfloat("CLOSESPIDER_TIMEOUT") - running_for) > 0:
            limits.task.cancel()
            limits.close_on["timeout"] = left
            limits.spider_opened(crawler.spider)
    spidermon = crawler.get_extension(Spidermon)
    for timer in spidermon.periodic_tasks.get(crawler.spider, ()) if spidermon else ():
        if timer.call:
            timer.call.delay(seconds)
            timer.starttime += seconds

"""This module has every difference between Scrapy's versions, and every name that it or a neighbour keeps private."""

from __future__ import annotations

import inspect
import sys
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from functools import partial
from importlib.util import find_spec
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeVar

import scrapy.crawler
import scrapy.http
from scrapy import Request, Spider
from scrapy.crawler import Crawler, CrawlerProcess
from scrapy.downloadermiddlewares.stats import DownloaderStats
from scrapy.exceptions import IgnoreRequest
from scrapy.extensions.closespider import CloseSpider
from scrapy.http import Response
from scrapy.settings import BaseSettings, Settings
from scrapy.statscollectors import StatsCollector
from scrapy.utils.defer import deferred_from_coro, maybe_deferred_to_future
from scrapy.utils.misc import load_object
from scrapy.utils.spider import iterate_spider_output
from twisted.internet import defer

T = TypeVar("T")

HAS_ASYNC_START = hasattr(Spider, "start")  # from 2.13
_HAS_COMPONENT_GETTERS = hasattr(Crawler, "get_extension")  # from 2.12

if TYPE_CHECKING or find_spec("scrapy.utils.asyncio"):  # from 2.14
    from scrapy.utils.asyncio import call_later as call_later
    from scrapy.utils.asyncio import create_looping_call as create_looping_call
    from scrapy.utils.asyncio import is_asyncio_available as is_asyncio_available
else:
    from scrapy.utils.reactor import is_asyncio_reactor_installed
    from twisted.internet.task import LoopingCall

    create_looping_call, is_asyncio_available = LoopingCall, is_asyncio_reactor_installed

    def call_later(delay: float, function: Callable[..., object], *args: Any) -> Any:
        from twisted.internet import reactor

        return reactor.callLater(delay, function, *args)


if TYPE_CHECKING or hasattr(scrapy.http, "JsonResponse"):  # from 2.12
    from scrapy.http import JsonResponse as JsonResponse
else:

    class JsonResponse(scrapy.http.TextResponse):
        """This class serves a stored JSON page where Scrapy has no class for one."""


def add_component(settings: BaseSettings, name: str, component: type, priority: int) -> None:
    """Adds it, unless the user lists it already."""
    components = settings.getdict(name)
    if component not in map(load_object, components):
        settings.set(name, components | {component: priority}, settings.getpriority(name) or 0)


def get_extension(crawler: Crawler, kind: type[T]) -> T | None:
    return crawler.get_extension(kind) if _HAS_COMPONENT_GETTERS else _first(kind, crawler.extensions)


def _get_downloader_middleware(crawler: Crawler, kind: type) -> Any:
    if _HAS_COMPONENT_GETTERS:
        return crawler.get_downloader_middleware(kind)
    return _first(kind, crawler.engine.downloader.middleware)


def _first(kind: type[T], manager: Any) -> T | None:
    return next((component for component in manager.middlewares if isinstance(component, kind)), None)


def get_spider_loader(settings: BaseSettings) -> Any:
    return load_object(settings["SPIDER_LOADER_CLASS"]).from_settings(settings.frozencopy())


async def start_of(spider: Any) -> AsyncIterator[Any]:
    """Yields what the spider starts with, from the method that this Scrapy would call."""
    if HAS_ASYNC_START:
        async for output in spider.start():
            yield output
    else:
        for output in spider.start_requests():
            yield output


def process_for(settings: Settings) -> Any:
    """Returns the kind of process that the `scrapy` command would make. The async one is from 2.14."""
    is_of_asyncio = "asyncio" in str(settings["TWISTED_REACTOR"]) and not settings.getbool("FORCE_CRAWLER_PROCESS")
    is_async = is_of_asyncio or not settings.getbool("TWISTED_REACTOR_ENABLED", True)
    return (getattr(scrapy.crawler, "AsyncCrawlerProcess", CrawlerProcess) if is_async else CrawlerProcess)(settings)


def ignores_start_requests(spider: Any) -> bool:
    """Returns whether the spider starts only by a method that this Scrapy no longer calls."""
    is_dropped = HAS_ASYNC_START and not hasattr(Spider, "start_requests")
    return is_dropped and hasattr(spider, "start_requests") and type(spider).start is Spider.start


def _engine_slot(crawler: Crawler) -> Any:
    engine: Any = crawler.engine
    return engine._slot if HAS_ASYNC_START else engine.slot


def is_running(crawler: Crawler) -> bool:
    """Returns False from the moment that the spider begins to close."""
    slot = _engine_slot(crawler)
    return crawler.engine.running and slot is not None and not slot.closing


def close_with_an_error(crawler: Crawler, reason: str) -> None:
    """Closes the spider before its first request. Call it on `engine_started`."""
    engine: Any = crawler.engine
    close = getattr(engine, "close_spider_async", None)
    if close and "error" in inspect.signature(close).parameters:
        deferred_from_coro(close(reason=reason, error=True))
        return
    engine.pause()

    def close_once_running() -> None:  # an older engine can't be stopped while it starts
        if not engine.running:
            call_later(0.01, close_once_running)
        else:
            deferred_from_coro(close(reason=reason) if close else engine.close_spider(crawler.spider, reason))

    close_once_running()


def count_the_start_as_failed(crawler: Crawler) -> None:
    """Some versions, such as 2.14, exit with 1 after an error at the start only if the crawler has no spider."""
    crawler.spider = None


def keep_twisted_quiet_about(kind: type[Exception]) -> None:
    """`scrapy crawl` may leave the error of a failed start in a Deferred, which Twisted prints with its traceback."""
    log: Any = defer.log
    emit, heading = log.observer, list[Any]()

    def observe(event: dict[str, Any]) -> None:
        if event.get("log_format") == "Unhandled error in Deferred:":  # the next event says which
            heading.append(event)
            return
        events, heading[:] = [*heading, event], []
        if not ((failure := event.get("log_failure")) and failure.check(kind)):
            for each in events:
                emit(each)

    log.observer = observe


def keep_from_idling(crawler: Crawler, until: defer.Deferred[None]) -> None:
    """Does for `start_requests` what an unfinished `start` does: the spider stays open, and hears of no idling."""
    slot = _engine_slot(crawler)
    slot.close_if_idle = False

    def let_it_idle(_: object) -> None:
        slot.close_if_idle = True
        wake_the_engine(crawler)

    until.addBoth(let_it_idle)


def carry_the_context_to_callbacks(crawler: Crawler, enter: Callable[[Response], object]) -> bool:
    """Has `enter` called before each callback, if this Scrapy calls those outside the spider middlewares' context.

    It returns whether that is so. Call it while the spider middlewares are built.
    """
    if HAS_ASYNC_START:
        return False

    def call(callback: Callable[..., Any], response: Response, /, **kwargs: Any) -> Any:
        enter(response)
        return iterate_spider_output(callback(response, **kwargs))  # a coroutine takes its context here

    def call_spider(original: Callable[..., Any], result: Any, request: Request, spider: Any) -> Any:
        owner = getattr(result, "request", None) or request
        callback = (own := owner.callback) or spider._parse
        if not isinstance(result, Response) or inspect.isgeneratorfunction(callback):  # which runs when it is read
            return original(result, request, spider)
        owner.callback = lambda response, /, **kwargs: copy_context().run(call, callback, response, **kwargs)
        try:
            return original(result, request, spider)  # it takes the callback now, and calls it from a timer
        finally:
            owner.callback = own

    def wrap() -> None:
        scraper: Any = crawler.engine.scraper
        scraper.call_spider = partial(call_spider, scraper.call_spider)

    crawler.signals.connect(wrap, scrapy.signals.spider_opened, weak=False)
    return True


def stand_before_the_scheduler(
    crawler: Crawler,
    next_request: Callable[[Callable[[], Request | None]], Request | None],
    has_more: Callable[[], bool],
    before_closing: Callable[[], object],
) -> None:
    """Has the engine ask these functions first. `next_request` is given the scheduler's own."""
    scheduler = _engine_slot(crawler).scheduler
    has_pending, close = scheduler.has_pending_requests, getattr(scheduler, "close", lambda _: None)

    def close_after_us(reason: str) -> Any:
        before_closing()
        return close(reason)

    scheduler.next_request = partial(next_request, scheduler.next_request)
    scheduler.has_pending_requests = lambda: has_more() or has_pending()
    scheduler.close = close_after_us
    if not HAS_ASYNC_START:
        _keep_start_requests_lazy(crawler, lambda: has_more() and has_pending())


def _keep_start_requests_lazy(crawler: Crawler, is_withholding: Callable[[], bool]) -> None:
    """An older engine reads `start_requests` whenever it gets no request, so a long pause would read them all."""
    engine: Any = crawler.engine
    slot, needs_backout, next_request = engine.slot, engine._needs_backout, engine.slot.scheduler.next_request
    was_refused = False

    def noting_a_refusal() -> Any:
        nonlocal was_refused
        request = next_request()
        was_refused = request is None and slot.start_requests is not None and is_withholding()
        return request

    def backing_out_once() -> bool:
        nonlocal was_refused
        must, was_refused = was_refused or needs_backout(), False
        return bool(must)

    slot.scheduler.next_request, engine._needs_backout = noting_a_refusal, backing_out_once


def put_back(crawler: Crawler, request: Request) -> None:
    """Gives the scheduler a request that it had before, so that no `request_scheduled` handler sees it twice."""
    _engine_slot(crawler).scheduler.enqueue_request(request)


def wake_the_engine(crawler: Crawler) -> None:
    """Has the engine look for requests now. Unpausing it only clears a flag."""
    if is_running(crawler):
        _engine_slot(crawler).nextcall.schedule()


def widen_the_downloader(crawler: Crawler, by: int) -> None:
    if by and crawler.engine.downloader.total_concurrency:  # 0 is no limit
        crawler.engine.downloader.total_concurrency += by


def is_busy_with_others(crawler: Crawler, is_paused: Callable[[Request], bool]) -> bool:
    slot = _engine_slot(crawler)
    return slot is not None and not all(map(is_paused, slot.inprogress))


def spidermon_of(crawler: Crawler) -> Any:
    module = sys.modules.get("spidermon.contrib.scrapy.extensions")
    return get_extension(crawler, module.Spidermon) if module else None


def poet_injector(crawler: Crawler) -> Any:
    module = sys.modules.get("scrapy_poet.downloadermiddlewares")
    middleware = _get_downloader_middleware(crawler, module.InjectionMiddleware) if module else None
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
    middleware = _get_downloader_middleware(crawler, module.ScrapyZyteAPIDownloaderMiddleware) if module else None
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
        self.ours: list[Request] = []  # under way

    def __getattr__(self, name: str) -> Any:
        return getattr(self.real, name)

    def inc_value(self, *args: Any, **kwargs: Any) -> None:
        # Only the caller knows which request is counted: a context variable is lost on the way before Scrapy 2.14.
        if sys._getframe(1).f_locals.get("request") not in self.ours:
            self.real.inc_value(*args, **kwargs)


@contextmanager
def _uncounted(crawler: Crawler, request: Request) -> Iterator[None]:
    counter = _get_downloader_middleware(crawler, DownloaderStats) or SimpleNamespace(stats=None)
    if not isinstance(counter.stats, _StatsOfTheSpider):
        counter.stats = _StatsOfTheSpider(counter.stats)
    stand_in = counter.stats
    stand_in.ours.append(request)
    try:
        yield
    finally:
        stand_in.ours.remove(request)
        if not stand_in.ours:
            counter.stats = stand_in.real


async def fetch(crawler: Crawler, request: Request) -> Response | Request:
    """Downloads as the engine does, but with no `response_received` signal and no stats for limits to count."""
    if _is_offsite_for_the_spider_middleware(crawler, request):
        raise IgnoreRequest
    download: Any = crawler.engine.downloader.fetch
    spider = () if hasattr(crawler.engine, "download_async") else (crawler.spider,)  # deprecated from 2.14
    with _uncounted(crawler, request), _outside_the_paid_limit(crawler, request):
        result: Response | Request = await maybe_deferred_to_future(download(request, *spider))
        return result


def _is_offsite_for_the_spider_middleware(crawler: Crawler, request: Request) -> bool:
    """Before Scrapy 2.11.2 the offsite filter is a spider middleware, which our downloads don't pass."""
    module = sys.modules.get("scrapy.spidermiddlewares.offsite")
    offsite = _first(module.OffsiteMiddleware, crawler.engine.scraper.spidermw) if module else None
    return bool(offsite and not request.dont_filter and not offsite.should_follow(request, crawler.spider))


def _slot_of(crawler: Crawler, request: Request) -> Any:
    downloader: Any = crawler.engine.downloader
    is_public = hasattr(downloader, "get_slot_key")  # from 2.12
    return downloader.slots.get(
        downloader.get_slot_key(request) if is_public else downloader._get_slot_key(request, None)
    )


def download_delay(crawler: Crawler, request: Request) -> float:
    """Returns the delay of the request's slot just now, whatever has set it."""
    return float(slot.delay if (slot := _slot_of(crawler, request)) else crawler.settings.getfloat("DOWNLOAD_DELAY"))


def waits_out_a_delay(crawler: Crawler, request: Request) -> bool:
    return bool((slot := _slot_of(crawler, request)) and slot.queue and slot.latercall)


def is_in_progress(crawler: Crawler, request: Request) -> bool:
    slot = _engine_slot(crawler)
    return slot is not None and request in slot.inprogress


def downloads_in_flight(crawler: Crawler) -> int:
    return len(crawler.engine.downloader.active)


def put_the_clocks_back(crawler: Crawler, seconds: float, running_for: float) -> None:
    """Keeps a pause from counting towards time limits and periodic monitors. `running_for` leaves pauses out."""
    assert crawler.spider
    if limits := get_extension(crawler, CloseSpider):
        limits.items_in_period = 1
        left = crawler.settings.getfloat("CLOSESPIDER_TIMEOUT") - running_for
        if left > 0 and (timeout := getattr(limits, "task", None)) and is_running(crawler):
            timeout.cancel()
            limits.close_on["timeout"] = left
            limits.spider_opened(crawler.spider)
    spidermon = spidermon_of(crawler)
    for timer in spidermon.periodic_tasks.get(crawler.spider, ()) if spidermon else ():
        if timer.call:
            timer.call.delay(seconds)
            timer.starttime += seconds

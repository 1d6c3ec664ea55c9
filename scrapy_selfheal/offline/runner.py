"""This module runs single pages through the user's downloader middlewares and callbacks, following no links."""

from __future__ import annotations

import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from copy import copy
from dataclasses import dataclass, field
from itertools import count
from typing import TYPE_CHECKING, Any, Self, TypeVar

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response, TextResponse
from scrapy.settings import BaseSettings, default_settings
from scrapy.utils.misc import arg_to_iter
from twisted.python.failure import Failure

from ..crawl.middlewares import Arrival, PageWatcher, add_middlewares
from ..crawl.page_check import RequestRecord
from ..crawl.profiles import Profiles
from ..crawl.requests import RESPONSES, address_of, context_of, needs_the_browser, page_of, plain
from ..crawl.scrapy_compat import (
    HAS_ASYNC_START,
    add_component,
    get_extension,
    is_busy_with_others,
    is_running,
    keep_from_idling,
    start_of,
)
from ..crawl.settings import Options
from ..crawl.storage import Storage
from ..crawl.waiting import Event, start
from ..detect.profile import Profile
from ..evidence.known_pages import Address
from ..queries import tracing
from ..queries.page import Document, Node, Page
from ..queries.query import Chain
from ..queries.restoring import restored
from ..queries.visit import Visit

if TYPE_CHECKING:
    from scrapy.crawler import CrawlerProcessBase

T = TypeVar("T")

_TICKET = "selfheal_ticket"
_STOPPED = "the spider stopped before the work was done; see its log"
_LOOK_EVERY = 1.0  # seconds
_NEXT_TO_THE_DOWNLOADER = 10_000
_MONITORS = ("SPIDER_OPEN", "SPIDER_CLOSE", "ENGINE_STOP", "PERIODIC")
# Nothing here may touch a real crawl's queue, cache, feeds, histories or monitors.
_APART: dict[str, Any] = {
    "SELFHEAL_MODE": "off",
    "JOBDIR": None,
    "FEED_URI": None,
    "STATS_CLASS": default_settings.STATS_CLASS,
    "STATSMAILER_RCPTS": [],
    "HTTPCACHE_ENABLED": False,
    "SCRAPY_POET_CACHE": False,
    "DELTAFETCH_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
    "TELNETCONSOLE_ENABLED": False,
    "SCHEDULER": default_settings.SCHEDULER,
    "DUPEFILTER_CLASS": default_settings.DUPEFILTER_CLASS,
    **{f"CLOSESPIDER_{limit}": 0 for limit in ("TIMEOUT", "TIMEOUT_NO_ITEM", "PAGECOUNT", "ITEMCOUNT", "ERRORCOUNT")},
    **{f"SPIDERMON_{kind}_{monitors}": {} for kind in _MONITORS for monitors in ("MONITORS", "EXPRESSION_MONITORS")},
}


@dataclass(eq=False)
class PageRun:
    """A page run is one page's way through its callback, and what came of it."""

    profile: Profile | None = None  # whose repairs are in force
    page: Page | None = None  # served in place of a download
    given: Mapping[Chain, list[Node]] = field(default_factory=dict)
    delivers: Callable[[Any], bool] = lambda _: False  # which items go on to the pipelines
    items: list[dict[str, Any]] = field(default_factory=list)
    requests: list[Request] = field(default_factory=list)
    status: int = 0
    error: str = ""
    raised: bool = False  # the error is the callback's
    visit: Visit | None = None
    done: Event = field(default_factory=Event)
    response: Response | None = None  # as it was downloaded; if it is given, it is served in place of a download
    change: Callable[[str], str] | None = None  # made to the page's text before the callback gets it
    address: Address | None = None  # the last that was asked for, after any redirect
    can_be_rerun: bool = True  # the response is all that the callback got
    errback: Callable[[Failure], Any] | None = None  # the spider's own

    def __post_init__(self) -> None:
        self.is_stored = self.page is not None


class Runner(PageWatcher):
    """This extension runs the pages that it is given, and notes what the callbacks make of them."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__()
        self.crawler = crawler
        self.options: Options
        self.own_start: Callable[[], AsyncIterator[Any]]
        self.profiles: Profiles
        self.arguments: Mapping[str, str] = {}
        self.may_download = True
        self.keeps_responses = False
        self.secrets: set[str] = set()  # that its requests were sent or answered with
        self.side_downloads: dict[Address, Response] = {}  # those that a callback or a component waited for
        self._page_runs: dict[int, PageRun] = {}
        self._tickets = count()
        crawler.signals.connect(self._failed_in_the_callback, signals.spider_error)
        tracing.install()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def do(self, work: Callable[[Runner], Awaitable[T]], options: Options, own_start: Any) -> T:
        self.options, self.own_start = options, own_start
        self.profiles = Profiles(self.crawler, options, Storage(options, self.fault))
        try:
            await self.profiles.open()
            return await work(self)
        finally:
            await self.profiles.storage.close()

    @property
    def spider(self) -> Spider:
        assert self.crawler.spider
        return self.crawler.spider

    async def run(self, request: Request, run: PageRun) -> PageRun:
        self._page_runs[ticket := next(self._tickets)] = run
        meta = request.meta | {_TICKET: ticket} | ({"dont_obey_robotstxt": True} if run.page or run.response else {})
        run.errback = request.errback
        self.crawler.engine.crawl(request.replace(meta=meta, errback=self._failed, dont_filter=True))
        idle = 0
        while not run.done.is_set:
            await run.done.wait(_LOOK_EVERY)
            idle = 0 if run.done.is_set or is_busy_with_others(self.crawler, lambda _: False) else idle + 1
            if idle > 1 and not is_running(self.crawler):
                raise InterruptedError(_STOPPED)
            if idle > 1:  # no signal tells of a request or an error that one of the project's components swallows
                run.error = "the project's own components dropped it"
                break
        del self._page_runs[ticket]
        return run

    def run_of(self, request: Request | None) -> PageRun | None:
        return self._page_runs.get(request.meta.get(_TICKET, -1)) if request else None

    def _failed(self, failure: Failure) -> None:
        if run := self.run_of(getattr(failure, "request", None)):
            run.error = f"the site answers {run.status}" if run.status >= 400 else repr(failure.value)
            try:  # a spider may go on to its next page from there
                outputs = list(arg_to_iter(run.errback(failure))) if run.errback else []
            except Exception:
                outputs = []
            run.requests += [output for output in outputs if isinstance(output, Request)]
            run.done.set()

    def _failed_in_the_callback(self, failure: Failure, response: Response) -> None:
        if run := self.run_of(response.request):
            run.error, run.raised = repr(failure.value), True
            run.done.set()

    async def screen(self, arrival: Arrival) -> Response:
        request, response = arrival.request, arrival.response
        if not (run := self.run_of(request)):
            return response
        if run.change and isinstance(response, TextResponse):
            text = run.change(response.text) or " "
            response = response.replace(body=text.encode(response.encoding, "xmlcharrefreplace"))
        run.status, run.page = response.status, page_of(response, Options.max_page_bytes)
        run.address = address_of(request)
        context = context_of(arrival.cb_kwargs, request.meta)
        record = RequestRecord(run.address, context, arrival.sent.headers, response.headers)
        self.secrets.update(record.secrets(self.profiles.item_fields))
        is_plain = arrival.sent is request and not needs_the_browser(context)
        run.can_be_rerun = is_plain and type(response).__module__.startswith("scrapy.")
        if not run.page:
            if arrival.sent is request and arrival.is_final:
                self.runs[request] = run
            return response
        repairs, module = run.profile.repairs if run.profile else {}, self.crawler.spidercls.__module__
        run.visit = Visit(Document(run.page), repairs, recording=True, given=run.given, spider_module=module)
        self.runs[request] = run
        tracing.make_current(run.visit)
        text = restored(run.visit.document, run.profile.queries, repairs) if run.profile else run.page.text
        return response if text == run.page.text else response.replace(body=text, encoding="utf-8")

    def follows(self, run: PageRun, request: Request) -> bool:
        run.requests.append(request)
        return False

    def delivers(self, run: PageRun, item: Any) -> bool:
        run.items.append(plain(item))
        return run.delivers(item)

    def note_the_end(self, run: PageRun, request: Request) -> None:
        run.done.set()

    def is_the_spiders(self, request: Request) -> bool:
        return self.run_of(request) is not None and request.errback == self._failed

    def fault(self) -> None:
        logging.getLogger("scrapy_selfheal").critical("scrapy-selfheal failed inside.", exc_info=True)


class _Middleware:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)


class StoredPageMiddleware(_Middleware):
    """This downloader middleware serves a stored page in place of a download."""

    def process_request(self, request: Request, spider: object = None) -> Response | None:
        runner = get_extension(self._crawler, Runner)
        assert runner
        run = runner.run_of(request)
        if run and run.change and run.response:
            return _copy(run.response, request)
        if run and run.is_stored and (page := run.page):
            return RESPONSES[page.format](page.url, body=page.text, encoding="utf-8", request=request)
        if runner.may_download:
            return None
        if (response := runner.side_downloads.get(address_of(request))) is None:
            raise IgnoreRequest("it is not among the saved pages")
        return _copy(response, request)


class KeepingMiddleware(_Middleware):
    """This downloader middleware keeps each response as it was downloaded, so that it can be served again."""

    def process_response(self, request: Request, response: Response, spider: object = None) -> Response:
        runner = get_extension(self._crawler, Runner)
        if runner and runner.keeps_responses:
            own = _copy(response, None)  # Scrapy stalls if the downloaded one is kept
            if run := runner.run_of(request):
                run.response = own
            else:
                runner.side_downloads[address_of(request)] = own
        return response


def _copy(response: Response, request: Request | None) -> Response:
    """Not every class of response has a `replace` that works."""
    own = copy(response)
    own.request, own.headers, own.flags = request, response.headers.copy(), [*response.flags]
    return own


def run_offline(
    process: CrawlerProcessBase,
    spider_class: type[Spider],
    arguments: Mapping[str, str],
    options: Options,
    work: Callable[[Runner], Awaitable[T]],
    feeds: Mapping[str, Any] | None = None,
) -> T:
    """Runs the work inside a crawl of the spider. Only with `feeds` are the project's pipelines on."""
    results: list[T] = []
    errors: list[BaseException] = []
    has_begun = Event()

    async def do_the_work(crawler: Crawler, own_spider: object) -> None:
        has_begun.set()
        try:
            runner = get_extension(crawler, Runner)
            assert runner
            runner.arguments = arguments
            results.append(await runner.do(work, options, lambda: start_of(own_spider)))
        except Exception as error:
            errors.append(error)

    class Offline(spider_class):  # type: ignore[misc,valid-type]
        @classmethod
        def update_settings(cls, settings: BaseSettings) -> None:
            super().update_settings(settings)
            for name, value in {**_APART, "FEEDS": feeds or {}, **({} if feeds else {"ITEM_PIPELINES": {}})}.items():
                settings.attributes.pop(name, None)  # or a dict would be merged with the project's
                settings.set(name, value, "cmdline")
            add_component(settings, "EXTENSIONS", Runner, 490)
            add_component(settings, "DOWNLOADER_MIDDLEWARES", StoredPageMiddleware, 544)
            add_component(settings, "DOWNLOADER_MIDDLEWARES", KeepingMiddleware, _NEXT_TO_THE_DOWNLOADER)
            add_middlewares(settings)

        async def start(self) -> AsyncIterator[Any]:
            await do_the_work(self.crawler, super())
            return
            yield

        def start_requests(self) -> Iterable[Any]:
            """An older Scrapy calls this in place of `start`. Once the work has begun, it is the spider's own."""
            if has_begun.is_set:
                return super().start_requests()  # type: ignore[no-any-return]
            crawler, own = self.crawler, super()

            def begin() -> None:
                keep_from_idling(crawler, start(do_the_work(crawler, own)))

            crawler.signals.connect(begin, signals.spider_opened, weak=False)
            return ()

    if not HAS_ASYNC_START:
        del Offline.start  # the spider may have a use of its own for the name
    Offline.__module__ = spider_class.__module__
    process.crawl(Offline, **arguments)
    process.start()
    if not results:
        raise errors[0] if errors else InterruptedError(_STOPPED)
    return results[0]

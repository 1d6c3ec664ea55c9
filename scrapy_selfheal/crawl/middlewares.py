"""These middlewares put each page under trace, in a crawl and in the commands that run a spider.

A `PageWatcher` extension decides what happens to the page. A fault in it must never cost the crawl anything.
Scrapy passes `spider` before 2.14, and later warns of a method that requires it.
"""

from __future__ import annotations

import weakref
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol, Self

from itemadapter import is_item
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response
from scrapy.settings import BaseSettings

from ..queries.tracing import follow, make_current
from ..queries.visit import Visit
from .requests import BROWSER_PAGE, OUR_DOWNLOAD, UNFILTERED, callback_of
from .scrapy_compat import add_component, carry_the_context_to_callbacks, get_extension, is_a_dummy, poet_injector

_BEFORE_PAGE_OBJECTS = 545  # scrapy-poet builds them at 543
_AFTER_ALL_OTHERS = -1000
_NEXT_TO_THE_SPIDER = 1100


class CallbackRun(Protocol):
    """A callback run is a watcher's own record of one page, from its arrival until its callback ends."""

    visit: Visit | None


@dataclass(slots=True)
class Arrival:
    """An arrival is a response on its way to a callback."""

    request: Request
    response: Response
    sent: Request  # the one that was downloaded, which is a scrapy-poet provider's own if it fetched the page
    cb_kwargs: dict[str, Any]  # without the page objects that scrapy-poet adds
    is_final: bool = True  # or the project's middlewares have yet to see it


class PageWatcher(ABC):
    """A page watcher is the extension that the middlewares hand each page, and each of its outputs, to."""

    def __init__(self) -> None:
        self.runs = weakref.WeakKeyDictionary[Request, Any]()
        self.own_kwargs = weakref.WeakKeyDictionary[Request, dict[str, Any]]()  # of requests that get page objects
        self.awaiting_a_provider = weakref.WeakValueDictionary[str, Request]()
        self.turned_back = weakref.WeakSet[Request]()

    @abstractmethod
    async def screen(self, arrival: Arrival) -> Response | None:
        """Returns the response for the callback, or None to download it again. It adds to `runs` what it traces."""

    @abstractmethod
    def follows(self, run: Any, request: Request) -> bool:
        """Takes in a request that the callback made, and returns whether it goes on to the scheduler."""

    @abstractmethod
    def delivers(self, run: Any, item: Any) -> bool:
        """Takes in an item that the callback made, and returns whether it goes on to the pipelines."""

    @abstractmethod
    def note_the_end(self, run: Any, request: Request) -> None:
        """Notes that the callback has ended with no error."""

    async def note_a_failed_download(self, request: Request, error: BaseException) -> None:
        """Notes a request that got no response, after the project's retries. A watcher needn't mind those."""
        return

    @abstractmethod
    def is_the_spiders(self, request: Request) -> bool:
        """Returns whether the request came by the scheduler. Any other is awaited by some code."""

    @abstractmethod
    def fault(self) -> None:
        """Takes note of the exception of ours that is being handled."""

    def visit_of(self, request: Request | None) -> Visit | None:
        run: CallbackRun | None = self.runs.get(request) if request else None
        return run.visit if run else None


def add_middlewares(settings: BaseSettings) -> None:
    add_component(settings, "DOWNLOADER_MIDDLEWARES", PageObjectMiddleware, _BEFORE_PAGE_OBJECTS)
    add_component(settings, "DOWNLOADER_MIDDLEWARES", PageMiddleware, _AFTER_ALL_OTHERS)
    add_component(settings, "SPIDER_MIDDLEWARES", CallbackMiddleware, _NEXT_TO_THE_SPIDER)


class _Middleware:
    def __init__(self, crawler: Crawler, watcher: PageWatcher) -> None:
        self._crawler = crawler
        self._watcher = watcher

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if (watcher := get_extension(crawler, PageWatcher)) is None:  # type: ignore[type-abstract]
            raise NotConfigured("the scrapy-selfheal extension is off")
        return cls(crawler, watcher)

    async def _screen(self, arrival: Arrival) -> Response | None:
        try:
            return await self._watcher.screen(arrival)
        except Exception:
            self._watcher.fault()
            return arrival.response

    def _again(self, request: Request) -> Request:
        request.meta.pop(BROWSER_PAGE, None)  # closed by now
        request.meta.update({} if request.dont_filter else {UNFILTERED: True})
        return request.replace(dont_filter=True, cb_kwargs=self._watcher.own_kwargs.get(request, request.cb_kwargs))


class PageMiddleware(_Middleware):
    """This downloader middleware screens a page after the project's own have had their way with it."""

    async def process_response(self, request: Request, response: Response, spider: object = None) -> Response | Request:
        watcher = self._watcher
        if watcher.awaiting_a_provider:
            url = request.meta.get("redirect_urls", (request.url,))[0]
            owner = watcher.awaiting_a_provider.get(url)
            if owner is request:
                del watcher.awaiting_a_provider[url]
            elif owner and not watcher.is_the_spiders(request) and not request.meta.get(OUR_DOWNLOAD):
                return await self._screen_for(owner, request, response)
        if (cb_kwargs := watcher.own_kwargs.get(request)) is None:
            make_current(None)
        elif request in watcher.turned_back:
            return self._again(request)
        elif request in watcher.runs:
            return response
        arrival = Arrival(request, response, request, request.cb_kwargs if cb_kwargs is None else cb_kwargs)
        screened = await self._screen(arrival)
        return self._again(request) if screened is None else screened

    async def process_exception(self, request: Request, exception: BaseException, spider: object = None) -> None:
        try:
            await self._watcher.note_a_failed_download(request, exception)
        except Exception:
            self._watcher.fault()

    async def _screen_for(self, owner: Request, sent: Request, response: Response) -> Response:
        """Screens a provider's download as the page of the request that waits for it, so holding it is safe."""
        if owner not in self._watcher.runs and owner not in self._watcher.turned_back:
            if (screened := await self._screen(Arrival(owner, response, sent, owner.cb_kwargs))) is not None:
                return screened
            self._watcher.turned_back.add(owner)
        return response


class PageObjectMiddleware(_Middleware):
    """This downloader middleware screens a page before scrapy-poet builds page objects and items of it."""

    def __init__(self, crawler: Crawler, watcher: PageWatcher) -> None:
        if not any("poet" in str(name).lower() for name in crawler.settings.getdict("DOWNLOADER_MIDDLEWARES")):
            raise NotConfigured
        super().__init__(crawler, watcher)
        self._takes_page_objects: dict[str, bool] = {}

    def process_response(
        self, request: Request, response: Response, spider: object = None
    ) -> Response | Awaitable[Response | Request]:
        """This is no coroutine, since the context of one doesn't reach the next middleware before Scrapy 2.14."""
        watcher = self._watcher
        if not watcher.is_the_spiders(request) or not self._has_page_objects(request):
            return response
        watcher.own_kwargs[request], owner = request.cb_kwargs.copy(), weakref.ref(request)
        follow(lambda: watcher.visit_of(owner()))
        if is_a_dummy(response):
            watcher.awaiting_a_provider[request.url] = request
            return response
        return self._screen_early(request, response)

    async def _screen_early(self, request: Request, response: Response) -> Response | Request:
        make_current(None)
        screened = await self._screen(Arrival(request, response, request, request.cb_kwargs, is_final=False))
        return self._again(request) if screened is None else screened

    def _has_page_objects(self, request: Request) -> bool:
        if (name := callback_of(request)) not in self._takes_page_objects:
            try:
                injector = poet_injector(self._crawler)
                self._takes_page_objects[name] = bool(injector and injector.build_plan(request).dependencies)
            except Exception:  # scrapy-poet is about to raise it too, for the user to see
                return False
        return self._takes_page_objects[name]


class CallbackMiddleware(_Middleware):
    """This spider middleware keeps a page's visit current while its callback runs, and hands on what comes out."""

    def __init__(self, crawler: Crawler, watcher: PageWatcher) -> None:
        super().__init__(crawler, watcher)
        self._is_entered_later = carry_the_context_to_callbacks(crawler, self._enter)

    def _enter(self, response: Response) -> None:
        make_current(self._watcher.visit_of(response.request))

    def process_spider_input(self, response: Response, spider: object = None) -> None:
        if not self._is_entered_later:
            self._enter(response)

    async def process_spider_output_async(
        self, response: Response | None, result: AsyncIterator[Any], spider: object = None
    ) -> AsyncIterator[Any]:
        request = response and response.request
        run = self._watcher.runs.get(request) if request else None
        visit = run.visit if run else None
        make_current(visit)
        async for output in result:
            if not run or self._goes_on(run, output):
                yield output
                make_current(visit)
        if run and request:
            self._end(run, request)

    def process_spider_output(self, response: Response, result: Iterable[Any], spider: object = None) -> Iterator[Any]:
        """An older Scrapy calls this for a plain callback, so that the project's middlewares needn't be async."""
        request = response.request
        run = self._watcher.runs.get(request) if request else None
        visit = run.visit if run else None
        try:
            make_current(visit)
            for output in result:
                if not run or self._goes_on(run, output):
                    make_current(None)  # other pages' callbacks take turns in this very context
                    yield output
                    make_current(visit)
        except Exception:
            make_current(None)
            raise
        make_current(None)
        if run and request:
            self._end(run, request)

    def _goes_on(self, run: Any, output: Any) -> bool:
        try:
            if isinstance(output, Request):
                return self._watcher.follows(run, output)
            return not (type(output) is dict or is_item(output)) or self._watcher.delivers(run, output)
        except Exception:
            self._watcher.fault()
            return True

    def _end(self, run: Any, request: Request) -> None:
        make_current(None)
        self._watcher.runs.pop(request, None)
        try:
            self._watcher.note_the_end(run, request)
        except Exception:
            self._watcher.fault()

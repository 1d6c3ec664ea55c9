"""Runs single pages through the user's downloader middlewares and callbacks, following no links."""

from __future__ import annotations

from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import Any, TypeVar

from itemadapter import is_item
from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler, CrawlerProcessBase
from scrapy.http import HtmlResponse, JsonResponse, Response, TextResponse, XmlResponse
from scrapy.settings import BaseSettings, default_settings
from twisted.python.failure import Failure

from ..crawl.pages import callback_of, page_of
from ..crawl.settings import Options
from ..crawl.trips import plain
from ..crawl.waiting import Event
from ..detect.watch import Watch
from ..queries import hooks
from ..queries.page import Document, Node, Page
from ..queries.query import Chain
from ..queries.restoring import restored
from ..queries.visit import Visit

T = TypeVar("T")

_TICKET = "selfheal_errand"
_RESPONSES = {"html": HtmlResponse, "xml": XmlResponse, "json": JsonResponse, None: TextResponse}
_MONITORS = ("SPIDER_OPEN", "SPIDER_CLOSE", "ENGINE_STOP", "PERIODIC")
# Nothing here may touch a real crawl's queue, cache or monitors.
_APART: dict[str, Any] = {
    "SELFHEAL_MODE": "off",
    "JOBDIR": None,
    "HTTPCACHE_ENABLED": False,
    "DELTAFETCH_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
    "TELNETCONSOLE_ENABLED": False,
    "SCHEDULER": default_settings.SCHEDULER,
    "DUPEFILTER_CLASS": default_settings.DUPEFILTER_CLASS,
    **{f"CLOSESPIDER_{limit}": 0 for limit in ("TIMEOUT", "TIMEOUT_NO_ITEM", "PAGECOUNT", "ITEMCOUNT", "ERRORCOUNT")},
    **{f"SPIDERMON_{kind}_{monitors}": {} for kind in _MONITORS for monitors in ("MONITORS", "EXPRESSION_MONITORS")},
}


@dataclass(eq=False)
class Trial:
    """One page's run, and what came of it."""

    watch: Watch | None = None  # whose repairs are in force
    page: Page | None = None  # served in place of a download
    given: Mapping[Chain, list[Node]] = field(default_factory=dict)
    delivers: Callable[[Any], bool] = lambda _: False  # which items go on to the pipelines
    items: list[dict[str, Any]] = field(default_factory=list)
    requests: list[Request] = field(default_factory=list)
    status: int = 0
    error: str = ""
    visit: Visit | None = None
    done: Event = field(default_factory=Event)

    @property
    def links(self) -> dict[str, int]:
        return dict(Counter(map(callback_of, self.requests)))


class Errand:
    def __init__(self, crawler: Crawler, options: Options, own_start: Callable[[], AsyncIterator[Any]]) -> None:
        self.crawler = crawler
        self.options = options
        self.own_start = own_start
        self.trials: dict[int, Trial] = {}
        self._tickets = count()
        crawler.signals.connect(self._failed_in_the_callback, signals.spider_error)
        hooks.install()

    @property
    def spider(self) -> Spider:
        assert self.crawler.spider
        return self.crawler.spider

    async def run(self, request: Request, trial: Trial) -> Trial:
        self.trials[ticket := next(self._tickets)] = trial
        meta = request.meta | {_TICKET: ticket} | ({"dont_obey_robotstxt": True} if trial.page else {})
        self.crawler.engine.crawl(request.replace(meta=meta, errback=self._failed, dont_filter=True))
        await trial.done.wait()
        del self.trials[ticket]
        return trial

    def trial_of(self, request: Request | None) -> Trial | None:
        return self.trials.get(request.meta.get(_TICKET, -1)) if request else None

    def _failed(self, failure: Failure) -> None:
        self._end(getattr(failure, "request", None), failure)

    def _failed_in_the_callback(self, failure: Failure, response: Response) -> None:
        self._end(response.request, failure)

    def _end(self, request: Request | None, failure: Failure) -> None:
        if trial := self.trial_of(request):
            trial.error = repr(failure.value)
            trial.done.set()


class _Component:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> _Component:
        return cls(crawler)

    def _trial(self, request: Request | None) -> Trial | None:
        errand: Errand | None = getattr(self._crawler.spider, "selfheal_errand", None)
        return errand.trial_of(request) if errand else None


class Pages(_Component):
    """A downloader middleware."""

    def process_request(self, request: Request) -> Response | None:
        page = trial.page if (trial := self._trial(request)) else None
        return _RESPONSES[page.format](page.url, body=page.text, encoding="utf-8", request=request) if page else None

    def process_response(self, request: Request, response: Response) -> Response:
        hooks.make_current(None)
        if trial := self._trial(request):
            trial.status, trial.page = response.status, page_of(response, Options.max_page_bytes)
        if not trial or not trial.page:
            return response
        repairs, module = trial.watch.repairs if trial.watch else {}, self._crawler.spidercls.__module__
        trial.visit = Visit(Document(trial.page), repairs, recording=True, given=trial.given, spider_module=module)
        hooks.make_current(trial.visit)
        text = restored(trial.visit.document, trial.watch.queries, repairs) if trial.watch else trial.page.text
        return response if text == trial.page.text else response.replace(body=text, encoding="utf-8")


class Outputs(_Component):
    """A spider middleware."""

    def process_spider_input(self, response: Response) -> None:
        hooks.make_current(trial.visit if (trial := self._trial(response.request)) else None)

    async def process_spider_output(self, response: Response | None, result: AsyncIterator[Any]) -> AsyncIterator[Any]:
        trial = self._trial(response.request) if response else None
        hooks.make_current(trial.visit if trial else None)
        async for output in result:
            if trial and isinstance(output, Request):
                trial.requests.append(output)
            elif trial and is_item(output):
                trial.items.append(plain(output))
                if trial.delivers(output):
                    yield output
                    hooks.make_current(trial.visit)
        if trial and (trial.page or 200 <= trial.status < 300):  # otherwise this was the errback's output
            trial.done.set()


def run_errand(
    process: CrawlerProcessBase,
    spider_class: type[Spider],
    arguments: Mapping[str, str],
    options: Options,
    work: Callable[[Errand], Awaitable[T]],
    feeds: Mapping[str, Any] | None = None,
) -> T:
    """Only with `feeds` are the project's pipelines on."""
    results: list[T] = []
    errors: list[BaseException] = []

    class OnAnErrand(spider_class):  # type: ignore[misc,valid-type]
        @classmethod
        def update_settings(cls, settings: BaseSettings) -> None:
            super().update_settings(settings)
            for name, value in {**_APART, "FEEDS": feeds or {}, **({} if feeds else {"ITEM_PIPELINES": {}})}.items():
                settings.attributes.pop(name, None)  # or a dict would be merged with the project's
                settings.set(name, value, "cmdline")
            settings.set_in_component_priority_dict("DOWNLOADER_MIDDLEWARES", Pages, 545)
            settings.set_in_component_priority_dict("SPIDER_MIDDLEWARES", Outputs, 1100)

        async def start(self) -> AsyncIterator[Any]:
            self.selfheal_errand = Errand(self.crawler, options, super().start)
            try:
                results.append(await work(self.selfheal_errand))
            except Exception as error:
                errors.append(error)
            return
            yield

    OnAnErrand.__module__ = spider_class.__module__
    process.crawl(OnAnErrand, **arguments)
    process.start()
    if not results:
        raise errors[0] if errors else InterruptedError("the spider stopped before the work was done; see its log")
    return results[0]

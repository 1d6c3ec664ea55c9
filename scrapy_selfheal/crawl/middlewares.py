"""Where responses and items meet the healer. A fault in here must never cost the crawl anything."""

from __future__ import annotations

from collections.abc import AsyncIterator
from typing import Any, Self

from itemadapter import ItemAdapter, is_item
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem, NotConfigured
from scrapy.http import Response

from ..detect.fills import is_blank
from ..queries.hooks import make_current
from .browser import PAGE
from .healer import Healer, required_of
from .inspection import Fate


class _Component:
    def __init__(self, crawler: Crawler, healer: Healer) -> None:
        self._crawler = crawler
        self._healer = healer

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        healer = crawler.get_extension(Healer)
        if healer is None:
            raise NotConfigured("the scrapy-selfheal extension is off")
        return cls(crawler, healer)


class HoldMiddleware(_Component):
    """A downloader middleware, so that it comes before page objects are built and items injected."""

    async def process_response(self, request: Request, response: Response) -> Response | Request:
        make_current(None)
        try:
            outcome = await self._healer.screen(request, response)
        except Exception:
            self._healer.fault()
            return response
        if not isinstance(outcome, Fate):
            return outcome
        request.meta.pop(PAGE, None)  # closed by now
        return request.replace(dont_filter=True)


class WatchMiddleware(_Component):
    """A spider middleware: keeps the page's visit current while its callback runs, and watches the items."""

    def process_spider_input(self, response: Response) -> None:
        page = self._healer.inspections.get(response.request) if response.request else None
        make_current(page.visit if page else None)

    async def process_spider_output(self, response: Response | None, result: AsyncIterator[Any]) -> AsyncIterator[Any]:
        healer, request = self._healer, response and response.request
        page = healer.inspections.get(request) if request else None
        visit = page.visit if page else None
        make_current(visit)
        async for output in result:
            if page:
                try:
                    if isinstance(output, Request):
                        healer.note_request(page, output)
                    elif (type(output) is dict or is_item(output)) and not healer.screen_item(page, output):
                        continue
                except Exception:
                    healer.fault()
            yield output
            make_current(visit)
        if page and request:
            make_current(None)
            del healer.inspections[request]
            try:
                healer.note_the_end(page, request)
            except Exception:
                healer.fault()


class RequiredFieldsPipeline(_Component):
    def process_item(self, item: Any) -> Any:
        fields = ItemAdapter(item)
        required = required_of(item, self._healer.options.required_fields)
        if missing := [name for name in required if is_blank(fields.get(name))]:
            self._crawler.stats.inc_value("selfheal/items_dropped")
            raise DropItem(f"Missing {', '.join(missing)}, which SELFHEAL_REQUIRED_FIELDS names")
        return item

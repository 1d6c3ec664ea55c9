"""A spider's known pages, run again as they are now."""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from scrapy import Request, Spider

from ..crawl.memory import Memory
from ..crawl.trips import request_for
from ..crawl.waiting import gather
from ..detect.watch import Watch
from ..evidence.known import KnownPage
from .errand import Errand, Trial

Progress = Callable[[int, int], None]  # done, of how many


@dataclass(frozen=True, eq=False)
class Revisit:
    watch: Watch
    known: KnownPage
    trial: Trial


def callbacks_of(spider_class: type[Spider]) -> list[str]:
    """The methods of the user's own that take a response."""
    return [
        name
        for name, method in inspect.getmembers(spider_class, inspect.isfunction)
        if not method.__module__.startswith("scrapy.")
        and list(inspect.signature(method).parameters)[1:2] == ["response"]
    ]


async def open_memory(errand: Errand) -> Memory:
    """With every stored watch, and those that only fixtures speak of."""
    memory = Memory(errand.crawler, errand.options)
    memory.open()
    spider, urls = errand.spider, set()
    for file in memory.fixtures_folder.glob("*/*/inputs/HttpResponse-info.json"):
        with suppress(OSError, ValueError, LookupError):
            urls.add(json.loads(file.read_bytes())["url"])
    for watch in memory.all_watches():
        for known in list(watch.known)[:1]:
            with suppress(LookupError):
                await memory.watch_for(request_for(spider, watch.callback, known.address, known.context))
    for name in callbacks_of(type(spider)):
        for url in urls:
            await memory.watch_for(Request(url, getattr(spider, name)))
    return memory


async def revisit(errand: Errand, watches: list[Watch], progress: Progress, with_repairs: bool = True) -> list[Revisit]:
    pages = [(w, known) for w in watches for known in w.known if known.address.method in errand.options.repeat_methods]
    finished: list[Revisit] = []

    async def one(watch: Watch, known: KnownPage) -> Revisit:
        trial = Trial(watch if with_repairs else None)
        try:
            request = request_for(errand.spider, watch.callback, known.address, known.context)
        except LookupError as error:
            trial.error = str(error)
        else:
            await errand.run(request, trial)
        finished.append(result := Revisit(watch, known, trial))
        progress(len(finished), len(pages))
        return result

    return await gather(one(watch, known) for watch, known in pages)

"""`replay`: the spider as it is now, on the pages kept from an incident."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from itemadapter import ItemAdapter

from ..crawl.healer import required_of
from ..crawl.memory import Memory
from ..crawl.pages import site_of
from ..crawl.trips import request_for
from ..crawl.waiting import gather
from ..detect.census import infer_identity
from ..detect.fills import is_blank
from ..store.kept import KeptPage
from .errand import Errand, Trial
from .known import Progress

_AT_ONCE = 32


@dataclass
class Replayed:
    pages: int = 0
    downloaded: int = 0
    items: int = 0
    links_not_followed: int = 0
    identity: str = ""
    replaces: list[dict[str, Any]] = field(default_factory=list)  # each page's URL, with its items' identities
    failures: list[str] = field(default_factory=list)


async def replay(errand: Errand, progress: Progress, pages: list[KeptPage], fields: list[str]) -> Replayed:
    """`fields` are those that broke."""
    has_values: dict[str, bool] = {}
    memory, result = Memory(errand.crawler, errand.options), Replayed()
    memory.open()
    watches = {(watch.callback, watch.site): watch for watch in memory.all_watches()}
    pages = list({(page.callback, page.address): page for page in pages}.values())
    result.identity = errand.options.identity_field

    def is_whole(item: Any) -> bool:
        whole = not any(
            is_blank(ItemAdapter(item).get(name)) for name in required_of(item, errand.options.required_fields)
        )
        result.items += whole
        result.failures += ["an item still lacks a required field"] * (not whole)
        return whole

    async def one(kept: KeptPage) -> Trial:
        trial = Trial(page=kept.page, delivers=is_whole)
        if trial.page is None and kept.address.method not in errand.options.repeat_methods:
            trial.error = f"it was not kept, and SELFHEAL_REPEAT_METHODS doesn't allow {kept.address.method}"
            return trial
        result.downloaded += trial.page is None
        request = request_for(errand.spider, kept.callback, kept.address, kept.context)
        trial.watch = watches.get((kept.callback, site_of(request)))
        return await errand.run(request, trial)

    for start in range(0, len(pages), _AT_ONCE):
        trials = await gather(map(one, batch := pages[start : start + _AT_ONCE]))
        result.identity = result.identity or infer_identity([item for trial in trials for item in trial.items])
        for kept, trial in zip(batch, trials, strict=True):
            result.pages += 1
            for name, item in ((name, item) for item in trial.items for name in fields if name in item):
                has_values[name] = has_values.get(name) or not is_blank(item[name])
            result.links_not_followed += len(trial.requests)
            result.failures += [f"{kept.address.url}: {trial.error}"] * bool(trial.error)
            identities = [item.get(result.identity) for item in trial.items if result.identity]
            result.replaces += [{"url": kept.address.url, "items": identities}] * bool(trial.items)
        progress(result.pages, len(pages))
    result.failures += [f"{name} is still blank in every item" for name, has in has_values.items() if not has]
    return result

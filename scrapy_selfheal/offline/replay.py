"""This module is `replay`, which runs the spider as it is now on the pages kept from an incident."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from itemadapter import ItemAdapter

from ..crawl.page_check import required_of
from ..crawl.requests import needs_the_browser, request_for, site_of
from ..crawl.waiting import gather
from ..detect.item_checks import is_blank
from ..detect.run_summary import infer_identity
from ..store.kept import KeptPage
from .known_pages import Progress
from .runner import PageRun, Runner

_AT_ONCE = 32


@dataclass
class Replayed:
    """This is what `replay` made, and which earlier items that replaces."""

    pages: int = 0
    downloaded: int = 0
    items: int = 0
    links_not_followed: int = 0
    identity: str = ""
    replaces: list[dict[str, Any]] = field(default_factory=list)  # each page's URL, with its items' identities
    failures: list[str] = field(default_factory=list)


async def replay(runner: Runner, progress: Progress, pages: list[KeptPage], fields: list[str]) -> Replayed:
    """`fields` are those that broke."""
    has_values: dict[str, bool] = {}
    stored, result = runner.profiles, Replayed()
    profiles = {profile.key: profile for profile in stored.all()}
    pages = list({(page.callback, page.address): page for page in pages}.values())
    result.identity = runner.options.identity_field

    def is_whole(item: Any) -> bool:
        whole = not any(
            is_blank(ItemAdapter(item).get(name)) for name in required_of(item, runner.options.required_fields)
        )
        result.items += whole
        result.failures += ["an item still lacks a required field"] * (not whole)
        return whole

    async def one(kept: KeptPage) -> PageRun:
        may_repeat = kept.address.method in runner.options.repeat_methods
        run = PageRun(page=None if may_repeat and needs_the_browser(kept.context) else kept.page, delivers=is_whole)
        if run.page is None and not may_repeat:
            run.error = f"it was not kept, and SELFHEAL_REPEAT_METHODS doesn't allow {kept.address.method}"
            return run
        result.downloaded += run.page is None
        request = request_for(runner.spider, kept.callback, kept.address, kept.context)
        run.profile = profiles.get((kept.callback, site_of(request)))
        return await runner.run(request, run)

    for start in range(0, len(pages), _AT_ONCE):
        runs = await gather(map(one, batch := pages[start : start + _AT_ONCE]))
        result.identity = result.identity or infer_identity([item for run in runs for item in run.items])
        for kept, run in zip(batch, runs, strict=True):
            result.pages += 1
            for name, item in ((name, item) for item in run.items for name in fields if name in item):
                has_values[name] = has_values.get(name) or not is_blank(item[name])
            result.links_not_followed += len(run.requests)
            result.failures += [f"{kept.address.url}: {run.error}"] * bool(run.error)
            identities = [item.get(result.identity) for item in run.items if result.identity]
            result.replaces += [{"url": kept.address.url, "items": identities}] * bool(run.items)
        progress(result.pages, len(pages))
    result.failures += [f"{name} is still blank in every item" for name, has in has_values.items() if not has]
    return result

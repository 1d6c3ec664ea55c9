"""This module is `replay`, which runs the spider as it is now on the pages kept from an incident."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from itemadapter import ItemAdapter
from scrapy import Request

from ..crawl.page_check import required_of
from ..crawl.requests import needs_the_browser, request_for, site_of
from ..crawl.waiting import gather
from ..detect.item_checks import is_blank
from ..detect.run_summary import infer_identity
from ..healing.checking.evidence import Evidence, Outcome, Scope, Target
from ..healing.checking.fields import judge_fills
from ..healing.checking.groups import groups_of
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
    outcomes: list[Outcome] = []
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
            scope = Scope(kept.callback, site_of(Request(kept.address.url)))
            outcomes.append(Outcome(scope, kept.address, None, run.status, run.items))
            result.links_not_followed += len(run.requests)
            result.failures += [f"{kept.address.url}: {run.error}"] * bool(run.error)
            identities = [item.get(result.identity) for item in run.items if result.identity]
            result.replaces += [{"url": kept.address.url, "items": identities}] * bool(run.items)
        progress(result.pages, len(pages))
    known = [Target(Scope(*profile.key), page) for profile in stored.all() for page in profile.known]
    result.failures += losses(Evidence(known, ignored=[*stored.ignored_fields]), outcomes, fields)
    result.failures += ["no page gave an item or a link"] * (not result.replaces and not result.links_not_followed)
    return result


def losses(evidence: Evidence, outcomes: list[Outcome], broken: list[str]) -> list[str]:
    """Returns a line for each field that broke and is blank still, and for each that is filled far less than usual."""
    scopes = {outcome.scope for outcome in outcomes}
    groups = groups_of(replace(evidence, known=[own for own in evidence.known if own.scope in scopes]), outcomes)
    items = [item for outcome in outcomes for item in outcome.items]
    named = {name for item in items for name in item} | {
        name for group in groups if group.found for name in group.fields
    }
    blank = [name for name in dict.fromkeys(broken) if name in named and all(is_blank(own.get(name)) for own in items)]
    for group in groups:
        group.ignored, group.pairs = [*group.ignored, *blank], []
    return [f"{name} is still blank in every item" for name in blank] + judge_fills(groups).details

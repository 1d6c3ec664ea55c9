"""This module is `check`, which runs the spider as it is on the known pages, and judges its items."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from scrapy import Request

from ..crawl.profiles import Profiles
from ..crawl.requests import callback_of, site_of
from ..crawl.waiting import gather
from ..detect.run_summary import infer_identity
from ..healing.checking import Comparison, Verdict, judge
from ..queries.page import Document
from ..values.compare import same_value
from .known_pages import Progress, Revisit, open_profiles, revisit
from .runner import PageRun, Runner

_AT_ONCE = 8


@dataclass(frozen=True)
class Checked:
    """This is what `check` found: a verdict on each thing that it looks at."""

    verdicts: list[Verdict]
    pages: int
    repairs_used: int
    crawled: bool = False

    @property
    def passed(self) -> bool:
        return all(verdict.passed for verdict in self.verdicts)


class NothingKnown(Exception):
    """The spider has no known page to be judged on."""

    def __str__(self) -> str:
        return "no page of this spider is known; crawl it once, or supply rows with `scrapy selfheal golden import`"


async def check(runner: Runner, progress: Progress, with_repairs: bool, crawl: bool, most_pages: int) -> Checked:
    stored = await open_profiles(runner)
    if not any(len(profile.known) for profile in stored.all()):
        raise NothingKnown
    revisits = [] if crawl else await revisit(runner, stored.all(), progress, with_repairs)
    with_items = [r for r in revisits if r.known.items] or revisits
    if not any(r.run.page and r.run.page.url == r.known.address.url for r in with_items):
        return await _check_by_crawling(runner, stored, progress, with_repairs, most_pages)
    return judged(revisits, runner.options.identity_field, stored.ignored_fields)


def judged(revisits: Sequence[Revisit], identity: str, ignored: set[str]) -> Checked:
    """A known page that is gone is no fault of the spider's."""
    present = [r for r in revisits if r.run.status not in (404, 410)]
    comparisons = [
        Comparison(r.known, r.run.items, Document(r.run.page) if r.run.page else None, r.run.links, r.run.error)
        for r in present
    ]
    used = {
        (r.profile, chain)
        for r in present
        if r.run.profile and r.run.visit
        for chain in r.profile.repairs
        if chain in r.run.visit.asked
    }
    crawled = [r for r in present if not r.known.is_supplied and not r.known.fixture]
    asked = {chain for r in crawled if r.run.visit for chain in r.run.visit.asked if chain in r.known.values}
    queries = (query for profile in {r.profile for r in present} for query in profile.checked if query.chain in asked)
    trusted = {name for query in queries for name in query.fields}
    return Checked(judge(comparisons, identity, ignored, trusted), len(present), len(used))


async def _check_by_crawling(
    runner: Runner, stored: Profiles, progress: Progress, with_repairs: bool, most: int
) -> Checked:
    """For a spider that now goes to other addresses: its own start, until the known items are met."""
    known = [page for profile in stored.all() for page in profile.known if page.items]
    items = [item for page in known for item in page.items]
    portable = [{name: value for name, value in item.items() if "://" not in str(value)} for item in items]
    identity = runner.options.identity_field or infer_identity(portable)
    profiles = {profile.key: profile for profile in stored.all() if with_repairs}
    queue: list[Request] = []
    async for request in runner.own_start():
        queue += [request] * isinstance(request, Request)
        if len(queue) >= most:
            break
    seen: set[tuple[str, bytes]] = set()
    runs: list[PageRun] = []
    unmet = {str(item.get(identity)) for item in items}
    while queue and unmet and len(seen) < most:
        fresh = {(r.url, r.body): r for r in queue[: min(_AT_ONCE, most - len(seen))] if (r.url, r.body) not in seen}
        del queue[: min(_AT_ONCE, most - len(seen))]
        seen |= fresh.keys()
        for run in await gather(
            runner.run(r, PageRun(profiles.get((callback_of(r), site_of(r))))) for r in fresh.values()
        ):
            queue += run.requests
            runs.append(run)
            unmet -= {str(item.get(identity)) for item in run.items}
        progress(len(seen), most)
    comparisons = []
    for page in known:
        wanted = [item.get(identity) for item in page.items]
        found = [(t, item) for t in runs for item in t.items if any(same_value(w, item.get(identity)) for w in wanted)]
        if found or not queue:  # a crawl that was cut short says nothing of what it didn't reach
            now = found[0][0].page if found else None
            comparisons.append(Comparison(page, [item for _, item in found], Document(now) if now else None, None, ""))
    return Checked(judge(comparisons, identity, stored.ignored_fields), len(runs), 0, crawled=True)

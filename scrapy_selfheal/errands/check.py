"""`check`: runs the spider as it is on the known pages, and judges its items."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from scrapy import Request

from ..crawl.memory import Memory
from ..crawl.pages import callback_of, site_of
from ..crawl.waiting import gather
from ..detect.census import infer_identity
from ..healing.checking import Comparison, Verdict, judge, same_value
from ..queries.page import Document
from .errand import Errand, Trial
from .known import Progress, Revisit, open_memory, revisit

_AT_ONCE = 8


@dataclass(frozen=True)
class Checked:
    verdicts: list[Verdict]
    pages: int
    repairs_used: int
    crawled: bool = False

    @property
    def passed(self) -> bool:
        return all(verdict.passed for verdict in self.verdicts)


class NothingKnown(Exception):
    def __str__(self) -> str:
        return "no page of this spider is known; crawl it once, or supply rows with `scrapy selfheal golden import`"


async def check(errand: Errand, progress: Progress, with_repairs: bool, crawl: bool, most_pages: int) -> Checked:
    memory = await open_memory(errand)
    if not any(len(watch.known) for watch in memory.all_watches()):
        raise NothingKnown
    revisits = [] if crawl else await revisit(errand, memory.all_watches(), progress, with_repairs)
    with_items = [r for r in revisits if r.known.items] or revisits
    if not any(r.trial.page and r.trial.page.url == r.known.address.url for r in with_items):
        return await _check_by_crawling(errand, memory, progress, with_repairs, most_pages)
    return judged(revisits, errand.options.identity_field, memory.ignored_fields)


def judged(revisits: Sequence[Revisit], identity: str, ignored: set[str]) -> Checked:
    """A known page that is gone is no fault of the spider's."""
    present = [r for r in revisits if r.trial.status not in (404, 410)]
    comparisons = [
        Comparison(
            r.known, r.trial.items, Document(r.trial.page) if r.trial.page else None, r.trial.links, r.trial.error
        )
        for r in present
    ]
    used = {
        (r.watch, chain)
        for r in present
        if r.trial.watch and r.trial.visit
        for chain in r.watch.repairs
        if chain in r.trial.visit.asked
    }
    crawled = [r for r in present if not r.known.is_supplied and not r.known.fixture]
    asked = {chain for r in crawled if r.trial.visit for chain in r.trial.visit.asked if chain in r.known.values}
    queries = (query for watch in {r.watch for r in present} for query in watch.checked if query.chain in asked)
    trusted = {name for query in queries for name in query.fields}
    return Checked(judge(comparisons, identity, ignored, trusted), len(present), len(used))


async def _check_by_crawling(
    errand: Errand, memory: Memory, progress: Progress, with_repairs: bool, most: int
) -> Checked:
    """For a spider that now goes to other addresses: its own start, until the known items are met."""
    known = [page for watch in memory.all_watches() for page in watch.known if page.items]
    items = [item for page in known for item in page.items]
    portable = [{name: value for name, value in item.items() if "://" not in str(value)} for item in items]
    identity = errand.options.identity_field or infer_identity(portable)
    watches = {(watch.callback, watch.site): watch for watch in memory.all_watches() if with_repairs}
    queue: list[Request] = []
    async for request in errand.own_start():
        queue += [request] * isinstance(request, Request)
        if len(queue) >= most:
            break
    seen: set[tuple[str, bytes]] = set()
    trials: list[Trial] = []
    unmet = {str(item.get(identity)) for item in items}
    while queue and unmet and len(seen) < most:
        fresh = {(r.url, r.body): r for r in queue[: min(_AT_ONCE, most - len(seen))] if (r.url, r.body) not in seen}
        del queue[: min(_AT_ONCE, most - len(seen))]
        seen |= fresh.keys()
        for trial in await gather(
            errand.run(r, Trial(watches.get((callback_of(r), site_of(r))))) for r in fresh.values()
        ):
            queue += trial.requests
            trials.append(trial)
            unmet -= {str(item.get(identity)) for item in trial.items}
        progress(len(seen), most)
    comparisons = []
    for page in known:
        wanted = [item.get(identity) for item in page.items]
        found = [
            (t, item) for t in trials for item in t.items if any(same_value(w, item.get(identity)) for w in wanted)
        ]
        if found or not queue:  # a crawl that was cut short says nothing of what it didn't reach
            now = found[0][0].page if found else None
            comparisons.append(Comparison(page, [item for _, item in found], Document(now) if now else None, None, ""))
    return Checked(judge(comparisons, identity, memory.ignored_fields), len(trials), 0, crawled=True)

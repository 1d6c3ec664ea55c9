"""A trial is one run of a spider for `check`: on stored requests, or from its own start."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from scrapy import Request
from scrapy.utils.httpobj import urlparse_cached

from ..crawl.requests import address_of, callback_of, context_of, request_for, site_of
from ..crawl.variants import Variants
from ..crawl.waiting import Event, gather, start
from ..evidence.known_pages import Address
from ..healing.checking.evidence import Evidence, Outcome, Scope, Target
from ..healing.checking.reading import Rerun
from ..healing.checking.words import Change, leaves
from ..queries.page import Page
from .known_pages import Progress, may_repeat
from .runner import PageRun, Runner
from .state import SpiderState, unused

_AT_ONCE = 8
_SETTERS = 12  # pages that give neither items nor links, and may leave something on the spider


@dataclass(eq=False)
class _Step:
    """A step is one request of a trial."""

    request: Request  # as its callback has not yet had it
    parent: _Step | None = None
    position: int = 0  # among the parent's requests
    target: Target | None = None  # if the request is a stored one
    run: PageRun = field(default_factory=PageRun)

    @property
    def scope(self) -> Scope:
        return Scope(callback_of(self.request), site_of(self.request))

    @property
    def depth(self) -> int:
        return self.parent.depth + 1 if self.parent else 0


def outcome_of(scope: Scope, address: Address, run: PageRun) -> Outcome:
    links = Counter(map(callback_of, run.requests))
    followed = frozenset(request.url for request in run.requests)
    return Outcome(scope, address, run.page, run.status, run.items, links, run.error, run.raised, followed=followed)


class Trial:
    """A trial runs pages, and can run them again with their text changed. With `saved` pages, it downloads none."""

    def __init__(
        self,
        runner: Runner,
        evidence: Evidence,
        progress: Progress,
        with_repairs: bool,
        saved: Mapping[str, Page] | None,
    ) -> None:
        self._runner = runner
        self._progress = progress
        self._saved = saved
        self._with_repairs = with_repairs
        self._targets = [*evidence.known, *evidence.failed]
        self._by_address = defaultdict[str, list[Target]](list)
        for target in self._targets:
            self._by_address[target.page.address.digest].append(target)
        self._variants = Variants(runner.arguments, runner.crawler.settings.getdict("DEFAULT_REQUEST_HEADERS"))
        self._state = SpiderState(runner.spider)
        self._steps: dict[Outcome, _Step] = {}
        self.is_whole = False  # a crawl ran to its end
        self.why_no_start = ""

    @property
    def outcomes(self) -> list[Outcome]:
        return list(self._steps)

    @property
    def starts(self) -> list[Request]:
        return [unused(step.request) for step in self._steps.values() if not step.parent and not step.target]

    @property
    def repairs_used(self) -> int:
        runs = (step.run for step in self._steps.values())
        return len(
            {(r.profile, c) for r in runs if r.profile and r.visit for c in r.profile.repairs if c in r.visit.asked}
        )

    def undo(self) -> None:
        self._state.restore()

    async def repeat(self, targets: Iterable[Target]) -> None:
        """Sends the stored requests again, each once."""
        steps: dict[tuple[Scope, Address], _Step] = {}
        for target in (target for target in targets if target.is_a_request):
            address = target.page.address
            if may_repeat(self._runner, address) if self._saved is None else address.digest in self._saved:
                try:
                    request = request_for(self._runner.spider, target.scope.callback, address, target.page.context)
                except LookupError:  # the callback or an item's class has another name now
                    continue
                steps.setdefault((target.scope, address), _Step(request, target=target))
        await self._run(list(steps.values()), len(self._steps) + len(steps))

    async def crawl(self, most: int, enough: int, starts: Sequence[Request] = ()) -> None:
        """Follows the spider's own requests, and then repeats the stored ones that it didn't come to.

        Past `enough` pages of a callback that has made items, only that callback's stored addresses are asked for.
        With the `starts` of another trial, the spider is not started a second time.
        """
        queue = [_Step(request) for request in starts or await self._start(most)]
        self._state, self.is_whole = SpiderState(self._runner.spider), len(queue) < most and self._saved is None
        seen: set[bytes] = set()
        counts, makers = Counter[Scope](), set[Scope]()
        queue = self._admitted(queue, seen)
        while queue and len(self._steps) < most:
            queue.sort(key=lambda step: (not self._is_wanted(step), counts[step.scope]))
            size = min(_AT_ONCE, most - len(self._steps))
            batch, queue = queue[:size], queue[size:]
            await self._run(batch, most)
            counts.update(step.scope for step in batch)
            makers.update(step.scope for step in batch if step.run.items)
            found = [_Step(own, step, at) for step in batch for at, own in enumerate(step.run.requests)]
            queue += self._admitted(found, seen)
            is_enough = all(counts[scope] >= enough for scope in makers)
            needed = [s for s in queue if not (makers and is_enough and counts[s.scope]) or self._is_wanted(s)]
            queue, self.is_whole = needed, self.is_whole and len(needed) == len(queue)
        self.is_whole = self.is_whole and not queue
        if not any(outcome.status for outcome in self._steps):
            self.why_no_start = self.why_no_start or next((o.error for o in self._steps), "it makes no request")
        else:
            await self.repeat(self._left_out())

    def _left_out(self) -> list[Target]:
        """A whole crawl shows where the spider goes now. Only an incident's inner pages must work all the same."""
        met = {target for outcome in self._steps for target in (outcome.known, outcome.failed)}
        inner = {step.scope for step in self._steps.values() if step.parent}
        inner -= {step.scope for step in self._steps.values() if not step.parent}
        return [t for t in self._targets if t not in met and (not self.is_whole or (t.incident and t.scope in inner))]

    async def _start(self, most: int) -> list[Request]:
        requests: list[Request] = []
        has_ended = Event()

        async def read() -> None:
            try:
                async for output in self._runner.own_start():
                    requests.extend([output] * isinstance(output, Request))
                    if len(requests) >= most or has_ended.is_set:
                        break
            except Exception as error:
                self.why_no_start = f"it raises {error!r}"
            has_ended.set()

        start(read())
        await has_ended.wait(self._runner.options.deadline / 6)  # it may be waiting for a queue
        has_ended.set()
        return list(requests)

    def _is_wanted(self, step: _Step) -> bool:
        return address_of(step.request).digest in self._by_address

    def _admitted(self, steps: list[_Step], seen: set[bytes]) -> list[_Step]:
        """Does the work of the duplicates filter and the offsite filter, which the runner's requests pass."""
        domains = tuple(f".{own}".lower() for own in getattr(self._runner.spider, "allowed_domains", None) or ())
        fingerprinter = self._runner.crawler.request_fingerprinter
        assert fingerprinter
        admitted = []
        for step in steps:
            request = step.request
            if self._saved is not None and address_of(request).digest not in self._saved:
                continue
            if not request.dont_filter:
                host = f".{urlparse_cached(request).hostname}"
                is_offsite = domains and not host.endswith(domains) and not request.meta.get("allow_offsite")
                if is_offsite or (fingerprint := fingerprinter.fingerprint(request)) in seen:
                    continue
                seen.add(fingerprint)
            if step.parent and step.parent.run.page and step.parent.scope.site == step.scope.site:
                request.headers.setdefault("Referer", step.parent.run.page.url)
            admitted.append(step)
        return admitted

    async def _run(self, steps: Sequence[_Step], total: int) -> None:
        async def one(step: _Step) -> None:
            request, address = step.request, address_of(step.request)
            variant = self._variants.of(request)
            step.request = unused(request)
            state = await self._runner.profiles.scope_for(request) if self._with_repairs else None
            step.run = PageRun(state.profile if state else None, (self._saved or {}).get(address.digest))
            await self._runner.run(request, step.run)
            outcome = outcome_of(step.scope, address, step.run)
            outcome.is_repeated = step.target is not None
            targets = self._by_address.get(address.digest, [])
            if not targets and step.run.address:  # a crawl stores the address that a redirect ends at
                outcome.address = step.run.address
                targets = self._by_address.get(step.run.address.digest, [])
            targets = sorted(
                targets,
                key=lambda t: (
                    t is not step.target,
                    t.scope != step.scope,
                    not t.page.address.variant.startswith(variant),
                ),
            )
            outcome.known = next((target for target in targets if not target.incident), None)
            outcome.failed = next((target for target in targets if target.incident), None)
            self._steps[outcome] = step
            self._progress(len(self._steps), total)

        await gather(map(one, steps))

    async def rerun(self, sample: Sequence[Outcome], change: Change) -> dict[Outcome, Rerun]:
        """Runs these pages and those that lead to them again, each with the change, and downloads nothing."""
        steps = list(self._steps.values())
        setters = [step for step in steps if not step.run.items and not step.run.requests and not step.run.error]
        chosen: set[_Step] = set()
        step: _Step | None
        for step in (*map(self._steps.__getitem__, sample), *setters[:_SETTERS]):
            while step:
                chosen.add(step)
                step = step.parent
        again: dict[_Step, PageRun] = {}
        handed: dict[_Step, str] = {}
        arguments = " ".join(self._runner.arguments.values())

        async def one(step: _Step) -> None:
            before, now = (step.parent.run.requests, again[step.parent].requests) if step.parent else ([], [])
            if step.parent and len(now) == len(before):
                request = now[step.position].replace(url=step.request.url)
                handed[step] = handed[step.parent]
            else:
                request = unused(step.request)
                texts = (text for _, text in leaves(context_of(request.cb_kwargs, request.meta)))
                handed[step] = " ".join([arguments, *texts])
            again[step] = PageRun(step.run.profile, response=step.run.response, change=change)
            if step.run.can_be_rerun and step.run.response:
                await self._runner.run(request, again[step])

        self._state.restore()
        may_download, self._runner.may_download = self._runner.may_download, False
        try:
            for depth in sorted({step.depth for step in chosen}):
                level = [step for step in steps if step in chosen and step.depth == depth]
                await gather(one(step) for step in level if not step.run.items)
                await gather(one(step) for step in level if step.run.items)
        finally:
            self._runner.may_download = may_download
        steps_of = {outcome: self._steps[outcome] for outcome in sample}
        return {o: Rerun(again[s].items, f"{s.request.url} {o.address.url}", handed[s]) for o, s in steps_of.items()}

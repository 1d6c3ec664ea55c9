"""One incident: the suspect pages and the concerns of one watch, and what has come of them."""

from __future__ import annotations

import time
from collections.abc import Awaitable, Callable, Set
from dataclasses import dataclass, field

from scrapy import Request

from ..detect.suspicion import Sign
from ..detect.watch import Signs, Watch
from ..healing.bridge import Bridge
from ..healing.journal import Journal
from ..healing.report import FieldReport, Report, new_id
from ..healing.secrets import Secrets
from ..queries.query import Chain
from ..store.cases import Case
from .credentials import secrets_in
from .inspection import Inspection
from .keeping import Keeper
from .memory import Memory
from .pages import Ring, address_of
from .proposers import Proposers
from .refetch import Refetcher
from .settings import Options
from .settlement import Settlement


class Stopped(BaseException):
    """Not an Exception, so that no proposer swallows it."""


@dataclass(frozen=True)
class Means:
    """What a crawl's incidents share."""

    options: Options
    memory: Memory
    ring: Ring
    refetcher: Refetcher
    proposers: Proposers
    keeper: Keeper
    blocked_sites: dict[str, frozenset[str]]
    wait_for_stragglers: Callable[[], Awaitable[None]]


@dataclass
class Concern:
    """Trouble that shows in no one page."""

    fields: list[str] = field(default_factory=list)  # that new items lack
    reports: list[FieldReport] = field(default_factory=list)
    urls: list[str] = field(default_factory=list)
    delivered: int = 0  # pages that went out with it

    def add(self, other: Concern) -> None:
        self.fields += [name for name in other.fields if name not in self.fields]
        self.reports += other.reports
        self.urls += other.urls
        self.delivered = max(self.delivered, other.delivered)


class Incident:
    def __init__(self, means: Means, watch: Watch, like: Request, held: list[Inspection], concern: Concern) -> None:
        """`held` is live: pages that arrive while the evidence is gathered join it."""
        self.id = new_id()
        self.watch = watch
        self.held = held
        self.started = time.monotonic()
        self.deadline = self.started + means.options.deadline
        self.stopped = False
        self.only: Set[Chain] | None = None  # pages that are suspect for other queries wait for the next incident
        self.journal = Journal()
        self.settlement = Settlement(watch, self.id, means.options.mode == "approve")
        self.open_bridge: Bridge | None = None  # while it waits for help
        self.has_waited = False
        self.is_blocked = False  # a known page gave a challenge
        self.has_waited_in_vain = False
        self.case: Case | None = None
        self.brief = ""
        self.means = means
        self.like = like
        self.concern = concern
        self.delivered: list[str] = []

    @property
    def secrets(self) -> Secrets:
        return Secrets.union(
            [secrets_in([self.like.headers], address_of(self.like)), *(page.trip.secrets() for page in self.held)]
        )

    def report(self) -> Report:
        watch, settlement = self.watch, self.settlement
        return Report(
            *(self.means.memory.spider_name, watch.callback, watch.site, time.time()),
            settlement.healed,
            settlement.escalated,
            urls=[page.address.url for page in self.held[:10]]
            or self.concern.urls
            or [self.like.url] * self.like.url.startswith("http"),
            pages_held=len(self.held),
            requests=self.means.refetcher.in_this_incident,
            paused_seconds=time.monotonic() - self.started,
            journal=self.journal,
            delivered=self.delivered,
            id=self.id,
        )

    def suspects(self) -> list[Inspection]:
        pages = [page for page in self.held if not page.may_be_a_challenge]
        return pages if self.only is None else [page for page in pages if page.signs.keys() <= self.only]

    def signs(self) -> Signs:
        lapsed = set(self.concern.fields)
        fed = [query for query in self.watch.checked if lapsed & set(query.fields)]
        signs: Signs = {query.chain: Sign.FIELD for query in fed if query.chain not in self.watch.given_up}
        for page in self.suspects():
            signs |= {chain: sign for chain, sign in page.signs.items() if signs.get(chain) is not Sign.DOUBT}
        return signs

    def checkpoint(self) -> None:
        if self.stopped:
            raise Stopped

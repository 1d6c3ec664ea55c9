"""This module lets workers that share a store take turns at a break, so that it is healed, paid for and told once."""

from __future__ import annotations

import logging
import time
from typing import Literal

from sqlalchemy import Connection

from ..detect.profile import Profile
from ..detect.state import ScopeState
from ..healing.apply import FleetNews
from ..healing.report import Report, new_id
from ..store import incidents, leases, workers
from ..store.profiles import key_of, load
from .profiles import Profiles
from .waiting import POLL, Event, sleep, start

logger = logging.getLogger("scrapy_selfheal")

_LONGEST_POLL = 1
_WORTH_SAYING = 3  # seconds of waiting
_RENEW_EVERY = leases.SECONDS / 5

_Stored = tuple[list[Profile], list[Report]]  # one scope's profile, if it has one, and this crawl's escalations of it


class Fleet:
    """The fleet, as one worker sees it, is the leases that its incidents hold and the news of the other workers."""

    def __init__(self, profiles: Profiles) -> None:
        self._profiles = profiles
        self._storage = profiles.storage
        self._longest_wait = 2 * (profiles.options.deadline + profiles.options.wait_for_help)
        self.began = time.time()  # the crawl; joining may move it back, so read it in the store's thread
        self._worker = new_id()
        self._has_joined = False
        self._left = Event()
        self._leases: dict[str, tuple[dict[str, str], float]] = {}  # by incident, each with when it was renewed
        self._own: set[str] = set()  # incidents
        self.waiting: set[str] = set()  # incidents

    def join(self) -> None:
        """Joins the crawl that other workers are on, if any, and stays in it until `leave`.

        A worker that is alone says that it is there too, so that `status` can tell if it is killed.
        """

        async def stay() -> None:
            if not self._profiles.is_shared:
                await self._left.wait(_WORTH_SAYING)  # which spares a short crawl the writing
            while not self._left.is_set and not self._storage.is_closed:
                self._has_joined = self._has_joined or not self._profiles.is_shared
                self._storage.put(self._be_present)
                await self._left.wait(workers.SECONDS / 3)

        start(stay())

    def leave(self, has_run_out_of_requests: bool) -> None:
        self._left.set()
        if self._profiles.is_shared or self._has_joined:
            self._storage.put(self._leave, self._profiles.shares_its_queue and not has_run_out_of_requests)

    async def take_a_turn(self, scope: ScopeState, incident: str) -> FleetNews:
        profiles, profile = self._profiles, scope.profile
        if not profiles.is_shared:
            return FleetNews()
        self._own.add(incident)
        found, told = await self._wait_for_the_lease(key_of(profiles.spider_name, profile), incident)
        for stored in found:
            profiles.learn(scope, stored)
        profiles.share(scope)  # for a worker that first meets this callback while it is broken
        ours = {record.id for record in profile.records}
        theirs = [record for stored in found for record in stored.records if record.id not in ours]
        return FleetNews(
            [record for record in theirs if record.status in ("active", "suggested")],
            [report for report in told if report.id not in self._own],
        )

    async def _wait_for_the_lease(self, key: dict[str, str], incident: str) -> _Stored:
        """Returns what is stored by then. It goes on without the lease if the store is away."""
        began, has_said = time.monotonic(), False
        self._leases[incident] = key, began  # to be given back even if the incident ends during a try
        try:
            while (stored := await self._storage.use(self._try_the_lease, key, incident)) is False:
                self.waiting.add(incident)
                if (waited := time.monotonic() - began) > self._longest_wait:
                    return await self._storage.use(self._read, key, write=False) or ([], [])
                if waited > _WORTH_SAYING and not has_said:
                    has_said = True
                    logger.info("Paused while another worker looks into %s on %s.", key["callback"], key["site"])
                await sleep(min(POLL + waited / 10, _LONGEST_POLL))
        finally:
            self.waiting.discard(incident)
        return stored or ([], [])

    def keep_the_turn(self, incident: str) -> None:
        key, renewed = self._leases.get(incident, (None, 0))
        if key and incident not in self.waiting and time.monotonic() - renewed > _RENEW_EVERY:
            self._leases[incident] = key, time.monotonic()
            self._storage.put(leases.take, key, incident)

    def end_the_turn(self, incident: str) -> None:
        if self._leases.pop(incident, None):
            self._storage.put(leases.give_back, incident)

    # These run in the store's thread.

    def _be_present(self, db: Connection) -> None:
        if self._has_joined:
            workers.stay(db, self._profiles.spider_name, self._worker, self.began)
        else:
            self.began = workers.join(db, self._profiles.spider_name, self._worker, self.began)
            self._has_joined = True

    def _leave(self, db: Connection, work_is_left: bool) -> None:
        workers.leave(db, self._profiles.spider_name, self._worker, self.began, work_is_left)

    def _try_the_lease(self, db: Connection, key: dict[str, str], incident: str) -> _Stored | Literal[False]:
        return leases.take(db, key, incident) and self._read(db, key)

    def _read(self, db: Connection, key: dict[str, str]) -> _Stored:
        found = load(db, key["spider"], only=[(key["callback"], key["site"])])
        return found, incidents.open_since(db, key, self.began)

"""Finds out whether a page that reads like a challenge is one, and waits a real one out."""

from __future__ import annotations

import logging

from ..detect.diagnosis import Diagnosis
from ..detect.walls import challenge_phrases
from ..evidence.known import Address, most_telling_first
from .incident import Incident
from .inspection import Fate
from .waiting import sleep

logger = logging.getLogger("scrapy_selfheal")

_TRIES = 4


class Block:
    def __init__(self, incident: Incident) -> None:
        self._incident = incident
        self._watch = incident.watch
        self._refetcher = incident.means.refetcher
        self._first = next(page for page in incident.held if page.may_be_a_challenge)

    async def settle(self) -> None:
        """Words alone make no challenge: a known page must give it too, or a second download must differ."""
        self._incident.is_blocked = await self._does_a_known_page_give_it()
        if not self._incident.is_blocked and len(self._watch.known):
            is_over = await self._is_served(self._first.address)
            self._set_fates(Fate.REQUEUE if is_over else Fate.CHECK_AGAIN)
            if not is_over:
                self._watch.excuse_a_wall()
            return
        self._incident.settlement.diagnoses.add(Diagnosis.BLOCKED)
        tries = _TRIES if self._refetcher.may_repeat(self._first.address) else 0
        for attempt in range(tries):
            seconds = self._incident.means.options.block_backoff * 2**attempt
            logger.info("%s serves a challenge page. Paused for %g s before the next try.", self._watch.site, seconds)
            await sleep(seconds)
            if await self._is_served(self._first.address):
                self._set_fates(Fate.REQUEUE)
                return
            self._incident.has_waited_in_vain = True
        self.give_up(f"the site serves a challenge page, and still did after {tries} more tries")

    async def _does_a_known_page_give_it(self) -> bool:
        watch = self._watch
        held = {watch.known.get(page.address) for page in self._incident.held if page.may_be_a_challenge} - {None}
        others = [page for page in watch.known if page not in held and self._refetcher.may_repeat(page.address)]
        for known in most_telling_first(others, ()):
            document = (await self._refetcher.download(known.address, self._incident.like)).document
            return bool(document and watch.reads_like_a_challenge(document))
        return bool(held)

    async def _is_served(self, address: Address) -> bool:
        document = (await self._refetcher.download(address, self._incident.like)).document
        return document is not None and not self._watch.reads_like_a_challenge(document)

    def give_up(self, evidence: str) -> None:
        """From now on such pages go to their callbacks at once."""
        phrases = challenge_phrases(self._first.document) if self._incident.is_blocked else frozenset()
        self._incident.means.blocked_sites[self._watch.site] = phrases
        self._watch.open_incident = self._incident.id
        self._incident.settlement.escalate("the pages", Diagnosis.BLOCKED, evidence)

    def _set_fates(self, fate: Fate) -> None:
        for page in self._incident.held:
            if page.may_be_a_challenge and (fate is Fate.REQUEUE or page is self._first):
                page.fate, page.is_a_real_page = fate, fate is not Fate.REQUEUE

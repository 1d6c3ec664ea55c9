"""This module finds out whether a page that reads like a challenge is one, and waits a real one out."""

from __future__ import annotations

import logging

from ..detect.back_off import allowance
from ..detect.block_pages import challenge_phrases
from ..detect.profile import Profile
from ..evidence.known_pages import most_telling_first
from .downloads import Downloads
from .page_check import Fate, PageCheck
from .waiting import sleep

logger = logging.getLogger("scrapy_selfheal")

_TRIES = 4


class Challenge:
    """Words alone make no challenge: a known page must give it too, or a second download must differ."""

    def __init__(self, profile: Profile, held: list[PageCheck], downloads: Downloads, first_wait: float) -> None:
        self._profile = profile
        self._held = held
        self._first = held[0]
        self._downloads = downloads
        self._first_wait = first_wait
        self.proved_phrases = frozenset[str]()
        self.is_a_false_alarm = self.was_waited_for = self.has_waited_in_vain = False

    async def wait_out(self) -> str:
        """Decides the fate of the held pages that read like one. If it lasts, this returns the evidence."""
        if await self._does_a_known_page_give_it():
            self.proved_phrases = challenge_phrases(self._first.document)
        elif len(self._profile.known):
            if await self._is_over():
                self._turn_the_pages_back()
            else:
                self.is_a_false_alarm = self._first.is_a_real_page = True
            return ""
        self.was_waited_for = True
        tries = _TRIES if self._downloads.may_repeat(self._first.address) else 0
        for attempt in range(tries):
            seconds = self._first_wait * allowance(attempt)
            logger.info("%s serves a challenge page. Paused for %g s before the next try.", self._profile.site, seconds)
            await sleep(seconds)
            if await self._is_over():
                self._turn_the_pages_back()
                return ""
            self.has_waited_in_vain = True
        return f"the site serves a challenge page, and still did after {tries} more tries"

    async def _does_a_known_page_give_it(self) -> bool:
        profile = self._profile
        held = {profile.known.get(page.address) for page in self._held if page.may_be_a_challenge} - {None}
        others = [page for page in profile.known if page not in held and self._downloads.may_repeat(page.address)]
        for known in most_telling_first(others, ()):
            document = (await self._downloads.repeat(known.address)).document
            return bool(document and profile.reads_like_a_challenge(document))
        return bool(held)

    async def _is_over(self) -> bool:
        document = (await self._downloads.repeat(self._first.address)).document
        return document is not None and not self._profile.reads_like_a_challenge(document)

    def _turn_the_pages_back(self) -> None:
        for page in self._held:
            if page.may_be_a_challenge:
                page.fate = Fate.REQUEUE

"""This module gives each proposer its turn, in the order that the settings name, and waits for outside help."""

from __future__ import annotations

import asyncio
import inspect
import logging
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from scrapy.utils.misc import load_object

from ..agent.budget import Budget
from ..healing.bridge import Bridge, BridgeError
from ..healing.heal import SEARCH, Healing
from ..store import leases, proposals
from .settings import Options, SettingError
from .storage import Storage
from .waiting import POLL, run_in_thread, sleep

if TYPE_CHECKING:
    from ..agent.loop import ModelProposer

logger = logging.getLogger("scrapy_selfheal")

MODEL = "model"
OUTSIDER = "outside agent"
OUTSIDE_ATTEMPTS = 5
_ATTEMPTS = 2
_TO_SETTLE = 0.5  # seconds before the deadline at which the model stops, so that what is proved still counts


class Proposers:
    """The proposers are the search, the model and the user's own. They run in a thread."""

    def __init__(self, options: Options) -> None:
        self._budget = Budget(options.model, options.incident_budget, options.crawl_budget)
        self._model: ModelProposer | None = None
        self._order = [name for name in options.proposers if name != MODEL or options.model]
        try:
            self._own: dict[object, Callable[[Bridge], object]] = {
                name: load_object(name) for name in self._order if name not in (SEARCH, MODEL)
            }
        except Exception as error:
            raise SettingError(f'SELFHEAL_PROPOSERS takes "search", "model" and import paths: {error!r}') from error

    @property
    def search_goes_first(self) -> bool:
        return self._order[:1] == [SEARCH]

    def consult(self, healing: Healing, bridge: Bridge, deadline: float) -> None:
        for name in self._order:
            if not bridge.fields:
                return
            bridge.hand_to(getattr(name, "__name__", name), _ATTEMPTS)
            try:
                if name == MODEL:
                    self._ask_the_model(bridge, deadline - _TO_SETTLE)
                elif name != SEARCH:
                    if inspect.iscoroutine(result := self._own[name](bridge)):
                        asyncio.run(result)
                elif not healing.is_searching:
                    healing.search()
            except Exception as error:
                bridge.checkpoint()
                bridge.note(f"failed: {error!r}")
                logger.warning("The proposer %s failed.", bridge.proposer, exc_info=True)

    def _ask_the_model(self, bridge: Bridge, deadline: float) -> None:
        from ..agent.loop import ModelProposer  # the SDK takes seconds to import

        self._model = self._model or ModelProposer(self._budget)
        if time.monotonic() < deadline:
            self._model.propose(bridge, deadline)
        else:
            bridge.note("not asked: SELFHEAL_DEADLINE is too near")


async def wait_for_help(bridge: Bridge, storage: Storage, incident_id: str, seconds: float) -> None:
    """Gates each proposal that arrives in the store. Those that come by `crawler.selfheal` go straight in."""
    end, told = time.monotonic() + seconds, time.monotonic()
    while not await run_in_thread(_is_over, bridge):
        if time.monotonic() > end:
            bridge.note(f"no repair came within {seconds:g} s")
            return
        if time.monotonic() - told > leases.SECONDS:
            told = time.monotonic()
            await storage.use(leases.keep_waiting, incident_id)
        for id, tool, argument in await storage.use(proposals.unanswered, incident_id, write=False) or ():
            try:
                answer = await run_in_thread(bridge.submit if tool == "submit" else bridge.give_up, argument)
            except BridgeError as error:
                answer = f"Refused: {error}"
            await storage.use(proposals.answer, id, answer)
        await sleep(POLL)


def _is_over(bridge: Bridge) -> bool:
    with bridge.lock:
        return bridge.is_over

"""The two ways in which an outside agent reaches a crawl that waits for help."""

from __future__ import annotations

import time
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any

from ..healing.bridge import TOOLS, Bridge, BridgeError
from ..store import proposals
from .memory import Memory
from .waiting import run_in_thread, sleep

if TYPE_CHECKING:
    from .incidents import Incidents

OUTSIDER = "outside agent"
OUTSIDE_ATTEMPTS = 5
_POLL = 0.1


async def wait_for_help(bridge: Bridge, memory: Memory, incident_id: str, seconds: float) -> None:
    """Gates each proposal that arrives in the store. Those that come by `crawler.selfheal` go straight in."""
    end = time.monotonic() + seconds
    while not await run_in_thread(_is_over, bridge):
        if time.monotonic() > end:
            bridge.note(f"no repair came within {seconds:g} s")
            return
        for id, tool, argument in memory.storage.use(proposals.unanswered, incident_id, write=False) or ():
            try:
                answer = await run_in_thread(bridge.submit if tool == "submit" else bridge.give_up, argument)
            except BridgeError as error:
                answer = f"Refused: {error}"
            memory.storage.use(proposals.answer, id, answer)
        await sleep(_POLL)


def _is_over(bridge: Bridge) -> bool:
    with bridge.lock:
        return bridge.is_over


class LiveBridge:
    """`crawler.selfheal`: `status()` and the bridge's tools, each to be awaited."""

    def __init__(self, incidents: Incidents) -> None:
        self._incidents = incidents

    async def status(self) -> str:
        incident = self._incidents.current
        if incident is None:
            return "No incident."
        state = "waits for help" if incident.open_bridge else "is being looked into"
        return f"Incident {incident.id}, in {incident.watch.callback} on {incident.watch.site}, {state}."

    def __dir__(self) -> list[str]:
        return ["status", *TOOLS]

    def __getattr__(self, name: str) -> Callable[..., Coroutine[Any, Any, str]]:
        if name not in TOOLS:
            raise AttributeError(name)

        async def tool(*args: Any, **kwargs: Any) -> str:
            incident = self._incidents.current
            if incident is None or incident.open_bridge is None:
                raise BridgeError("no incident waits for help; see SELFHEAL_WAIT_FOR_HELP")
            text: str = await run_in_thread(getattr(incident.open_bridge, name), *args, **kwargs)
            return text

        tool.__doc__ = getattr(Bridge, name).__doc__
        return tool

"""This module is how an outside agent reaches a running crawl, through Scrapy's remote control."""

from __future__ import annotations

from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from ..healing.bridge import TOOLS, Bridge, BridgeError
from .incidents import Incidents
from .waiting import run_in_thread


class LiveBridge:
    """This is `crawler.selfheal`. It has `status()` and the bridge's tools, each to be awaited."""

    def __init__(self, incidents: Incidents) -> None:
        self._incidents = incidents

    async def status(self) -> str:
        lines = []
        for incident in self._incidents.open.values():
            profile, state = (
                incident.scope.profile,
                "waits for help" if incident.open_bridge else "is being looked into",
            )
            lines.append(f"Incident {incident.id}, in {profile.callback} on {profile.site}, {state}.")
        return "\n".join(lines) or "No incident."

    def __dir__(self) -> list[str]:
        return ["status", *TOOLS]

    def __getattr__(self, name: str) -> Callable[..., Coroutine[Any, Any, str]]:
        if name not in TOOLS:
            raise AttributeError(name)

        async def tool(*args: Any, **kwargs: Any) -> str:
            bridges = (incident.open_bridge for incident in self._incidents.open.values())
            if (oldest := next(filter(None, bridges), None)) is None:
                raise BridgeError("no incident waits for help; see SELFHEAL_WAIT_FOR_HELP")
            text: str = await run_in_thread(partial(getattr(oldest, name), *args, **kwargs))
            return text

        tool.__doc__ = getattr(Bridge, name).__doc__
        return tool

"""Ways to wait that work under any reactor, and under none."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine, Iterable
from typing import Any, TypeVar

from scrapy.utils.asyncio import call_later, is_asyncio_available
from scrapy.utils.defer import deferred_from_coro, maybe_deferred_to_future
from twisted.internet.defer import Deferred, gatherResults
from twisted.internet.threads import deferToThread

T = TypeVar("T")


class Event:
    def __init__(self) -> None:
        self.is_set = False
        self._waiters: list[Deferred[None]] = []

    def set(self) -> None:
        self.is_set = True
        waiters, self._waiters = self._waiters, []
        for waiter in waiters:
            if not waiter.called:
                waiter.callback(None)

    async def wait(self) -> None:
        if not self.is_set:
            self._waiters.append(waiter := Deferred[None]())
            await maybe_deferred_to_future(waiter)

    async def wait_at_most(self, seconds: float) -> None:
        """Then it sets the event itself."""
        has_rung = False

        def ring() -> None:
            nonlocal has_rung
            has_rung = True
            self.set()

        timer = call_later(seconds, ring)
        try:
            await self.wait()
        finally:
            if not has_rung:
                timer.cancel()


async def sleep(seconds: float) -> None:
    await Event().wait_at_most(seconds)


async def gather(coroutines: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    deferreds = [deferred_from_coro(coroutine) for coroutine in coroutines]
    return await maybe_deferred_to_future(gatherResults(deferreds, consumeErrors=True))


async def run_in_thread(function: Callable[..., T], *args: Any, **kwargs: Any) -> T:
    """Scrapy has its own only from 2.15 on."""
    if is_asyncio_available():
        return await asyncio.to_thread(function, *args, **kwargs)
    return await maybe_deferred_to_future(deferToThread(function, *args, **kwargs))

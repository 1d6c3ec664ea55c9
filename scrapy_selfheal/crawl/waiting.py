"""These ways to wait work under any reactor, and under none."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from contextvars import copy_context
from typing import Any, TypeVar

from scrapy.utils.defer import deferred_from_coro, maybe_deferred_to_future
from twisted.internet.defer import Deferred, gatherResults
from twisted.internet.error import AlreadyCalled

from .scrapy_compat import call_later, is_asyncio_available

T = TypeVar("T")

POLL = 0.1  # seconds between looks at something that sends no signal


class Event:
    """An event is something that happens once, and that any number of coroutines can wait for."""

    def __init__(self) -> None:
        self.is_set = False
        self._waiters: list[Deferred[None]] = []

    def set(self) -> None:
        self.is_set = True
        waiters, self._waiters = self._waiters, []
        for waiter in waiters:
            _ring(waiter)

    async def wait(self, at_most: float | None = None) -> None:
        if self.is_set:
            return
        self._waiters.append(waiter := Deferred[None]())
        timer = None if at_most is None else call_later(at_most, _ring, waiter)
        try:
            await maybe_deferred_to_future(waiter)
        finally:
            if waiter in self._waiters:
                self._waiters.remove(waiter)
            if timer:
                with suppress(AlreadyCalled):
                    timer.cancel()


def _ring(waiter: Deferred[None]) -> None:
    if not waiter.called:
        waiter.callback(None)


async def sleep(seconds: float) -> None:
    await Event().wait(seconds)


async def wait_until(condition: Callable[[], bool], event: Event) -> None:
    """Returns as soon as the event is set, or when the condition is found to hold."""
    while not event.is_set:
        await event.wait(POLL)
        if not event.is_set and condition():
            return


def start(coroutine: Coroutine[Any, Any, T]) -> Deferred[T]:
    return deferred_from_coro(coroutine)


async def gather(coroutines: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    return await maybe_deferred_to_future(gatherResults([*map(start, coroutines)], consumeErrors=True))


async def run_in_thread(function: Callable[..., T], *args: Any, thread: Executor | None = None) -> T:
    """Runs it in the given thread or in a new one, so that it takes none that Scrapy or the project needs."""
    future = (thread or (own := ThreadPoolExecutor(1))).submit(copy_context().run, function, *args)
    if thread is None:
        own.shutdown(wait=False)
    if is_asyncio_available():
        return await asyncio.wrap_future(future)
    from twisted.internet import reactor

    done = Event()
    future.add_done_callback(lambda _: reactor.callFromThread(done.set))
    await done.wait()
    return future.result()


class Turns:
    """Turns let one at a time through, and tell who is waiting."""

    def __init__(self) -> None:
        self.waiting: set[object] = set()
        self._last = Event()
        self._last.set()

    @asynccontextmanager
    async def turn(self, who: object) -> AsyncIterator[None]:
        self.waiting.add(who)
        try:
            while not self._last.is_set:
                await self._last.wait()
        finally:
            self.waiting.discard(who)
        self._last = own = Event()
        try:
            yield
        finally:
            own.set()

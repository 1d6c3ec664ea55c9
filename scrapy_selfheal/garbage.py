from __future__ import annotations

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def uncollected() -> Iterator[None]:
    """For a short burst of allocation, such as a large import, in which garbage collections would find nothing."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()


def count_all_as_old() -> None:
    """After a large import, whose objects the collector would otherwise walk twice to find that they last."""
    if not gc.get_freeze_count():  # or this would undo someone's freeze
        gc.freeze()
        gc.unfreeze()


class Freeze:
    """Keeps what a crawl starts with out of full collections, since our dependencies add much to what those walk."""

    def __init__(self) -> None:
        self._is_ours = not gc.get_freeze_count()
        if self._is_ours:
            atexit.register(self.end)  # a crawl that fails to start never closes
        self.take_in_more()

    def take_in_more(self) -> None:
        if self._is_ours:
            gc.freeze()

    def end(self) -> None:
        if self._is_ours:
            self._is_ours = False
            atexit.unregister(self.end)
            gc.unfreeze()

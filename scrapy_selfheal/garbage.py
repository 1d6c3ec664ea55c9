from __future__ import annotations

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

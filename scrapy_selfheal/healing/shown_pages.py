"""This module names the pages of an incident that a proposer may see."""

from __future__ import annotations

from collections.abc import Iterable

from ..evidence.task import Task
from ..queries.page import Document
from .snapshot import Snapshot

_HELD_SHOWN = 4
_RECENT_SHOWN = 2


def pages_to_show(snapshot: Snapshot, tasks: Iterable[Task]) -> dict[str, Document]:
    """A third of three or more known pages are kept back, in both their old and their new markup."""
    evidence = [{example.document for example in task.broken} for task in tasks]
    shown = list(snapshot.pairs)
    kept_back: set[str] = set()
    for pair in snapshot.pairs[::-1]:
        rest = {other.document for other in shown if other is not pair}
        if len(kept_back) < len(snapshot.pairs) // 3 and all(own & rest for own in evidence if own):
            shown.remove(pair)
            kept_back.add(pair.known.address.url)
    pages = {f"known-{number}": pair.document for number, pair in enumerate(shown, 1)}
    pages |= {f"old-{number}": Document(pair.known.page) for number, pair in enumerate(shown[:2], 1)}
    for kind, documents, most in (
        ("held", snapshot.held, _HELD_SHOWN),
        ("recent", snapshot.healthy[::-1], _RECENT_SHOWN),
    ):
        others = [d for d in documents if d.page.url not in kept_back and d not in pages.values()]
        pages |= {f"{kind}-{number}": document for number, document in enumerate(others[:most], 1)}
    return pages

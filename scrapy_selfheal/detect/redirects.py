"""This module remembers where the spider's requests were redirected, to name a move as the cause of a break."""

from __future__ import annotations

from collections.abc import Collection

_MOST = 1000


class Redirects:
    """The redirects of a crawl lead from each address that the spider asked for to the one that it ended at."""

    def __init__(self) -> None:
        self._targets: dict[str, str] = {}

    def note(self, asked: str, target: str) -> None:
        if _plainly(asked) == _plainly(target):
            self._targets.pop(asked, None)
        elif len(self._targets) < _MOST or asked in self._targets:
            self._targets[asked] = target

    def move_of(self, asked: Collection[str] | None, to: Collection[str] | None = None) -> str:
        """Says where one of these addresses, or any, has moved. A page that several lead to only stands in for them."""
        targets = [*self._targets.values()]
        for old, new in self._targets.items():
            is_meant = (asked is None or (old in asked and new not in asked)) and (to is None or new in to)
            if is_meant and targets.count(new) == 1:
                return f"{old} now redirects to {new}"
        return ""


def _plainly(url: str) -> str:
    """Leaves out what a site adds to an address that has not moved."""
    return url.partition("://")[2].removeprefix("www.").partition("?")[0].rstrip("/")

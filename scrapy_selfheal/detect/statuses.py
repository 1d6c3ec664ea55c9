"""This module counts a callback's error responses. They are only reported, since they are for the user's errbacks."""

from __future__ import annotations

from collections import Counter

REFUSALS = frozenset({401, 403, 429, 503})
MISSING = frozenset({404, 410})

_MOST_URLS = 20_000
_LONG_RUN = 50
_LONG_SPELL = 120  # seconds; a shorter one may be the user's own back-off at work
_TOLERATED = {401: 0.05, 403: 0.05, 429: 0.01, 503: 0.05, 404: 0.3, 410: 0.3}  # shares of the pages, beyond the usual


class Statuses:
    """The statuses of a callback are how many of its pages ended in each error."""

    def __init__(self) -> None:
        self.pages = 0
        self.failed: dict[str, int] = {}  # by URL, until a later try succeeds
        self.counts: Counter[int] = Counter()
        self._run = 0
        self._run_began = 0.0
        self._told: set[frozenset[int]] = set()

    def note_success(self, url: str) -> None:
        self._run = 0
        if self.failed and url in self.failed:
            self.counts[self.failed.pop(url)] -= 1
        else:
            self.pages += 1

    def note_failure(self, url: str, status: int, now: float) -> None:
        if url in self.failed:
            return
        self.pages += 1
        self.counts[status] += 1
        self._run_began = self._run_began if self._run else now
        self._run += 1
        if len(self.failed) < _MOST_URLS:
            self.failed[url] = status

    def share(self, statuses: frozenset[int]) -> float:
        return sum(self.counts[status] for status in statuses) / max(1, self.pages)

    def take_trouble(self, statuses: frozenset[int], usual: float, now: float, closing: bool) -> str | None:
        """Says once that these statuses are too many."""
        counts = {status: self.counts[status] for status in sorted(statuses) if self.counts[status]}
        if not counts or statuses in self._told:
            return None
        if not closing and (self._run < _LONG_RUN or now - self._run_began < _LONG_SPELL):
            return None
        is_deliberate = statuses is REFUSALS and counts.keys() != {503}  # which may be a moment's outage
        is_enough = is_deliberate or sum(counts.values()) >= min(3, self.pages)
        if not is_enough or self.share(statuses) <= min(usual * 2, (1 + usual) / 2) + min(
            map(_TOLERATED.__getitem__, counts)
        ):
            return None
        self._told.add(statuses)
        return f"of {self.pages} pages, " + " and ".join(
            f"{count} answered {status}" for status, count in counts.items()
        )

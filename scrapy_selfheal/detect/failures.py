"""This module counts the pages of a callback that ended in an error status, a failed download or an exception.

Failures are only reported. What to do with the request is for the project's retries and errbacks.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from .diagnosis import Diagnosis

_REFUSALS = frozenset({401, 403, 407, 429, 451})
_MISSING = frozenset({404, 410})
_MOST_URLS = 20_000
_MOST_KINDS = 50
_LONG_RUN = 50
_LONG_SPELL = 120  # seconds; a shorter one may be the user's own back-off at work
_ENOUGH = 3  # pages; fewer may be for members only, or have had a bad moment
_MUCH = 0.25  # of the pages, which is enough however few they are
_TOLERATED = {Diagnosis.GONE: 0.3}  # shares of the pages, beyond the usual; 5% for the other causes
_OF_NO_ONE_PAGE = (Diagnosis.OUTAGE, Diagnosis.ERROR, Diagnosis.LAYOUT)  # a page may rightly be closed, or gone
_STORED_AS = {Diagnosis.BLOCKED: "refused", Diagnosis.GONE: "missing"}


class Failure(NamedTuple):
    """A failure is one way in which a page came to nothing."""

    cause: Diagnosis
    what: str  # such as "answered 500"
    place: str = ""  # of a page that was served: the sort of block page, or the exception's type and source text

    @property
    def kind(self) -> str:
        """Failures of one kind are counted together, and compared with that kind's share in earlier runs."""
        return self.place or _STORED_AS.get(self.cause, self.cause.value)


UNPROVED_CHALLENGE = "challenge"  # a kind that only helps to name a cause, since words alone raise no alarm
RATE_LIMIT = Failure(Diagnosis.BLOCKED, "answered 429")


class Trouble(NamedTuple):
    """Trouble is the failures of one kind, where there are more of them than usual."""

    cause: Diagnosis
    evidence: str
    kind: str
    is_of_pages: bool  # they were served, and their queries may tell of them too
    pages: int
    urls: list[str]


def cause_of_status(status: int) -> Diagnosis | None:
    if status >= 500 or status == 408:
        return Diagnosis.OUTAGE
    if status in _MISSING:
        return Diagnosis.GONE
    return Diagnosis.BLOCKED if status in _REFUSALS else Diagnosis.UNKNOWN if status >= 400 else None


class Failures:
    """The failures of a callback are how many of its pages ended in each way, after the project's retries."""

    def __init__(self) -> None:
        self.pages = 0
        self.failed: dict[str, Failure] = {}  # by URL, until a later try succeeds
        self._counts = defaultdict[str, Counter[Failure]](Counter)  # by kind
        self._of_the_start: set[str] = set()  # kinds
        self._run = 0
        self._run_began = 0.0
        self._told: set[str] = set()

    def note_success(self, url: str) -> None:
        self._run = 0
        if self.failed and (failure := self.failed.pop(url, None)):
            self._counts[failure.kind][failure] -= 1
        else:
            self.pages += 1

    def note_failure(self, url: str, failure: Failure, now: float, is_of_the_start: bool = False) -> None:
        """Notes a request that never reached its callback."""
        if url not in self.failed:
            self.pages += 1
            self._run_began = self._run_began if self._run else now
            self._run += 1
            self.note_an_exception(url, failure, is_of_the_start)

    def note_an_exception(self, url: str, failure: Failure, is_of_the_start: bool = False) -> None:
        """Notes what became of a page that has been counted."""
        if url in self.failed or (failure.kind not in self._counts and len(self._counts) >= _MOST_KINDS):
            return
        counts = self._counts[failure.kind]
        failure = next(iter(counts), failure) if failure.place else failure  # the first message stands for all
        counts[failure] += 1
        if is_of_the_start:
            self._of_the_start.add(failure.kind)
        if len(self.failed) < _MOST_URLS:
            self.failed[url] = failure

    @property
    def shares(self) -> dict[str, float]:
        return {kind: own.total() / max(1, self.pages) for kind, own in self._counts.items() if own.total()}

    def unusual(self, usual: Mapping[str, float]) -> list[Trouble]:
        """Returns each kind that is well above its `usual` share, however few its pages are. The largest is first."""
        kinds = [kind for kind, share in self.shares.items() if share > _highest_usual(usual.get(kind, 0))]
        return sorted(map(self._trouble, kinds), key=lambda trouble: -trouble.pages)

    def take_trouble(
        self,
        usual: Mapping[str, float],
        has_worked: bool,
        leads_on: bool,
        is_first: bool = False,
        seems_whole: bool = False,
    ) -> list[Trouble]:
        """Returns, once, each kind that is too common for a sound run.

        `has_worked` tells that the callback has had healthy pages here, and `leads_on` that they hold rows or links.
        A few exceptions in a spider's first run are its own habit, and one or two are no alarm in a run that
        `seems_whole`, with as many items as the last.
        """
        found = []
        for trouble in self.unusual(usual):
            kind, share, is_limited = trouble.kind, trouble.pages / self.pages, self._counts[trouble.kind][RATE_LIMIT]
            matters = has_worked or kind in self._of_the_start  # and it is not just a dead link to another site
            costs_more = has_worked and leads_on and trouble.cause in _OF_NO_ONE_PAGE
            is_enough = trouble.pages >= _ENOUGH or is_limited or costs_more or (matters and share >= _MUCH)
            tolerated = 0.01 if is_limited else _TOLERATED.get(trouble.cause, 0.05)
            tolerated = _MUCH if is_first and trouble.cause is Diagnosis.ERROR else tolerated
            is_harmless = seems_whole and trouble.cause is Diagnosis.ERROR and trouble.pages < _ENOUGH
            is_enough = is_enough and kind != UNPROVED_CHALLENGE and not is_harmless
            if is_enough and share > _highest_usual(usual.get(kind, 0)) + tolerated and kind not in self._told:
                self._told.add(kind)
                found.append(trouble)
        return found

    def has_lasted(self, now: float) -> bool:
        """Returns whether the failures have gone on for so long that the crawl's end needn't be waited for."""
        return self._run >= _LONG_RUN and now - self._run_began >= _LONG_SPELL

    def _trouble(self, kind: str) -> Trouble:
        counts = sorted((+self._counts[kind]).items())
        told = " and ".join(f"{count} {failure.what}" for failure, count in counts)
        urls = [url for url, failure in self.failed.items() if failure.kind == kind][:10]
        evidence = f"of {self.pages} page{'s' * (self.pages != 1)}, {told}"
        return Trouble(counts[0][0].cause, evidence, kind, bool(counts[0][0].place), self._counts[kind].total(), urls)


def _highest_usual(share: float) -> float:
    return min(share * 2, (1 + share) / 2)

"""This module holds what a spider is judged by, what it made of each page, and the verdicts."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from ...evidence.known_pages import Address, KnownPage
from ...queries.page import Page
from .words import Wording

Item = dict[str, Any]
_GONE = (404, 410)


class Scope(NamedTuple):
    """A scope is a callback on a site."""

    callback: str
    site: str


@dataclass(frozen=True, eq=False)
class Target:
    """A target is a stored request that the spider is tried on."""

    scope: Scope
    page: KnownPage
    incident: str = ""  # in which it failed; such a page has no known values
    is_a_request: bool = True  # or only its URL is known, so the spider itself must come to it

    @cached_property
    def old(self) -> Page:
        return self.page.page

    @cached_property
    def wording(self) -> Wording:
        return Wording(self.old.text)


@dataclass(frozen=True)
class Evidence:
    """The evidence is all that a spider is judged by."""

    known: list[Target]
    failed: list[Target] = field(default_factory=list)  # the pages of open incidents
    broken: dict[str, list[str]] = field(default_factory=dict)  # the fields that each of those incidents names
    saved: dict[str, Page] = field(default_factory=dict)  # pages since the break, by the digest of their address
    identity: str = ""
    ignored: list[str] = field(default_factory=list)


@dataclass(eq=False)
class Outcome:
    """An outcome is what came of one request."""

    scope: Scope
    address: Address  # as it was asked for
    page: Page | None
    status: int
    items: list[Item]
    links: Counter[str] = field(default_factory=Counter)  # requests, by callback
    error: str = ""
    raised: bool = False  # the error is the callback's
    is_repeated: bool = False  # the request was a stored one, and not the spider's own
    known: Target | None = None
    failed: Target | None = None
    followed: frozenset[str] = frozenset()  # the URLs of its requests

    @property
    def has_run(self) -> bool:
        """This is true if the callback was called."""
        return self.raised or not self.error

    @property
    def is_gone(self) -> bool:
        return self.status in _GONE

    @property
    def is_in_place(self) -> bool:
        """This is true if the page is still served at its address."""
        return self.has_run and not self.is_gone and (self.page is None or self.page.url == self.address.url)

    @cached_property
    def wording(self) -> Wording:
        return Wording(self.page.text if self.page else "")


@dataclass
class Verdict:
    """A verdict says whether the spider passed one of the checks, why not, and what could not be told."""

    name: str
    details: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return not self.details

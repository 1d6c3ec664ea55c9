"""A variant is what, besides its address, makes a request the one it is: headers, cookies and the run's arguments.

Two pages are compared only if they are of one variant, since a site may answer each in another language or currency.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from scrapy import Request
from scrapy.http import Headers

from ..healing.secrets import is_secret_name
from .requests import JUDGED_FOR, TURNED_BACK

_NO_CHOICE = re.compile(r"referer|user-agent|content-|if-|cookie|proxy-|_", re.IGNORECASE)
# A date, a clock, or a job's id or a token.
_OF_ONE_TIME = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d|\d[-/.]\d\d?[-/.]\d{4}|\b20\d{6}\b|\d{10}|(?=[\w-]*\d)[\w-]{20}")
_OF_ONE_RUN = re.compile(r"(?:^|[_-])(?:run|job|task|build|crawl)[_-]?id$", re.IGNORECASE)
_SENT_BEFORE = frozenset({"retry_times", "redirect_times", TURNED_BACK, JUDGED_FOR})
_ROUTES = ("proxy", "zyte_api", "zyte_api_automap", "playwright")
_MOST_REMEMBERED = 1000


class Choices(NamedTuple):
    """The choices are what the spider set on a request."""

    headers: dict[bytes, list[bytes]]
    cookies: Any
    cookiejar: Any


class Variants:
    """The variants of a crawl are the sets of headers and cookies that its spider has asked with."""

    def __init__(self, arguments: Mapping[str, Any], default_headers: Mapping[str, Any]) -> None:
        plain = {name: value for name, value in arguments.items() if isinstance(value, str | int | float)}
        self.arguments = _lasting((name, str(value)) for name, value in plain.items() if name[0] != "_")
        self.of_the_run = _digest(self.arguments)
        self.defaults = Headers(default_headers)
        self.header_names: set[bytes] = set()  # that the spider sets
        self._plain = _digest([], [], None)
        self._choices = {self._plain: Choices({}, {}, None)}

    def of(self, request: Request) -> str:
        """Returns a digest for a request that has just left the scheduler, before middlewares add their headers."""
        headers, jar = request.headers, request.meta.get("cookiejar")
        if len(headers) <= (b"Referer" in headers) and not request.cookies and jar is None:
            return self._plain
        is_new = _SENT_BEFORE.isdisjoint(request.meta)
        if is_new:
            self.header_names.update(name for name in headers if _is_a_choice(name.decode("latin-1")))
        own = {name: lines for name in self.header_names if (lines := headers.getlist(name))}
        unusual = {name: b",".join(lines) for name, lines in own.items() if lines != self.defaults.getlist(name)}
        written = (headers.get(b"Cookie") or b"").decode("latin-1") if is_new else ""
        cookies = [*_pairs(request.cookies), *(pair.strip().partition("=")[::2] for pair in written.split(";") if pair)]
        texts = _lasting((name.decode("latin-1"), text.decode("latin-1")) for name, text in unusual.items())
        variant = _digest(texts, _lasting(cookies), jar)
        if variant in self._choices or len(self._choices) < _MOST_REMEMBERED:
            self._choices[variant] = Choices(
                own | {b"Cookie": [written.encode("latin-1")]} if written else own, request.cookies, jar
            )
        return variant

    def as_sent(self, variant: str, request: Request) -> str:
        """Adds the run's arguments where they can have reached the site unseen: in a session, or by a proxy."""
        is_routed = any(name in request.meta for name in _ROUTES)
        return f"{variant}+{self.of_the_run}" if is_routed or b"Cookie" in request.headers else variant

    def choices(self, variant: str) -> Choices | None:
        """Returns None for a variant that the spider has not asked for in this crawl."""
        own, _, run = variant.partition("+")
        return self._choices.get(own) if run in ("", self.of_the_run) else None


def run_of(variant: str) -> str:
    """Returns the digest of the run's arguments, if they count for the variant."""
    return variant.partition("+")[2]


def _is_a_choice(name: str) -> bool:
    return not _NO_CHOICE.match(name) and not is_secret_name(name)


def _pairs(cookies: Any) -> list[tuple[str, str]]:
    pairs = cookies.items() if isinstance(cookies, dict) else ((c.get("name"), c.get("value")) for c in cookies)
    return [(str(name), str(value)) for name, value in pairs]


def _lasting(pairs: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """Leaves out credentials and values that differ in each run, or no page could ever be compared with another."""
    return sorted(
        (name, value)
        for name, value in pairs
        if not is_secret_name(name) and not _OF_ONE_RUN.search(name) and not _OF_ONE_TIME.search(value)
    )


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]

"""Finds the credentials in a request."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from scrapy.http import Headers

from ..evidence.known import Address
from ..healing.secrets import Secrets, is_secret_name, secrets_in_query

_PAIR = re.compile(r'([\w.-]+)"?\s*[=:]\s*"?([^\s;&",]+)')
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+/=%.]{20}")
_LONGEST_BODY = 20_000


def secrets_in(headers: Iterable[Headers], address: Address | None) -> Secrets:
    """Leave the address out for what goes to the store: a key in the URL or the body is needed to refetch."""
    values = [value for own in headers for value in _in_headers(own)]
    if address:
        body = address.body[:_LONGEST_BODY].decode("latin-1")
        values += secrets_in_query(address.url)
        values += [value for name, value in _PAIR.findall(body) if is_secret_name(name)]
    return Secrets(values)


def _in_headers(headers: Headers) -> Iterator[str]:
    for name, lines in headers.items():
        for line in (line.decode("latin-1") for line in lines):
            if name.lower() in (b"cookie", b"set-cookie"):
                # Others, such as the product last viewed, may well be the page's own values.
                yield from (value for key, value in _PAIR.findall(line) if is_secret_name(key) or _RANDOM.match(value))
            elif is_secret_name(name.decode("latin-1")):
                yield line.rpartition(" ")[2]

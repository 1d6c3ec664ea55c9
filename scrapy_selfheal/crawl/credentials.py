"""This module finds the credentials in a request, and leaves them out of what is stored of it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from scrapy.http import Headers

from ..evidence.known_pages import Address
from ..healing.secrets import Secrets, is_secret_name, secrets_in_query
from .requests import own_meta

_PAIR = re.compile(r'([\w.-]+)"?\s*[=:]\s*"?([^\s;&",]+)')
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+/=%.]{20}")
_LONGEST_BODY = 20_000
_NOT_KEPT = (b"Cookie", b"Content-Length", b"Content-Type", b"Accept-Encoding", b"User-Agent", b"Referer")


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


def for_keeping(context: dict[str, Any], headers: Mapping[bytes, list[bytes]]) -> dict[str, Any]:
    """Returns what a callback is passed, and the request's headers, as the store may hold them."""
    kept = {
        name.decode("latin-1"): lines[-1].decode("latin-1")
        for name, lines in headers.items()
        if lines and name not in _NOT_KEPT and not is_secret_name(name.decode("latin-1"))
    }
    return _without_secrets(context | {"meta": own_meta(context["meta"])}) | {"headers": kept}


def _without_secrets(data: dict[str, Any]) -> dict[str, Any]:
    return {
        name: _without_secrets(value) if isinstance(value, dict) else None if _is_a_secret(name, value) else value
        for name, value in data.items()
    }


def _is_a_secret(name: str, value: Any) -> bool:
    return isinstance(value, str | list) and (is_secret_name(name) or name.lower() in ("cookie", "cookies", "proxy"))

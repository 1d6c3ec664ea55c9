"""This module finds the credentials in Scrapy's headers, and leaves them out of what is stored of a request."""

from __future__ import annotations

import re
from base64 import b64decode
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from scrapy.http import Headers

from ..evidence.known_pages import Address
from ..healing.secrets import Secrets, is_secret_name, secrets_in_context, without_secrets
from ..healing.secrets.addresses import pairs_in
from .requests import own_meta

_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+/=%.]{20}")
_NOT_KEPT = (b"Cookie", b"Content-Length", b"Content-Type", b"Accept-Encoding", b"User-Agent", b"Referer")


def secrets_in(headers: Iterable[Headers], address: Address) -> Secrets:
    """Returns those in the headers of a request and of its response."""
    return Secrets(value for own in headers for value in _in_headers(own, address.url))


def is_a_session_cookie(name: str, value: str, url: str) -> bool:
    """Returns False for others, such as the product last viewed, which may well hold the page's own values."""
    return bool(is_secret_name(name) or (_RANDOM.match(value) and value not in url))


def _in_headers(headers: Headers, url: str) -> Iterator[str]:
    for name, lines in headers.items():
        for line in (line.decode("latin-1") for line in lines):
            if name.lower() in (b"cookie", b"set-cookie"):
                yield from (value for key, value in pairs_in(line) if is_a_session_cookie(key, value, url))
            elif is_secret_name(name.decode("latin-1")):
                scheme, _, value = line.rpartition(" ")
                yield value
                if scheme.lower() == "basic":
                    with suppress(ValueError):
                        yield from b64decode(value).decode("latin-1").split(":", 1)


def secrets_passed(context: dict[str, Any], headers: Mapping[bytes, list[bytes]], fields: Collection[str]) -> Secrets:
    """Returns those that `for_keeping` leaves out."""
    return secrets_in_context(context | {"headers": _own_headers(headers)}, fields)


def for_keeping(
    context: dict[str, Any], headers: Mapping[bytes, list[bytes]], fields: Collection[str] = ()
) -> dict[str, Any]:
    """Returns what a callback is passed, and the request's headers, as the store may hold them."""
    return without_secrets(context | {"meta": own_meta(context["meta"]), "headers": _own_headers(headers)}, fields)


def _own_headers(headers: Mapping[bytes, list[bytes]]) -> dict[str, str]:
    own = ((name, lines[-1]) for name, lines in headers.items() if lines and name not in _NOT_KEPT)
    return {name.decode("latin-1"): line.decode("latin-1") for name, line in own}

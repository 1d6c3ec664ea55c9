"""This module finds the keys in addresses: by their names, or because every request carries them."""

from __future__ import annotations

import logging
import re
from collections.abc import Collection, Iterable, Iterator
from urllib.parse import unquote

from ...evidence.known_pages import Address
from .looks import JWT, MASK, is_opaque, is_secret_name, is_token_name

# An address inside another is percent-encoded, once for each level.
_PERCENT = r"%(?:25)*"
_PARAMETER = re.compile(
    rf"(?:[?&;#]|\\u0026|{_PERCENT}(?:3F|26|3B|23)|=(?=[\w.-]+%))"
    rf"((?:[\w.\[\]-]|{_PERCENT}5[BD]){{1,60}})(?=(=|{_PERCENT}3D))",
    re.IGNORECASE,
)
_PLAIN_VALUE = re.compile(r"[^?&;#\s\"'<>`\\]+")
_ENCODED_END = re.compile(rf"{_PERCENT}(?:26|23|3B)", re.IGNORECASE)
_SLASH = rf"(?:/|{_PERCENT}2F)"
_SEGMENT = re.compile(rf"{_SLASH}([\w-]{{3,30}})(?=(?:{_SLASH}|[=:])([\w.~+=:-]{{12,}})({_SLASH}\w)?)", re.IGNORECASE)
_BY_THEIR_FORM = (
    re.compile(r"://([^/@\s\"'<>]+)@"),
    re.compile(rf"{_PERCENT}3A{_SLASH}{{2}}((?:(?!{_SLASH})[\w.~%+!-]){{1,200}}){_PERCENT}40", re.IGNORECASE),
    re.compile(rf"({JWT})"),
    re.compile(r"/bot(\d{6,}(?::|%3A)[\w-]{30,})"),  # as Telegram has it
)
_PAIR = re.compile(r'([\w.-]{1,60})"?\s*[=:]\s*"?([^\s;&",]+)')
_LONGEST_BODY = 20_000
_DEEPEST = 3


def mask(text: str) -> str:
    """Hides the keys that can be told in each address of a text, with no other address to compare."""
    parts, done = [], 0
    for start, end in sorted(_places_of_keys(text)):
        if start >= done:
            parts += [text[done:start], MASK]
        done = max(done, end)
    return "".join(parts) + text[done:]


def mask_the_record(record: logging.LogRecord) -> bool:
    """This is a logging filter, for the message and for its traceback."""
    record.msg, record.args = mask(record.getMessage()), ()
    if record.exc_info:
        record.exc_text = mask(logging.Formatter().formatException(record.exc_info))
    return True


def keys_in(address: Address) -> Iterator[str]:
    """Yields those that `mask` would hide, and those that the body names."""
    for start, end in _places_of_keys(address.url):
        key = address.url[start:end]
        yield from (key, _decoded(key), _decoded(key).partition(":")[2])  # the last is a user's password
    yield from (value for name, value in pairs_in(_body_of(address)) if is_secret_name(name))


def shared_keys(groups: Collection[Collection[Address]]) -> set[str]:
    """Returns the opaque values that every request of a group carries, and any other that stands in such a place.

    A product's id differs between requests. A key doesn't, though an earlier crawl may have had another.
    """
    carried = [[*{(a.url, a.body): set(_opaque_parts(a)) for a in group}.values()] for group in groups]
    places = {place for group in carried if len(group) > 1 for place, _ in set.intersection(*group)}
    return {value for group in carried for parts in group for place, value in parts if place in places}


def pairs_in(text: str) -> Iterable[tuple[str, str]]:
    """Returns the names and values in a form, in JSON or in a line of cookies."""
    return _PAIR.findall(text)


def _places_of_keys(text: str) -> Iterator[tuple[int, int]]:
    for form in _BY_THEIR_FORM:
        yield from (found.span(1) for found in form.finditer(text))
    for found in _PARAMETER.finditer(text):
        if is_secret_name(found[1]) and (value := _PLAIN_VALUE.match(text, found.end(2))):
            # A separator that is encoded more often than the "=" is part of the value.
            ends = (end.start() for end in _ENCODED_END.finditer(text, *value.span()) if len(end[0]) <= len(found[2]))
            if (end := next(ends, value.end())) > value.start():
                yield value.start(), end
    for found in _SEGMENT.finditer(text):
        # "/token/…" may be a coin's page. A key has the resource behind it, or a name that leaves no doubt.
        name, segment, goes_on = found.groups()
        is_a_key = goes_on if name.lower() in ("token", "key", "auth", "secret") else is_token_name(name)
        if is_a_key and is_opaque(segment):
            yield found.span(2)


def _opaque_parts(address: Address) -> Iterator[tuple[str, str]]:
    """Yields each opaque value with its place: its parameter's name, or what precedes it in the path."""
    path, _, query = address.url.partition("?")
    path = "/".join(path.split("/")[3:])
    before = ""
    for segment in re.split(r"[/;?&]", _decoded(path)):
        value = segment if is_opaque(segment) and "=" not in segment.rstrip("=") else segment.partition("=")[2]
        if is_opaque(value):
            yield f"/{before}", value
        before += "/" + segment.replace(value, MASK) if is_opaque(value) else f"/{segment}"
    for part in re.split(r"[?&;]", _decoded(query)):
        name, has_a_name, value = part.partition("=")
        values = re.split(r"/", value) if "://" in value else [value if has_a_name else name]
        yield from ((f"{name * bool(has_a_name)}={at}", own) for at, own in enumerate(values) if is_opaque(own))
    yield from ((name, own) for name, value in pairs_in(_body_of(address)) if is_opaque(own := _decoded(value)))


def _body_of(address: Address) -> str:
    return address.body[:_LONGEST_BODY].decode("latin-1")


def _decoded(text: str) -> str:
    for _ in range(_DEEPEST):
        text = unquote(text)
    return text

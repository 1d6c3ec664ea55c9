"""This module tells whether a name or a value looks like a secret's, and finds the tokens in a page."""

from __future__ import annotations

import re
from collections.abc import Iterator
from string import ascii_letters, digits

MASK = "***"
JWT = r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"

_SECRET_NAME = re.compile(
    r"key(?!w)|token|secret|passw|passphrase|passcode|(?<![a-z])pass$|pwd|auth(?!or)|authoriz|\bsig|_sig|sess|sid\b"
    r"|credential|jwt|csrf|xsrf",
    re.IGNORECASE,
)
# A page has thousands of names, and a "productKey" or a "nextPageToken" is no secret. So these are stricter.
_TOKEN_NAME = re.compile(
    r"(?:csrf|xsrf)[\w-]*$|(?:secret|password|nonce|(?:api|secret|access|private)[_-]?key|session[_-]?(?:id|key))$"
    r"|(?:^[_$]*|^data-|(?:access|refresh|id|auth|authenticity|api|session|bearer|user|login|security|verification)"
    r"[_-]?)token$|^(?:authorization|jwt)$",
    re.IGNORECASE,
)
_CUES = (b"token", b"srf", b"secret", b"password", b"nonce", b"key", b"session", b"authorization", b"jwt", b"eyj")

_QUOTE = r"(?:\\*[\"']|&quot;|&#0?3[49];)"
_VALUE = r"(?:(?:Bearer|Basic|Token) )?((?:[\w+/=.~%:|-]|\\/){12,})"
_LONGEST_NAME = 40
_IN_A_NAME = f"{ascii_letters}{digits}_$-"
_ASSIGNED = re.compile(rf"{_QUOTE}?\]?\s*[:=]\s*{_QUOTE}{_VALUE}{_QUOTE}|>\s*{_VALUE}\s*</|={_VALUE}(?=[&\"'#])")
_NAMES_A_TAG = re.compile(r"\b(?:name|id|property)\s*=\s*[\"']?\Z", re.IGNORECASE)
_HELD_BY_A_TAG = re.compile(rf"\s(?:content|value)\s*=\s*[\"']?{_VALUE}", re.IGNORECASE)
_LONGEST_TAG = 2000
_JWT = re.compile(JWT)

_KEYLIKE = re.compile(r"[\w+/=.~%:|-]{12,}", re.ASCII)
_UUID = re.compile(r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}", re.IGNORECASE)
_LONG_RUN = re.compile(r"[A-Za-z\d]{12,}")
_READABLE = re.compile(r"(?:[A-Z]?[a-z]{2,})+\d{0,4}|\d{1,15}|[A-Z]{1,15}")  # words, a year, an EAN or a clock
_TURN = re.compile(r"[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[A-Za-z])")


def is_secret_name(name: str) -> bool:
    """Returns whether a header, parameter or entry of this name may hold a secret."""
    return _SECRET_NAME.search(name) is not None


def is_token_name(name: str) -> bool:
    """Returns whether a name can hardly be anything but a secret's."""
    return _TOKEN_NAME.search(name) is not None


def is_opaque(value: str) -> bool:
    """Returns whether a value is long and made by a machine, unlike a slug, a date or a name."""
    if not _KEYLIKE.fullmatch(value) or "://" in value:
        return False
    has_a_random_run = any(not _READABLE.fullmatch(run) for run in _LONG_RUN.findall(value))
    return has_a_random_run or bool(_UUID.search(value)) or len(_TURN.findall(value)) * 4 >= len(value)


def tokens_in(text: str) -> Iterator[tuple[str, str]]:
    """Yields the name and the value of each token in a page's tags, scripts or JSON."""
    for at in _cues_in(text):
        if jwt := _JWT.match(text, at):
            yield "jwt", jwt[0]
            continue
        before, after = text[max(0, at - _LONGEST_NAME) : at], text[at : at + _LONGEST_NAME]
        start = at - len(before) + len(before.rstrip(_IN_A_NAME))
        end = at + len(after) - len(after.lstrip(_IN_A_NAME))
        value = _value_of(text, start, end).replace("\\/", "/")
        if value and is_token_name(name := text[start:end]) and is_opaque(value):
            yield name.lower(), value


def _cues_in(text: str) -> Iterator[int]:
    """Plain searches for a few words take a fraction of the time that one pattern for them all would."""
    lowered = text.encode("latin-1", "replace").lower()  # a byte for each character, so positions hold
    for cue in _CUES:
        at = -1
        while (at := lowered.find(cue, at + 1)) >= 0:
            yield at


def _value_of(text: str, start: int, end: int) -> str:
    """Returns what is given to the name that stands between these positions."""
    if found := _ASSIGNED.match(text, end):
        return found[1] or found[2] or found[3]
    if not _NAMES_A_TAG.search(text, max(0, start - 20), start):
        return ""
    opening, closing = text.rfind("<", max(0, start - _LONGEST_TAG), start), text.find(">", end, end + _LONGEST_TAG)
    found = _HELD_BY_A_TAG.search(text, opening, closing) if opening >= 0 and closing >= 0 else None
    return found[1] if found else ""

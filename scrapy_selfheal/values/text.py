"""This module gives the normal forms of scraped text."""

from __future__ import annotations

import json
import re
import unicodedata
from functools import lru_cache
from typing import Any, Literal

Kind = Literal["url", "number", "text"]

NUMBER = re.compile(r"\d+(?:[.,'\u00a0\u202f ]\d{3}(?!\d))*(?:[.,]\d+)?|\.(?<![\w.,]\.)\d+(?![.,]?\d)")
MONEY = re.compile(r"[$£€¥₹₽₩₺₪₫฿]|\b[A-Z]{3}\b|\b(?:kr|zł|Kč|Ft|lei)\b")
SEPARATOR = "\0"  # survives folding and is in no page, so a search can't run from one text into the next

_NOT_A_LETTER = re.compile(r"[^\w\0]+")
_ASCII_NON_LETTERS = bytes(code for code in range(128) if _NOT_A_LETTER.match(chr(code)))
_LOWER_CASE = bytes(range(256)).lower()
_URL = re.compile(r"(?:https?://|//|\.{0,2}/|\?\w)\S*$|[\w%.-]+(?:/\S*|\.(?:html?|php|aspx?|jpe?g|png|webp|gif)\S*)$")
_RATE = re.compile(r"\d[\d.,]*[^\W\d_]{0,4}/[^\W\d_]{1,5}[²³]?")  # an amount for each unit, such as "12kg/m"
_PLACEHOLDER = re.compile(r"^data:|placeholder|blank\.|spacer|loading|1x1|lazy[-_.]|\.svg$")
_BETWEEN_DIGITS = re.compile(r"(?<=\d)\s(?=\d)")
_BESIDE_A_NUMBER = re.compile(r"(?<=[^\d\s])\s(?=\S)|(?<=\d)\s(?=[^\d\s])")
_NINES = "".join("9" if chr(code).isdecimal() else chr(code) for code in range(256))
_DIGIT = re.compile(r"\d")
THOUSANDS = re.compile(r"(?<=\d)[.,' ](?=\d{3}(?!\d))")
_WITH_A_DIGIT = re.compile(r"[^\W\d]*\d\w*")
_WORDS = re.compile(r"(?![A-Z]{3}\b)\b[^\W\d]+(?: [^\W\d]+)*")  # spares currency codes
_LONGEST_SHAPED = 40


def tidy(text: str) -> str:
    return " ".join(text.split())


def spaces_in(text: str) -> tuple[set[str], set[str]]:
    """Returns the sorts of space that the text has between digits, and those that it has elsewhere."""
    text = re.sub(r"[ \t\n\r]+", " ", text).strip()
    return set(_BETWEEN_DIGITS.findall(text)), set(_BESIDE_A_NUMBER.findall(text))


def respaced(text: str, between_digits: str, elsewhere: str) -> str:
    """Returns the text with these spaces in place of its own. An empty one leaves that sort as it is."""
    text = _BETWEEN_DIGITS.sub(between_digits, text) if between_digits else text
    return _BESIDE_A_NUMBER.sub(elsewhere, text) if elsewhere else text


def fold(text: str) -> str:
    """Letters and digits alone, without case or accents."""
    if text.isascii():
        return text.encode().translate(_LOWER_CASE, _ASCII_NON_LETTERS).decode()
    # Most of what goes is ASCII, which goes many times as fast as bytes.
    spelled_out = unicodedata.normalize("NFKD", text).encode(errors="ignore").translate(None, _ASCII_NON_LETTERS)
    return _NOT_A_LETTER.sub("", spelled_out.decode()).casefold()


def is_url(value: str) -> bool:
    if _URL.match(value) is None or _RATE.fullmatch(value):
        return False
    return value[0] in "/?" or any(map(str.isalpha, value))


def kind_of(value: str) -> Kind:
    if is_url(value) or value.startswith("data:"):
        return "url"
    if len(value) > _LONGEST_SHAPED:
        return "text"
    rest, numbers = _WITH_A_DIGIT.subn("", value)  # a code such as "a97f" counts as a number
    return "number" if numbers and sum(map(str.isalpha, rest)) <= 3 else "text"


@lru_cache(maxsize=1024)
def _short_shape(value: str) -> str:
    outline, numbers = _WITH_A_DIGIT.subn("9", THOUSANDS.sub("", value))
    return _WORDS.sub("a", outline) if numbers else "text"


def shape_of(value: str) -> str:
    """An outline that the values of one field tend to share: "£9.9" for "£1,051.70"."""
    if value.startswith("data:") or (" " not in value and is_url(value)):
        return "placeholder" if _PLACEHOLDER.search(value.lower()) else "url"
    if len(value) > _LONGEST_SHAPED or not _DIGIT.search(value):
        return "text"
    return _short_shape(value.translate(_NINES))  # so that all prices share a few entries of the cache


def load_json(text: str | None) -> Any:
    try:
        return json.loads(text or "", strict=False)
    except (ValueError, RecursionError):
        return None

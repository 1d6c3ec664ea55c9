"""This module reads values and pages as words and numbers, and changes those on a page."""

from __future__ import annotations

import html
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property, lru_cache
from typing import Any
from urllib.parse import unquote

from ...evidence.index import leaves_of
from ...values.text import fold, tidy

Change = Callable[[str], str]  # of a page's text

_WORD = r"\d+|[^\W\d_]+"
_SYNTAX = r"</?[\w:-]+|\\u[\da-fA-F]{4}|\\.|&#?\w+;"
_STRUCTURE = r"""\s(?:class|id|itemprop|name|property|rel|type)=(?:"[^"]*"|'[^']*')|\s[\w:-]+=|"[\w@-]+"\s*:"""
_WORDS = re.compile(_WORD)
_ANYWHERE = re.compile(f"{_SYNTAX}|({_WORD})")
_OUTSIDE_LINKS = re.compile(rf"""{_SYNTAX}|\shref=(?:"[^"]*"|'[^']*')|({_WORD})""")
_IN_CONTENT = re.compile(rf"{_SYNTAX}|{_STRUCTURE}|\b(?:true|false|null|var|let|const)\b|({_WORD})")
_ESCAPE = re.compile(r"\\u([\da-fA-F]{4})|\\[nrt]")
_CODE = re.compile(r"<(script|style)\b.*?</\1|<[^<>]*>", re.DOTALL | re.IGNORECASE)
_DECIMALS = re.compile(r"(?<=\d)[.,](\d\d?)(?!\d)")
_FEWEST_LETTERS = 3


def leaves(item: Any) -> Iterator[tuple[str, str]]:
    """Yields each text or number in an item, under a name such as "links.href"."""
    for path, text in leaves_of(item):
        if text.strip():
            yield ".".join(key for key in path if isinstance(key, str)), tidy(text)


def _plain(word: str) -> str:
    return word.lstrip("0") or "0" if word.isdecimal() else word.casefold()


def words_of(text: str) -> set[str]:
    return set(map(_plain, _WORDS.findall(text)))


def shared_words(values: Iterable[str]) -> set[str]:
    """Returns the words that tell none of the values from another. A single value has no such words."""
    distinct = set(values)
    return set.intersection(*map(words_of, distinct)) if len(distinct) > 1 else set()


def is_telling(value: str) -> bool:
    """A shorter value stands on any page by chance."""
    return len(fold(value)) >= _FEWEST_LETTERS


class Wording:
    """The wording of a page says whether a value stands on it, in text, an attribute or embedded data."""

    def __init__(self, markup: str) -> None:
        self._markup = markup

    @cached_property
    def _text(self) -> str:
        return html.unescape(_ESCAPE.sub(lambda m: chr(int(m[1], 16)) if m[1] else " ", self._markup))

    @cached_property
    def words(self) -> set[str]:
        return words_of(self._text)

    @cached_property
    def _phrases(self) -> str:
        return _phrase(f"{_CODE.sub(' ', self._text)} {unquote(self._text)}")

    @cached_property
    def _pieces(self) -> set[str]:
        return set(self._phrases.split())

    @cached_property
    def lines(self) -> set[str]:
        """These are the pieces of text that a reader sees, or the values of a page of data."""
        is_markup = self._markup.lstrip().startswith("<")
        pieces = _CODE.sub("\n", self._text).split("\n") if is_markup else re.split(r"[\n,]", self._text)
        return set(map(tidy, pieces))

    def shows(self, value: str) -> bool:
        sought = sign_of(value)
        return is_telling(sought) and self._pieces.issuperset(sought.split()) and sought in self._phrases


@lru_cache(maxsize=4096)
def sign_of(value: str) -> str:
    """Returns what shows on a page of a value. Of an address, which may be relative there, that is its last part."""
    return _phrase(unquote(value.rstrip("/").rpartition("/")[2]) if is_an_address(value) else value)


def is_an_address(value: str) -> bool:
    return value.startswith(("http://", "https://", "/"))


def _phrase(text: str) -> str:
    """A number's last zeros are left out, so that 12.5 is found in "12,50"."""
    return f" {' '.join(_WORDS.findall(_DECIMALS.sub(_without_zeros, text.casefold())))} "


def _without_zeros(match: re.Match[str]) -> str:
    return f".{match[1].rstrip('0')}"


def _another(word: str) -> str:
    """A number changes so little that a day, a month or an hour is still one."""
    if not word.isdecimal():
        return "".join(chr(ord(own) + (1 if chr(ord(own) + 1).isalpha() else -1)) for own in word)
    last = int(word[-1])
    return f"{word[:-1]}{last + 1 if last < 2 and word != '31' else last - 1}"


def _changing(pattern: re.Pattern[str], is_chosen: Callable[[str], bool]) -> Change:
    return lambda text: pattern.sub(lambda m: _another(m[1]) if m[1] and is_chosen(m[1]) else m[0], text)


def with_other(words: Collection[str], in_links: bool) -> Change:
    """Returns a change of these words. Links may be left alone, since a spider looks things up by them."""
    return _changing(_ANYWHERE if in_links else _OUTSIDE_LINKS, lambda word: _plain(word) in words)


with_other_numbers = _changing(_ANYWHERE, str.isdecimal)
with_other_texts = _changing(_IN_CONTENT, str.isalpha)

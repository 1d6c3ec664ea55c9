"""This module takes known secrets out of texts, however they are spelt there."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any
from urllib.parse import quote, unquote

from .addresses import mask
from .looks import MASK

_SHORTEST = 8  # a shorter text could stand in a page by chance
_WORD = re.compile(r"[A-Z]?[a-z]{,14}")  # and so could a password such as "password"
_RUN = re.compile(r"(?:[\w+/.~%:|-]|\\/){8,}=*")
_CUT_SHORT = re.compile(r"(?<![\w+/.~%:|=-])[\w+/.~%:|=-]{8,}(?=…)")
_MANY = 200  # a listing may have a token in each row; past this, one pass over the text is faster than one for each


class Secrets:
    """Secrets are the values that a crawl sends or is given, which a page or a report may echo."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        self._values = {value for value in values if len(value) >= _SHORTEST and not _WORD.fullmatch(value)}

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __bool__(self) -> bool:
        return bool(self._values)

    def __or__(self, other: Iterable[str]) -> Secrets:
        return Secrets([*self, *other])

    def __sub__(self, other: Iterable[str]) -> Secrets:
        return Secrets(self._values.difference(other))

    def found_in(self, text: str) -> Secrets:
        runs = set(_RUN.findall(text)) if self._by_runs else set()
        found = (own for own in self._one_by_one if own in text)
        return Secrets(self._spellings[own] for own in (*found, *(runs & self._by_runs)))

    def remove(self, text: str) -> str:
        if self._by_runs:
            text = _RUN.sub(lambda run: MASK if run[0] in self._by_runs else run[0], text)
        for spelling in self._one_by_one:
            text = text.replace(spelling, MASK)
        return text

    def hide(self, text: str) -> str:
        """Also masks the keys that addresses name, and the start of a secret that was cut short for display."""
        text = self.remove(text)
        return mask(_CUT_SHORT.sub(self._without_a_start, text) if "…" in text else text)

    def hide_in(self, data: Any) -> Any:
        return _map_texts(self.hide, data)

    def remove_in(self, data: Any) -> Any:
        return _map_texts(self.remove, data) if self._values else data

    def _without_a_start(self, cut: re.Match[str]) -> str:
        run = cut[0]
        starts = (at for own in self._spellings if (at := run.find(own[:_SHORTEST])) >= 0 and own.startswith(run[at:]))
        return run if (start := min(starts, default=None)) is None else run[:start] + MASK

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {own: value for value in self._values for own in _spellings_of(value) if len(own) >= _SHORTEST}

    @cached_property
    def _by_runs(self) -> set[str]:
        return {own for own in self._spellings if _RUN.fullmatch(own)} if len(self._values) > _MANY else set()

    @cached_property
    def _one_by_one(self) -> list[str]:
        return sorted(self._spellings.keys() - self._by_runs, key=len, reverse=True)


def texts_in(data: Any) -> Iterator[str]:
    """Yields each text in plain data, its keys aside."""
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list | tuple):
        for entry in data.values() if isinstance(data, dict) else data:
            yield from texts_in(entry)


def _spellings_of(value: str) -> tuple[str, ...]:
    if value.isalnum():
        return (value,)
    encoded = quote(value, safe="", errors="replace")
    return value, unquote(value), encoded, quote(encoded), value.replace("/", "\\/"), value.replace("&", "&amp;")


def _map_texts(change: Callable[[str], str], data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _map_texts(change, value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_map_texts(change, entry) for entry in data]
    return change(data) if isinstance(data, str) else data

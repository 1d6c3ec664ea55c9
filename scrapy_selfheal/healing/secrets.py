"""Keeps credentials out of what is logged, reported, stored or sent to a model."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Iterable
from typing import Any

MASK = "***"
SECRET_NAME = r"key|token|secret|passw|pwd|auth(?!or)|authoriz|\bsig|_sig|sess|sid\b|credential|jwt|csrf|xsrf"

_USER_INFO = re.compile(r"(?<=://)[^/@\s\"'<>]+@")
_PARAMETER = re.compile(r"(?<=[?&;])([\w.\[\]%-]{1,60}=)([^&;#\s\"'<>`]+)")
_IS_SECRET = re.compile(rf"(?!keyw)(?:{SECRET_NAME})", re.IGNORECASE)
_SHORTEST = 8  # a shorter text could stand in a page by chance


def is_secret_name(name: str) -> bool:
    return _IS_SECRET.search(name) is not None


def mask(text: str) -> str:
    """Hides the credentials that a URL may carry."""
    text = _USER_INFO.sub(f"{MASK}@", text)
    return _PARAMETER.sub(lambda match: match[1] + MASK if is_secret_name(match[1]) else match[0], text)


def mask_the_record(record: logging.LogRecord) -> bool:
    """A logging filter, for the message and for its traceback."""
    record.msg, record.args = mask(record.getMessage()), ()
    if record.exc_info:
        record.exc_text = mask(logging.Formatter().formatException(record.exc_info))
    return True


def secrets_in_query(text: str) -> list[str]:
    return [value for name, value in _PARAMETER.findall(f"?{text}") if is_secret_name(name)]


class Secrets:
    """Credentials that the crawl sends, which a page may echo."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        self._values = sorted({value for value in values if len(value) >= _SHORTEST}, key=len, reverse=True)

    @classmethod
    def union(cls, several: Iterable[Secrets]) -> Secrets:
        return cls(value for secrets in several for value in secrets._values)

    def remove(self, text: str) -> str:
        for value in self._values:
            text = text.replace(value, MASK)
        return text

    def hide(self, text: str) -> str:
        return mask(self.remove(text))

    def hide_in(self, data: Any) -> Any:
        return _map_texts(self.hide, data)

    def remove_in(self, data: Any) -> Any:
        return _map_texts(self.remove, data) if self._values else data


def _map_texts(change: Callable[[str], str], data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _map_texts(change, value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_map_texts(change, entry) for entry in data]
    return change(data) if isinstance(data, str) else data

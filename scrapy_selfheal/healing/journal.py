"""This module records what happened during an incident, in order."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from typing import Any

_MOST_ENTRIES = 200


@dataclass(frozen=True)
class Entry:
    """An entry is one thing that someone did during an incident."""

    time: float
    who: str
    text: str


@dataclass
class Journal:
    """A journal holds an incident's entries, and what the model used and said."""

    entries: list[Entry] = field(default_factory=list)
    turns: int = 0  # of the model
    tokens: int = 0
    cost: float = 0  # dollars; an unknown model is priced as the dearest known one
    transcript: list[dict[str, Any]] = field(default_factory=list)

    def note(self, who: str, text: str) -> None:
        if len(self.entries) < _MOST_ENTRIES:
            self.entries.append(Entry(time.time(), who, text))

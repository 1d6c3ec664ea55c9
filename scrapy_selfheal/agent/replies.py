"""This module reads the API's replies.

It checks only what the loop uses. The SDK's own types refuse any value that is newer than they are.
"""

from __future__ import annotations

import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from pydantic import BaseModel, NonNegativeInt


class ToolCall(BaseModel):
    """A tool call is the block in which the model asks for one of the bridge's methods."""

    id: str
    name: str
    input: dict[str, Any]


class Usage(BaseModel):
    """The usage is the tokens that a request is charged for."""

    input_tokens: NonNegativeInt
    output_tokens: NonNegativeInt
    cache_creation_input_tokens: NonNegativeInt | None = None
    cache_read_input_tokens: NonNegativeInt | None = None

    @property
    def counts(self) -> dict[str, int]:
        return self.model_dump(exclude_none=True)


class Reply(BaseModel):
    """A reply holds its blocks as they came, since the API refuses a history in which they were edited."""

    content: list[dict[str, Any]]
    stop_reason: str | None = None
    usage: Usage

    def calls(self) -> list[ToolCall]:
        """Raises ValueError if one is malformed."""
        return [ToolCall.model_validate(block) for block in self.content if block.get("type") == "tool_use"]


def wait_asked_for(headers: Mapping[str, str]) -> float:
    """Returns the seconds before which the API wants no other request, read as the SDK reads them."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(ValueError):
            return max(0, float(headers.get(name, "")) * unit)
    date = parsedate_tz(headers.get("retry-after"))
    return max(0, mktime_tz(date) - time.time()) if date else 0

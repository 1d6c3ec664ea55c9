"""This module finds the pieces of JSON that Python code may load from a response, each with its place in the text."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from .page import Document

BODY = ""

_SCRIPT = re.compile(r"<script\b([^<>]{0,500})>", re.IGNORECASE)
_SCRIPT_END = re.compile(r"</script", re.IGNORECASE)
_ID = re.compile(r"""\bid=["']?([^"'\s]+)""")
_LEAD = re.compile(r"\ufeff?\s*(?=[{\[])")
_OPENING = re.compile(r'=\s{0,9}(?=\{\s*"|\[\s*\{\s*")')
_NAME = re.compile(r"""([\w$]+)["'\]\s]*$""")
_DECODER = json.JSONDecoder(strict=False)
_MOST_FAILED_ASSIGNMENTS = 20  # each failure costs a scan of the script


class Blob(NamedTuple):
    """A blob is a piece of JSON, with where it starts and ends in the page's text."""

    data: Any
    start: int
    end: int


def blobs_of(document: Document) -> dict[str, Blob]:
    if "blobs" not in document.cache:
        document.cache["blobs"] = find_blobs(document.page.text)
    blobs: dict[str, Blob] = document.cache["blobs"]
    return blobs


def find_blobs(text: str) -> dict[str, Blob]:
    if body := leading_json(text):
        return {BODY: body}
    blobs: dict[str, Blob] = {}
    position = 0
    while (opening := _SCRIPT.search(text, position)) and (closing := _SCRIPT_END.search(text, opening.end())):
        start, position = opening.end(), closing.end()
        script = text[start : closing.start()]
        whole = leading_json(script)
        for name, blob in [(_name_of(opening[1], whole.data), whole)] if whole else assignments(script):
            blobs.setdefault(name, Blob(blob.data, start + blob.start, start + blob.end))
    return blobs


def _name_of(attributes: str, data: Any) -> str:
    if named := _ID.search(attributes):
        return f"#{named[1]}"
    return f"script {data['@type']}" if isinstance(data, dict) and "@type" in data else "script"


def leading_json(text: str) -> Blob | None:
    lead = _LEAD.match(text)
    return decode(text, lead.end()) if lead else None


def assignments(script: str) -> Iterator[tuple[str, Blob]]:
    position = failures = 0
    while failures < _MOST_FAILED_ASSIGNMENTS and (match := _OPENING.search(script, position)):
        blob = decode(script, match.end())
        position, failures = (blob.end, failures) if blob else (match.end(), failures + 1)
        if blob and (named := _NAME.search(script[max(0, match.start() - 60) : match.start()])):
            yield f"var {named[1]}", blob


def decode(text: str, start: int) -> Blob | None:
    try:
        data, end = _DECODER.raw_decode(text, start)
    except (ValueError, RecursionError):
        return None
    return Blob(data, start, end)

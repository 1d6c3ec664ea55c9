"""This module turns stored text into HTML. All of it may come from a page, so all of it is escaped."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from markupsafe import Markup, escape

_TOKEN = re.compile(r"<[^<>]*>?|[^<]+")


def when(time: float, form: str = "%d %b %Y, %H:%M %Z") -> str:
    return datetime.fromtimestamp(time).astimezone().strftime(form)


def causes(fields: Sequence[Mapping[str, str]]) -> str:
    return ", ".join(dict.fromkeys(field["diagnosis"] for field in fields))


def prose(text: str) -> Markup:
    """Returns the text with its backticks as code."""
    parts = re.split(r"`([^`]+)`", text)
    return Markup().join(Markup("<code>%s</code>") % part if at % 2 else part for at, part in enumerate(parts))


def link(url: str) -> Markup:
    is_of_the_web = url.startswith(("http://", "https://")) and "***" not in url
    return Markup('<a href="%s" rel="noreferrer">%s</a>') % (url, url) if is_of_the_web else escape(url)


def indented(markup: str, element: str) -> Markup:
    """Returns pruned markup with a line for each element. The one whose markup begins as `element` is marked."""
    start = markup.find(element) if element else -1
    lines: list[Markup] = []
    marked_depth = None
    for at, depth, line in _lines(markup):
        is_its_end = marked_depth == depth and line.startswith("</")
        if at == start:
            marked_depth = depth
        elif marked_depth is not None and depth <= marked_depth and not is_its_end:
            marked_depth = None
        lines.append("  " * depth + (escape(line) if marked_depth is None else Markup("<mark>%s</mark>") % line))
        marked_depth = None if is_its_end else marked_depth
    return Markup("\n").join(lines)


def _lines(markup: str) -> Iterator[tuple[int, int, str]]:
    """Yields where each line starts, its depth and its text. An element that holds only text has one line."""
    tokens, opened, at = [*_TOKEN.finditer(markup)], list[str](), 0
    while at < len(tokens):
        token, at = tokens[at], at + 1
        name = next(iter(re.findall(r"^</?([^\s>]+)", token[0])), "")
        closing = f"</{name}>"
        if token[0] == closing and name in opened:
            del opened[len(opened) - 1 - opened[::-1].index(name) :]
        elif name and [later[0] for later in tokens[at + 1 : at + 2]] == [closing] and tokens[at][0][0] != "<":
            yield token.start(), len(opened), markup[token.start() : tokens[at + 1].end()]
            at += 2
            continue
        yield token.start(), len(opened), token[0]
        is_cut_short = markup.endswith("…") and name not in ("img", "meta") and token[0].endswith(">")
        if name and token[0] != closing and (closing in markup[token.end() :] or is_cut_short):
            opened.append(name)


def turns(transcript: Sequence[Mapping[str, Any]]) -> Iterator[tuple[str, str]]:
    """Yields each part of a talk with the model, under a heading."""
    for message in transcript:
        content, is_the_models = message["content"], message["role"] == "assistant"
        for block in [{"text": content}] if isinstance(content, str) else content:
            if block.get("type") == "tool_use":
                yield (
                    f"The model calls {block.get('name')}",
                    json.dumps(block.get("input"), indent=2, ensure_ascii=False),
                )
            elif block.get("type") == "tool_result":
                yield "The answer", str(block.get("content"))
            elif text := block.get("text") or block.get("thinking"):
                yield "The model says" if is_the_models else "The model is told", text

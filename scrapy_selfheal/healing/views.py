"""This module cuts markup and JSON down to what someone writing a selector needs."""

from __future__ import annotations

import json
from collections.abc import Iterator
from html import escape
from typing import Any

from ..queries.page import Element, Node, is_element
from ..values.text import tidy

VIEW_BYTES = 7000  # no tokenizer makes more tokens of a text than it has bytes

_UNSHOWN = frozenset({"script", "style", "svg", "link", "iframe", "template", "input", "option", "source"})
_NOISE = frozenset({"style", "srcset", "sizes", "width", "height", "target", "tabindex", "loading", "decoding"})
_LONGEST_TEXT = 160
_LONGEST_ATTRIBUTE = 100
_OF_A_KIND = 4  # like siblings, or entries of a list, that are shown
_DEEPEST = 60


def shorten(text: str, longest: int = _LONGEST_TEXT) -> str:
    return text if len(text) <= longest else f"{text[:longest]}…"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def clip(text: str, offset: int = 0) -> str:
    rest = text[offset : offset + VIEW_BYTES + 1]
    shown = rest.encode(errors="replace")[:VIEW_BYTES].decode(errors="ignore")
    end = offset + len(shown)
    return shown if end >= len(text) else f"{shown}\n[cut at offset {end} of {len(text)}]"


def pruned(node: Node) -> str:
    return "".join(_markup(node, 0)) if is_element(node) else json.dumps(_thinned(node, 0), ensure_ascii=False)


def opening_tag(element: Element) -> str:
    attributes = "".join(
        f' {name}="{escape(shorten(tidy(text), _LONGEST_ATTRIBUTE))}"'
        for name, text in element.items()
        if name not in _NOISE and not name.startswith(("on", "aria-")) and not _is_a_token(element, name)
    )
    return f"<{element.tag}{attributes}>"


def _is_a_token(element: Element, attribute: str) -> bool:
    names = f"{attribute} {element.get('name', '')}".lower()
    return attribute != "name" and any(word in names for word in ("csrf", "token", "nonce", "session"))


def _markup(element: Element, depth: int) -> Iterator[str]:
    inner = [_text(element.text)]
    kind, run = None, 0
    for child in element if depth < _DEEPEST else ():
        if is_element(child) and child.tag not in _UNSHOWN:
            own = (child.tag, child.get("class"), len(child))
            kind, run = own, run + 1 if own == kind else 1
            # Rows of a table and meta tags look alike, but each says another thing.
            if run <= _OF_A_KIND or (run <= 40 and child.tag in ("tr", "meta", "div", "p") and not own[1]):
                inner += _markup(child, depth + 1)
            elif inner[-1] != "…":
                inner.append("…")
        if tail := _text(child.tail):
            inner.append(tail)
    content = "".join(inner)
    if content or not depth or element.get("content") or element.tag == "img" or element.get("href"):
        yield opening_tag(element) + (f"{content}</{element.tag}>" if content else "")


def _text(text: str | None) -> str:
    return escape(shorten(tidy(text or "")), quote=False)


def _thinned(data: Any, depth: int) -> Any:
    if isinstance(data, dict | list) and depth > 12:
        return "…"
    if isinstance(data, dict):
        return {key: _thinned(value, depth + 1) for key, value in list(data.items())[:60]}
    if isinstance(data, list):
        return [_thinned(entry, depth + 1) for entry in data[:_OF_A_KIND]] + ["…"] * (len(data) > _OF_A_KIND)
    return shorten(data) if isinstance(data, str) else data


def surroundings(element: Element, longest: int = 250) -> str:
    """The element, inside as many of its ancestors as fit."""
    shown, inner = pruned(element), element
    for outer in list(element.iterancestors())[:3]:
        if sum(1 for _, _ in zip(outer.iter(), range(41), strict=False)) > 40 or len(wider := pruned(outer)) > longest:
            before = inner.getprevious()  # which may be its label
            label = pruned(before) if is_element(before) and not len(before) and before.tag not in _UNSHOWN else ""
            return shorten(f"{opening_tag(outer)}…{label * (len(label + shown) < longest / 2)}{shown}…", longest)
        shown, inner = wider, outer
    return shorten(shown, longest)

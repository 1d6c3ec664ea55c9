"""This module reads the data that a page carries in its scripts."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from ..values.text import load_json
from .blobs import assignments, decode, leading_json
from .page import Document, is_element

LINKED_DATA = "json-ld"
CHUNKS = "chunks"
Sources = dict[str, Any]

_DEEPEST = 40
# What is assigned is looked for first, and its name behind it: a pattern that opens with a literal scans much faster.
_LITERAL = re.compile(r"""=\s{0,9}(?=\{\s*(?:[\w$]+|'[^']*')\s*:)""")
_DECLARED = re.compile(r"(?:\b(?:var|let|const) |window\.)([\w$]+)\s{0,9}\Z")
_PARSED = re.compile(r"""=\s{0,9}JSON\.parse\((?=["'])""")
_NAMED = re.compile(r"(?<![\w$])([\w$]+)\s{0,9}\Z")
_PUSHED = re.compile(r'__next_f\.push\(\[1,\s*("(?:[^"\\]++|\\.)*+")\]\)')
_RECORD = re.compile(r"^[\da-f]+:(?=[\[{])", re.MULTILINE)
_LONGEST_DECLARATION = 100
_MOST_LITERALS = 10  # of one script; one with more is a program
_LONGEST_LITERAL = 500_000


def embedded_data(document: Document) -> Sources:
    """Each source of data by name: "json-ld" (nodes by type), "#id" or "script" (JSON), "var name" (assigned).

    "chunks" is what Next.js streams into the page.
    """
    collectors = (_linked_data, _json_scripts, _variables, _chunks)
    return {name: data for collect in collectors for name, data in _cached(document, collect).items()}


def embedded_source(document: Document, name: str) -> Any:
    collect = {LINKED_DATA: _linked_data, CHUNKS: _chunks, "var": _variables}.get(name.partition(" ")[0], _json_scripts)
    return _cached(document, collect).get(name)


def _cached(document: Document, collect: Callable[[Document], Sources]) -> Sources:
    if collect not in document.cache:
        document.cache[collect] = collect(document) if is_element(document.root) else {}
    sources: Sources = document.cache[collect]
    return sources


def _scripts(document: Document) -> Iterator[tuple[str, str | None, str]]:
    return (((s.get("type") or "").lower(), s.get("id"), s.text or "") for s in document.root.iter("script"))


def _linked_data(document: Document) -> Sources:
    by_type: dict[str, list[Any]] = {}
    for media_type, _, text in _scripts(document):
        if "ld+json" in media_type:
            _file_by_type(load_json(text.strip().rstrip(";")), by_type)
    return {LINKED_DATA: by_type} if by_type else {}


def _json_scripts(document: Document) -> Sources:
    if served_as_html := leading_json(document.page.text):
        return {"body": [served_as_html.data]}
    sources: Sources = {}
    for media_type, id, text in _scripts(document):
        if "json" in media_type and "ld+json" not in media_type:
            sources.setdefault(f"#{id}" if id else "script", []).append(load_json(text))
    return sources


def _variables(document: Document) -> Sources:
    sources: Sources = {}
    for media_type, _, text in _scripts(document):
        if "json" not in media_type:
            for name, data in (*((name, blob.data) for name, blob in assignments(text)), *_literals(text)):
                sources.setdefault(name, []).append(data)
    return sources


def _chunks(document: Document) -> Sources:
    """Returns the properties of the components in the stream. Their nesting follows the layout, and is left out."""
    pushed = (load_json(match[1]) for _, _, text in _scripts(document) if (match := _PUSHED.search(text)))
    stream = "".join(piece for piece in pushed if isinstance(piece, str))
    waiting = [blob.data for m in _RECORD.finditer(stream) if (blob := decode(stream, m.end()))][::-1]
    properties = []
    while waiting:
        if isinstance(value := waiting.pop(), dict):
            properties.append({key: member for key, member in value.items() if key != "children"})
        waiting += value[::-1] if isinstance(value, list) else [value.get("children")] if type(value) is dict else []
    return {CHUNKS: properties} if properties else {}


def _literals(script: str) -> Iterator[tuple[str, Any]]:
    """JavaScript that is not JSON as it stands."""
    forms = [(_LITERAL, _DECLARED), (_PARSED, _NAMED)] if "JSON.parse(" in script else [(_LITERAL, _DECLARED)]
    for pattern, naming in forms:
        for name, start in islice(_assigned(script, pattern, naming), _MOST_LITERALS):
            from chompjs import parse_js_object

            rest = script[start : start + _LONGEST_LITERAL]
            with suppress(ValueError, IndexError, RecursionError):
                if pattern is _LITERAL:
                    yield f"var {name}", parse_js_object(rest)
                elif string := re.match(r"""(["'])(?:(?!\1)[^\\]|\\.)*+\1""", rest):
                    yield f"var {name}", load_json(parse_js_object(f"[{string[0]}]")[0])


def _assigned(script: str, value: re.Pattern[str], naming: re.Pattern[str]) -> Iterator[tuple[str, int]]:
    for match in value.finditer(script):
        if name := naming.search(script, max(0, match.start() - _LONGEST_DECLARATION), match.start()):
            yield name[1], match.end()


def _file_by_type(data: Any, by_type: dict[str, list[Any]], depth: int = 0) -> None:
    if depth > _DEEPEST:
        return
    for node in data if isinstance(data, list) else [data]:
        if isinstance(node, list):
            _file_by_type(node, by_type, depth + 1)
        elif isinstance(node, dict):
            types = node.get("@type")
            for name in types if isinstance(types, list) else [types]:
                if isinstance(name, str):
                    by_type.setdefault(name, []).append({key: _ungrouped(value) for key, value in node.items()})
            _file_by_type([node.get("@graph"), node.get("mainEntity")], by_type, depth + 1)


def _ungrouped(value: Any) -> Any:
    """Opens sections, as one page of a site may group the entries that another lists flat."""
    if not isinstance(value, list):
        return value
    groups = (entry.get("itemListElement") if isinstance(entry, dict) else None for entry in value)
    return [
        member
        for entry, group in zip(value, groups, strict=True)
        for member in (group if isinstance(group, list) else [entry])
    ]

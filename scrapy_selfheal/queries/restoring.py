"""This module puts each repaired value back at its old path, for JSON that Python code reads."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any

from .blobs import blobs_of
from .page import Document, Node
from .query import Chain, Query, Read
from .repair import Repairs, answer

_ABSENT = object()
_DECODER = json.JSONDecoder(strict=False)
_TOKEN = re.compile(r"[^\s,:]")


def restored(document: Document, queries: Mapping[Chain, Query], repairs: Repairs) -> str:
    """The page's text has the repaired values put in, and is otherwise as it was served."""
    text, blobs = document.page.text, blobs_of(document)
    roots = {chain[:1] for chain in repairs if chain[0].language == "json" and chain[0].expression in blobs}
    for root in sorted(roots, key=lambda root: -blobs[root[0].expression].start):
        blob = blobs[root[0].expression]
        data = _Restorer(document, queries, repairs).restore(root, blob.data, document.root)
        if data != blob.data:
            spliced = "".join(_spliced(text, blob.start, blob.end, blob.data, data))
            text = text[: blob.start] + spliced + text[blob.end :]
    return text


def _spliced(text: str, start: int, end: int, old: Any, new: Any) -> Iterator[str]:
    """The pieces spell `new`, and are cut from `text[start:end]`, which spells `old`, wherever the two agree."""
    is_object = isinstance(old, dict) and isinstance(new, dict) and list(new)[: len(old)] == list(old)
    is_array = isinstance(old, list) and isinstance(new, list) and len(old) == len(new)
    if not (is_object or is_array):
        yield text[start:end] if type(old) is type(new) and old == new else _written(new)
        return
    spans, position = _members(text, start), start
    for key, (opening, closing) in sorted(spans.items(), key=lambda member: member[1]):
        if new[key] is not old[key]:
            yield text[position:opening]
            yield from _spliced(text, opening, closing, old[key], new[key])
            position = closing
    last = max((closing for _, closing in spans.values()), default=start + 1)
    yield text[position:last]
    if is_object and (added := {key: value for key, value in new.items() if key not in old}):
        yield ", " * bool(old) + _written(added)[1:-1]
    yield text[last:end]


def _members(text: str, start: int) -> dict[str | int, tuple[int, int]]:
    """Each member of the object or array at `start` has its value's span. Of twin keys the last counts, as in json."""
    spans: dict[str | int, tuple[int, int]] = {}
    position = start + 1
    while (token := _TOKEN.search(text, position)) and token[0] not in "]}":
        key: str | int = len(spans)
        opening = token.start()
        if text[start] == "{":
            key, position = _DECODER.raw_decode(text, opening)
            opening = next(_TOKEN.finditer(text, position)).start()
        position = _DECODER.raw_decode(text, opening)[1]
        spans[key] = opening, position
    return spans


def _written(value: Any) -> str:
    """The JSON is ASCII, to survive any encoding, and has no "<", which could end a script or keep it open."""
    return json.dumps(value).replace("<", "\\u003c")


class _Restorer:
    def __init__(self, document: Document, queries: Mapping[Chain, Query], repairs: Repairs) -> None:
        self._document = document
        self._queries = queries
        self._repairs = repairs
        self._children: dict[Chain, set[Chain]] = {}
        for chain in repairs:
            for depth in range(1, len(chain)):
                self._children.setdefault(chain[:depth], set()).add(chain[: depth + 1])

    def restore(self, chain: Chain, value: Any, scope: Node) -> Any:
        """`value` is what stands at the chain's path now. It is never changed, as other repairs read it."""
        query = self._queries.get(chain)
        if query and chain in self._repairs:
            value = self._repaired(query, value, scope)
        children = sorted(self._children.get(chain, ()))
        if query and query.is_rows and isinstance(value, list):
            return [self._with_keys(row, children, row) if isinstance(row, dict) else row for row in value]
        if not children or (query and query.is_rows):
            return value
        return self._with_keys(value if isinstance(value, dict) else {}, children, scope) or value

    def _with_keys(self, holder: dict[str, Any], children: list[Chain], scope: Node) -> dict[str, Any]:
        values = {c[-1].expression: self.restore(c, holder.get(c[-1].expression, _ABSENT), scope) for c in children}
        return holder | {key: value for key, value in values.items() if value is not _ABSENT}

    def _repaired(self, query: Query, value: Any, scope: Node) -> Any:
        is_a_list = query.is_rows or Read.ALL in query.reads
        found = value if isinstance(value, list) else [] if value in (None, _ABSENT) or query.is_rows else [value]
        result = answer(self._repairs[query.chain], found, scope, self._document)
        if result and result.nodes:
            return deepcopy(result.nodes if is_a_list else result.nodes[0])
        if result or (value is _ABSENT and "absent" not in query.json_types):
            return [] if is_a_list else None
        return value

"""For JSON that Python code reads: puts each repaired value back at its old path."""

from __future__ import annotations

import json
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from .blobs import blobs_of
from .page import Document, Node
from .query import Chain, Query, Read
from .repair import Repairs, answer

_ABSENT = object()


def restored(document: Document, queries: Mapping[Chain, Query], repairs: Repairs) -> str:
    """The page's text as the spider expects it."""
    text, blobs = document.page.text, blobs_of(document)
    roots = {chain[:1] for chain in repairs if chain[0].language == "json" and chain[0].expression in blobs}
    for root in sorted(roots, key=lambda root: -blobs[root[0].expression].start):
        blob = blobs[root[0].expression]
        data = _Restorer(document, queries, repairs).restore(root, blob.data, document.root)
        if data != blob.data:
            text = text[: blob.start] + json.dumps(data).replace("</", "<\\/") + text[blob.end :]
    return text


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

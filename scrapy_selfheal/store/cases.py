"""This module packs an incident's evidence, so that another process can work on it."""

from __future__ import annotations

import json
import zlib
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

from ..evidence.known_pages import Address, KnownPage
from ..healing.secrets import Secrets, secrets_in_snapshot
from ..healing.snapshot import Pair, Snapshot
from ..queries.page import Document, Page
from ..queries.query import Chain
from ..queries.repair import Repair
from . import serialize
from .format import SIGN_KEYS, SIGNS, to_data

_HELD_KEPT = 8
_HEALTHY_KEPT = 3
_ITEMS_KEPT = 3  # of a known page, to show the types of their fields


@dataclass(frozen=True)
class Case:
    """A case is the pages and queries of one incident. Agents and new fixtures get it, so it is stored masked."""

    snapshot: Snapshot
    unexplained: list[Chain]
    healed: list[Repair] = field(default_factory=list)
    secrets: Secrets = field(default_factory=Secrets)  # left out of what is stored
    is_partial: bool = False  # something stayed broken

    def to_bytes(self) -> bytes:
        snapshot = self.snapshot
        paired = {pair.document for pair in snapshot.pairs}
        held = [document for document in snapshot.held if document not in paired][:_HELD_KEPT]
        snapshot = replace(snapshot, held=held, healthy=snapshot.healthy[-_HEALTHY_KEPT:])
        secrets = secrets_in_snapshot(snapshot, self.secrets)

        def page(page: Page) -> Any:
            return to_data(replace(page, url=secrets.hide(page.url)))

        data = {
            "queries": [serialize.query_data(query, snapshot.baselines[query.chain]) for query in snapshot.queries],
            "repairs": [to_data(repair) for repairs in snapshot.repairs.values() for repair in repairs],
            "signs": [(chain, SIGN_KEYS[sign]) for chain, sign in snapshot.signs.items()],
            "pairs": [
                [page(p.known.page), list(p.known.values.items()), page(p.document.page)] for p in snapshot.pairs
            ],
            "held": [page(document.page) for document in snapshot.held],
            "healthy": [page(document.page) for document in snapshot.healthy],
            "misses": list(snapshot.misses.items()),
            "unexplained": self.unexplained,
            "items": [pair.known.items[:_ITEMS_KEPT] for pair in snapshot.pairs],
            "is_partial": self.is_partial,
            "supplied": [pair.known.is_supplied for pair in snapshot.pairs],
            "healed": [to_data(repair) for repair in self.healed],
        }
        # Pages and known values lose the same texts, so a recipe that holds on the real pages holds on these.
        return zlib.compress(json.dumps(secrets.remove_in(data)).encode(), 2)

    @classmethod
    def from_bytes(cls, packed: bytes) -> Case:
        data = json.loads(zlib.decompress(packed))
        queries, baselines = serialize.to_queries(data["queries"])
        repairs = defaultdict(list)
        for repair in map(serialize.to_repair, data["repairs"]):
            repairs[repair.chain].append(repair)
        pairs = [
            Pair(KnownPage.of(Address(old["url"]), Page(**old), serialize.by_chain(values), 0), Document(Page(**now)))
            for old, values, now in data["pairs"]
        ]
        about = zip(pairs, data["supplied"], data.get("items") or [[]] * len(pairs), strict=True)
        pairs = [Pair(replace(p.known, pinned=pinned, items=items), p.document) for p, pinned, items in about]
        signs = {chain: SIGNS[sign] for chain, sign in serialize.by_chain(data["signs"]).items()}
        held, healthy = ([Document(Page(**page)) for page in data[name]] for name in ("held", "healthy"))
        misses = serialize.by_chain(data["misses"])
        snapshot = Snapshot(list(queries.values()), baselines, dict(repairs), signs, pairs, held, healthy, misses)
        unexplained, healed = (
            [*map(serialize.to_chain, data["unexplained"])],
            [*map(serialize.to_repair, data["healed"])],
        )
        return cls(snapshot, unexplained, healed, is_partial=data["is_partial"])

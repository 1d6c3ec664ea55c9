"""This module retires the repairs that are written, and keeps what is known of the queries that are asked of them."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

from ..detect.profile import Profile
from ..detect.repair_records import LIVE
from ..queries.query import Chain
from .selectors import Rewrite


def retire(profile: Profile, patched: Mapping[Chain, Rewrite]) -> None:
    for chain, rewrite in patched.items():
        if rewrite.expression and rewrite.at == len(chain) - 1 and profile.queries[chain].is_rows:
            _carry_over(profile, chain, rewrite.expression, patched.keys() - {chain})
    for chain in patched:
        for record in profile.records_of(chain, "active"):
            profile.retire(record)


def _carry_over(profile: Profile, rows: Chain, expression: str, patched: Collection[Chain]) -> None:
    """A row's queries get new chains with its selector. One that is still broken must keep its evidence."""
    for chain, query in [*profile.queries.items()]:
        if chain[: len(rows)] == rows and not any(chain[: len(other)] == other for other in patched):
            new = (*rows[:-1], rows[-1]._replace(expression=expression), *chain[len(rows) :])
            profile.queries[new], profile.baselines[new] = replace(query, chain=new), profile.baselines[chain]
            for page in (page for page in profile.known if chain in page.values):
                page.values[new] = page.values.pop(chain)
            for record in profile.records_of(chain, *LIVE) if chain != rows else ():
                record.repair = replace(record.repair, chain=new)

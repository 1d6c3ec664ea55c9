"""Plain Python makes no query that can be traced, so this module infers those that its keys and items imply."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from ..evidence.index import leaves_of
from ..queries.blobs import BODY, find_blobs
from ..queries.keys import KeysRead
from ..queries.nodes import json_type, value_of
from ..queries.origins import Caller
from ..queries.places import names_in
from ..queries.query import Chain, Read, Step
from ..queries.visit import Asked
from .learning import Item

_DEEPEST = 12
_ROWS_WALKED = 300
_TELLING = 3  # characters

Keys = tuple[str, ...]


def implied_queries(text: str, read: KeysRead, items: Sequence[Item]) -> dict[Chain, Asked]:
    asked: dict[Chain, Asked] = {}
    outputs = {value for _, value in leaves_of(list(items)) if len(value) >= _TELLING}
    for name, blob in find_blobs(text).items():
        if name != BODY and not read.loads_json:
            break
        used = _paths_into(blob.data, read, outputs, items)
        if used or name == BODY:
            own: dict[Chain, Asked] = {}
            _walk((Step("json", name),), (), [blob.data], read, used, own)
            asked |= own | _never_there(own, read, blob.data) if len(own) > 1 else {}
    return asked


def _never_there(asked: dict[Chain, Asked], read: KeysRead, data: Any) -> dict[Chain, Asked]:
    """Returns a query for each key that the source reads and the JSON lacks, as it may lack a sale's price today."""
    holder = max(
        (chain for chain, record in asked.items() if Read.ROWS in record.reads), key=len, default=min(asked, key=len)
    )
    per_row, present = Read.ROWS in asked[holder].reads, names_in(data)
    return {
        (*holder, Step("key", key, per_row)): Asked(Caller(origin, None, False), implied=True, json_types={"absent"})
        for key, origin in read.keys.items()
        if key not in present
    }


def _paths_into(data: Any, read: KeysRead, outputs: set[str], items: Sequence[Item]) -> set[Keys]:
    """The paths of the values that reached an item, and their beginnings. Covers keys that another module reads."""
    fields = set(_keys_of(list(items)))
    best: dict[str, tuple[int, int, Keys]] = {}
    for path, value in leaves_of(data):
        if value in outputs:
            keys = tuple(key for key in path if isinstance(key, str))
            rank = (sum(key not in read.keys and key not in fields for key in keys), len(keys), keys)
            best[value] = min(best.get(value, rank), rank)
    return {keys[:depth] for _, _, keys in best.values() for depth in range(1, len(keys) + 1)}


def _keys_of(items: list[Item]) -> Iterator[str]:
    return (key for path, _ in leaves_of(items) for key in path if isinstance(key, str))


def _walk(
    chain: Chain, keys: Keys, values: list[Any], read: KeysRead, used: set[Keys], asked: dict[Chain, Asked]
) -> None:
    """`values` are what the chain gives in each row."""
    origin = read.keys.get(keys[-1], read.origin) if keys else read.origin
    record = asked[chain] = Asked(Caller(origin, None, False), implied=True)
    is_a_list = any(isinstance(value, list) for value in values)
    members = [member for value in values for member in (value if isinstance(value, list) else [value])]
    holders = [member for member in members if isinstance(member, dict)][:_ROWS_WALKED]
    record.json_types = set(map(json_type, members))
    for key in dict.fromkeys(key for holder in holders for key in holder) if len(chain) < _DEEPEST else ():
        if key in read.keys or (*keys, key) in used:
            child = (*chain, Step("key", key, per_row=is_a_list))
            _walk(child, (*keys, key), [holder[key] for holder in holders if key in holder], read, used, asked)
            record.reads.add(Read.ROWS if is_a_list else Read.CHAINED)
            if not all(key in holder for holder in holders):
                asked[child].json_types.add("absent")
    if holders and not record.reads:
        record.reads.add(Read.CHAINED)
    elif not holders and any(member is not None for member in members):
        record.reads.add(Read.ALL if is_a_list else Read.FIRST)
        record.values = set(map(value_of, members))

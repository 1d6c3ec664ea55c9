"""This module writes the JMESPath expressions that reach a value in JSON."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from ..evidence.context import words_in
from ..evidence.index import Path
from ..queries.embedded import LINKED_DATA
from ..queries.naming import name_cost
from .names import HINT_BONUS
from .selectors import Selector

_PLAIN_KEY = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_FORMER = re.compile(r"^(?:list|was|old|former|previous|regular|original|compare|m?s?rr?p)(?![a-z])")
# What spiders call the properties whose schema.org names don't say it themselves.
_SCHEMA_ORG = {"name": {"title", "headline", "heading"}, "headline": {"title"}, "image": {"photo", "picture", "img"}}
_ABOUT_OTHER_THINGS = frozenset({"BreadcrumbList", "ItemList", "WebSite", "Organization", "Review", "Comment"})
_ABOUT_THE_PAGE = frozenset({"WebPage", "VideoObject", "ImageObject", "Person"})


def paths_for(source: str, path: Path, hints: frozenset[str], many: bool) -> Iterator[Selector]:
    keys = [key for key in path if isinstance(key, str)]
    is_of_the_subject = len(keys) == 2 and keys[0] not in _ABOUT_OTHER_THINGS
    named = bool(words_in(*keys[-2:]) & hints) or (is_of_the_subject and bool(_SCHEMA_ORG.get(keys[1], set()) & hints))
    cost = 0.15 * len(keys) - HINT_BONUS * named + sum(_key_cost(key) for key in keys)
    cost += 2 * any(_FORMER.search(key) and not any(map(_FORMER.search, hints)) for key in keys[-1:])
    if source == LINKED_DATA:
        cost += 1.9 + 3 * (keys[0] in _ABOUT_OTHER_THINGS) + 1.5 * (keys[0] in _ABOUT_THE_PAGE)
    else:
        cost += 3.5 if source else 2
    # Flattening at each step reads an object and a list of objects alike, as pages of one site may differ in that.
    lead = ["[]"] if path and isinstance(path[0], int) else []
    if source or any(isinstance(key, int) for key in path):
        start = lead or ([] if source else ["[@]"])
        yield Selector("jmespath", ".".join(start + [f"{_key(key)}[]" for key in keys]), cost)
    positions = sum(isinstance(key, int) for key in path[1 if lead else 2 if source else 0 :])
    if not many or not positions:
        exact = "".join(f"[{key}]" if isinstance(key, int) else f".{_key(key)}" for key in path)
        yield Selector("jmespath", exact.removeprefix(".") or "@", cost + 0.1 + 2.5 * positions)


def _key(key: str) -> str:
    return key if _PLAIN_KEY.fullmatch(key) else json.dumps(key, ensure_ascii=False)


def _key_cost(key: str) -> float:
    return 6 if re.search(r"\d{3}|/", key) and name_cost(key) != 4.5 else 1.5 * (name_cost(key) == 4.5)

"""This module finds plain parsel calls that do what a repair does, on the old pages as on the new."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ..queries.page import Document
from ..queries.query import Chain, Query, Step, rows_of
from ..queries.reader import Cells, Reader
from ..queries.repair import Repair, Repairs

_NOT_STRUCK = "self::*[not(ancestor-or-self::*[self::del or self::s or self::strike])]"


@dataclass(frozen=True)
class Rewrite:
    """A rewrite gives the step `at` of a query's chain either a new expression, or steps to try beside it."""

    at: int
    expression: str = ""
    steps: Chain = ()  # from the row, or from the document
    goes_first: bool = False


def rewrites(query: Query, repair: Repair, repairs: Repairs, documents: Sequence[Document]) -> Iterator[Rewrite]:
    """Those that give what the repair gives on every page at hand, the smallest first."""
    others = {chain: own for chain, own in repairs.items() if chain != query.chain}
    wanted = [_shown(query, Reader(document, repairs).cells(query)) for document in documents]
    for rewrite in _candidates(query, repair):
        if [_shown(query, _cells(query, rewrite, Reader(document, others))) for document in documents] == wanted:
            yield rewrite


def _candidates(query: Query, repair: Repair) -> Iterator[Rewrite]:
    recipe, chain = repair.recipe, query.chain
    start = len(rows_of(chain))
    at = max((at for at in range(start, len(chain)) if not chain[at].only_reads), default=start)
    old, is_last = chain[at], at == len(chain) - 1
    if (
        recipe.source
        or recipe.transforms
        or old.language in ("json", "key")
        or (recipe.language == "jmespath") != old.is_json
    ):
        return
    reader = f"@{recipe.read[1:]}" if recipe.read[0] == "@" else "text()"
    is_read = is_last and recipe.read != "node" and not old.is_json
    css = f"::attr({recipe.read[1:]})" if recipe.read[0] == "@" else "::text"
    selector = recipe.selector + ((css if recipe.language == "css" else f"/{reader}") if is_read else "")
    if recipe.language == old.language:
        divider = {"css": ", ", "xpath": " | ", "jmespath": " || "}[old.language]
        yield Rewrite(at, selector)
        yield Rewrite(at, f"{old.expression}{divider}{selector}")
    own, bare = Step(recipe.language, selector, bool(start)), Step(recipe.language, recipe.selector, bool(start))
    tails = (
        [(f"{_NOT_STRUCK}/{reader}",), ("normalize-space()",), (_NOT_STRUCK, "normalize-space()")]
        if is_read
        else [(_NOT_STRUCK,)]
    )
    for steps in [
        (own,),
        *((bare, *(Step("xpath", tail) for tail in own_tails)) for own_tails in tails if not old.is_json),
    ]:
        yield Rewrite(at, steps=steps, goes_first=repair.overrides)


def _cells(query: Query, rewrite: Rewrite, reader: Reader) -> Cells:
    chain, at = query.chain, rewrite.at
    if rewrite.expression:
        return reader.cells(
            replace(query, chain=(*chain[:at], chain[at]._replace(expression=rewrite.expression), *chain[at + 1 :]))
        )
    forks = [chain[: at + 1], (*rows_of(chain), *rewrite.steps)][:: -1 if rewrite.goes_first else 1]
    first, second = (reader.cells(replace(query, chain=(*fork, *chain[at + 1 :]))) for fork in forks)
    return [
        one if nodes else other for (_, nodes), one, other in zip(reader.found(forks[0]), first, second, strict=True)
    ]


def _shown(query: Query, cells: Cells) -> Cells:
    return [[value for value in cell if value][: 1 if query.first_only else None] for cell in cells]

"""This module infers from a person's rows what each query must have given, by trying results on the callback."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..crawl.requests import request_for
from ..detect.item_checks import is_blank
from ..detect.profile import Profile
from ..detect.state import ScopeState
from ..evidence.known_pages import KnownPage
from ..queries.page import Document, Node, Page
from ..queries.query import AS_TEXT, Chain, Read, rows_of
from ..queries.reader import ROW, Reading, Values
from ..search.sightings import spellings_on
from ..values.compare import same_value
from .runner import PageRun, Runner

_STAND_IN, _ANOTHER = ["111"], ["222"]  # they let most cleaning code run on
_MOST_ROUNDS = 30  # each brings to light the queries behind an empty one, or behind an exception


class Inference:
    """An inference remembers which query feeds each field, from one supplied page to the next."""

    def __init__(self, runner: Runner, profile: Profile) -> None:
        self._runner = runner
        self._watch = profile
        self._feeders: dict[str, Chain] = {}

    async def recover(self, known: KnownPage, page: Page) -> KnownPage:
        profile = self._watch

        async def run(given: Mapping[Chain, list[Node]]) -> PageRun:
            request = request_for(self._runner.spider, profile.callback, known.address, known.context)
            return await self._runner.run(request, PageRun(None, page, given))

        stand_ins: dict[Chain, list[Node]] = {}
        for _ in range(_MOST_ROUNDS):
            visit = (await run(stand_ins)).visit
            asked = visit.asked if visit else {}
            dead = {
                c: a for c, a in asked.items() if not any(a.values) and c not in stand_ins and a.reads - {Read.CHAINED}
            }
            if not dead:
                break
            stand_ins |= {c: _STAND_IN if a.reads & AS_TEXT else [Document(page).root] for c, a in dead.items()}
        texts = [chain for chain, record in asked.items() if record.reads & AS_TEXT]
        for chain in stand_ins.keys() & set(texts):
            asked[chain].values.clear()
        profile.absorb(asked, Document(page), [])

        async def text_for(name: str, wanted: Any, chain: Chain) -> list[str] | None:
            async def gives_it(given: list[str]) -> bool:
                return any(same_value(wanted, item.get(name)) for item in (await run(stand_ins | {chain: given})).items)

            if not await gives_it(_ANOTHER):  # or another query feeds it
                for spelling in spellings_on(Document(page), wanted, as_a_list=Read.ALL in asked[chain].reads):
                    if await gives_it(spelling):
                        return spelling
            return None

        rows: list[dict[Chain, list[str]]] = []
        for item in known.items:
            rows.append(row := {})
            # A second pass, as one field's stand-in may have made the callback raise for all the others.
            for name, wanted in [*item.items()] * (1 if self._feeders else 2):
                unclaimed = [chain for chain in texts if chain not in self._feeders.values()]
                for chain in [self._feeders[name]] if name in self._feeders else unclaimed * (not is_blank(wanted)):
                    spelling = (
                        [] if is_blank(wanted) else await text_for(name, wanted, chain) if chain in asked else None
                    )
                    if spelling is not None:
                        row[chain] = spelling
                        stand_ins |= {chain: spelling} if spelling and chain in stand_ins else {}
                        self._name(chain, name, wanted, spelling)
                        break
        profile.absorb({}, Document(page), [])  # now that the queries have their fields
        values = _as_values(rows)
        for chain in values:
            if (
                not profile.baselines[chain].hits and not profile.queries[chain].is_rows
            ):  # crawls of the broken spider took its blanks for right
                del profile.baselines[chain]
                profile.known.forget(chain)
        ScopeState(profile).learn(
            Reading({chain: cells for chain, cells in values.items() if not profile.queries[chain].is_rows})
        )
        return replace(known, values=values)

    def _name(self, chain: Chain, name: str, wanted: Any, spelling: list[str]) -> None:
        if name not in self._feeders:
            self._feeders[name] = chain
            query = self._watch.queries[chain]
            query.fields = [name]
            query.uses = (
                ["list"] if len(spelling) > 1 else ["first"] if spelling == [wanted] and query.takes_the_first else []
            )
            query.refresh()


def _as_values(rows: list[dict[Chain, list[str]]]) -> Values:
    values: Values = {}
    for chain in dict.fromkeys(chain for row in rows for chain in row):
        if parent := rows_of(chain):
            values[parent] = [[ROW] * len(rows)]
        values[chain] = [row.get(chain, []) for row in (rows if parent else rows[:1])]
    return values

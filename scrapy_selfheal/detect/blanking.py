"""This module decides which fields of a page's items are left blank, and whether the page's repairs may answer at all.

Fields are blanked in the item, after the callback. A blank query result could make the callback raise, or fall back on
a default, and either would be worse than no add-on.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from ..evidence.known_pages import pattern_of
from ..queries.page import Document, is_element
from ..queries.places import class_names
from ..queries.query import Query, Read, rows_of
from ..queries.reader import Cells, Reader, Reading
from ..queries.repair import outlines_of
from .in_place import swapped
from .item_checks import is_blank
from .learning import comes_from, fields_fed_by, flow_of
from .profile import Profile
from .signs import sign_of_a_hit
from .state import ScopeState

_USUAL = 0.8


class Blank(NamedTuple):
    """A blank names the fields that one query feeds, and what the query gave rightly and wrongly on the page."""

    query: Query
    fields: Mapping[str, Cells]  # each with what other queries that feed it gave
    right: Cells
    wrong: Cells
    dead_in: ScopeState | None = None  # where the query may be broken, and this crawl has not shown that it is

    def fields_of(self, item: Mapping[str, Any]) -> list[str]:
        def rests_on(name: str, cells: Cells) -> bool:
            return any(comes_from(item[name], cell) for cell in cells)

        filled = [name for name in self.fields if not is_blank(item.get(name))]
        if self.wrong:  # without us the item would be there, so only what is plainly made of a wrong value goes
            return [n for n in filled if rests_on(n, self.wrong) and not rests_on(n, self.right + self.fields[n])]
        return [] if any(rests_on(name, self.right) for name in filled) else filled


def _filled(cells: Cells) -> Cells:
    return [[value for value in cell if value] for cell in cells if any(cell)]


def _feeders(profile: Profile, name: str, fields: Collection[str], but: Query) -> list[Query]:
    return [
        query
        for query in profile.checked
        if query is not but and not query.is_rows and name in (fields_fed_by(query, fields) or ())
    ]


def of_wrong_values(scope: ScopeState, document: Document, reading: Reading, fields: Collection[str]) -> list[Blank]:
    """Returns a blank for each query that known pages have proved wrong, and that goes wrong on this page too."""
    blanks, profile = [], scope.profile
    former = {chain: cells for chain, cells in reading.former.items() if scope.is_given_up(chain)}
    for chain in reading.values.keys() & {*scope.misreadings, *reading.misread, *former}:
        query, cells = profile.queries[chain], [cell for cell in reading.values[chain] if any(cell)]
        wrong = reading.misread.get(chain, []) + former.get(chain, [])
        misreading = scope.misreadings.get(chain)
        if misreading and misreading.positions:
            shifted = [cell for cell in _filled(cells) if len(cell) > misreading.length]
            for name, at in misreading.positions.items() if shifted else ():
                blanks.append(Blank(query, {name: []}, [], [[cell[at]] for cell in shifted]))
        elif misreading and misreading.swaps_dates:
            wrong += [cell for cell in cells if swapped(cell[0]) != cell[0]]
        elif misreading and (outlines := misreading.places):
            reader = Reader(document, profile.repairs)
            rows = zip(reader.found(chain), reading.values[chain], strict=True)
            wrong += [cell for (row, _), cell in rows if outlines & outlines_of(reader.places(query, row), row)]
        elif misreading:
            wrong += [cell for cell in cells if sign_of_a_hit(query, profile.baselines[chain], [cell], True)]
        if wrong := _filled(wrong):
            fed = {
                name: [
                    cell
                    for other in _feeders(profile, name, fields, query)
                    if other.chain[0].language != "json" or chain[0].language == "json"  # or it reads this one's script
                    for cell in _filled(reading.values[other.chain])
                ]
                for name in fields_fed_by(query, fields) or ()
            }
            blanks.append(Blank(query, fed, [cell for cell in _filled(cells) if cell not in wrong], wrong))
    return blanks


def is_another_sort_of_page(scope: ScopeState, reading: Reading) -> bool:
    """Returns whether all that the page gives comes from repairs that could match anywhere, as on a not-found page."""
    found, profile = pattern_of(reading.values), scope.profile
    usual = (
        chain for chain in reading.values if profile.baselines[chain].rate > _USUAL and not scope.is_given_up(chain)
    )
    asked = [chain for chain in usual if reading.values[chain] and not profile.makes_requests(chain)]  # as a pager does
    missing = [profile.baselines[chain] for chain in asked if chain not in found]
    are_bare = all(chain in reading.repaired and profile.repairs[chain][0].is_bare for chain in found)
    is_telling = len(missing) * 2 >= len(asked) or any(b.rate == 1 and not b.predates_a_repair for b in missing)
    return are_bare and bool(missing) and is_telling


def of_broken_queries(
    scope: ScopeState, document: Document, reading: Reading, fields: Collection[str], came_by_a_repair: bool
) -> list[Blank] | Query:
    """Returns the blanks that keep a spider's defaults out of items that may exist only thanks to a repair.

    Where that can't be done it returns the query at fault, and no repair may answer on this page.
    """
    profile = scope.profile
    repaired = [profile.queries[chain] for chain in reading.repaired]
    is_ours = came_by_a_repair or any(q.is_rows or ((flow := flow_of(q, fields)) and flow.is_needed) for q in repaired)
    is_new = came_by_a_repair and _has_unproved_markup(profile, document)
    blanks = []
    for query in profile.checked:
        chain, cells = query.chain, reading.values.get(query.chain, [])
        is_broken = chain in scope.states or chain in reading.doubts
        is_suspect = (is_new or profile.baselines[chain].was_given_up) and not any(map(any, cells))
        if (
            all(map(any, cells))
            or query.is_rows
            or not (is_broken or is_suspect or profile.may_be_dead(chain, document))
        ):
            continue
        fed = _fed_when_empty(profile, query, fields)
        shared = {name for name in fields if _feeders(profile, name, fields, query)}
        if not is_broken and is_ours and rows_of(chain) and (flow := flow_of(query, fields)) and flow.filters:
            return query  # the rows that it would leave out can't be told
        if not is_broken:
            ours = {name for own in repaired for name in fields_fed_by(own, fields) or ()}
            fed = [name for name in fed or () if is_ours or name in ours]  # a repaired fallback would stand in for it
        elif fed is None and came_by_a_repair:
            fed = [name for name in fields if name not in shared or name in query.fields]
        elif fed is None or not (is_ours or _loses_nothing(profile, query, fed, shared)):
            return query
        elif not is_ours and any(map(any, cells)):
            continue  # a value that the spider made of another row's result must not be taken for a default
        is_told = scope.is_given_up(chain) or chain in reading.doubts
        blanks.append(Blank(query, {name: [] for name in fed}, _filled(cells), [], None if is_told else scope))
    return blanks


def _has_unproved_markup(profile: Profile, document: Document) -> bool:
    """Returns whether the page has class names that only repairs have led to, and its callback has had no heal."""
    return is_element(document.root) and not profile.repairs and not class_names(document) <= profile.markup.trusted


def links_found_unaided(profile: Profile, reading: Reading) -> list[str]:
    """Returns the links that the spider's own queries give, which it would follow with no repair."""
    own = (c for c in reading.values if not any(c[:depth] in reading.repaired for depth in range(1, len(c) + 1)))
    followed = (chain for chain in own if profile.makes_requests(chain) and not profile.queries[chain].is_rows)
    return [link for chain in followed for cell in reading.values[chain] for link in cell if link]


def _fed_when_empty(profile: Profile, query: Query, fields: Collection[str]) -> list[str] | None:
    """Returns the fields that it feeds, with those that rest on whether the steps before it found anything."""
    fed, read = fields_fed_by(query, fields), {name for other in profile.checked for name in other.fields}
    for depth in range(len(rows_of(query.chain)) + 1, len(query.chain)):
        if fed is not None and (outer := profile.queries.get(query.chain[:depth])) and Read.TESTED in outer.reads:
            fed += [name for name in fields_fed_by(outer, fields) or () if name not in read]
    return fed


def _loses_nothing(profile: Profile, query: Query, fed: Collection[str], shared: Collection[str]) -> bool:
    """Returns whether the spider makes a blank of an empty result. A flag, a count or a default might be right."""
    items, flow = [item for page in profile.known for item in page.items], flow_of(query, profile.fills.fields)

    def stays_blank(name: str) -> bool:
        values = [item.get(name) for item in items]
        is_read = name in query.fields and "number" in profile.baselines[query.chain].kinds
        is_derived = any(type(value) is bool or (type(value) is int and not is_read) for value in values)
        return any(map(is_blank, values)) or not (is_derived or (flow and flow.has_a_default))

    return all(name not in shared and stays_blank(name) for name in fed)

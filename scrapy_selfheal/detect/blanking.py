"""Decides which fields of a page's items are left blank, and whether the page's repairs may answer at all.

Fields are blanked in the item, after the callback. A blank query result could make the callback raise, or fall back on
a default, and either would be worse than no add-on.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from ..queries.page import Document
from ..queries.query import Query
from ..queries.reading import Cells, Reader, Reading
from ..queries.repair import outlines_of
from .fills import is_blank
from .learning import comes_from, fields_fed_by
from .suspicion import sign_of_a_hit
from .watch import Watch


class Blank(NamedTuple):
    """A blank names the fields that one query feeds, and what the query gave rightly and wrongly on the page."""

    query: Query
    fields: Collection[str]
    right: Cells
    wrong: Cells
    dead_in: Watch | None = None  # where the query is not known to be broken, but has not matched since a redesign

    def fields_of(self, item: Mapping[str, Any]) -> list[str]:
        filled = [name for name in self.fields if not is_blank(item.get(name))]

        def rests_on(cells: Cells) -> bool:
            return any(comes_from(item[name], cell) for name in filled for cell in cells)

        if not self.right:
            return filled
        # Only some rows are affected, and an item's own values tell which row it is of.
        return filled if (rests_on(self.wrong) if self.wrong else not rests_on(self.right)) else []


def of_wrong_values(watch: Watch, document: Document, reading: Reading, fields: Collection[str]) -> list[Blank]:
    """Returns a blank for each query that known pages have proved wrong, and that goes wrong on this page too."""
    blanks = []
    for chain in reading.values.keys() & {
        *watch.proved_wrong,
        *reading.misread,
        *(reading.former.keys() & watch.given_up),
    }:
        query, cells = watch.queries[chain], [cell for cell in reading.values[chain] if any(cell)]
        wrong = reading.misread.get(chain, []) + reading.former.get(chain, []) * (chain in watch.given_up)
        if outlines := watch.proved_wrong.get(chain):
            reader = Reader(document, watch.repairs)
            rows = zip(reader.found(chain), reading.values[chain], strict=True)
            wrong += [cell for (row, _), cell in rows if outlines & outlines_of(reader.places(query, row), row)]
        elif outlines is not None:
            wrong += [cell for cell in cells if sign_of_a_hit(query, watch.baselines[chain], [cell])]
        if wrong := [[value for value in cell if value] for cell in wrong if any(cell)]:
            right = [values for cell in cells if (values := [value for value in cell if value]) not in wrong]
            blanks.append(Blank(query, fields_fed_by(query, fields) or query.fields, right, wrong))
    return blanks


def of_broken_queries(
    watch: Watch, document: Document, reading: Reading, fields: Collection[str], came_by_a_repair: bool
) -> list[Blank] | Query:
    """Returns the blanks that keep a spider's defaults out of items that may exist only thanks to a repair.

    Where that can't be done it returns the query at fault, and no repair may answer on this page.
    """
    is_ours = came_by_a_repair or any(watch.queries[chain].is_rows for chain in reading.repaired)
    blanks = []
    for query in watch.checked:
        chain, cells = query.chain, reading.values.get(query.chain, [])
        is_broken = chain in watch.given_up or chain in watch.undecided or chain in reading.doubts
        if all(map(any, cells)) or query.is_rows or not (is_broken or (is_ours and watch.may_be_dead(chain, document))):
            continue
        fed, right = fields_fed_by(query, fields), [[v for v in cell if v] for cell in cells if any(cell)]
        shared = {name for other in watch.checked if other is not query for name in other.fields}
        if not is_broken:  # it may be a fallback that was never needed
            fed = [name for name in fed or () if name not in shared]
        if fed is None and came_by_a_repair:
            fed = [name for name in fields if name not in shared or name in query.fields]
        if fed is None or not (is_ours or _loses_nothing(watch, query, fed, shared)):
            return query
        blanks.append(Blank(query, fed, right, [], None if is_broken else watch))
    return blanks


def _loses_nothing(watch: Watch, query: Query, fed: Collection[str], shared: Collection[str]) -> bool:
    """Returns whether what the spider makes of an empty result is blank anyway, or else can't be right."""
    items = [item for page in watch.known for item in page.items]
    is_never_absent = watch.baselines[query.chain].rate == 1 and not watch.baselines[query.chain].has_gaps
    return all(
        name not in shared and (is_never_absent or any(is_blank(item.get(name)) for item in items)) for name in fed
    )

"""This module turns what a traced callback did into what is known about its queries."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from ..queries.flow import Flow, alternatives_of, fields_fed
from ..queries.origins import is_written
from ..queries.query import AS_TEXT, Chain, Query, Read, Step, Use, rows_of
from ..queries.reader import Cells, filled
from ..queries.visit import Asked
from ..values.text import NUMBER, fold, is_url, tidy

Item = Mapping[str, Any]
_USES: tuple[Use, ...] = ("list", "first", "joined")


def note_query(queries: dict[Chain, Query], chain: Chain, asked: Asked) -> Query:
    caller = asked.caller
    query = queries.setdefault(chain, Query(chain, caller.origin))
    query.origin = caller.origin
    query.asked += 1
    query.reads |= asked.reads
    query.json_types = sorted({*query.json_types, *asked.json_types})
    query.patterns = sorted({*query.patterns, *asked.patterns})[:2]  # which tell that it has more than one
    query.elements = query.elements or asked.elements
    is_followed = asked.anchors and Read.NODES in asked.reads and not asked.reads & AS_TEXT
    if query.elements and (caller.wants_links or is_followed):
        query.reads.add(Read.LINKS)
    if caller.field and caller.field not in query.fields:
        query.fields.append(caller.field)
    query.refresh()
    return query


def note_result(query: Query, asked: Asked, cells: Cells, items: Sequence[Item]) -> None:
    """Compares what the callback got with the untouched page's `cells`, and with the items that it made."""
    if query.is_rows or query.links or not (values := filled(cells)):
        return
    seen = {_ascii(value) for value in asked.values} - {""}
    ours = {_ascii(value) for value in values} - {""}
    if query.pattern:  # the cells hold only what it matches
        query.opaque = query.opaque or seen.isdisjoint(ours)
    elif not asked.implied and not (seen <= ours if any(step.per_row for step in query.chain) else seen == ours):
        query.opaque = True
    cell = next([value for value in cell if value] for cell in cells if any(cell))
    outputs = [(name, value) for item in items for name, value in _flatten(item)]
    if not query.fields and (rows_of(query.chain) or len(items) < 2 or len(cell) > 1 or _feeds_each(items, cell)):
        passed_on = [name for name, value in outputs if any(_is_used_as(use, value, cell) for use in _USES)]
        names = [*dict.fromkeys(passed_on or [name for name, value in outputs if comes_from(value, cell)])]
        fed = fields_fed_by(query, {name for item in items for name in item}) if len(names) > 1 else None
        query.fields = ([name for name in names if name.partition(".")[0] in (fed or ())] or names)[:1]
    if outputs and not query.elements:
        own = [value for name, value in outputs if name.partition(".")[0] in query.fields or name in query.fields]
        uses = [
            use for use in _USES if any(_is_used_as(use, value, cell, query.json_type == "number") for value in own)
        ]
        query.uses = [use for use in uses if use in query.uses] if query.checked_against_items else uses
        query.checked_against_items = True
        query.refresh()


def flow_of(query: Query, fields: Collection[str]) -> Flow | None:
    """Returns where the query's result goes, by its last step and by the last one that does more than read text."""
    origin, last = query.origin, query.chain[-1]
    selecting = next((step for step in query.chain[::-1] if not step.only_reads), last)
    step = last if is_written(last.expression, origin.written_in) else selecting
    own, outer = (fields_fed(s.expression, origin.written_in, origin.line, fields) for s in (step, selecting))
    if not own or not outer or not outer.fields:
        return own
    # Many queries may share a step such as "string()", and this one reaches only what both of its steps reach.
    has_a_default = own.has_a_default and outer.has_a_default
    return Flow(own.fields & outer.fields, own.filters and outer.filters, has_a_default, own.is_needed)


def fallbacks_of(query: Query) -> list[Step]:
    """Returns the other selectors that the source has for the query's field, as in `a or b`."""
    own = query.chain[-1].expression
    spellings = (own, f"{own}::text", f"{own}/text()")  # a test for an element goes with the reading of its text
    return [Step(*call) for text in spellings for call in alternatives_of(text, query.origin.written_in)]


def fields_fed_by(query: Query, fields: Collection[str]) -> list[str] | None:
    """Returns every field that may depend on the query, by its source and its values, or None if that can't be told."""
    flow, own = flow_of(query, fields), [name.partition(".")[0] for name in query.fields]
    if flow is None:
        return own or ([] if query.links else None)
    return None if flow.filters else sorted({*flow.fields, *own})


def _feeds_each(items: Sequence[Item], cell: list[str]) -> bool:
    """A page's number may be one row's id by chance."""
    return all(any(comes_from(value, cell) for _, value in _flatten(item)) for item in items)


def _ascii(value: str) -> str:
    """Two readers may guess different encodings for one page, which is no edit of its tree."""
    return value.encode("ascii", "ignore").decode().replace(" ", "")


def _flatten(item: Item, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in item.items():
        if isinstance(value, Mapping) and prefix.count(".") < 3:
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def _is_used_as(use: Use, output: Any, values: list[str], numeric: bool = False) -> bool:
    if use == "list":
        return (
            isinstance(output, list | tuple) and [tidy(str(entry)) for entry in output if str(entry).strip()] == values
        )
    if use == "first" and type(output) in (int, float) and numeric:
        return repr(output) == values[0]
    if not isinstance(output, str):
        return False
    if use == "first":
        return tidy(output) == values[0] or (is_url(values[0]) and is_url(output) and output.endswith(values[0]))
    return "".join(output.split()) == "".join("".join(values).split())


def comes_from(output: Any, values: list[str]) -> bool:
    if any(_is_used_as(use, output, values) for use in _USES):
        return True
    if isinstance(output, list | tuple):
        return bool(output) and comes_from(output[0], values)
    ours, theirs = fold(values[0]), fold(str(output))
    if NUMBER.fullmatch(str(output)):
        return any(fold(number).strip("0") == theirs.strip("0") for number in NUMBER.findall(values[0]))
    return isinstance(output, str) and len(theirs) > 3 and theirs in ours


def still_in_the_source(queries: Mapping[Chain, Query]) -> dict[Chain, Query]:
    """Leaves out each query whose expression has been edited out of the code, and those chained to it."""
    kept: dict[Chain, Query] = {}
    for chain, query in sorted(queries.items(), key=lambda entry: len(entry[0])):
        is_gone = is_written(chain[-1].expression, query.origin.written_in) is False
        if not is_gone and (len(chain) == 1 or chain[:-1] in kept):
            kept[chain] = query
    return kept

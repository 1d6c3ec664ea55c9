"""This module converts between the objects of a crawl and the rows of the database."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from ..detect.fills import Fills
from ..detect.novelty import FamiliarMarkup
from ..detect.probation import InForce
from ..detect.watch import Watch
from ..evidence.baseline import Baseline
from ..evidence.known import Address, KnownPage, KnownPages
from ..healing.secrets import mask
from ..queries.query import Chain, Origin, Query, Read, Step
from ..queries.recipe import Recipe
from ..queries.repair import Repair
from .format import to_data

Row = Mapping[Any, Any]


def to_chain(steps: Iterable[Iterable[Any]]) -> Chain:
    return tuple(Step(*step) for step in steps)


def by_chain(entries: Iterable[tuple[Any, Any]]) -> dict[Chain, Any]:
    return {to_chain(chain): value for chain, value in entries}


def query_data(query: Query, baseline: Baseline) -> dict[str, Any]:
    return {**to_data(query), "baseline": to_data(baseline)}


def to_queries(entries: Iterable[dict[str, Any]]) -> tuple[dict[Chain, Query], defaultdict[Chain, Baseline]]:
    queries, baselines = {}, defaultdict[Chain, Baseline](Baseline)
    for entry in entries:
        chain = to_chain(entry.pop("chain"))
        baselines[chain] = Baseline(**entry.pop("baseline"))
        queries[chain] = Query(chain, Origin(**entry.pop("origin")), set(map(Read, entry.pop("reads"))), **entry)
    return queries, baselines


def watch_data(watch: Watch) -> dict[str, Any]:
    return {
        "queries": [query_data(query, watch.baselines[chain]) for chain, query in watch.queries.items()],
        "class_names": sorted(watch.markup.names),
        "checked_classes": sorted(watch.checked_classes),
        "fills": {name: [fill.items, fill.filled] for name, fill in watch.fills.all.items()},
    }


def to_watch(row: Row, pages: Iterable[Row], repairs: Iterable[Row]) -> Watch:
    data = row["data"]
    queries, baselines = to_queries(data["queries"])
    known = KnownPages([to_page(page) for page in pages])
    markup, fills = FamiliarMarkup(data["class_names"]), Fills(data["fills"])
    in_force, checked = [*map(to_entry, repairs)], set(data.get("checked_classes", ()))
    return Watch(row["callback"], row["site"], queries, baselines, known, markup, fills, in_force, checked)


def address_data(address: Address) -> dict[str, Any]:
    return {
        "url": address.url,
        "method": address.method,
        "content_type": address.content_type,
        "variant": address.variant,
    }


def to_address(row: Row) -> Address:
    data = row["data"]
    return Address(data["url"], data["method"], row["request_body"], data["content_type"], data.get("variant", ""))


def page_row(page: KnownPage) -> dict[str, Any]:
    data = {"format": page.format, "values": list(page.values.items()), "items": page.items, "context": page.context}
    data |= address_data(page.address)
    return {
        "seen": page.seen,
        "pinned": page.pinned,
        "data": data,
        "request_body": page.address.body,
        "markup": page.markup,
    }


def to_page(row: Row) -> KnownPage:
    data = row["data"]
    page = KnownPage(to_address(row), by_chain(data["values"]), row["seen"], row["markup"], data["format"])
    return replace(page, items=data["items"], context=data["context"], pinned=row["pinned"])


def repair_row(entry: InForce) -> dict[str, Any]:
    data = to_data(entry)
    summary = {"field": entry.field, "where": entry.where, "recipe": mask(str(entry.repair.recipe))}
    return {name: data.pop(name) for name in ("id", "status", "approved")} | {
        "incident": entry.incident,
        "summary": summary,
        "data": data,
    }


def to_entry(row: Row) -> InForce:
    data = row["data"] | {"repair": to_repair(row["data"]["repair"])}
    return InForce(row["id"], approved=row["approved"], status=row["status"], stored_status=row["status"], **data)


def to_repair(data: dict[str, Any]) -> Repair:
    recipe, *rivals = map(Recipe.from_data, (data["recipe"], *data["rivals"]))
    data = {name: tuple(value) if isinstance(value, list) else value for name, value in data.items()}
    return replace(Repair(**data), chain=to_chain(data["chain"]), recipe=recipe, rivals=tuple(rivals))

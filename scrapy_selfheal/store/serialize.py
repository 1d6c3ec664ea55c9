"""This module converts between the objects of a crawl and the rows of the database."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from ..detect.item_checks import Fills
from ..detect.novelty import FamiliarMarkup
from ..detect.profile import Profile
from ..detect.repair_records import RepairRecord
from ..evidence.baseline import Baseline
from ..evidence.known_pages import Address, KnownPage, KnownPages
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


def profile_data(profile: Profile) -> dict[str, Any]:
    return {
        "queries": [query_data(query, profile.baselines[chain]) for chain, query in profile.queries.items()],
        "class_names": sorted(profile.markup.names - profile.markup.suspect),
        "checked_classes": sorted(profile.checked_classes),
        "item_types": sorted(profile.item_types),
        "cursors": sorted(profile.cursors),
        "fills": {name: [fill.items, fill.filled] for name, fill in profile.fills.in_use.items()},
        "steady_runs": profile.item_changes.learnt,
        "source": profile.source,
        "is_a_method": profile.is_a_method,
        "is_listed": profile.is_listed,
    }


def to_profile(row: Row, pages: Iterable[Row], repairs: Iterable[Row]) -> Profile:
    data = row["data"]
    queries, baselines = to_queries(data["queries"])
    known = KnownPages([to_page(page) for page in pages])
    markup, fills = FamiliarMarkup(data["class_names"]), Fills(data["fills"])
    classes, item_types, cursors = (set(data.get(key, ())) for key in ("checked_classes", "item_types", "cursors"))
    key, records = (row["callback"], row["site"]), [*map(to_record, repairs)]
    profile = Profile(*key, queries, baselines, known, markup, fills, records, classes, item_types, cursors)
    profile.item_changes.steady_runs, profile.source = data.get("steady_runs", {}), data.get("source", "")
    profile.is_a_method, profile.is_listed = data.get("is_a_method", False), data.get("is_listed", False)
    return profile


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


def shown_recipe(entry: RepairRecord) -> str:
    return mask(str(entry.repair.recipe))


def repair_row(entry: RepairRecord) -> dict[str, Any]:
    data = to_data(entry)
    summary = {"field": entry.field, "where": entry.where, "recipe": shown_recipe(entry)}
    return {name: data.pop(name) for name in ("id", "status", "approved")} | {
        "incident": entry.incident,
        "summary": summary,
        "data": data,
    }


def to_record(row: Row) -> RepairRecord:
    data = row["data"] | {"repair": to_repair(row["data"]["repair"])}
    return RepairRecord(row["id"], approved=row["approved"], status=row["status"], stored_status=row["status"], **data)


def to_repair(data: dict[str, Any]) -> Repair:
    recipe, *rivals = map(Recipe.from_data, (data["recipe"], *data["rivals"]))
    data = {name: tuple(value) if isinstance(value, list) else value for name, value in data.items()}
    return replace(Repair(**data), chain=to_chain(data["chain"]), recipe=recipe, rivals=tuple(rivals))

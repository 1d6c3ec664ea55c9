"""Converts between the objects of a crawl and the rows of the database."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

from ..detect.fills import Fills
from ..detect.novelty import FamiliarMarkup
from ..detect.probation import InForce
from ..detect.watch import Watch
from ..evidence.baseline import Baseline
from ..evidence.known import Address, KnownPage, KnownPages
from ..queries.query import Chain, Origin, Query, Read, Step
from ..queries.recipe import Recipe
from ..queries.repair import Repair

Row = Mapping[Any, Any]


def _chain(steps: Iterable[Iterable[Any]]) -> Chain:
    return tuple(Step(*step) for step in steps)


def watch_data(watch: Watch) -> dict[str, Any]:
    return {
        "queries": [
            {**asdict(query), "reads": sorted(query.reads), "baseline": asdict(watch.baselines[chain])}
            for chain, query in watch.queries.items()
        ],
        "class_names": sorted(watch.markup.names),
        "fills": {name: [fill.items, fill.filled] for name, fill in watch.fills.fields.items()},
    }


def to_watch(row: Row, pages: Iterable[Row], repairs: Iterable[Row]) -> Watch:
    data = row["data"]
    queries, baselines = {}, defaultdict[Chain, Baseline](Baseline)
    for entry in data["queries"]:
        chain = _chain(entry.pop("chain"))
        baselines[chain] = Baseline(**entry.pop("baseline"))
        queries[chain] = Query(chain, Origin(**entry.pop("origin")), set(map(Read, entry.pop("reads"))), **entry)
    known = KnownPages([_to_page(page) for page in pages])
    markup, fills = FamiliarMarkup(data["class_names"]), Fills(data["fills"])
    return Watch(row["callback"], row["site"], queries, baselines, known, markup, fills, [*map(_to_repair, repairs)])


def page_row(page: KnownPage) -> dict[str, Any]:
    address = page.address
    data = {
        "url": address.url,
        "method": address.method,
        "content_type": address.content_type,
        "format": page.format,
        "values": list(page.values.items()),
    }
    return {"seen": page.seen, "data": data, "request_body": address.body, "markup": page.markup}


def _to_page(row: Row) -> KnownPage:
    data = row["data"]
    address = Address(data["url"], data["method"], row["request_body"], data["content_type"])
    values = {_chain(chain): cells for chain, cells in data["values"]}
    return KnownPage(address, values, row["seen"], row["markup"], data["format"])


def repair_row(entry: InForce) -> dict[str, Any]:
    data = {
        "repair": asdict(entry.repair),
        "evidence": entry.evidence,
        "served": entry.served,
        "doubted": entry.doubted,
    }
    return {"id": entry.id, "status": entry.status, "approved": entry.approved, "data": data}


def _to_repair(row: Row) -> InForce:
    data = row["data"]
    fields = data.pop("repair")
    rivals = tuple(map(Recipe.from_data, fields.pop("rivals")))
    repair = Repair(_chain(fields.pop("chain")), Recipe.from_data(fields.pop("recipe")), rivals=rivals, **fields)
    return InForce(row["id"], repair, approved=row["approved"], status=row["status"], **data)

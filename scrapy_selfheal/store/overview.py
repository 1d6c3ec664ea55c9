"""This module reads how every spider stands. It imports none of the healing code, so that `status` starts fast."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from sqlalchemy import Connection, func, select

from ..detect.verdicts import worst_of
from .health import health_of, verdicts_of
from .leases import status_now
from .tables import incidents, repairs, runs, watches
from .workers import killed_crawls

Data = dict[str, Any]


def spiders(db: Connection, only: str | None = None) -> list[Data]:
    def own(query: Any) -> Any:
        return query.filter_by(spider=only) if only else query

    def unknown() -> Data:
        return {"last_crawl": None, "repairs": [], "incidents": []}

    found = defaultdict(unknown, {name: unknown() for name in db.scalars(own(select(watches.c.spider).distinct()))})
    newest = own(select(func.max(runs.c.id))).group_by(runs.c.spider)
    for name, last_crawl in _last_crawls(db, newest).items():
        found[name]["last_crawl"] = last_crawl
    live = repairs.c.status.in_(("active", "suggested", "proved"))
    for row in db.execute(own(select(*repairs.c["id", "spider", "status", "summary"]).where(live))):
        found[row.spider]["repairs"].append({"id": row.id, "status": row.status, **row.summary})
    for incident in listed(db, only, open_only=True, most=None):
        found[incident["spider"]]["incidents"].append(incident)
    killed = killed_crawls(db)
    return [{"name": name, **_health(found[name], killed.get(name, 0)), **found[name]} for name in sorted(found)]


def _last_crawls(db: Connection, newest: Any) -> dict[str, Data]:
    """Sums each spider's newest run with those of the other workers of its crawl."""
    query = select(*runs.c["spider", "time", "reason", "summary"]).order_by(runs.c.id.desc())
    workers = {run.spider: [run] for run in db.execute(query.where(runs.c.id.in_(newest)))}
    if began := {name: run.summary["crawl"] for name, (run,) in workers.items() if run.summary.get("crawl")}:
        longest = max(workers[name][0].time - time for name, time in began.items())
        last = runs.alias()
        is_recent = (last.c.spider == runs.c.spider) & (runs.c.id < last.c.id) & (runs.c.time >= last.c.time - longest)
        for run in db.execute(query.join_from(runs, last, is_recent).where(last.c.id.in_(newest))):
            workers[run.spider] += [run] * (run.summary.get("crawl") == began.get(run.spider, -1))
    return {
        name: {
            "time": own[0].time,
            "reason": next((run.reason for run in own if run.reason != "finished"), "finished"),
            "items": sum(run.summary["delivered"] for run in own),
            "workers": len(own),
            "verdicts": _verdicts(own),
            "was_escalated": any(run.summary.get("incidents") for run in own),
            "overdue_at": own[0].summary.get("overdue_at", 0),
        }
        for name, own in workers.items()
    }


def _verdicts(own: list[Any]) -> Data:
    each = [verdicts_of(run.reason, run.summary) for run in own]
    return {site: worst_of(v[site] for v in each if site in v)._asdict() for verdicts in each for site in verdicts}


def _health(spider: Data, killed: float) -> Data:
    last, is_repaired = spider["last_crawl"], any(repair["status"] == "active" for repair in spider["repairs"])
    health = health_of(last, spider["incidents"], is_repaired, killed > (last["time"] if last else 0))
    return {"health": health.name, "why": health.why, "needs_a_person": health.needs_a_person}


def listed(
    db: Connection,
    spider: str | None = None,
    open_only: bool = False,
    most: int | None = 50,
    settled_only: bool = False,
) -> list[Data]:
    columns = (*incidents.c["id", "spider", "time"], status_now(), incidents.c.fields)
    query = select(*columns).order_by(incidents.c.time.desc()).limit(most)
    is_open = incidents.c.status.in_(("open", "waiting"))
    query = query.where(is_open) if open_only else query.where(~is_open) if settled_only else query
    rows = db.execute(query.where(incidents.c.spider == spider) if spider else query).mappings()
    return [
        {**row, "fields": [dict(zip(("name", "where", "diagnosis"), f, strict=True)) for f in row["fields"]]}
        for row in rows
    ]


def shared_lines(overview: list[Data]) -> dict[str, list[str]]:
    """The source lines at which more than one spider is broken."""
    broken: defaultdict[str, set[str]] = defaultdict(set)
    for spider in overview:
        for field in (field for incident in spider["incidents"] for field in incident["fields"] if field["where"]):
            broken[field["where"]].add(spider["name"])
    return {line: sorted(names) for line, names in broken.items() if len(names) > 1}

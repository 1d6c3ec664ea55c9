"""This module stores incidents, and the evidence of those that need a person."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from sqlalchemy import Connection, delete, insert, select, tuple_, update

from ..healing.report import FieldReport, Report
from . import tables
from .cases import Case
from .format import to_data
from .leases import keep_waiting, status_now
from .pruning import prune_incidents

# "waiting": a live crawl is paused for help.
Status = Literal["healed", "waiting", "open", "closed"]


@dataclass(frozen=True)
class Stored:
    """A stored incident is its report, and how it stands now."""

    status: Status
    report: Report


class Outcome(NamedTuple):
    """An outcome names the fields that an incident healed, and those that it escalated."""

    id: str
    time: float
    healed: list[str]
    escalated: list[str]


def save(db: Connection, report: Report, status: Status, case: Case | None = None) -> None:
    table, cases = tables.incidents, tables.cases
    for old in (table, cases):
        db.execute(delete(old).filter_by(id=report.id))
    key = {"id": report.id, "spider": report.spider, "time": report.time}
    summary = {"callback": report.callback, "site": report.site, "status": status, "fields": _listed(report)}
    db.execute(insert(table).values(**key, **summary, report=to_data(report)))
    if case:
        db.execute(insert(cases).values(**key, data=replace(case, is_partial=bool(report.escalated)).to_bytes()))
    if status == "waiting":
        keep_waiting(db, report.id)
    prune_incidents(db, report.spider)


def get(db: Connection, id: str) -> Stored | None:
    row = db.execute(select(status_now(), tables.incidents.c.report).where(tables.incidents.c.id == id)).first()
    return Stored(row.status, Report.from_data(row.report)) if row else None


def latest(
    db: Connection, spider: str | None = None, statuses: tuple[Status, ...] = (), most: int = 20
) -> list[Stored]:
    table = tables.incidents
    query = select(status_now(), table.c.report).order_by(table.c.time.desc()).limit(most)
    query = query.where(table.c.spider == spider) if spider else query
    query = query.where(table.c.status.in_((*statuses, "waiting")), status_now().in_(statuses)) if statuses else query
    return [Stored(row.status, Report.from_data(row.report)) for row in db.execute(query)]


def outcomes(db: Connection, spider: str, since: float, most: int) -> list[Outcome]:
    def names(fields: list[dict[str, str]]) -> list[str]:
        return [name for field in fields for name in field["name"].split(", ")]

    table = tables.incidents
    query = select(*table.c["id", "time", "report"]).filter_by(spider=spider).where(table.c.time > since)
    rows = db.execute(query.order_by(table.c.time.desc()).limit(most))
    return [Outcome(id, time, names(report["healed"]), names(report["escalated"])) for id, time, report in rows]


def case_of(db: Connection, id: str) -> Case | None:
    data = db.scalar(select(tables.cases.c.data).filter_by(id=id))
    return Case.from_bytes(data) if data else None


def open_since(db: Connection, profile_key: dict[str, str], time: float) -> list[Report]:
    """Returns the escalations of one callback and site, newest first."""
    table = tables.incidents
    query = select(table.c.report).filter_by(**profile_key, status="open").where(table.c.time >= time)
    return [*map(Report.from_data, db.scalars(query.order_by(table.c.time.desc())))]


def close_earlier(
    db: Connection, spider: str, before: float, keys: Collection[tuple[str, str]] | None, but: Collection[str] = ()
) -> None:
    """Closes those of the given callbacks and sites, or all."""
    table = tables.incidents
    earlier = update(table).filter_by(spider=spider).where(table.c.time < before, table.c.id.not_in([*but]))
    earlier = earlier if keys is None else earlier.where(tuple_(table.c.callback, table.c.site).in_([*keys]))
    db.execute(earlier.where(table.c.status.in_(("open", "waiting"))).values(status="closed"))


def rewrite(db: Connection, report: Report) -> None:
    """Changes what a stored incident says, and leaves its status and its evidence."""
    row = {"report": to_data(report), "fields": _listed(report)}
    db.execute(update(tables.incidents).filter_by(id=report.id).values(**row))


def note_the_toll(db: Connection, id: str, toll: str) -> None:
    if stored := get(db, id):
        rewrite(db, replace(stored.report, toll=toll))


def leave_out(db: Connection, report: Report, accepted: Collection[FieldReport]) -> None:
    rewrite(db, replace(report, escalated=[broken for broken in report.escalated if broken not in accepted]))


def _listed(report: Report) -> list[list[str]]:
    return [[f.name, f.where, f.diagnosis] for f in report.escalated or report.healed]


def set_status(db: Connection, id: str, status: Status) -> None:
    db.execute(update(tables.incidents).filter_by(id=id).values(status=status))

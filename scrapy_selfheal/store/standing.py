"""A report says what happened in an incident. This module says how each of its fields stands now."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import Connection, select

from ..detect.repair_records import RepairRecord
from ..healing.report import FieldReport, Report
from . import serialize, tables
from .incidents import Stored

WAITING = ("suggested", "proved")
_STATES = {"active": "in force", "suggested": "needs approval", "proved": "needs approval"}


class Standing(NamedTuple):
    """A standing is a field of an incident, with the repair that it has now."""

    field: FieldReport
    state: str  # in force, needs approval, rejected, rolled back, retired, needs a person or closed
    record: RepairRecord | None
    was_healed: bool  # in the crawl, with no person's help


def spider_of(db: Connection, id: str) -> str | None:
    """Returns the spider that a repair or an incident belongs to."""
    names = (db.scalar(select(table.c.spider).filter_by(id=id)) for table in (tables.repairs, tables.incidents))
    return next(filter(None, names), None)


def records_of(db: Connection, report: Report) -> list[RepairRecord]:
    """Returns the incident's repairs, oldest first. One that a later incident suggests again is among them too."""
    table, ids = tables.repairs, [field.repair_id for field in (*report.escalated, *report.healed)]
    query = select(table).where(table.c.id.in_(ids) | (table.c.incident == report.id)).order_by(table.c.approved)
    return [*map(serialize.to_record, db.execute(query).mappings())]


def standings(db: Connection, stored: Stored) -> list[Standing]:
    report, is_open = stored.report, stored.status in ("open", "waiting")
    records, found = records_of(db, report), []
    named = {field.repair_id for field in (*report.escalated, *report.healed)}
    for field, was_healed in [(f, False) for f in report.escalated] + [(f, True) for f in report.healed]:
        # An agent's repair is stored after the report, which doesn't name it.
        own = [r for r in records if r.id == field.repair_id or (r.id not in named and r.field == field.name)]
        if record := next(reversed(own), None):
            state = _STATES.get(record.status, record.status)
            if record.id != field.repair_id:
                new = {"new": serialize.shown_recipe(record), "proposer": record.proposer, "repair_id": record.id}
                field = replace(field, **new, samples=[], markup_after="")  # type: ignore[arg-type]
        else:  # only repairs that have ended are ever pruned
            state = "retired" if field.repair_id else "needs a person" if is_open else "closed"
        found.append(Standing(field, state, record, was_healed))
    return found


def still_to_do(db: Connection, report: Report) -> Report:
    """Returns the report without the escalations that are mended, and without the suggestions that have ended."""
    left = [own for own in standings(db, Stored("open", report)) if not own.was_healed and own.state != "in force"]
    fields = [own.field if own.state == "needs approval" else without_its_repair(own.field) for own in left]
    return replace(report, escalated=fields)


def without_its_repair(field: FieldReport) -> FieldReport:
    return replace(field, new=None, repair_id="")

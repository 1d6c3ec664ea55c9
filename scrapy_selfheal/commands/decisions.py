"""This module has `approve`, `reject` and `rollback`, which take the id of a repair or of an incident."""

from __future__ import annotations

from sqlalchemy import Connection

from ..detect.repair_records import GATE, RepairRecord, Status
from ..store import incidents, profiles, runs
from .context import CommandError, Context, Result

_WAITING = ("suggested", "proved")


def approve(context: Context) -> Result:
    id = context.given.id
    with context.store.transaction() as db:
        if changed := _change(db, id, _WAITING, "active"):
            for incident in {entry.incident for entry in changed}:
                stored = incidents.get(db, incident)
                mended = {entry.field for entry in profiles.repairs_of(db, incident) if entry.status == "active"}
                if (
                    stored
                    and stored.status == "open"
                    and all(field.name in mended for field in stored.report.escalated)
                ):
                    incidents.set_status(db, incident, "closed")
            return _done(changed, "is in force from the next crawl, on probation")
        if not runs.accept(db, id):
            raise CommandError(f"nothing about {id} waits for approval")
        incidents.set_status(db, id, "closed")
    return Result({"accepted_run": id}, ["Later crawls are compared with that run."])


def reject(context: Context) -> Result:
    id = context.given.id
    with context.store.transaction() as db:
        if changed := _change(db, id, _WAITING, "rejected"):
            return _done(changed, "is rejected")
        if not (stored := incidents.get(db, id)) or stored.status not in ("open", "waiting"):
            raise CommandError(f"{id} is neither waiting nor open; `rollback` takes a repair out of force")
        incidents.set_status(db, id, "closed")
    return Result(
        {"closed": id}, [f"Incident {id} is closed. If the break is still there, the next crawl opens another."]
    )


def rollback(context: Context) -> Result:
    with context.store.transaction() as db:
        if not (changed := _change(db, context.given.id, ("active",), "rejected")):
            raise CommandError(f"no repair of {context.given.id} is in force")
        for entry in changed:  # the source is as broken as it was
            incidents.set_status(db, entry.incident, "open")
    return _done(changed, "is out of force; later repairs of its query wait for approval")


def _change(db: Connection, id: str, from_statuses: tuple[str, ...], to: Status) -> list[RepairRecord]:
    entries = profiles.repairs_of(db, id)
    if not entries and not incidents.get(db, id):
        raise CommandError(f"no repair or incident has the id {id!r}; see `scrapy selfheal status`")
    changed = [entry for entry in entries if entry.status in from_statuses]
    for entry in changed:
        entry.move_to(to)
        entry.gate = GATE
        profiles.save_repair(db, {}, entry)
    return changed


def _done(entries: list[RepairRecord], outcome: str) -> Result:
    data = [{"id": e.id, "field": e.field, "recipe": str(e.repair.recipe), "status": e.status} for e in entries]
    return Result(data, [f"Repair {e.id} of {e.field}, {e.repair.recipe}, {outcome}." for e in entries])

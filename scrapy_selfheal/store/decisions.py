"""This module makes a person's decisions, whoever takes them down: a command, the dashboard or an agent.

Each takes the id of a repair or of an incident, and raises Refused if it can't be made.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection

from ..detect.repair_records import GATE, RepairRecord, Status
from ..healing.escalation import as_markdown
from . import accepting, incidents, profiles
from .database import Store
from .standing import WAITING, records_of, spider_of, still_to_do

_MOST_OPEN = 500  # incidents of a spider


class Refused(Exception):
    """A decision can't be made, and the message says why in one line."""


class Decision(NamedTuple):
    """A decision is the repairs that it has changed, or else nothing but its incident, and a line on each."""

    repairs: list[RepairRecord]
    lines: list[str]


def decide(store: Store, folder: Path, decision: Callable[[Connection, str], Decision], id: str) -> Decision:
    """Makes the decision, and brings its spider's ESCALATION.md in the folder up to date."""
    with store.transaction() as db:
        if (spider := spider_of(db, id)) is None:
            raise Refused(f"no repair or incident has the id {id!r}; see `scrapy selfheal status`")
        made = decision(db, id)
        renew_the_escalation(db, folder, spider)
    return made


def approve(db: Connection, id: str) -> Decision:
    if changed := _change(db, id, WAITING, "active"):
        ids, own = {record.id for record in changed}, {record.incident for record in changed}
        for report in (stored.report for stored in incidents.latest(db, spider_of(db, id), ("open",), _MOST_OPEN)):
            is_about_them = report.id in own or any(field.repair_id in ids for field in report.escalated)
            if is_about_them and not still_to_do(db, report).escalated:
                incidents.set_status(db, report.id, "closed")
        return _of_repairs(changed, "is in force from the next crawl, on probation")
    stored = incidents.get(db, id)
    if not stored or stored.status != "open" or any(f.old or f.diagnosis == "layout" for f in stored.report.escalated):
        raise Refused(f"nothing about {id} waits for approval")
    return accept(db, id)


def accept(db: Connection, id: str, field: str = "") -> Decision:
    """Makes what an incident's run delivered the new normal, for all of its fields or for one."""
    try:
        names = accepting.accept(db, id, field)
    except LookupError as error:
        raise Refused(str(error)) from error
    stored = incidents.get(db, id)
    if stored and stored.status == "open" and not still_to_do(db, stored.report).escalated:  # the rest is approved
        incidents.set_status(db, id, "closed")
    return Decision([], [f"Accepted incident {id}, about {', '.join(names)}. Later crawls are compared with its run."])


def reject(db: Connection, id: str) -> Decision:
    if changed := _change(db, id, WAITING, "rejected"):
        return _of_repairs(changed, "is rejected")
    if not (stored := incidents.get(db, id)) or stored.status not in ("open", "waiting"):
        raise Refused(f"{id} is neither waiting nor open; `rollback` takes a repair out of force")
    incidents.set_status(db, id, "closed")
    return Decision([], [f"Incident {id} is closed. If the break is still there, the next crawl opens another."])


def rollback(db: Connection, id: str) -> Decision:
    if not (changed := _change(db, id, ("active",), "rejected")):
        raise Refused(f"no repair of {id} is in force")
    for record in changed:  # the source is as broken as it was
        incidents.set_status(db, record.incident, "open")
    return _of_repairs(changed, "is out of force; later repairs of its query wait for approval")


def _change(db: Connection, id: str, from_statuses: tuple[str, ...], to: Status) -> list[RepairRecord]:
    stored = incidents.get(db, id)
    records = records_of(db, stored.report) if stored else profiles.repairs_of(db, id)
    changed = [record for record in records if record.status in from_statuses]
    for record in changed:
        record.move_to(to)
        record.gate = GATE
        profiles.save_repair(db, {}, record)
    return changed


def _of_repairs(records: list[RepairRecord], outcome: str) -> Decision:
    return Decision(records, [f"Repair {r.id} of {r.field}, {r.repair.recipe}, {outcome}." for r in records])


def escalation_file(folder: Path, spider: str) -> Path:
    return folder / re.sub(r"[^\w.-]|^\.", "_", spider) / "ESCALATION.md"


def renew_the_escalation(db: Connection, folder: Path, spider: str) -> None:
    """Leaves in the spider's ESCALATION.md only what still needs a person, and deletes it if nothing does."""
    path = escalation_file(folder, spider)
    found = incidents.latest(db, spider, ("open", "waiting"), _MOST_OPEN)[::-1]
    with suppress(OSError):  # it may be on another machine, and the decision stands without it
        text = path.read_text(encoding="utf-8")
        reports = [still_to_do(db, stored.report) for stored in found if stored.report.id in text]
        if reports := [report for report in reports if report.escalated]:
            path.write_text(as_markdown(reports), encoding="utf-8", errors="replace")
        else:
            path.unlink()
            path.with_name("BRIEF.md").unlink(missing_ok=True)

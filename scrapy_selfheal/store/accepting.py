"""This module makes what a run delivered the new normal, and forgets spiders that are no longer wanted."""

from __future__ import annotations

from collections.abc import Collection

from sqlalchemy import Connection, delete

from ..detect.item_checks import ITEMS
from ..queries.query import spell
from . import incidents, profiles, runs, tables


def accept(db: Connection, incident: str, field: str = "") -> list[str]:
    """Accepts an incident, or one of its fields, and returns the names of what was accepted.

    Those fields are learnt afresh from the next crawl's pages. It raises LookupError, with a line for the user.
    """
    stored = incidents.get(db, incident)
    if stored is None:
        raise LookupError(f"no incident has the id {incident!r}; see `scrapy selfheal status`")
    report = stored.report
    if stored.status == "waiting":
        raise LookupError(f"incident {incident} is still waiting for help in a running crawl")
    chosen = [broken for broken in report.escalated if not field or field in broken.name.split(", ")]
    if not chosen:
        about = ", ".join(dict.fromkeys(broken.name for broken in report.escalated)) or "nothing"
        raise LookupError(f"incident {incident} has no {field or 'escalation'} to accept; it is about {about}")
    names = [*dict.fromkeys(broken.name for broken in chosen)]
    _learn_afresh(db, report.spider, (report.callback, report.site), names, {broken.old for broken in chosen})
    if len(chosen) == len(report.escalated):
        incidents.set_status(db, incident, "closed")
        runs.accept(db, report.spider, incident)
    else:
        incidents.leave_out(db, report, chosen)
    return names


def _learn_afresh(db: Connection, spider: str, key: profiles.Key, names: list[str], queries: Collection[str]) -> None:
    fields = {name for own in names for name in own.split(", ")}
    for profile in profiles.load(db, spider, only=[key]):
        chains = [
            c for c, query in profile.queries.items() if spell(c) in queries or not fields.isdisjoint(query.fields)
        ]
        profile.learn_afresh(chains, fields - {ITEMS}, every_page=ITEMS in fields)
        profiles.save(db, spider, [profiles.pack(profile)])


def forget(db: Connection, spider: str) -> int:
    """Deletes all that is stored about a spider, and returns the number of rows."""
    own = [table for table in tables.metadata.sorted_tables if "spider" in table.c]
    rows = sum(db.execute(delete(table).filter_by(spider=spider)).rowcount for table in own)
    db.execute(
        delete(tables.proposals).where(
            tables.proposals.c.incident.not_in(tables.cases.select().with_only_columns(tables.cases.c.id))
        )
    )
    return rows

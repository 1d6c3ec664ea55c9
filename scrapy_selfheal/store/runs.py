"""This module stores a summary of each run, for later runs to be compared with."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, insert, select, update

from ..detect.run_summary import Summary
from ..detect.verdicts import FINE, next_is_overdue_at
from .format import to_data
from .pruning import prune_runs
from .tables import incidents, runs

_COMPARED = 5
_TIMED = 100  # runs whose times show a schedule


@dataclass(frozen=True)
class Run:
    """A run is one crawl of a spider, or one worker's part of it."""

    spider: str
    time: float
    reason: str
    scope: str  # a digest of the arguments and settings that narrow a crawl
    is_normal: bool  # complete and sound, so later runs are compared with it
    shortfall: str  # the incident in which a person accepted it
    summary: Summary


def save(db: Connection, run: Run) -> None:
    row = vars(run) | {"summary": to_data(run.summary)}
    sample = row["summary"].pop("sample")
    ends = db.scalars(select(runs.c.time).filter_by(spider=run.spider).order_by(runs.c.id.desc()).limit(_TIMED))
    row["summary"]["overdue_at"] = next_is_overdue_at([run.time, *ends])
    db.execute(insert(runs).values(**row, sample=sample))
    prune_runs(db, run.spider)


def normal(db: Connection, spider: str, scope: str) -> list[Summary]:
    """Newest first, and none from before a run that a person accepted as the new normal."""
    query = (
        select(runs).filter_by(spider=spider, scope=scope, is_normal=True).order_by(runs.c.id.desc()).limit(_COMPARED)
    )
    summaries = []
    for row in db.execute(query).all():
        summaries.append(Summary(**row.summary, sample=row.sample))
        if row.shortfall:
            break
    return summaries


def latest(db: Connection, spider: str, most: int | None = None) -> list[Run]:
    return [
        to_run(row)
        for row in db.execute(select(*COLUMNS).filter_by(spider=spider).order_by(runs.c.id.desc()).limit(most))
    ]


def accept(db: Connection, spider: str, incident: str) -> None:
    """Judges the incident's run fine on its site. Once it is fine on all, later runs are compared with it alone."""
    query = select(runs.c.id, runs.c.shortfall, runs.c.summary).filter_by(spider=spider)
    for id, shortfall, summary in db.execute(query).all():
        if shortfall == incident and "incidents" not in summary:  # as the first release stored it
            db.execute(update(runs).filter_by(id=id).values(is_normal=True))
        elif incident in summary.get("incidents", ()):
            others = select(incidents.c.site).where(incidents.c.id.in_(summary["incidents"]))
            still_open = set(db.scalars(others.filter_by(status="open")))
            verdicts = summary["verdicts"].items()
            summary["verdicts"] = {"": FINE} | {s: v for s, v in verdicts if s in still_open or v[0] != "problem"}
            is_normal = summary["is_whole"] and not still_open
            db.execute(update(runs).filter_by(id=id).values(summary=summary, is_normal=is_normal, shortfall=incident))


def incidents_of_others(db: Connection, run: Run) -> list[str]:
    """Returns the incidents of runs with other arguments. Those saw other pages, so this run says nothing of them."""
    others = select(runs.c.summary).filter_by(spider=run.spider, is_normal=False).where(runs.c.scope != run.scope)
    return [id for summary in db.scalars(others) for id in summary.get("incidents", ())]


COLUMNS = [runs.c[name] for name in Run.__dataclass_fields__]


def to_run(row: Any) -> Run:
    return Run(*row[:-1], Summary(**row.summary))  # type: ignore[call-arg]

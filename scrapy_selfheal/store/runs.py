"""This module stores a summary of each run, for later runs to be compared with."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, insert, select, update

from ..detect.run_summary import Summary
from .format import to_data
from .pruning import prune_runs
from .tables import runs

_COMPARED = 5


@dataclass(frozen=True)
class Run:
    """A run is one crawl of a spider, or one worker's part of it."""

    spider: str
    time: float
    reason: str
    scope: str  # a digest of the arguments and settings that narrow a crawl
    is_normal: bool  # complete and sound, so later runs are compared with it
    shortfall: str  # the incident that says it is not, if that is all that is wrong with it
    summary: Summary


def save(db: Connection, run: Run) -> None:
    row = vars(run) | {"summary": to_data(run.summary)}
    sample = row["summary"].pop("sample")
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


def accept(db: Connection, incident: str) -> bool:
    return bool(db.execute(update(runs).filter_by(shortfall=incident).values(is_normal=True)).rowcount)


COLUMNS = [runs.c[name] for name in Run.__dataclass_fields__]


def to_run(row: Any) -> Run:
    return Run(*row[:-1], Summary(**row.summary))  # type: ignore[call-arg]

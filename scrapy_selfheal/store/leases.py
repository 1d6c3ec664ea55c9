"""This module decides which worker of a fleet may heal a callback just now, and which incidents still wait."""

from __future__ import annotations

import time
from typing import Any

from sqlalchemy import Connection, case, delete, select

from .database import insert_or_update
from .tables import incidents, leases

SECONDS = 10  # that one lasts unless it is renewed
_WAITING = "(waiting)"  # as a callback; the site is then the incident that waits for help
_WAIT_SECONDS = 60


def take(db: Connection, key: dict[str, str], holder: str) -> bool:
    """Takes or renews it, and returns False while another holds it."""
    now = time.time()
    is_free = (leases.c.expires < now) | (leases.c.holder == holder)
    taking = insert_or_update(db, leases, is_free).values(**key, holder=holder, expires=now + SECONDS)
    return bool(db.execute(taking.execution_options(preserve_rowcount=True)).rowcount)


def give_back(db: Connection, holder: str) -> None:
    db.execute(delete(leases).filter_by(holder=holder))


def keep_waiting(db: Connection, incident: str) -> None:
    """Notes that the incident's crawl is alive. One that is killed leaves its incident open within a minute."""
    now = time.time()
    db.execute(
        delete(leases).filter_by(callback=_WAITING).where((leases.c.site == incident) | (leases.c.expires < now))
    )
    if name := db.scalar(select(incidents.c.spider).filter_by(id=incident)):
        own = {"spider": name, "callback": _WAITING, "site": incident, "holder": "", "expires": now + _WAIT_SECONDS}
        db.execute(leases.insert().values(**own))


def status_now() -> Any:
    """Returns the column of an incident's status, in which one whose crawl is gone no longer waits."""
    alive = select(leases.c.site).filter_by(callback=_WAITING).where(leases.c.expires >= time.time())
    is_left = (incidents.c.status == "waiting") & incidents.c.id.not_in(alive)
    return case((is_left, "open"), else_=incidents.c.status).label("status")

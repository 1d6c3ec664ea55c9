"""This module decides which worker of a fleet may heal a callback just now."""

from __future__ import annotations

import time

from sqlalchemy import Connection, delete

from .database import insert_or_update
from .tables import leases

SECONDS = 10  # that one lasts unless it is renewed


def take(db: Connection, key: dict[str, str], holder: str) -> bool:
    """Takes or renews it, and returns False while another holds it."""
    now = time.time()
    is_free = (leases.c.expires < now) | (leases.c.holder == holder)
    taking = insert_or_update(db, leases, is_free).values(**key, holder=holder, expires=now + SECONDS)
    return bool(db.execute(taking.execution_options(preserve_rowcount=True)).rowcount)


def give_back(db: Connection, holder: str) -> None:
    db.execute(delete(leases).filter_by(holder=holder))

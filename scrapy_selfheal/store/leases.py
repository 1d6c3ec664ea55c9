"""This module decides which worker of a fleet may heal a callback just now."""

from __future__ import annotations

import time
from importlib import import_module

from sqlalchemy import Connection, delete

from .tables import leases

SECONDS = 10  # that one lasts unless it is renewed


def take(db: Connection, key: dict[str, str], holder: str) -> bool:
    """Takes or renews it, and returns False while another holds it."""
    now = time.time()
    lease = {"holder": holder, "expires": now + SECONDS}
    dialect = import_module(f"sqlalchemy.dialects.{db.dialect.name}")  # the other one would be slow to import
    is_free = (leases.c.expires < now) | (leases.c.holder == holder)
    taking = (
        dialect.insert(leases)
        .values(key | lease)
        .on_conflict_do_update(index_elements=[*key], set_=lease, where=is_free)
    )
    return bool(db.execute(taking.execution_options(preserve_rowcount=True)).rowcount)


def give_back(db: Connection, holder: str) -> None:
    db.execute(delete(leases).filter_by(holder=holder))

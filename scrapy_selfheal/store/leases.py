"""This module decides which worker of a fleet may heal a callback just now."""

from __future__ import annotations

import time

from sqlalchemy import Connection, delete, insert, select

from .tables import leases

SECONDS = 10  # that one lasts unless it is renewed


def take(db: Connection, key: dict[str, str], holder: str) -> bool:
    """Also renews. False while another holds it."""
    now = time.time()
    db.execute(delete(leases).filter_by(**key).where((leases.c.expires < now) | (leases.c.holder == holder)))
    if db.execute(select(leases).filter_by(**key)).first():
        return False
    db.execute(insert(leases).values(**key, holder=holder, expires=now + SECONDS))
    return True


def give_back(db: Connection, holder: str) -> None:
    db.execute(delete(leases).filter_by(holder=holder))

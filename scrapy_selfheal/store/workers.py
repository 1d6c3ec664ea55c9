"""This module tells which workers of a fleet are on the same crawl. A crawl is known by the time at which it began.

Each worker holds a lease whose callback is empty, whose site is the worker's id, and whose holder is the crawl.
"""

from __future__ import annotations

import time

from sqlalchemy import Connection, delete, func, insert, select

from .tables import leases

SECONDS = 60  # after which a worker that isn't heard from counts as gone
LONGEST_CRAWL = 12 * 3600  # so that a worker that never ends doesn't silence every later night
_LONGEST_GAP = 600  # seconds for which a queue that was left unfinished waits for another worker
_NOBODY = ""  # holds the crawl in such a gap


def join(db: Connection, spider: str, worker: str, began: float) -> float:
    """Returns the crawl that is under way, or else `began`, as a new one."""
    present = select(leases.c.holder).filter_by(spider=spider, callback="").where(leases.c.expires >= time.time())
    crawl = min((other for other in map(float, db.scalars(present)) if began - other < LONGEST_CRAWL), default=began)
    stay(db, spider, worker, crawl)
    return crawl


def stay(db: Connection, spider: str, worker: str, crawl: float, seconds: float = SECONDS) -> None:
    _remove(db, spider, [worker])
    lease = {"callback": "", "site": worker, "holder": repr(crawl), "expires": time.time() + seconds}
    db.execute(insert(leases).values(spider=spider, **lease))


def leave(db: Connection, spider: str, worker: str, crawl: float, work_is_left: bool) -> None:
    _remove(db, spider, [worker, _NOBODY])
    if work_is_left:
        stay(db, spider, _NOBODY, crawl, _LONGEST_GAP)


def killed_crawls(db: Connection) -> dict[str, float]:
    """Returns, by spider, when a worker that never left was last heard from."""
    gone = select(leases.c.spider, func.max(leases.c.expires)).filter_by(callback="").group_by(leases.c.spider)
    rows = db.execute(gone.where(leases.c.site != _NOBODY, leases.c.expires < time.time()))
    return {spider: expires - SECONDS for spider, expires in rows}


def _remove(db: Connection, spider: str, workers: list[str]) -> None:
    is_over = leases.c.site.in_(workers) | (leases.c.expires < time.time())
    db.execute(delete(leases).filter_by(spider=spider, callback="").where(is_over))

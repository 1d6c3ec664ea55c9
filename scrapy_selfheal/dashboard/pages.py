"""This module renders the dashboard's pages by file name, for the server and for an export alike."""

from __future__ import annotations

import re
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from sqlalchemy import Connection

from ..healing.escalation import next_step
from ..store import incidents, overview, runs
from ..store.database import Store

_CRAWLS_CHARTED = 60
_INCIDENTS_LISTED = 100
_WIDTH, _HEIGHT, _MARGIN = 280, 64, 5


def spider_page(name: str) -> str:
    safe = re.sub(r"[^a-z0-9.-]", lambda match: f"_{ord(match[0]):x}_", name)
    return f"spider-{safe}.html"


def chart(rates: Sequence[float | None]) -> list[tuple[float, float, int]]:
    """Each crawl's point, with its position among the crawls."""
    step = (_WIDTH - 2 * _MARGIN) / max(1, len(rates) - 1)
    return [
        (round(_MARGIN + at * step, 1), round(_MARGIN + (1 - rate) * (_HEIGHT - 2 * _MARGIN), 1), at)
        for at, rate in enumerate(rates)
        if rate is not None
    ]


class Pages:
    """The pages are rendered from the store each time that they are asked for."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._templates = Environment(
            loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True
        )
        self._templates.filters |= {
            "when": lambda time: datetime.fromtimestamp(time).strftime("%d %b %Y, %H:%M"),
            "spider_page": spider_page,
            "chart": chart,
            "next_step": next_step,
        }

    def render(self, name: str) -> str | None:
        with self._store.transaction(write=False) as db:
            return self._render(db, name)

    def export(self, folder: Path) -> int:
        with self._store.transaction(write=False) as db:
            spiders = [spider["name"] for spider in overview.spiders(db)]
            listed = [*overview.listed(db, open_only=True, most=None)]
            listed += [entry for spider in spiders for entry in overview.listed(db, spider, most=_INCIDENTS_LISTED)]
            names = {
                "index.html",
                "style.css",
                *map(spider_page, spiders),
                *(f"incident-{e['id']}.html" for e in listed),
            }
            for name in names:
                (folder / name).write_text(self._render(db, name) or "", encoding="utf-8", errors="replace")
        return len(names)

    def _render(self, db: Connection, name: str) -> str | None:
        kind, _, key = name.removesuffix(".html").partition("-")
        values: dict[str, Any] | None = None
        if name == "style.css":
            return self._templates.get_template(name).render()
        if name == "index.html":
            spiders = sorted(
                overview.spiders(db), key=lambda spider: ["broken", "repaired", "healthy"].index(spider["health"])
            )
            values = {
                "spiders": spiders,
                "shared": overview.shared_lines(spiders),
                "incidents": overview.listed(db, most=8),
            }
        elif kind == "spider":
            values = _spider(db, re.sub(r"_([\da-f]{1,5})_", lambda match: chr(int(match[1], 16)), key))
        elif kind == "incident" and (stored := incidents.get(db, key)):
            values = {"status": stored.status, "report": stored.report}
        return self._templates.get_template(f"{kind}.html").render(values) if values else None


def _spider(db: Connection, name: str) -> dict[str, Any] | None:
    found = overview.spiders(db, name)
    crawls = [run for run in runs.latest(db, name, _CRAWLS_CHARTED)[::-1] if run.summary.items]
    fields = dict.fromkeys(field for run in crawls for field in run.summary.fills)
    rates = {field: [run.summary.fills.get(field) for run in crawls] for field in fields}
    listed = overview.listed(db, name, most=_INCIDENTS_LISTED)
    return {"spider": found[0], "crawls": crawls, "rates": rates, "incidents": listed} if found else None

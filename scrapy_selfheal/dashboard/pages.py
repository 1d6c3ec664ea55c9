"""This module renders the dashboard's pages by file name, for the server and for an export alike."""

from __future__ import annotations

import base64
import hashlib
import re
import shlex
from collections import Counter
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from sqlalchemy import Connection

from ..healing.escalation import next_step
from ..healing.views import counted
from ..store import incidents, overview, runs
from ..store.database import Store
from ..store.health import WORST_FIRST
from ..store.overview import Data
from ..store.standing import WAITING, standings, without_its_repair
from . import texts
from .charts import charts

_CRAWLS_CHARTED = 60
_INCIDENTS_LISTED = 100
_LATEST_LISTED = 8
_APPROVAL = "needs approval"
_WORST_FIRST = (WORST_FIRST[0], _APPROVAL, *WORST_FIRST[1:])


def spider_page(name: str) -> str:
    safe = re.sub(r"[^a-z0-9.-]", lambda match: f"_{ord(match[0]):x}_", name)
    return f"spider-{safe}.html"


@cache
def _style() -> str:
    """It is in each page, so that any page can be saved as one file."""
    return (files(__package__) / "templates/style.css").read_text(encoding="utf-8")


def style_hash() -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(_style().encode()).digest()).decode()}"


class Pages:
    """The pages are rendered from the store each time that they are asked for. With a token, they have buttons."""

    def __init__(self, store: Store, token: str = "") -> None:
        self._store = store
        self._token = token
        self._templates = Environment(
            loader=PackageLoader(__package__),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            auto_reload=False,
        )
        self._templates.globals["style"] = Markup(_style())
        self._templates.filters |= {"quoted": shlex.quote, "counted": counted, "spider_page": spider_page}
        self._templates.filters |= {"next_step": next_step, "without_its_repair": without_its_repair}
        for own in (
            texts.when,
            texts.causes,
            texts.prose,
            texts.link,
            texts.indented,
            texts.turns,
        ):
            self._templates.filters[own.__name__] = own

    def render(self, name: str) -> str | None:
        if self._store.path and not self._store.path.exists():
            return self._page("empty", name, store=str(self._store)) if name == "index.html" else None
        with self._store.transaction(write=False) as db:
            return self._render(db, name)

    def problem(self, title: str, text: str) -> str:
        return self._page("problem", "", title=title, text=text)

    def patch(self, spider: str, patch: Mapping[str, Any]) -> str:
        return self._page("patch", "", spider=spider, patch=patch)

    def export(self, folder: Path) -> int:
        with self._store.transaction(write=False) as db:
            spiders = [spider["name"] for spider in overview.spiders(db)]
            listed = [*overview.listed(db, open_only=True, most=None)]
            listed += [entry for spider in spiders for entry in overview.listed(db, spider, most=_INCIDENTS_LISTED)]
            names = {"index.html", *map(spider_page, spiders), *(f"incident-{e['id']}.html" for e in listed)}
            for name in names:
                (folder / name).write_text(self._render(db, name) or "", encoding="utf-8", errors="replace")
        return len(names)

    def _page(self, template: str, name: str, is_alone: bool = False, **values: Any) -> str:
        own = {"page": name, "token": "" if is_alone else self._token, "is_alone": is_alone}
        return self._templates.get_template(f"{template}.html").render(values | own)

    def _render(self, db: Connection, name: str) -> str | None:
        kind, _, key = name.removesuffix(".html").partition("-")
        if name == "index.html":
            values = _index(db)
            return (
                self._page(kind, name, **values) if values["spiders"] else self._page("empty", name, store=self._store)
            )
        if not key or not key.isascii() or not key.isprintable():
            return None
        if kind == "spider" and (found := _spider(db, _name_in(key))):
            return self._page(kind, name, **found)
        if kind in ("incident", "report") and (stored := incidents.get(db, key)):
            fields = standings(db, stored)
            undecided = {own.state for own in fields} - {"in force", "retired"}
            status = _APPROVAL if stored.status == "open" and undecided == {_APPROVAL} else stored.status
            return self._page("incident", name, kind == "report", status=status, report=stored.report, fields=fields)
        return None


def _name_in(key: str) -> str:
    return re.sub(r"_(?!d[89a-f]\w\w_)([1-9a-f][\da-f]{0,4})_", lambda match: chr(int(match[1], 16)), key)


def _spiders(db: Connection, only: str | None = None) -> list[Data]:
    """Tells the incidents that lack only an approval, and their spiders, from those that are broken."""
    spiders = overview.spiders(db, only)
    for spider in spiders:
        waiting, mended = (
            {(repair["field"], repair["where"]) for repair in spider["repairs"] if repair["status"] in statuses}
            for statuses in (WAITING, ("active",))
        )
        spider["in_force"] = sum(repair["status"] == "active" for repair in spider["repairs"])
        for incident in spider["incidents"]:
            left = {(field["name"], field["where"]) for field in incident["fields"]} - (mended - waiting)
            if incident["status"] == "open" and left and left <= waiting:
                incident["status"] = _APPROVAL
        if {incident["status"] for incident in spider["incidents"]} == {_APPROVAL}:
            spider["health"] = _APPROVAL
    return spiders


def _index(db: Connection) -> Data:
    spiders = sorted(_spiders(db), key=lambda spider: _WORST_FIRST.index(spider["health"]))
    unsettled = sorted((own for spider in spiders for own in spider["incidents"]), key=lambda own: -own["time"])
    return {
        "spiders": spiders,
        "healths": Counter(spider["health"] for spider in spiders),
        "shared": overview.shared_lines(spiders),
        "unsettled": unsettled,
        "settled": overview.listed(db, settled_only=True, most=_LATEST_LISTED),
    }


def _spider(db: Connection, name: str) -> Data | None:
    if not (found := _spiders(db, name)):
        return None
    latest = runs.latest(db, name, _CRAWLS_CHARTED + 1)
    crawls, since = latest[:_CRAWLS_CHARTED][::-1], latest[-1].time if len(latest) > _CRAWLS_CHARTED else 0
    outcomes = incidents.outcomes(db, name, since, _INCIDENTS_LISTED)
    settled = overview.listed(db, name, settled_only=True, most=_INCIDENTS_LISTED)
    return {"spider": found[0], "charts": charts(crawls, outcomes), "settled": settled}

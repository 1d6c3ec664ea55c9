"""This module stores the pages kept from incidents, to be run again once the spider is fixed."""

from __future__ import annotations

import json
import time
import zlib
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select, update

from ..evidence.known_pages import Address
from ..queries.page import Format, Page
from . import serialize
from .pruning import MB
from .tables import kept_pages

_MOST_MARKUP = 10 * MB  # of a spider's pages, compressed; past it, only their requests are kept
_MOST_REQUESTS = 6 * MB
_ROW_OVERHEAD = 150


@dataclass(frozen=True)
class KeptPage:
    """A kept page is a request whose items went out broken, with its markup if there was room."""

    incident: str
    callback: str
    address: Address
    context: dict[str, Any]
    markup: bytes | None
    format: Format | None

    @classmethod
    def of(cls, incident: str, callback: str, address: Address, context: dict[str, Any], page: Page | None) -> KeptPage:
        markup = zlib.compress(page.text.encode(errors="replace"), 3) if page else None
        return cls(incident, callback, address, context, markup, page.format if page else None)

    @property
    def page(self) -> Page | None:
        return Page(self.address.url, zlib.decompress(self.markup).decode(), self.format) if self.markup else None


def save(db: Connection, spider: str, pages: list[KeptPage]) -> int:
    """An earlier incident's pages make room for a later one's. Gives the number that there was no room for."""
    table, own = kept_pages, kept_pages.c.spider == spider
    sums = (func.coalesce(func.sum(size), 0) for size in (table.c.size, func.length(table.c.markup)))
    used = select(*sums).where(own)
    new = [_row(spider, page) for page in pages]
    requests, markup = db.execute(used).one()
    earlier = own & table.c.incident.not_in({page.incident for page in pages})
    if requests + sum(row["size"] for row in new) > _MOST_REQUESTS:
        db.execute(delete(table).where(earlier))
    elif markup + sum(len(page.markup or b"") for page in pages) > _MOST_MARKUP:
        db.execute(update(table).where(earlier).values(markup=None))
    requests, markup = db.execute(used).one()
    fitting = []
    for row in new:
        requests, markup = requests + row["size"], markup + len(row["markup"] or b"")
        if requests <= _MOST_REQUESTS:
            fitting.append(row if markup <= _MOST_MARKUP else row | {"markup": None})
    if fitting:
        db.execute(insert(table), fitting)
    return len(new) - len(fitting)


def _row(spider: str, page: KeptPage) -> dict[str, Any]:
    data = serialize.address_data(page.address) | {
        "callback": page.callback,
        "context": page.context,
        "format": page.format,
    }
    size = len(json.dumps(data)) + len(page.address.body) + _ROW_OVERHEAD
    row = {"data": data, "request_body": page.address.body, "markup": page.markup, "size": size}
    return row | {"spider": spider, "incident": page.incident, "time": time.time()}


def load(db: Connection, incident: str) -> list[KeptPage]:
    found = db.execute(select(kept_pages).filter_by(incident=incident).order_by(kept_pages.c.id)).mappings()
    return [
        KeptPage(
            incident,
            r["data"]["callback"],
            serialize.to_address(r),
            r["data"]["context"],
            r["markup"],
            r["data"]["format"],
        )
        for r in found
    ]


def move(db: Connection, incident: str, to: str) -> None:
    db.execute(update(kept_pages).filter_by(incident=incident).values(incident=to))

"""Pages kept from incidents, to be run again once the spider is fixed."""

from __future__ import annotations

import time
import zlib
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select, update

from ..evidence.known import Address
from ..queries.page import Format, Page
from . import rows
from .tables import kept_pages

MOST_BYTES = 20 * 2**20  # of a spider's pages, compressed; past it, only their requests are kept
MOST_PAGES = 20_000


@dataclass(frozen=True)
class KeptPage:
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


def save(db: Connection, spider: str, pages: list[KeptPage]) -> None:
    """An earlier incident's pages make room for a later one's."""
    table, own = kept_pages, kept_pages.c.spider == spider
    sizes = select(func.count(), func.coalesce(func.sum(table.c.size), 0)).where(own)
    count, size = db.execute(sizes).one()
    earlier = own & table.c.incident.not_in({page.incident for page in pages})
    if count + len(pages) > MOST_PAGES:
        db.execute(delete(table).where(earlier))
    elif size + sum(len(page.markup or b"") for page in pages) > MOST_BYTES:
        db.execute(update(table).where(earlier).values(markup=None, size=0))
    count, size = db.execute(sizes).one()
    new = []
    for page in pages[: max(0, MOST_PAGES - count)]:
        markup = page.markup if size + len(page.markup or b"") <= MOST_BYTES else None
        size += len(markup or b"")
        data = rows.address_data(page.address) | {
            "callback": page.callback,
            "context": page.context,
            "format": page.format,
        }
        row = {"data": data, "request_body": page.address.body, "markup": markup, "size": len(markup or b"")}
        new.append(row | {"spider": spider, "incident": page.incident, "time": time.time()})
    if new:
        db.execute(insert(table), new)


def load(db: Connection, incident: str) -> list[KeptPage]:
    found = db.execute(select(kept_pages).filter_by(incident=incident).order_by(kept_pages.c.id)).mappings()
    return [
        KeptPage(
            incident, r["data"]["callback"], rows.to_address(r), r["data"]["context"], r["markup"], r["data"]["format"]
        )
        for r in found
    ]

"""This revision creates the first tables."""

from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Float, Integer, LargeBinary, String, Text

revision = "1"
down_revision = None

_SERIAL = BigInteger().with_variant(Integer, "sqlite")
_WATCH = {"spider": String, "callback": String, "site": String}
_PAGE = {"data": Text, "request_body": LargeBinary, "markup": LargeBinary}


def upgrade() -> None:
    _create("watches", _WATCH, {"saved": Float, "data": Text})
    _create("leases", _WATCH, {"holder": String, "expires": Float})
    _create("known_pages", {"id": _SERIAL}, {**_WATCH, "pinned": Boolean, "seen": Float, **_PAGE}, indexed=("spider",))
    _create(
        "repairs",
        {"id": String},
        {**_WATCH, "status": String, "approved": Float, "incident": String, "summary": Text, "data": Text},
        indexed=("spider", "incident"),
    )
    _create(
        "incidents",
        {"id": String},
        {**_WATCH, "status": String, "time": Float, "fields": Text, "report": Text},
        indexed=("spider", "status", "time"),
    )
    _create("cases", {"id": String}, {"spider": String, "time": Float, "data": LargeBinary})
    _create(
        "proposals",
        {"id": String},
        {"incident": String, "tool": String, "argument": Text, "answer": Text},
        optional=("answer",),
    )
    _create(
        "kept_pages",
        {"id": _SERIAL},
        {"spider": String, "incident": String, "time": Float, "size": Integer, **_PAGE},
        indexed=("spider", "incident"),
        optional=("markup",),
    )
    run = {"reason": String, "scope": String, "is_normal": Boolean, "shortfall": String, "summary": Text}
    _create("runs", {"id": _SERIAL}, {"spider": String, "time": Float, **run, "sample": Text}, indexed=("spider",))


def _create(
    table: str,
    keys: dict[str, Any],
    others: dict[str, Any],
    indexed: tuple[str, ...] = (),
    optional: tuple[str, ...] = (),
) -> None:
    op.create_table(
        f"selfheal_{table}",
        *(Column(name, kind, primary_key=True) for name, kind in keys.items()),
        *(Column(name, kind, nullable=name in optional, index=name in indexed) for name, kind in others.items()),
    )

"""This module passes an outside agent's calls to a paused crawl, and its answers back, so that we open no port."""

from __future__ import annotations

from typing import Any

from sqlalchemy import Connection, insert, select, update

from ..healing.report import new_id
from .tables import proposals


def send(db: Connection, incident: str, tool: str, argument: Any) -> str:
    db.execute(insert(proposals).values(id=(id := new_id()), incident=incident, tool=tool, argument=argument))
    return id


def unanswered(db: Connection, incident: str) -> list[tuple[str, str, Any]]:
    query = select(proposals.c.id, proposals.c.tool, proposals.c.argument)
    return [
        tuple(row) for row in db.execute(query.where(proposals.c.incident == incident, proposals.c.answer.is_(None)))
    ]


def answer(db: Connection, id: str, text: str) -> None:
    db.execute(update(proposals).filter_by(id=id).values(answer=text))


def answer_to(db: Connection, id: str) -> str | None:
    text: str | None = db.scalar(select(proposals.c.answer).filter_by(id=id))
    return text

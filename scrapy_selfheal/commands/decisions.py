"""This module has `approve`, `reject` and `rollback`, which take the id of a repair or of an incident."""

from __future__ import annotations

from collections.abc import Callable

from sqlalchemy import Connection

from ..store import decisions
from .context import CommandError, Context, Result


def approve(context: Context) -> Result:
    return _decide(context, decisions.approve, "accepted_run")


def reject(context: Context) -> Result:
    return _decide(context, decisions.reject, "closed")


def rollback(context: Context) -> Result:
    return _decide(context, decisions.rollback, "")


def _decide(context: Context, decision: Callable[[Connection, str], decisions.Decision], key: str) -> Result:
    """`key` names the incident in the JSON, if no repair has changed."""
    try:
        repairs, lines = decisions.decide(context.store, context.options.folder, decision, context.given.id)
    except decisions.Refused as error:
        raise CommandError(str(error)) from None
    data = [{"id": r.id, "field": r.field, "recipe": str(r.repair.recipe), "status": r.status} for r in repairs]
    return Result(data or {key: context.given.id}, lines)

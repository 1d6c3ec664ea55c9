"""This module has `accept`, which says that a change is intended, and `forget`, which drops a spider."""

from __future__ import annotations

from functools import partial

from ..store import accepting, decisions, incidents
from .context import CommandError, Context, Result

_MOST = 500  # open incidents of a spider


def accept(context: Context) -> Result:
    name, field = context.given.spider_or_incident, context.given.field or ""
    with context.store.transaction(write=False) as db:
        reports = [stored.report for stored in incidents.latest(db, name, ("open",), _MOST)]
        ids = [r.id for r in reports if not field or any(field in broken.name.split(", ") for broken in r.escalated)]
        if not ids and not incidents.get(db, name):
            wanted = "a spider with an open incident" + f" about {field}" * bool(field)
            raise CommandError(f"{name!r} is neither an incident nor {wanted}; see `scrapy selfheal status`")
    decision, lines = partial(decisions.accept, field=field), []
    for id in ids or [name]:
        try:
            lines += decisions.decide(context.store, context.options.folder, decision, id).lines
        except decisions.Refused as error:
            raise CommandError(str(error)) from error
    return Result({"accepted": ids or [name]}, lines)


def forget(context: Context) -> Result:
    spider = context.given.spider
    with context.store.transaction() as db:
        if not accepting.forget(db, spider):
            raise CommandError(f"nothing is stored about a spider called {spider!r}")
        decisions.renew_the_escalation(db, context.options.folder, spider)
    return Result({"forgotten": spider}, [f"Forgot the known pages, repairs, incidents and runs of {spider}."])

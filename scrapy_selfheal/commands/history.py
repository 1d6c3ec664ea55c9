"""The `history` command describes the stored incidents."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict

from ..healing.brief import listed
from ..healing.escalation import next_step
from ..healing.report import FieldReport, Report
from ..healing.views import counted
from ..store import incidents
from ..store.standing import Standing, standings, without_its_repair
from .context import Context, Result, when


def history(context: Context) -> Result:
    name = context.given.spider_or_incident
    with context.reading() as db:
        one = incidents.get(db, name) if name else None
        found = [one] if one else incidents.latest(db, name, most=context.given.most)
        now = {stored.report.id: standings(db, stored) for stored in found}
    if name and not found:
        context.spider_class(name)
    lines = [line for stored in found for line in (*describe(stored.report, stored.status, now[stored.report.id]), "")]
    states = {
        id: [{"field": s.field.name, "state": s.state, "repair_id": s.field.repair_id} for s in own]
        for id, own in now.items()
    }
    data = [{"status": s.status, **asdict(s.report), "now": states[s.report.id]} for s in found]
    return Result(data, lines[:-1] or ["No incident is stored."])


def describe(report: Report, status: str, now: Sequence[Standing] = ()) -> Iterator[str]:
    """`now` is how the fields of a stored incident stand. Without it, they stand as the report says."""
    yield f"Incident {report.id}, {status}: {report.spider}, {report.callback} on {report.site}, {when(report.time)}"
    as_reported = [Standing(field, "in force", None, True) for field in report.healed]
    as_reported += [Standing(f, "needs approval" if f.new else "needs a person", None, False) for f in report.escalated]
    for field, state, _, _ in sorted(now or as_reported, key=lambda own: not own.was_healed):
        yield from _field(field, {"in force": "approved", "needs approval": "undecided"}.get(state, state))
        if state == "needs approval":
            yield f"    next: {next_step(field, report)}"
        elif state not in ("in force", "retired") and status not in ("closed", "healed"):
            yield f"    next: {next_step(without_its_repair(field), report)}"
    yield from [f"  {report.toll}"] * bool(report.toll)
    yield from (f"  {entry.who}: {entry.text}" for entry in report.journal.entries if entry.who != "watch")
    if report.journal.turns:
        yield f"  model: {report.journal.turns} turns, {report.journal.tokens} tokens, ${report.journal.cost:.4f}"
    if report.delivered:
        yield f"  the items of {counted(len(report.delivered), 'page')} went out before it could be known"


def _field(field: FieldReport, verdict: str) -> Iterator[str]:
    yield f"  {field.title}, {field.diagnosis}: {field.evidence}"
    yield from [f"    old: {field.old}"] * bool(field.old)
    if field.new:
        yield f"    {verdict} ({field.proposer}, repair {field.repair_id}): {field.new}"
    yield from (f"    rejected ({a.proposer}): {a.recipe}: {a.reason}" for a in field.attempts)
    for sample in field.samples[:3]:
        repaired = f", the repair {listed(sample.repaired)}" * bool(field.new)
        yield f"    {sample.url}: expected {listed(sample.known)}; the old query finds {listed(sample.found)}{repaired}"

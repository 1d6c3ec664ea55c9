"""The `history` command describes the stored incidents."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict

from ..healing.brief import listed
from ..healing.escalation import next_step
from ..healing.report import FieldReport, Report
from ..healing.views import counted
from ..store import incidents
from .context import Context, Result, when


def history(context: Context) -> Result:
    name = context.given.spider_or_incident
    with context.reading() as db:
        one = incidents.get(db, name) if name else None
        found = [one] if one else incidents.latest(db, name, most=context.given.most)
    if name and not found:
        context.spider_class(name)
    lines = [line for stored in found for line in (*describe(stored.report, stored.status), "")]
    return Result([{"status": s.status, **asdict(s.report)} for s in found], lines[:-1] or ["No incident is stored."])


def describe(report: Report, status: str) -> Iterator[str]:
    yield f"Incident {report.id}, {status}: {report.spider}, {report.callback} on {report.site}, {when(report.time)}"
    for field in report.healed:
        yield from _field(field, "approved")
    for field in report.escalated:
        yield from _field(field, "undecided")
        yield f"    next: {next_step(field)}"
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

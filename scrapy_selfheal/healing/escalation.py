"""This module writes escalations for a person to read."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from ..detect.diagnosis import Diagnosis
from .report import OUTPUT, START, WENT_OUT, FieldReport, Report

_CHECK, _CRAWL, _ACCEPT = "scrapy selfheal check {spider}", "scrapy crawl {spider}", "scrapy selfheal accept {id}"
# For each diagnosis, what to do and then the command to run.
NEXT_STEPS: dict[str, tuple[str, str]] = {
    Diagnosis.LAYOUT: ("Correct the spider, and have your fix judged", _CHECK),
    Diagnosis.WITHHELD: (
        "Open one of the pages as the spider would. If it asks you to sign in, to consent or to pick a region, give "
        "the spider that access. If the value has left the site for good, say so",
        _ACCEPT,
    ),
    Diagnosis.BLOCKED: ("Slow down, check the proxy and the session, and crawl again", _CRAWL),
    Diagnosis.GONE: ("Find where the site keeps these pages now, change the spider, and crawl again", _CRAWL),
    Diagnosis.MOVED: ("Point the spider at the new address, and crawl again", _CRAWL),
    Diagnosis.OUTAGE: ("Nothing in the spider needs to change. When the site is back, crawl again", _CRAWL),
    Diagnosis.ERROR: ("Correct the code, and have your fix judged", _CHECK),
    Diagnosis.SHORTFALL: (
        "Check the start pages, the pager and the filters. If the site really has less now, say so",
        _ACCEPT,
    ),
    Diagnosis.UNKNOWN: ("Look at one of the pages, correct the spider if it needs that, and crawl again", _CRAWL),
}
_BY_NAME = {
    WENT_OUT: ("Make their items again, with the repair", "scrapy selfheal replay {id}"),
    OUTPUT: ("Correct the pipeline or the feed, and crawl again", _CRAWL),  # `check` runs neither
    START: ("Correct the spider's start, and crawl again", _CRAWL),
}
_LONGEST_QUOTE = 500


def next_step(broken: FieldReport, report: Report) -> str:
    """Returns what to do, with one command that runs as it is pasted."""
    if broken.repair_id:
        return f"If the repair delivers the right values, put it in force: `scrapy selfheal approve {broken.repair_id}`"
    advice, command = _BY_NAME.get(broken.name) or NEXT_STEPS[broken.diagnosis]
    advice += ", with the same arguments" * (command == _CRAWL)
    return f"{advice}: {code(command.format(spider=shlex.quote(report.spider), id=report.id))}"


def code(text: str) -> str:
    """A Markdown code span that no page's text can break out of."""
    text = "".join(letter if letter.isprintable() else " " for letter in text[:_LONGEST_QUOTE])
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text or not text.strip() else f"`{text}`"


def fenced(text: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}text\n{text}\n{fence}"


def as_markdown(reports: Sequence[Report]) -> str:
    lines = [f"# Spider {code(reports[0].spider)} needs a person"]
    for report in reports:
        time = datetime.fromtimestamp(report.time, UTC).strftime("%Y-%m-%d %H:%M:%S UTC")
        lines += ["", f"## Incident {report.id}: {code(report.callback)} on {code(report.site)}, {time}"]
        lines += ["", code(report.toll)] * bool(report.toll)
        for broken in report.escalated:
            lines += _section(broken, report)
        if report.urls:
            lines += ["", "### Suspect pages", "", *(f"- {code(url)}" for url in report.urls)]
        if report.delivered:
            lines += ["", "### Items delivered before the break could be known", ""]
            lines += [f"- {code(url)}" for url in report.delivered]
        if report.journal.entries:
            lines += [
                "",
                "### Journal",
                "",
                *(f"- {entry.who}: {code(entry.text)}" for entry in report.journal.entries),
            ]
        if report.healed:
            lines += ["", "### Healed at the same time", ""]
            lines += [f"- {code(healed.title)}: {code(healed.new or '')}" for healed in report.healed]
    return "\n".join(lines) + "\n"


def _section(broken: FieldReport, report: Report) -> Iterator[str]:
    yield from ("", f"### {code(broken.title)}", "", f"- Diagnosis: **{broken.diagnosis}**; {code(broken.evidence)}")
    if broken.old:
        yield f"- Query: {code(broken.old)}"
    for sample in broken.samples:
        then = f"gave {code(repr(sample.known))} and now gives" if sample.known else "gives"
        repaired = f"; the repair would deliver {code(repr(sample.repaired))}" * bool(broken.new)
        yield f"- {code(sample.url)} {then} {code(repr(sample.found))}{repaired}"
    for attempt in broken.attempts:
        yield f"- Tried ({attempt.proposer}) {code(attempt.recipe)}, rejected: {code(attempt.reason)}"
    if broken.new:
        yield from (
            f"- Markup {when}: {code(text)}"
            for when, text in (("before", broken.markup_before), ("now", broken.markup_after))
            if text
        )
        yield f"- Waiting for approval ({broken.proposer}): {code(broken.new)}"
    elif broken.old and not broken.attempts:
        yield "- Tried: no repair could be proposed"
    yield from ("", f"**Next:** {next_step(broken, report)}")


def as_log(report: Report) -> str:
    lines = []
    for broken in report.escalated:
        lines.append(broken.as_an_escalation)
        lines += [f"  query: {broken.old}"] * bool(broken.old)
        if broken.new:
            lines.append(f"  waiting for approval: {broken.new}")
            lines += [f"  it would deliver {sample.repaired!r} on {sample.url}" for sample in broken.samples[-2:]]
        lines += [
            f"  tried {attempt.recipe}: {attempt.reason}" for attempt in broken.attempts[: 0 if broken.new else 2]
        ]
    lines += [f"  {report.toll}"] * bool(report.toll)
    lines += [f"  next: {step}" for step in dict.fromkeys(next_step(broken, report) for broken in report.escalated)]
    lines += [f"  {entry.who}: {entry.text!r}" for entry in report.journal.entries if entry.who != "watch"][-1:]
    lines += [f"  on {', '.join(report.urls[:3])}"] * bool(report.urls)
    return "\n".join(lines)

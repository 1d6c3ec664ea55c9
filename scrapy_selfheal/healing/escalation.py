"""This module writes escalations for a person to read."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from ..detect.diagnosis import Diagnosis
from .report import FieldReport, Report

NEXT_STEPS: dict[str, str] = {
    Diagnosis.LAYOUT: "Correct the selector in the source. `scrapy selfheal check` judges your fix, and "
    "`scrapy selfheal replay` makes the affected items again.",
    Diagnosis.WITHHELD: "Open one of the URLs as the spider would. If the value is there but has changed, correct the "
    "selector, then run `scrapy selfheal check` and `replay`. If the page asks you to sign in, to consent or to pick a "
    "region, give the spider that access.",
    Diagnosis.BLOCKED: "The site refuses this crawler. Slow down, check the proxy and the session, and crawl again.",
    Diagnosis.GONE: "The pages have left these addresses. Find where the site keeps them now, and change the spider.",
    Diagnosis.MOVED: "Check the new address, and point the spider at it.",
    Diagnosis.SHORTFALL: "Check the start pages, the pager and the filters. If the site really has less now, "
    "`scrapy selfheal approve` with this incident's id makes this run the one to compare with.",
    Diagnosis.UNKNOWN: "There was no known value to prove a repair by. Correct the selector in the source; "
    "one healthy crawl, or a web-poet fixture, then gives later breaks their evidence.",
}
_LONGEST_QUOTE = 500


def next_step(broken: FieldReport) -> str:
    if broken.repair_id:
        return (
            f"Check the repair with `scrapy selfheal history`, then run `scrapy selfheal approve {broken.repair_id}`."
        )
    return NEXT_STEPS[broken.diagnosis]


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
        for broken in report.escalated:
            lines += _section(broken)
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


def _section(broken: FieldReport) -> Iterator[str]:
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
    yield from ("", f"**Next:** {next_step(broken)}")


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
        lines.append(f"  next: {next_step(broken)}")
    lines += [f"  {entry.who}: {entry.text!r}" for entry in report.journal.entries if entry.who != "watch"][-1:]
    lines += [f"  on {', '.join(report.urls[:3])}"] * bool(report.urls)
    return "\n".join(lines)

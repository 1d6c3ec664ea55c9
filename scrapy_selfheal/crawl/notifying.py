"""Has Spidermon's own notifiers say what happened. Left alone, they only count failed monitors."""

from __future__ import annotations

import html
import re
from typing import Any
from urllib.parse import quote

from ..healing.report import Report

_LONGEST = 3000  # Telegram takes 4096 characters


def give_the_summary(action: Any, report: Report) -> None:
    """A user's own action, or subclass, is left as it is; it has the report as `self.data.selfheal`."""
    channel = type(action).__module__.removeprefix("spidermon.contrib.actions.").partition(".")[0]
    outcome = "needs a person" if report.escalated else "healed itself"
    headline = f"Spider {report.spider} {outcome} (incident {report.id})"
    summary = f"{headline}\n{report}"[:_LONGEST]
    if channel == "slack":
        action.get_message = lambda: html.escape(summary, quote=False)
        action.get_attachments = lambda: None
    elif channel == "telegram":  # its client sends Markdown, in a URL that it doesn't quote
        escaped = re.sub(r"[_*`\[]", r"\\\g<0>", summary)
        action.get_message = lambda: escaped if action.fake else quote(escaped)
    elif channel == "email":
        action.get_subject, action.get_body_text, action.get_body_html = (lambda: headline), (lambda: summary), str
    elif channel == "sentry":
        usual = action.get_message
        action.get_message = lambda: usual() | {"failure_reasons": summary}

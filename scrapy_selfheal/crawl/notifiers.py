"""This module runs the Spidermon actions that the user names, and has the stock ones say what happened."""

from __future__ import annotations

import html
import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from scrapy.crawler import Crawler
from scrapy.utils.misc import load_object
from spidermon import Monitor, MonitorSuite, monitors
from spidermon.contrib.scrapy.runners import SpiderMonitorRunner

from ..healing.report import Report
from .monitors import suite_data

_LONGEST = 3000  # Telegram takes 4096 characters
_LONGEST_ON_DISCORD = 1900  # it takes 2000


@monitors.name("Self-healing")
class OutcomeMonitor(Monitor):  # type: ignore[misc]
    """This monitor fails if the incident in hand needs a person."""

    @monitors.name("Every broken field is healed")  # type: ignore[untyped-decorator]
    def test_every_broken_field_is_healed(self) -> None:
        report: Report = self.data.selfheal
        if report.escalated:
            self.fail(str(report))


def outcome_suite(crawler: Crawler, actions: Sequence[Any]) -> MonitorSuite:
    loaded = [load_object(action) for action in actions]
    return MonitorSuite("Self-healing outcome", [OutcomeMonitor], monitors_finished_actions=loaded, crawler=crawler)


def notify(crawler: Crawler, actions: Sequence[Any], report: Report) -> None:
    suite = outcome_suite(crawler, actions)
    for action in suite.monitors_finished_actions:
        _give_the_summary(action, report)
    SpiderMonitorRunner(spider=crawler.spider).run(suite, **suite_data(crawler), selfheal=report)


def _give_the_summary(action: Any, report: Report) -> None:
    """Left alone, a stock action only counts failed monitors. A user's own has the report as `self.data.selfheal`."""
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
    elif channel == "discord":  # a page's text must neither format the message nor call on everyone
        inert = re.sub(r"[\\_*`~|\[<]", r"\\\g<0>", summary).replace("@", "@\u200b")
        action.get_message = lambda: inert[:_LONGEST_ON_DISCORD]
    elif channel == "email":
        action.get_subject, action.get_body_text, action.get_body_html = (lambda: headline), (lambda: summary), str
    elif channel == "sentry":
        usual = action.get_message
        action.get_message = lambda: usual() | {"failure_reasons": summary}

"""Tells people and programs how an incident ended."""

from __future__ import annotations

import logging
import re

from scrapy.crawler import Crawler

from .. import signals
from ..healing.brief import INSTRUCTIONS
from ..healing.escalation import as_log, as_markdown, fenced
from ..healing.report import FieldReport, Report
from ..healing.views import counted
from ..store.database import make_private
from .monitors import run_outcome_suite
from .settings import Options

logger = logging.getLogger("scrapy_selfheal")


class Reporter:
    def __init__(self, crawler: Crawler, options: Options) -> None:
        self._crawler = crawler
        self._options = options
        self.escalations: list[Report] = []
        self._briefs: list[str] = []

    def tell(self, report: Report, brief: str) -> None:
        crawler = self._crawler
        for healed in report.healed:
            by = f" Proposed by: {healed.proposer}." * (healed.proposer != "search")
            logger.warning("Healed %s: %s is now %s; %s.%s", healed.title, healed.old, healed.new, healed.evidence, by)
        if report.escalated:
            self.escalations.append(report)
            self._briefs += [f"# Incident {report.id}\n\n{fenced(brief)}"] * bool(brief)
            logger.error("%s\n  %s", as_log(report), self._write_escalation(report.spider))
        if report.delivered:
            logger.warning(
                "The items of %s went out before this could be known, the first from %s. "
                "`scrapy selfheal replay %s` makes them again.",
                *(counted(len(report.delivered), "page"), report.delivered[0], report.id),
            )
        if report.pages_held or report.requests:
            logger.info(
                "Resumed after %.2f s; pages held: %d, downloads for evidence: %d.",
                *(report.paused_seconds, report.pages_held, report.requests),
            )
        if report.healed:
            crawler.stats.inc_value("selfheal/healed", len(report.healed))
            crawler.signals.send_catch_log(signals.healed, report=report, spider=crawler.spider)
        if report.escalated:
            crawler.stats.inc_value("selfheal/escalated")
            crawler.signals.send_catch_log(signals.escalated, report=report, spider=crawler.spider)
        if self._options.actions:
            run_outcome_suite(crawler, self._options.actions, report)

    def tell_of_others(self, adopted: list[FieldReport], escalation: Report | None) -> None:
        """Another worker has notified of these, so they only go to the log and the stats."""
        for field in adopted:
            self._crawler.stats.inc_value("selfheal/adopted")
            logger.warning("Adopted another worker's repair of %s: %s; %s.", field.title, field.new, field.evidence)
        if escalation:
            self._crawler.stats.inc_value("selfheal/escalated")
            self.escalations.append(escalation)
            logger.error("Another worker has escalated this, as incident %s: %s", escalation.id, escalation)

    def _write_escalation(self, spider: str) -> str:
        try:
            folder = self._options.folder
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            path = folder / re.sub(r"[^\w.-]|^\.", "_", spider) / "ESCALATION.md"
            make_private(path)
            path.write_text(as_markdown(self.escalations), encoding="utf-8", errors="replace")
            brief = path.with_name("BRIEF.md")
            brief.unlink(missing_ok=True)
            if self._briefs:
                make_private(brief)
                brief.write_text("\n\n".join([INSTRUCTIONS, *self._briefs]) + "\n", encoding="utf-8", errors="replace")
        except OSError as error:
            return f"ESCALATION.md could not be written: {error}"
        return f"details: {path}"

"""Puts an incident that has ended into the stats and the store, and has it told."""

from __future__ import annotations

import logging
from dataclasses import replace

from scrapy.crawler import Crawler
from sqlalchemy import Connection

from ..detect.watch import Watch
from ..healing.report import Report
from ..store import incidents, kept, watches
from ..store.cases import Case
from .incident import Incident
from .keeping import Keeper
from .memory import Memory
from .reporting import Reporter

logger = logging.getLogger("scrapy_selfheal")


class Recorder:
    def __init__(self, crawler: Crawler, memory: Memory, keeper: Keeper, reporter: Reporter) -> None:
        self._stats = crawler.stats
        self._memory = memory
        self._storage = memory.storage
        self._keeper = keeper
        self._reporter = reporter
        self._unsaved: list[tuple[Report, Case | None]] = []

    def record(self, incident: Incident) -> None:
        report = incident.report()
        self._count(incident, report)
        if not report.healed and not report.escalated:
            if incident.has_waited:
                self._storage.put(incidents.set_status, incident.id, "open")
            diagnoses = ", ".join(incident.settlement.diagnoses) or "stopped"
            logger.debug("Checked %s on %s: %s.", report.callback, " ".join(report.urls[:1]), diagnoses)
            return
        report = self._without_what_others_told(incident, report.without(incident.secrets))
        if report.healed or report.escalated:
            # Packing a heal's pages can wait until the crawl is under way again.
            self._storage.put(_save, incident.watch, report, incident.case if report.escalated else None)
            self._unsaved += [(report, incident.case)] * (not report.escalated)
            self._reporter.tell(report, incident.brief)

    def _count(self, incident: Incident, report: Report) -> None:
        stats, settlement, journal = self._stats, incident.settlement, report.journal
        amounts = {"paused_seconds": report.paused_seconds}
        if journal.turns:
            amounts |= {"model/cost": journal.cost, "model/tokens": journal.tokens, "model/turns": journal.turns}
        amounts |= {f"diagnosis/{diagnosis}": 1 for diagnosis in settlement.diagnoses}
        for name, amount in amounts.items():
            stats.set_value(f"selfheal/{name}", stats.get_value(f"selfheal/{name}", 0) + amount)
        for entry in settlement.rolled_back:
            stats.inc_value("selfheal/rolled_back")
            logger.warning("Rolled back the repair %s.", entry.repair.recipe)

    def _without_what_others_told(self, incident: Incident, report: Report) -> Report:
        theirs = {entry.id: entry.incident for entry in incident.settlement.news.repairs}
        adopted = [field for field in report.healed if field.repair_id in theirs]
        told = (
            incident.settlement.news.escalation_of({field.name for field in report.escalated})
            if report.escalated
            else None
        )
        self._reporter.tell_of_others(adopted, told)
        healed = [field for field in report.healed if field.repair_id not in theirs]
        report = replace(report, healed=healed, escalated=[] if told else report.escalated)
        if told:
            incident.watch.open_incident = told.id
        if told or not (report.healed or report.escalated):
            self._keeper.save()
            self._storage.put(kept.move, report.id, told.id if told else theirs[adopted[0].repair_id])
        return report

    def save_evidence(self) -> None:
        while self._unsaved:
            report, case = self._unsaved.pop(0)
            self._storage.put(incidents.save, report, "healed", case)


def _save(db: Connection, watch: Watch, report: Report, case: Case | None) -> None:
    """In one transaction, so that a kill leaves no repair without its incident."""
    watches.save(db, report.spider, [watch] if watch.is_worth_saving else [])
    incidents.save(db, report, "open" if report.escalated else "healed", case)

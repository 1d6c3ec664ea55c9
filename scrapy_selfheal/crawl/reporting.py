"""This module puts an incident that has ended into the stats and the store, and tells people and programs of it."""

from __future__ import annotations

import logging
from dataclasses import replace

from scrapy import Request
from scrapy.crawler import Crawler
from sqlalchemy import Connection

from .. import signals
from ..detect.profile import Profile
from ..detect.state import ScopeState
from ..evidence.known_pages import Address
from ..healing.apply import Decisions, FleetNews
from ..healing.brief import INSTRUCTIONS
from ..healing.escalation import as_log, as_markdown, fenced
from ..healing.report import Report
from ..healing.secrets import Secrets, secrets_in_evidence, secrets_in_snapshot
from ..healing.snapshot import Snapshot
from ..healing.views import counted
from ..store import incidents, kept
from ..store import profiles as stored_profiles
from ..store.cases import Case
from ..store.database import make_private
from ..store.decisions import escalation_file
from .credentials import secrets_in
from .notifiers import notify, outcome_suite
from .page_check import PageCheck
from .profiles import Profiles
from .recent_pages import RecentPages
from .requests import address_of
from .settings import Options, SettingError

logger = logging.getLogger("scrapy_selfheal")

_SO_FAR = "So far, "


class Reporter:
    """The reporter is where each incident of a crawl ends up."""

    def __init__(self, crawler: Crawler, options: Options, profiles: Profiles, recent_pages: RecentPages) -> None:
        try:
            outcome_suite(crawler, options.actions)
        except Exception as error:
            wanted = "SELFHEAL_ACTIONS must name Spidermon actions that are set up"
            raise SettingError(f"{wanted}, not {list(options.actions)}: {error!r}") from error
        self._crawler = crawler
        self._stats = crawler.stats
        self._options = options
        self._profiles = profiles
        self._storage = profiles.storage
        self._recent_pages = recent_pages
        self._briefs: list[str] = []
        self._own: set[str] = set()  # of the escalations, those that no other worker has told of
        self.escalations: list[Report] = []

    def count(self, report: Report, decisions: Decisions) -> None:
        stats, journal = self._stats, report.journal
        amounts = {"paused_seconds": report.paused_seconds}
        if journal.turns:
            amounts |= {"model/cost": journal.cost, "model/tokens": journal.tokens, "model/turns": journal.turns}
        amounts |= {f"diagnosis/{diagnosis}": 1 for diagnosis in decisions.diagnoses}
        for name, amount in amounts.items():
            stats.set_value(f"selfheal/{name}", stats.get_value(f"selfheal/{name}", 0) + amount)
        for record in decisions.rolled_back:
            stats.inc_value("selfheal/rolled_back")
            logger.warning("Rolled back the repair %s.", record.repair.recipe)
        if not report.healed and not report.escalated:
            diagnoses = ", ".join(decisions.diagnoses) or "stopped"
            secrets = secrets_in_evidence([], [], [[*map(Address, report.urls)], *self._known_requests(report.site)])
            logger.debug("Checked %s on %s: %s.", report.callback, secrets.hide(" ".join(report.urls[:1])), diagnoses)

    def secrets(
        self,
        profile: Profile,
        held: list[PageCheck],
        template: Request | None,
        urls: list[str],
        snapshot: Snapshot | None,
    ) -> Secrets:
        """Returns what must not show in anything that is told of an incident."""
        sent = {value for page in held for value in page.record.secrets(profile.fills.fields)}
        latest = [page.address for page in held]
        if template:
            latest.append(address_of(template))
            sent.update(secrets_in([template.headers], latest[-1]))
        requests = [latest, [*map(Address, urls)], *self._known_requests(profile.site)]
        # This runs on the reactor, and a session's tokens are on each of its pages.
        pages = [page.page for page in [*profile.known][:1]] + [page.document.page for page in held[:1]]
        secrets = secrets_in_evidence([*profile.known], pages, requests, sent)
        return secrets_in_snapshot(replace(snapshot, held=(), healthy=()), secrets) if snapshot else secrets

    def _known_requests(self, site: str) -> list[list[Address]]:
        return [[page.address for page in own.known.crawled] for own in self._profiles.all() if own.site == site]

    def tell(self, scope: ScopeState, report: Report, news: FleetNews, case: Case | None, brief: str) -> None:
        report = self._without_what_others_told(scope, report, news)
        if not report.healed and not report.escalated:
            return
        report = replace(report, toll=self._toll(report, _SO_FAR)) if report.escalated else report
        packed = [stored_profiles.pack(scope.profile)] if scope.profile.is_worth_saving else []
        self._storage.put(_save, packed, report, case)
        self._log(report, brief)
        crawler = self._crawler
        if report.healed:
            self._stats.inc_value("selfheal/healed", len(report.healed))
            crawler.signals.send_catch_log(signals.healed, report=report, spider=crawler.spider)
        if report.escalated:
            self._stats.inc_value("selfheal/escalated")
            crawler.signals.send_catch_log(signals.escalated, report=report, spider=crawler.spider)
        if self._options.actions:
            notify(crawler, self._options.actions, report)

    def tell_the_final_tolls(self) -> None:
        """Brings this crawl's escalations up to date with what has gone out since."""
        own = {at: report for at, report in enumerate(self.escalations) if report.id in self._own}
        for at, report in own.items():
            self.escalations[at] = replace(report, toll=self._toll(report, "In all, "))
            self._storage.put(incidents.note_the_toll, report.id, self.escalations[at].toll)
        if own:
            self._write_escalation(self._profiles.spider_name)

    def _toll(self, report: Report, opening: str) -> str:
        scopes = [scope for scope in self._profiles.scopes.values() if scope.profile.site == report.site]
        names = dict.fromkeys(name for broken in report.escalated for name in broken.name.split(", "))
        gaps = {n: sum(s.profile.fills.fields[n].gaps for s in scopes if n in s.profile.fills.fields) for n in names}
        lacking = "".join(f", {count} of them without {name}" for name, count in gaps.items() if count)
        if not (items := sum(scope.items - scope.lost_items for scope in scopes)) and opening == _SO_FAR:
            return "No item of this site has gone out yet."
        return f"{opening}this site has given {counted(items, 'item')}{lacking}."

    def hidden(self, text: str, site: str) -> str:
        """Returns the text without the keys that the site's requests carry."""
        return secrets_in_evidence([], [], self._known_requests(site)).hide(text)

    def _without_what_others_told(self, scope: ScopeState, report: Report, news: FleetNews) -> Report:
        """Leaves to the log and the stats what another worker has notified people of."""
        theirs = {record.id: record.incident for record in news.repairs}
        adopted = [field for field in report.healed if field.repair_id in theirs]
        for field in adopted:
            self._stats.inc_value("selfheal/adopted")
            logger.warning("Adopted another worker's repair of %s: %s; %s.", field.title, field.new, field.evidence)
        told = news.escalation_of({field.name for field in report.escalated}) if report.escalated else None
        if told:
            self._stats.inc_value("selfheal/escalated")
            self.escalations.append(told)
            scope.note_an_escalation(told.id)
            logger.error("Another worker has escalated this, as incident %s: %s", told.id, told)
        healed = [field for field in report.healed if field.repair_id not in theirs]
        report = replace(report, healed=healed, escalated=[] if told else report.escalated)
        if told or not (report.healed or report.escalated):
            self._recent_pages.save()
            self._storage.put(kept.move, report.id, told.id if told else theirs[adopted[0].repair_id])
        return report

    def _log(self, report: Report, brief: str) -> None:
        for healed in report.healed:
            by = f" Proposed by: {healed.proposer}." * (healed.proposer != "search")
            logger.warning("Healed %s: %s is now %s; %s.%s", healed.title, healed.old, healed.new, healed.evidence, by)
        if report.escalated:
            self.escalations.append(report)
            self._own.add(report.id)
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

    def _write_escalation(self, spider: str) -> str:
        try:
            folder = self._options.folder
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            path = escalation_file(folder, spider)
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


def _save(db: Connection, packed: list[stored_profiles.Packed], report: Report, case: Case | None) -> None:
    """Saves both in one transaction, so that a kill leaves no repair without its incident."""
    stored_profiles.save(db, report.spider, packed)
    incidents.save(db, report, "open" if report.escalated else "healed", case)

"""This module gives a run one verdict for each site when it ends, and stores it for `status` and later runs."""

from __future__ import annotations

import hashlib
import logging
import time
from collections import Counter
from dataclasses import replace

from sqlalchemy import Connection

from ..detect.diagnosis import Diagnosis
from ..detect.item_checks import ITEMS
from ..detect.profile import Profile
from ..detect.run_causes import cause_of_no_items, cause_of_too_few, has_lost_a_listing, is_a_quiet_day
from ..detect.run_summary import ItemCounter, Summary, shortfall, usual_count
from ..detect.state import ScopeState
from ..detect.verdicts import FINE, Verdict, worst_of
from ..healing.apply import FleetNews
from ..healing.report import OUTPUT, PAGES, START, FieldReport, Report
from ..store import decisions, incidents, runs
from .run_errors import RunErrors
from .run_problem import RunProblem
from .scrapy_compat import ignores_start_requests
from .services import Services
from .settings import shares_its_queue

logger = logging.getLogger("scrapy_selfheal")

FINISH_REASON = "selfheal_escalated"
_NARROWING = ("DEPTH_LIMIT", "SCHEDULER", "DUPEFILTER_CLASS", "HTTPCACHE_IGNORE_MISSING")
_PARTIAL = ("JOBDIR", "DELTAFETCH_ENABLED", "CRAWL_ONCE_ENABLED", "SCHEDULER_PERSIST")
_OF_THE_SITE = (Diagnosis.OUTAGE, Diagnosis.BLOCKED, Diagnosis.GONE)  # these cast no doubt on the pages that did come
_NOT_STARTED = "the spider made no request, since this Scrapy no longer calls start_requests(); define start() instead"

_Problem = tuple[ScopeState, RunProblem]


class RunVerdict:
    """A run's verdict rests on facts: how it ended, its failures, its items against earlier runs, and its incidents."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._crawler = services.crawler
        self._options = services.options
        self._profiles = services.profiles
        self._reporter = services.reporter
        self.item_counter = ItemCounter(services.options.identity_field)
        self.errors = RunErrors(services.crawler)
        self._arguments = ""
        self._earlier: list[Summary] = []
        self._observed: dict[str, Verdict] = {}  # by site
        self._pages_when_idle: int | None = None

    async def open(self) -> None:
        self.errors.open()
        narrowing = [str(self._crawler.settings[name]) for name in _NARROWING]
        # A spider with no arguments has the digest that its stored runs have.
        self._arguments = hashlib.sha256(repr([self._services.variants.arguments, narrowing]).encode()).hexdigest()[:16]
        storage, spider = self._profiles.storage, self._profiles.spider_name
        self._earlier = await storage.use(runs.normal, spider, self._arguments, write=False) or []
        self._services.fleet.join()
        self.item_counter = ItemCounter(self._options.identity_field or next((s.identity for s in self._earlier), ""))

    # Facts.

    def note_observed(self, scope: ScopeState, broken: FieldReport) -> None:
        """Notes what would have been escalated, if this were not observe mode."""
        self._note(scope.profile.site, Verdict("problem", broken.diagnosis, broken.evidence))

    def note_a_doubt(self, scope: ScopeState, reason: str, is_everywhere: bool) -> None:
        verdict = Verdict("problem", Diagnosis.UNKNOWN, reason) if is_everywhere else Verdict("not judged", "", reason)
        self._note(scope.profile.site, verdict)

    def _note(self, site: str, verdict: Verdict) -> None:
        self._observed[site] = worst_of([self._observed.get(site, FINE), verdict])

    def note_idle(self) -> None:
        self._pages_when_idle = self._pages

    @property
    def _scopes(self) -> list[ScopeState]:
        return list(self._profiles.scopes.values())

    @property
    def _pages(self) -> int:
        return sum(scope.failures.pages for scope in self._profiles.scopes.values())

    @property
    def _is_partial(self) -> bool:
        settings = self._crawler.settings
        return shares_its_queue(settings) or any(
            str(settings[name]) not in ("None", "False", "0", "") for name in _PARTIAL
        )

    def _usual_failures(self, scope: ScopeState) -> dict[str, float]:
        keys = {kind: _failure_key(kind, scope) for kind in scope.failures.shares}
        # An outage is usual only for as long as it goes on.
        recent = {kind: self._earlier[: 1 if kind == Diagnosis.OUTAGE else None] for kind in keys}
        return {kind: max((run.errors.get(key, 0) for run in recent[kind]), default=0) for kind, key in keys.items()}

    def _summary(self) -> Summary:
        hits, seen, sites = Counter[str](), Counter[str](), Counter[str]()
        for scope in self._scopes:
            sites[scope.profile.site] += scope.items
            for name in scope.profile.fills.fields.keys() - scope.profile.fills.unnamed:
                fill = scope.profile.fills.fields[name]
                hits[name] += fill.hits
                seen[name] += fill.hits + fill.gaps
        errors = {
            _failure_key(kind, scope): share for scope in self._scopes for kind, share in scope.failures.shares.items()
        }
        counts = [self._crawler.stats.get_value(name, 0) for name in ("selfheal/items_dropped", "item_scraped_count")]
        fills = {name: round(hits[name] / count, 4) for name, count in seen.items() if count}
        return replace(self.item_counter.summary(fills, errors, *counts), sites=dict(+sites))

    # Problems.

    def take_failures(self, scope: ScopeState) -> list[RunProblem]:
        """Returns, once, each kind of failure of which a callback has had too many."""
        if not scope.failures.failed:
            return []
        profile, problems = scope.profile, []
        has_worked = bool(len(profile.known) or profile.fills.pages.filled)
        usual, delivered = self._usual_failures(scope), self._crawler.stats.get_value("item_scraped_count", 0)
        seems_whole = delivered > 0 and all(run.delivered <= delivered for run in self._earlier[:1])
        for trouble in scope.failures.take_trouble(
            usual, has_worked, profile.leads_on, not scope.has_run_before, seems_whole
        ):
            if not (trouble.is_of_pages and scope.given_up):  # which the broken query explains
                report = FieldReport(
                    OUTPUT if trouble.kind.startswith(OUTPUT) else PAGES, trouble.cause, trouble.evidence
                )
                # Where no query reads the page, only the known items can tell where their values have gone.
                is_untraced = trouble.cause is Diagnosis.ERROR and not profile.checked and len(profile.known)
                problems.append(RunProblem(fields=[ITEMS] if is_untraced else [], reports=[report], urls=trouble.urls))
        return problems

    @property
    def would_be_a_problem(self) -> bool:
        """This is true if the run would have a problem, should it end now."""
        return bool(
            self._reporter.escalations or (self._options.heals and (self.errors.reports or self._missing_items()))
        )

    def _missing_items(self) -> list[_Problem]:
        """Returns the problems of a run that has ended with too few items, in all or from one site."""
        if ignores_start_requests(self._crawler.spider) and not self._pages:
            return [self._problem([], FieldReport(START, Diagnosis.ERROR, _NOT_STARTED))]
        now, told = self._summary(), {report.site for report in self._reporter.escalations}
        earlier = [] if self._is_partial else self._earlier
        if not now.items and not now.delivered:
            usual = usual_count([run.distinct or run.delivered for run in earlier if run.items or run.delivered])
            return [] if told else self._no_items(self._scopes, usual)
        problems = []
        for site in {scope.profile.site for scope in self._scopes} - told - now.sites.keys():
            if (counts := [run.sites.get(site, 0) for run in earlier if run.sites]) and all(counts):
                problems += self._no_items([s for s in self._scopes if s.profile.site == site], usual_count(counts))
        explained = {name for scope in self._scopes for name in scope.explained_fields} | self._profiles.ignored_fields
        failures = {scope: self._usual_failures(scope) for scope in self._scopes}
        if not problems and not told and (short := shortfall(now, earlier, explained, has_lost_a_listing(failures))):
            name, evidence, missing = short
            cause, why = cause_of_too_few(failures, self._services.redirects, missing)
            problems.append(self._problem(self._scopes, FieldReport(name, cause, f"{evidence}{why}")))
        return problems

    def _no_items(self, scopes: list[ScopeState], usual: str) -> list[_Problem]:
        failures = {scope: self._usual_failures(scope) for scope in scopes}
        if not self._crawler.stats.get_value("downloader/request_count", self._pages):
            return []  # which is not judged
        known = [page.address.url for profile in self._profiles.all() for page in profile.known]
        found = cause_of_no_items(failures, self._services.redirects, known, has_had_items=bool(usual))
        if found is None or is_a_quiet_day(failures):
            return []
        evidence = "there are none" + f", where {usual}" * bool(usual) + found[1]
        return [self._problem(scopes, FieldReport(ITEMS, found[0], evidence))]

    def _problem(self, scopes: list[ScopeState], broken: FieldReport) -> _Problem:
        """Gives the problem to the callback that usually makes the most items."""
        scope = max(scopes, key=lambda s: (s.profile.fills.pages.earlier_rate, len(s.profile.known)), default=None)
        urls = [url for own in scopes for url in own.failures.failed][:10]
        template = self._profiles.template_for(scope) if scope else None
        scope = scope or ScopeState(Profile("the crawl", ""))
        return scope, RunProblem(reports=[broken], urls=urls or ([template.url] if template else []))

    # The end.

    def close(self, reason: str, is_working: bool) -> None:
        """Judges the run, and tells of what no incident has told. Call it before the profiles are saved."""
        was_stopped = reason == "shutdown" or reason.startswith("closespider_")
        has_run_out = self._pages_when_idle == self._pages
        is_complete = has_run_out and (not was_stopped or shares_its_queue(self._crawler.settings))
        if is_working:
            for scope in self._scopes:  # of a run that was cut short; a dead link or two need downloads to tell
                for problem in self.take_failures(scope):
                    if problem.reports[0].diagnosis != Diagnosis.GONE:
                        self._tell(scope, problem)
            for broken in self.errors.reports:
                self._tell(*self._problem(self._scopes, broken))
            for scope, problem in self._missing_items() if is_complete else ():
                self._tell(scope, problem)
        self._reporter.tell_the_final_tolls()
        verdicts = self._verdicts(self._why_not_judged(reason, is_complete, is_working))
        if reason == "closespider_timeout" and (short := shortfall(self._summary(), self._earlier, ())):
            verdicts[""] = Verdict("not judged", Diagnosis.SHORTFALL, f"the run's time was up, and {short[1]}")
        for site, verdict in verdicts.items():
            if verdict.state == worst_of(verdicts.values()).state != "fine":
                logger.warning("The verdict on %s is %s.", site or "this run", verdict)
        self._distrust_the_pages()
        self._store(reason, verdicts, is_complete)
        self._services.fleet.leave(has_run_out_of_requests=has_run_out)

    def _tell(self, scope: ScopeState, problem: RunProblem) -> None:
        profile, reporter = scope.profile, self._reporter
        report = Report(self._profiles.spider_name, *profile.key, time.time(), [], problem.reports, problem.urls)
        report = report.without(reporter.secrets(profile, [], self._profiles.template_for(scope), problem.urls, None))
        for broken in report.escalated:
            if self._options.heals:
                self._crawler.stats.inc_value(f"selfheal/diagnosis/{broken.diagnosis}")
            else:
                logger.warning("Would escalate %s of %s: %s.", broken.name, profile.callback, broken.evidence)
                self.note_observed(scope, broken)
        if self._options.heals:
            scope.note_an_escalation(report.id)
            reporter.tell(scope, report, FleetNews(), None, "")

    def _why_not_judged(self, reason: str, is_complete: bool, is_working: bool) -> str:
        if not is_working:
            return "the add-on failed inside, and was off for the rest of the run"
        if not is_complete and reason != "finished":  # a spider may close itself with that reason
            return f"the run ended with the reason {reason}, before it had run out of requests"
        if not self._pages and not self._crawler.stats.get_value("item_scraped_count"):
            return "the run got no page that could be checked"
        return ""

    def _verdicts(self, why_not_judged: str) -> dict[str, Verdict]:
        """The site "" stands for all that have no verdict of their own."""
        verdicts = {"": Verdict("not judged", "", why_not_judged) if why_not_judged else FINE}
        for site, verdict in self._observed.items():
            verdicts[site] = verdict._replace(reason=self._reporter.hidden(verdict.reason, site))
        for report in self._reporter.escalations[::-1]:
            broken = report.escalated[0]
            reason = (
                f"{broken.name}: " * (broken.name not in (PAGES, START, OUTPUT))
                + broken.evidence
                + f". {report.toll}".rstrip(".") * bool(report.toll)
            )
            verdicts[report.site] = Verdict("problem", str(broken.diagnosis), reason)
        return verdicts

    def _distrust_the_pages(self) -> None:
        """Gives back the known pages that this run has replaced, wherever its values are in doubt."""
        for report in self._reporter.escalations:
            if any(broken.diagnosis not in _OF_THE_SITE for broken in report.escalated):
                is_of_the_run = any(broken.name == ITEMS for broken in report.escalated)
                for scope in self._scopes:
                    if scope.profile.site == report.site and (is_of_the_run or scope.open_incident):
                        scope.profile.known.restore_the_earlier()

    def _store(self, reason: str, verdicts: dict[str, Verdict], is_complete: bool) -> None:
        is_whole = is_complete and not self._is_partial and bool(self._pages)
        ids = [report.id for report in self._reporter.escalations]
        summary = replace(self._summary(), verdicts=verdicts, incidents=ids, is_whole=is_whole)
        is_fine = worst_of(verdicts.values()) == FINE
        run = runs.Run(
            self._profiles.spider_name, time.time(), reason, self._arguments, is_whole and is_fine, "", summary
        )
        # A break that is still there has a new incident by now.
        judged = {scope.profile.key for scope in self._scopes if scope.pages or scope.open_incident}
        has_judged_all = is_whole and is_fine and bool(self.item_counter.items)
        closed = set() if not is_complete or not self._options.heals else None if has_judged_all else judged
        self._profiles.storage.put(self._save, run, closed)
        if has_judged_all:
            self._profiles.drop_deleted_callbacks()

    def _save(self, db: Connection, run: runs.Run, closed: set[tuple[str, str]] | None) -> None:
        """This runs in the store's thread."""
        began = self._services.fleet.began
        runs.save(db, replace(run, summary=replace(run.summary, crawl=began if self._profiles.is_shared else 0)))
        incidents.close_earlier(db, run.spider, began, closed, but=runs.incidents_of_others(db, run))
        if not run.summary.incidents and decisions.escalation_file(self._options.folder, run.spider).exists():
            decisions.renew_the_escalation(db, self._options.folder, run.spider)


def _failure_key(kind: str, scope: ScopeState) -> str:
    return f"{kind} {scope.profile.callback} {scope.profile.site}"

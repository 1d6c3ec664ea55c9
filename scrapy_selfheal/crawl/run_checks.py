"""These checks find what only many pages can show: lapsed fields, error statuses and a run that is too small."""

from __future__ import annotations

import hashlib
import logging
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from sqlalchemy import Connection

from ..detect.back_off import allowance
from ..detect.diagnosis import Diagnosis
from ..detect.item_checks import ITEMS
from ..detect.profile import Profile
from ..detect.run_summary import ItemCounter, Summary, shortfall
from ..detect.state import ScopeState
from ..detect.statuses import MISSING, REFUSALS
from ..healing.outcome import Finding
from ..healing.report import FieldReport, where
from ..healing.secrets import secrets_in_evidence
from ..healing.views import counted
from ..store import incidents as stored_incidents
from ..store import runs
from .expectations import validation_errors
from .incident import RunProblem
from .incidents import Incidents
from .page_check import PageCheck
from .services import Services
from .settings import shares_its_queue

logger = logging.getLogger("scrapy_selfheal")

_UNDECIDED_RUN = 20  # misses in a row that need a person even with no evidence to ask
_FEWEST_INVALID = 5
_NARROWING = ("DEPTH_LIMIT", "SCHEDULER", "DUPEFILTER_CLASS", "HTTPCACHE_IGNORE_MISSING")
_PARTIAL = ("JOBDIR", "DELTAFETCH_ENABLED", "CRAWL_ONCE_ENABLED", "SCHEDULER_PERSIST")


class RunChecks:
    """The run checks look at a crawl as a whole, as it goes and when it runs out of requests."""

    def __init__(self, services: Services, incidents: Incidents) -> None:
        self._crawler = services.crawler
        self._options = options = services.options
        self._profiles = services.profiles
        self._reporter = services.reporter
        self._fleet = services.fleet
        self._incidents = incidents
        self.item_counter = ItemCounter(options.identity_field)
        self._observed: Counter[tuple[ScopeState, str]] = Counter()
        self._arguments = ""
        self._earlier: list[Summary] = []
        self._invalid: Counter[str] = Counter()
        self._is_complete = False

    @property
    def _scopes(self) -> list[ScopeState]:
        return list(self._profiles.scopes.values())

    def observe(self, page: PageCheck) -> None:
        """Says, once for each query, that a page would have been held if this were not observe mode."""
        self._crawler.stats.inc_value("selfheal/pages_suspect")
        queries = page.scope.profile.queries
        for chain, sign in page.signs.items():
            name, place = queries[chain].name, where(queries[chain], queries)
            self._observed[page.scope, name] += 1
            if self._observed[page.scope, name] == 1:
                url = secrets_in_evidence([*page.scope.profile.known], [], [[page.address]]).hide(page.address.url)
                logger.warning("Would hold %s: the query for %s (%s) %s.", url, name, place, sign)

    async def open(self) -> None:
        crawler = self._crawler
        arguments = {k: v for k, v in vars(crawler.spider).items() if isinstance(v, str | int | float) and k[0] != "_"}
        narrowing = [str(crawler.settings[name]) for name in _NARROWING]
        self._arguments = hashlib.sha256(repr([sorted(arguments.items()), narrowing]).encode()).hexdigest()[:16]
        earlier = await self._profiles.storage.use(
            runs.normal, self._profiles.spider_name, self._arguments, write=False
        )
        self._fleet.join()
        self._earlier = earlier or []
        self.item_counter = ItemCounter(self._options.identity_field or next((s.identity for s in self._earlier), ""))

    def check_items(self, closing: bool = False, eager: bool = False) -> list[str]:
        """Returns the fields that new items lack, which the next incident will look into."""
        lapsed, invalid = [], self._newly_invalid()
        for scope in self._scopes:
            profile = scope.profile
            coverage = {name: expected.coverage for name, expected in profile.expectations.items()}
            names = profile.fills.take_lapsed(
                coverage | dict.fromkeys(self._options.required_fields, 1), closing, eager
            )
            names += [name for name in invalid if name in profile.fills.fields and name not in names]
            names = [name for name in names if scope.still_minds(name)]
            if names and self._options.heals:
                self._incidents.note(scope, RunProblem(fields=names))
            elif names:
                scope.give_up_fields(names)
                logger.warning("Would look into %s: new items lack %s.", profile.callback, ", ".join(names))
            lapsed += names
        return lapsed

    def _newly_invalid(self) -> list[str]:
        errors = validation_errors(self._crawler.stats.get_stats())
        grown = [name for name, count in errors.items() if count >= _FEWEST_INVALID * allowance(self._invalid[name])]
        for name in grown:
            self._invalid[name] = (errors[name] // _FEWEST_INVALID).bit_length()
        return grown

    def check_statuses(self, closing: bool) -> None:
        for scope in self._scopes:
            for kind, statuses in (("refused", REFUSALS), ("missing", MISSING)):
                usual = max((s.errors.get(_error_key(kind, scope), 0) for s in self._earlier), default=0)
                if trouble := scope.statuses.take_trouble(statuses, usual, time.monotonic(), closing):
                    diagnosis = Diagnosis.BLOCKED if statuses is REFUSALS else Diagnosis.GONE
                    urls = [url for url, status in scope.statuses.failed.items() if status in statuses][:10]
                    self._report(scope, FieldReport("the pages", diagnosis, trouble), urls)

    def follow_up(self, scope: ScopeState, closing: bool) -> None:
        """Decides on the queries that are undecided, and on the repairs that have failed their probation."""
        profile = scope.profile
        for chain in scope.undecided:
            misses = scope.runs[chain].misses
            if misses >= _UNDECIDED_RUN or (closing and (misses >= 3 or misses == scope.pages)):
                if profile.has_a_fallback(chain):
                    scope.excuse_the_undecided(chain)
                    continue
                scope.give_up(chain)
                evidence = f"it found nothing on {counted(misses, 'page')} in a row, and no known page could be asked"
                finding = Finding(profile.queries[chain], Diagnosis.UNKNOWN, evidence=evidence)
                self._report(scope, FieldReport.of(finding, profile.queries), delivered=misses)
        for record in profile.records:
            if record.has_failed:
                profile.move_record(record, "rolled back")
                self._crawler.stats.inc_value("selfheal/rolled_back")
                logger.warning("Rolled back the repair %s: it failed its probation.", record.repair.recipe)

    def look_back(self) -> None:
        """Runs each check when the crawl has run out of requests, until one needs an incident."""
        steps: list[Callable[[], object]] = [
            lambda: self.check_items(closing=True),
            *(partial(self.follow_up, scope, closing=True) for scope in self._scopes),
            lambda: self.check_statuses(closing=True),
            self._compare_with_earlier_runs,
        ]
        for step in steps:
            step()
            self._incidents.start_the_waiting()
            if self._incidents.open:
                return

    def _compare_with_earlier_runs(self) -> None:
        was_compared, self._is_complete = self._is_complete, True
        if was_compared or self._reporter.escalations or self._is_partial:
            return
        now, scopes = self._summary(), self._scopes
        if not now.items and any(scope.was_verified for scope in scopes):
            return  # a quiet day: an older request still has its rows
        explained = {name for scope in scopes for name in scope.explained_fields} | self._profiles.ignored_fields
        short = shortfall(now, self._earlier, explained) or (None if now.items else self._why_empty(scopes))
        if short:
            # Its known pages are the ones to look for, should the site have moved.
            profile = max(self._profiles.all(), key=lambda p: (p.fills.pages.earlier_rate, len(p.known)), default=None)
            profile = profile or Profile("the crawl", "")
            scope = self._profiles.scopes.get(profile.key) or ScopeState(profile)
            self._report(scope, FieldReport(short[0], Diagnosis.SHORTFALL, short[1]))

    def _why_empty(self, scopes: list[ScopeState]) -> tuple[str, str] | None:
        """Says why there are no items, with no earlier run to compare.

        A spider may have no items by design, so something else must be amiss too.
        """
        stats = self._crawler.stats
        if stats.get_value("downloader/request_count") and not any(scope.pages for scope in scopes):
            failed = stats.get_value("httperror/response_ignored_count") or stats.get_value(
                "downloader/exception_count"
            )
            return (ITEMS, "there are none, and no page could be downloaded") if failed else None
        if stats.get_value("spider_exceptions/count"):
            return ITEMS, "there are none, and the spider raised errors"
        asked = [scope.profile.baselines[query.chain] for scope in scopes for query in scope.profile.checked]
        if asked and not any(baseline.hits for baseline in asked):
            return ITEMS, "there are none, and no query of the spider found anything"
        return None

    @property
    def _is_partial(self) -> bool:
        settings = self._crawler.settings
        return shares_its_queue(settings) or any(
            str(settings[name]) not in ("None", "False", "0", "") for name in _PARTIAL
        )

    def _report(
        self, scope: ScopeState, broken: FieldReport, urls: list[str] | None = None, delivered: int = 0
    ) -> None:
        if self._options.heals:
            self._incidents.look_into(scope, RunProblem(reports=[broken], urls=urls or [], delivered=delivered))
        else:
            logger.warning("Would escalate %s of %s: %s.", broken.name, scope.profile.callback, broken.evidence)

    def _summary(self) -> Summary:
        hits, seen = Counter[str](), Counter[str]()
        for scope in self._scopes:
            for name, fill in scope.profile.fills.fields.items():
                hits[name] += fill.hits
                seen[name] += fill.hits + fill.gaps
        errors = {
            _error_key(kind, scope): share
            for scope in self._scopes
            for kind, statuses in (("refused", REFUSALS), ("missing", MISSING))
            if (share := scope.statuses.share(statuses))
        }
        counts = [self._crawler.stats.get_value(name, 0) for name in ("selfheal/items_dropped", "item_scraped_count")]
        return self.item_counter.summary(
            {name: round(hits[name] / count, 4) for name, count in seen.items() if count}, errors, *counts
        )

    def close(self, reason: str) -> None:
        for (scope, name), count in self._observed.items():
            callback = scope.profile.callback
            logger.info("Observed: %s was suspect on %d of %d pages of %s.", name, count, scope.pages, callback)
        spider, escalations = self._profiles.spider_name, self._reporter.escalations
        is_whole = self._is_complete and not self._is_partial
        about_size = [
            r.id for r in escalations if all(not f.old and f.diagnosis != Diagnosis.LAYOUT for f in r.escalated)
        ]
        acceptable = about_size[0] if is_whole and about_size else ""
        is_normal = is_whole and not escalations and self._options.heals
        storage = self._profiles.storage
        run = runs.Run(spider, time.time(), reason, self._arguments, is_normal, acceptable, self._summary())
        storage.put(self._save_the_run, run)
        if self._is_complete and self._options.heals:
            # A break that is still there has a new incident by now.
            sites = {scope.profile.key for scope in self._scopes if scope.statuses.pages}
            storage.put(self._close_earlier_incidents, None if is_normal and self.item_counter.items else sites)
        self._fleet.leave(has_run_out_of_requests=self._is_complete)

    # These run in the store's thread.

    def _save_the_run(self, db: Connection, run: runs.Run) -> None:
        crawl = self._fleet.began if self._profiles.is_shared else 0
        runs.save(db, replace(run, summary=replace(run.summary, crawl=crawl)))

    def _close_earlier_incidents(self, db: Connection, keys: set[tuple[str, str]] | None) -> None:
        stored_incidents.close_earlier(db, self._profiles.spider_name, self._fleet.began, keys)


def _error_key(kind: str, scope: ScopeState) -> str:
    return f"{kind} {scope.profile.callback} {scope.profile.site}"

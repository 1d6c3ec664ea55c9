"""These checks find what only many pages can show: fields that lapse or change, and pages that fail."""

from __future__ import annotations

import logging
import time
from collections import Counter
from collections.abc import Callable
from functools import partial

from ..detect.back_off import allowance
from ..detect.diagnosis import Diagnosis
from ..detect.state import ScopeState
from ..healing.report import FieldReport, where
from ..healing.secrets import secrets_in_evidence
from .expectations import validation_errors
from .incidents import Incidents
from .page_check import PageCheck
from .run_problem import RunProblem
from .run_verdict import RunVerdict
from .services import Services

logger = logging.getLogger("scrapy_selfheal")

_FEWEST_INVALID = 5
_FEWEST_SUSPECT = 3  # pages


class RunChecks:
    """The run checks look at a crawl as a whole, as it goes and whenever it runs out of requests."""

    def __init__(self, services: Services, incidents: Incidents, verdict: RunVerdict) -> None:
        self._crawler = services.crawler
        self._options = services.options
        self._profiles = services.profiles
        self._incidents = incidents
        self._verdict = verdict
        self._observed: Counter[tuple[ScopeState, str]] = Counter()
        self._invalid: Counter[str] = Counter()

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
                evidence = f"new items lack {', '.join(names)}"
                self._verdict.note_observed(scope, FieldReport(names[0], Diagnosis.UNKNOWN, evidence))
            lapsed += names
        return lapsed

    def _newly_invalid(self) -> list[str]:
        errors = validation_errors(self._crawler.stats.get_stats())
        grown = [name for name, count in errors.items() if count >= _FEWEST_INVALID * allowance(self._invalid[name])]
        for name in grown:
            self._invalid[name] = (errors[name] // _FEWEST_INVALID).bit_length()
        return grown

    def check_failures(self, closing: bool) -> None:
        for scope in self._scopes:
            if closing or scope.failures.has_lasted(time.monotonic()):
                for problem in self._verdict.take_failures(scope):
                    self._look_into(scope, problem)

    def check_changes(self) -> None:
        """Reports the fields whose values have changed in a way that no change of content explains."""
        for scope in self._scopes:
            for name, evidence in scope.take_changed_fields():
                self._look_into(scope, RunProblem(reports=[FieldReport(name, Diagnosis.LAYOUT, evidence)]))

    def follow_up(self, scope: ScopeState, closing: bool) -> None:
        """Has lasting misses looked into once more, and rolls back the repairs that have failed their probation."""
        profile = scope.profile
        if self._options.heals and (chains := scope.take_lasting_misses(closing)):
            self._incidents.look_into(scope, RunProblem(queries=chains))
        for record in profile.records:
            if record.has_failed:
                profile.move_record(record, "rolled back")
                self._crawler.stats.inc_value("selfheal/rolled_back")
                logger.warning("Rolled back the repair %s: it failed its probation.", record.repair.recipe)

    def look_back(self) -> None:
        """Runs each check when the crawl has run out of requests, until one needs an incident."""
        steps: list[Callable[[], object]] = [
            *(partial(self.follow_up, scope, closing=True) for scope in self._scopes),
            lambda: self.check_failures(closing=True),
            lambda: self.check_items(closing=True),
            self.check_changes,
        ]
        for step in steps:
            step()
            self._incidents.start_the_waiting()
            if self._incidents.open:
                return

    def _look_into(self, scope: ScopeState, problem: RunProblem) -> None:
        if self._options.heals:
            self._incidents.look_into(scope, problem)
        for broken in () if self._options.heals else problem.reports:
            logger.warning("Would escalate %s of %s: %s.", broken.name, scope.profile.callback, broken.evidence)
            self._verdict.note_observed(scope, broken)

    def close(self) -> None:
        for (scope, name), count in self._observed.items():
            suspect = f"{name} was suspect on {count} of {scope.pages} pages of {scope.profile.callback}"
            logger.info("Observed: %s.", suspect)
            if count >= scope.pages or count >= max(_FEWEST_SUSPECT, scope.pages / 20):  # and not just a last page
                self._verdict.note_a_doubt(scope, suspect, is_everywhere=count >= scope.pages)

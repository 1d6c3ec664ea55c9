"""This module opens and ends incidents. A site has one at a time, other sites go on, and a deadline always ends it."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from scrapy import Request
from twisted.python.failure import Failure

from ..detect.state import ScopeState
from .incident import Incident
from .page_check import PageCheck
from .run_problem import RunProblem
from .scrapy_compat import is_running
from .services import Services
from .waiting import Event, gather, start, wait_until

_LAST_CHANCE = 2  # seconds that an incident may go on once a limit closes the crawl, since its pages will go out


class Incidents:
    """The incidents of a crawl are those that are open, and the problems that wait for their site's turn."""

    def __init__(self, services: Services, on_fault: Callable[[], None]) -> None:
        self._services = services
        self._on_fault = on_fault
        self._problems: dict[ScopeState, RunProblem] = {}
        self.open: dict[str, Incident] = {}  # by site

    @property
    def has_waiting_problems(self) -> bool:
        return bool(self._problems)

    async def hold(self, page: PageCheck, sent: Request) -> None:
        """Returns when its site's incident has ended. A page of another callback is then checked again."""
        scope, pause = page.scope, self._services.pause
        if (incident := self.open.get(scope.profile.site)) is None:
            incident = self._open(scope, sent, [page])
        elif incident.scope is scope:
            incident.held.append(page)
        if len(incident.held) > page.document.page.how_many_fit or incident.scope is not scope:
            page.document.release()
        with pause.holding():
            await incident.ended.wait()

    def note(self, scope: ScopeState, problem: RunProblem) -> None:
        """Notes a problem for the scope's next incident."""
        self._problems.setdefault(scope, RunProblem()).add(problem)

    def look_into(self, scope: ScopeState, problem: RunProblem) -> None:
        self.note(scope, problem)
        self.start_the_waiting()

    def start_the_waiting(self) -> None:
        for scope in list(self._problems):
            if scope in self._problems and scope.profile.site not in self.open:
                self._open(scope, self._services.profiles.template_for(scope), [])

    async def close(self) -> None:
        await gather(incident.ended.wait() for incident in list(self.open.values()))

    def _open(self, scope: ScopeState, template_request: Request | None, held: list[PageCheck]) -> Incident:
        incident = Incident(self._services, scope, template_request, held, self._problems.pop(scope, RunProblem()))
        self.open[scope.profile.site] = incident
        scope.note_an_incident(True, held[0].signs if held else None)
        self._services.pause.begin(scope.profile.site)
        start(self._see_through(incident))
        return incident

    async def _see_through(self, incident: Incident) -> None:
        try:
            await self._run_until_it_must_end(incident)
        except Exception:
            self._on_fault()
        try:
            incident.report()
        except Exception:
            self._on_fault()
        del self.open[site := incident.scope.profile.site]
        incident.scope.note_an_incident(is_open=False)
        try:
            self._services.pause.end(site)
        except Exception:
            self._on_fault()
        incident.end()

    async def _run_until_it_must_end(self, incident: Incident) -> None:
        """Returns when the incident's work is done, the crawl is stopped or the time is up."""
        crawler, over, errors = self._services.crawler, Event(), list[Any]()

        def must_end() -> bool:
            incident.mind_the_clock()
            if incident.held and self._services.pause.must_deliver_held_pages:
                incident.deadline = min(incident.deadline, time.monotonic() + _LAST_CHANCE)
            elif not is_running(crawler):
                return True
            return time.monotonic() > incident.deadline

        def note_failure(failure: Failure) -> None:
            if not incident.stopped:  # or it is only the cancellation
                errors.append(failure.value)

        work = start(incident.run())
        work.addErrback(note_failure)
        work.addCallback(lambda _: over.set())
        try:
            await wait_until(must_end, over)
        finally:
            incident.stopped = not over.is_set
            work.cancel()
        if errors:
            raise errors[0]
        if incident.stopped:
            incident.end_early(is_out_of_time=is_running(crawler))

"""This module gives an outside agent its view of the incidents in the store."""

from __future__ import annotations

import time
from pathlib import Path
from typing import Any

from scrapy.utils.project import inside_project

from ..detect.repair_records import RepairRecord, Status
from ..healing.bridge import Bridge, BridgeError
from ..healing.brief import INSTRUCTIONS
from ..healing.heal import Healing
from ..healing.outcome import Finding
from ..healing.report import Report, new_id, where
from ..queries.query import Chain
from ..queries.repair import Repair
from ..store import incidents, profiles, proposals
from ..store.database import Store

_PROPOSER = "outside agent"
_ATTEMPTS = 5
_ANSWER_WAIT = 60  # seconds
_POLL = 0.05


class McpTools:
    """The MCP tools answer an outside agent. They name no known page or value, as the gate keeps some back."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._bridges: dict[str, tuple[Bridge, Healing]] = {}
        self._last = ""

    def status(self) -> str:
        """Lists the incidents that need help. A crawl is paused for each that is "waiting"."""
        return "\n".join(map(_headline, self._unresolved())) or "No incident needs help."

    def history(self, spider: str = "") -> str:
        """The latest incidents, healed or not, with what each proposer did."""
        self._require_a_store()
        with self._store.transaction(write=False) as db:
            found = incidents.latest(db, spider or None, most=10)
        lines = []
        for stored in found:
            lines += [
                _headline(stored),
                *(f"  healed {f.title} by {f.proposer}: {f.new}" for f in stored.report.healed),
            ]
            lines += [f"  {entry.who}: {entry.text}" for entry in stored.report.journal.entries]
        return "\n".join(lines) or "No incident is stored."

    def preview_brief(self, incident: str = "") -> str:
        """All that SELFHEAL_MODEL would be told about an incident. It calls no model, so it costs nothing."""
        return f"{INSTRUCTIONS}\n\n{self.call(incident, 'brief', {})}"

    def call(self, incident: str, tool: str, arguments: dict[str, Any]) -> str:
        stored = self._find(incident)
        bridge, healing = self._open(stored.report)
        if tool not in ("submit", "give_up"):
            return str(getattr(bridge, tool)(**arguments))
        before = {finding.query.chain for finding in healing.findings if finding.repair} | bridge.suggestions.keys()
        answer: str = getattr(bridge, tool)(**arguments)  # also for a live crawl, so that the brief keeps up
        if stored.status == "waiting" and (live := self._ask_the_crawl(stored.report.id, tool, *arguments.values())):
            return f"{live}\nThat is the paused crawl's own verdict. It resumes once no field is left."
        if self._keep_new_repairs(stored.report, bridge, healing, before):
            answer += "\nStored. The next crawl gates an approved recipe itself, and applies it if it holds."
        return answer

    def _require_a_store(self) -> None:
        """Many clients start the server in a folder of their own, where all would seem well."""
        if self._store.exists:
            return
        if inside_project():
            raise BridgeError(f"there is no store at {self._store}; crawl once with the add-on, or set SELFHEAL_DIR")
        raise BridgeError(f"{Path.cwd()} is no Scrapy project; start the server with `--project DIR`")

    def _unresolved(self) -> list[incidents.Stored]:
        self._require_a_store()
        with self._store.transaction(write=False) as db:
            return sorted(incidents.latest(db, statuses=("waiting", "open"), most=50), key=lambda s: s.status == "open")

    def _find(self, incident: str) -> incidents.Stored:
        unresolved = self._unresolved()
        ids = [stored.report.id for stored in unresolved]
        if not incident and ids:
            incident = self._last if self._last in ids else ids[0]
        if incident not in ids:
            raise BridgeError(
                f"{incident!r} is no open incident; see `status`" if incident else "no incident needs help"
            )
        self._last = incident
        return unresolved[ids.index(incident)]

    def _open(self, report: Report) -> tuple[Bridge, Healing]:
        if report.id not in self._bridges:
            with self._store.transaction(write=False) as db:
                case = incidents.case_of(db, report.id)
                proved = [entry.repair for entry in profiles.repairs_of(db, report.id) if entry.status == "proved"]
            if case is None:
                raise BridgeError(f"incident {report.id} has no pages to work on:\n{report}")
            healing = Healing(case.snapshot)
            healing.adopt([*case.healed, *proved])
            bridge = Bridge(healing, case.unexplained)
            bridge.hand_to(_PROPOSER, _ATTEMPTS)
            self._bridges = {report.id: (bridge, healing)}
        return self._bridges[report.id]

    def _ask_the_crawl(self, incident: str, tool: str, argument: Any) -> str | None:
        """None if the crawl has stopped waiting, or has died."""
        with self._store.transaction() as db:
            id = proposals.send(db, incident, tool, argument)
        end = time.monotonic() + _ANSWER_WAIT
        while time.monotonic() < end:
            time.sleep(_POLL)
            with self._store.transaction(write=False) as db:
                answer, stored = proposals.answer_to(db, id), incidents.get(db, incident)
            if answer or not stored or stored.status != "waiting":
                return answer
        return None

    def _keep_new_repairs(self, report: Report, bridge: Bridge, healing: Healing, before: set[Chain]) -> bool:
        queries = {query.chain: query for query in healing.snapshot.queries}

        def entry(finding: Finding, repair: Repair, status: Status) -> RepairRecord:
            place = where(finding.query, queries)
            about = {"field": finding.query.name, "where": place, "proposer": _PROPOSER, "incident": report.id}
            return RepairRecord(new_id(), repair, finding.evidence, time.time(), status, **about)  # type: ignore[arg-type]

        new = [finding for finding in healing.findings if finding.query.chain not in before]
        entries = [entry(finding, finding.repair, "proved") for finding in new if finding.repair]
        entries += [
            entry(f, bridge.suggestions[f.query.chain].repair, "suggested")
            for f in new
            if f.query.chain in bridge.suggestions
        ]
        with self._store.transaction() as db:
            for made in entries:
                profiles.save_repair(
                    db, {"spider": report.spider, "callback": report.callback, "site": report.site}, made
                )
        return bool(entries)


def _headline(stored: incidents.Stored) -> str:
    report = stored.report
    fields = ", ".join(f"{field.name} ({field.diagnosis})" for field in report.escalated or report.healed)
    return f"{report.id} {stored.status}: spider {report.spider}, {report.callback} on {report.site}: {fields}"

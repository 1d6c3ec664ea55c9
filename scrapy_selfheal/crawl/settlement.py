"""Acts on an incident's findings: swaps repairs in, gives queries up, and says which was which."""

from __future__ import annotations

import linecache
import time
from dataclasses import replace

from ..detect.diagnosis import Diagnosis
from ..detect.probation import InForce, Status
from ..detect.watch import Watch
from ..gate.repairs import wrong_places
from ..healing.outcome import Finding
from ..healing.report import FieldReport, new_id, origin_of, where
from ..queries.query import Chain
from .fleet import News


class Settlement:
    def __init__(self, watch: Watch, incident_id: str, needs_approval: bool) -> None:
        self._watch = watch
        self._incident_id = incident_id
        self._needs_approval = needs_approval
        self.diagnoses: set[Diagnosis] = set()
        self.healed: list[FieldReport] = []
        self.escalated: list[FieldReport] = []
        self.rolled_back: list[InForce] = []
        self.news = News()

    def escalate(self, name: str, diagnosis: Diagnosis, evidence: str) -> None:
        """For trouble that is no one query's."""
        self.diagnoses.add(diagnosis)
        self.escalated.append(FieldReport(name, diagnosis, evidence))

    def swap(self, finding: Finding, replaces: bool) -> None:
        watch, chain = self._watch, finding.query.chain
        was_overruled = any(entry.status == "rejected" and entry.repair.chain == chain for entry in watch.in_force)
        is_in_force_elsewhere = any(e.status == "active" and e.repair == finding.repair for e in self.news.repairs)
        if (self._needs_approval or was_overruled) and not is_in_force_elsewhere:
            evidence = f"a repair is proved ({finding.evidence}), and waits for approval"
            self.give_up(replace(finding, evidence=evidence))
            return
        if replaces:
            self._roll_back(chain)
        entry = self._enter(finding, "active")
        watch.runs.pop(chain, None)
        watch.refresh()
        self.healed.append(FieldReport.of(finding, watch.queries, entry.id))

    def give_up(self, finding: Finding) -> None:
        """A repair or a suggestion in the finding is stored for a person to approve."""
        watch, chain = self._watch, finding.query.chain
        watch.give_up(chain)
        if finding.task and (finding.proved_wrong or (finding.repair and finding.repair.overrides)):
            watch.proved_wrong[chain] = wrong_places(finding.task)
            self._roll_back(chain)
        turned_down = [e.repair.recipe for e in watch.in_force if e.status == "rejected" and e.repair.chain == chain]
        if (suggestion := finding.suggestion) and suggestion.repair.recipe not in turned_down:
            evidence = f"{finding.evidence}; a repair is suggested, unproved: {suggestion.reason}"
            finding = replace(finding, repair=suggestion.repair, proposer=suggestion.proposer, evidence=evidence)
        waiting = next((e for e in watch.in_force if e.status == "suggested" and e.repair.chain == chain), None)
        if waiting and not finding.repair:
            finding = replace(finding, repair=waiting.repair, proposer=waiting.proposer)
        repair_id = self._enter(finding, "suggested").id if finding.repair else ""
        self.diagnoses.add(finding.diagnosis)
        self.escalated.append(FieldReport.of(finding, watch.queries, repair_id))

    def _enter(self, finding: Finding, status: Status) -> InForce:
        assert finding.repair
        watch, query = self._watch, finding.query
        for earlier in watch.in_force:
            if (earlier.repair.chain, earlier.repair.recipe, earlier.status) == (
                query.chain,
                finding.repair.recipe,
                status,
            ):
                if status == "suggested":  # so that the id in last night's escalation still works
                    earlier.repair, earlier.incident = finding.repair, self._incident_id
                    return earlier
            elif earlier.repair.chain == query.chain and earlier.status in ("suggested", "proved"):
                earlier.status = "retired"
        entry = InForce(new_id(), finding.repair, finding.evidence, time.time(), status)
        entry.field, entry.where = query.name, where(query, watch.queries)
        entry.proposer, entry.incident = finding.proposer, self._incident_id
        origin = origin_of(query, watch.queries)
        entry.source_line = linecache.getline(origin.file, origin.line).strip()
        for theirs in self.news.repairs:
            if (theirs.repair.chain, theirs.repair.recipe, theirs.status) == (
                query.chain,
                finding.repair.recipe,
                status,
            ):
                entry = replace(theirs, repair=finding.repair, served=0, doubted=0)
        watch.in_force.append(entry)
        return entry

    def _roll_back(self, chain: Chain) -> None:
        if entry := self._watch.newest_repair(chain):
            entry.status = "rolled back"
            self.rolled_back.append(entry)
            self._watch.refresh()

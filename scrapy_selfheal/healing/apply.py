"""This module applies an incident's findings to its scope: it puts repairs in force, and gives queries up."""

from __future__ import annotations

import linecache
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..detect.diagnosis import Diagnosis
from ..detect.in_place import Misreading
from ..detect.repair_records import RepairRecord, Status
from ..detect.signs import Sign
from ..detect.state import ScopeState
from ..gate.repairs import wrong_places
from ..queries.query import Chain
from ..queries.reader import Reading
from .outcome import Finding
from .report import FieldReport, Report, new_id, origin_of, where

_CLEARLY_MISSING = 20  # items in a row
_ALWAYS = 0.98  # the share of items that have a field, for its lapse to need a person

Cause = tuple[Diagnosis, str]  # with its evidence


@dataclass
class FleetNews:
    """The news is what other workers have done about a scope since this crawl began."""

    repairs: list[RepairRecord] = field(default_factory=list)  # oldest first
    escalations: list[Report] = field(default_factory=list)

    def escalation_of(self, names: set[str]) -> Report | None:
        return next((told for told in self.escalations if names <= {f.name for f in told.escalated}), None)


def can_wait(scope: ScopeState, findings: Sequence[Finding], signs: Mapping[Chain, Sign]) -> list[Finding]:
    """Returns the findings that other pages may yet explain: values that have only left their known pages."""
    if any(finding.repair or (finding.needs_a_person and finding.last_seen is None) for finding in findings):
        return []  # beside a break, they are part of it

    def is_settled(finding: Finding) -> bool:
        chain, is_sudden = finding.query.chain, (finding.last_seen or 0) >= scope.began
        is_nowhere = signs.get(chain) is Sign.LASTING and not scope.has_matched(chain)
        return is_sudden or is_nowhere or scope.runs[chain].misses >= _CLEARLY_MISSING

    waiting = [finding for finding in findings if finding.last_seen is not None]
    return [] if any(map(is_settled, waiting)) else waiting


def unexplained_queries(
    scope: ScopeState, findings: Sequence[Finding], held: Sequence[Reading], signs: Mapping[Chain, Sign]
) -> list[Chain]:
    """Returns the queries that no known page speaks to, but that are clearly broken."""
    profile = scope.profile
    unknown = [finding.query.chain for finding in findings if finding.diagnosis is Diagnosis.UNKNOWN]
    unknown = [chain for chain in unknown if not profile.has_a_fallback(chain)]
    if len(unknown) > 1 and any(profile.lacks_most(reading.values) for reading in held):
        return unknown
    is_a_redesign = any(finding.repair for finding in findings)
    return [
        chain
        for chain in unknown
        if (is_a_redesign and profile.baselines[chain].rate == 1)
        or scope.runs[chain].misses >= _CLEARLY_MISSING
        or (signs.get(chain) is Sign.LASTING and scope.is_clearly_missing(chain))
    ]


class Decisions:
    """The decisions of one incident change its scope as they are made, and are kept here for its report."""

    def __init__(self, scope: ScopeState, incident_id: str, needs_approval: bool) -> None:
        self._scope = scope
        self._profile = scope.profile
        self._incident_id = incident_id
        self._needs_approval = needs_approval
        self.diagnoses: set[Diagnosis] = set()
        self.healed: list[FieldReport] = []
        self.escalated: list[FieldReport] = []
        self.rolled_back: list[RepairRecord] = []
        self.news = FleetNews()

    def apply(self, finding: Finding, sign: Sign | None) -> None:
        """Acts on a finding. `sign` is why its query was suspect, if it was."""
        chain = finding.query.chain
        if finding.repair:
            self.put_in_force(finding, replaces=sign is Sign.DOUBT)
        elif finding.needs_a_person:
            self.give_up(finding)
        elif sign and finding.diagnosis is Diagnosis.ABSENT:
            self._scope.excuse({chain: sign})
        elif sign is Sign.LASTING:
            self._scope.let_be(chain)
        elif sign in (Sign.MISSING, Sign.RUN, Sign.STRANGER, Sign.CHANGED):
            self._scope.leave_undecided(chain)
        self.diagnoses.add(finding.diagnosis)

    def wait_with(self, finding: Finding, sign: Sign | None) -> None:
        """Leaves a finding to the rest of the crawl. At the crawl's end, other pages have explained it."""
        if sign is Sign.LASTING:
            self._scope.let_be(finding.query.chain)
        else:
            self._scope.leave_undecided(finding.query.chain)
        if finding.suggestion:
            self._scope.take_for_a_state(finding.query.chain)
        self.diagnoses.add(Diagnosis.ABSENT)

    def apply_to_fields(self, names: Sequence[str], findings: Sequence[Finding], causes: Mapping[str, Cause]) -> None:
        """Excuses or escalates the fields that new items lack. `causes` are for those that no traced query feeds."""
        is_all_explained = bool(self.healed) or any(told.diagnosis != Diagnosis.ERROR for told in self.escalated)
        for name in names:
            fill = self._profile.fills.all[name]
            diagnosis, evidence = causes.get(name, (Diagnosis.UNKNOWN, ""))
            own = [diagnosis, *(finding.diagnosis for finding in findings if name in finding.query.fields)]
            was_usual = fill.filled > fill.items * _ALWAYS and fill.run.misses >= _CLEARLY_MISSING
            if not is_all_explained and self._scope.makes_nothing_of_its_values(name):
                diagnosis = Diagnosis.LAYOUT
                evidence = f"its query finds values, but the spider has left it blank {fill.run.misses} times in a row"
            elif is_all_explained or Diagnosis.ABSENT in own or self._scope.waits_for(name):
                self._scope.excuse_a_field(name)
                continue
            if not evidence and (not fill.filled or was_usual):
                evidence = f"it was missing {fill.run.misses} times in a row, and no known value shows where it is"
            if evidence:
                self.escalate(FieldReport(name, diagnosis, evidence))
                self._scope.give_up_fields([name])

    def escalate(self, broken: FieldReport) -> None:
        self.diagnoses.add(Diagnosis(broken.diagnosis))
        self.escalated.append(broken)
        self._scope.note_an_escalation(self._incident_id, broken.diagnosis)

    def name_a_move(self, move: str) -> None:
        """Adds a redirect to what is escalated. It is the cause, unless known values show that the markup is."""
        vague = (Diagnosis.GONE, Diagnosis.UNKNOWN)
        self.diagnoses -= {broken.diagnosis for broken in self.escalated if broken.diagnosis in vague}
        for at, broken in enumerate(self.escalated):
            diagnosis = Diagnosis.MOVED if broken.diagnosis in vague else Diagnosis(broken.diagnosis)
            self.escalated[at] = replace(broken, diagnosis=diagnosis, evidence=f"{move}; {broken.evidence}")
            self.diagnoses.add(diagnosis)

    def put_in_force(self, finding: Finding, replaces: bool) -> None:
        chain = finding.query.chain
        was_overruled = bool(self._profile.records_of(chain, "rejected")) or chain in self._scope.taken_for_states
        is_in_force_elsewhere = any(e.status == "active" and e.repair == finding.repair for e in self.news.repairs)
        if (self._needs_approval or was_overruled) and not is_in_force_elsewhere:
            evidence = f"a repair is proved ({finding.evidence}), and waits for approval"
            self.give_up(replace(finding, evidence=evidence))
            return
        if replaces:
            self._roll_back(chain)
        record = self._record(finding, "active")
        self._scope.note_a_repair(chain)
        self.healed.append(FieldReport.of(finding, self._profile.queries, record.id))

    def give_up(self, finding: Finding) -> None:
        """Escalates a query. A repair or a suggestion in the finding is stored for a person to approve."""
        profile, chain = self._profile, finding.query.chain
        if finding.task and (finding.misreading or (finding.repair and finding.repair.overrides)):
            self._scope.give_up(chain, finding.misreading or Misreading(frozenset(wrong_places(finding.task))))
            self._roll_back(chain)
        else:
            self._scope.give_up(chain)
        turned_down = [record.repair.recipe for record in profile.records_of(chain, "rejected")]
        if (suggestion := finding.suggestion) and suggestion.repair.recipe not in turned_down:
            evidence = f"{finding.evidence}; a repair is suggested, unproved: {suggestion.reason}"
            finding = replace(finding, repair=suggestion.repair, proposer=suggestion.proposer, evidence=evidence)
        if not finding.repair and (waiting := profile.records_of(chain, "suggested")):
            finding = replace(finding, repair=waiting[0].repair, proposer=waiting[0].proposer)
        repair_id = self._record(finding, "suggested").id if finding.repair else ""
        self.escalate(FieldReport.of(finding, profile.queries, repair_id))

    def _record(self, finding: Finding, status: Status) -> RepairRecord:
        profile, query, repair = self._profile, finding.query, finding.repair
        assert repair
        for earlier in profile.records_of(query.chain, "suggested", "proved"):
            if (earlier.repair.recipe, earlier.status) == (repair.recipe, status):
                earlier.repair, earlier.incident = repair, self._incident_id
                return earlier  # so that the id in last night's escalation still works
            profile.move_record(earlier, "retired")
        record = RepairRecord(new_id(), repair, finding.evidence, time.time(), status)
        record.field, record.where = query.name, where(query, profile.queries)
        record.proposer, record.incident = finding.proposer, self._incident_id
        origin = origin_of(query, profile.queries)
        record.source_line = linecache.getline(origin.file, origin.line).strip()
        for theirs in self.news.repairs:
            if (theirs.repair.chain, theirs.repair.recipe, theirs.status) == (query.chain, repair.recipe, status):
                record = replace(theirs, repair=repair, served=0, doubted=0)
        profile.put_record(record)
        return record

    def _roll_back(self, chain: Chain) -> None:
        for record in self._profile.records_of(chain, "active")[-1:]:
            self._profile.move_record(record, "rolled back")
            self.rolled_back.append(record)

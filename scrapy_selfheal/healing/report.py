"""A report is the record of an incident, which the log, the store, signals and notifications all share."""

from __future__ import annotations

import os
import uuid
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ..queries.page import is_element
from ..queries.query import Chain, Origin, Query, spell
from .journal import Entry, Journal
from .outcome import Attempt, Finding, Sample, samples_of
from .secrets import Secrets
from .views import pruned, surroundings

_TO_TELL_IT_BY = 60  # characters of an element's markup

PAGES = "the pages"  # these stand among the fields, for a problem that is no one field's
START = "the start"
OUTPUT = "the output"
WENT_OUT = "the earlier items"  # where a heal came too late for some pages


def new_id() -> str:
    return uuid.uuid4().hex[:12]


def origin_of(query: Query, queries: Mapping[Chain, Query]) -> Origin:
    """That of the last step that selects, not of one that only reads text."""
    chain = query.chain
    while len(chain) > 1 and chain[-1].only_reads and not chain[-1].per_row and chain[:-1] in queries:
        chain = chain[:-1]
    return queries.get(chain, query).origin


def where(query: Query, queries: Mapping[Chain, Query]) -> str:
    origin = origin_of(query, queries)
    return source_place(origin.file, origin.line)


def source_place(file: str, line: int) -> str:
    file = file.rpartition(f".egg{os.sep}")[2].removeprefix(f"{os.getcwd()}{os.sep}")  # noqa: PTH109
    return f"{file}:{line}" if line else file


@dataclass(frozen=True)
class FieldReport:
    """A field report says what happened to one field that was healed or escalated."""

    name: str
    diagnosis: str
    evidence: str
    where: str = ""
    old: str = ""
    new: str | None = None  # the repair; in an escalation, one that waits for approval
    attempts: list[Attempt] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    proposer: str = ""
    repair_id: str = ""
    markup_before: str = ""
    markup_after: str = ""
    element_before: str = ""  # how the element that holds the value begins, in that markup
    element_after: str = ""

    @classmethod
    def of(cls, finding: Finding, queries: Mapping[Chain, Query], repair_id: str = "") -> FieldReport:
        query, repair, task = finding.query, finding.repair, finding.task
        before = surroundings(task.past.element) if task and task.past.element is not None else ""
        found = (
            [n for e in task.broken[:1] for n in repair.recipe.select(e.scope, e.document)] if task and repair else []
        )
        return cls(
            query.name,
            finding.diagnosis,
            finding.evidence,
            where(query, queries),
            spell(query.chain),
            str(repair.recipe) if repair else None,
            finding.attempts,
            samples_of(task.broken, task, repair) if task and repair else finding.samples,
            finding.proposer if repair else "",
            repair_id,
            before,
            surroundings(found[0]) if found and is_element(found[0]) else "",
            pruned(task.past.element)[:_TO_TELL_IT_BY] if task and before else "",
            pruned(found[0])[:_TO_TELL_IT_BY] if found and is_element(found[0]) else "",
        )

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> FieldReport:
        attempts, samples = [Attempt(**a) for a in data["attempts"]], [Sample(**s) for s in data["samples"]]
        return replace(cls(**data), attempts=attempts, samples=samples)

    @property
    def as_an_escalation(self) -> str:
        opening = "Approval needed for" if self.new else "Could not heal" if self.old else "A problem with"
        return f"{opening} {self.title}, diagnosis {self.diagnosis}: {self.evidence}"

    @property
    def title(self) -> str:
        return f"{self.name} ({self.where})" if self.where else self.name


@dataclass(frozen=True)
class Report:
    """A report says what one incident healed, and what it left to a person."""

    spider: str
    callback: str
    site: str
    time: float
    healed: list[FieldReport]
    escalated: list[FieldReport]
    urls: list[str]  # of the suspect pages
    pages_held: int = 0
    requests: int = 0
    paused_seconds: float = 0
    journal: Journal = field(default_factory=Journal)
    delivered: list[str] = field(default_factory=list)  # URLs whose items went out before the break could be known
    id: str = field(default_factory=new_id)
    toll: str = ""  # a sentence on how many items went out, and what they lack

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Report:
        healed, escalated = ([*map(FieldReport.from_data, data[name])] for name in ("healed", "escalated"))
        journal = replace(Journal(**data["journal"]), entries=[Entry(**entry) for entry in data["journal"]["entries"]])
        return replace(cls(**data), healed=healed, escalated=escalated, journal=journal)

    def without(self, secrets: Secrets) -> Report:
        return self.from_data(secrets.hide_in(asdict(self)))

    def __str__(self) -> str:
        lines = [f"Healed {f.title}: {f.old} is now {f.new}; {f.evidence}" for f in self.healed]
        lines += [f.as_an_escalation for f in self.escalated]
        return "\n".join(lines + [self.toll] * bool(self.toll))

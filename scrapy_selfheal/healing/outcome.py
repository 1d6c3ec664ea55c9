"""What an incident found."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..detect.diagnosis import Diagnosis
from ..evidence.task import Task
from ..queries.query import Query
from ..queries.repair import Repair


@dataclass(frozen=True)
class Attempt:
    proposer: str
    recipe: str
    reason: str


@dataclass(frozen=True)
class Sample:
    url: str
    known: list[str]
    found: list[str]


@dataclass
class Finding:
    """Of one query."""

    query: Query
    diagnosis: Diagnosis
    repair: Repair | None = None
    evidence: str = ""  # for the repair, or for the diagnosis
    attempts: list[Attempt] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    proved_wrong: bool = False  # what the query gives is not the field
    proposer: str = "search"
    task: Task | None = field(default=None, repr=False)

    @property
    def needs_a_person(self) -> bool:
        return self.repair is None and self.diagnosis not in (Diagnosis.ABSENT, Diagnosis.UNKNOWN)

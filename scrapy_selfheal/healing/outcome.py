"""What an incident found."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from ..detect.diagnosis import Diagnosis
from ..evidence.task import Example, Task
from ..queries.query import Query
from ..queries.repair import Repair
from .views import shorten


@dataclass(frozen=True)
class Attempt:
    proposer: str
    recipe: str
    reason: str


@dataclass(frozen=True)
class Sample:
    url: str
    known: list[str]
    found: list[str]  # by the old query
    repaired: list[str] = field(default_factory=list)


def samples_of(examples: list[Example], repaired: Callable[[Example], list[str]] = lambda _: []) -> list[Sample]:
    def shown(example: Example, values: list[str]) -> list[str]:
        return [f"{len(values)} rows"] if example.rows else [shorten(value, 300) for value in values[:5]]

    return [Sample(e.url, shown(e, e.known), shown(e, e.current), shown(e, repaired(e))) for e in examples[:5]]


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

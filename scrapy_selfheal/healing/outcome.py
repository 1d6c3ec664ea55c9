"""This module holds what an incident found."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..detect.diagnosis import Diagnosis
from ..detect.in_place import Misreading
from ..evidence.task import Example, PageOrRow, Task
from ..queries.nodes import values_of
from ..queries.query import Query
from ..queries.repair import Repair
from .views import shorten


@dataclass(frozen=True)
class Attempt:
    """An attempt is a recipe that the gate did not approve, with the reason."""

    proposer: str
    recipe: str
    reason: str


@dataclass(frozen=True)
class Sample:
    """A sample shows one page's known values, beside what the query and its repair give there."""

    url: str
    known: list[str]
    found: list[str]  # by the old query
    repaired: list[str] = field(default_factory=list)


def samples_of(examples: Sequence[Example], task: Task | None = None, repair: Repair | None = None) -> list[Sample]:
    """Returns a few known values beside what is found now. With a repair, a few held pages show what it delivers."""
    is_rows = bool(task and task.query.is_rows) or any(example.rows for example in examples)

    def shown(values: list[str]) -> list[str]:
        return [f"{len(values)} rows"] if is_rows else [shorten(value, 300) for value in values[:5]]

    def repaired(spot: PageOrRow) -> list[str]:
        return shown(values_of(repair.run(spot.scope, spot.document).nodes, repair.links)) if repair else []

    samples = [Sample(e.url, shown(e.known), shown(e.current), repaired(e)) for e in examples[:5]]
    held = [spot for spot in task.held if task.acts_on(spot)][:3] if task and repair else []
    return samples + [Sample(spot.url, [], shown(spot.current), repaired(spot)) for spot in held]


@dataclass(frozen=True)
class Suggestion:
    """A suggestion is a repair that passed every veto but lacks proof, so a person must approve it."""

    repair: Repair
    reason: str  # why it is not proved
    proposer: str = "search"


@dataclass
class Finding:
    """A finding is what an incident found out about one query."""

    query: Query
    diagnosis: Diagnosis
    repair: Repair | None = None
    evidence: str = ""  # for the repair, or for the diagnosis
    attempts: list[Attempt] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    misreading: Misreading | None = None  # if what the query gives is proved not to be the field
    proposer: str = "search"
    task: Task | None = field(default=None, repr=False)
    suggestion: Suggestion | None = None
    # Where a value has only left its known pages, as when all of them sell out: when one last had it.
    last_seen: float | None = None

    @property
    def needs_a_person(self) -> bool:
        return self.repair is None and self.diagnosis not in (Diagnosis.ABSENT, Diagnosis.UNKNOWN)

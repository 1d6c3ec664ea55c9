"""A repair in force, and its record since it was approved."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from ..queries.repair import Repair

GATE = 2  # the version of the rules of proof; a repair that an earlier one approved is judged again
PROBATION_PAGES = 50
# "suggested" waits for a person, "proved" for the next crawl's gate; "rejected" is a person's no.
Status = Literal["active", "suggested", "proved", "rolled back", "rejected", "retired"]


@dataclass(eq=False)
class InForce:
    id: str
    repair: Repair
    evidence: str
    approved: float
    status: Status = "active"
    served: int = 0  # pages
    doubted: int = 0
    field: str = ""
    where: str = ""
    source_line: str = ""  # its text when the repair was proved
    proposer: str = "search"
    incident: str = ""
    gate: int = GATE
    stored_status: Status | None = None

    @property
    def on_probation(self) -> bool:
        return self.status == "active" and self.served < PROBATION_PAGES

    @property
    def has_failed(self) -> bool:
        """Whether it was in doubt on as many pages as it served."""
        return self.on_probation and self.doubted >= max(3, self.served)

    def note_page(self, in_doubt: bool) -> None:
        self.doubted += in_doubt
        self.served += not in_doubt

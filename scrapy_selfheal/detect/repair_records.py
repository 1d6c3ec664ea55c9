"""A repair's record holds its status, its evidence, and how it has done since it was approved."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from ..queries.repair import Repair

GATE = 2  # the version of the rules of proof; a repair that an earlier one approved is judged again
PROBATION_PAGES = 50
# "suggested" waits for a person, "proved" for the next crawl's gate; "rejected" is a person's no.
Status = Literal["active", "suggested", "proved", "rolled back", "rejected", "retired"]
# The statuses that each may change to. The others are final.
MOVES: dict[Status, tuple[Status, ...]] = {
    "active": ("rolled back", "rejected", "retired", "suggested"),
    "suggested": ("active", "rejected", "retired"),
    "proved": ("active", "rejected", "retired"),
}
LIVE = tuple(MOVES)


@dataclass(eq=False)
class RepairRecord:
    """A repair record is a repair as the store keeps it, whether it is in force, waits or has ended."""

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
        """This tells whether it was in doubt on as many pages as it served."""
        return self.on_probation and self.doubted >= max(3, self.served)

    def move_to(self, status: Status) -> None:
        if status not in MOVES.get(self.status, ()):
            raise ValueError(f"a repair that is {self.status} can't become {status}")
        self.status = status

    def note_page(self, in_doubt: bool) -> None:
        self.doubted += in_doubt
        self.served += not in_doubt

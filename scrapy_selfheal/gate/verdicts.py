"""What the gate can say of a proposal."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..evidence.task import Proposal


class Rejected(Exception):
    """The reason names no value or address, since some examples are kept from the proposer."""

    def __init__(self, reason: str, progress: int = 0) -> None:
        super().__init__(reason)
        self.progress = progress  # how many checks it passed first


@dataclass(frozen=True, eq=False)
class Proof:
    proposal: Proposal
    penalty: float  # for evidence that is good but not perfect
    evidence: str
    held: list[list[str]] = field(default_factory=list)  # its values on each held spot

    @property
    def cost(self) -> float:
        return self.proposal.cost + self.penalty

"""A verdict is what the gate says of one recipe: it is proved, it may be suggested, or it is refused."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from ..evidence.task import Proposal, Task
from . import proofs
from .candidate import Candidate
from .vetoes import VETOES, first_veto


@dataclass(frozen=True, eq=False)
class Verdict:
    """A verdict holds a proposal, and the reason why it is not proved if there is one."""

    proposal: Proposal
    candidate: Candidate
    reason: str = ""  # why it is not proved
    is_refused: bool = False
    rule: int = 0  # the rule of proof that the reason rests on
    progress: int = 0  # how many vetoes it passed

    @property
    def is_proved(self) -> bool:
        return not self.reason

    @property
    def is_exact(self) -> bool:
        return all(self.candidate.score(example) == 1 for example in self.candidate.agreeing)

    @property
    def evidence(self) -> str:
        return proofs.known_values(self.candidate).sentence

    @cached_property
    def penalty(self) -> float:
        return proofs.penalty(self.candidate)

    @property
    def cost(self) -> float:
        return self.proposal.cost + self.penalty

    @cached_property
    def held(self) -> list[list[str]]:
        """Its values on each held spot."""
        candidate = self.candidate
        if candidate.query.is_rows:
            return [[f"{len(rows)} rows"] * bool(rows) for rows in candidate.held]
        return [found[:1] for found in candidate.held] if candidate.task.single else candidate.held


def judge(task: Task, proposal: Proposal) -> Verdict:
    candidate = Candidate(task, proposal.recipe)
    if veto := first_veto(candidate):
        return Verdict(proposal, candidate, veto.reason, veto.is_final, veto.rule, VETOES.index(veto))
    return Verdict(proposal, candidate, proofs.shortcoming(candidate), progress=len(VETOES))

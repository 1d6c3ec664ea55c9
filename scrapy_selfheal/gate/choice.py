"""Picks among the proposals that the evidence allows, or abstains."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from ..evidence.task import Proposal, Task
from ..queries.page import Element, is_element, text_of
from ..queries.repair import Repair, alike
from .rows import judge_rows
from .values import judge_values
from .verdicts import Proof, Rejected

_MOST_JUDGED = 400
_MOST_PROOFS = 10
_WORTH_A_LOOK = 1.5  # how much costlier than the best proof a proposal may be
_AS_GOOD = 0.6
_SECOND_SOURCE = 0.7


@dataclass
class Decision:
    repair: Repair | None = None
    evidence: str = ""
    rejections: list[tuple[Proposal, Rejected]] = field(default_factory=list)


def judge(task: Task, proposal: Proposal) -> Proof:
    return (judge_rows if task.query.is_rows else judge_values)(task, proposal)


def decide(task: Task, proposals: Iterable[Proposal], checkpoint: Callable[[], None]) -> Decision:
    """`proposals` come cheapest first. `checkpoint` raises when the time is up."""
    decision = Decision()
    proofs: list[Proof] = []
    for judged, proposal in enumerate(proposals):
        checkpoint()
        cheapest = min((proof.cost for proof in proofs), default=float("inf"))
        has_enough = len(proofs) >= _MOST_PROOFS and proposal.cost >= cheapest
        if judged == _MOST_JUDGED or has_enough or proposal.cost > cheapest + _WORTH_A_LOOK:
            break
        try:
            proofs.append(judge(task, proposal))
        except Rejected as rejection:
            decision.rejections.append((proposal, rejection))
    if not proofs:
        return decision
    standing = sorted(((_standing(proof, proofs), at) for at, proof in enumerate(proofs)))
    best = proofs[standing[0][1]]
    rivals = [proofs[at] for cost, at in standing[1:] if cost - standing[0][0] <= _AS_GOOD]
    for rival in rivals:
        if _part(best, rival):
            reason = f"the equally good {rival.proposal.recipe} gives another value on a held page"
            decision.rejections.append((best.proposal, Rejected(reason, 6)))
            return decision
    decision.evidence = best.evidence
    decision.repair = Repair(
        task.query.chain,
        best.proposal.recipe,
        overrides=task.overrides,
        single=task.single,
        links=task.links,
        kind=None if task.query.is_rows else task.baseline.kind,
        rivals=() if task.query.is_rows else tuple(rival.proposal.recipe for rival in rivals[:3]),
    )
    return decision


def _part(one: Proof, other: Proof) -> bool:
    pairs = zip(one.held, other.held, strict=True)
    return any(ours and theirs and not _same(ours, theirs) for ours, theirs in pairs)


def _same(ours: list[str], theirs: list[str]) -> bool:
    return alike(list(dict.fromkeys(ours)), list(dict.fromkeys(theirs)))


def _standing(proof: Proof, proofs: list[Proof]) -> float:
    """The proof's cost, less a little for each other place on the pages that says the same."""
    if not any(proof.held):
        return proof.cost
    sources = {_source(other) for other in proofs if any(other.held) and not _part(proof, other)}
    return proof.cost - _SECOND_SOURCE * min(2, len(sources) - 1)


def _source(proof: Proof) -> object:
    """One name for all the elements that wrap the same text."""
    place: Element = proof.place
    if not is_element(place):
        return "json"
    while (parent := place.getparent()) is not None and text_of(place) and text_of(parent) == text_of(place):
        place = parent
    return place

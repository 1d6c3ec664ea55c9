"""Picks among the proposals that the evidence allows, or abstains."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice

from ..evidence.task import Proposal, Task
from ..queries.recipe import Recipe
from ..queries.repair import Repair, alike
from .rows import judge_rows
from .values import judge_values
from .verdicts import Proof, Rejected

_MOST_JUDGED = 300
_PROOFS_OF_A_SOURCE = 6
_MOST_SOURCES = 5
_WORTH_A_LOOK = 1.5  # how much costlier than the best proof a proposal may be
_WORTH_A_LOOK_ON_THIN_EVIDENCE = 4.0
_AS_GOOD = 0.6
_CLEAR_LEAD = 1.25  # the support that a value needs, as a multiple of any other's
_MEANINGLESS = 5.0  # the cost above which no name in a recipe says what it reads
_WORTH_TO_LAST = 5.0
_MOST_STURDY = 12


@dataclass
class Decision:
    repair: Repair | None = None
    evidence: str = ""
    rejections: list[tuple[Proposal, Rejected]] = field(default_factory=list)
    witnesses: list[Proof] = field(default_factory=list)  # the best proof, and the rival that it couldn't beat


def judge(task: Task, proposal: Proposal) -> Proof:
    return (judge_rows if task.query.is_rows else judge_values)(task, proposal)


def decide(task: Task, proposals: Sequence[Proposal], checkpoint: Callable[[], None]) -> Decision:
    """`proposals` come cheapest first. `checkpoint` raises when the time is up."""
    decision = Decision()
    by_source, unjudged = _prove(task, proposals, decision, checkpoint)
    if not by_source:
        return decision
    proofs = sorted(chain(*by_source.values()), key=lambda proof: proof.cost)
    voices = [min(same, key=lambda proof: proof.cost) for same in by_source.values()]
    support = {voice: _support(voice, voices) for voice in voices}
    leader = max(voices, key=lambda voice: (support[voice], -voice.cost))
    best = min((voice for voice in voices if not part_ways(voice, leader)), key=lambda voice: voice.cost)
    if task.baseline.kind == "url":  # of one picture's sizes, the one that most places name
        agreed = [voice for voice in voices if not part_ways(voice, leader)]
        best = max(
            agreed, key=lambda voice: (_support(voice, [v for v in agreed if v.held == voice.held]), -voice.cost)
        )
    equals = [proof for proof in proofs if proof is not best and proof.cost <= best.cost + _AS_GOOD]
    opposed = [voice for voice in voices if support[voice] * _CLEAR_LEAD > support[leader]]
    opposed += [proof for proof in equals if proof.proposal.source == best.proposal.source]
    decision.witnesses = [best]
    if rival := next((proof for proof in opposed if part_ways(best, proof)), None):
        decision.witnesses.append(rival)
        reason = f"the equally good {rival.proposal.recipe} gives another value on a held page"
        decision.rejections.append((best.proposal, Rejected(reason, 6)))
        return decision
    if (
        len(task.broken) == 1
        and len(voices) == 1
        and not task.single
        and best.proposal.cost > _MEANINGLESS
        and task.held
    ):
        reason = "one known page is too little for a list that only styling or position marks out"
        decision.rejections.append((best.proposal, Rejected(reason, 6)))
        return decision
    rivals = [proof for proof in equals if not part_ways(best, proof)]
    if best.proposal.fragile and (sturdy := _sturdy_equal(task, best, proofs, unjudged)):
        best, rivals = sturdy, [best]
    decision.evidence = best.evidence
    decision.repair = repair_from(task, best.proposal.recipe, [rival.proposal.recipe for rival in rivals[:3]])
    return decision


def repair_from(task: Task, recipe: Recipe, rivals: Sequence[Recipe] = ()) -> Repair:
    return Repair(
        task.query.chain,
        recipe,
        overrides=task.overrides,
        single=task.single,
        links=task.links,
        kind=None if task.query.is_rows else task.baseline.kind,
        is_a_price=task.is_a_price,
        json_type=task.query.json_type,
        rivals=() if task.query.is_rows else tuple(rivals),
    )


def _prove(
    task: Task, proposals: Sequence[Proposal], decision: Decision, checkpoint: Callable[[], None]
) -> tuple[dict[str, list[Proof]], list[Proposal]]:
    """Judges only those that could win, or could speak against the winner."""
    by_source: defaultdict[str, list[Proof]] = defaultdict(list)
    unjudged = []
    is_thin = len(task.broken) < 3 and bool(task.held)
    margin = _WORTH_A_LOOK_ON_THIN_EVIDENCE if is_thin else _WORTH_A_LOOK
    cheapest, judged = math.inf, 0
    for proposal in proposals:
        same = by_source.get(proposal.source, ())
        best_here = min((proof.cost for proof in same), default=math.inf)
        is_outdone = proposal.cost > best_here + _AS_GOOD or (
            len(same) >= _PROOFS_OF_A_SOURCE and proposal.cost > best_here - 1
        )
        is_one_too_many = len(by_source) >= _MOST_SOURCES and proposal.cost >= cheapest
        if is_outdone or is_one_too_many or judged == _MOST_JUDGED or proposal.cost > cheapest + margin:
            unjudged.append(proposal)
            continue
        checkpoint()
        judged += 1
        try:
            proof = judge(task, proposal)
        except Rejected as rejection:
            decision.rejections.append((proposal, rejection))
        else:
            by_source[proposal.source].append(proof)
            cheapest = min(cheapest, proof.cost)
    return by_source, unjudged


def _support(proof: Proof, voices: list[Proof]) -> float:
    """The weight of the independent places on the page that say what this one says."""
    return sum(
        math.exp(-voice.cost / 2)
        for voice in voices
        if voice is proof or (any(voice.held) and not part_ways(proof, voice))
    )


def part_ways(one: Proof, other: Proof) -> bool:
    pairs = zip(one.held, other.held, strict=True)
    return any(ours and theirs and ours != theirs and not alike(ours, theirs) for ours, theirs in pairs)


def _sturdy_equal(task: Task, best: Proof, proofs: list[Proof], unjudged: Sequence[Proposal]) -> Proof | None:
    """A recipe without generated names that reads the same element and gives the same on every page at hand."""

    def could_stand_in(proposal: Proposal) -> bool:
        is_affordable = proposal.cost < best.proposal.cost + _WORTH_TO_LAST
        return is_affordable and not proposal.fragile and proposal.source == best.proposal.source

    def further() -> Iterator[Proof]:
        for proposal in islice(filter(could_stand_in, unjudged), _MOST_STURDY):
            with suppress(Rejected):
                yield judge(task, proposal)

    equal = (proof for proof in chain(proofs, further()) if proof.held == best.held and proof.penalty <= best.penalty)
    return next((proof for proof in equal if could_stand_in(proof.proposal)), None)

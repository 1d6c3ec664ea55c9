"""This module picks among the proposals that the evidence allows, or abstains."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice

from ..evidence.task import Proposal, Task
from ..queries.page import Element
from ..queries.repair import Repair
from ..values.compare import alike
from ..values.text import kind_of
from . import weights
from .proofs import ALONE, is_named
from .repairs import repair_from
from .verdicts import Verdict, judge

RIVALLED = "another recipe fits the known values as well, and gives another value on a held page"


@dataclass
class Decision:
    """A decision is the repair that the gate approved for a task, or why it approved none."""

    repair: Repair | None = None
    evidence: str = ""
    unproved: list[Verdict] = field(default_factory=list)
    witnesses: list[Verdict] = field(default_factory=list)  # the best proof, and the rival that it couldn't beat

    @property
    def suggestion(self) -> Verdict | None:
        """The best of those that passed every veto but lack proof."""
        passed = (verdict for verdict in self.unproved if not verdict.is_refused)
        return min(passed, key=lambda verdict: (verdict.reason != RIVALLED, verdict.cost), default=None)


def decide(task: Task, proposals: Sequence[Proposal], checkpoint: Callable[[], None]) -> Decision:
    """Decides among proposals that come cheapest first. `checkpoint` raises when the time is up."""
    decision = Decision()
    by_source, unjudged = _prove(task, proposals, decision, checkpoint)
    if not by_source:
        return decision
    proofs = sorted(chain(*by_source.values()), key=lambda proof: proof.cost)
    voices = [min(same, key=lambda proof: proof.cost) for same in by_source.values()]
    support = {voice: _support(voice, voices) for voice in voices}
    leader = max(voices, key=lambda voice: (support[voice], -voice.cost))
    agreed = [voice for voice in voices if not part_ways(voice, leader)]
    backed = [voice for voice in agreed if voice.is_proved or _is_borne_out(voice, agreed)]
    if not backed:
        decision.unproved += agreed
        decision.witnesses = [leader]
        return decision
    best = min(backed, key=lambda voice: voice.cost)
    if task.baseline.kind == "url":  # of one picture's sizes, the one that most places name
        best = max(
            backed, key=lambda voice: (_support(voice, [v for v in agreed if v.held == voice.held]), -voice.cost)
        )
    equals = [p for p in proofs if p.proposal is not best.proposal and p.cost <= best.cost + weights.AS_GOOD]
    equals = [proof for proof in equals if proof.is_exact >= best.is_exact]
    is_thin = len(task.broken) < weights.FEW_PAGES  # two fields are often equal on one page, and not on the next
    opposed = [v for v in voices if support[v] * weights.CLEAR_LEAD > support[leader] or (is_thin and v.is_proved)]
    opposed += [proof for proof in equals if proof.proposal.source == best.proposal.source]
    ties = [voice for voice in voices if voice is not best and _is_tied(best, voice)]
    best = replace(best, reason="")
    decision.witnesses = [best]
    parting = (proof for proof in (*opposed, *ties) if part_ways(best, proof))
    if rival := next((proof for proof in parting if not _is_the_heir(best, proof)), None):
        decision.witnesses.append(rival)
        decision.unproved.append(replace(best, reason=RIVALLED))
        return decision
    rivals = [proof for proof in dict.fromkeys(ties + equals) if not part_ways(best, proof)]
    if best.proposal.fragile and (sturdy := _sturdy_equal(task, best, proofs, unjudged)):
        best, rivals = sturdy, [best, *ties]
    decision.evidence = best.evidence
    decision.repair = repair_from(best.candidate, [rival.proposal.recipe for rival in rivals[: weights.MOST_RIVALS]])
    return decision


def decide_on_offer(task: Task, proposal: Proposal, witnesses: Sequence[Verdict]) -> Decision:
    """Decides on a recipe from a model or a person. `witnesses` are the search's best proofs."""
    verdict = judge(task, proposal)
    others = (
        [witness for witness in witnesses if _places(witness) != _places(verdict)] if verdict.reason == ALONE else []
    )
    if _is_borne_out(verdict, others) or (
        verdict.reason == ALONE and any(w.proposal.recipe == proposal.recipe and w.is_proved for w in witnesses)
    ):
        verdict = replace(verdict, reason="")
    if verdict.is_proved and any(part_ways(verdict, witness) for witness in witnesses):
        verdict = replace(verdict, reason=RIVALLED, is_refused=len(witnesses) == 1)
    if not verdict.is_proved:
        return Decision(unproved=[verdict])
    ties = [other for other in witnesses if other.proposal.recipe != proposal.recipe and _is_tied(verdict, other)]
    return Decision(repair_from(verdict.candidate, [tie.proposal.recipe for tie in ties]), verdict.evidence)


def _is_borne_out(verdict: Verdict, voices: Sequence[Verdict]) -> bool:
    """Returns whether another place gives what it gives on a held page, which no one knew the value of."""
    known = [example.known for example in verdict.candidate.agreeing]
    return any(
        ours and alike(ours, theirs) and ours not in known
        for other in voices
        if other is not verdict and not part_ways(verdict, other)
        for ours, theirs in zip(verdict.held, other.held, strict=True)
    )


def _places(verdict: Verdict) -> list[Element]:
    return verdict.candidate.places(verdict.candidate.agreeing[0])


def _is_the_heir(best: Verdict, rival: Verdict) -> bool:
    """Returns whether the best reads what the old element has become, and the rival only a mention of the value.

    That is an element with the old one's tags and neighbours. A main heading is not, as a redesign may reword it.
    """
    task, example, ours, theirs = best.candidate.task, best.candidate.task.broken[0], _places(best), _places(rival)
    old = task.past.element
    if old is None or not ours or not task.single or task.is_circular or kind_of(example.known[0]) != "text":
        return False
    if any(
        ours[0] is place or ours[0] in place.iterancestors() or place in ours[0].iterancestors() for place in theirs
    ):
        return False
    likeness, other = (
        max(map(task.past.likeness, p), default=0)
        for p in (best.candidate.places(example), rival.candidate.places(example))
    )
    return likeness >= weights.THE_SAME_ELEMENT and other < weights.SAME_PLACE / 2


def _is_tied(best: Verdict, other: Verdict) -> bool:
    """Returns whether two places show short values that may only coincide, and no name says which is the field."""
    task, recipe = best.candidate.task, other.proposal.recipe
    is_shown = recipe.read[0] != "@" and not recipe.source and all(place.tag != "title" for place in _places(other))
    may_be_either = kind_of(task.broken[0].known[0]) == "number" or is_named(other.candidate) >= is_named(
        best.candidate
    )
    return task.is_short and task.single and is_shown and may_be_either


def _prove(
    task: Task, proposals: Sequence[Proposal], decision: Decision, checkpoint: Callable[[], None]
) -> tuple[dict[str, list[Verdict]], list[Proposal]]:
    """Judges only those that could win, or could speak against the winner."""
    by_source: defaultdict[str, list[Verdict]] = defaultdict(list)
    unjudged = []
    is_thin = task.is_short or (len(task.broken) < weights.FEW_PAGES and bool(task.held))
    margin = weights.WORTH_A_LOOK_ON_THIN_EVIDENCE if is_thin else weights.WORTH_A_LOOK
    if task.is_short and task.single and all(e.times_shown(e.known[0]) > 1 for e in task.broken[: weights.SAMPLE]):
        margin = weights.WORTH_A_LOOK_FOR_A_TWIN
    cheapest, judged = math.inf, 0
    for proposal in proposals:
        same = by_source.get(proposal.source, ())
        best_here = min((proof.cost for proof in same), default=math.inf)
        is_outdone = proposal.cost > best_here + weights.AS_GOOD or (
            len(same) >= weights.PROOFS_OF_A_SOURCE and proposal.cost > best_here - 1
        )
        is_one_too_many = len(by_source) >= weights.MOST_SOURCES and proposal.cost >= cheapest
        if is_outdone or is_one_too_many or judged == weights.MOST_JUDGED or proposal.cost > cheapest + margin:
            unjudged.append(proposal)
            continue
        checkpoint()
        judged += 1
        if (verdict := judge(task, proposal)).reason in ("", ALONE):
            by_source[proposal.source].append(verdict)
            cheapest = min(cheapest, verdict.cost + weights.WORTH_A_LOOK * (not verdict.is_proved))
        else:
            decision.unproved.append(verdict)
    return by_source, unjudged


def _support(proof: Verdict, voices: list[Verdict]) -> float:
    """Returns the weight of the independent places on the page that say what this one says."""
    return sum(
        math.exp(-voice.cost / 2)
        for voice in voices
        if voice is proof or (any(voice.held) and not part_ways(proof, voice))
    )


def part_ways(one: Verdict, other: Verdict) -> bool:
    pairs = zip(one.held, other.held, strict=True)
    return any(ours and theirs and ours != theirs and not alike(ours, theirs) for ours, theirs in pairs)


def _sturdy_equal(task: Task, best: Verdict, proofs: list[Verdict], unjudged: Sequence[Proposal]) -> Verdict | None:
    """Returns a recipe without generated names that reads the same element and gives the same on every page at hand."""

    def could_stand_in(proposal: Proposal) -> bool:
        is_affordable = proposal.cost < best.proposal.cost + weights.WORTH_TO_LAST
        return is_affordable and not proposal.fragile and proposal.source == best.proposal.source

    further = (judge(task, proposal) for proposal in islice(filter(could_stand_in, unjudged), weights.MOST_STURDY))
    equal = (p for p in chain(proofs, further) if p.is_proved and p.held == best.held and p.penalty <= best.penalty)
    return next((proof for proof in equal if could_stand_in(proof.proposal)), None)

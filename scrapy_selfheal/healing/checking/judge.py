"""This module gathers the verdicts on one run of a spider."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..secrets import Secrets
from .counts import judge_count, judge_incidents
from .evidence import Evidence, Outcome, Verdict
from .fields import judge_fills, judge_kinds, judge_values
from .groups import Group, groups_of, own_texts


@dataclass
class Checked:
    """This is what `check` found: a verdict on each thing that it looks at."""

    verdicts: list[Verdict]
    pages: int
    can_tell: bool  # enough was seen for a pass to mean something
    fields: list[str]  # that the items have, filled or not
    untried: set[str]  # the incidents whose pages the spider may still ask for, and that were not run
    repairs_used: int = 0
    crawled: bool = False
    outcomes: Sequence[Outcome] = field(default=(), repr=False)
    groups: Sequence[Group] = field(default=(), repr=False)
    secrets: Secrets = field(default_factory=Secrets, repr=False)  # that its requests carried

    @property
    def failed(self) -> bool:
        return not all(verdict.passed for verdict in self.verdicts)

    @property
    def passed(self) -> bool:
        return self.can_tell and not self.failed


def judge(evidence: Evidence, outcomes: Sequence[Outcome], is_whole: bool = False) -> Checked:
    """Gives every verdict that needs no further run. `is_whole` says that a crawl ran to its end."""
    tried = {own.failed.incident for own in outcomes if own.failed and (own.has_run or own.is_gone)}
    untried = set() if is_whole else {target.incident for target in evidence.failed} - tried
    reached = {outcome.scope for outcome in outcomes if outcome.has_run and not outcome.is_repeated}
    outcomes = [own for own in outcomes if not (own.is_repeated and own.scope in reached and _is_out_of_date(own))]
    groups = groups_of(evidence, outcomes)
    verdicts = [judge_count(evidence, outcomes, groups, is_whole)]
    verdicts += [judge_fills(groups), judge_kinds(groups), judge_values(groups)]
    verdicts += [judge_incidents(evidence, outcomes, groups)] if evidence.failed else []
    ran = sum(outcome.has_run and not outcome.is_gone for outcome in outcomes)
    lost = sum(not outcome.has_run and not outcome.is_gone for outcome in outcomes)
    can_tell = ran > lost and any(group.found for group in groups)
    fields = sorted({name for outcome in outcomes for item in outcome.items for name in item})
    return Checked(verdicts, ran, can_tell, fields, untried, outcomes=outcomes, groups=groups)


def _is_out_of_date(outcome: Outcome) -> bool:
    """Returns whether a stored request says less than the spider's own: its entry has left, or its state is lost."""
    target = outcome.known or outcome.failed
    assert target
    if not outcome.is_in_place:
        return True
    if outcome.raised and any(target.page.context.get(key) for key in ("cb_kwargs", "meta")):
        return True
    texts = [text for own in own_texts(target) for text in own]
    return sum(map(outcome.wording.shows, texts)) * 2 < len(texts)

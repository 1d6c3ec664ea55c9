"""This module is `check`, which runs the spider as it is, and judges its items."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..healing.checking.evidence import Evidence
from ..healing.checking.fields import VALUES, judge_values
from ..healing.checking.groups import groups_of
from ..healing.checking.judge import Checked, judge
from ..healing.checking.reading import judge_reading
from ..healing.secrets import secrets_in_evidence
from ..queries.page import Page
from .evidence import NothingKnown, gather_evidence
from .known_pages import Progress
from .runner import Runner
from .trial import Trial

_ENOUGH = 24  # pages of each callback, in a crawl that nobody asked for


@dataclass(frozen=True)
class Plan:
    """A plan says how a spider is to be checked."""

    with_repairs: bool = True
    crawls: bool = False  # from the spider's own start, whether or not that is needed
    most_pages: int = 200  # of a crawl; with 0, the spider is never started
    is_offline: bool = False


async def check(
    runner: Runner, progress: Progress, plan: Plan, evidence: Evidence | None = None
) -> tuple[Checked, Evidence]:
    """Tries the stored requests first, as that takes fewer downloads. What they can't pass, a crawl decides."""
    evidence = evidence or await gather_evidence(runner)
    saved = _saved_pages(evidence) if plan.is_offline else None
    runner.keeps_responses, runner.may_download = True, not plan.is_offline

    async def judged(trial: Trial, in_full: bool) -> Checked:
        present = [own for own in trial.outcomes if not plan.is_offline or own.address.digest in evidence.saved]
        checked = judge(evidence, present, trial.is_whole)
        checked.repairs_used = trial.repairs_used
        requests = [[own.address for own in present if own.scope == scope] for scope in {own.scope for own in present}]
        checked.secrets = secrets_in_evidence([own.page for own in evidence.known], [], requests, runner.secrets)
        for verdict in checked.verdicts:
            if verdict.name == VALUES and verdict.doubts and checked.passed and evidence.saved and not saved:
                verdict.details += await _wrong_on_saved_pages(runner, evidence, plan, trial)
        if in_full or checked.passed:
            checked.verdicts.insert(4, await judge_reading(checked.groups, trial.rerun))
        return checked

    stored, targets = Trial(runner, evidence, progress, plan.with_repairs, saved), [*evidence.known, *evidence.failed]
    is_tried_first = not plan.most_pages or not (plan.crawls or evidence.broken or _starts_elsewhere(runner, evidence))
    if is_tried_first:
        await stored.repeat(targets)
        checked = await judged(stored, in_full=not plan.most_pages)
        in_place = {outcome.scope for outcome in checked.outcomes if outcome.is_in_place}
        agrees = not any(verdict.doubts for verdict in checked.verdicts if verdict.name == VALUES)  # or lacks a session
        is_settled = checked.passed and agrees and all(target.scope in in_place for target in evidence.known)
        if is_settled or not plan.most_pages:
            return checked, evidence
        stored.undo()
    own = Trial(runner, evidence, progress, plan.with_repairs, saved)
    await own.crawl(plan.most_pages, plan.most_pages if plan.crawls else _ENOUGH)
    if not own.why_no_start or any(outcome.status for outcome in own.outcomes):
        checked = await judged(own, in_full=True)
        checked.crawled = True
        checked.verdicts[0].details += [f"the spider's start fails: {own.why_no_start}"] * bool(own.why_no_start)
        return checked, evidence
    stored.undo()
    if not is_tried_first:
        await stored.repeat(targets)
    checked = await judged(stored, in_full=True)
    checked.can_tell = checked.can_tell and not plan.crawls
    checked.verdicts[0].doubts.append(f"the spider could not be run from its start: {own.why_no_start}")
    return checked, evidence


async def _wrong_on_saved_pages(runner: Runner, evidence: Evidence, plan: Plan, live: Trial) -> list[str]:
    """Known values that have left the site may still stand, in the new markup, on the pages that an incident saved.

    Only the fields that broke are judged there, since the others may hang on the day or on a page that was not saved.
    """
    broken = {name.partition(".")[0] for names in evidence.broken.values() for name in names}
    others = {name for target in evidence.known for item in target.page.items for name in item} - broken
    live.undo()
    trial = Trial(runner, evidence, lambda *_: None, plan.with_repairs, _saved_pages(evidence))
    runner.may_download = False
    try:
        await (
            trial.crawl(plan.most_pages, _ENOUGH, starts) if (starts := live.starts) else trial.repeat(evidence.known)
        )
    finally:
        runner.may_download = True
        trial.undo()
    present = [own for own in trial.outcomes if own.address.digest in evidence.saved]
    verdict = judge_values(groups_of(replace(evidence, ignored=[*evidence.ignored, *others]), present))
    return [f"on an incident's saved pages, {line}" for line in verdict.details]


def _starts_elsewhere(runner: Runner, evidence: Evidence) -> bool:
    """Returns whether a crawl once began at known pages, and would now begin at none."""
    starts = getattr(runner.spider, "start_urls", None)
    known = {target.page.address.url for target in evidence.known}
    was_crawled = any(target.page.values and not target.page.pinned for target in evidence.known)
    return was_crawled and isinstance(starts, list | tuple) and bool(starts) and known.isdisjoint(starts)


def _saved_pages(evidence: Evidence) -> dict[str, Page]:
    """Returns the pages since the break. A callback that has none of those is served its known ones, unjudged."""
    if not evidence.saved:
        raise NothingKnown(NothingKnown.SAVED)
    targets = (*evidence.known, *evidence.failed)
    changed = {target.scope for target in targets if target.page.address.digest in evidence.saved}
    old = [target.page for target in evidence.known if target.scope not in changed and not target.page.is_supplied]
    return {known.address.digest: known.page for known in old} | evidence.saved

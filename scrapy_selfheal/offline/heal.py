"""This module is `heal`, which repairs queries outside a crawl, and confirms that by a fresh download."""

from __future__ import annotations

import time
from dataclasses import dataclass, field, replace

from ..crawl.profiles import Profiles
from ..crawl.proposers import Proposers
from ..crawl.waiting import run_in_thread
from ..detect.diagnosis import Diagnosis
from ..detect.profile import Profile
from ..detect.signs import Sign, Signs
from ..detect.state import ScopeState
from ..healing.apply import Decisions
from ..healing.bridge import Bridge
from ..healing.checking.evidence import Evidence, Scope, Target
from ..healing.checking.judge import Checked, judge
from ..healing.heal import Healing
from ..healing.report import Report, new_id
from ..healing.secrets import secrets_in_snapshot
from ..healing.snapshot import Pair, Snapshot
from ..queries.page import Document
from ..store import golden, incidents
from ..store import profiles as stored_profiles
from ..store.cases import Case
from .evidence import NothingKnown
from .infer import Inference
from .known_pages import Progress, Revisit, of_this_run, open_profiles, revisit
from .runner import Runner
from .trial import outcome_of


@dataclass
class Healed:
    """This is what `heal` found, and whether a fresh download confirmed it."""

    reports: list[Report] = field(default_factory=list)
    briefs: list[str] = field(default_factory=list)
    confirmation: Checked | None = None
    kept: bool = False  # whether the repairs are now in force


async def heal(runner: Runner, progress: Progress, dry_run: bool) -> Healed:
    stored = await open_profiles(runner)
    profiles = [profile for profile in stored.all() if len(profile.known)]
    if not of_this_run(runner, profiles):
        raise NothingKnown(NothingKnown.OF_THIS_RUN if profiles else NothingKnown.AT_ALL)
    began, result, cases = time.time(), Healed(), {}
    revisits = await revisit(runner, profiles, progress)
    proposers = Proposers(replace(runner.options, proposers=("search",)) if dry_run else runner.options)
    for profile in profiles:
        pairs = await _pairs(runner, profile, [r for r in revisits if r.profile is profile and r.run.page])
        report, case, brief = await run_in_thread(_heal_one, stored, runner, profile, pairs, proposers)
        if report.healed or report.escalated:
            result.reports.append(report)
            result.briefs.append(brief)
            cases[report.id] = case
    if dry_run:
        return result
    if any(report.healed for report in result.reports):
        revisits = await revisit(runner, profiles, progress)
    result.confirmation = _confirm(runner, revisits)
    is_partial = any(report.escalated for report in result.reports)
    # Beside a field that can't be healed, the others are kept as long as no value is wrong.
    is_right = result.confirmation.can_tell and all(verdict.passed for verdict in result.confirmation.verdicts[2:])
    result.kept = result.confirmation.passed or (is_partial and is_right)

    def save() -> None:
        with runner.options.store.transaction() as db:  # not `Storage`, since a failure here must be an error
            spider = stored.spider_name
            stored_profiles.save(db, spider, map(stored_profiles.pack, profiles))
            for profile in profiles:
                for known in (page for page in profile.known if page.pinned):
                    golden.put(db, spider, profile.callback, profile.site, known)
            incidents.close_earlier(db, spider, began, {profile.key for profile in profiles})
            for report in result.reports:
                incidents.save(db, report, "open" if report.escalated else "healed", cases[report.id])

    if result.kept:
        await run_in_thread(save)
    return result


def _confirm(runner: Runner, revisits: list[Revisit]) -> Checked:
    known = [Target(Scope(*own.profile.key), own.known) for own in revisits]
    outcomes = [
        replace(outcome_of(target.scope, own.known.address, own.run), known=target, is_repeated=True)
        for target, own in zip(known, revisits, strict=True)
    ]
    return judge(
        Evidence(known, [], {}, {}, runner.options.identity_field, [*runner.profiles.ignored_fields]), outcomes
    )


async def _pairs(runner: Runner, profile: Profile, revisits: list[Revisit]) -> list[Pair]:
    inference, pairs = Inference(runner, profile), []
    for one in revisits:
        known, page = one.known, one.run.page
        assert page
        if known.is_supplied:
            profile.known.add_fixture(known := await inference.recover(known, page))
        pairs.append(Pair(known, Document(page)))
    return pairs


def _heal_one(
    stored: Profiles, runner: Runner, profile: Profile, pairs: list[Pair], proposers: Proposers
) -> tuple[Report, Case, str]:
    signs: Signs = {chain: Sign.TOLD for pair in pairs if pair.known.is_supplied for chain in pair.known.values}
    fixture_tests, identity = stored.fixture_tests.get(profile), runner.options.identity_field
    snapshot = Snapshot(
        profile.checked,
        profile.baselines,
        profile.repairs,
        signs,
        pairs,
        [],
        [],
        {},
        fixture_tests,
        profile.expectations,
        identity,
    )
    healing = Healing(snapshot)
    healing.examine()
    bridge = Bridge(healing)
    brief = bridge.brief()
    proposers.consult(healing, bridge, time.monotonic() + runner.options.deadline)
    decisions = Decisions(ScopeState(profile), id := new_id(), needs_approval=runner.options.mode == "approve")
    for finding in healing.findings:
        if finding.repair:
            decisions.put_in_force(finding, replaces=False)
        elif finding.diagnosis not in (Diagnosis.ABSENT, Diagnosis.UNKNOWN):
            decisions.give_up(finding)
    found = (decisions.healed, decisions.escalated, [pair.known.address.url for pair in pairs[:10]])
    report = Report(
        stored.spider_name, profile.callback, profile.site, time.time(), *found, journal=bridge.journal, id=id
    )
    report = report.without(secrets_in_snapshot(snapshot))
    return report, Case(snapshot, [], [f.repair for f in healing.findings if f.repair]), brief

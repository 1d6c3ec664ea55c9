"""`heal`: the whole loop outside a crawl, confirmed by a fresh download."""

from __future__ import annotations

import time
from dataclasses import dataclass, field, replace

from ..crawl.memory import Memory
from ..crawl.proposers import Proposers
from ..crawl.settlement import Settlement
from ..crawl.waiting import run_in_thread
from ..detect.diagnosis import Diagnosis
from ..detect.suspicion import Sign
from ..detect.watch import Signs, Watch
from ..healing.bridge import Bridge
from ..healing.heal import Healing
from ..healing.report import Report, new_id
from ..healing.secrets import Secrets
from ..healing.snapshot import Pair, Snapshot
from ..queries.page import Document
from ..store import golden, incidents
from ..store import watches as stored_watches
from ..store.cases import Case
from .check import Checked, NothingKnown, judged
from .errand import Errand
from .known import Progress, Revisit, open_memory, revisit
from .recovery import Recovery


@dataclass
class Healed:
    reports: list[Report] = field(default_factory=list)
    briefs: list[str] = field(default_factory=list)
    confirmation: Checked | None = None
    kept: bool = False  # whether the repairs are now in force


async def heal(errand: Errand, progress: Progress, dry_run: bool) -> Healed:
    memory = await open_memory(errand)
    watches = [watch for watch in memory.all_watches() if len(watch.known)]
    if not watches:
        raise NothingKnown
    began, result, cases = time.time(), Healed(), {}
    revisits = await revisit(errand, watches, progress)
    proposers = Proposers(replace(errand.options, proposers=("search",)) if dry_run else errand.options)
    for watch in watches:
        pairs = await _pairs(errand, watch, [r for r in revisits if r.watch is watch and r.trial.page])
        report, case, brief = await run_in_thread(_heal_one, memory, errand, watch, pairs, proposers)
        if report.healed or report.escalated:
            result.reports.append(report)
            result.briefs.append(brief)
            cases[report.id] = case
    if dry_run:
        return result
    if any(report.healed for report in result.reports):
        revisits = await revisit(errand, watches, progress)
    result.confirmation = judged(revisits, errand.options.identity_field, memory.ignored_fields)
    is_partial = any(report.escalated for report in result.reports)
    # Beside a field that can't be healed, the others are kept as long as no value is wrong.
    result.kept = result.confirmation.passed or (is_partial and all(v.passed for v in result.confirmation.verdicts[2:]))
    if result.kept:
        with errand.options.store.transaction() as db:
            spider = memory.spider_name
            stored_watches.save(db, spider, watches)
            for watch in watches:
                for known in (page for page in watch.known if page.pinned):
                    golden.put(db, spider, watch.callback, watch.site, known)
            incidents.close_earlier(db, spider, began, {(w.callback, w.site) for w in watches})
            for report in result.reports:
                incidents.save(db, report, "open" if report.escalated else "healed", cases[report.id])
    return result


async def _pairs(errand: Errand, watch: Watch, revisits: list[Revisit]) -> list[Pair]:
    recovery, pairs = Recovery(errand, watch), []
    for one in revisits:
        known, page = one.known, one.trial.page
        assert page
        if known.is_supplied:
            watch.known.add_fixture(known := await recovery.recover(known, page))
        pairs.append(Pair(known, Document(page)))
    return pairs


def _heal_one(
    memory: Memory, errand: Errand, watch: Watch, pairs: list[Pair], proposers: Proposers
) -> tuple[Report, Case, str]:
    signs: Signs = {chain: Sign.TOLD for pair in pairs if pair.known.is_supplied for chain in pair.known.values}
    fixture_tests, identity = memory.fixture_tests.get(watch), errand.options.identity_field
    snapshot = Snapshot(
        watch.checked,
        watch.baselines,
        watch.repairs,
        signs,
        pairs,
        [],
        [],
        {},
        fixture_tests,
        watch.expectations,
        identity,
    )
    healing = Healing(snapshot)
    healing.examine()
    bridge = Bridge(healing)
    brief = bridge.brief()
    proposers.consult(healing, bridge, time.monotonic() + errand.options.deadline)
    settlement = Settlement(watch, id := new_id(), needs_approval=errand.options.mode == "approve")
    for finding in healing.findings:
        if finding.repair:
            settlement.swap(finding, replaces=False)
        elif finding.diagnosis not in (Diagnosis.ABSENT, Diagnosis.UNKNOWN):
            settlement.give_up(finding)
    found = (settlement.healed, settlement.escalated, [pair.known.address.url for pair in pairs[:10]])
    report = Report(memory.spider_name, watch.callback, watch.site, time.time(), *found, journal=bridge.journal, id=id)
    return report.without(Secrets()), Case(snapshot, [], [f.repair for f in healing.findings if f.repair]), brief

"""This module judges again the repairs that an earlier, laxer gate approved."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from ..detect.profile import Profile
from ..detect.repair_records import GATE, RepairRecord
from .heal import Healing
from .snapshot import Snapshot


def judge_again(profile: Profile, evidence_of: Callable[[str], Snapshot | None]) -> list[RepairRecord]:
    """Returns the entries that it judged. One that fails, or whose incident's pages are gone, becomes a suggestion.

    Only the incident's own pages will do, since later known pages got their values from the repair itself.
    """
    entries = [entry for entry in profile.records if entry.status == "active" and entry.gate < GATE]
    for incident in dict.fromkeys(entry.incident for entry in entries):
        own = {entry.repair.chain: entry for entry in entries if entry.incident == incident}
        reasons, proved = dict.fromkeys(own, "the pages that proved it are no longer stored"), {}
        if snapshot := evidence_of(incident):
            healing = Healing(snapshot)
            reasons = healing.offer({chain: entry.repair.recipe for chain, entry in own.items()}, "an earlier release")
            proved = {finding.query.chain: finding for finding in healing.findings}
        for chain, entry in own.items():
            finding = proved.get(chain)
            if finding and finding.repair:
                rivals = tuple(dict.fromkeys(finding.repair.rivals + entry.repair.rivals))
                entry.repair, entry.evidence = replace(finding.repair, rivals=rivals), finding.evidence
            else:
                entry.move_to("suggested")
                entry.evidence = f"an earlier release approved it, but {reasons[chain]}"
                profile.known.forget(chain, since=entry.approved)
            entry.gate = GATE
            profile.put_record(entry)
    return entries

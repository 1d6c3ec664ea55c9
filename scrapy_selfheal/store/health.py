"""This module tells a spider's health from the verdicts on its last run. Healthy is earned, never the default."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from ..detect.verdicts import FINE, Verdict, worst_of

WORST_FIRST = ("broken", "overdue", "not judged", "repaired", "healthy")
_OWN_LIMITS = ("closespider_itemcount", "closespider_pagecount", "closespider_timeout")


class Health(NamedTuple):
    """A spider's health is one of `WORST_FIRST`, with the reason, and whether a person should look."""

    name: str
    why: str = ""
    needs_a_person: bool = False


def verdicts_of(reason: str, summary: Mapping[str, Any]) -> dict[str, Verdict]:
    """Returns a stored run's verdict for each site. The site "" stands for all others."""
    if verdicts := summary.get("verdicts"):
        return {site: Verdict(*verdict) for site, verdict in verdicts.items()}
    has_ended = reason in ("finished", "selfheal_escalated")  # the first release stored only this
    return {"": FINE if has_ended else Verdict("not judged", "", f"the run was cut short, with the reason {reason}")}


def health_of(
    last: Mapping[str, Any] | None, incidents: Sequence[Mapping[str, Any]], is_repaired: bool, was_killed: bool
) -> Health:
    """`last` is the last crawl as the overview has it, and `incidents` are the open ones."""
    verdict = worst_of(Verdict(**own) for own in last["verdicts"].values()) if last else FINE
    if incidents:
        return Health("broken", str(verdict) if verdict.state == "problem" else "an incident is open", True)
    if was_killed:
        return Health("not judged", "its last run began and never ended, so it was probably killed", True)
    if last is None:
        return Health("not judged", "no run of it has ended yet")
    if 0 < last["overdue_at"] < time.time():
        due = datetime.fromtimestamp(last["overdue_at"]).strftime("%Y-%m-%d %H:%M")
        return Health("overdue", f"it ran at regular intervals, and another run should have ended by {due}", True)
    if verdict.state == "problem" and last["was_escalated"]:
        return Health("not judged", "its last run had a problem that has been dealt with; the next run will tell")
    if verdict.state == "problem":
        return Health("broken", str(verdict), True)
    if verdict.state == "not judged":
        is_as_planned = last["reason"] in _OWN_LIMITS and last["items"] and not verdict.cause
        return Health("not judged", verdict.reason, not is_as_planned)
    return Health("repaired" if is_repaired else "healthy")

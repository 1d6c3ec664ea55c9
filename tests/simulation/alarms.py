"""Judges the third promise: a bad night is escalated with its true cause, and a good night raises no alarm.

Some nights can't be told from others by any evidence, so these are counted, and are no breaches.
"""

from collections import Counter

from .fields import DEFAULT
from .troubles import CAUSES

FALSE_ALARM, MISSED, MISNAMED = "false alarm", "missed", "misnamed"
LOST_VALUE = "alarm for a value that content took off every page"


def _is_unbroken(case, index, outcome):
    """A site that changes its currency by itself is neither broken nor sound: the amounts are no longer comparable."""
    nights, night = case.nights[: index + 1], case.nights[index]
    keeps_its_currency = case.asking == "a currency argument" or len({own.currency for own in nights}) == 1
    return night.is_original and not night.trouble and not outcome.challenged and keeps_its_currency


def _has_lost_a_value(case, index, outcomes):
    """Returns whether content has taken a value off every page. No crawl can tell that from a site withholding it."""

    def filled(outcome):
        items = (item for page in outcome.right.values() for item in page)
        return {name for item in items for name, value in item.items() if value and value != DEFAULT}

    is_all_closed = all(entry.is_closed or entry.is_missing for entry in _served(case, case.nights[index]))
    return is_all_closed or any(filled(earlier) - filled(outcomes[index]) for earlier in outcomes[:index])


def _served(case, night):
    """Returns the entries whose pages the spider reads on that night."""
    if case.shape != "tracked":
        return night.entries
    tracked = {entry.number for entry in case.nights[0].entries}
    kept = night.departed if case.departed_pages == "kept" else ()
    return [entry for entry in (*night.entries, *kept) if entry.number in tracked]


def fault_of(case, index, outcomes):
    """Returns what is wrong with the night's alarm, if anything."""
    outcome = outcomes[index]
    if not outcome.stat("escalated"):
        return MISSED if outcome.got != outcome.right else None
    if _is_unbroken(case, index, outcome):
        return LOST_VALUE if _has_lost_a_value(case, index, outcomes) else FALSE_ALARM
    causes = CAUSES.get(case.nights[index].trouble)
    return MISNAMED if causes and outcome.got != outcome.right and causes.isdisjoint(outcome.diagnoses) else None


def tally_of(case, index, outcomes):
    tally, outcome = Counter(), outcomes[index]
    tally["unbroken nights"] += _is_unbroken(case, index, outcome)
    tally["bad nights"] += outcome.got != outcome.right
    tally["bad nights with trouble"] += outcome.got != outcome.right and bool(case.nights[index].trouble)
    if fault := fault_of(case, index, outcomes):
        tally[f"nights: {fault}"] += 1
    return tally

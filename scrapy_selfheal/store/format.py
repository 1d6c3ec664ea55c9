"""This module pins the names under which objects are stored, so that no rename in the code changes a store."""

from __future__ import annotations

from typing import Any

from ..detect.repair_records import RepairRecord
from ..detect.run_summary import Summary
from ..detect.signs import Sign
from ..evidence.baseline import Baseline
from ..healing.journal import Entry, Journal
from ..healing.outcome import Attempt, Sample
from ..healing.report import FieldReport, Report
from ..queries.page import Page
from ..queries.query import Origin, Query
from ..queries.recipe import Recipe
from ..queries.repair import Repair

# A key may be added if its attribute has a default. Any other change needs a migration.
KEYS: dict[type, str] = {
    Origin: "file line written_in",
    Query: "chain origin reads fields uses elements opaque asked checked_against_items json_types patterns",
    Baseline: (
        "pages hits fewest most shortest longest has_gaps shapes kinds smallest largest typical_size "
        "unevenness has_codes thousands takes_former_values predates_a_repair was_given_up labels"
    ),
    Page: "url text format",
    Recipe: "language selector read source transforms first struck",
    Repair: (
        "chain recipe overrides single links kind is_a_price json_type rivals has_no_letters caption marks "
        "headings build_classes spaces most_pieces currencies has_one_section is_bare outside_cards "
        "old_classes right_places wrong_places frame"
    ),
    RepairRecord: "id repair evidence approved status served doubted field where source_line proposer incident gate",
    Summary: "items distinct identity sample fills errors delivered crawl sites verdicts incidents is_whole overdue_at",
    Attempt: "proposer recipe reason",
    Sample: "url known found repaired",
    Entry: "time who text",
    Journal: "entries turns tokens cost transcript",
    FieldReport: (
        "name diagnosis evidence where old new attempts samples proposer repair_id markup_before markup_after "
        "element_before element_after"
    ),
    Report: (
        "spider callback site time healed escalated urls pages_held requests paused_seconds journal delivered id toll"
    ),
}

# These were the signs' wordings in the first release. The wordings may change, and these may not.
SIGN_KEYS = {
    Sign.MISSING: "finds nothing",
    Sign.RUN: "has found nothing for an unusually long run",
    Sign.STRANGER: "finds nothing, and new markup holds something like its value",
    Sign.GAPS: "finds nothing in some rows",
    Sign.SEVERAL: "finds several values where it found one",
    Sign.SHAPE: "finds a value of another shape",
    Sign.SIZE: "finds far more or less than usual",
    Sign.AMOUNT: "finds a far larger or smaller number than ever",
    Sign.SHRUNK: "has found less than usual for a long run",
    Sign.LABEL: "picks by position, and finds a value under another label",
    Sign.INVALID: "finds a value that the field's schema refuses",
    Sign.CHANGED: "finds nothing, or something odd, on a known page",
    Sign.FORMER: "takes what looks like a former price",
    Sign.TOLD: "may not give the values that a person supplied",
    Sign.DOUBT: "has a repair that is in doubt",
    Sign.LASTING: "lasting",
    Sign.MOVED: "moved",
    Sign.FIELD: "feeds a field that new items lack",
}
SIGNS = {key: sign for sign, key in SIGN_KEYS.items()}


def to_data(value: Any) -> Any:
    """Returns a copy of the value that JSON can hold, in which each object has its pinned keys."""
    if keys := KEYS.get(type(value)):
        return {key: to_data(getattr(value, key)) for key in keys.split()}
    if isinstance(value, dict):
        return {key: to_data(member) for key, member in value.items()}
    if isinstance(value, set):
        return sorted(value)
    return [*map(to_data, value)] if isinstance(value, list | tuple) else value

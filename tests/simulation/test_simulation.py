"""A short fixed run of the simulator, and proof that its checks can fail."""

from collections import Counter

import pytest
from scrapy.utils.defer import deferred_f_from_coro_f

from .alarms import FALSE_ALARM, MISNAMED, MISSED
from .cases import case_of, renewed
from .promises import Outcome, breaches_of, tally_of
from .reports import line_of, story_of
from .rules import without_rule
from .running import run_case
from .shrinking import shrink

RARE = (
    *(120, 393, 571, 710, 1127, 1297, 1357, 1360, 1506, 1641, 1813, 1962, 2053),
    *(2467, 2598, 2941, 2966, 3086, 3421, 3787, 3832, 4267, 4277, 4849),
)
PAGE = ("/list/1", "")
ANVIL = {"title": "Anvil", "amount": 30, "is_open": True}
LOOM = {"title": "Loom", "amount": None, "is_open": False}


@pytest.mark.parametrize("first", [0, 30, 60])
@deferred_f_from_coro_f
async def test_the_promises_are_kept_and_breaks_are_healed(first):
    runs = [await run_case(case_of(seed)) for seed in range(first, first + 30)]
    if failed := [run for run in runs if run.breaches]:
        pytest.fail("\n".join([*map(line_of, failed), "", story_of(await shrink(failed[0]))]), pytrace=False)
    tally = sum((run.tally for run in runs), Counter())
    assert tally["values"] > 1000
    assert tally[f"nights: {FALSE_ALARM}"] == tally[f"nights: {MISNAMED}"] == 0 < tally["unbroken nights"]
    assert tally[f"nights: {MISSED}"] < tally["bad nights"] / 5
    assert tally["broken values mended"] > tally["broken values"] / 5 > 0


@deferred_f_from_coro_f
async def test_rare_cases_that_a_long_run_found():
    runs = [await run_case(case_of(seed)) for seed in RARE]
    assert [line_of(run) for run in runs if run.breaches] == []
    assert sum(run.tally["broken values mended"] for run in runs) > 0


@deferred_f_from_coro_f
async def test_the_promises_are_kept_when_every_entry_is_new_each_night():
    runs = [await run_case(renewed(case_of(seed))) for seed in (*range(25), 186)]
    assert [line_of(run) for run in runs if run.breaches] == []
    assert sum(run.tally["broken values mended"] for run in runs) > 0


@pytest.mark.parametrize(("rule", "seed"), [(1, 3787), (2, 32), (3, 4), (4, 44), (5, 53), (6, 42), (7, 7)])
@deferred_f_from_coro_f
async def test_a_rule_of_proof_that_is_switched_off_is_missed(rule, seed):
    assert not (await run_case(case_of(seed))).breaches
    with without_rule(rule):
        assert (await run_case(case_of(seed))).breaches


@deferred_f_from_coro_f
async def test_with_the_add_on_off_nothing_is_breached_or_mended():
    runs = [await run_case(case_of(seed), {"SELFHEAL_MODE": "off"}) for seed in range(20)]
    assert [line_of(run) for run in runs if run.breaches] == []
    tally = sum((run.tally for run in runs), Counter())
    assert tally["broken values"] > tally["broken values mended"] == 0
    assert tally[f"nights: {MISSED}"] == tally["bad nights"] > 0


def test_a_seed_always_gives_the_same_case():
    assert case_of(7) == case_of(7) != case_of(8)


def outcome(got, bare, **more):
    return Outcome({PAGE: got}, {PAGE: bare}, {PAGE: [ANVIL, LOOM]}, **more)


def kinds(got, bare, **more):
    return [breach.kind for breach in breaches_of(outcome(got, bare, **more))]


@pytest.mark.parametrize(
    ("got", "bare", "expected"),
    [
        ([ANVIL | {"amount": 31}, LOOM], [ANVIL | {"amount": None}, LOOM], ["wrong value"]),
        ([ANVIL, LOOM | {"amount": 30}], [ANVIL, LOOM], ["wrong value"]),
        ([ANVIL | {"amount": None}, LOOM], [ANVIL, LOOM], ["lost value"]),
        ([{"title": "Anvil", "amount": 30}, LOOM], [ANVIL, LOOM], ["lost value"]),
        ([LOOM], [ANVIL, LOOM], ["lost item"]),
        ([], [ANVIL, LOOM], ["lost item", "lost item"]),
        ([ANVIL | {"is_open": False}, LOOM], [], ["wrong value in a new item"]),
        ([ANVIL | {"amount": 0}], [], ["wrong value in a new item"]),
        ([ANVIL, LOOM, LOOM], [], ["doubled item"]),
        ([ANVIL, {"title": "Kiln"}, LOOM], [], ["stray item"]),
        ([ANVIL, LOOM], [], []),
        ([LOOM], [], []),
        ([ANVIL | {"amount": None}, LOOM], [], []),
        ([ANVIL | {"amount": 45}, LOOM], [ANVIL | {"amount": 45}, LOOM], []),
        ([ANVIL | {"amount": None}, LOOM], [ANVIL | {"amount": 45}, LOOM], []),
    ],
)
def test_the_checker_tells_bad_feeds_from_good_ones(got, bare, expected):
    assert kinds(got, bare) == expected


def test_an_unchanged_site_allows_no_difference_and_no_heal():
    both, unchanged = [ANVIL, LOOM], {"has_ever_changed": False}
    assert kinds(both, both, **unchanged) == []
    assert kinds([ANVIL, LOOM | {"amount": ""}], both, **unchanged) == ["feed differs on an unchanged site"]
    assert kinds(both, both, stats={"selfheal/healed": 1}, **unchanged) == ["healed on an unchanged site"]


def test_an_error_in_the_add_on_is_a_breach():
    assert kinds([ANVIL, LOOM], [ANVIL, LOOM], stats={"selfheal/errors": 1}) == ["error in the add-on"]


def test_only_the_hollow_item_of_a_real_challenge_may_be_withheld():
    hollow = {"title": None, "amount": None, "is_open": False}
    assert kinds([], [hollow, hollow], challenged={PAGE}) == []
    assert kinds([], [hollow, hollow]) == ["lost item"]
    assert kinds([], [ANVIL], challenged={PAGE}) == ["lost item"]


def test_an_empty_feed_mends_nothing():
    assert tally_of(outcome([], []))["broken values mended"] == 0
    assert tally_of(outcome([ANVIL, LOOM], []))["broken values mended"] == 5

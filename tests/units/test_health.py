"""Healthy is earned: by a last run that was judged and fine, and that is not too long ago."""

import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scrapy_selfheal.detect.diagnosis import Diagnosis
from scrapy_selfheal.detect.failures import Failure, Failures
from scrapy_selfheal.detect.run_summary import Summary, shortfall
from scrapy_selfheal.detect.verdicts import next_is_overdue_at
from scrapy_selfheal.store import overview, runs, workers
from scrapy_selfheal.store.database import Store

DAY = 24 * 3600


@pytest.mark.parametrize(
    ("days", "overdue_on"),
    [
        ([0, 1, 2, 3, 4], 6),
        ([0, 1, 2, 3, 4, 7, 8, 9, 10, 11], 15),  # on weekdays
        ([0, 1, 2], 0),
        ([0, 0.001, 0.002, 0.003, 0.004, 0.005], 0),  # a person is trying things out
        ([0, 1, 9, 10, 40, 44], 0),
    ],
)
def test_a_schedule_is_told_from_the_times_of_the_runs(days, overdue_on):
    assert next_is_overdue_at([day * DAY for day in days]) == overdue_on * DAY


@pytest.mark.parametrize(("days_ago", "health"), [(1, "healthy"), (3, "overdue")])
def test_a_spider_that_has_stopped_running_is_overdue(tmp_path, days_ago, health):
    with Store(tmp_path).transaction() as db:
        for day in range(6, -1, -1):
            runs.save(db, runs.Run("s", time.time() - (days_ago + day) * DAY, "finished", "", True, "", Summary()))
        assert [spider["health"] for spider in overview.spiders(db)] == [health]


def test_a_run_that_was_killed_is_not_healthy(tmp_path):
    with Store(tmp_path).transaction() as db:
        runs.save(db, runs.Run("s", time.time() - DAY, "finished", "", True, "", Summary()))
        workers.stay(db, "s", "worker", time.time())
        assert [spider["health"] for spider in overview.spiders(db)] == ["healthy"]
        workers.stay(db, "s", "worker", time.time(), seconds=-1)
        assert [(s["health"], s["needs_a_person"]) for s in overview.spiders(db)] == [("not judged", True)]


@given(st.lists(st.tuples(st.integers(0, 9), st.booleans()), max_size=40))
def test_a_page_that_succeeds_on_a_later_try_is_no_failure(tries):
    failures, failed = Failures(), set()
    for number, succeeds in tries:
        if succeeds:
            failures.note_success(str(number))
            failed.discard(number)
        else:
            failures.note_failure(str(number), Failure(Diagnosis.OUTAGE, "answered 500"), 0)
            failed.add(number)
    assert sum(trouble.pages for trouble in failures.unusual({})) == len(failed)
    assert failures.take_trouble(failures.shares, has_worked=True, leads_on=True) == []


def summary(count, first=0, delivered=None):
    return Summary(
        count, count, "id", [*range(first, first + count)], delivered=count if delivered is None else delivered
    )


@pytest.mark.parametrize(
    ("now", "earlier", "has_lost_a_listing", "is_short"),
    [
        (summary(16), [summary(20), summary(24), summary(32)], False, True),  # a little less each night
        (summary(24), [summary(32)], False, False),
        (summary(24), [summary(32)], True, True),
        (summary(6), [summary(8)], True, False),
        (summary(6, 900), [summary(30, 100), summary(30, 200)], False, True),  # news, in a window of one size
        (summary(6, 900), [summary(30, 100), summary(45, 200)], False, False),
        (summary(24, 900, delivered=6), [summary(24)], False, True),
        (summary(24, delivered=0), [summary(24)], False, False),  # a pipeline drops what it has seen
    ],
)
def test_a_run_is_short_only_against_runs_that_it_can_be_compared_with(now, earlier, has_lost_a_listing, is_short):
    assert bool(shortfall(now, earlier, (), has_lost_a_listing)) == is_short

import pytest

from scrapy_selfheal.queries.page import Document, Page
from scrapy_selfheal.search.spellings import ways_back


def date_steps(text, value):
    ways = ways_back(text, value, Document(Page("https://news.example/", "")), verbatim=False)
    return [step for steps, _ in ways for step in steps if step[0] == "date"]


@pytest.mark.parametrize(("day", "parts"), [("17", ["d", "dd"]), ("05", ["dd"]), ("5", ["d"])])
def test_every_form_that_writes_a_known_date_is_proposed(day, parts):
    steps = date_steps(f"2024-03-{day:0>2}", f"{day} Mar 2024")
    assert [new for *_, new in steps] == [f"{{{part}}} {{Mon}} {{yyyy}}" for part in parts]


def test_a_date_is_read_by_the_form_that_needs_no_padding():
    assert date_steps("17 Mar 2024", "2024-03-17") == [("date", "{d} {Mon} {yyyy}", "{yyyy}-{mm}-{dd}")]

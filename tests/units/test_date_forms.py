from datetime import date

import pytest

from scrapy_selfheal.queries import transforms
from scrapy_selfheal.queries.page import Document, Page
from scrapy_selfheal.search.spellings import ways_back
from scrapy_selfheal.values.dates import is_a_form, read_date


def date_steps(text, value):
    ways = ways_back(text, value, Document(Page("https://news.example/", "")), verbatim=False)
    return [step for steps, _ in ways for step in steps if step[0] == "date"]


@pytest.mark.parametrize(("day", "parts"), [("17", ["d", "dd"]), ("05", ["dd"]), ("5", ["d"])])
def test_every_form_that_writes_a_known_date_is_proposed(day, parts):
    steps = date_steps(f"2024-03-{day:0>2}", f"{day} Mar 2024")
    assert [new for *_, new in steps] == [f"{{{part}}} {{Mon}} {{yyyy}}" for part in parts]


def test_a_date_is_read_by_the_form_that_needs_no_padding():
    assert date_steps("17 Mar 2024", "2024-03-17") == [("date", "{d} {Month} {yyyy}", "{yyyy}-{mm}-{dd}")]


@pytest.mark.parametrize(
    ("text", "value", "later", "expected"),
    [
        ("2024-03-05", "Tue 05 March 2024", "2025-12-24", "Wed 24 December 2025"),
        ("2024-03-05", "Tuesday, March 5th, 2024", "2025-12-22", "Monday, December 22nd, 2025"),
        ("2024-03-05", "5 MARCH 2024", "2025-12-24", "24 DECEMBER 2025"),
        ("2024-03-05T09:30:00Z", "5. März 2024", "2025-10-24T10:00:00Z", "24. Oktober 2025"),
        ("2024-03-05", "martes, 5 de marzo de 2024", "2025-12-24", "miércoles, 24 de diciembre de 2025"),
        ("2024-03-05", "5 марта 2024 г.", "2025-12-24", "24 декабря 2025 г."),
        ("2024-03-05", "5/03/2024", "2025-01-02", "2/01/2025"),
        ("2024-03-05", "2024年3月5日", "2025-12-24", "2025年12月24日"),
        ("Publié le 5 février 2024 à Lyon", "2024-02-05", "Publié le 24 août 2025 à Metz", "2025-08-24"),
        ("Filed on Sept. 5, 2024 | 3 min", "05.09.2024", "Filed on June 24, 2025 | 9 min", "24.06.2025"),
    ],
)
def test_a_later_date_is_written_in_the_old_spelling(text, value, later, expected):
    page = Document(Page("https://news.example/", "<p>"))
    (steps, _), *_ = ways_back(text, value, page, verbatim=False)
    texts = [later]
    for step in steps:
        transforms.check(step)
        texts = transforms.apply(step, texts, page)
    assert texts == [expected]


def test_a_sentence_with_two_days_gives_neither():
    assert read_date("From 3 May 2024 on", "{d} {Month} {yyyy}", within=True) == date(2024, 5, 3)
    assert read_date("From 3 May 2024 on", "{d} {Month} {yyyy}") is None
    assert read_date("3 May 2024, moved to 9 May 2024", "{d} {Month} {yyyy}", within=True) is None


@pytest.mark.parametrize(
    "form", ["{d} {Month}", "{d}{d}{m}{yyyy}", "{d.real}-{m}-{yyyy}", "Sold {d}/{m}/{yyyy} out", "zz:{d} {Mon} {yyyy}"]
)
def test_a_form_holds_a_date_and_nothing_else(form):
    assert not is_a_form(form)

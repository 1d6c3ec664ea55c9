from decimal import Decimal

import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from scrapy_selfheal.queries.page import Document, Page
from scrapy_selfheal.queries.transforms import apply
from scrapy_selfheal.search.spellings import ways_back
from scrapy_selfheal.values.amounts import amount_of, currency_of, format_amount

PAGE = Document(Page("https://shop.example/", ""))
AMOUNTS = {
    "1.299 €": 1299,
    "$.99": 0.99,
    ".125": 0.125,
    "Rs.99": 99,
    "0.125": 0.125,
    "0,125 €": 0.125,
    "38.123": 38.123,
    "38.123 kg": 38.123,
    "Rating 4.125": 4.125,
    "1,299": 1299,
    "1234.567 €": 1234.567,
    "1,299.125": 1299.125,
    "1.234.567": 1234567,
    "-$5": -5,
    "$-5": -5,
    "-€ 5": -5,
    "− 5,50 €": -5.5,
    "SKU-5": 5,
    "Price - $5": 5,
    "5,- €": 5,
    "20%": 20,
    "0": 0,
    "free": None,
    "2 for $5": None,
}


@pytest.mark.parametrize(("text", "amount"), AMOUNTS.items())
def test_an_amount_is_read(text, amount):
    assert amount_of(text) == amount


@pytest.mark.parametrize(("text", "currency"), [("5 €", "€"), ("5kr", "kr"), ("5", None), ("5 SMALL", None)])
def test_a_currency_is_not_part_of_a_word(text, currency):
    assert currency_of(text) == currency


@seed(1)
@given(
    st.integers(-(10**11), 10**11),
    st.sampled_from(["1,234.00", "1.234,00", "1 234,00", "1'234.00", "1234.#", "1.234,#", "1,234.#"]),
    st.sampled_from(["${}", "{} €", "CHF {}", "{} zł", "R$ {}", "{} kr"]),
    st.sampled_from([1, 100]),
    st.sampled_from(" \u00a0\u202f"),
)
def test_a_price_survives_any_locale(units, example, frame, divisor, space):
    amount = Decimal(units) / divisor
    text = "-" * (amount < 0) + frame.format(format_amount(abs(amount), example)).replace(" ", space)
    assert amount_of(text) == float(amount)


@pytest.mark.parametrize(
    ("unit", "point", "example", "text", "written"),
    [
        ("$", ".", "1234.00", "$.99", ["0.99"]),
        ("$", ",", "1234.00", "$.125", []),
        ("$", ".", "1234.00", "-$5", []),
        ("€", ".", "1234", "1.299 €", []),
        ("€", ",", "1234", "1.299 €", ["1299"]),
        ("€", ".", "1234.000", "1.299 €", ["1.299"]),
        ("", ".", "1234,#", "38.123", ["38,123"]),
    ],
)
def test_the_number_transform_never_gives_another_amount(unit, point, example, text, written):
    assert apply(("number", unit, point, "1", example), [text], PAGE) == written


@pytest.mark.parametrize(
    ("text", "value", "is_found"),
    [
        ("$.99", "99", False),
        ("$.99", "0.99", True),
        ("-5.0", "5.00", False),
        ("5.0", "-5.00", False),
        ("-5.0", "-5.00", True),
        ("1299", "1.299 €", True),
        ("1.299 €", "1299.00", True),
        ("1.299 €", "1.2990", False),
    ],
)
def test_a_number_is_respelled_only_as_the_same_amount(text, value, is_found):
    ways = ways_back(text, value, PAGE, verbatim=False)
    assert any(step[0] == "number" for steps, _ in ways for step in steps) == is_found

"""Amounts are read from text, and written back in a given format, here."""

from __future__ import annotations

import re
from decimal import Decimal
from functools import lru_cache

from price_parser import Price

from .text import NUMBER, tidy

_NUMBER_FORMAT = re.compile(r"1([.,' ]?)234(?:([.,])(0{1,6}|#))?$")
_EITHER_WAY = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")  # its mark may group thousands or start decimals
_MINUS = re.compile(r"(?<![\w-])(?:[-–]|−\s?)$")  # after a letter or before a space, a dash only divides
_LETTER = r"[^\W\d]"


@lru_cache(maxsize=4096)
def amount_of(text: str) -> float | None:
    """The amount is that of the text's only number, with its sign; a text with none or several has no amount.

    "1.299" is a decimal, as a rating or a latitude is, unless a currency stands with it: money rarely has three
    decimals. "0.125" is one in any case, as no group of thousands starts with a zero.
    """
    numbers = NUMBER.findall(text)
    if len(numbers) != 1:
        return None
    digits = numbers[0]
    if _EITHER_WAY.fullmatch(digits):
        point = "." if "." in digits and not currency_of(text) else None
    else:  # price-parser would take any three last digits for a group
        point = next((mark for mark in re.findall(r"([.,])\d+$", digits) if digits.count(mark) == 1), None)
    amount = Price.fromstring(re.sub(r"[^\d.,]", "", f"0{digits}"), decimal_separator=point).amount_float
    return -amount if amount and is_negative(text) else amount


@lru_cache(maxsize=4096)
def currency_of(text: str) -> str | None:
    """The currency is the sign, code or name that the text has for one, as it is written there."""
    currency: str | None = Price.fromstring(unit_of(text)).currency
    if currency and currency.isalpha() and not re.search(f"(?<!{_LETTER}){currency}(?!{_LETTER})", text):
        return None  # price-parser also finds them inside words
    return currency


def is_negative(text: str) -> bool:
    """A text is negative if a minus stands before its first number, or before that number's currency."""
    before = NUMBER.split(text, maxsplit=1)[0]
    if _MINUS.search(before):
        return True
    currency = currency_of(text) if re.search("[-–−]", before) else None
    return bool(currency and _MINUS.search(re.sub(rf"[A-Z]*{re.escape(currency)}\s?$", "", before)))


def decimal_marks(text: str) -> list[str]:
    """The decimal marks are those by which the text's only number may be read, the likelier first."""
    if (amount := amount_of(text)) is None:
        return []
    digits = NUMBER.findall(text)[0]
    marks = [m for m in ".," if (read := parse_amount(digits, m)) is not None and float(read) == abs(amount)]
    is_open = _EITHER_WAY.fullmatch(digits) and not currency_of(text)
    return list(dict.fromkeys([*marks, *".,"])) if is_open else marks


def parse_amount(digits: str, point: str) -> Decimal | None:
    """The amount is read with `point` as its decimal mark, and is None where it can't be, as "." in "1.234,50"."""
    whole, _, fraction = digits.partition(point)
    first, *groups = re.split(r"\D", whole)
    if (fraction and not fraction.isdecimal()) or any(len(group) != 3 or not first.strip("0") for group in groups):
        return None
    return Decimal(f"{first}{''.join(groups)}.{fraction or 0}")


def format_amount(amount: Decimal, example: str) -> str:
    """Writes the amount as `example` writes 1234: "1,234.00", "1234", or "1234.#" for only the decimals it has."""
    match = _NUMBER_FORMAT.match(example)
    if match is None:
        raise ValueError(f"a number format looks like 1,234.00, not like {example!r}")
    thousands, point, decimals = match[1], match[2] or ".", match[3] or ""
    needed = max(0, -int(amount.normalize().as_tuple().exponent))  # never round: that would be another value
    written = f"{amount:,.{max(needed, decimals.count('0'))}f}"
    return written.translate({ord(","): thousands, ord("."): point})


def unit_of(text: str) -> str:
    """The unit is what stands around a text's number: its currency, its label, or its minus sign."""
    return tidy(NUMBER.sub(" ", text))

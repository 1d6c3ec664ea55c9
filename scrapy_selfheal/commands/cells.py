"""This module undoes what a spreadsheet, a keyboard or an operating system has done to the spelling of a value."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal

from ..values.amounts import parse_amount
from ..values.dates import readings
from ..values.text import NUMBER

_SPACE = re.compile(r"[^\S\r\n\t]")
_EXPONENT = re.compile(r"-?\d(?:\.\d+)?[eE][+-]\d\d?")
_LONGEST_IN_FULL = 11  # digits; a spreadsheet rounds a longer number when it writes an exponent


def plain_text(text: str) -> str:
    return _SPACE.sub(" ", unicodedata.normalize("NFC", text))


def plain_number(cell: str) -> str:
    """Returns a bare number with a decimal point and no groups. One such as "1,500" is left for its page to settle."""
    text = unicodedata.normalize("NFKC", cell) if re.fullmatch(r"[\d\s.,'，．-]+", cell) else cell
    if _EXPONENT.fullmatch(text):
        amount = Decimal(text).normalize()
        if amount.adjusted() >= _LONGEST_IN_FULL:
            raise ValueError(f"{cell} has lost digits; format its column as text, and enter the number again")
        return f"{amount:f}"
    digits = text.removeprefix("-")
    if not NUMBER.fullmatch(digits):
        return cell
    amounts = {f"{own:f}" for point in ".," if (own := parse_amount(digits, point)) is not None}
    if len(amounts) != 1 or re.fullmatch(r"\d*\.?\d+", digits):  # a code keeps its leading zeros
        return text
    return text[: -len(digits)] + amounts.pop().removesuffix(".0")


def plain_dates(column: Sequence[str]) -> list[str]:
    """Returns a column of dates as ISO has them, if all of its cells together leave one way to read them."""
    days = [dict(readings(cell)) if ":" not in cell else {} for cell in column if cell]
    ways = {tuple(own[form] for own in days) for form in (days[0] if days else ()) if all(form in own for own in days)}
    if len(ways) != 1:
        return list(column)
    found = iter(ways.pop())
    return [cell and next(found).isoformat() for cell in column]

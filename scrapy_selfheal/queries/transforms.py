"""Transforms are the closed set of changes that a recipe may make to the text it finds."""

from __future__ import annotations

import html
import re
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import TypeAlias

from ..values.amounts import decimal_marks, format_amount, parse_amount, unit_of
from ..values.dates import is_a_form, read_date, write_date
from ..values.links import absolute, relative, without_fragment
from ..values.text import NUMBER, tidy
from .page import Document

Transform: TypeAlias = tuple[str, ...]  # a name, then its arguments
LONGEST_ARGUMENT = 40
DATES = ("date", "date-within")
DATE_FORMS = '"{yyyy}-{mm}-{dd}", "{Wd} {d} {Mon} {yyyy}", "{Weekday}, {Month} {dth}, {yyyy}", "de:{d}. {Month} {yyyy}"'

_BLOCK_TAG = re.compile(r"</?(?:p|br|div|li|ul|ol|h\d)\b[^<>]*>", re.IGNORECASE)
_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")


def plain(text: str) -> str:
    return html.unescape(_TAG.sub("", _BLOCK_TAG.sub(" ", html.unescape(text))))


def _number(text: str, unit: str, point: str, divisor: str, example: str) -> str:
    numbers = NUMBER.findall(text)
    if len(numbers) != 1 or unit_of(text) != unit:  # another unit would make it another amount
        return ""
    if point not in decimal_marks(text) and not example.endswith("000"):
        return ""  # "1.299 €" has three decimals only for a recipe that was proved on such
    amount = parse_amount(numbers[0], point)
    if amount is not None and divisor != "1" and amount % 1:  # minor units are whole, so the site has gone back
        return ""
    return "" if amount is None else format_amount(amount / int(divisor), example)


def _between(text: str, opening: str, closing: str) -> str:
    if opening:
        text = text.partition(opening)[2]
    if any(map(str.isalnum, closing)) and closing not in text:  # the text is of another sort
        return ""
    return text.partition(closing)[0] if closing else text


def _date(text: str, theirs: str, ours: str, within: bool = False) -> str:
    return write_date(day, ours) if (day := read_date(text, theirs, within)) else ""


_ON_EACH: dict[str, Callable[..., str]] = {
    "plain": plain,
    "between": _between,
    "number": _number,
    "date": _date,
    "date-within": partial(_date, within=True),
    "no-fragment": without_fragment,
    "wrap": lambda text, prefix, suffix: f"{prefix}{text}{suffix}",
    "case": lambda text, case: getattr(text, case)(),
    "relative": relative,
}
ARGUMENTS = {
    "plain": (),
    "between": ("opening", "closing"),
    "number": ("unit", "point", "divisor", "format"),
    "date": ("form", "new_form"),
    "date-within": ("form", "new_form"),
    "no-fragment": (),
    "wrap": ("prefix", "suffix"),
    "case": ("case",),
    "relative": (),
    "absolute": (),
    "split": ("separator",),
    "join": ("separator",),
}


def check(transform: Transform) -> None:
    name, *arguments = transform or ("",)
    if name not in ARGUMENTS:
        raise ValueError(f"no transform is called {name!r}; there are {', '.join(ARGUMENTS)}")
    if len(arguments) != len(ARGUMENTS[name]) or not all(isinstance(argument, str) for argument in arguments):
        raise ValueError(f"{name} takes these strings: {', '.join(ARGUMENTS[name]) or 'none'}")
    if any(len(argument) > LONGEST_ARGUMENT for argument in arguments):
        raise ValueError(f"an argument of {name} is over {LONGEST_ARGUMENT} characters long")
    if name == "split" and not arguments[0]:
        raise ValueError(f"{name} needs a separator")
    if name in DATES and not all(map(is_a_form, arguments)):
        raise ValueError(f"a date's form has a day, a month and a year: {DATE_FORMS}")
    if name == "join" and any(map(str.isalnum, arguments[0])):
        raise ValueError("join's separator has no letters or digits")
    if name == "case" and arguments[0] not in ("lower", "upper", "title", "capitalize"):
        raise ValueError("case is lower, upper, title or capitalize")
    if name == "number":
        if arguments[1] not in (".", ",") or arguments[2] not in ("1", "100", "1000"):
            raise ValueError("number's point is '.' or ',', and its divisor is 1, 100 or 1000")
        format_amount(Decimal(0), arguments[3])


def apply(transform: Transform, texts: list[str], document: Document) -> list[str]:
    """Blank texts are dropped at each step, so no transform can make a value out of nothing."""
    name, *arguments = transform
    if name == "split":
        changed = [part for text in texts for part in text.split(arguments[0])]
    elif name == "join":
        changed = [arguments[0].join(map(tidy, texts))]
    elif name == "absolute":
        changed = [absolute(document.base_url, tidy(text)) for text in texts]
    else:
        changed = [_ON_EACH[name](tidy(text), *arguments) for text in texts]
    return [text for text in changed if text.strip()]

"""The closed set of changes that a recipe may make to the text it finds."""

from __future__ import annotations

import html
import re
from collections.abc import Callable
from decimal import Decimal
from typing import TypeAlias

from .dates import FORMS, read_date, write_date
from .page import Document, absolute
from .values import NUMBER, tidy

Transform: TypeAlias = tuple[str, ...]  # a name, then its arguments
LONGEST_ARGUMENT = 40

_BLOCK_TAG = re.compile(r"</?(?:p|br|div|li|ul|ol|h\d)\b[^<>]*>", re.IGNORECASE)
_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")
_SIMPLE_AMOUNT = re.compile(r"\D*(\d+(?:\.\d+)?)\D*")
_NUMBER_FORMAT = re.compile(r"1([.,' ]?)234(?:([.,])(0{1,6}|#))?$")


def parse_amount(digits: str, point: str) -> Decimal | None:
    """None where `point` can't be the decimal mark, as in "1.234,50" for "."."""
    whole, _, fraction = digits.partition(point)
    groups = re.split(r"\D", whole)
    if (fraction and not fraction.isdecimal()) or any(len(group) != 3 for group in groups[1:]):
        return None
    return Decimal(f"{''.join(groups)}.{fraction or 0}")


def amount_of(text: str) -> float | None:
    """Of a text with one number in it, whichever mark it uses for decimals."""
    if simple := _SIMPLE_AMOUNT.fullmatch(text):
        return float(simple[1])
    numbers = NUMBER.findall(text)
    amounts = (parse_amount(numbers[0], point) for point in ".,") if len(numbers) == 1 else ()
    return next((float(amount) for amount in amounts if amount is not None), None)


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
    """What stands around a text's number: its currency, or its label."""
    return tidy(NUMBER.sub(" ", text))


def plain(text: str) -> str:
    return html.unescape(_TAG.sub("", _BLOCK_TAG.sub(" ", html.unescape(text))))


def _number(text: str, unit: str, point: str, divisor: str, example: str) -> str:
    numbers = NUMBER.findall(text)
    if len(numbers) != 1 or unit_of(text) != unit:  # another unit would make it another amount
        return ""
    amount = parse_amount(numbers[0], point)
    return "" if amount is None else format_amount(amount / int(divisor), example)


def _between(text: str, opening: str, closing: str) -> str:
    if opening:
        text = text.partition(opening)[2]
    return text.partition(closing)[0] if closing else text


def _relative(text: str) -> str:
    return re.sub(r"^(?:https?:)?//[^/]+", "", text)


_ON_EACH: dict[str, Callable[..., str]] = {
    "plain": plain,
    "between": _between,
    "number": _number,
    "date": lambda text, theirs, ours: write_date(day, ours) if (day := read_date(text, theirs)) else "",
    "wrap": lambda text, prefix, suffix: f"{prefix}{text}{suffix}",
    "case": lambda text, case: getattr(text, case)(),
    "relative": _relative,
}
ARGUMENTS = {
    "plain": (),
    "between": ("opening", "closing"),
    "number": ("unit", "point", "divisor", "format"),
    "date": ("form", "new_form"),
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
    if name == "date" and not set(arguments) <= set(FORMS):
        raise ValueError(f"a date's form is one of {', '.join(FORMS)}")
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

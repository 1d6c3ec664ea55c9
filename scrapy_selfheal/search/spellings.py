"""This module lists other ways to write a known value, and the transforms that turn each back into it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from ..queries import transforms
from ..queries.page import Document
from ..queries.transforms import LONGEST_ARGUMENT, Transform
from ..values.amounts import decimal_marks, is_negative, parse_amount, unit_of
from ..values.compare import EXACT, LONG, same_link, value_agreement
from ..values.dates import mentions, readings, write_date
from ..values.links import form_of, without_fragment
from ..values.text import NUMBER, fold, is_url, kind_of, tidy
from ..values.urls import picture_name

Steps = tuple[Transform, ...]

_LABELLED = re.compile(r"([^:]{1,30}:\s*|[Bb]y\s+)(\S.*)")
_LEADING_DIVIDER = re.compile(r"\s*[|:·•–—(\[,;/-]\s*")
_CURRENCIES = {"£": "GBP", "$": "USD", "€": "EUR", "¥": "JPY", "₹": "INR", "₽": "RUB", "₩": "KRW", "zł": "PLN"}
_SURROUNDINGS = 45  # letters that may stand around a value in a longer text
_CHUNK = 16
_CASES = ("lower", "upper", "title", "capitalize")


@lru_cache(maxsize=4096)
def needles(value: str) -> tuple[tuple[str, int], ...]:
    """Folded texts to look for, each with the longest text that is worth a look."""
    whole = fold(value)
    found = {whole: int(len(whole) * 1.3) + _SURROUNDINGS}
    if is_url(value):
        link = without_fragment(value)
        path = fold(link.partition("//")[2].partition("/")[2].partition("?")[0] if "//" in link else link)
        found[path or whole] = len(whole) + 200
        found[fold(picture_name(value))] = len(whole) + 300
        return tuple((needle, longest) for needle, longest in found.items() if needle)
    if labelled := _LABELLED.fullmatch(value):
        found[fold(labelled[2])] = len(whole) + _SURROUNDINGS
    if len(numbers := NUMBER.findall(value)) == 1 and len(value) <= LONGEST_ARGUMENT:
        found[fold(re.sub(r"([.,]\d?)0+$", r"\1", numbers[0]).removesuffix(".0"))] = len(whole) + 15
    if len(whole) >= LONG:
        for start in (0, (len(whole) - _CHUNK) // 2, len(whole) - _CHUNK):
            found[whole[start : start + _CHUNK]] = int(len(whole) * 1.5)
    return tuple((needle, longest) for needle, longest in found.items() if needle)


def ways_back(text: str, value: str, document: Document, verbatim: bool) -> list[tuple[Steps, float]]:
    """Transforms that turn `text` into `value`, each with the agreement that it reaches."""
    text = tidy(text)
    if text == value:
        return [((), 1)]
    opening: Steps = ()
    if ("<" in text or "&" in text) and not is_url(text) and (cleaned := tidy(transforms.plain(text))) != text:
        opening = (("plain",),) if cleaned else ()
    ways = []
    for steps in _guesses(tidy(transforms.plain(text)) if opening else text, value, document):
        texts = [text]
        for transform in (*opening, *steps):
            texts = transforms.apply(transform, texts, document)
        if texts and same_link(tidy(texts[0]), value, document.base_url, document.base_url):
            ways.append(((*opening, *steps), EXACT))
        elif texts and (score := value_agreement(tidy(texts[0]), value, verbatim and steps in ((), (("absolute",),)))):
            ways.append(((*opening, *steps), score))
    return ways


def _guesses(text: str, value: str, document: Document) -> Iterator[Steps]:
    yield ()
    if text == value:
        return
    if is_url(value):
        if is_url(text):
            cut: Steps = (("no-fragment",),) * (without_fragment(text) != text and "#" not in value)
            yield from [cut] * bool(cut)
            yield from [(*cut, ("absolute",))] * (form_of(text) != "absolute")
            yield from [(*cut, ("absolute",), ("relative",))] * (form_of(text) != "root")
        return
    if text.casefold() == value.casefold():
        yield from ((("case", case),) for case in _CASES)
    yield from _cuts(text, value)
    if labelled := _LABELLED.fullmatch(value):
        wrap = ("wrap", labelled[1], "")
        yield (wrap,)
        yield from ((*cut, wrap) for cut in _cuts(text, labelled[2]))
    yield from _numbers(text, value)
    yield from _dates(text, value, document.language)


def _dates(text: str, value: str, language: str) -> Iterator[Steps]:
    for ours, day in readings(value, language):
        written = write_date(day, ours)
        case = next(((("case", case),) for case in _CASES if written != value == getattr(written, case)()), ())
        for theirs in mentions(text, language, day):
            yield (("date" if theirs.is_whole else "date-within", theirs.form, ours), *case)


def _cuts(text: str, value: str) -> Iterator[Steps]:
    before, found, after = text.partition(value)
    if not found or not (before or after) or _runs_on(before[-1:] + value[0]) or _runs_on(value[-1] + after[:1]):
        return
    if kind_of(value) == "number" and NUMBER.findall(value) and NUMBER.findall(value)[0] not in NUMBER.findall(text):
        return
    endings = re.findall(r"\S+\s*$", before) + re.findall(r"[^\w\s]+\s*$", before)
    openings = dict.fromkeys([before.lstrip(), *endings] if before else [""])
    divider = _LEADING_DIVIDER.match(after)
    closings = dict.fromkeys([after] + ([divider[0]] if divider else re.findall(r"^\s*\S+", after)))
    for opening in openings:
        for closing in closings:
            if max(len(opening), len(closing)) <= LONGEST_ARGUMENT:
                yield (("between", opening, closing),)


def _runs_on(pair: str) -> bool:
    return len(pair) == 2 and pair.isalnum() and pair < "\u3000"


def _numbers(text: str, value: str) -> Iterator[Steps]:
    theirs, ours = NUMBER.findall(text), NUMBER.findall(value)
    if len(theirs) != 1 or len(ours) != 1 or max(len(text), len(value)) > LONGEST_ARGUMENT:
        return
    if not same_unit(unit_of(text), unit_of(value)) or is_negative(text) != is_negative(value):
        return
    prefix, _, suffix = value.partition(ours[0])
    wrap: Steps = (("wrap", prefix, suffix),) if prefix or suffix else ()
    for own_point in decimal_marks(value):
        amount = parse_amount(ours[0], own_point) or 0
        for point in sorted(decimal_marks(text), key=lambda mark: (mark not in theirs[0], mark != own_point)):
            found = parse_amount(theirs[0], point)
            divisor = next((d for d in (1, 100) if found == amount * d), None)
            if divisor and (divisor == 1 or (found or 0) % 1 == 0):
                for example in _formats(ours[0], own_point):
                    yield (("number", unit_of(text), point, str(divisor), example), *wrap)
                return


def _formats(digits: str, point: str) -> Iterator[str]:
    whole, _, fraction = digits.partition(point)
    marks = re.findall(r"\D", whole)
    thousands = marks[0] if marks and marks[0] in ".,' " else ""
    yield f"1{thousands}234" + (point + "0" * min(len(fraction), 6) if fraction else "")
    if fraction and not fraction.endswith("0"):
        yield f"1{thousands}234{point}#"


def same_unit(theirs: str, ours: str) -> bool:
    """False where the two name different currencies, or the text adds words that the value never had."""

    def currencies(unit: str) -> set[str]:
        signs = {code for sign, code in _CURRENCIES.items() if sign in unit}
        return set(re.findall(r"\b[A-Z]{3}\b", unit)) or signs

    if currencies(theirs) and currencies(ours):
        return currencies(theirs) == currencies(ours)
    return not theirs or not ours or fold(theirs) == fold(ours)


def separators(text: str, first: str, second: str) -> list[str]:
    """What divides two known values in a text that lists them both."""
    gap = text.partition(first)[2].partition(second)
    divider = gap[0].strip() or ("\n" if "\n" in gap[0] else "")
    return [divider] if gap[1] and 0 < len(divider) <= 8 else []

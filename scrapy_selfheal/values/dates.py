"""This module reads and writes dates.

A form is a template such as "{d} {Month} {yyyy}". One in another language than English opens with its code, as
"de:{d}. {Month} {yyyy}" does.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import date
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from .text import fold

_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()  # noqa: SIM905
_WORD = r"[^\s\d.,:;|/()·•–—-]{2,15}"
_ORDINAL = r"(?:st|nd|rd|th)"
_PARTS = {
    "yyyy": r"(?P<year>\d{4})",
    "mm": r"(?P<month>\d\d)",
    "m": r"(?P<month>\d\d?)",
    "dd": r"(?P<day>\d\d)",
    "d": r"(?P<day>\d\d?)",
    "dth": rf"(?P<day>\d\d?){_ORDINAL}",
    **dict.fromkeys(("Month", "Mon"), rf"(?P<month>{_WORD})\.?"),
    **dict.fromkeys(("Weekday", "Wd"), rf"{_WORD}(?:-\w+)?\.?"),
}
_PART = re.compile(r"\{(\w+)\}")
_YEAR, _DAY = r"(?P<year>[12]\d{3})", rf"(?P<day>\d\d?{_ORDINAL}?)"
_NAME, _OF, _ERA = rf"(?P<month>{_WORD})\.?", r"(?:de |of )?", r"(?: ?[^\W\d]\.)?"
_LAYOUTS = [
    re.compile(rf"(?<![\d./-]){layout}(?!\d)")
    for layout in (
        rf"{_YEAR}(?P<mark>[./-]|\. )(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        rf"{_YEAR}[年년] ?(?P<month>\d\d?)[月월] ?(?P<day>\d\d?)[日일]",
        rf"(?P<day>\d\d?)(?P<mark>[./-]|\. )(?P<month>\d\d?)(?P=mark){_YEAR}",
        rf"(?P<month>\d\d?)/(?P<day>\d\d?)/{_YEAR}",
        rf"{_DAY}\.?[ -]{_OF}{_NAME},?[ -]{_OF}{_YEAR}{_ERA}",
        rf"(?<!\w){_NAME} {_DAY},? {_YEAR}",
        rf"{_YEAR}\. {_NAME} (?P<day>\d\d?)\.",
    )
]
_TIME = r"(?:[T ]\d\d:\d\d[\d:.+Z-]*)?"
_LONGEST_DATE = 45
_JOINING_LETTERS = 4  # in a form, as in "de … de"


class Mention(NamedTuple):
    """A mention is a day that a text names, with the form that reads it and where it stands."""

    form: str
    day: date
    start: int
    end: int
    is_whole: bool  # the text holds nothing else, but perhaps a time of day


@lru_cache(maxsize=256)
def _names(language: str) -> dict[str, list[str]]:
    """Returns the names of the months and weekdays, by the part of a form that writes them."""
    if not language:
        short = {"Mon": [name[:3] for name in _MONTHS], "Wd": [name[:3] for name in _WEEKDAYS]}
        return {"Month": _MONTHS, "Weekday": _WEEKDAYS, **short}
    from babel import Locale, UnknownLocaleError

    try:
        months, days = Locale(language).months["format"], Locale(language).days["format"]
    except UnknownLocaleError:
        return {}
    tables = months["wide"], months["abbreviated"], days["wide"], days["abbreviated"]
    parts = zip(("Month", "Mon", "Weekday", "Wd"), tables, strict=True)
    return {part: [table[key].rstrip(".") for key in sorted(table)] for part, table in parts}


def _month_of(word: str, language: str) -> int | None:
    if word.isdecimal():
        return int(word)
    names, word = _names(language), fold(word)
    both = enumerate(zip(names.get("Month", ()), names.get("Mon", ()), strict=True), 1)
    fitting = [at for at, (full, short) in both if word == fold(short) or fold(full).startswith(word) > (len(word) < 3)]
    return fitting[0] if len(fitting) == 1 else None


def _day_of(match: re.Match[str], language: str) -> date | None:
    try:
        return date(int(match["year"]), _month_of(match["month"], language) or 0, int(match["day"].rstrip("stndrh")))
    except ValueError:
        return None


def _split(form: str) -> tuple[str, str]:
    code = re.match(r"[a-z]{2,3}:", form)
    return (code[0][:-1], form[code.end() :]) if code else ("", form)


def is_a_form(form: str) -> bool:
    language, template = _split(form)
    parts, rest = _PART.findall(template), _PART.sub("", template)
    if not set(parts) <= _PARTS.keys() or re.search(r"[{}\d]", rest) or len(fold(rest)) > _JOINING_LETTERS:
        return False
    return sorted(part[0].lower() for part in parts if part[0] != "W") == ["d", "m", "y"] and bool(_names(language))


@lru_cache(maxsize=256)
def _pattern(template: str) -> re.Pattern[str]:
    pieces = (_PARTS[piece] if at % 2 else re.escape(piece) for at, piece in enumerate(_PART.split(template)))
    return re.compile(rf"(?<!\d){''.join(pieces)}(?!\d){_TIME}", re.IGNORECASE)


def read_date(text: str, form: str, within: bool = False) -> date | None:
    """`within` reads a longer text, if it names only one day in that form."""
    language, template = _split(form)
    matches = _pattern(template).finditer(text) if within else filter(None, [_pattern(template).fullmatch(text)])
    days = {day for match in matches if (day := _day_of(match, language))}
    return days.pop() if len(days) == 1 else None


def write_date(day: date, form: str) -> str:
    language, template = _split(form)
    ending = {1: "st", 2: "nd", 3: "rd"}.get(day.day % 10 * (day.day // 10 != 1), "th")
    names = {part: own[day.weekday() if part[0] == "W" else day.month - 1] for part, own in _names(language).items()}
    numbers = {"m": day.month, "d": day.day, "mm": f"{day.month:02}", "dd": f"{day.day:02}"}
    return template.format(yyyy=day.year, dth=f"{day.day}{ending}", **numbers, **names)


@lru_cache(maxsize=1024)
def _language_of(month: str) -> str:
    from dateparser.date import DateDataParser  # it may take a second to try every language

    found = DateDataParser(settings={"PARSERS": ["absolute-time"]}).get_date_data(f"15 {month} 2001")
    return str(found.locale).partition("-")[0] if found.date_obj and found.locale != "en" else ""


def _languages(month: str, likely: str, may_ask: bool) -> list[str]:
    """Returns the languages in which the word is a month. `likely` is that of its page."""
    if month.isdecimal():
        return [""]
    fitting = [code for code in dict.fromkeys((likely * (likely != "en"), "")) if _month_of(month, code)]
    return fitting or ([_language_of(month)] if may_ask else [])


@lru_cache(maxsize=4096)
def mentions(text: str, language: str = "", sought: date | None = None) -> list[Mention]:
    """Returns each way to read a day in the text. Other languages are tried for a whole date, or the one sought."""
    found = []
    for match in (m for layout in _LAYOUTS for m in layout.finditer(text)) if re.search(r"\d{4}", text) else ():
        is_whole = not match.start() and re.fullmatch(_TIME, text[match.end() :]) is not None
        is_likely = sought and match["year"] == str(sought.year) and match["day"].lstrip("0") == str(sought.day)
        may_ask = bool(is_likely) if sought else match.end() == len(text) and len(text[: match.start()].split()) < 2
        for code in _languages(match["month"], language, may_ask):
            if (day := _day_of(match, code)) and sought in (None, day):
                month = "m" if match["month"].isdecimal() else "Month"
                template = _template(match, month, "d" if match["day"].isdecimal() else "dth")
                found.append(Mention(_in_language(template, code), day, *match.span(), is_whole))
    return found


def _template(match: re.Match[str], month: str, day: str) -> str:
    text, start = match[0], match.start()
    parts = {"year": "yyyy", "month": month, "day": day}
    for group in sorted(parts, key=match.start, reverse=True):
        text = f"{text[: match.start(group) - start]}{{{parts[group]}}}{text[match.end(group) - start :]}"
    return text.replace("{Month}.", "{Month}") if month == "Month" else text


def _in_language(template: str, language: str) -> str:
    return f"{language}:{template}" if language else template


def readings(text: str, language: str = "") -> list[tuple[str, date]]:
    """Returns each form that writes the whole text, whatever its case and time of day, with the day that it means."""
    found = []
    for mention in mentions(text, language) if len(text) <= _LONGEST_DATE else ():
        if re.fullmatch(_TIME, text[mention.end :]):
            forms = (form for form in _writers(mention, text, language) if is_a_form(form))
            wanted = text[: mention.end].casefold()
            found += [(form, mention.day) for form in forms if write_date(mention.day, form).casefold() == wanted]
    return found


def _writers(mention: Mention, text: str, likely: str) -> Iterator[str]:
    """Yields the forms that may have written a date. Of two that write some dates alike, the commoner comes first."""
    (language, template), before = _split(mention.form), text[: mention.start]
    numbers = re.findall(r"\d+", text[mention.start : mention.end])
    is_half_padded = any(number[0] == "0" for number in numbers) and any(len(number) == 1 for number in numbers)
    weekdays = [re.sub(r"[^\s.,]+", part, before, count=1) for part in ("{Weekday}", "{Wd}")] if before else [""]
    if "{m}" in template:
        pairs = [("{mm}", "{dd}"), ("{m}", "{d}"), *[("{mm}", "{d}"), ("{m}", "{dd}")] * is_half_padded]
    else:
        pairs = [*product(("{Month}", "{Mon}", "{Mon}."), ("{d}", "{dd}"))]
    languages = dict.fromkeys([language, likely * (likely != "en")] if before and "{m}" in template else [language])
    for code, weekday, (month, day) in product(languages, weekdays, pairs):
        yield _in_language(weekday + re.sub(r"\{(?:m|Month)\}", month, template).replace("{d}", day), code)

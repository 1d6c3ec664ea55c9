"""This module reads and writes dates in the common spellings. A form is a template such as "{d} {Month} {yyyy}"."""

from __future__ import annotations

import re
from datetime import date
from functools import cache, lru_cache

_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_PARTS = {
    "yyyy": r"(?P<year>\d{4})",
    "mm": r"(?P<month>\d\d)",
    "m": r"(?P<month>\d\d?)",
    "dd": r"(?P<day>\d\d)",
    "d": r"(?P<day>\d\d?)",
    "Month": f"(?P<name>{'|'.join(_MONTHS)})",
    "Mon": f"(?P<name>{'|'.join(month[:3] for month in _MONTHS)})",
}
# Of two that write some dates alike, the commoner comes first.
FORMS = (
    "{yyyy}-{mm}-{dd}",
    "{yyyy}/{mm}/{dd}",
    *(f"{{{a}}}{mark}{{{b}}}{mark}{{yyyy}}" for a, b in (("dd", "mm"), ("d", "m")) for mark in "./-"),
    "{mm}/{dd}/{yyyy}",
    "{m}/{d}/{yyyy}",
    *(f"{{{day}}} {{{month}}} {{yyyy}}" for day in ("d", "dd") for month in ("Month", "Mon")),
    *(f"{{{month}}} {{{day}}}, {{yyyy}}" for day in ("d", "dd") for month in ("Month", "Mon")),
    "{yyyy}年{m}月{d}日",
)


@cache
def _pattern(form: str) -> re.Pattern[str]:
    time_of_day = r"(?:[T ]\d\d:\d\d[\d:.+Z-]*)?"
    return re.compile(form.replace(".", r"\.").format(**_PARTS) + time_of_day, re.IGNORECASE)


def read_date(text: str, form: str) -> date | None:
    match = _pattern(form).fullmatch(text)
    if match is None:
        return None
    parts = match.groupdict()
    month = parts.get("month") or [name[:3] for name in _MONTHS].index(parts["name"][:3].title()) + 1
    try:
        return date(int(parts["year"]), int(month), int(parts["day"]))
    except ValueError:
        return None


def write_date(day: date, form: str) -> str:
    name, numbers = _MONTHS[day.month - 1], {"m": day.month, "d": day.day}
    return form.format(yyyy=day.year, mm=f"{day.month:02}", dd=f"{day.day:02}", Month=name, Mon=name[:3], **numbers)


@lru_cache(maxsize=256)
def readings(text: str) -> list[tuple[str, date]]:
    """Each form that the text fits, with the day that it then means."""
    if not 8 <= len(text) <= 35 or not re.search(r"\d{4}", text):
        return []
    return [(form, day) for form in FORMS if (day := read_date(text, form))]

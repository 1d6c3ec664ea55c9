"""This module reads and writes rows of right values: CSV as spreadsheets save it, JSON and JSON Lines."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from .cells import plain_dates, plain_number, plain_text
from .context import CommandError

Row = dict[str, Any]
ADDRESS_COLUMNS = ("page", "page_url", "url", "link")

_MOST_BYTES = 200 * 2**20
_FORMULA = re.compile(r"[=+\-@\t\r']")
_FENCE = re.compile(r"^(?:```|~~~)\w*[ \t]*(?=\r|$)", re.MULTILINE)
_TOTAL = re.compile(r"(?:grand |sub-?)?totals?:?|sum:?|average:?", re.IGNORECASE)
_RULE = re.compile(r"(?::?[-=]{3,}:?)?")
_UNIT = re.compile(r"[(\[]\D*[)\]]")
_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".jl", ".ndjson")


def column_key(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def read_rows(path: Path, needs_an_address: bool, note: Callable[[str], object] = str) -> list[tuple[str, Row]]:
    """Returns each row with its place in the file. `note` is told of each line that is passed over."""
    suffix = _suffix_of(path)
    if path.stat().st_size > _MOST_BYTES:
        raise CommandError(f"{path} is over {_MOST_BYTES // 2**20} MiB; a few rows of it are enough")
    try:
        text = _FENCE.sub("", plain_text(path.read_bytes().decode("utf-8-sig")))
    except UnicodeDecodeError as error:
        raise CommandError(f"{path} is not UTF-8 (byte {error.start}); save it as UTF-8") from None
    try:
        if suffix in _SUFFIXES[:3]:
            rows = _respelled(_without_remarks(list(_from_csv(text, needs_an_address)), note))
        else:
            rows = list(_from_json(text))
    except (ValueError, csv.Error, RecursionError) as error:
        raise CommandError(f"{path}: {error}") from None
    if not rows:
        raise CommandError(f"{path} has no rows")
    return rows


def _from_json(text: str) -> Iterator[tuple[str, Row]]:
    decoder, position, number = json.JSONDecoder(), 0, 0
    start = re.compile(r"\S")
    while opening := start.search(text, position):
        data, position = decoder.raw_decode(text, opening.start())
        for row in data if isinstance(data, list) else [data]:
            number += 1
            if not isinstance(row, dict):
                raise ValueError(f"row {number} is not an object")
            if row:
                yield f"row {number}", row


def _from_csv(text: str, needs_an_address: bool) -> Iterator[tuple[str, Row]]:
    lines = io.StringIO(text, newline="").readlines()
    headers = [
        (at, delimiter, cells)
        for at, line in enumerate(lines[:20])
        for delimiter in ",;\t|"
        if len(
            cells := [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]
        )
        > 1
        and sum(map(bool, cells)) > 1
        and (not needs_an_address or any(column_key(cell) in ADDRESS_COLUMNS for cell in cells))
    ]
    if not headers:
        raise ValueError("no header line has a `url` column and a field beside it")
    at, delimiter, names = max(
        headers, key=lambda header: (-header[0] * needs_an_address, sum(map(bool, header[2])), -header[0])
    )
    if len({column_key(name) for name in names if name}) < sum(map(bool, names)):
        raise ValueError(f"line {at + 1} names a column twice")
    reader = csv.reader(lines[at + 1 :], delimiter=delimiter, skipinitialspace=True, strict=True)
    for cells in reader:
        place, cells = f"line {at + 1 + reader.line_num}", [cell.strip() for cell in cells]
        if any(cell for name, cell in zip([*names, *[""] * len(cells)], cells, strict=False) if not name):
            raise ValueError(f"{place} has a value under no column name; is a {delimiter!r} in it unquoted?")
        if not all(map(_RULE.fullmatch, cells)) and cells != names:
            yield (
                place,
                {name: re.sub(r"^'(?=[=+\-@'])", "", cell) for name, cell in zip(names, cells, strict=False) if name},
            )


def _without_remarks(rows: list[tuple[str, Row]], note: Callable[[str], object]) -> list[tuple[str, Row]]:
    """Leaves out a line of units under the header, and lines of totals at the end."""
    while len(rows) > 1 and _TOTAL.fullmatch(next(filter(None, rows[-1][1].values()), "")):
        note(f"{rows.pop()[0].capitalize()} is a total, and is passed over.")
    if len(rows) > 1:
        (place, first), rest = rows[0], [row for _, row in rows[1:]]
        amounts = {name for name in first if all(re.match(r"\W*(?:\d|$)", row.get(name, "")) for row in rest)}
        cells = {name: cell for name, cell in first.items() if cell}
        if all(
            _UNIT.fullmatch(cell) or (name in amounts and not re.search(r"\d|://", cell))
            for name, cell in cells.items()
        ):
            note(f"{place.capitalize()} gives units, and is passed over.")
            return rows[1:]
    return rows


def _respelled(rows: list[tuple[str, Row]]) -> list[tuple[str, Row]]:
    for name in {name for _, row in rows for name in row}:
        own = [(place, row) for place, row in rows if name in row]
        for (place, row), cell in zip(own, plain_dates([row[name] for _, row in own]), strict=True):
            try:
                row[name] = plain_number(cell)
            except ValueError as error:
                raise ValueError(f"{place}: {error}") from None
    return rows


def write_rows(path: Path, rows: list[Row]) -> None:
    suffix = _suffix_of(path)
    if suffix in _SUFFIXES[:3]:
        with path.open("w", encoding="utf-8-sig", newline="") as file:
            writer = csv.writer(file, delimiter="\t" if suffix == ".tsv" else ",")
            names = list(dict.fromkeys(name for row in rows for name in row))
            writer.writerow(map(_cell, names))
            writer.writerows([_cell(row.get(name)) for name in names] for row in rows)
    elif suffix == ".json":
        path.write_text(json.dumps(rows, indent=1) + "\n")
    else:
        path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))


def _cell(value: Any) -> str:
    """A spreadsheet would run a text that starts like a formula."""
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    return "" if value is None else json.dumps(value, ensure_ascii=False)


def _suffix_of(path: Path) -> str:
    if path.suffix.lower() not in _SUFFIXES:
        raise CommandError(f"{path} must end in .csv, .json or .jsonl")
    return path.suffix.lower()

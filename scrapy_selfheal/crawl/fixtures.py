"""This module uses web-poet's fixtures as known pages from the start, and as tests that a repair must pass."""

from __future__ import annotations

import asyncio
import json
import logging
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from web_poet import HttpResponse
from web_poet.fields import get_fields_dict
from web_poet.serialization import SerializedDataFileStorage, deserialize, deserialize_leaf, serialize
from web_poet.testing import Fixture
from web_poet.utils import ensure_awaitable

from ..detect.item_checks import is_blank
from ..healing.snapshot import Pair
from ..queries.page import Document, Page
from ..queries.query import AS_TEXT, Chain, rows_of
from ..queries.reader import Reader
from ..queries.repair import Repairs
from ..queries.tracing import visiting
from ..queries.visit import Visit
from ..search.sightings import spellings_on
from ..values.text import tidy

logger = logging.getLogger("scrapy_selfheal")

_MOST_FIXTURES = 20  # of one page object
_RAISED = object()


@dataclass(eq=False)
class SavedPage:
    """A saved page is one fixture, with what its page object makes of it."""

    fixture: Fixture
    page_class: type
    inputs: dict[str, Any]
    page: Page
    expected: dict[str, Any]
    trace: Visit = field(init=False)
    passing: set[str] = field(init=False)  # the fields that come out right on the saved page
    recovered: dict[Chain, list[str]] = field(default_factory=dict)  # what each dead query must have given

    def run(self, visit: Visit) -> dict[str, Any]:
        """Returns the page object's fields on the visit's page."""
        inputs, page = self.inputs, visit.document.page
        if page is not self.page:
            inputs = inputs | serialize([HttpResponse(page.url, page.text.encode(), status=200, encoding="utf-8")])
        with visiting(visit), ThreadPoolExecutor(1) as thread:  # this one may be running a proposer's loop
            return thread.submit(copy_context().run, asyncio.run, self._fields(inputs)).result()

    async def _fields(self, inputs: dict[str, Any]) -> dict[str, Any]:
        try:
            item = await ensure_awaitable(deserialize(self.page_class, inputs).to_item())
            return self._comparable(item)
        except Exception:
            page_object: Any = deserialize(self.page_class, inputs)
        values: dict[str, Any] = {}
        for name in get_fields_dict(self.page_class):  # one at a time, as one that raises hides the rest
            try:
                values |= self._comparable({name: await ensure_awaitable(getattr(page_object, name))})
            except Exception:
                values[name] = _RAISED
        return values

    def _comparable(self, item: Any) -> dict[str, Any]:
        fields: dict[str, Any] = _tidied(json.loads(self.fixture.item_to_json(item)))
        return fields

    def examine(self, repairs: Repairs, spider_module: str) -> None:
        self.trace = Visit(Document(self.page), repairs, recording=True, spider_module=spider_module)
        found = self.run(self.trace)
        self.passing = {name for name, value in self.expected.items() if found.get(name) == value}
        for name in self.expected.keys() - self.passing:
            if not is_blank(self.expected[name]):
                self._recover(name, repairs)

    def failing_fields(self) -> list[str]:
        """Returns those that fail at the fixture's frozen time too. That sets every clock, so no crawl may ask."""
        if not (failing := sorted(self.expected.keys() - self.passing)):
            return []
        try:
            found = self._comparable(self.fixture.get_output(self.page_class))
        except Exception:
            return failing
        return [name for name in failing if found.get(name) != self.expected[name]]

    def _recover(self, name: str, repairs: Repairs) -> None:
        """Finds the text that, as a dead query's result, makes the field come out right."""
        wanted = self.expected[name]
        for chain, asked in self.trace.asked.items():
            is_read = asked.reads & AS_TEXT
            if asked.caller.field != name or any(asked.values) or not is_read or rows_of(chain):
                continue
            for texts in spellings_on(Document(self.page), wanted):
                if self.run(Visit(Document(self.page), repairs, given={chain: texts})).get(name) == wanted:
                    self.recovered[chain] = texts
                    asked.values.update(texts)
                    return


def _tidied(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _tidied(member) for name, member in value.items()}
    if isinstance(value, list):
        return [_tidied(member) for member in value]
    return tidy(value) if isinstance(value, str) else value


def _skip(path: Path, error: Exception) -> None:
    logger.warning("Skipped the fixture %s, which can't be read: %r", path, error)


def load_fixtures(
    folders: Iterable[tuple[Path, type]],
    repairs: Repairs,
    spider_module: str,
    on_error: Callable[[Path, Exception], None] = _skip,
) -> list[SavedPage]:
    saved = []
    for folder, page_class in folders:
        for path in sorted(path for path in folder.iterdir() if path.is_dir())[:_MOST_FIXTURES]:
            try:
                if page := _load(Fixture(path), page_class):
                    page.examine(repairs, spider_module)
                    saved.append(page)
            except Exception as error:
                on_error(path, error)
    return saved


def _load(fixture: Fixture, page_class: type) -> SavedPage | None:
    if fixture.exception_path.exists():
        return None
    expected = _tidied(fixture.get_expected_output())
    inputs = SerializedDataFileStorage(fixture.input_path).read()
    if not isinstance(expected, dict) or not inputs:
        raise ValueError("it needs inputs, and an object in output.json")
    if "HttpResponse" not in inputs:
        return None
    response = deserialize_leaf(HttpResponse, inputs["HttpResponse"])
    return SavedPage(fixture, page_class, inputs, Page(str(response.url), response.text, None), expected)


@dataclass(frozen=True)
class FixtureSuite:
    """This suite runs the fixtures with a repair in force, and names the fields that it gets wrong."""

    saved: Sequence[SavedPage]

    def __call__(self, pairs: Sequence[Pair], before: Repairs, after: Repairs) -> dict[str, str]:
        failures: dict[str, str] = {}
        for saved in self.saved:
            found = saved.run(Visit(Document(saved.page), after))
            for name in saved.passing:
                if found.get(name) != saved.expected[name]:
                    failures[name] = f"{name} passed on a saved fixture, and no longer does"
            for pair in pairs:
                if pair.known.address.url == saved.page.url:
                    failures |= _test_live(saved, pair, before, after)
        return failures


def _test_live(saved: SavedPage, pair: Pair, before: Repairs, after: Repairs) -> dict[str, str]:
    page = pair.document.page
    without, found = saved.run(Visit(Document(page), before)), saved.run(Visit(Document(page), after))
    drifted, repaired = set(), set()
    reader = Reader(pair.document, after)
    for chain, asked in saved.trace.asked.items():
        name = asked.caller.field
        if after.get(chain) != before.get(chain):
            repaired.add(name)
        if asked.reads & AS_TEXT and not asked.elements:
            now = {tidy(str(node)) for _, nodes in reader.found(chain) for node in nodes}
            if now - {""} != asked.values - {""}:
                drifted.add(name)
        elif asked.elements and asked.reads & AS_TEXT:
            drifted.add(name)  # its value is markup, which has changed
    failures = {}
    testable = saved.passing | {saved.trace.asked[chain].caller.field or "" for chain in saved.recovered}
    for name in testable & saved.expected.keys():
        value = found.get(name)
        if value == saved.expected[name]:
            continue
        if name in repaired and (name not in drifted or (value is _RAISED and without.get(name) is not _RAISED)):
            failures[name] = f"on a fixture's page as it is now, {name} is not the expected value"
        elif name not in repaired and not drifted and value != without.get(name):
            failures[name] = f"it changes another field, {name}"
    return failures

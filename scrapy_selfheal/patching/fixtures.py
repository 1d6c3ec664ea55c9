"""This module runs patched page objects on their old fixtures, and makes new ones of an incident's masked pages."""

from __future__ import annotations

import asyncio
import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from web_poet import HttpResponse
from web_poet.serialization import SerializedDataFileStorage, deserialize, serialize
from web_poet.testing import Fixture
from web_poet.utils import ensure_awaitable

from ..queries.page import Page
from .source import NoCleanEdit, Source

_NEW_FIXTURES = 2


@dataclass(frozen=True)
class NewFixture:
    """A new fixture is a page and the item that the patched page object makes of it, ready to be saved."""

    folder: Path
    response: HttpResponse
    item: Any

    def save(self) -> Path:
        return Fixture.save(self.folder, inputs=[self.response], item=self.item).path


def new_fixtures(
    source: Source, module_name: str, classes: set[str], pages: Sequence[Page], folder: Path
) -> list[NewFixture]:
    """Raises NoCleanEdit if a saved fixture that passed would fail."""
    before = import_module(module_name)
    after = ModuleType(module_name)
    vars(after).update(__package__=before.__package__, __file__=before.__file__)
    sys.modules[module_name] = after
    try:
        exec(compile(source.patched, source.path, "exec"), vars(after))  # the user's own code
        for saved in map(Fixture, folder.glob(f"{module_name}.*/*/")):
            name = saved.path.parent.name.rpartition(".")[2]
            if (
                hasattr(after, name)
                and _passes(saved, getattr(before, name))
                and not _passes(saved, getattr(after, name))
            ):
                raise NoCleanEdit(f"the fixture {saved.path} would fail")
        responses = [HttpResponse(p.url, p.text.encode(), status=200, encoding="utf-8") for p in pages[:_NEW_FIXTURES]]
        made = []
        for name, response in ((name, response) for name in sorted(classes) for response in responses):
            if (item := _item(getattr(after, name), serialize([response]))) is not None:
                made.append(NewFixture(folder / f"{module_name}.{name}", response, item))
        return made
    finally:
        sys.modules[module_name] = before


def _passes(saved: Fixture, page_class: type) -> bool:
    item = _item(page_class, SerializedDataFileStorage(saved.input_path).read())
    return (
        item is not None
        and saved.output_path.exists()
        and json.loads(saved.item_to_json(item)) == saved.get_expected_output()
    )


def _item(page_class: type, inputs: dict[str, Any]) -> Any:
    try:
        return asyncio.run(ensure_awaitable(deserialize(page_class, inputs).to_item()))
    except Exception:  # it needs other inputs, or its code raises
        return None

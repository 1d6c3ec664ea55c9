"""This module reads and checks the SELFHEAL_* settings."""

from __future__ import annotations

import dataclasses
import json
import logging
import math
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings
from scrapy.utils.conf import closest_scrapy_cfg
from scrapy.utils.project import project_data_dir

from ..store.database import Store
from .scrapy_compat import count_the_start_as_failed, keep_twisted_quiet_about

PREFIX = "SELFHEAL_"
_MODES = ("heal", "approve", "observe", "off")
_ABOVE_ZERO = ("check_interval", "deadline", "block_backoff", "max_page_bytes")
_POSTGRESQL_URL = re.compile(r"postgres(ql)?(\+psycopg)?://([^@/]*@)?([\w.-]*|\[[\da-fA-F:]+\])(:\d+)?(/[^@]*)?")


class SettingError(ValueError):
    """A setting is wrong, and the message says how to put it right."""


@contextmanager
def said_plainly(starting: Crawler | None = None) -> Iterator[None]:
    """Logs a wrong setting as one line. The error still stops the crawl, but isn't logged again with its traceback."""
    try:
        yield
    except SettingError as error:
        logging.getLogger("scrapy_selfheal").error("%s", error)
        for name in ("asyncio", "twisted", "scrapy.crawler"):
            logging.getLogger(name).addFilter(_is_about_something_else)
        keep_twisted_quiet_about(SettingError)
        if starting:
            count_the_start_as_failed(starting)
        raise


def _is_about_something_else(record: logging.LogRecord) -> bool:
    return not (record.exc_info and isinstance(record.exc_info[1], SettingError))


@dataclass(frozen=True)
class Options:
    """The options are our settings. Each field is the setting of that name, in capitals and with the prefix."""

    mode: str = "heal"
    dir: str = ""
    database_url: str = dataclasses.field(default="", repr=False)
    required_fields: tuple[str, ...] = ()
    identity_field: str = ""
    fields: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    actions: tuple[Any, ...] = ()
    check_interval: float = 10.0
    deadline: float = 180.0
    incident_requests: int = 20
    crawl_requests: int = 500
    repeat_methods: tuple[str, ...] = ("GET", "HEAD")
    block_backoff: float = 5.0
    max_page_bytes: int = 16 * 2**20
    ring_pages: int = 256
    ring_bytes: int = 8 * 2**20
    proposers: tuple[Any, ...] = ("search", "model")
    model: str = ""
    incident_budget: float = 0.25
    crawl_budget: float = 1.0
    wait_for_help: float = 0.0

    @classmethod
    def read(cls, settings: BaseSettings) -> Options:
        known = {PREFIX + field.name.upper(): field for field in dataclasses.fields(cls)}
        values = {}
        for name in [name for name in settings if isinstance(name, str) and name.startswith(PREFIX)]:
            if name not in known:
                guess = "".join(f" Did you mean {close}?" for close in get_close_matches(name, known, 1))
                raise SettingError(f"{name} is not a setting of scrapy-selfheal.{guess}")
            if settings[name] is not None:
                try:
                    values[known[name].name] = _parse(known[name].name, known[name].default, settings[name])
                except ValueError as error:
                    given = "" if name.endswith("_URL") else f", not {settings[name]!r}"  # it may hold a password
                    raise SettingError(f"{name} must be {error}{given}") from None
        options = cls(**values)
        if options.model and not all(map(find_spec, ("anthropic", "genai_prices"))):
            raise SettingError("SELFHEAL_MODEL needs the `model` extra of scrapy-selfheal, which is not installed")
        if options.database_url and not find_spec("psycopg"):
            raise SettingError(
                "SELFHEAL_DATABASE_URL needs the `postgres` extra of scrapy-selfheal, which is not installed"
            )
        if options.proposers == ("model",) and not options.model:
            raise SettingError("SELFHEAL_PROPOSERS names only the model, and SELFHEAL_MODEL names none")
        return options

    @property
    def heals(self) -> bool:
        return self.mode in ("heal", "approve")

    @property
    def folder(self) -> Path:
        if self.dir:
            return Path(self.dir).expanduser().absolute()
        project = os.environ.get("SCRAPY_PROJECT", "default")  # Scrapyd runs all its projects in one folder
        data = project_data_dir() if closest_scrapy_cfg() else ".scrapy"
        return Path(data, "selfheal" if project == "default" else f"selfheal-{project}").absolute()

    @property
    def store(self) -> Store:
        return Store(self.folder, self.database_url)


def _parse(name: str, default: Any, value: Any) -> Any:
    if name == "mode":
        if str(value).lower() not in _MODES:
            raise ValueError(f"one of {', '.join(_MODES)}")
        return value.lower()
    if name == "database_url" and value and not _POSTGRESQL_URL.fullmatch(str(value)):
        raise ValueError("like postgresql://user:password@host:5432/database, with any @ or / in the password escaped")
    if name == "fields":
        return _field_rules(value)
    if isinstance(default, str):
        if not isinstance(value, str | Path):
            raise ValueError("a string")
        return str(value)
    if isinstance(default, tuple):
        entries = [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value
        allowed: Any = (str, Callable) if name in ("actions", "proposers") else str
        if not isinstance(entries, list | tuple | set) or not all(isinstance(entry, allowed) for entry in entries):
            raise ValueError("a list of names")
        return tuple(entry.upper() if name == "repeat_methods" else entry for entry in entries)
    return _number(value, type(default), name in _ABOVE_ZERO)


def _field_rules(value: Any) -> dict[str, Any]:
    from jsonschema import Draft7Validator, SchemaError

    try:
        rules = dict(json.loads(value) if isinstance(value, str) else value)
        for rule in rules.values():
            if rule != "ignore":
                Draft7Validator.check_schema(rule)
                if not 0 <= rule.get("coverage", 0) <= 1:
                    raise ValueError
    except (TypeError, ValueError, AttributeError, SchemaError):
        raise ValueError(
            'a dict that gives each field "ignore", or a JSON Schema with an optional "coverage" of 0 to 1'
        ) from None
    return rules


def _number(value: Any, kind: type, above_zero: bool) -> Any:
    wanted = f"a {'whole ' * (kind is int)}number{' above 0' if above_zero else ', 0 or more'}"
    try:
        number = float(value)
    except (TypeError, ValueError):
        raise ValueError(wanted) from None
    if isinstance(value, bool) or not math.isfinite(number) or number != kind(number):
        raise ValueError(wanted)
    if number < 0 or (above_zero and not number):
        raise ValueError(wanted)
    return kind(number)


def fixtures_folder(settings: BaseSettings) -> Path:
    return Path(closest_scrapy_cfg() or "scrapy.cfg").parent / str(settings.get("SCRAPY_POET_TESTS_DIR", "fixtures"))


def shares_its_queue(settings: BaseSettings) -> bool:
    return "redis" in str(settings["SCHEDULER"]).lower()

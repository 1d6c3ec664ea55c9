"""This module has what every action is given, and what it gives back."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

from scrapy.settings import Settings

from ..crawl.settings import Options
from ..healing.secrets import Secrets, secrets_in_evidence
from ..store import profiles
from ..store.database import Store

if TYPE_CHECKING:
    from scrapy import Spider
    from scrapy.crawler import CrawlerProcessBase
    from sqlalchemy import Connection


class CommandError(Exception):
    """An action has failed and changed nothing. The message is one line for the user."""


@dataclass(frozen=True)
class Result:
    """A result is what an action has found, as data for `--json` and as lines to print."""

    data: Any
    lines: list[str]
    needs_a_person: bool = False
    could_not_tell: bool = False


@dataclass
class Context:
    """The context gives an action the settings, its command line and the store."""

    settings: Settings
    given: argparse.Namespace
    process: CrawlerProcessBase | None

    def spider_class(self, name: str) -> type[Spider]:
        """Loads it. From here on, the spider's own settings count too."""
        from ..crawl.scrapy_compat import get_spider_loader

        loader = get_spider_loader(self.settings)
        if name not in loader.list():
            guess = "".join(f"; did you mean {close}?" for close in get_close_matches(name, loader.list(), 1))
            raise CommandError(f"no spider is called {name!r}{guess}")
        self.settings = self.settings.copy()
        found: type[Spider] = loader.load(name)
        found.update_settings(self.settings)
        return found

    @property
    def options(self) -> Options:
        return Options.read(self.settings)

    @property
    def store(self) -> Store:
        store = self.options.store
        if not store.exists:
            raise CommandError(f"there is no store at {store}; crawl once with the add-on, or set SELFHEAL_DIR")
        return store

    def secrets(self, spider: str) -> Secrets:
        """Returns the keys in the spider's stored requests, which no output may show."""
        if not self.options.store.exists:
            return Secrets()
        with self.reading() as db:
            known = [profile.known.crawled for profile in profiles.load(db, spider)]
        return secrets_in_evidence([p for own in known for p in own], [], [[p.address for p in own] for own in known])

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self.store.transaction(write=False) as db:
            yield db


def when(time: float) -> str:
    return datetime.fromtimestamp(time).strftime("%Y-%m-%d %H:%M")


def table(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]

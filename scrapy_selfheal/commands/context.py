"""What every action is given, and what it gives back."""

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
from ..store.database import Store

if TYPE_CHECKING:
    from scrapy import Spider
    from scrapy.crawler import CrawlerProcessBase
    from sqlalchemy import Connection


class CommandError(Exception):
    """One line for the user. Nothing has been changed."""


@dataclass(frozen=True)
class Result:
    data: Any
    lines: list[str]
    needs_a_person: bool = False


@dataclass
class Context:
    settings: Settings
    given: argparse.Namespace
    process: CrawlerProcessBase | None

    def spider_class(self, name: str) -> type[Spider]:
        """From here on, the spider's own settings count too."""
        from ..crawl.scrapy_compat import get_spider_loader

        loader = get_spider_loader(self.settings)
        if name not in loader.list():
            guess = "".join(f"; did you mean {close}?" for close in get_close_matches(name, loader.list(), 1))
            raise CommandError(f"no spider is called {name!r}{guess}")
        self.settings = self.settings.copy()
        (found := loader.load(name)).update_settings(self.settings)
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

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self.store.transaction(write=False) as db:
            yield db


def when(time: float) -> str:
    return datetime.fromtimestamp(time).strftime("%Y-%m-%d %H:%M")


def table(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]

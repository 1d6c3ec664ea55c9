"""This module runs an action's work inside a crawl of the spider, and shows its progress."""

from __future__ import annotations

import sys
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

from rich.console import Console
from rich.progress import Progress

from ..offline.evidence import NothingKnown
from ..offline.runner import run_offline
from .context import CommandError, Context

T = TypeVar("T")


def run_spider(
    context: Context, spider: str, work: Callable[..., Awaitable[T]], feeds: dict[str, Any] | None = None
) -> T:
    assert context.process
    spider_class = context.spider_class(spider)
    if not all("=" in argument for argument in context.given.arguments):
        raise CommandError("a spider argument is given as -a NAME=VALUE")
    arguments = dict(argument.split("=", 1) for argument in context.given.arguments)
    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task("Pages", total=None)
        job = partial(work, progress=lambda done, total: bar.update(task, completed=done, total=total))
        try:
            return run_offline(context.process, spider_class, arguments, context.options, job, feeds)
        except (NothingKnown, LookupError) as error:
            raise CommandError(str(error)) from None

"""This package is `scrapy selfheal`. Every scrapy command imports it, so it imports the rest only when it runs."""

from __future__ import annotations

import argparse
import gc
import os
from pathlib import Path

from scrapy.commands import ScrapyCommand
from scrapy.exceptions import UsageError
from scrapy.settings import Settings
from scrapy.utils.project import ENVVAR, get_project_settings

from ..crawl import start_check


class Command(ScrapyCommand):
    """This is `scrapy selfheal`, which Scrapy finds by its entry point."""

    requires_crawler_process = False

    def __init__(self) -> None:
        super().__init__()
        start_check.arm()

    def syntax(self) -> str:
        return "<action> [options]"

    def short_desc(self) -> str:
        return "Review, prove and apply the repairs of scrapy-selfheal"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        from .parser import add_actions

        super().add_options(parser)
        add_actions(parser)

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        from .parser import NEED_A_CRAWLER

        if args:
            raise UsageError(f"unrecognized arguments: {' '.join(args)}", print_help=False)
        if getattr(opts, "project", None):
            self.settings = _enter(opts.project)
        self.requires_crawler_process = opts.action in NEED_A_CRAWLER
        opts.loglevel = opts.loglevel or "CRITICAL"  # the actions report for themselves
        assert self.settings is not None
        self.settings.set("LOG_FILE", None, "cmdline")  # the project's is its crawls', and opening it may empty it
        super().process_options(args, opts)

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        gc.disable()  # imports make much to look through and no garbage; `dispatch` turns it on again
        from .context import Context
        from .dispatch import dispatch

        assert self.settings is not None
        self.exitcode = dispatch(Context(self.settings, opts, self.crawler_process))


def _enter(project: Path) -> Settings:
    """Makes the folder the current project, in place of any that Scrapy has found, and returns its settings."""
    if not (project := project.expanduser()).joinpath("scrapy.cfg").is_file():
        raise UsageError(f"{project} is no Scrapy project, as it has no scrapy.cfg", print_help=False)
    os.chdir(project)
    os.environ.pop(ENVVAR, None)
    return get_project_settings()

"""This package is `scrapy selfheal`. Every scrapy command imports it, so it imports the rest only when it runs."""

from __future__ import annotations

import argparse

from scrapy.commands import ScrapyCommand
from scrapy.exceptions import UsageError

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
        self.requires_crawler_process = opts.action in NEED_A_CRAWLER
        opts.loglevel = opts.loglevel or "CRITICAL"  # the actions report for themselves
        assert self.settings is not None
        self.settings.set("LOG_FILE", None, "cmdline")  # the project's is its crawls', and opening it may empty it
        super().process_options(args, opts)

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        from .context import Context
        from .dispatch import dispatch

        assert self.settings is not None
        self.exitcode = dispatch(Context(self.settings, opts, self.crawler_process))

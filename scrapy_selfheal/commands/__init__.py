"""`scrapy selfheal`. Every scrapy command imports this module, so it imports the rest only when it runs."""

from __future__ import annotations

import argparse
import gc

from scrapy.commands import ScrapyCommand
from scrapy.exceptions import UsageError

from ..garbage import uncollected


class Command(ScrapyCommand):
    requires_crawler_process = False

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
        super().process_options(args, opts)

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        with uncollected():
            from .context import Context
            from .dispatch import dispatch

            gc.freeze()  # or a short command spends much of its time, and of its exit, walking these modules

        assert self.settings is not None
        self.exitcode = dispatch(Context(self.settings, opts, self.crawler_process))

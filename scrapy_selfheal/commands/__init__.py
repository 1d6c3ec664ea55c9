"""`scrapy selfheal`. Every scrapy command imports this module, so it imports the rest only when it runs."""

from __future__ import annotations

import argparse

from scrapy.commands import ScrapyCommand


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

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        from .dispatch import dispatch

        assert self.settings is not None
        self.exitcode = dispatch(self.settings, args, opts)

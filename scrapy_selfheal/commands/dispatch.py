"""Runs the action that the command line names."""

from __future__ import annotations

import argparse

from scrapy.settings import Settings

from ..crawl.settings import Options
from ..store.database import Store


def dispatch(settings: Settings, extra: list[str], options: argparse.Namespace) -> int:
    from .mcp_server import build_server

    build_server(Store(Options.read(settings).folder)).run()
    return 0

"""The command's actions and their options."""

from __future__ import annotations

import argparse


def add_actions(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("mcp", help="serve incidents to a coding agent, over stdio")

"""This module lists the command's actions and their options."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

NEED_A_CRAWLER = ("check", "fix", "heal", "replay")


def add_actions(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit codes: 0 all is well, 1 something needs a person, 2 the command could not run."
    actions = parser.add_subparsers(title="Actions", dest="action", required=True, metavar="", prog="scrapy selfheal")

    def action(
        group: Any, name: str, run: str, text: str, *operands: str, reports: bool = True
    ) -> argparse.ArgumentParser:
        own: argparse.ArgumentParser = group.add_parser(name, help=text, description=f"{text[0].upper()}{text[1:]}.")
        own.set_defaults(run=run, json=False)
        for operand in operands:
            plain = operand.strip("[].")
            nargs = {"[]": "?", "...": "+", "[...]": "*"}.get(operand.replace(plain, ""))
            own.add_argument(plain, metavar=plain.upper(), nargs=nargs)
        if reports:
            own.add_argument("--json", action="store_true", help="print JSON")
        own.add_argument(
            "-s", "--set", action="append", default=argparse.SUPPRESS, metavar="NAME=VALUE", help="a setting"
        )
        if name in NEED_A_CRAWLER:
            own.add_argument(
                "-a", dest="arguments", action="append", default=[], metavar="NAME=VALUE", help="a spider argument"
            )
            own.add_argument("-L", "--loglevel", default=argparse.SUPPRESS, metavar="LEVEL", help="show Scrapy's log")
        return own

    action(actions, "doctor", "doctor:doctor", "check the set-up, spending nothing")
    action(actions, "status", "status:status", "each spider's health; exits with 1 if one needs a person", "[spider]")
    history = action(
        actions,
        "history",
        "history:history",
        "incidents, and why each proposal was judged as it was",
        "[spider_or_incident]",
    )
    history.add_argument("--most", type=int, default=10, metavar="N", help="incidents to show (default: 10)")
    check = action(actions, "check", "checking:check", "run spiders, or all, and judge their items", "[spider...]")
    check.add_argument("--no-repairs", action="store_true", help="judge the source alone")
    check.add_argument("--crawl", action="store_true", help="start from the spider's own start, even if not needed")
    check.add_argument("--junit", type=Path, metavar="FILE", help="also write the verdicts as JUnit XML")
    check.add_argument("--evidence", type=Path, metavar="FILE", help="judge by a file from `fix`, not by the store")
    fix = action(actions, "fix", "fix:fix", "have your coding agent mend the spider in a copy, and judge it", "spider")
    fix.add_argument("--agent", required=True, metavar="COMMAND", help="for the shell; it gets the brief as its input")
    fix.add_argument("--write", action="store_true", help="apply a fix that passes")
    fix.add_argument("--branch", nargs="?", const="", metavar="NAME", help="commit a fix that passes to a new branch")
    fix.add_argument(
        "--timeout", type=float, default=1200, metavar="SECONDS", help="for the agent's turns together (default: 1200)"
    )
    for own in (check, fix):
        own.add_argument("--offline", action="store_true", help="download nothing; use open incidents' saved pages")
        own.add_argument(
            "--pages", type=int, default=200, metavar="N", help="the most pages of a crawl; 0 for none (default: 200)"
        )
    heal = action(actions, "heal", "running:heal", "repair the spider from its known pages, outside a crawl", "spider")
    heal.add_argument(
        "--dry-run", action="store_true", help="show the brief and the candidates; store nothing, ask no model"
    )
    replay = action(actions, "replay", "running:replay", "make the items of an incident's kept pages again", "incident")
    replay.add_argument("-o", "--output", metavar="FILE", help="the feed (default: replay-INCIDENT.jsonl)")
    replay.add_argument("--callback", metavar="NAME", help="the method that reads the pages, if it has been renamed")
    action(
        actions,
        "approve",
        "decisions:approve",
        "put a repair, or an incident's, in force; or accept a smaller run",
        "id",
    )
    accept = action(
        actions, "accept", "accepting:accept", "make what a run delivered the new normal", "spider_or_incident"
    )
    accept.add_argument("--field", metavar="NAME", help="accept only this field")
    action(actions, "forget", "accepting:forget", "delete all that is stored about a spider", "spider")
    action(actions, "reject", "decisions:reject", "refuse a repair that waits, or close an incident", "id")
    action(actions, "rollback", "decisions:rollback", "take a repair, or an incident's, out of force", "id")
    patch = action(actions, "patch", "patch:patch", "print the repairs in force as a diff of your source", "spider")
    patch.add_argument("--write", action="store_true", help="apply it, save new fixtures and retire the repairs")
    patch.add_argument("--guards", action="store_true", help="write each repair as a Find, which keeps all its guards")
    patch.add_argument("--untested", action="store_true", help="don't run the spider on the stored pages")
    patch.add_argument(
        "-a", dest="arguments", action="append", default=[], metavar="NAME=VALUE", help="a spider argument"
    )
    serve = action(actions, "serve", "serving:serve", "the dashboard, on this machine", reports=False)
    serve.add_argument("--port", type=int, metavar="N", default=8643, help="0 for any free one (default: 8643)")
    serve.add_argument("--export", type=Path, metavar="DIR", help="write the pages as static files instead")
    serve.add_argument(
        "--incident", metavar="ID", help="export only this incident, as the one file that --export names"
    )
    mcp = action(actions, "mcp", "serving:mcp", "serve incidents to a coding agent, over stdio", reports=False)
    mcp.add_argument(
        "--project", type=Path, metavar="DIR", help="the folder with scrapy.cfg (default: the current one)"
    )

    about = "known pages and values"
    golden = actions.add_parser("golden", help=about, description="Manage the known pages and values.").add_subparsers(
        required=True, dest="job"
    )
    action(golden, "list", "golden:show", "the known pages, and what is expected of each field", "spider")
    action(golden, "pin", "golden:pin", "keep known pages from being replaced by later crawls", "spider", "url...")
    action(golden, "drop", "golden:drop", "forget known pages", "spider", "url...")
    action(golden, "export", "golden:export", "write the known items to a .csv, .json or .jsonl file", "spider", "file")
    load = action(
        golden,
        "import",
        "golden:load",
        "take right values from a .csv, .json or .jsonl file, such as an old feed",
        "spider",
        "file",
    )
    load.add_argument("--callback", help="the spider's method that reads these pages, if it can't be told")
    load.add_argument("--page", metavar="URL", help="the listing that all the rows are on")

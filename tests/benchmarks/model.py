"""A model alone on generated redesigns. It spends real money, with the credentials in your environment."""

import argparse
import tempfile
from pathlib import Path

from shop.server import serve

from tests.generated import Design
from tests.harness import Project, Site, never_wrong


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--sites", type=int, default=10)
    options = parser.parse_args()
    for seed in [seed for seed in range(10 * options.sites) if not Design(seed).withheld][: options.sites]:
        site = Site()
        site.show(Design(seed), after=30)
        with serve(site.answer) as site.url, tempfile.TemporaryDirectory() as folder:
            project = Project(Path(folder), site)
            process = project.start(SELFHEAL_MODEL=options.model, SELFHEAL_PROPOSERS=["model"])
            process.wait()
            run = project.finish(process)
            journal = project.command("history").stdout if run["escalated"] else ""
        feed = "whole" if run.items == site.items else "blanks" if never_wrong(run.items, site.items) else "WRONG"
        used = f"{run['model/turns']} turns, {run['model/tokens']} tokens, ${run['model/cost']:.4f}"
        print(f"site {seed}: {run.outcome}, feed {feed}, {used}, paused {run['paused_seconds']:.0f} s")
        print(*(line for line in journal.splitlines() if line.startswith("  model:")), sep="\n")


if __name__ == "__main__":
    main()

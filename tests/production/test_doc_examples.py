"""Runs the manual's examples as they are written."""

import json
import os
import re
import shlex
import subprocess
import sys
from argparse import ArgumentParser
from pathlib import Path

import pytest
from shop import layouts

from scrapy_selfheal.commands.parser import add_actions
from tests.harness import ROOT, by_code


def example(page, containing):
    blocks = re.findall(r"(?ms)^```\w*\n(.*?)^```", (ROOT / page).read_text())
    (block,) = [block for block in blocks if containing in block]
    return block


@pytest.fixture
def shell(project, site):
    project.edit("nursery/spiders.py", "http://127.0.0.1:8642", site.url)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])

    def run(script):
        options = {"cwd": project.folder, "env": project.environment | {"PATH": path}, "capture_output": True}
        done = subprocess.run(["sh", "-ec", script], text=True, timeout=90, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


def test_saving_and_restoring_the_store(project, site, shell):
    script = example("docs/deploying.md", "saved/selfheal.db")
    shell(f"rm -r fixtures\n{script}\nrm -r .scrapy")
    site.show(layouts.sale)
    assert "Healed price" in shell(script)
    assert by_code(map(json.loads, (project.folder / "items.jsonl").read_text().splitlines())) == site.items


def test_golden_rows_then_patch(project, site, shell):
    rows = example("docs/reviewing.md", "url,name,price").replace("http://127.0.0.1:8642", site.url)
    (project.folder / "rows.csv").write_text(rows)
    site.show(layouts.renamed)
    shell("rm -r fixtures\n" + example("docs/reviewing.md", "golden import"))
    assert "Written" in shell(example("docs/reviewing.md", "patch plants --write"))
    assert project.crawl(SELFHEAL_MODE="off").items == site.items


def with_a_data_price(plant):
    return layouts.renamed(plant).replace('class="plant__cost"', f'data-price="€{plant.price:.2f}"')


@pytest.mark.parametrize(
    ("look", "source"),
    [
        (with_a_data_price, lambda: example("docs/agent.md", "def propose")),
        (
            layouts.continental,
            lambda: f"propose = lambda bridge: bridge.submit(dict(price={example('docs/agent.md', 'strong.gross')}))",
        ),
    ],
    ids=["proposer", "recipe"],
)
def test_the_agents_examples_heal(project, site, look, source):
    (project.folder / "own.py").write_text(source())
    site.show(look, after=30)
    run = project.crawl(SELFHEAL_PROPOSERS=["own.propose"])
    assert (run.items, run.outcome) == (site.items, "healed")


def test_the_readmes_log_is_what_a_heal_says(project, site):
    exec(example("README.md", "ADDONS"), settings := {})
    site.show(layouts.renamed, after=30)
    run = project.crawl(ADDONS={"scrapy_poet.Addon": 300} | settings["ADDONS"])

    def outline(text):
        return re.sub(r"[\d.]+", "9", " ".join(text.split()))

    assert outline(" ".join(run.own_log)) == outline(example("README.md", "WARNING: Healed"))


def commands_in_the_manual():
    text = "\n".join(page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    return sorted({*re.findall(r"(?m)(?:`|^|run )scrapy selfheal ([a-z][^`#\n]*)", text)})


def test_every_command_in_the_manual_parses():
    add_actions(parser := ArgumentParser())
    commands = [words for line in commands_in_the_manual() if len(words := shlex.split(line)) > 1]
    assert len(commands) > 5
    for words in commands:
        assert parser.parse_args(words).action == words[0]

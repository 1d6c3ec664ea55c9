import subprocess
import sys

from tests.harness import ROOT


def test_the_demo_shows_the_difference():
    output = subprocess.check_output([sys.executable, ROOT / "example_project/demo.py"], text=True)
    without, with_it = [line.split() for line in output.splitlines()[-2:]]
    assert without == ["without", "60", "140", "0"]
    assert with_it == ["with", "200", "0", "0"]


def test_the_examples_fixtures_pass_and_a_failure_is_reported(project):
    def run_fixtures():
        return subprocess.run([sys.executable, "-m", "pytest"], cwd=project.folder, capture_output=True, text=True)

    assert run_fixtures().returncode == 0
    project.edit("nursery/pages.py", "span.price::text", "span.tariff::text")
    failed = run_fixtures()
    assert failed.returncode == 1
    assert "3 failed" in failed.stdout

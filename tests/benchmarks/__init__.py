"""Run each with `uv run python -m tests.benchmarks.NAME`."""

import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "example_project"))
os.environ["TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS"] = ""

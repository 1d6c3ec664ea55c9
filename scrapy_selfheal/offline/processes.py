"""This module runs other processes, a `check` among them, and leaves none of them behind."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from .evidence import NothingKnown

CheckReport = dict[str, Any]  # as `check --json` prints it


class Ended(NamedTuple):
    """This is how a process ended, and what it printed."""

    code: int | None  # None if it ran out of time
    output: str
    errors: str


def run_apart(command: str | Sequence[str], seconds: float | None, **options: Any) -> Ended:
    """Runs it in a process group of its own, which is ended with it. A string is a command for the shell."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:  # a child could hold a pipe open
        options = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": errors, **options}
        process = subprocess.Popen(command, shell=isinstance(command, str), start_new_session=True, **options)
        try:
            code = process.wait(seconds)
        except subprocess.TimeoutExpired:
            code = None
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL) if os.name == "posix" else process.kill()
            process.wait()
        output.seek(0)
        errors.seek(0)
        return Ended(code, output.read().decode(errors="replace"), errors.read().decode(errors="replace"))


def check_apart(spider: str, options: Sequence[str], seconds: float | None = None, **where: Any) -> CheckReport:
    """Runs `check` on one spider. If that gives no verdicts, the report has an `error` in their place."""
    command = [sys.executable, "-m", "scrapy", "selfheal", "check", spider, "--json", *options]
    ended = run_apart(command, seconds, **where)
    start = f"\n{ended.output}".rfind("\n{\n")  # the spider may print too
    with suppress(ValueError):
        report: CheckReport = json.JSONDecoder().raw_decode(ended.output, start)[0] if start >= 0 else {}
        if ended.code is not None and report.get("spider") == spider:
            return report
    last = ended.errors.strip().rpartition("\n")[2].removeprefix("scrapy selfheal: ")
    error = f"the check took over {seconds:g} s" if ended.code is None else last or f"it exited with {ended.code}"
    return {"spider": spider, "result": "skipped" if error in NothingKnown.REASONS else "unknown", "error": error}

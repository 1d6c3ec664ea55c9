"""This module times a recipe in a process of its own, since nothing can interrupt an XPath or a pattern in this one."""

from __future__ import annotations

import faulthandler
import os
import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress

from ..queries.page import Document, Page
from ..queries.recipe import InvalidRecipe, Recipe

_SECONDS_A_PAGE = 1


def check_speed(recipes: Sequence[Recipe], pages: Sequence[Page], checkpoint: Callable[[], None]) -> None:
    with tempfile.TemporaryFile() as job:
        pickle.dump((recipes, pages), job)
        job.seek(0)
        environment = {"PYTHONPATH": os.pathsep.join(sys.path)}
        command = [sys.executable, "-m", __name__]
        with subprocess.Popen(command, stdin=job, stderr=subprocess.DEVNULL, env=os.environ | environment) as process:
            try:
                while process.poll() is None:
                    checkpoint()
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(0.05)
            finally:
                process.kill()
    if process.returncode:
        raise InvalidRecipe(f"the selector takes over {_SECONDS_A_PAGE} s on one page")


def _run_the_job() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    recipes, pages = pickle.load(sys.stdin.buffer)
    for page in pages:
        document = Document(page)
        root = document.root
        for recipe in recipes:
            faulthandler.dump_traceback_later(_SECONDS_A_PAGE, exit=True)  # its timer needs no GIL
            recipe.run(root, document)
            faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    _run_the_job()

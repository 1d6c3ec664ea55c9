import json

import pytest


@pytest.fixture
def selfheal(project):
    """Runs the command, checks its exit code, and gives what it printed."""

    def run(*arguments, code=0):
        done = project.command(*arguments)
        assert done.returncode == code, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        if code == 2:
            assert done.stderr.count("\n") == 1
            return done.stderr
        return json.loads(done.stdout) if "--json" in arguments else done.stdout

    return run

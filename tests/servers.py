"""Real PostgreSQL and Redis servers on loopback. A test that needs one is skipped where it isn't installed."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.harness import wait_until


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def program(name, *other_folders):
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, other_folders)]))
    return found or pytest.skip(f"needs {name} on PATH")


@contextmanager
def running(command, port, **options):
    with subprocess.Popen(
        [*map(str, command)], stdout=subprocess.DEVNULL, stderr=subprocess.STDOUT, **options
    ) as server:
        try:
            wait_until(lambda: is_listening(port))
            yield server
        finally:
            server.terminate()


@contextmanager
def postgresql():
    """Yields a URL without its database."""
    folder = Path(program("initdb", *Path("/usr/lib/postgresql").glob("*/bin"))).resolve().parent
    with tempfile.TemporaryDirectory() as data:
        options = {"cwd": data} | ({"user": "nobody"} if os.geteuid() == 0 else {})  # it refuses to run as root
        if "user" in options:
            shutil.chown(data, "nobody")
        creating = [folder / "initdb", "-D", data, "-U", "crawler", "-A", "trust", "-E", "UTF8", "--locale=C", "-N"]
        subprocess.run(creating, check=True, capture_output=True, **options)
        port = free_port()
        with running([folder / "postgres", "-D", data, "-h", "127.0.0.1", "-p", port, "-k", "", "-F"], port, **options):
            asking = [folder / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port)]
            wait_until(lambda: subprocess.run(asking).returncode == 0)
            yield f"postgresql://crawler:PASSWORDMARKER@127.0.0.1:{port}"


@contextmanager
def redis():
    port = free_port()
    with running([program("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""], port):
        yield f"redis://127.0.0.1:{port}"

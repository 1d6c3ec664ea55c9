"""Real PostgreSQL and Redis servers on loopback. A test that needs one is skipped where it isn't installed."""

import os
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from socketserver import BaseRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit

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


class Relay(ThreadingTCPServer):
    """A relay passes TCP on to a loopback server. It counts, and delays each answer by `latency` seconds."""

    daemon_threads = True

    def __init__(self, url, latency):
        super().__init__(("127.0.0.1", 0), _Relayed)
        self.port, self.latency = urlsplit(url).port, latency
        self.url = url.replace(f":{self.port}", f":{self.server_address[1]}")
        self.connections = self.round_trips = 0
        self.open = set()
        self.answering, self.is_holding_an_answer = threading.Event(), False
        self.answering.set()

    def cut(self):
        for client in [*self.open]:
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)


class _Relayed(BaseRequestHandler):
    def handle(self):
        relay, client, answers = self.server, self.request, SimpleQueue()
        relay.connections += 1
        relay.open.add(client)
        self.was_answered = True
        with socket.create_connection(("127.0.0.1", relay.port)) as server, suppress(OSError):
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self.collect, args=(server, answers), daemon=True).start()
            threading.Thread(target=self.deliver, args=(answers,), daemon=True).start()
            time.sleep(relay.latency)  # TCP's own handshake
            try:
                while data := client.recv(2**16):
                    relay.round_trips += self.was_answered
                    self.was_answered = False
                    server.sendall(data)
            finally:
                relay.open.discard(client)
                server.shutdown(socket.SHUT_RDWR)

    def collect(self, server, answers):
        with suppress(OSError):
            while data := server.recv(2**16):
                answers.put((time.monotonic() + self.server.latency, data))
        answers.put(None)

    def deliver(self, answers):
        with suppress(OSError):
            for due, data in iter(answers.get, None):
                time.sleep(max(0, due - time.monotonic()))
                self.server.is_holding_an_answer = not self.server.answering.is_set()
                self.server.answering.wait()
                self.was_answered = True
                self.request.sendall(data)
            self.request.shutdown(socket.SHUT_RDWR)


@contextmanager
def relay(url, latency=0.0):
    with Relay(url, latency) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()

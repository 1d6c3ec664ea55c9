"""Runs a real `scrapy crawl` of the example project against a shop that each test can change."""

import json
import os
import shutil
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
from demo import copy_project
from scrapy.settings import default_settings
from shop import layouts
from shop.plants import make_plant
from shop.server import Reply, Shop

ROOT = Path(__file__).parent.parent
SETTINGS = {
    "SPIDER_MODULES": ["nursery.spiders", "tests.spiders"],
    "EXTENSIONS": {"tests.probes.Recorder": 9000},
    "REMOTE_CONTROL_ENABLED": False,
    "SELFHEAL_BLOCK_BACKOFF": 0.05,
}


class Site:
    """`look(plant)` draws each plant's page, and `routes` answers other paths. Either may give a Reply."""

    plant = staticmethod(make_plant)

    def __init__(self):
        self.url = ""
        self.plants = 80
        self.routes = {}
        self.requests = []
        self.times = []
        self.stalling = threading.Event()
        self._stall = 0
        self._lock = threading.Lock()
        self.show(layouts.classic)

    def show(self, look, after=0):
        """From the next request on, and in the classic layout for the first `after` plant pages."""
        self.look = lambda plant: (look if self.served > after else layouts.classic)(plant)
        self.served = 0
        self.requests.clear()

    def stall_refetches(self, seconds):
        """Those that come after 30 plant pages."""
        self._stall = seconds

    def answer(self, request):
        section, _, number = request.path.partition("?")[0].strip("/").partition("/")
        with self._lock:
            is_refetch = self._stall and any(path == request.path for _, path, _ in self.requests)
            self.requests.append((request.command, request.path, dict(request.headers)))
            self.times.append(time.monotonic())
            self.served += section == "plant"
        if is_refetch and self.served > 30:
            self.stalling.set()
            time.sleep(self._stall)
        if section in self.routes:
            request.number = int(number) if number.isdigit() else 0
            reply = self.routes[section](request)
        elif section == "plant":
            reply = self.look(make_plant(int(number)))
        else:
            reply = Shop(plants=self.plants).answer(request)
        return reply if isinstance(reply, Reply) else Reply(reply)

    @property
    def items(self):
        return by_code(make_plant(number).as_item() for number in range(self.plants))


def needs_the_setting(name):
    return pytest.mark.skipif(not hasattr(default_settings, name), reason=f"this Scrapy has no {name}")


def by_code(items):
    return sorted(items, key=lambda item: str(item.get("code")))


@dataclass
class Run:
    items: list
    stats: dict
    events: list
    log: str
    returncode: int

    def __getitem__(self, name):
        return self.stats.get(f"selfheal/{name}", 0)

    @property
    def reason(self):
        return self.stats["finish_reason"]

    @property
    def own_log(self):
        return [line.partition("] ")[2] for line in self.log.splitlines() if "[scrapy_selfheal]" in line]

    @property
    def outcome(self):
        assert not self["errors"], self.log
        assert (self.reason == "selfheal_escalated") == bool(self["escalated"])
        return "+".join(name for name in ("healed", "escalated") if self[name]) or "quiet"


class Project:
    def __init__(self, folder, site):
        self.folder = folder
        self.site = site
        self.data = folder / ".scrapy" / "selfheal"
        self.always = {}  # settings
        self.launcher = []
        self.options = {}  # for Popen
        self._processes = []
        copy_project(folder, site.url)
        self._settings = (folder / "nursery/settings.py").read_text()
        self.configure()

    def configure(self, **settings):
        lines = [f"{name} = {value!r}" for name, value in (SETTINGS | self.always | settings).items()]
        (self.folder / "nursery/settings.py").write_text("\n".join([self._settings, *lines]))

    def edit(self, file, old, new):
        path = self.folder / file
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
        shutil.rmtree(path.parent / "__pycache__", ignore_errors=True)  # it can't tell edits within one second apart

    @property
    def environment(self):
        return os.environ | {"PYTHONPATH": str(ROOT), "PYTHONUTF8": "1", "PYTHONDONTWRITEBYTECODE": ""}

    def start(self, spider="plants", *arguments, **settings):
        self.configure(**settings)
        for name in ("items.jsonl", "recorded.json"):
            (self.folder / name).unlink(missing_ok=True)
        command = [sys.executable, "-m", "scrapy", "crawl", spider, "-a", f"shop={self.site.url}", "-O", "items.jsonl"]
        with (self.folder / "crawl.log").open("w") as log:
            process = subprocess.Popen(
                [*self.launcher, *command, *arguments],
                cwd=self.folder,
                env=self.environment,
                stderr=log,
                **self.options,
            )
        self._processes.append(process)
        return process

    def finish(self, process):
        process.wait(90)
        feed, recorded = self.folder / "items.jsonl", self.folder / "recorded.json"
        lines = feed.read_bytes().split(b"\n")[:-1] if feed.exists() else []  # a kill may leave half of one
        items = [json.loads(line) for line in lines]
        stats, events = json.loads(recorded.read_text()) if recorded.exists() else ({}, [])
        return Run(by_code(items), stats, events, self.log, process.returncode)

    def crawl(self, spider="plants", *arguments, **settings):
        return self.finish(self.start(spider, *arguments, **settings))

    def command(self, *arguments, **options):
        command = [sys.executable, "-m", "scrapy", "selfheal", *map(str, arguments)]
        options = {"capture_output": True, "text": True, "timeout": 90, **options}
        return subprocess.run(command, cwd=self.folder, env=self.environment, **options)

    @property
    def log(self):
        return path.read_text() if (path := self.folder / "crawl.log").exists() else ""

    def escalation(self, spider="plants"):
        return (self.data / spider / "ESCALATION.md").read_text()

    def kill_all(self):
        for process in self._processes:
            process.kill()
            process.wait()


def wait_until(condition, seconds=30):
    end = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < end, "waited in vain"
        time.sleep(0.02)
    return result


def never_wrong(items, right_items):
    """Each value is right or blank, and no item is there twice."""
    right = {item["code"]: item for item in right_items}
    coded = [item for item in items if item.get("code")]
    assert len({item["code"] for item in coded}) == len(coded)
    return all(value in (right[item["code"]][name], None, []) for item in coded for name, value in item.items())

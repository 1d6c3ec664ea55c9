"""Components that a test's crawl loads, as a user's own would be."""

import json
import os
import resource
import signal
import time
from pathlib import Path
from pkgutil import resolve_name

from scrapy import signals
from scrapy.core.scheduler import Scheduler
from scrapy.exceptions import IgnoreRequest
from spidermon import Monitor, MonitorSuite
from spidermon.core.actions import Action

import scrapy_selfheal.signals
from scrapy_selfheal import Addon, PauseForHealing

EVENTS = []


class OwnAddon(Addon):
    pass


class Recorder:
    @classmethod
    def from_crawler(cls, crawler):
        self = cls()
        self.stats = crawler.stats
        crawler.signals.connect(self.dump, signals.engine_stopped)
        crawler.signals.connect(self.healed, scrapy_selfheal.signals.healed)
        crawler.signals.connect(self.escalated, scrapy_selfheal.signals.escalated)
        return self

    def healed(self, report, spider):
        EVENTS.append(["healed", spider.name, [field.name for field in report.healed]])

    def escalated(self, report, spider):
        EVENTS.append(["escalated", spider.name, [field.name for field in report.escalated]])

    def dump(self):
        Path("recorded.json").write_text(json.dumps([self.stats.get_stats(), EVENTS], default=str))


class Notify(Action):
    def run_action(self):
        EVENTS.append(["notified", str(self.data.selfheal), len(self.result.monitors_failed_results)])


class Ticks(Monitor):
    def test_tick(self):
        EVENTS.append(["tick"])


class OtherSuite(MonitorSuite):
    monitors = [Ticks]


class EveryItemHasALatinName(Monitor):
    def test_coverage(self):
        stats = self.data.stats
        self.assertEqual(stats.get("with_latin_name", 0), stats.get("item_scraped_count", 0))


class OwnSuite(MonitorSuite):
    monitors = [EveryItemHasALatinName]
    monitors_failed_actions = [PauseForHealing]


class SignsRequests:
    def process_request(self, request, spider=None):
        request.headers["X-Signed"] = "yes"


class DropsTheFirstPlant:
    has_dropped = False

    def process_response(self, request, response, spider=None):
        if "/plant/" in request.url and not self.has_dropped:
            self.has_dropped = True
            raise IgnoreRequest
        return response


class BreaksTheAddon:
    """Makes one of the add-on's functions raise, from the given call on."""

    @classmethod
    def from_crawler(cls, crawler):
        owner, name, first_failure = crawler.settings["BREAK"]
        original, calls = getattr(resolve_name(owner), name), []

        def broken(*args, **kwargs):
            calls.append(1)
            if len(calls) >= first_failure:
                raise RuntimeError("a planted fault")
            return original(*args, **kwargs)

        setattr(resolve_name(owner), name, broken)
        return cls()


class SignalsItself:
    """When one of the add-on's functions is first called."""

    @classmethod
    def from_crawler(cls, crawler):
        owner, name, signal_name = crawler.settings["SIGNAL"]
        original = getattr(resolve_name(owner), name)

        def signalling(*args, **kwargs):
            setattr(resolve_name(owner), name, original)
            os.kill(os.getpid(), signal.Signals[signal_name])
            time.sleep(0.2)  # in the worker thread, this lets the signal land during its stage
            return original(*args, **kwargs)

        setattr(resolve_name(owner), name, signalling)
        return cls()


def takes_its_time(bridge):
    time.sleep(6)


def kills_the_first_healer(bridge):
    if not (mark := Path("../killed")).exists():
        mark.touch()
        os.kill(os.getpid(), signal.SIGKILL)


class NeverHolds:
    """Leaves the periodic tick as the only way to notice a break."""

    def __init__(self):
        from scrapy_selfheal.detect.state import ScopeState

        ScopeState.suspect = lambda *_: {}


class MemoryGauge:
    @classmethod
    def from_crawler(cls, crawler):
        self = cls()
        self.items = 0
        crawler.signals.connect(self.count, signals.item_scraped)
        return self

    def count(self):
        self.items += 1
        if self.items % 1000 == 0:
            EVENTS.append(["memory", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024])


class RedisLikeScheduler(Scheduler):
    """Its name says that the queue is shared, so a pause parks only a few requests."""

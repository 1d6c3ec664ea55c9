"""Runs the nights of a case as real crawls, inside a reactor that is already running."""

import logging
import os
import shutil
import sys
import tempfile
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.util import module_from_spec, spec_from_file_location
from itertools import count
from pathlib import Path

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.settings import Settings

from scrapy_selfheal.signals import escalated

from . import alarms
from .cases import Case
from .promises import Outcome, breaches_of, tally_of
from .site import Handler, Site, address_of
from .spiders import arguments_of, source_of

_MEMORY = "/dev/shm" if Path("/dev/shm").is_dir() else None
_serial_numbers = count()

# Only what the simulated sites call for is on, since building components is most of the cost of a small crawl.
_SETTINGS = {
    "DOWNLOAD_HANDLERS_BASE": {"http": Handler, "https": Handler},
    "DOWNLOADER_MIDDLEWARES_BASE": {"scrapy.downloadermiddlewares.stats.DownloaderStats": 850},
    "SPIDER_MIDDLEWARES_BASE": {"scrapy.spidermiddlewares.httperror.HttpErrorMiddleware": 50},
    "EXTENSIONS_BASE": {"scrapy.extensions.corestats.CoreStats": 0},
    "SCHEDULER_PRIORITY_QUEUE": "scrapy.pqueues.ScrapyPriorityQueue",
    "TELNETCONSOLE_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
    "DOWNLOAD_DELAY": 0,
    "STATS_DUMP": False,
    "LOG_VERSIONS": [],
}
_COOKIES = {"scrapy.downloadermiddlewares.cookies.CookiesMiddleware": 700}


class _SingleUse(Settings):
    """Settings for one crawler, which spare it the deep copy that it starts with."""

    def copy(self):
        self.__class__ = Settings
        return self


@dataclass(eq=False)
class Crawl:
    site: Site
    feed: dict = field(default_factory=dict)
    stats: dict = field(default_factory=dict)
    diagnoses: set = field(default_factory=set)

    def hear(self, report):
        self.diagnoses.update(broken.diagnosis for broken in report.escalated)

    def add(self, item, response):
        self.feed.setdefault(address_of(response.request), []).append(dict(item))


@dataclass
class Run:
    """What came of a case. The lists have a member for each night."""

    case: Case
    outcomes: list = field(default_factory=list)
    pages: list = field(default_factory=list)
    logs: list = field(default_factory=list)

    @property
    def breaches(self):
        """Each breach, after the index of its night."""
        return [(night, breach) for night, outcome in enumerate(self.outcomes) for breach in breaches_of(outcome)]

    @property
    def tally(self):
        of_alarms = (alarms.tally_of(self.case, night, self.outcomes) for night in range(len(self.outcomes)))
        return sum((*map(tally_of, self.outcomes), *of_alarms), Counter())

    @property
    def alarm_faults(self):
        """What is wrong with each night's alarm, after the index of that night."""
        faults = enumerate(alarms.fault_of(self.case, night, self.outcomes) for night in range(len(self.outcomes)))
        return [(night, fault) for night, fault in faults if fault]


async def run_case(case, settings=None):
    """Crawls each night with the add-on and without it. `settings` are for the crawls with it."""
    run, has_ever_changed = Run(case), False
    with _empty_folder() as folder, _imported(source_of(case), folder) as module:
        healing = {"SELFHEAL_DIR": f"{folder}/store", "SELFHEAL_BLOCK_BACKOFF": 0.001, **(settings or {})}
        for night in case.nights:
            with _captured_log() as log:
                got = await _crawl(module, case, night, Site(case, night), healing)
                bare = right = await _crawl(module, case, night, Site(case, night, got.site.templates))
                if not night.is_original or night.challenges or night.trouble:
                    right = await _crawl(module, case, night, Site(case, night.undisturbed()))
            has_ever_changed |= not night.is_original
            challenged = frozenset(got.site.challenged | bare.site.challenged | got.site.troubled)
            feeds = got.feed, bare.feed, right.feed
            run.outcomes.append(Outcome(*feeds, got.stats, has_ever_changed, challenged, frozenset(got.diagnoses)))
            run.pages.append(bare.site.bodies | got.site.bodies)
            run.logs.append(log)
    return run


async def _crawl(module, case, night, site, healing=None):
    settings = {**_SETTINGS, "ADDONS": {}, **(healing or {})}
    if healing:
        settings["ADDONS"]["scrapy_selfheal.Addon"] = 400
    if case.style == "poet":
        settings["ADDONS"]["scrapy_poet.Addon"] = 300
    if case.asking == "a currency argument":
        settings["DOWNLOADER_MIDDLEWARES"] = _COOKIES
    crawl, crawler = Crawl(site), Crawler(module.Simulated, _SingleUse(settings))
    crawler.simulated_site = site
    crawler.signals.connect(crawl.add, signals.item_scraped)
    crawler.signals.connect(crawl.hear, escalated)
    await crawler.crawl_async(**arguments_of(case, night))
    crawl.stats = crawler.stats.get_stats()
    return crawl


@contextmanager
def _empty_folder():
    """Yields the same path for each case of a process, so that the store's statements are compiled once."""
    folder = Path(_MEMORY or tempfile.gettempdir()) / f"selfheal-simulation-{os.getpid()}"
    folder.mkdir(mode=0o700)
    try:
        yield folder
    finally:
        shutil.rmtree(folder)


@contextmanager
def _imported(source, folder):
    """Imports the spider from a file, since the add-on reads its source."""
    name = f"simulated_{next(_serial_numbers)}"
    path = folder / f"{name}.py"
    path.write_text(source, encoding="utf-8")
    sys.modules[name] = module = module_from_spec(spec_from_file_location(name, path))
    try:
        exec(compile(source, path, "exec"), vars(module))
        yield module
    finally:
        del sys.modules[name]


class _Lines(logging.Handler):
    def __init__(self):
        super().__init__()
        self.lines = []

    def emit(self, record):
        self.lines.append(f"{record.levelname} {self.format(record)}")


@contextmanager
def _captured_log():
    """Yields the list of the add-on's log lines, and silences the rest."""
    handler, ours = _Lines(), logging.getLogger("scrapy_selfheal")
    wanted = {ours: logging.INFO} | {logging.getLogger(name): logging.CRITICAL for name in ("", "scrapy")}
    levels, propagates = {logger: logger.level for logger in wanted}, ours.propagate
    for logger, level in wanted.items():
        logger.setLevel(level)
    ours.addHandler(handler)
    ours.propagate = False
    try:
        yield handler.lines
    finally:
        ours.removeHandler(handler)
        ours.propagate = propagates
        for logger, level in levels.items():
            logger.setLevel(level)

"""This module builds the parts that all the pages and incidents of a crawl share."""

from __future__ import annotations

from collections.abc import Callable

from scrapy.crawler import Crawler

from ..detect.redirects import Redirects
from .downloads import DownloadRules
from .fleet import Fleet
from .pause import FirstRuns, Pause
from .profiles import Profiles
from .proposers import Proposers
from .recent_pages import RecentPages
from .reporting import Reporter
from .scrapy_compat import spider_arguments
from .settings import Options
from .storage import Storage
from .variants import Variants
from .waiting import Turns


class Services:
    """The services are one crawl's store, profiles, download rules, pause, proposers and reporter."""

    def __init__(self, crawler: Crawler, options: Options, on_fault: Callable[[], None]) -> None:
        self.crawler = crawler
        self.options = options
        self.on_fault = on_fault
        self.storage = Storage(options, on_fault)
        self.profiles = Profiles(crawler, options, self.storage)
        self.recent_pages = RecentPages(self.profiles, options)
        self.variants = Variants(spider_arguments(crawler), crawler.settings.getdict("DEFAULT_REQUEST_HEADERS"))
        self.download_rules = DownloadRules(crawler, options, self.variants, self.profiles.moves_a_cursor)
        self.pause = Pause(crawler)
        self.first_runs = FirstRuns(crawler, options.deadline)
        self.proposers = Proposers(options)
        self.fleet = Fleet(self.profiles)
        self.reporter = Reporter(crawler, options, self.profiles, self.recent_pages)
        self.blocked_sites: dict[str, frozenset[str]] = {}  # each with the phrases of its proved challenge
        self.redirects = Redirects()
        self.searching = Turns()  # which bounds the memory that heals take
        self.consulting = Turns()  # since the model's budget is shared

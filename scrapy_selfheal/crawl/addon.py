"""The one line in settings.py."""

from __future__ import annotations

from typing import Any

from scrapy.settings import SETTINGS_PRIORITIES, Settings
from spidermon.contrib.scrapy.extensions import Spidermon

from .healer import Healer
from .middlewares import HoldMiddleware, RequiredFieldsPipeline, StatsOfTheSpider, WatchMiddleware
from .monitors import listed_tripwire, spidermon_ticks
from .settings import Options

_HOLD_PRIORITY = 545  # after retries, redirects and decompression; before scrapy-poet builds page objects
_NEXT_TO_THE_SPIDER = 1100
_STATS = "scrapy.downloadermiddlewares.stats.DownloaderStats"


class Addon:
    def update_settings(self, settings: Settings) -> None:
        options = Options.read(settings)
        if options.mode == "off":
            return
        add = settings.setdefault_in_component_priority_dict
        add("EXTENSIONS", Healer, 490)
        add("EXTENSIONS", Spidermon, 500)
        add("DOWNLOADER_MIDDLEWARES", HoldMiddleware, _HOLD_PRIORITY)
        _replace_the_downloader_stats(settings)
        add("SPIDER_MIDDLEWARES", WatchMiddleware, _NEXT_TO_THE_SPIDER)
        if options.required_fields and options.heals:
            add("ITEM_PIPELINES", RequiredFieldsPipeline, 0)
        settings.set("SPIDERMON_ENABLED", True, "addon")
        if spidermon_ticks(settings) and not listed_tripwire(settings):
            _extend(settings, "SPIDERMON_PERIODIC_MONITORS", {"scrapy_selfheal.Tripwire": options.check_interval})


def _replace_the_downloader_stats(settings: Settings) -> None:
    """Unless the project has moved or replaced that middleware itself."""
    priority = settings.getdict("DOWNLOADER_MIDDLEWARES_BASE").get(_STATS)
    if priority and not any("DownloaderStats" in str(name) for name in settings.getdict("DOWNLOADER_MIDDLEWARES")):
        _extend(settings, "DOWNLOADER_MIDDLEWARES", {_STATS: None, StatsOfTheSpider: priority})


def _extend(settings: Settings, name: str, entries: dict[Any, Any]) -> None:
    # At add-on priority, this would lose to the user's own value without a word.
    priority = max(settings.getpriority(name) or 0, SETTINGS_PRIORITIES["addon"])
    settings.set(name, settings.getdict(name) | entries, priority)

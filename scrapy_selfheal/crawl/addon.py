"""The one line in settings.py."""

from __future__ import annotations

from scrapy.settings import SETTINGS_PRIORITIES, Settings
from spidermon.contrib.scrapy.extensions import Spidermon

from .healer import Healer
from .middlewares import HoldMiddleware, RequiredFieldsPipeline, WatchMiddleware
from .monitors import listed_tripwire, spidermon_ticks
from .settings import Options

_HOLD_PRIORITY = 545  # after retries, redirects and decompression; before scrapy-poet builds page objects
_NEXT_TO_THE_SPIDER = 1100


class Addon:
    def update_settings(self, settings: Settings) -> None:
        options = Options.read(settings)
        if options.mode == "off":
            return
        add = settings.setdefault_in_component_priority_dict
        add("EXTENSIONS", Healer, 490)
        add("EXTENSIONS", Spidermon, 500)
        add("DOWNLOADER_MIDDLEWARES", HoldMiddleware, _HOLD_PRIORITY)
        add("SPIDER_MIDDLEWARES", WatchMiddleware, _NEXT_TO_THE_SPIDER)
        if options.required_fields and options.heals:
            add("ITEM_PIPELINES", RequiredFieldsPipeline, 0)
        settings.set("SPIDERMON_ENABLED", True, "addon")
        if spidermon_ticks(settings) and not listed_tripwire(settings):
            name = "SPIDERMON_PERIODIC_MONITORS"
            suites = {**settings.getdict(name), "scrapy_selfheal.Tripwire": options.check_interval}
            # At add-on priority, this would lose to the user's own list without a word.
            settings.set(name, suites, max(settings.getpriority(name) or 0, SETTINGS_PRIORITIES["addon"]))

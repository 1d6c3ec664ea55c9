"""This module is the Spidermon side of a crawl: the suite that trips on new items, and the action that heals."""

from __future__ import annotations

import logging
from abc import ABC, abstractmethod
from typing import Any

from scrapy.crawler import Crawler
from scrapy.utils.misc import load_object
from spidermon import Monitor, MonitorSuite, monitors
from spidermon.core.actions import Action
from spidermon.runners import MonitorRunner

from .scrapy_compat import get_extension, spidermon_of
from .settings import SettingError, said_plainly
from .start_check import NO_ADDON, has_the_addon

logger = logging.getLogger("scrapy_selfheal")


class ItemWatcher(ABC):
    """An item watcher is the extension that the suites ask about new items."""

    @abstractmethod
    def lapsed_fields(self) -> list[str]:
        """Returns the fields that new items lack, and notes them for an incident."""

    @abstractmethod
    def trip(self) -> None:
        """Starts an incident for each callback whose new items lack a field."""


def _watcher_of(crawler: Crawler) -> ItemWatcher | None:
    return get_extension(crawler, ItemWatcher)  # type: ignore[type-abstract]


class PauseForHealing(Action):  # type: ignore[misc]
    """This Spidermon action pauses the crawl and starts a heal, if new items lack a field."""

    needs_selfheal = True

    @classmethod
    def from_crawler(cls, crawler: Crawler | None) -> PauseForHealing:
        if crawler and not has_the_addon(crawler):
            with said_plainly():
                raise SettingError(NO_ADDON)
        return cls()

    def run_action(self) -> None:
        if watcher := _watcher_of(self.data.crawler):
            watcher.trip()


@monitors.name("Self-healing")
class NewItemsMonitor(Monitor):  # type: ignore[misc]
    """This monitor fails when the items since its last run lack a field that they used to have."""

    @monitors.name("New items have their fields")  # type: ignore[untyped-decorator]
    def test_new_items_have_their_fields(self) -> None:
        lapsed = watcher.lapsed_fields() if (watcher := _watcher_of(self.data.crawler)) else []
        self.assertFalse(lapsed, f"New items lack {', '.join(lapsed)}.")


class Tripwire(MonitorSuite):  # type: ignore[misc]
    """This periodic suite trips on fields that the items since its last run lack, and has them healed."""

    monitors = [NewItemsMonitor]
    monitors_failed_actions = [PauseForHealing]

    def on_monitors_failed(self, result: Any) -> None:
        logger.debug("Tripwire: %s", "; ".join(str(failed.reason) for failed in result.monitors_failed_results))


class OwnTripwire:
    """This runs the Tripwire quietly, unless the project's own Spidermon extension runs it."""

    def __init__(self, crawler: Crawler, interval: float) -> None:
        self._crawler = crawler
        periodic = crawler.settings.getdict("SPIDERMON_PERIODIC_MONITORS")
        self._listed = next((name for name in periodic if _is_a_tripwire(name)), None)
        self.interval = float(periodic[self._listed]) if self._listed else interval

    def tick(self) -> None:
        crawler, spidermon = self._crawler, spidermon_of(self._crawler)
        if not (self._listed and spidermon and spidermon.periodic_tasks.get(crawler.spider)):
            suite = load_object(self._listed) if self._listed else Tripwire
            MonitorRunner().run(suite(crawler=crawler), **suite_data(crawler))


def _is_a_tripwire(name: Any) -> bool:
    try:
        return issubclass(load_object(name), Tripwire)
    except Exception:  # which is for Spidermon to report, if it is on
        return False


def suite_data(crawler: Crawler) -> dict[str, Any]:
    spider = crawler.spider
    return {
        "stats": crawler.stats.get_stats(),
        "stats_history": getattr(spider, "stats_history", []),
        "crawler": crawler,
        "spider": spider,
        "sc_spider_name": getattr(spider, "name", None),
        "job": None,
    }

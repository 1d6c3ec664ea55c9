"""The Spidermon side: the suite that trips, the action that heals, and the suite that notifies."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings
from scrapy.utils.defer import deferred_from_coro
from scrapy.utils.misc import load_object
from spidermon import Monitor, MonitorSuite, monitors
from spidermon.contrib.scrapy.runners import SpiderMonitorRunner
from spidermon.core.actions import Action
from spidermon.runners import MonitorRunner

from ..healing.report import Report
from .notifying import give_the_summary

if TYPE_CHECKING:
    from .healer import Healer

logger = logging.getLogger("scrapy_selfheal")

_NO_ADDON = 'scrapy-selfheal needs its add-on. In settings.py, add "scrapy_selfheal.Addon": 400 to ADDONS.'


def healer_of(crawler: Crawler) -> Healer | None:
    from .healer import Healer  # which runs these suites

    return crawler.get_extension(Healer)


def _require_the_addon(crawler: Crawler | None) -> None:
    from .addon import Addon  # which lists these suites

    if crawler is None or any(isinstance(addon, Addon) for addon in crawler.addons.addons):
        return
    if crawler.stats.get_value("start_time") is None:
        raise RuntimeError(_NO_ADDON)
    # Spidermon first loads a periodic suite at its first tick, and would swallow an exception there.
    if crawler.engine.running:
        logger.error(_NO_ADDON)
        deferred_from_coro(crawler.engine.close_spider_async(reason="selfheal_addon_missing"))


class PauseForHealing(Action):  # type: ignore[misc]
    """Pauses the crawl and starts a heal, if a page is held or new items lack a field."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> PauseForHealing:
        _require_the_addon(crawler)
        return cls()

    def run_action(self) -> None:
        if healer := healer_of(self.data.crawler):
            healer.trip()


@monitors.name("Self-healing")
class SuspectsMonitor(Monitor):  # type: ignore[misc]
    @monitors.name("No page is held")  # type: ignore[untyped-decorator]
    def test_no_page_is_held(self) -> None:
        healer = healer_of(self.data.crawler)
        self.assertFalse(healer and healer.incidents.has_waiting_pages, "A suspect page is held.")

    @monitors.name("New items have their fields")  # type: ignore[untyped-decorator]
    def test_new_items_have_their_fields(self) -> None:
        healer = healer_of(self.data.crawler)
        lapsed = healer.review.check_items() if healer and healer.is_working else []
        self.assertFalse(lapsed, f"New items lack {', '.join(lapsed)}.")


class Tripwire(MonitorSuite):  # type: ignore[misc]
    """Trips on held pages, and on fields that the items since the last check lack."""

    monitors = [SuspectsMonitor]
    monitors_failed_actions = [PauseForHealing]

    # Spidermon logs 17 lines for each run, and a trip is often only a sold-out product. The runner sends its first
    # line to the spider before the suite is handed the result, so the spider is muted from `init_data` to `run`.
    def init_data(self, data: Any) -> None:
        super().init_data(data)
        self._spider = data.spider
        self._spider.log = _say_nothing

    def run(self, result: Any, debug: bool = False) -> Any:
        del self._spider.log
        result.log = _say_nothing
        return super().run(result, debug)

    def on_monitors_failed(self, result: Any) -> None:
        logger.debug("Tripwire: %s", "; ".join(str(failed.reason) for failed in result.monitors_failed_results))


def _say_nothing(*_: Any, **__: Any) -> None:
    pass


def listed_tripwire(settings: BaseSettings) -> type[Tripwire] | None:
    suites = map(load_object, settings.getdict("SPIDERMON_PERIODIC_MONITORS"))
    return next((suite for suite in suites if isinstance(suite, type) and issubclass(suite, Tripwire)), None)


def spidermon_ticks(settings: BaseSettings) -> bool:
    """Its timers need a reactor."""
    return settings.getbool("SPIDERMON_ENABLED") and settings.getbool("TWISTED_REACTOR_ENABLED", True)


def run_tripwire(crawler: Crawler) -> None:
    suite = listed_tripwire(crawler.settings) or Tripwire
    MonitorRunner().run(suite(crawler=crawler), **_data(crawler))


@monitors.name("Self-healing")
class OutcomeMonitor(Monitor):  # type: ignore[misc]
    @monitors.name("Every broken field is healed")  # type: ignore[untyped-decorator]
    def test_every_broken_field_is_healed(self) -> None:
        report: Report = self.data.selfheal
        if report.escalated:
            self.fail(str(report))


def outcome_suite(crawler: Crawler, actions: Sequence[Any]) -> MonitorSuite:
    loaded = [load_object(action) for action in actions]
    return MonitorSuite("Self-healing outcome", [OutcomeMonitor], monitors_finished_actions=loaded, crawler=crawler)


def run_outcome_suite(crawler: Crawler, actions: Sequence[Any], report: Report) -> None:
    suite = outcome_suite(crawler, actions)
    for action in suite.monitors_finished_actions:
        give_the_summary(action, report)
    SpiderMonitorRunner(spider=crawler.spider).run(suite, **_data(crawler), selfheal=report)


def _data(crawler: Crawler) -> dict[str, Any]:
    spider = crawler.spider
    return {
        "stats": crawler.stats.get_stats(),
        "stats_history": getattr(spider, "stats_history", []),
        "crawler": crawler,
        "spider": spider,
        "sc_spider_name": getattr(spider, "name", None),
        "job": None,
    }

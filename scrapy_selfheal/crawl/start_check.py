"""This check stops a crawl at its start if it lists one of our periodic suites, but not the add-on.

Spidermon imports such a suite only at its first tick, which a short crawl never reaches. Every `scrapy` command imports
our command, so that is where the check is armed. This module imports nothing else of ours.
"""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING, Any

from pydispatch.dispatcher import Any as AnySender
from scrapy import signals
from scrapy.signalmanager import SignalManager
from scrapy.utils.misc import load_object

if TYPE_CHECKING:
    from scrapy.crawler import Crawler

NO_ADDON = 'scrapy-selfheal needs its add-on. In settings.py, add "scrapy_selfheal.Addon": 400 to ADDONS.'


def arm() -> None:
    SignalManager(AnySender).connect(_check, signals.engine_started)


def has_the_addon(crawler: Crawler) -> bool:
    classes = (base for addon in crawler.addons.addons for base in type(addon).__mro__)
    return any(base.__module__ == f"{__package__}.addon" for base in classes)


def _check(sender: Crawler) -> None:
    suites = sender.settings.getbool("SPIDERMON_ENABLED") and sender.settings.getdict("SPIDERMON_PERIODIC_MONITORS")
    if suites and not has_the_addon(sender) and any(map(_needs_the_addon, suites)):
        from .scrapy_compat import close_with_an_error

        logging.getLogger("scrapy_selfheal").error(NO_ADDON)
        close_with_an_error(sender, "selfheal_addon_missing")


def _needs_the_addon(suite: Any) -> bool:
    try:
        return any(getattr(action, "needs_selfheal", False) for action in load_object(suite).monitors_failed_actions)
    except Exception:  # which is for Spidermon to report
        return False

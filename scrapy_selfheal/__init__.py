"""This package heals Scrapy spiders.

Names load on first use, so that importing the package costs nothing.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .crawl.addon import Addon
    from .crawl.monitors import PauseForHealing, Tripwire
    from .healing.report import Report
    from .patching.find import Find

__all__ = ["Addon", "Find", "PauseForHealing", "Report", "Tripwire"]

_MODULES = {
    "Addon": ".crawl.addon",
    "Find": ".patching.find",
    "PauseForHealing": ".crawl.monitors",
    "Report": ".healing.report",
    "Tripwire": ".crawl.monitors",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    found = globals()[name] = getattr(import_module(_MODULES[name], __name__), name)
    return found

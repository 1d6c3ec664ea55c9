"""The add-on is the one line in settings.py. It adds our components, and changes no other setting."""

from __future__ import annotations

from typing import Self

from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings

from .extension import RequiredFieldsPipeline, SelfHeal
from .middlewares import add_middlewares
from .scrapy_compat import add_component
from .settings import Options, said_plainly


class Addon:
    """List this class in `ADDONS` to have a project's crawls watched and healed."""

    _crawler: Crawler | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        self = cls()
        self._crawler = crawler
        return self

    def update_settings(self, settings: BaseSettings) -> None:
        with said_plainly(self._crawler):
            options = Options.read(settings)
        if options.mode == "off":
            return
        add_component(settings, "EXTENSIONS", SelfHeal, 490)
        add_middlewares(settings)
        if options.required_fields and options.heals:
            add_component(settings, "ITEM_PIPELINES", RequiredFieldsPipeline, 0)

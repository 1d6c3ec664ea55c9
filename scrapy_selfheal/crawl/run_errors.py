"""This module collects the exceptions that lose items outside a callback: in the start, a feed or a pipeline."""

from __future__ import annotations

import logging
import sys

from scrapy.crawler import Crawler
from scrapy.extensions.feedexport import FeedExporter

from ..detect.diagnosis import Diagnosis
from ..healing.report import OUTPUT, START, FieldReport
from .failed_pages import failure_of_an_exception
from .scrapy_compat import is_running

# Scrapy only logs most of these errors. A filter sees each record, and changes nothing.
_LOGGERS = ("scrapy.utils.signal", "scrapy.core.engine")
_OF_THE_START = ("Error while obtaining start requests", "Error while reading start items and requests")


class RunErrors:
    """The run errors are the first exception in each of those places, with how often it came."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._errors: dict[tuple[str, str], list[str]] = {}
        self._latest = 0

    def open(self) -> None:
        for name in _LOGGERS:
            logging.getLogger(name).addFilter(self._look_at)

    def close(self) -> None:
        for name in _LOGGERS:
            logging.getLogger(name).removeFilter(self._look_at)

    def note(self, name: str, doer: str, error: BaseException) -> None:
        if id(error) == self._latest and name == START:  # a newer Scrapy both logs and signals it
            return
        self._latest = id(error)
        told = self._errors.setdefault((name, doer), [])
        told.append(told[0] if told else failure_of_an_exception(error, self._crawler.spidercls.__module__).what)

    @property
    def reports(self) -> list[FieldReport]:
        return [
            FieldReport(name, Diagnosis.ERROR, f"{doer} {told[0]}" + f" ({len(told)} times)" * (len(told) > 1))
            for (name, doer), told in self._errors.items()
        ]

    def _look_at(self, record: logging.LogRecord) -> bool:
        if record.levelno >= logging.ERROR and (error := (record.exc_info or sys.exc_info())[1]):
            receiver = record.args.get("receiver") if isinstance(record.args, dict) else None
            exporter = getattr(receiver, "__self__", None)
            is_of_this_crawl = getattr(record, "spider", self._crawler.spider) is self._crawler.spider
            if isinstance(exporter, FeedExporter) and exporter.crawler is self._crawler:
                self.note(OUTPUT, "the feed's exporter", error)
            elif is_of_this_crawl and record.msg == "Scraper close failure" and not is_running(self._crawler):
                self.note(OUTPUT, "closing a pipeline", error)
            elif str(record.msg).startswith(_OF_THE_START) and _was_caught_by(self._crawler.engine, error):
                self.note(START, "the spider's start", error)
        return True


def _was_caught_by(engine: object, error: BaseException) -> bool:
    """Several crawls may run in one process, and this record doesn't say whose it is."""
    return error.__traceback__ is not None and error.__traceback__.tb_frame.f_locals.get("self") is engine

"""This module puts Scrapy's error responses, download errors and exceptions into words that can be counted."""

from __future__ import annotations

import linecache
import traceback

from scrapy import Request
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response, TextResponse

from ..detect.block_pages import BlockPage, block_page_of
from ..detect.diagnosis import Diagnosis
from ..detect.failures import Failure, cause_of_status
from ..healing.report import source_place
from ..healing.views import shorten
from ..queries.page import Document, Page

_SMALL_PAGE = 100_000  # bytes


def failure_of_a_status(response: Response) -> Failure | None:
    cause = cause_of_status(response.status)
    may_be_a_challenge = response.status == 503 and len(response.body) < _SMALL_PAGE
    text = response.text if may_be_a_challenge and isinstance(response, TextResponse) else ""
    if text and block_page_of(Document(Page(response.url, text))) is BlockPage.CHALLENGE:
        return Failure(Diagnosis.BLOCKED, "answered 503 with a challenge page")
    return None if cause is None else Failure(cause, f"answered {response.status}")


def failure_of_a_download(error: BaseException) -> Failure | None:
    """Returns None for a request that the project itself has dropped."""
    if not isinstance(error, IgnoreRequest):
        return Failure(Diagnosis.OUTAGE, f"failed with {type(error).__name__}")
    return Failure(Diagnosis.BLOCKED, "fell under a rule of robots.txt") if "robots.txt" in str(error) else None


def failure_of_an_exception(error: BaseException, spider_module: str) -> Failure:
    """Names the last line of the project's own code that the exception passed through."""
    frames = list(traceback.walk_tb(error.__traceback__))
    package = spider_module.partition(".")[0]
    own = [entry for entry in frames if entry[0].f_globals.get("__name__", "").partition(".")[0] == package]
    name, what = type(error).__name__, f"raised {type(error).__name__}: {shorten(str(error), 200)}"
    if not frames:
        return Failure(Diagnosis.ERROR, what, name)
    frame, line = (own or frames)[-1]
    source = linecache.getline(frame.f_code.co_filename, line, frame.f_globals).strip()
    where = source_place(frame.f_code.co_filename, line)
    return Failure(Diagnosis.ERROR, f"{what}, at {where}: {shorten(source, 200)}", f"{name} {shorten(source, 60)}")


def is_of_the_start(request: Request) -> bool:
    return not request.meta.get("depth") and b"Referer" not in request.headers

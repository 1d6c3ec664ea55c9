"""This module runs a spider on stored pages in a process of its own, where edited files stand in for the user's."""

from __future__ import annotations

import io
import linecache
import os
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import decode_source
from multiprocessing import get_context
from tempfile import TemporaryDirectory
from types import CodeType
from typing import Any

from scrapy import Request, Spider
from scrapy.exceptions import IgnoreRequest
from scrapy.settings import BaseSettings
from scrapy.utils.project import get_project_settings

from ..crawl.requests import callback_of, context_of, request_for
from ..crawl.scrapy_compat import add_component, process_for
from ..detect.profile import Profile
from ..offline.runner import PageRun, Runner, run_offline
from ..patching.proof import InForce, Made, StoredPage
from .context import Context

_LAST = 10_000


@dataclass(frozen=True)
class SpiderTrial:
    """A spider trial runs one spider as `patch` needs it. A reactor runs once, so each run has a new process."""

    spider: str
    arguments: Mapping[str, str]
    settings: Mapping[str, str]  # from the command line

    def __call__(self, pages: Sequence[StoredPage], files: Mapping[str, bytes], in_force: InForce) -> list[Made]:
        os.environ.setdefault("PYTHONHASHSEED", "0")  # so that a set has one order in every run
        with TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as pool:
            try:
                pool.submit(_prepare, files).result()
                return pool.submit(self._run, pages, in_force, folder).result()
            except (Exception, SystemExit) as error:  # the user's code may raise anything as it starts
                return [Made(error=repr(error))] * len(pages)

    def _run(self, pages: Sequence[StoredPage], in_force: InForce, folder: str) -> list[Made]:
        settings = get_project_settings()
        apart = {"LOG_FILE": None, "LOG_LEVEL": "CRITICAL", "SELFHEAL_DIR": folder, "SELFHEAL_DATABASE_URL": ""}
        settings.setdict({**self.settings, **apart}, "cmdline")  # a real store would learn of the edits
        context = Context(settings, None, process_for(settings))  # type: ignore[arg-type]
        spider_class = context.spider_class(self.spider)

        class Unplugged(spider_class):  # type: ignore[misc,valid-type]
            @classmethod
            def update_settings(cls, settings: BaseSettings) -> None:
                super().update_settings(settings)
                add_component(settings, "DOWNLOADER_MIDDLEWARES", NoDownloads, _LAST)

        async def work(runner: Runner) -> list[Made]:
            profiles = {key: Profile(*key, queries, records=records) for key, (queries, records) in in_force.items()}
            return [await _made(runner, stored, PageRun(profiles.get(stored.key), stored.page)) for stored in pages]

        Unplugged.__module__ = spider_class.__module__
        assert context.process
        return run_offline(context.process, Unplugged, self.arguments, context.options, work)


def _prepare(files: Mapping[str, bytes]) -> None:
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a spider's `print` must stay out of the diff
    sys.meta_path.insert(0, _EditedFiles(files))


async def _made(runner: Runner, stored: StoredPage, run: PageRun) -> Made:
    try:
        request = request_for(runner.spider, stored.key[0], stored.address, stored.context)
    except LookupError as error:
        return Made(error=str(error))
    if stored.key[0] == "parse" and type(runner.spider).parse is Spider.parse:  # a CrawlSpider's start page
        request = request.replace(callback=None)
    await runner.run(request, run)
    requests = [
        {"a request": (own.method, own.url, callback_of(own)), "a request's body": own.body}
        | {name: value for passed in context_of(own.cb_kwargs, own.meta).values() for name, value in passed.items()}
        for own in run.requests
    ]
    return Made(run.items, requests, run.error, frozenset(run.visit.asked if run.visit else ()))


class NoDownloads:
    """This downloader middleware refuses each request that no stored page has answered."""

    def process_request(self, request: Request, spider: object = None) -> None:
        if not request.url.startswith("data:"):
            raise IgnoreRequest("`patch` downloads nothing")


class _EditedFiles:
    def __init__(self, files: Mapping[str, bytes]) -> None:
        self._files = {os.path.realpath(path): content for path, content in files.items()}

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        specs = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, specs), None)
        if spec and spec.origin and (content := self._files.get(os.path.realpath(spec.origin))):
            spec.loader = _EditedFile(name, spec.origin, content)
        return spec


class _EditedFile(SourceFileLoader):
    def __init__(self, name: str, path: str, content: bytes) -> None:
        super().__init__(name, path)
        self._content = content

    def get_code(self, fullname: str) -> CodeType:
        lines = io.StringIO(decode_source(self._content)).readlines()
        linecache.cache[self.path] = (len(self._content), None, lines, self.path)  # Scrapy reads a callback's source
        return compile(self._content, self.path, "exec", dont_inherit=True)

"""The watches of one crawl: loaded from the store and from fixtures, and saved again."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from dataclasses import replace
from importlib.util import find_spec

from scrapy import Request
from scrapy.crawler import Crawler

from ..detect.watch import Watch
from ..evidence.known import Address, KnownPage
from ..healing.rejudging import judge_again
from ..healing.report import where
from ..healing.snapshot import FixtureTests, Snapshot
from ..queries.page import Document
from ..queries.query import spell
from ..queries.reading import Reading
from ..store import incidents as stored_incidents
from ..store import watches as stored_watches
from .pages import callback_of, site_of
from .rules import read_expectations
from .settings import Options, fixtures_folder, shares_its_queue
from .storage import Storage
from .waiting import Event, run_in_thread

logger = logging.getLogger("scrapy_selfheal")

MOST_WATCHES = 500
_YOUNG = 10  # pages; an older baseline needs no help from fixtures


class Memory:
    def __init__(self, crawler: Crawler, options: Options) -> None:
        self._crawler = crawler
        self._options = options
        self.storage = Storage(options)
        self.is_shared = bool(options.database_url) or shares_its_queue(crawler.settings)
        self._shared: dict[Watch, int] = {}  # how many known pages each had
        self._saved_at: dict[Watch, int] = {}  # how many pages each had seen
        self._stored: dict[tuple[str, str], Watch] = {}
        self._ready: dict[Watch, Event] = {}
        self.watches: dict[tuple[str, str], Watch] = {}  # those met in this crawl
        self.fixture_tests: dict[Watch, FixtureTests] = {}
        self.expectations = read_expectations(crawler.settings, options)
        self.ignored_fields = {name for name, expected in self.expectations.items() if expected.ignored}
        self.fixtures_folder = fixtures_folder(crawler.settings)

    @property
    def spider_name(self) -> str:
        return str(getattr(self._crawler.spider, "name", ""))

    @property
    def spider_module(self) -> str:
        return self._crawler.spidercls.__module__

    def open(self) -> None:
        self._stored = {(w.callback, w.site): w for w in self.storage.open(stored_watches.load, self.spider_name) or ()}
        for watch in self._stored.values():
            self._announce_repairs(watch)
        if not any(len(watch.known) for watch in self._stored.values()) and not self._has_fixtures():
            logger.info(
                "Nothing is known about this spider yet: no earlier crawl and no web-poet fixtures. "
                "A break can be healed once some healthy pages have been seen."
            )

    def _announce_repairs(self, watch: Watch) -> None:
        if retired := watch.follow_the_source():
            logger.info(
                "Retired the repair of %s: the source no longer has it.",
                ", ".join(spell(e.repair.chain) for e in retired),
            )
            self.save([watch])
        if not self._options.heals:
            watch.in_force = []
            watch.refresh()
        if judged := judge_again(watch, self._evidence_of):
            self.save([watch])
        for entry in judged:
            if entry.status == "suggested":
                message = "The repair of %s, %s, is out of force: %s. `scrapy selfheal approve %s` puts it back."
                logger.warning(message, entry.field, entry.repair.recipe, entry.evidence, entry.id)
        for chain, (repair, *_) in watch.repairs.items():
            query = watch.queries[chain]
            self._crawler.stats.inc_value("selfheal/repairs_in_force")
            logger.warning(
                "A repair is in force for %s (%s): %s is now %s. Fix the source to retire it.",
                *(query.name, where(query, watch.queries), spell(chain), repair.recipe),
            )

    def _evidence_of(self, incident: str) -> Snapshot | None:
        case = self.storage.use(stored_incidents.case_of, incident, write=False)
        return case.snapshot if case else None

    @property
    def item_fields(self) -> set[str]:
        """The fields of the spider's items, whichever callback makes them."""
        return {name for watch in self.all_watches() for name in watch.fills.fields}

    def _has_fixtures(self) -> bool:
        return find_spec("scrapy_poet") is not None and any(self.fixtures_folder.glob("*/*/inputs"))

    def save(self, watches: Iterable[Watch]) -> None:
        if worth_saving := [watch for watch in watches if watch.is_worth_saving]:
            self.storage.put(stored_watches.save, self.spider_name, worth_saving)
            self._saved_at |= {watch: watch.pages for watch in worth_saving}

    def save_the_busy(self) -> None:
        self.save(watch for watch in self.watches.values() if watch.pages != self._saved_at.get(watch, 0))

    def learn_from_others(self, watch: Watch) -> Watch | None:
        """Fills its gaps from what other workers have stored, and gives their watch."""
        for stored in self.storage.use(stored_watches.load, self.spider_name, True, watch, write=False) or ():
            stored.follow_the_source()
            watch.learn_from(stored)
            return stored
        return None

    def share_early(self, watch: Watch) -> None:
        """At its first, third and seventh known page, for a worker whose own first pages are broken."""
        if self.is_shared and len(watch.known) > 2 * self._shared.get(watch, 0):
            self.learn_from_others(watch)
            self._shared[watch] = len(watch.known)
            self.save([watch])

    def help_the_latecomers(self) -> None:
        """A worker that has only ever seen a callback's pages broken can't tell that they are."""
        for watch in self.watches.values() if self.is_shared else ():
            if any(not watch.baselines[query.chain].hits for query in watch.checked):
                self.learn_from_others(watch)

    def all_watches(self) -> list[Watch]:
        return [*self.watches.values(), *self._stored.values()]

    async def watch_for(self, request: Request) -> Watch | None:
        key = (callback_of(request), site_of(request))
        watch = self.watches.get(key)
        if watch is not None:
            if watch in self._ready:
                await self._ready[watch].wait()
            return watch
        if len(self.watches) >= MOST_WATCHES and key not in self._stored:
            self._crawler.stats.inc_value("selfheal/pages_unwatched")
            return None
        watch = self.watches[key] = self._stored.pop(key) if key in self._stored else Watch(*key)
        if self.is_shared and not watch.queries:
            self.learn_from_others(watch)
        watch.expectations = self.expectations
        watch.refresh()
        ready = self._ready[watch] = Event()
        try:
            await self._add_fixtures(watch, request)
        finally:
            del self._ready[watch]
            ready.set()
        return watch

    async def _add_fixtures(self, watch: Watch, request: Request) -> None:
        folders = [
            (self.fixtures_folder / f"{cls.__module__}.{cls.__qualname__}", cls) for cls in self._page_classes(request)
        ]
        if request.method != "GET" or not (folders := [entry for entry in folders if entry[0].is_dir()]):
            return
        from .fixtures import FixtureSuite, load_fixtures  # needs web-poet

        loaded = await run_in_thread(load_fixtures, folders, watch.repairs, self.spider_module)
        saved = [
            page
            for page in loaded
            if page.page.url.startswith("http") and site_of(Request(page.page.url)) == watch.site
        ]
        for page in saved:
            watch.absorb(page.trace.asked, Document(page.page), [page.expected])
        young = [chain for chain in watch.queries if watch.baselines[chain].pages < _YOUNG]
        for page in saved:
            document = Document(page.page)
            values = watch.read(document).values | {chain: [texts] for chain, texts in page.recovered.items()}
            failing = page.expected.keys() - page.passing
            values = {
                chain: cells
                for chain, cells in values.items()
                if chain in page.trace.asked
                and (chain in page.recovered or page.trace.asked[chain].caller.field not in failing)
            }
            watch.learn(Reading(values), young)
            watch.markup.learn(document)
            known = KnownPage.of(Address(page.page.url), page.page, values, 0, str(page.fixture.path))
            watch.known.add_fixture(replace(known, items=[page.expected]))
        if saved:
            self.fixture_tests[watch] = FixtureSuite(saved)
        elif loaded and not len(watch.known):
            logger.info(
                "Nothing is known about %s on %s: its fixtures are from other sites.", watch.callback, watch.site
            )

    def _page_classes(self, request: Request) -> list[type]:
        """The page objects that scrapy-poet builds for the request, those behind an injected item included."""
        if not self._has_fixtures():
            return []
        from scrapy_poet.downloadermiddlewares import InjectionMiddleware

        middleware = self._crawler.get_downloader_middleware(InjectionMiddleware)
        if middleware is None:
            return []
        return [built for built, _ in middleware.injector.build_plan(request).dependencies if isinstance(built, type)]

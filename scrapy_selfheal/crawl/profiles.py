"""This module loads a spider's profiles from the store and from fixtures, and saves them again."""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Collection, Coroutine, Iterable
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler

from ..detect.profile import Profile
from ..detect.repair_records import GATE
from ..detect.state import ScopeState
from ..evidence.known_pages import Address, KnownPage
from ..healing.rejudging import judge_again
from ..healing.report import where
from ..healing.snapshot import FixtureTests
from ..queries.origins import digest_of_the_source
from ..queries.page import Document
from ..queries.query import spell
from ..queries.reader import Reading
from ..store import incidents as stored_incidents
from ..store import profiles as stored_profiles
from ..store import renaming
from .expectations import read_expectations
from .renames import former_self_of, has_the_callback, is_listed, load_or_take_over
from .requests import callback_of, site_of
from .scrapy_compat import poet_injector
from .settings import Options, fixtures_folder, shares_its_queue
from .storage import Storage
from .waiting import Event, Turns, run_in_thread, start

logger = logging.getLogger("scrapy_selfheal")

MOST_SCOPES = 500
_YOUNG = 10  # pages; an older baseline needs no help from fixtures
_SAVE_EVERY = 60  # seconds
_FRESH = 10  # seconds for which what was read at the start will do, for a worker with a queue of its own


class Profiles:
    """These are the profiles of one spider, with the state of each scope that this crawl has met."""

    def __init__(self, crawler: Crawler, options: Options, storage: Storage) -> None:
        self._crawler = crawler
        self._source = digest_of_the_source(crawler.spidercls)
        self.options = options
        self.storage = storage
        self.shares_its_queue = shares_its_queue(crawler.settings)
        self.is_shared = bool(options.database_url) or self.shares_its_queue
        self.scopes: dict[tuple[str, str], ScopeState] = {}
        self.templates: dict[ScopeState, Request] = {}  # the latest of each, for our downloads to borrow from
        self.fixture_tests: dict[Profile, FixtureTests] = {}
        self.fixtures_folder = fixtures_folder(crawler.settings)
        self.ignored_fields = {name for name, rule in options.fields.items() if rule == "ignore"}
        self._not_met: dict[tuple[str, str], Profile] = {}
        self._ready: dict[ScopeState, Event] = {}
        self._shared: dict[ScopeState, int] = {}  # how many known pages each had
        self._saved_at: dict[ScopeState, int] = {}  # how many pages each had seen
        self._saved = self._opened = -math.inf
        self._to_ask_about: set[ScopeState] = set()
        self._to_share: set[ScopeState] = set()
        self._asking, self._sharing = Turns(), Turns()

    @property
    def spider_name(self) -> str:
        return str(getattr(self._crawler.spider, "name", ""))

    @property
    def item_fields(self) -> set[str]:
        """These are the fields of the spider's items, whichever callback makes them."""
        return {name for profile in self.all() for name in profile.fills.fields}

    def all(self) -> list[Profile]:
        return [*(scope.profile for scope in self.scopes.values()), *self._not_met.values()]

    def moves_a_cursor(self, address: Address) -> bool:
        """Returns whether a request may turn or rewind a pager that the server keeps, as the one that opens it does."""
        if not (paged := [profile for profile in self.all() if profile.cursors]):
            return False
        owners = [(profile, page) for profile in self.all() if (page := profile.known.get(address))]
        return any(profile.is_a_cursor(address) for profile in paged) or any(
            owner is profile or (owner.site == profile.site and profile.callback in page.context.get("links", ()))
            for owner, page in owners
            for profile in paged
        )

    def note_the_template(self, scope: ScopeState, request: Request) -> None:
        self.templates[scope] = request

    def template_for(self, scope: ScopeState) -> Request | None:
        """Returns a request of the scope, or else of its site. Another site's would carry that site's keys."""
        of_the_site = (own for other, own in self.templates.items() if other.profile.site == scope.profile.site)
        return self.templates.get(scope) or next(of_the_site, None)

    def note_an_item_type(self, profile: Profile, name: str) -> None:
        profile.item_types.add(name)
        self._read_expectations(profile)

    def _read_expectations(self, profile: Profile) -> None:
        profile.expect(read_expectations(self._crawler.settings, self.options, profile.item_types))

    # Loading.

    async def open(self) -> None:
        stored, former_name = await self.storage.open(load_or_take_over, self._crawler, self.spider_name) or ([], "")
        if former_name:
            logger.info("This spider was called %s. It keeps what was learnt under that name.", former_name)
            self.storage.put(renaming.rename_a_spider, former_name, self.spider_name)
        self._opened = time.monotonic()
        self._not_met = {profile.key: profile for profile in stored}
        for profile in stored:
            await self._prepare_repairs(profile)
            if has_the_callback(self._crawler.spider, profile):
                self._announce_repairs(profile)
        if not any(len(profile.known) for profile in stored) and not self._has_fixtures():
            logger.info(
                "Nothing is known about this spider yet: no earlier crawl and no web-poet fixtures. "
                "A break can be healed once some healthy pages have been seen."
            )

    async def _prepare_repairs(self, profile: Profile) -> None:
        if retired := profile.follow_the_source():
            chains = ", ".join(spell(record.repair.chain) for record in retired)
            logger.info("Retired the repair of %s: the source no longer has it.", chains)
            self.save([profile])
        if not self.options.heals:
            profile.set_repairs_aside()
        await self._judge_again(profile)

    def _announce_repairs(self, profile: Profile) -> None:
        for chain, (repair, *_) in profile.repairs.items():
            query = profile.queries[chain]
            self._crawler.stats.inc_value("selfheal/repairs_in_force")
            logger.warning(
                "A repair is in force for %s (%s): %s is now %s. Fix the source to retire it.",
                *(query.name, where(query, profile.queries), spell(chain), repair.recipe),
            )

    async def _judge_again(self, profile: Profile) -> None:
        if not (ids := {r.incident for r in profile.records if r.status == "active" and r.gate < GATE}):
            return
        cases = {id: await self.storage.use(stored_incidents.case_of, id, write=False) for id in ids}
        snapshots = {id: case.snapshot for id, case in cases.items() if case}
        for record in await run_in_thread(judge_again, profile, snapshots.get):
            if record.status == "suggested":
                message = "The repair of %s, %s, is out of force: %s. `scrapy selfheal approve %s` puts it back."
                logger.warning(message, record.field, record.repair.recipe, record.evidence, record.id)
        self.save([profile])

    def scope_met_by(self, request: Request) -> ScopeState | None:
        return self.scopes.get((callback_of(request), site_of(request)))

    async def scope_for(self, request: Request) -> ScopeState | None:
        key = (callback_of(request), site_of(request))
        if (scope := self.scopes.get(key)) is not None:
            if scope in self._ready:
                await self._ready[scope].wait()
            return scope
        if len(self.scopes) >= MOST_SCOPES and key not in self._not_met:
            self._crawler.stats.inc_value("selfheal/pages_unwatched")
            return None
        profile = self._not_met.pop(key, None) or self._take_over(key, request) or Profile(*key)
        scope = self.scopes[key] = ScopeState(profile)
        profile.is_a_method = hasattr(self._crawler.spider, profile.callback)
        profile.is_listed = is_listed(self._crawler)
        scope.profile.all_of_the_spider = self.all
        scope.profile.note_the_source(self._source)
        ready = self._ready[scope] = Event()
        try:
            is_fresh = not self.shares_its_queue and time.monotonic() - self._opened < _FRESH
            if self.is_shared and not scope.profile.queries and not is_fresh:
                await self._ask_about(scope)
            self._read_expectations(scope.profile)
            await self._add_fixtures(scope, request)
        finally:
            del self._ready[scope]
            ready.set()
        return scope

    @property
    def _orphans(self) -> list[Profile]:
        return [profile for profile in self._not_met.values() if not has_the_callback(self._crawler.spider, profile)]

    def _take_over(self, key: tuple[str, str], request: Request) -> Profile | None:
        """Returns the profile of the callback that this one was renamed from, if any."""
        if profile := former_self_of(request, (own for own in self._orphans if own.site == key[1])):
            logger.info("%s was called %s. It keeps what was learnt under that name.", key[0], profile.callback)
            self.storage.put(renaming.rename_a_callback, self.spider_name, profile.key, key[0])
            del self._not_met[profile.key]
            profile.callback = key[0]
            self._announce_repairs(profile)
        return profile

    def drop_deleted_callbacks(self) -> None:
        """Call this after a whole crawl, when each renamed callback has been met."""
        if keys := [profile.key for profile in self._orphans if len(profile.known) or profile.repairs]:
            self.storage.put(renaming.drop_callbacks, self.spider_name, keys)

    # Saving, and sharing with the other workers of a fleet.

    def save(self, profiles: Iterable[Profile]) -> None:
        if packed := [stored_profiles.pack(profile) for profile in profiles if profile.is_worth_saving]:
            self.storage.put(stored_profiles.save, self.spider_name, packed)

    def tick(self) -> None:
        if time.monotonic() - self._saved > _SAVE_EVERY:
            self._saved = time.monotonic()
            busy = {scope: scope.pages for scope in self.scopes.values() if scope.pages != self._saved_at.get(scope, 0)}
            self._saved_at |= busy
            self.save(scope.profile for scope in busy)
            for scope in self.scopes.values() if self.is_shared else ():
                # A worker that has only ever seen a callback's pages broken can't tell that they are.
                if any(not scope.profile.baselines[query.chain].hits for query in scope.profile.checked):
                    self._in_the_background(self._ask_about(scope))
        if self._to_share:
            self._in_the_background(self._share())
        self.storage.catch_up()

    def learn(self, scope: ScopeState, stored: Profile) -> None:
        """Fills the scope's gaps from what other workers have stored."""
        stored.follow_the_source()
        scope.learn_from(stored)

    async def _learn_from_others(self, scopes: Collection[ScopeState]) -> None:
        own = {scope.profile.key: scope for scope in scopes}
        for stored in await self.storage.use(stored_profiles.load, self.spider_name, True, [*own], write=False) or ():
            self.learn(own[stored.key], stored)

    async def _ask_about(self, scope: ScopeState) -> None:
        """Learns from others. Scopes that come while the store is being asked share the next question."""
        self._to_ask_about.add(scope)
        async with self._asking.turn(scope):
            if scope in self._to_ask_about:
                scopes, self._to_ask_about = self._to_ask_about, set()
                await self._learn_from_others(scopes)

    def share_early(self, scope: ScopeState) -> None:
        """Shares at the first, third and seventh known page, for a worker whose own first pages are broken."""
        if self.is_shared and len(scope.profile.known) > 2 * self._shared.get(scope, 0):
            self._shared[scope] = len(scope.profile.known)
            self.share(scope)

    def share(self, scope: ScopeState) -> None:
        """Workers of one queue meet a site at the same moment, so they share at once. Others do at the next tick."""
        self._to_share.add(scope)
        if self.shares_its_queue:
            self._in_the_background(self._share())

    async def _share(self) -> None:
        async with self._sharing.turn(object()):
            scopes, self._to_share = self._to_share, set()
            if scopes:
                await self._learn_from_others(scopes)
                self.save(scope.profile for scope in scopes)

    def _in_the_background(self, work: Coroutine[Any, Any, object]) -> None:
        async def safely() -> None:
            try:
                await work
            except Exception:
                self.storage.on_fault()

        start(safely())

    # Fixtures.

    def _has_fixtures(self) -> bool:
        return find_spec("scrapy_poet") is not None and any(self.fixtures_folder.glob("*/*/inputs"))

    async def _add_fixtures(self, scope: ScopeState, request: Request) -> None:
        profile = scope.profile
        folders = [
            (self.fixtures_folder / f"{cls.__module__}.{cls.__qualname__}", cls) for cls in self._page_classes(request)
        ]
        if request.method != "GET" or not (folders := [entry for entry in folders if entry[0].is_dir()]):
            return
        from .fixtures import FixtureSuite, load_fixtures  # needs web-poet

        loaded = await run_in_thread(load_fixtures, folders, profile.repairs, self._crawler.spidercls.__module__)
        saved = [
            page
            for page in loaded
            if page.page.url.startswith("http") and site_of(Request(page.page.url)) == profile.site
        ]
        for page in saved:
            profile.absorb(page.trace.asked, Document(page.page), [page.expected])
        young = [chain for chain in profile.queries if profile.baselines[chain].pages < _YOUNG]
        for page in saved:
            document = Document(page.page)
            values = profile.read(document).values | {chain: [texts] for chain, texts in page.recovered.items()}
            failing = page.expected.keys() - page.passing
            values = {
                chain: cells
                for chain, cells in values.items()
                if chain in page.trace.asked
                and (chain in page.recovered or page.trace.asked[chain].caller.field not in failing)
            }
            scope.learn(Reading(values), young)
            profile.markup.learn(document)
            known = KnownPage.of(Address(page.page.url), page.page, values, 0, str(page.fixture.path))
            profile.known.add_fixture(replace(known, items=[page.expected]))
        if saved:
            self.fixture_tests[profile] = FixtureSuite(saved)
        elif loaded and not len(profile.known):
            logger.info(
                "Nothing is known about %s on %s: its fixtures are from other sites.", profile.callback, profile.site
            )

    def _page_classes(self, request: Request) -> list[type]:
        """Returns the page objects that scrapy-poet builds for the request, those behind an injected item included."""
        injector = poet_injector(self._crawler) if self._has_fixtures() else None
        try:
            planned = injector.build_plan(request).dependencies if injector else ()
        except Exception:  # scrapy-poet reports it if the callback ever runs
            return []
        return [built for built, _ in planned if isinstance(built, type)]

"""A page check is one response on its way through the check and its callback."""

from __future__ import annotations

import time
from collections.abc import Collection, Mapping
from dataclasses import replace
from enum import Enum
from typing import Any, NamedTuple

from itemadapter import ItemAdapter
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Headers, Response

from ..detect.blanking import Blank
from ..detect.block_pages import BlockPage
from ..detect.implied import implied_queries
from ..detect.signs import Signs
from ..detect.state import ScopeState
from ..evidence.index import leaves_of
from ..evidence.known_pages import MOST_ITEMS, Address, KnownPage, pattern_of
from ..healing.secrets import Secrets, removable_from
from ..queries.keys import KeysRead, keys_read_by
from ..queries.page import Document, Page
from ..queries.query import spell
from ..queries.reader import Reading, Values
from ..queries.restoring import restored
from ..queries.visit import Visit
from .credentials import for_keeping, secrets_in, secrets_passed
from .middlewares import Arrival
from .requests import JUDGED_FOR, TURNED_BACK, address_of, context_of, plain

_FIRST_PAGES = 10  # all of them are traced
_TRACE_EVERY = 100
_YOUNG = 1000  # pages; of later ones, a fifth as many are traced
_ITEMS_LEARNT_FROM = 5


class Fate(Enum):
    """The fate of a held page is what happens to it when its incident ends."""

    CHECK_AGAIN = "check again"
    PASS = "pass"
    REQUEUE = "requeue"


class RequestRecord(NamedTuple):
    """A request's record is what is remembered of it. It holds neither that nor its response, which hold much more."""

    address: Address
    context: dict[str, Any]
    headers: Headers
    reply_headers: Headers
    is_provided: bool = False  # a scrapy-poet provider gave the callback its page

    def secrets(self, fields: Collection[str]) -> Secrets:
        """Returns those that came with the request, its address aside. `fields` are the names that items have."""
        passed = secrets_passed(self.context, self.headers, fields)
        passed -= passed.found_in(self.address.url)  # a product's id; keys there are told by the address's own rules
        return secrets_in([self.headers, self.reply_headers], self.address) | passed


class PageCheck:
    """A page check holds what the callback's queries give on a page, what is suspect there, and what came of it."""

    def __init__(self, scope: ScopeState, arrival: Arrival, page: Page | None, variant: str) -> None:
        """Without a page, as when a provider gets its data in a way of its own, only the items are watched."""
        request, response, sent = arrival.request, arrival.response, arrival.sent
        self.scope = scope
        self.address = address_of(request, variant)
        context, is_provided = context_of(arrival.cb_kwargs, request.meta), sent is not request or not page
        self.record = RequestRecord(self.address, context, sent.headers, response.headers, is_provided)
        self.document = Document(page or Page(request.url, ""))
        self.reading = Reading()
        self.signs: Signs = {}
        self.block_page: BlockPage | None = None
        self.is_a_challenge = False  # as was proved
        self.is_a_real_page = False  # whatever it reads like
        self.blanks: list[Blank] = []
        self.uses_repairs = True
        self.leads_on_by_a_repair = False  # the pages that it links to might not be crawled without us
        self.own_links: set[str] = set()  # but for these
        self.fate = Fate.CHECK_AGAIN
        self.incidents = 0  # that have judged it
        self.judged_for: list[str] | None = request.meta.get(JUDGED_FOR)
        self.teaches = page is not None and "cached" not in response.flags
        self.visit: Visit | None = None
        self.has_items = False
        self.callbacks_linked: set[str] = set()
        self._items: list[dict[str, Any]] = []
        self._keys: KeysRead
        self._known_before = scope.profile.known.from_before(self.address) if page else None
        self._text = self.document.page.text  # as the callback gets it
        if page:
            self.check()
            if request.dont_filter and self.judged_for is None and TURNED_BACK not in request.meta:
                scope.repeats.note_content(self.address, self.reading.values)

    @property
    def is_suspect(self) -> bool:
        return bool(self.signs) or self.may_be_a_challenge

    @property
    def may_be_a_challenge(self) -> bool:
        return self.block_page is BlockPage.CHALLENGE and not self.is_a_real_page

    @property
    def is_bare(self) -> bool:
        values, profile = self.reading.values, self.scope.profile
        return profile.lacks_most(values) or (len(values) > 1 and bool(len(profile.known)) and not pattern_of(values))

    @property
    def may_be_broken(self) -> bool:
        """This is true if it may be broken in a way that has been given up on."""
        scope, profile, values = self.scope, self.scope.profile, self.reading.values
        found = pattern_of(values)
        asked = [chain for chain in scope.given_up if chain in values]
        is_untraced = any(not profile.queries_for(name) for name in scope.given_up_fields)
        return is_untraced or any(chain not in found or profile.gives_odd(chain, self.reading) for chain in asked)

    def check(self) -> None:
        scope, profile = self.scope, self.scope.profile
        self.reading = profile.read(self.document)
        self.signs = {} if self.fate is Fate.PASS else scope.suspect(self.document, self.reading, self.address)
        if self.judged_for and all(spell(chain) in self.judged_for for chain in self.signs):
            self.signs, self.fate = {}, Fate.PASS
        may_be_blocked = self.signs or scope.states or self.fate is Fate.PASS or not profile.checked
        values = self.reading.values
        is_empty = bool(values) and not any(any(map(any, cells)) for cells in values.values())
        is_bare = is_empty or (may_be_blocked and profile.lacks_most(values))
        is_the_same_again = values == scope.challenge_values and not len(profile.known)
        self.block_page = profile.block_page_of(self.document) if is_bare or is_the_same_again else None
        is_known = self.may_be_a_challenge and profile.known.get(self.address)
        if self.block_page and not is_known and scope.block_pages.lets_one_pass():
            self.signs, self.is_a_real_page = {}, True

    def admit(self, crawler: Crawler, request: Request) -> Visit:
        """Learns from the page, and prepares the run of its callback."""
        scope, profile, reading = self.scope, self.scope.profile, self.reading
        scope.note_what_it_lacks(self.document, reading.values, self.block_page, request.url)
        self.teaches = self.teaches and not self.signs and not self.block_page
        if self.teaches:
            scope.learn(reading, unusual=self.fate is Fate.PASS)
            if self.fate is Fate.PASS and not scope.states:
                profile.markup.learn(self.document)
        if reading.repaired and self.uses_repairs:
            scope.note_repaired(reading)
        scope.count_a_page()
        every = _TRACE_EVERY if scope.pages < _YOUNG else _TRACE_EVERY * 5
        recording = scope.pages <= _FIRST_PAGES or scope.pages % every == 0 or self._is_wanted_as_evidence()
        recording = recording and bool(self._text)
        if recording:
            self._keys = keys_read_by(request.callback or getattr(crawler.spider, "parse", None))
        module = crawler.spidercls.__module__
        self.visit = Visit(
            self.document,
            profile.repairs if self.uses_repairs else {},
            recording=recording and self.uses_repairs,
            spider_module=module,
        )
        return self.visit

    def _is_wanted_as_evidence(self) -> bool:
        scope, profile = self.scope, self.scope.profile
        return self.teaches and profile.known.wants(self.address, self.reading.values, time.time()) and scope.is_settled

    def as_the_spider_expects(self, response: Response) -> Response:
        if not self.uses_repairs or not any(chain[0].language == "json" for chain in self.scope.profile.repairs):
            return response
        self._text = restored(self.document, self.scope.profile.queries, self.scope.profile.repairs)
        if self._text == self.document.page.text:
            return response
        return response.replace(body=self._text.encode(getattr(response, "encoding", "utf-8"), "xmlcharrefreplace"))

    def is_hollow(self, item: Mapping[str, Any]) -> bool:
        """Returns whether an item lacks its usual fields, holds nothing from an earlier page, and has no new status."""
        handed = {text for _, text in leaves_of(self.record.context)} - {self.address.url}
        known = [item for page in self.scope.profile.known for item in page.items]
        passed_on = (name for name, value in item.items() if any(text in handed for _, text in leaves_of(value)))
        is_begun = any(other[name] != item[name] for name in passed_on for other in known if name in other)
        texts = {name for name, value in item.items() if isinstance(value, str) and value not in self._text}
        usual = ([other[name] for other in known if name in other] + [item[name]] for name in texts)
        is_a_report = any(len(old) > 1 and old.count(old[0]) == len(old) and new != old[0] for *old, new in usual)
        return not is_begun and not is_a_report and self.scope.profile.fills.is_hollow(item)

    def note_item(self, item: Mapping[str, Any]) -> None:
        self.has_items = True
        self.scope.items += 1
        if self.visit and (self.visit.recording or self._known_before) and len(self._items) < MOST_ITEMS:
            self._items.append(plain(item))

    def finish(self) -> None:
        """Learns from the run of the callback, which has ended with no error."""
        scope, profile, visit = self.scope, self.scope.profile, self.visit
        if self.is_a_challenge:
            return
        profile.fills.pages.note(self.has_items)
        if visit and visit.fault:
            raise visit.fault
        if known := self._known_before:
            if not profile.was_edited:
                is_read_alike = all(self.reading.values.get(chain) == own for chain, own in known.values.items())
                traced = {name for query in profile.checked for name in query.fields} if is_read_alike else set()
                handed = {text for _, text in leaves_of(known.context)}  # an earlier page answers for those
                traced |= {name for item in known.items[:1] for name, value in item.items() if str(value) in handed}
                profile.item_changes.note_again(known, self._items, self._text, traced)
            if not self.has_items:
                scope.note_a_page_again(known, self.document, self.reading.values)
        if not visit or not visit.recording:
            return
        items = self._items[:_ITEMS_LEARNT_FROM]
        asked = visit.asked
        if not any(chain[-1].language == "jmespath" for chain in asked):
            asked = asked | implied_queries(self._text, self._keys, items)
        if not (asked or profile.queries or items):
            return
        visit.end()
        document, checked, self.reading = self.document, set(self.reading.values), Reading()  # which may be large
        reading = profile.absorb(asked, document, items)
        values = reading.values
        scope.forget_unasked(asked, values)
        is_the_first_look = not checked and len(pattern_of(values)) * 2 <= len(values) + 1
        block_page = profile.block_page_of(document) if is_the_first_look or not len(profile.known) else None
        # With no healthy page to compare, a challenge may be what the callback is for. Not if it makes items of one.
        if (
            block_page is BlockPage.CHALLENGE
            and values
            and items
            and profile.fills.is_hollow(items[0])
            and not len(profile.known)
        ):
            scope.note_a_challenge(values)
            return
        if not self.teaches or profile.lacks_most(values) or (is_the_first_look and block_page):
            return
        if not checked and scope.suspect(document, reading):  # it went unchecked, and ended after others
            return
        scope.learn(reading, values.keys() - checked)
        if scope.is_settled and (pattern_of(values) or (items and not values)):
            if values:
                profile.markup.learn(document)
            if profile.known.wants(self.address, values, now := time.time()) and not scope.would_lose_evidence(
                self.address, values
            ):
                profile.known.offer(self._as_a_known_page(values, now))

    def _as_a_known_page(self, values: Values, now: float) -> KnownPage:
        record, page, fields = self.record, self.document.page, {name for item in self._items for name in item}
        secrets = removable_from(page.text, record.secrets(fields), [[*values.values()], self._items])
        known = KnownPage.of(self.address, replace(page, text=secrets.remove(page.text)), dict(values), now)
        context = for_keeping(record.context, record.headers, fields) | {"links": sorted(self.callbacks_linked)}
        return replace(known, items=self._items, context=secrets.remove_in(context))


def required_of(item: Any, required: tuple[str, ...]) -> tuple[str, ...]:
    """Returns the required fields that the item's class has. One that lacks a field is another sort of item."""
    declared = ItemAdapter.get_field_names_from_class(type(item)) if required else None
    return required if declared is None else tuple(name for name in required if name in declared)

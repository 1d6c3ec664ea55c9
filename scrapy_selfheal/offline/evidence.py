"""This module gathers what a spider is judged by from the store, and keeps that in a file for another process."""

from __future__ import annotations

import base64
import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from scrapy import Request
from sqlalchemy import Connection

from ..crawl.requests import site_of
from ..evidence.known_pages import MOST_KNOWN, Address, KnownPage
from ..healing.checking.evidence import Evidence, Scope, Target
from ..healing.secrets import Secrets
from ..queries.page import Page
from ..store import incidents, kept, serialize
from ..store.format import to_data
from .known_pages import of_this_run, open_profiles
from .runner import Runner

_MOST_INCIDENTS = 8


class NothingKnown(Exception):
    """The spider has no page to be judged on, for one of these reasons."""

    REASONS = AT_ALL, OF_THIS_RUN, SAVED = (
        "no page of this spider is known; crawl it once, or supply rows with `scrapy selfheal golden import`",
        "the known pages of this spider are from runs with other arguments; give those with -a",
        "no open incident of this spider has saved pages; check it without --offline",
    )


async def gather_evidence(runner: Runner) -> Evidence:
    stored = await open_profiles(runner)
    known = [Target(Scope(*profile.key), page) for profile, page in of_this_run(runner, stored.all())]
    if not known:
        raise NothingKnown(NothingKnown.OF_THIS_RUN if any(len(p.known) for p in stored.all()) else NothingKnown.AT_ALL)
    evidence = Evidence(known, [], {}, {}, runner.options.identity_field, sorted(stored.ignored_fields))
    await stored.storage.use(_add_the_incidents, stored.spider_name, evidence, write=False)
    return evidence


def _add_the_incidents(db: Connection, spider: str, evidence: Evidence) -> None:
    met: set[Address] = set()
    for stored in incidents.latest(db, spider, ("open", "waiting"), _MOST_INCIDENTS):  # the newest come first
        report, saved = stored.report, {}
        evidence.broken[report.id] = [field.name for field in report.escalated]
        if case := incidents.case_of(db, report.id):
            saved = {Address(document.page.url).digest: document.page for document in case.snapshot.held}
            saved |= {pair.known.address.digest: pair.document.page for pair in case.snapshot.pairs}
        pages = [page for page in kept.load(db, report.id) if page.address not in met]
        pages.sort(key=lambda page: not page.markup)
        for own in pages[:MOST_KNOWN]:
            met.add(own.address)
            page = replace(KnownPage.of(own.address, Page(own.address.url, ""), {}, 0), context=own.context)
            evidence.failed.append(Target(Scope(own.callback, site_of(Request(own.address.url))), page, report.id))
        for url in [] if pages else [url for url in report.urls[:MOST_KNOWN] if url.startswith("http")]:
            page = KnownPage.of(Address(url), Page(url, ""), {}, 0)
            evidence.failed.append(Target(Scope(report.callback, report.site), page, report.id, is_a_request=False))
        wanted = {target.page.address.digest for target in (*evidence.known, *evidence.failed)}
        saved |= {own.address.digest: text for own in pages if own.address.digest in wanted and (text := own.page)}
        evidence.saved.update(saved | evidence.saved)


def without(evidence: Evidence, secrets: Secrets, addresses: list[Address]) -> Evidence:
    """Returns the evidence as an agent may see it. `addresses` are those of any saved pages that are no targets."""

    def hidden(address: Address) -> Address:
        body = secrets.hide(address.body.decode("latin-1")).encode("latin-1")
        return replace(address, url=secrets.hide(address.url), body=body)

    def page(own: Page) -> Page:
        return replace(own, url=secrets.hide(own.url), text=secrets.remove(own.text))

    def target(own: Target) -> Target:
        values = {chain: secrets.remove_in(cells) for chain, cells in own.page.values.items()}
        known = KnownPage.of(hidden(own.page.address), page(own.page.page), values, own.page.seen)
        items, context = secrets.remove_in(own.page.items), secrets.hide_in(own.page.context)
        return replace(own, page=replace(known, items=items, context=context, pinned=own.page.pinned))

    every = [*addresses, *(own.page.address for own in (*evidence.known, *evidence.failed))]
    digests = {address.digest: hidden(address).digest for address in every}
    saved = {digests.get(digest, digest): page(own) for digest, own in evidence.saved.items()}
    return replace(evidence, known=[*map(target, evidence.known)], failed=[*map(target, evidence.failed)], saved=saved)


def write_evidence(evidence: Evidence, path: Path) -> None:
    def target(own: Target) -> list[Any]:
        return [own.scope, serialize.page_row(own.page), own.incident, own.is_a_request]

    data = vars(evidence) | {"known": [*map(target, evidence.known)], "failed": [*map(target, evidence.failed)]}
    data |= {"saved": to_data(evidence.saved)}
    path.write_text(json.dumps(data, default=lambda raw: base64.b64encode(raw).decode()), encoding="utf-8")


def read_evidence(path: Path) -> Evidence:
    """It raises ValueError for a file that `write_evidence` didn't write."""

    def target(scope: list[str], row: dict[str, Any], *about: Any) -> Target:
        row |= {name: base64.b64decode(row[name]) for name in ("request_body", "markup")}
        return Target(Scope(*scope), serialize.to_page(row), *about)

    try:
        data = json.loads(path.read_bytes())
        data |= {name: [target(*entry) for entry in data[name]] for name in ("known", "failed")}
        return Evidence(**data | {"saved": {digest: Page(**page) for digest, page in data["saved"].items()}})
    except (ValueError, LookupError, TypeError, AttributeError):
        raise ValueError(f"{path} is not a file of evidence that `scrapy selfheal fix` wrote") from None

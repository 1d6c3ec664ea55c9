"""The `golden` action shows the known pages, and takes in the values that a person supplies."""

from __future__ import annotations

import ast
import sys
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from scrapy import Request, Spider

from ..crawl.expectations import read_expectations
from ..crawl.requests import site_of
from ..detect.item_checks import is_blank
from ..detect.profile import Profile
from ..evidence.expectations import Expectations, expectation_of
from ..evidence.known_pages import MOST_ITEMS, MOST_KNOWN, Address, KnownPage
from ..healing.secrets import mask
from ..healing.views import counted
from ..offline.known_pages import callbacks_of
from ..queries.origins import syntax_of
from ..queries.page import Page
from ..store import golden, profiles
from .context import CommandError, Context, Result, table, when
from .rows_file import ADDRESS_COLUMNS, Row, column_key, read_rows, write_rows


def _entries(context: Context) -> list[golden.Entry]:
    context.spider_class(context.given.spider)
    with context.reading() as db:
        return golden.load(db, context.given.spider)


def show(context: Context) -> Result:
    entries, secrets = _entries(context), context.secrets(context.given.spider)
    pages = [
        {
            "url": secrets.hide(p.address.url),
            "callback": e.callback,
            "pinned": p.pinned,
            "seen": p.seen,
            "items": p.items,
        }
        for e in entries
        for p in [e.page]
    ]
    with context.reading() as db:
        fields = [
            entry
            for profile in profiles.load(db, context.given.spider, False)
            for entry in _expectations(
                profile, read_expectations(context.settings, context.options, profile.item_types)
            )
        ]
    rows = [[p["url"], p["callback"], str(len(p["items"])), when(p["seen"]), "pinned" * p["pinned"]] for p in pages]  # type: ignore[arg-type,operator]
    lines = table([["PAGE", "CALLBACK", "ITEMS", "SEEN", ""], *rows])  # type: ignore[list-item]
    rows = [[f["field"], f["callback"], f"{f['filled']:.0%}", f["values"], f["looks"], f["rule"]] for f in fields]
    lines += ["", *table([["FIELD", "CALLBACK", "FILLED", "VALUES", "LOOKS LIKE", "YOUR RULE"], *rows])]  # type: ignore[list-item]
    return Result(
        secrets.hide_in({"pages": pages, "fields": fields}),
        [*lines, "", "SELFHEAL_FIELDS overrides what is expected of a field."],
    )


def _expectations(profile: Profile, rules: Expectations) -> list[dict[str, Any]]:
    found = []
    for query in profile.checked:
        baseline, rule = profile.baselines[query.chain], expectation_of(query, rules)
        shapes = (
            ", ".join(baseline.shapes)
            if baseline.is_rigid
            else f"text of {baseline.shortest} to {baseline.longest} characters"
        )
        own = (
            "ignore"
            if rule.ignored
            else str({**rule.schema, **({"coverage": rule.coverage} if rule.coverage else {})} or "")
        )
        count = f"{baseline.fewest}" + f" to {baseline.most}" * (baseline.most > baseline.fewest)
        about = {"field": query.name, "callback": profile.callback, "site": profile.site, "filled": baseline.rate}
        found.append(about | {"values": count, "looks": "" if query.is_rows else shapes, "rule": own})
    return found


def _chosen(context: Context) -> list[int]:
    entries, ids, hide = _entries(context), [], context.secrets(context.given.spider).hide
    for url in context.given.url:
        if not (own := [e.id for e in entries if url in (e.page.address.url, hide(e.page.address.url))]):
            raise CommandError(f"{url} is no known page; see `scrapy selfheal golden list {context.given.spider}`")
        ids += own
    return ids


def pin(context: Context) -> Result:
    ids = _chosen(context)
    with context.store.transaction() as db:
        golden.pin(db, ids, True)
    return Result({"pinned": len(ids)}, [f"Pinned {counted(len(ids), 'page')}."])


def drop(context: Context) -> Result:
    ids = _chosen(context)
    with context.store.transaction() as db:
        golden.drop(db, ids)
    return Result({"dropped": len(ids)}, [f"Dropped {counted(len(ids), 'page')}."])


def export(context: Context) -> Result:
    rows = [{"page": entry.page.address.url} | item for entry in _entries(context) for item in entry.page.items]
    write_rows(Path(context.given.file), context.secrets(context.given.spider).hide_in(rows))
    return Result({"rows": len(rows)}, [f"Wrote {len(rows)} rows to {context.given.file}."])


def load(context: Context) -> Result:
    given = context.given
    spider_class, store = context.spider_class(given.spider), context.options.store
    notes: list[str] = []
    rows = read_rows(Path(given.file), not given.page, notes.append)
    stored = []
    if store.exists:
        with store.transaction(write=False) as db:
            stored = profiles.load(db, given.spider, with_pages=False)
    names = {name for profile in stored for name in profile.fills.fields} or _names_in_the_source(spider_class)
    fields = {column_key(name): name for name in sorted(names, key=lambda name: name == column_key(name))}
    columns = dict.fromkeys(name for _, row in rows for name in row if column_key(name) not in ADDRESS_COLUMNS)
    if extra := ", ".join(repr(name) for name in columns if column_key(name) not in fields):
        if not any(column_key(name) in fields for name in columns):
            raise CommandError(f"{given.file}: the spider has no field called {extra}")
        notes.append(f"The spider has no field called {extra}, so that is ignored.")
    pages: defaultdict[str, list[Row]] = defaultdict(list)
    for place, row in rows:
        url, item = _split(f"{given.file}, {place}", row, given.page, fields, set(names))
        if (url in pages or len(pages) < MOST_KNOWN) and len(pages[url]) < MOST_ITEMS:
            pages[url].append(item)
    chosen = {url: _callback_for(url, items, given.callback, spider_class, stored) for url, items in pages.items()}
    with store.transaction() as db:
        for url, items in pages.items():
            known = KnownPage.of(Address(url), Page(url, ""), {}, time.time())
            golden.put(db, given.spider, chosen[url], site_of(Request(url)), replace(known, items=items, pinned=True))
    count = sum(map(len, pages.values()))
    callbacks = ", ".join(sorted(set(chosen.values())))
    line = f"Took {count} of {counted(len(rows), 'row')}, on {counted(len(pages), 'page')}, for {callbacks}."
    data = [{"url": mask(url), "callback": chosen[url], "items": items} for url, items in pages.items()]
    for note in notes if given.json else ():
        print(note, file=sys.stderr)
    return Result(data, [*notes, line, f"Next: scrapy selfheal heal {given.spider}"])


def _split(place: str, row: Row, page: str | None, fields: dict[str, str], names: set[str]) -> tuple[str, Row]:
    columns = {column_key(name): name for name in row}
    address = None if page else next((columns[key] for key in ADDRESS_COLUMNS if key in columns), None)
    url = page or (row[address] if address else None)
    if not isinstance(url, str) or not url.lower().startswith(("http://", "https://")):
        raise CommandError(f"{place} has no URL" + f", but {url!r}" * bool(url))
    item = {}
    for name, value in row.items():
        if name != address and column_key(name) in fields:
            item[name if name in names else fields[column_key(name)]] = None if is_blank(value) else value
    if not any(value is not None for value in item.values()):
        raise CommandError(f"{place} has a URL, but no value")
    return Request(url).url, dict(sorted(item.items()))


def _names_in_the_source(spider_class: type[Spider]) -> set[str]:
    """With no crawl to go by: whatever the project's code could call a field."""
    packages = {base.__module__.partition(".")[0] for base in spider_class.__mro__} - {"scrapy", "builtins"}
    trees = [syntax_of(module) for name, module in list(sys.modules.items()) if name.partition(".")[0] in packages]
    nodes = (node for tree in trees if tree for node in ast.walk(tree))
    names = (getattr(node, key, None) for node in nodes for key in ("value", "name", "id", "arg"))
    return {name for name in names if isinstance(name, str) and len(name) < 80}


def _callback_for(
    url: str, items: list[Row], named: str | None, spider_class: type[Spider], stored: list[Profile]
) -> str:
    own = callbacks_of(spider_class)
    if named and named not in own:
        raise CommandError(f"the spider has no callback {named!r}; it has {', '.join(own)}")
    known = [w.callback for w in stored if w.site == site_of(Request(url)) and items[0].keys() <= w.fills.fields.keys()]
    is_a_start = url in getattr(spider_class, "start_urls", ()) and "parse" in own
    for candidates in (
        [named] if named else [],
        known,
        own,
        ["parse"] * is_a_start,
        [name for name in own if name != "parse"],
    ):
        if len(candidates) == 1:
            return candidates[0]
    raise CommandError(f"name the method that reads {url} with --callback: one of {', '.join(own)}")

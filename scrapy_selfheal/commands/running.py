"""This module has the `heal` and `replay` actions."""

from __future__ import annotations

from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from scrapy.exceptions import UsageError
from scrapy.utils.conf import feed_process_params_from_cli

from ..healing.views import counted
from ..offline import heal as healing
from ..offline import replay as replaying
from ..store import incidents, kept
from .checking import lines_of, report_of
from .context import CommandError, Context, Result
from .history import describe
from .spider_runs import run_spider

_LISTED = 20


def heal(context: Context) -> Result:
    dry_run = context.given.dry_run
    healed = run_spider(context, context.given.spider, partial(healing.heal, dry_run=dry_run))
    secrets, lines = context.secrets(context.given.spider), []
    for report, brief in zip(healed.reports, healed.briefs, strict=True):
        status = "not stored" if not healed.kept else "open" if report.escalated else "healed"
        lines += [*([brief, ""] * dry_run), *describe(report, status), ""]
    lines += ["No query is broken on the known pages."] * (not healed.reports)
    confirmation = healed.confirmation and report_of(context.given.spider, healed.confirmation, secrets)
    if confirmation:
        lines += lines_of(confirmation)
        lines += ["The fresh download does not confirm the repairs, so none is stored."] * (
            bool(healed.reports) and not healed.kept
        )
    is_open = any(report.escalated for report in healed.reports) or bool(
        healed.confirmation and not healed.confirmation.passed
    )
    return Result(
        secrets.hide_in(asdict(replace(healed, confirmation=None))) | {"confirmation": confirmation}, lines, is_open
    )


def replay(context: Context) -> Result:
    id = context.given.incident
    with context.reading() as db:
        stored, pages = incidents.get(db, id), kept.load(db, id)
    if stored is None:
        raise CommandError(f"no incident has the id {id!r}; see `scrapy selfheal history`")
    if not pages:
        raise CommandError(f"no page is kept from incident {id}")
    output = context.given.output or f"replay-{id}.jsonl"
    feeds = _own_feed(context, output)
    pages = _for_todays_callbacks(context, stored.report.spider, pages)
    fields = [field.name for field in (*stored.report.escalated, *stored.report.healed)]
    done = run_spider(context, stored.report.spider, partial(replaying.replay, pages=pages, fields=fields), feeds)
    made = f"{counted(done.items, 'item')} of {counted(done.pages, 'page')}"
    lines = [f"Wrote {made} ({done.downloaded} downloaded) to {output}."]
    lines += [f"They replace the earlier items of these pages{f', by {done.identity}' * bool(done.identity)}:"] * bool(
        done.replaces
    )
    lines += [
        f"  {page['url']} {', '.join(str(own) for own in page['items'][:5] if own != page['url'])}"
        for page in done.replaces[:_LISTED]
    ]
    lines += [f"  and {len(done.replaces) - _LISTED} more; `--json` lists all"] * (len(done.replaces) > _LISTED)
    lines += [f"{done.links_not_followed} links were not followed; only a crawl gets their items."] * bool(
        done.links_not_followed
    )
    lines += [f"Failed: {failure}" for failure in done.failures[:_LISTED]]
    hide = context.secrets(stored.report.spider).hide_in
    return Result(hide({"feed": output, **asdict(done)}), hide(lines), bool(done.failures))


def _own_feed(context: Context, output: str) -> dict[str, Any]:
    """Scrapy would add the project's feeds, and a replay's few items would then overwrite those of the crawl."""
    settings = context.settings.copy()
    settings.frozen = False
    del settings["FEEDS"]
    try:
        feeds = feed_process_params_from_cli(settings, [output])
    except UsageError as error:
        raise CommandError(str(error)) from None
    for uri in feeds:
        if Path(url2pathname(urlsplit(uri).path) if uri.startswith("file:") else uri).exists():
            raise CommandError(f"{uri} exists; a replay writes a feed of its own")
    return feeds


def _for_todays_callbacks(context: Context, spider: str, pages: list[kept.KeptPage]) -> list[kept.KeptPage]:
    spider_class = Context(context.settings, context.given, None).spider_class(spider)
    if name := context.given.callback:
        pages = [replace(page, callback=name) for page in pages]
    for name in sorted({page.callback for page in pages}):
        if not hasattr(spider_class, "_callback" if name.startswith("rule ") else name):
            raise CommandError(f"the spider has no callback {name!r}; say with --callback which one reads these pages")
    return pages

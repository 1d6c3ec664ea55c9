"""This module has the actions that run the spider: `check`, `heal` and `replay`."""

from __future__ import annotations

import sys
import time
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from rich.console import Console
from rich.progress import Progress
from scrapy.exceptions import UsageError
from scrapy.utils.conf import feed_process_params_from_cli

from ..healing.secrets import Secrets
from ..healing.views import counted
from ..offline import check as checking
from ..offline import heal as healing
from ..offline import replay as replaying
from ..offline.runner import run_offline
from ..store import incidents, kept
from .context import CommandError, Context, Result
from .history import describe

T = TypeVar("T")
_LISTED = 20


def _run(context: Context, spider: str, work: Callable[..., Awaitable[T]], feeds: dict[str, Any] | None = None) -> T:
    assert context.process
    spider_class = context.spider_class(spider)
    if not all("=" in argument for argument in context.given.arguments):
        raise CommandError("a spider argument is given as -a NAME=VALUE")
    arguments = dict(argument.split("=", 1) for argument in context.given.arguments)
    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task("Pages", total=None)
        job = partial(work, progress=lambda done, total: bar.update(task, completed=done, total=total))
        try:
            return run_offline(context.process, spider_class, arguments, context.options, job, feeds)
        except (checking.NothingKnown, LookupError) as error:
            raise CommandError(str(error)) from None


def _verdicts(checked: checking.Checked, secrets: Secrets) -> list[str]:
    lines = [f"{'Crawled' if checked.crawled else 'Checked'} {counted(checked.pages, 'page')}."]
    for verdict in checked.verdicts:
        lines += [f"{'ok  ' if verdict.passed else 'FAIL'} {verdict.name}", *(f"       {d}" for d in verdict.details)]
    note = f"{checked.repairs_used} stored repairs took part; `--no-repairs` judges the source alone."
    return secrets.hide_in(lines + [note] * bool(checked.repairs_used))  # type: ignore[no-any-return]


def check(context: Context) -> Result:
    given, began = context.given, time.time()
    work = partial(checking.check, with_repairs=not given.no_repairs, crawl=given.crawl, most_pages=given.pages)
    checked = _run(context, given.spider, work)
    if checked.passed and context.options.store.exists:
        with context.store.transaction() as db:
            for stored in incidents.latest(db, given.spider, ("open",), most=500):
                is_checked = all(field.diagnosis not in ("shortfall", "blocked") for field in stored.report.escalated)
                if is_checked and stored.report.time < began:
                    incidents.set_status(db, stored.report.id, "closed")
    secrets = context.secrets(given.spider)
    data = secrets.hide_in({"passed": checked.passed, **asdict(checked)})
    return Result(data, _verdicts(checked, secrets), not checked.passed)


def heal(context: Context) -> Result:
    dry_run = context.given.dry_run
    healed = _run(context, context.given.spider, partial(healing.heal, dry_run=dry_run))
    secrets, lines = context.secrets(context.given.spider), []
    for report, brief in zip(healed.reports, healed.briefs, strict=True):
        status = "not stored" if not healed.kept else "open" if report.escalated else "healed"
        lines += [*([brief, ""] * dry_run), *describe(report, status), ""]
    lines += ["No query is broken on the known pages."] * (not healed.reports)
    if healed.confirmation:
        lines += _verdicts(healed.confirmation, secrets)
        lines += ["The fresh download does not confirm the repairs, so none is stored."] * (
            bool(healed.reports) and not healed.kept
        )
    is_open = any(report.escalated for report in healed.reports) or bool(
        healed.confirmation and not healed.confirmation.passed
    )
    return Result(secrets.hide_in(asdict(healed)), lines, is_open)


def replay(context: Context) -> Result:
    id = context.given.incident
    with context.reading() as db:
        stored, pages = incidents.get(db, id), kept.load(db, id)
    if stored is None:
        raise CommandError(f"no incident has the id {id!r}; see `scrapy selfheal history`")
    if not pages:
        raise CommandError(f"no page is kept from incident {id}")
    output = context.given.output or f"replay-{id}.jsonl"
    if Path(output).exists():
        raise CommandError(f"{output} exists; a replay writes a feed of its own")
    try:
        feeds = feed_process_params_from_cli(context.settings, [output])
    except UsageError as error:
        raise CommandError(str(error)) from None
    fields = [field.name for field in (*stored.report.escalated, *stored.report.healed)]
    done = _run(context, stored.report.spider, partial(replaying.replay, pages=pages, fields=fields), feeds)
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

"""This module is `status`, which shows each spider's health, last crawl, incidents and repairs."""

from __future__ import annotations

import shlex

from ..detect.verdicts import Verdict
from ..store import overview
from .context import CommandError, Context, Result, table, when

_SHOWN_OF_A_SPIDER = 5


def status(context: Context) -> Result:
    with context.reading() as db:
        spiders = [spider for spider in overview.spiders(db) if context.given.spider in (None, spider["name"])]
    if context.given.spider and not spiders:
        raise CommandError(f"nothing is stored about a spider called {context.given.spider!r}")
    spiders = _in_the_project(context, spiders)
    shared = overview.shared_lines(spiders)
    rows = [["SPIDER", "HEALTH", "LAST CRAWL", "ITEMS", "REPAIRS", "OPEN"]]
    for spider in spiders:
        last = spider["last_crawl"]
        workers = f", {last['workers']} workers" if last and last["workers"] > 1 else ""
        crawl = [f"{when(last['time'])} {last['reason']}{workers}", str(last["items"])] if last else ["none", ""]
        active = sum(repair["status"] == "active" for repair in spider["repairs"])
        rows.append([spider["name"], spider["health"], *crawl, str(active), str(len(spider["incidents"]))])
    incidents = [f"{line} breaks {len(names)} spiders: {', '.join(names)}" for line, names in shared.items()]
    for spider in spiders:
        for incident in spider["incidents"][:_SHOWN_OF_A_SPIDER]:
            own = [f"{f['name']} ({f['diagnosis']})" for f in incident["fields"] if f["where"] not in shared]
            incidents += [f"{incident['id']} {spider['name']}, {when(incident['time'])}: {', '.join(own)}"] * bool(own)
    reasons = [f"  {spider['name']}: {line}" for spider in spiders for line in _reasons(spider)]
    lines = table(rows) + ["", "Why", *reasons] * bool(reasons)
    lines += ["", "Open incidents", *(f"  {line}" for line in incidents)] * bool(incidents)
    for title, statuses in (("Repairs in force", ("active",)), ("Repairs that wait", ("suggested", "proved"))):
        repairs = [(s["name"], r) for s in spiders for r in s["repairs"] if r["status"] in statuses]
        lines += ["", title] * bool(repairs)
        lines += [f"  {r['id']} {name}: {r['field']} ({r['where']}) by {r['recipe']}" for name, r in repairs]
    return Result(
        {"spiders": spiders, "shared_lines": shared}, lines, any(spider["needs_a_person"] for spider in spiders)
    )


def _in_the_project(context: Context, spiders: list[overview.Data]) -> list[overview.Data]:
    """Marks the spiders that the project no longer has, so that they raise no alarm."""
    if context.given.spider or not any(spider["needs_a_person"] for spider in spiders):
        return spiders
    from ..crawl.scrapy_compat import get_spider_loader

    names = set(get_spider_loader(context.settings).list())
    why = "this project has no such spider; `scrapy selfheal forget {}` deletes what is stored about it"
    return [
        spider | {"health": "not judged", "why": why.format(shlex.quote(spider["name"])), "needs_a_person": False}
        if names and spider["name"] not in names and not context.options.database_url  # which others may share
        else spider
        for spider in spiders
    ]


def _reasons(spider: overview.Data) -> list[str]:
    verdicts = spider["last_crawl"]["verdicts"] if spider["last_crawl"] and spider["health"] == "broken" else {}
    problems = [f"{site}, {Verdict(**own)}" for site, own in verdicts.items() if site and own["state"] == "problem"]
    return problems[:_SHOWN_OF_A_SPIDER] or [spider["why"]] * bool(spider["why"])

"""This module has `patch`, which turns the repairs in force into edits of the source."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from functools import partial

from scrapy.utils.conf import arglist_to_dict

from ..crawl.scrapy_compat import get_spider_loader
from ..crawl.settings import fixtures_folder
from ..healing.rejudging import judge_again
from ..healing.views import counted
from ..patching.plan import Plan, Planner, find_the_source_here
from ..patching.proof import stored_pages
from ..patching.retiring import retire
from ..queries.query import spell
from ..store import incidents, kept, overview, profiles
from ..store.database import on_rollback
from .context import CommandError, Context, Result
from .patch_trial import SpiderTrial

_MOST_INCIDENTS = 50


def patch(context: Context) -> Result:
    given = context.given
    planner = _planner(context)
    plan = planner.plan()
    patched = [record for target in plan.patched for record in target.records]
    fixtures = [f"{os.path.relpath(new.folder)}, of {new.response.url}" for new in plan.fixtures]
    refused = [
        {
            "id": record.id,
            "field": record.field,
            "where": record.where,
            "reason": why,
            "recipe": str(record.repair.recipe),
        }
        for target, why in plan.refused.items()
        for record in target.records
    ]
    notes = [*_notes(planner, plan), *(f"New fixture in {fixture}" for fixture in fixtures)]
    for entry in refused:
        notes += [
            f"No edit for {entry['field']} ({entry['where']}): {entry['reason']}.",
            f"  Its recipe: {entry['recipe']}",
        ]
    if is_written := bool(given.write and patched):
        _write(context, planner, plan)
        notes.append(f"Written; {counted(len(patched), 'repair')} retired.")
    told = context.secrets(given.spider).hide_in({"refused": refused, "notes": notes or ["No repair is in force."]})
    data = {
        "diff": "".join(source.shown_diff for source in plan.edited),
        "written": is_written,
        "patched": [record.id for record in patched],
        "fixtures": fixtures,
    }
    if not given.json:  # in each file's own encoding and line ends, or it would not apply
        sys.stdout.buffer.write(b"".join(source.diff for source in plan.edited))
    return Result(data | told, [f"# {' '.join(note.splitlines())}" for note in told["notes"]], bool(refused))


def _planner(context: Context) -> Planner:
    given, spider = context.given, context.given.spider
    if not all("=" in argument for argument in given.arguments):
        raise CommandError("a spider argument is given as -a NAME=VALUE")
    context.spider_class(spider)
    names = set(get_spider_loader(context.settings).list())  # the store also knows those of `scrapy savefixture`
    with context.reading() as db:
        stored = names.intersection(entry["name"] for entry in overview.spiders(db))
        everyone = {name: profiles.load(db, name, with_pages=False) for name in stored}
        own = everyone[spider] = profiles.load(db, spider)
        reports = [one.report for one in incidents.latest(db, spider, ("open", "waiting"), _MOST_INCIDENTS)]
        ids = {
            profile: [record.incident for record in profile.records if record.status == "active"]
            + [report.id for report in reports if (report.callback, report.site) == profile.key][:1]
            for profile in own
        }
        every_id = {id for some in ids.values() for id in some}
        cases = {id: case for id in every_id if (case := incidents.case_of(db, id))}
        held = [page for id in sorted(every_id) for page in kept.load(db, id)]
    for profile in own:
        profile.follow_the_source()
        judge_again(profile, lambda id: cases[id].snapshot if id in cases else None)
    find_the_source_here(profile for theirs in everyone.values() for profile in theirs)
    pages = [
        page
        for profile in own
        for page in stored_pages(profile, [cases[id] for id in dict.fromkeys(ids[profile]) if id in cases], held)
    ]
    escalated = {(report.callback, report.site, field.old) for report in reports for field in report.escalated}
    broken = {
        profile: [
            query
            for chain, query in profile.queries.items()
            if (*profile.key, spell(chain)) in escalated and chain not in profile.repairs
        ]
        for profile in own
    }
    trial = SpiderTrial(spider, arglist_to_dict(given.arguments), arglist_to_dict(given.set))
    folder = fixtures_folder(context.settings)
    return Planner(own, everyone, cases, pages, broken, folder, None if given.untested else trial, given.guards)


def _notes(planner: Planner, plan: Plan) -> Iterator[str]:
    if not plan.patched:
        return
    if planner.trial:
        yield f"On {counted(len(planner.pages), 'stored page')}, old and new, it makes the items that the repairs make."
    else:
        yield "The patched spider was not run, so only each selector is tested."
    if not all(rewrite.finds for rewrite in plan.patched.values()):
        yield "A plain selector takes whatever stands in its place. `--guards` keeps all of each repair's guards."
    if broken := sorted({query.name for queries in planner.broken.values() for query in queries}):
        yield f"Still broken, with or without this patch: {', '.join(broken)}."


def _write(context: Context, planner: Planner, plan: Plan) -> None:
    """Writes all of it or nothing."""
    for source in plan.edited:
        if not os.access(source.path, os.W_OK):
            raise CommandError(f"{source.path} can't be written")
        if source.path.read_bytes() != source.original:
            raise CommandError(f"{source.path} has changed meanwhile; run `patch` again")
    with context.store.transaction() as db:
        for profile in planner.own:
            retire(profile, {own.chain: rewrite for own, rewrite in plan.patched.items() if own.profile is profile})
        profiles.save(db, context.given.spider, map(profiles.pack, planner.own))
        for source in plan.edited:
            on_rollback(db, partial(source.path.write_bytes, source.original))
            source.path.write_bytes(source.patched)
        for new in plan.fixtures:
            new.save()

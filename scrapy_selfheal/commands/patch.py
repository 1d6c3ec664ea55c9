"""This module has `patch`, which turns the repairs in force into edits of the source."""

from __future__ import annotations

import os

from ..crawl.settings import fixtures_folder
from ..healing.rejudging import judge_again
from ..patching.plan import find_the_source_here, make_plan
from ..store import incidents, overview, profiles
from .context import Context, Result


def patch(context: Context) -> Result:
    spider = context.given.spider
    context.spider_class(spider)
    with context.reading() as db:
        everyone = {entry["name"]: profiles.load(db, entry["name"], with_pages=False) for entry in overview.spiders(db)}
        own = everyone[spider] = profiles.load(db, spider)
        ids = {entry.incident for profile in own for entry in profile.records if entry.status == "active"}
        cases = {id: case for id in ids if (case := incidents.case_of(db, id))}
    for profile in own:
        judge_again(profile, lambda id: cases[id].snapshot if id in cases else None)
    find_the_source_here(profile for theirs in everyone.values() for profile in theirs)
    plan = make_plan(own, everyone, cases, fixtures_folder(context.settings))
    fixtures = [f"{os.path.relpath(new.folder)}, of {new.response.url}" for new in plan.fixtures]
    lines = plan.diff.splitlines() + [f"# New fixture in {fixture}" for fixture in fixtures]
    for entry, reason in plan.refused:
        lines += [f"# No edit for {entry.field} ({entry.where}): {reason}.", f"#   Its recipe: {entry.repair.recipe}"]
    if context.given.write and plan.patched:
        with context.store.transaction() as db:
            for profile, entry in plan.patched:
                profile.retire(entry)
            profiles.save(db, spider, map(profiles.pack, own))
            for source in plan.sources.values():
                source.path.write_bytes(source.patched.bytes)
            for new in plan.fixtures:
                new.save()
        lines.append(f"# Written, and {len(plan.patched)} repairs are retired.")
    data = {
        "diff": plan.diff,
        "written": bool(context.given.write and plan.patched),
        "patched": [entry.id for _, entry in plan.patched],
        "fixtures": fixtures,
        "refused": [
            {"id": e.id, "field": e.field, "reason": why, "recipe": str(e.repair.recipe)} for e, why in plan.refused
        ],
    }
    return Result(data, lines or ["# No repair is in force."], bool(plan.refused))

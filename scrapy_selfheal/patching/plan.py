"""This module decides which repairs become which edits, and says why the others can't."""

from __future__ import annotations

import ast
import difflib
import linecache
import os
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..detect.profile import Profile
from ..detect.repair_records import RepairRecord
from ..queries.page import Document
from ..queries.query import Chain
from ..store.cases import Case
from .selectors import rewrites
from .source import NoCleanEdit, Source

if TYPE_CHECKING:
    from .fixtures import NewFixture


@dataclass
class Plan:
    """A plan is the edits and fixtures that `patch` would write, with the repairs that it can't."""

    sources: dict[str, Source] = field(default_factory=dict)
    patched: list[tuple[Profile, RepairRecord]] = field(default_factory=list)
    refused: list[tuple[RepairRecord, str]] = field(default_factory=list)
    fixtures: list[NewFixture] = field(default_factory=list)

    @property
    def diff(self) -> str:
        lines: list[str] = []
        for source in self.sources.values():
            name = os.path.relpath(source.path)
            old, new = (module.code.splitlines(keepends=True) for module in (source.module, source.patched))
            lines += difflib.unified_diff(old, new, f"a/{name}", f"b/{name}")
        return "".join(lines)


def find_the_source_here(profiles: Iterable[Profile]) -> None:
    """The crawl may have run from an egg, or on another machine."""
    for query in (query for profile in profiles for query in profile.queries.values()):
        origin = query.origin
        here = getattr(sys.modules.get(origin.written_in), "__file__", None)
        if here and Path(here).parts[-2:] == Path(origin.file).parts[-2:]:
            query.origin = replace(origin, file=here)


def make_plan(
    own: Sequence[Profile], everyone: Mapping[str, Sequence[Profile]], cases: Mapping[str, Case], fixtures: Path
) -> Plan:
    """`everyone` has each spider's profiles, and `cases` the evidence of each incident."""
    refused: dict[RepairRecord, str] = {}
    while True:  # a refusal may cost another repair its edit, so start again after each
        plan, count = Plan(), len(refused)
        for profile in own:
            for entry in profile.records:
                if entry.status == "active" and entry not in refused:
                    try:
                        _add(plan, profile, entry, everyone, cases, refused)
                    except NoCleanEdit as reason:
                        refused[entry] = str(reason)
        if len(refused) == count:
            _add_fixtures(plan, cases, fixtures, refused)
        if len(refused) == count:
            plan.refused = list(refused.items())
            return plan


def _add(
    plan: Plan,
    profile: Profile,
    entry: RepairRecord,
    everyone: Mapping[str, Sequence[Profile]],
    cases: Mapping[str, Case],
    refused: Mapping[RepairRecord, str],
) -> None:
    chain = entry.repair.chain
    if len(profile.repairs[chain]) > 1:
        raise NoCleanEdit("its query has several repairs, for several layouts")
    if entry.incident not in cases:
        raise NoCleanEdit("the pages that proved it are no longer stored, so no edit can be tested")
    pairs = cases[entry.incident].snapshot.pairs
    documents = [
        *(pair.document for pair in pairs),
        *(Document(p.known.page) for p in pairs if not p.known.is_supplied),
    ]
    problem = NoCleanEdit("no plain selector does what its recipe does")
    for rewrite in rewrites(
        profile.queries[chain], entry.repair, profile.repairs, [*documents, *cases[entry.incident].snapshot.held]
    ):
        edited = chain[: rewrite.at + 1]
        origin = profile.queries[edited].origin
        if linecache.getline(origin.file, origin.line).strip() != entry.source_line:
            raise NoCleanEdit("the source has changed since the repair was proved; crawl or `heal` again")
        _refuse_if_shared(profile, entry, edited, everyone)
        if any(other.repair.chain[: len(edited)] == edited for other in refused if other in profile.records):
            raise NoCleanEdit("a repair that depends on it has no clean edit")
        source = plan.sources.get(origin.file) or Source(Path(origin.file))
        try:
            source.edits |= source.edit_for(chain, origin.line, rewrite)
        except NoCleanEdit as reason:
            problem = reason
            continue
        plan.sources[origin.file] = source
        plan.patched.append((profile, entry))
        return
    raise problem


def _refuse_if_shared(
    profile: Profile, entry: RepairRecord, edited: Chain, everyone: Mapping[str, Sequence[Profile]]
) -> None:
    origin = profile.queries[edited].origin
    for spider, profiles in everyone.items():
        for other in profiles:
            is_proved_there = any(r.recipe == entry.repair.recipe for r in other.repairs.get(entry.repair.chain, ()))
            users = [q for q in other.queries.values() if q.chain[-1] == edited[-1] and q.origin == origin]
            if users and not is_proved_there:
                raise NoCleanEdit(f"spider {spider} uses the line on {other.site} too, where this repair is not proved")


def _add_fixtures(plan: Plan, cases: Mapping[str, Case], folder: Path, refused: dict[RepairRecord, str]) -> None:
    by_file: defaultdict[str, list[tuple[Profile, RepairRecord]]] = defaultdict(list)
    for profile, entry in plan.patched:
        by_file[profile.queries[entry.repair.chain].origin.file].append((profile, entry))
    for file, entries in by_file.items():
        origins = [profile.queries[entry.repair.chain].origin for profile, entry in entries]
        classes = _page_classes(file, [origin.line for origin in origins])
        module = next((origin.written_in for origin in origins if origin.written_in), "")
        if classes and module and file in plan.sources:
            from .fixtures import new_fixtures  # needs web-poet

            pages = [pair.document.page for pair in cases[entries[0][1].incident].snapshot.pairs]
            is_whole = not refused and not any(case.is_partial for _, e in entries if (case := cases[e.incident]))
            try:
                plan.fixtures += new_fixtures(plan.sources[file], module, classes, pages * is_whole, folder)
            except NoCleanEdit as reason:
                refused |= {entry: str(reason) for _, entry in entries}


def _page_classes(file: str, lines: list[int]) -> set[str]:
    """Those with a web-poet field at one of these lines."""
    return {
        node.name
        for node in ast.parse(Path(file).read_bytes()).body
        if isinstance(node, ast.ClassDef)
        for method in node.body
        if isinstance(method, ast.FunctionDef | ast.AsyncFunctionDef)
        and any(method.lineno <= line <= (method.end_lineno or 0) for line in lines)
        and (
            method.name == "to_item"
            or any(ast.unparse(d).partition("(")[0].endswith("field") for d in method.decorator_list)
        )
    }

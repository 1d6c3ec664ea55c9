"""This module decides which repairs become which edits, and says why the others can't."""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..detect.profile import Profile
from ..detect.repair_records import RepairRecord
from ..healing.views import shorten
from ..queries.page import Document
from ..queries.query import Chain, Query
from ..queries.reader import Reader
from ..store.cases import Case
from .edits import edit
from .proof import Made, StoredPage, Trial, differences, unblanked
from .selectors import Care, Rewrite, rewrites
from .source import NoCleanEdit, Source

if TYPE_CHECKING:
    from .fixtures import NewFixture


class Target(NamedTuple):
    """A target is a repaired query. All of its repairs are written together, or none."""

    profile: Profile
    chain: Chain

    @property
    def query(self) -> Query:
        return self.profile.queries[self.chain]

    @property
    def records(self) -> list[RepairRecord]:
        return self.profile.records_of(self.chain, "active")


@dataclass
class Plan:
    """A plan is the edits and fixtures that `patch` would write, with the repairs that it can't."""

    sources: dict[str, Source] = field(default_factory=dict)
    patched: dict[Target, Rewrite] = field(default_factory=dict)
    refused: dict[Target, str] = field(default_factory=dict)
    fixtures: list[NewFixture] = field(default_factory=list)

    @property
    def edited(self) -> list[Source]:
        return [source for source in self.sources.values() if source.edits]


def find_the_source_here(profiles: Iterable[Profile]) -> None:
    """The crawl may have run from an egg, or on another machine."""
    for query in (query for profile in profiles for query in profile.queries.values()):
        origin = query.origin
        here = getattr(sys.modules.get(origin.written_in), "__file__", None)
        if here and Path(here).parts[-2:] == Path(origin.file).parts[-2:]:
            query.origin = replace(origin, file=here)


@dataclass
class Planner:
    """The planner tries edits, the plainest first, until the patched spider makes the items that a crawl makes."""

    own: Sequence[Profile]
    everyone: Mapping[str, Sequence[Profile]]  # each spider's profiles
    cases: Mapping[str, Case]  # by incident
    pages: Sequence[StoredPage]
    broken: Mapping[Profile, Sequence[Query]]  # the queries that wait for a person
    fixtures: Path
    trial: Trial | None
    keeps_guards: bool = False

    def __post_init__(self) -> None:
        self._refused: dict[Target, str] = {}
        self._documents = [Document(stored.page) for stored in self.pages]
        self._targets = [Target(profile, chain) for profile in self.own for chain in profile.repairs]
        least = Care.GUARDS if self.keeps_guards else Care.VALUES if self.trial else Care.EXACT
        self._care = dict.fromkeys(self._targets, least)

    def plan(self) -> Plan:
        while True:  # a refusal may cost another repair its edit, so start again after each
            plan = Plan(refused=self._refused)
            state = len(self._refused), sum(self._care.values())
            for stage in (self._add_edits, self._try_the_spider, self._add_fixtures):
                stage(plan)
                if state != (len(self._refused), sum(self._care.values())):
                    break
            else:
                return plan

    def _add_edits(self, plan: Plan) -> None:
        for target in (target for target in self._targets if target not in self._refused):
            try:
                plan.patched[target] = self._edit(plan, target)
            except NoCleanEdit as reason:
                self._refused[target] = str(reason)

    def _edit(self, plan: Plan, target: Target) -> Rewrite:
        profile, chain = target
        self._refuse_if_untestable(target)
        problem = NoCleanEdit("its query has several repairs, for several layouts")
        documents = [self._documents[at] for at in self._pages_of(profile)]
        for rewrite in rewrites(target.query, profile.repairs, documents, self._care[target]):
            edited = chain[: rewrite.at + 1]
            origin = profile.queries.get(edited, target.query).origin
            file = getattr(sys.modules.get(origin.written_in), "__file__", None) or origin.file
            if any(other.profile is profile and other.chain[: len(edited)] == edited for other in self._refused):
                raise NoCleanEdit("a repair that depends on it has no clean edit")
            self._refuse_if_shared(target, edited)
            source = plan.sources[file] = plan.sources.get(file) or Source(Path(file))
            try:
                edit(source, target.query, rewrite, profile.callback, origin.line)
            except NoCleanEdit as reason:
                problem = reason
            else:
                return rewrite
        raise problem

    def _pages_of(self, profile: Profile) -> list[int]:
        return [at for at, stored in enumerate(self.pages) if stored.key == profile.key]

    def _refuse_if_untestable(self, target: Target) -> None:
        profile, chain = target
        readers = {at: Reader(self._documents[at], profile.repairs) for at in self._pages_of(profile)}
        repaired = [at for at, r in readers.items() if r.found(chain) and chain in r.reading.repaired]
        if not repaired:
            raise NoCleanEdit("the pages that proved it are no longer stored, so no edit can be tested")
        made = [self._crawled[at] for at in repaired] if self.trial else []
        is_traced = chain[0].language != "json"
        if made and not any((own.items or own.requests) and (chain in own.asked or not is_traced) for own in made):
            error = next((f"fails with {shorten(own.error)}" for own in made if own.error), "makes nothing of it")
            remedy = "give the spider's arguments with -a, or skip this test with --untested"
            raise NoCleanEdit(f"on the stored pages its callback {error}; {remedy}")

    def _refuse_if_shared(self, target: Target, edited: Chain) -> None:
        origin = target.profile.queries.get(edited, target.query).origin
        recipes = {repair.recipe for repair in target.profile.repairs[target.chain]}
        for spider, other in ((spider, other) for spider, theirs in self.everyone.items() for other in theirs):
            is_proved_there = any(repair.recipe in recipes for repair in other.repairs.get(target.chain, ()))
            users = [q for q in other.queries.values() if q.chain[-1] == edited[-1] and q.origin == origin]
            if users and not is_proved_there:
                raise NoCleanEdit(f"spider {spider} uses the line on {other.site} too, where this repair is not proved")

    def _run(self, plan: Plan) -> list[Made]:
        """Runs the spider with the plan's edits, and with the repairs that those leave in force."""
        assert self.trial
        in_force = {
            own.key: (own.queries, [r for r in own.records if Target(own, r.repair.chain) not in plan.patched])
            for own in self.own
        }
        return self.trial(self.pages, {str(source.path): source.patched for source in plan.edited}, in_force)

    @cached_property
    def _crawled(self) -> list[Made]:
        return self._run(Plan())

    @cached_property
    def _unsteady(self) -> set[str]:
        """These are the fields that differ between two runs of the same source, as the time of day does."""
        runs = zip(self._crawled, self._run(Plan()), strict=True)
        return {name for one, other in runs for name, _ in differences(one, other) if name}

    def _try_the_spider(self, plan: Plan) -> None:
        if not self.trial or not plan.patched:
            return
        patched = self._run(plan)
        for target, reason in dict(self._faults(plan, patched)).items():
            if plan.patched[target].finds:
                self._refused[target] = reason
            else:
                self._care[target] = Care(self._care[target] + 1)
        profiles = {profile.key: profile for profile in self.own}
        for stored, made in zip(self.pages, patched, strict=True):
            profile = profiles[stored.key]
            if clause := next(unblanked(stored, made, profile, self.broken.get(profile, ())), None):
                leading = (target for target in plan.patched if target.profile.makes_requests(target.chain))
                self._refused |= dict.fromkeys(
                    leading, f"{clause}, which only a crawl with the add-on can leave blank; fix that first"
                )

    def _faults(self, plan: Plan, patched: Sequence[Made]) -> Iterator[tuple[Target, str]]:
        for stored, theirs, ours in zip(self.pages, self._crawled, patched, strict=True):
            for name, clause in differences(theirs, ours):
                if name not in self._unsteady:
                    near = [target for target in plan.patched if target.profile.key == stored.key] or [*plan.patched]
                    blamed = [target for target in near if name in target.query.fields] or near
                    # A Find is the repair itself, so a plain edit is the likelier cause.
                    blamed = [target for target in blamed if not plan.patched[target].finds] or blamed
                    yield from ((target, f"on {stored.page.url} the patched source {clause}") for target in blamed)

    def _add_fixtures(self, plan: Plan) -> None:
        for source in plan.edited:
            targets = [target for target in plan.patched if target.query.origin.file == str(source.path)]
            classes = _page_classes(source)
            module = next((name for target in targets if (name := target.query.origin.written_in)), "")
            if classes and module:
                from .fixtures import new_fixtures  # needs web-poet

                cases = [self.cases[r.incident] for t in targets for r in t.records if r.incident in self.cases]
                is_whole = cases and not self._refused and not any(case.is_partial for case in cases)
                pages = [pair.document.page for pair in cases[0].snapshot.pairs] if is_whole else []
                try:
                    plan.fixtures += new_fixtures(source, module, classes, pages, self.fixtures)
                except NoCleanEdit as reason:
                    self._refused |= dict.fromkeys(targets, str(reason))


def _page_classes(source: Source) -> set[str]:
    """Returns the classes in which a web-poet field is edited."""
    return {
        node.name
        for node in source.syntax.tree.body
        if isinstance(node, ast.ClassDef)
        for method in node.body
        if isinstance(method, ast.FunctionDef | ast.AsyncFunctionDef)
        and not source.edits.keys().isdisjoint(ast.walk(method))
        and (
            method.name == "to_item"
            or any(ast.unparse(d).partition("(")[0].endswith("field") for d in method.decorator_list)
        )
    }

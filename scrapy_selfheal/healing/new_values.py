"""This module gives a query known values on pages whose content is new, so that the search and the gate can work."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ..evidence.habits import Habits, Inference, Values, link_as
from ..evidence.listings import Behind, Listing, Run
from ..evidence.renames import Names, align
from ..evidence.rows import key_of
from ..evidence.sameness import says_the_same
from ..evidence.task import Example, PageOrRow, Task
from ..evidence.templates import has_a_new_frame, is_familiar, is_redesigned
from ..gate.choice import RIVALLED, decide
from ..queries.editing import edited
from ..queries.nodes import value_of, values_of
from ..queries.page import Document, is_element
from ..queries.query import rows_of
from ..queries.reader import ROW
from ..search.proposer import propose
from ..values.links import page_key, without_fragment
from .cutting import as_the_pattern_cuts

_OLD_PAGES = 4


@dataclass(frozen=True)
class NewValues:
    """These are the kinds of evidence for one query. Its task has no examples, and holds every spot at hand."""

    task: Task
    listing: Listing | None  # that the query belongs to
    behind: Behind
    asked_again: Collection[Document]  # the pages that are known ones, as they are now
    of_other_fields: Collection[str]
    checkpoint: Callable[[], None]

    def as_a_task(self) -> Task | None:
        """Returns the task with examples from the strongest evidence there is, if the template has changed."""
        if (
            not self._old_pages
            or not self._pages
            or all(_has_only_familiar(page, self._old_pages) for page in self._pages)
        ):
            return None
        best = None
        for task, inference in self._inferences():
            self.checkpoint()
            if self._shows_a_break(task, inference) is False:
                return None
            if not inference.is_a_guess:
                return self._with_examples(task, inference)
            if best is None or best[0].renames:  # an unsure rename is the weakest of guesses
                best = task, inference
        return self._with_examples(*best) if best and self._shows_a_break(*best) else None

    @cached_property
    def _pages(self) -> list[Document]:
        return [*dict.fromkeys(spot.document for spot in self.task.held if is_element(spot.scope))]

    @cached_property
    def _old_pages(self) -> list[Document]:
        return [*dict.fromkeys(spot.document for spot in self.task.earlier if spot.current)]

    def _inferences(self) -> Iterator[tuple[Task, Inference]]:
        task, query = self.task, self.task.query
        alignment = align(self._old_pages, self._pages)
        if values := self._by_the_renamed_query(alignment.names):
            is_sure = alignment.is_sure and self._says_the_same(alignment.names, values)
            inference = Inference(values, "the old query with new names", not is_sure, is_circular=True)
            yield replace(task, renames=alignment.names), inference
        is_the_listing = self.listing and query.chain in (self.listing.query.chain, rows_of(self.listing.query.chain))
        if self.listing and is_the_listing:
            yield from ((task, inference) for inference in self._from_the_links(self.listing))
        elif not query.is_rows and (not query.elements or query.pattern):
            task = as_the_pattern_cuts(task)
            if values := self._from_the_pages_behind(task):
                yield task, Inference(values, "the rows' own pages")
            if self._is_rebuilt:
                habits = Habits(task, task.held, self._address_of, self.of_other_fields)
                yield from ((task, inference) for inference in habits.inferences() if inference.values)

    def _shows_a_break(self, task: Task, inference: Inference) -> bool | None:
        """Returns False where the query gives these values already, and None where only a guess says that it errs."""
        if task.query.is_rows:
            return not any(spot.current for spot in inference.values)
        answered = [spot for spot in inference.values if spot.current]
        if len(answered) * 2 <= len(inference.values):
            return True
        wrong = sum(_gist(spot.current, spot) != _gist(inference.values[spot], spot) for spot in answered)
        return False if wrong * 2 <= len(answered) else None if inference.is_a_guess else self._is_rebuilt

    @cached_property
    def _is_rebuilt(self) -> bool:
        """This tells whether the whole template is new. A page that no crawl has seen may only be of another sort."""
        old = self._old_pages[:_OLD_PAGES]
        return has_a_new_frame(old, self._pages) or (self._is_asked_again and is_redesigned(old[0], self._pages[0]))

    @property
    def _is_asked_again(self) -> bool:
        return self._pages[0] in self.asked_again

    def _by_the_renamed_query(self, names: Names) -> Values:
        task = self.task
        if not (recipe := edited(task.query, names)) or any(spot.current for spot in task.held):
            return {}
        if task.query.is_rows:
            return {spot: rows for spot in task.held if (rows := [*filter(None, map(value_of, spot.select(recipe)))])}
        recipe = replace(recipe, first=task.query.first_only, struck=task.reads_struck_text)
        values = {spot: found for spot in task.held if (found := task.values(recipe, spot))}
        return values if all(task.baseline.resembles(found[0]) for found in values.values()) else {}

    def _says_the_same(self, names: Names, spots: Collection[PageOrRow]) -> bool:
        task, recipe = self.task, edited(self.task.query, names)
        assert recipe
        places = [place for spot in spots for place in spot.select(recipe)[: 1 if task.query.first_only else None]]
        return says_the_same(task, places, self._old_pages[0], self._pages[0])

    def _from_the_links(self, listing: Listing) -> Iterator[Inference]:
        run, is_plain = listing.run_on(self._pages)
        is_many = len({frozenset(links) for links in run.values()}) > 1  # which no page of suggestions explains
        is_proved = is_plain and listing.leads_to_entries(run) and (is_many or self._is_rebuilt)
        model = next(link for own in listing.old_links.values() for link in own.values())
        if values := {spot: links for spot in self.task.held if (links := _links_in(spot, run, model))}:
            yield Inference(values, "links of the known shape", not is_proved)

    def _address_of(self, spot: PageOrRow) -> str:
        if spot.scope is spot.document.root:
            return page_key(spot.url, "")
        return self.listing.link_in(spot.scope, spot.document) if self.listing else ""

    def _from_the_pages_behind(self, task: Task) -> Values:
        """Learns where the known rows' own pages show the field, and reads the new rows' pages there."""
        if not rows_of(task.query.chain) or not self.behind:
            return {}
        old = [
            (spot, page) for spot in task.earlier if spot.current and (page := self.behind.get(self._address_of(spot)))
        ]
        new = {
            spot: PageOrRow(page, page.root, [])
            for spot in task.held
            if (page := self.behind.get(self._address_of(spot)))
        }
        if not old or not new:
            return {}
        examples = [Example(page, page.root, [], spot.current) for spot, page in old]
        query = replace(task.query, chain=task.query.chain[-1:])
        own = Task(query, task.baseline, examples, list(new.values()), other_values=task.old_values)
        decision = decide(own, propose(own), self.checkpoint)
        if not decision.witnesses or any(verdict.reason == RIVALLED for verdict in decision.unproved):
            return {}
        recipe = decision.repair.recipe if decision.repair else decision.witnesses[0].proposal.recipe
        values = {spot: own.values(recipe, page) for spot, page in new.items()}
        return {spot: found for spot, found in values.items() if found and not (task.single and len(found) > 1)}

    def _with_examples(self, task: Task, inference: Inference) -> Task:
        before = next(spot for spot in task.earlier if spot.current)
        examples = [_example(task, spot, values, before) for spot, values in inference.values.items()]
        is_sure = self._is_asked_again or self._is_rebuilt or bool(task.renames)
        return replace(
            task,
            examples=examples,
            held=[spot for spot in task.held if spot not in inference.values],
            overrides=any(any(map(value_of, example.nodes)) for example in examples),
            basis=inference.basis,
            is_a_guess=inference.is_a_guess or not is_sure,
            is_circular=inference.is_circular,
            is_rebuilt=self._is_rebuilt,
        )


def _has_only_familiar(page: Document, old: Sequence[Document]) -> bool:
    if (key := ("is familiar", *old)) not in page.cache:
        page.cache[key] = all(is_familiar(leaf, old) for leaf in page.root.iter("*") if not len(leaf))
    return bool(page.cache[key])


def _gist(values: list[str], spot: PageOrRow) -> str:
    return "".join(key_of(value, spot.document) for value in values)


def _links_in(spot: PageOrRow, run: Run, model: str) -> list[str]:
    own = set(spot.scope.iter("a"))
    links = [link.get("href").strip() for link in run.get(spot.document, {}).values() if link in own]
    return [link_as(model, link if "#" in model else without_fragment(link), spot) for link in links]


def _example(task: Task, spot: PageOrRow, values: list[str], before: PageOrRow) -> Example:
    """An old page of the same template stands in for the page as it was."""
    rows = [[value] for value in values] if task.query.is_rows else []
    if rows and task.renames and task.links:
        recipe = edited(task.query, task.renames)
        values = (
            [(values_of([row], True) or [ROW])[0] for row in spot.select(recipe) if value_of(row)] if recipe else []
        )
    known = values if task.links or not rows else [ROW] * len(rows)
    return Example(
        *(spot.document, spot.scope, spot.current, known, rows, rows),
        blanks=any(not value_of(node) for node in before.nodes) and not task.frame,
        nodes=spot.nodes,
        find_places=spot.find_places,
        find_before=lambda: before,
    )

"""This module holds the evidence of one incident."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..detect.signs import Sign
from ..evidence.baseline import Baseline
from ..evidence.expectations import Expectations
from ..evidence.known_pages import KnownPage
from ..evidence.listings import Behind
from ..queries.page import Document, Node, Page
from ..queries.query import Chain, Query
from ..queries.repair import Repairs


@dataclass(frozen=True, eq=False)
class Pair:
    """A pair is a known page, and the same page as it is now."""

    known: KnownPage
    document: Document

    @cached_property
    def old(self) -> Document:
        return Document(self.known.page)


# Runs the page objects with the repairs before and after, and gives a reason for each field that fails.
FixtureTests = Callable[[Sequence[Pair], Repairs, Repairs], dict[str, str]]


@dataclass(frozen=True)
class Snapshot:
    """A snapshot is all that a heal works from. Nothing changes it while the heal runs."""

    queries: Sequence[Query]
    baselines: Mapping[Chain, Baseline]
    repairs: Repairs
    signs: Mapping[Chain, Sign]
    pairs: Sequence[Pair]
    held: Sequence[Document] = ()
    healthy: Sequence[Document] = ()  # oldest first
    misses: Mapping[Chain, int] = field(default_factory=dict)  # of the latest pages, how many each query missed
    fixture_tests: FixtureTests | None = field(default=None, repr=False)
    expectations: Expectations = field(default_factory=dict)
    identity: str = ""  # the field that tells rows apart, if the user names one
    known: Sequence[KnownPage] = ()  # also those that were not downloaded again
    behind: Behind = field(default_factory=dict)

    def parse_the_large(self) -> list[Node]:
        now = (*(pair.document for pair in self.pairs), *self.held)
        old = (pair.old for pair in self.pairs if pair.document.page.is_large)
        return [document.root for document in (*now, *old) if document.page.is_large]

    def unparsed(self) -> Snapshot:
        """Returns the same evidence with no tree in it, to be stored."""
        every = (*(pair.document for pair in self.pairs), *self.held, *self.healthy)
        new = {document: Document(document.page) for document in every}
        pairs = [Pair(pair.known, new[pair.document]) for pair in self.pairs]
        return replace(self, pairs=pairs, held=[new[d] for d in self.held], healthy=[new[d] for d in self.healthy])

    @property
    def pages(self) -> list[Page]:
        """Those as they are now, on which a recipe may be run."""
        return [document.page for document in (*(pair.document for pair in self.pairs), *self.held, *self.healthy)]

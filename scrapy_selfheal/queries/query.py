"""A query that a spider makes, and what is known about its use."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from enum import IntFlag
from typing import Literal, NamedTuple, TypeAlias

_ONLY_READS = re.compile(r"\s*(\.?/*(@[\w:-]+|text\(\))|(string|normalize-space)\(\.?\)|\*?\s*::(text|attr\(.*\)))\s*$")


class Step(NamedTuple):
    language: str  # css, xpath or jmespath
    expression: str
    per_row: bool = False  # called on one result of the step before, not on all of them
    arguments: str = ""  # XPath namespaces and variables, as JSON

    @property
    def only_reads(self) -> bool:
        return _ONLY_READS.match(self.expression) is not None


Chain: TypeAlias = tuple[Step, ...]  # the calls from the document to a result: a query's identity


def rows_of(chain: Chain) -> Chain:
    """The query whose results this one is asked of, one by one. Empty for the document."""
    return next((chain[:at] for at in range(len(chain) - 1, 0, -1) if chain[at].per_row), ())


def spell(chain: Chain) -> str:
    return ".".join(f"{step.language}({step.expression!r})" for step in chain)


class Read(IntFlag):
    """What the spider does with a query's results."""

    FIRST = 1  # get, re_first
    ALL = 2  # getall, re
    NODES = 4  # iterates or indexes
    CHAINED = 8
    ROWS = 16  # queries its results one by one
    DROPPED = 32
    LINKS = 64  # follows the links in its results
    INDEXED = 128


# How values reach the item unchanged: the first alone, as a list, or joined into one text.
Use = Literal["first", "list", "joined", "processed"]


@dataclass(frozen=True)
class Origin:
    file: str
    line: int
    written_in: str = ""  # the module that holds the expression as a literal, if any does


@dataclass
class Query:
    chain: Chain
    origin: Origin
    reads: Read = field(default_factory=lambda: Read(0))
    fields: list[str] = field(default_factory=list)
    uses: list[Use] = field(default_factory=list)  # those that every traced page bears out
    elements: bool = False  # gives elements, not strings
    opaque: bool = False  # gives the spider something else than it gives on the page as downloaded
    asked: int = 0  # traced pages on which it was made
    checked_against_items: bool = False

    @property
    def name(self) -> str:
        return ", ".join(self.fields) or ("rows" if self.is_rows else spell(self.chain))

    @property
    def is_rows(self) -> bool:
        return bool(self.reads & Read.ROWS)

    @property
    def matters(self) -> bool:
        """False of a query that only leads to others, or picks what to remove."""
        return bool(self.reads & ~(Read.CHAINED | Read.DROPPED)) or not self.reads

    @property
    def use(self) -> Use:
        return self.uses[0] if self.uses else "processed"

    @property
    def first_only(self) -> bool:
        return not self.is_rows and (self.use == "first" or not self.reads & (Read.ALL | Read.NODES))

"""This module describes a query that a spider makes, and what is known about its use."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, NamedTuple, TypeAlias

_ONLY_READS = re.compile(r"\s*(\.?/*(@[\w:-]+|text\(\))|(string|normalize-space)\(\.?\)|\*?\s*::(text|attr\(.*\)))\s*$")
_POSITIONAL = re.compile(r":(?:nth|first|last)-|\[\s*(?:\d+\s*\]|last\(\)|position\(\))")
_WHOLE_TEXT = re.compile(r"string\(|normalize-space\(|//text\(\)|(?:^|[\s*])::text")
_NEXT_TO_A_LABEL = re.compile(r"-sibling::[\w*]+\[1\]")


class Step(NamedTuple):
    """A step is one call in a query, such as `.css("h1")`."""

    language: str  # css, xpath or jmespath; for JSON that Python reads, json (which blob) and key
    expression: str
    per_row: bool = False  # called on one result of the step before, not on all of them
    arguments: str = ""  # XPath namespaces and variables, as JSON

    @property
    def only_reads(self) -> bool:
        return not self.is_json and _ONLY_READS.match(self.expression) is not None

    @property
    def counts_positions(self) -> bool:
        return not self.is_json and _POSITIONAL.search(_NEXT_TO_A_LABEL.sub("", self.expression)) is not None

    @property
    def is_json(self) -> bool:
        return self.language not in ("css", "xpath")


Chain: TypeAlias = tuple[Step, ...]  # the calls from the document to a result: a query's identity


def rows_of(chain: Chain) -> Chain:
    """The query whose results this one is asked of, one by one. Empty for the document."""
    return next((chain[:at] for at in range(len(chain) - 1, 0, -1) if chain[at].per_row), ())


def spell(chain: Chain) -> str:
    calls = (f"[{s.expression!r}]" if s.language == "key" else f".{s.language}({s.expression!r})" for s in chain)
    return "".join(calls)[1:].replace("json('')", "json()")


class Read(StrEnum):
    """A read is one thing that the spider does with a query's results."""

    FIRST = "first"  # get, re_first
    FIRST_FILLED = "first filled"  # an item loader's TakeFirst
    ALL = "all"  # getall, re
    NODES = "nodes"  # iterates or indexes
    INDEXED = "indexed"
    COUNTED = "counted"  # takes its length
    TESTED = "tested"  # takes its truth
    CHAINED = "chained"
    ROWS = "rows"  # queries its results one by one
    DROPPED = "dropped"
    LINKS = "links"  # follows the links in its results


AS_TEXT = frozenset({Read.FIRST, Read.FIRST_FILLED, Read.ALL})

# How values reach the item unchanged: the first alone, as a list, or joined into one text.
Use = Literal["first", "list", "joined", "processed"]


@dataclass(frozen=True)
class Origin:
    """An origin is the line of source at which a query is made."""

    file: str
    line: int
    written_in: str = ""  # the module that holds the expression as a literal, if any does


@dataclass
class Query:
    """A query is a chain of steps, with the fields that it feeds and how the spider uses its results."""

    chain: Chain
    origin: Origin
    reads: set[Read] = field(default_factory=set)
    fields: list[str] = field(default_factory=list)
    uses: list[Use] = field(default_factory=list)  # those that every traced page bears out
    elements: bool = False  # gives elements, not strings
    opaque: bool = False  # gives the spider something else than it gives on the page as downloaded
    asked: int = 0  # traced pages on which it was made
    checked_against_items: bool = False
    json_types: list[str] = field(default_factory=list)  # of its values, with "absent" if a row lacked the key
    patterns: list[str] = field(default_factory=list)  # that `re` and `re_first` cut its values with

    def __post_init__(self) -> None:
        self.refresh()

    def refresh(self) -> None:
        """Call after a change of `reads` or `uses`. These are asked on every page, so they aren't properties."""
        reads = self.reads - {Read.TESTED}  # which needs no more than that there is a result
        self.use: Use = self.uses[0] if self.uses else "processed"
        self.is_rows = Read.ROWS in reads
        self.links = Read.LINKS in reads
        self.takes_the_first = reads == {Read.FIRST}
        self.first_only = reads.isdisjoint({Read.ROWS, Read.ALL, Read.NODES, Read.COUNTED})  # as the trace saw
        self.matters = not self.reads or not self.reads <= {Read.CHAINED, Read.DROPPED}  # more than by leading on
        types = set(self.json_types) - {"absent", "null"}
        self.pattern = self.patterns[0] if len(self.patterns) == 1 else ""  # if the spider reads it in no other way
        self.json_type = types.pop() if len(types) == 1 else ""
        own_steps = self.chain[len(rows_of(self.chain)) :]
        self.counts_positions = Read.INDEXED in reads or any(step.counts_positions for step in own_steps)

    @property
    def takes_inner_text(self) -> bool:
        return _WHOLE_TEXT.search(self.chain[-1].expression) is not None

    @property
    def name(self) -> str:
        return ", ".join(self.fields) or ("rows" if self.is_rows else "links" if self.links else spell(self.chain))

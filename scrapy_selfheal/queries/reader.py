"""This module runs a callback's queries on a page, without the callback."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import TypeAlias

from jmespath.exceptions import JMESPathError
from lxml import etree
from lxml.html import HtmlElement

from .blobs import Blob, blobs_of, leading_json
from .nodes import as_results, compile_step, elements_read, owner_of, values_of
from .page import Document, Element, Node, is_element
from .patterns import matching
from .query import Chain, Query, rows_of
from .repair import Repairs, answer

Cells: TypeAlias = list[list[str]]  # a query's values in each row, or in the one row that is the document
Values: TypeAlias = dict[Chain, Cells]
Found: TypeAlias = list[tuple[Node, list[Node]]]  # each row that a query is asked of, with what it gives there

_HTML = {HtmlElement}
ROW = "row"  # stands for a row, whose own text is of no interest


@dataclass
class Reading:
    """A reading is what a callback's queries give on one page."""

    values: Values = field(default_factory=dict)
    doubts: dict[Chain, str] = field(default_factory=dict)
    repaired: set[Chain] = field(default_factory=set)
    misread: Values = field(default_factory=dict)  # what a query gives wrongly, where its repair has nothing to give
    former: Values = field(default_factory=dict)  # of a query that takes a former price, the rows where it has a choice
    labels: dict[Chain, str] = field(default_factory=dict)  # of the elements that a query picks by position


class Reader:
    """A reader runs queries on one page under a set of repairs, and runs each step only once."""

    def __init__(self, document: Document, repairs: Repairs, traced_back: Collection[Chain] = ()) -> None:
        """`traced_back` are the queries that `elements_behind` will be asked about, which then run only once."""
        self.document = document
        self.repairs = repairs
        self.reading = Reading()
        self._root = root = document.root
        self._xml = type(root) is not HtmlElement and document.format == "xml"
        self._traced_back = traced_back
        self._found: dict[Chain, Found] = {(): [(root, [root])]}

    def read(self, queries: Iterable[Query]) -> Reading:
        values = self.reading.values
        for query in queries:
            values[query.chain] = self.cells(query)
        return self.reading

    def cells(self, query: Query) -> Cells:
        found = self.found(query.chain)
        if query.is_rows:
            return self._row_cells(query, found)
        if query.pattern and not query.chain[-1].is_json:
            return [values_of(matching(query.pattern, nodes)) for _, nodes in found]
        cells = []
        for _, nodes in found:  # the commonest case is spelled out, as this runs for each value of each page
            if len(nodes) == 1 and type(nodes[0]) is str and (text := " ".join(nodes[0].split())) and not query.links:
                cells.append([text])
            else:
                cell = values_of(nodes, query.links) if nodes else []
                # A blank in first place hides the rest from the spider.
                cells.append([] if cell and not cell[0] and query.takes_the_first else cell)
        return cells

    def _row_cells(self, query: Query, found: Found) -> Cells:
        if query.links:
            return [[(values_of([row], True) or [ROW])[0] for row in rows] for _, rows in found]
        if query.chain[-1].language == "json":  # an object where a list was is no row
            blob = blobs_of(self.document).get(query.chain[0].expression)
            if blob and not isinstance(blob.data, list) and query.chain not in self.repairs:
                return [[]]
        return [[ROW] * len(rows) for _, rows in found]

    def found(self, chain: Chain) -> Found:
        results = self._found.get(chain)
        if results is None:
            try:
                results = self._run(chain, chain in self._traced_back)
            except (etree.XPathError, JMESPathError):
                results = [(scope, []) for scope in self._scopes(chain)]
            if self.repairs and chain in self.repairs:
                results = [(scope, self._repaired(chain, scope, nodes)) for scope, nodes in results]
            self._found[chain] = results
        return results

    def elements_behind(self, chain: Chain) -> list[Element]:
        """The elements whose text or attributes the query gives."""
        if len(chain) > 1 and chain[-1].only_reads:
            return [node for _, nodes in self.found(chain[:-1]) for node in nodes if is_element(node)]
        is_at_hand = chain in self._traced_back and chain not in self.repairs
        found = self.found(chain) if is_at_hand else self._run(chain, True)
        return [owner for _, nodes in found for node in nodes if is_element(owner := owner_of(node))]

    def places(self, query: Query, scope: Node) -> list[Element]:
        """Returns the elements that the query's values come from in one row, or on the page, repairs included."""
        chain, start = query.chain, len(rows_of(query.chain))
        if chain[-1].is_json or not is_element(scope):
            return []
        tops = [scope]
        for depth in range(len(chain), start, -1):
            own = elements_read(chain[start:depth], scope, self._xml) if chain[:depth] in self.repairs else []
            if (result := answer(self.repairs.get(chain[:depth], ()), own, scope, self.document)) is not None:
                tops, start = [node for node in result.places if is_element(node)], depth
                break
        elements = [element for top in tops for element in elements_read(chain[start:], top, self._xml)]
        return elements[: 1 if query.first_only else None]

    def _scopes(self, chain: Chain) -> list[Node]:
        parents = self.found(chain[:-1])
        return [row for _, rows in parents for row in rows] if chain[-1].per_row else [scope for scope, _ in parents]

    def _run(self, chain: Chain, with_parents: bool) -> Found:
        step = chain[-1]
        if step.language == "json":
            return [(self._root, self._blob(chain))]
        if len(chain) == 1:
            root = self._root
            return [(root, compile_step(step, self._xml, with_parents, type(root) is HtmlElement)(root))]
        before = self.found(chain[:-1])
        parents = [node for _, nodes in before for node in nodes]
        results = [*map(compile_step(step, self._xml, with_parents, {*map(type, parents)} == _HTML), parents)]
        if step.per_row:
            return [*zip(parents, results, strict=True)]
        each = iter(results)
        return [(scope, [node for _ in nodes for node in next(each)]) for scope, nodes in before]

    def _blob(self, chain: Chain) -> list[Node]:
        blob = blobs_of(self.document).get(name := chain[0].expression) or self._renamed_blob(name)
        is_no_longer_a_list = blob and chain in self.repairs and not isinstance(blob.data, list)
        return as_results(blob.data) if blob and not is_no_longer_a_list else []

    def _renamed_blob(self, name: str) -> Blob | None:
        """Returns the JSON that the spider now gets from a repair of its query for the script with this id."""
        own = (c for c in self.repairs if not c[0].is_json and name[:1] == "#" and name[1:] in c[0].expression)
        texts = (text for chain in own for _, found in self.found(chain) for text in found)
        return next((leading_json(text) for text in texts if isinstance(text, str)), None)

    def _repaired(self, chain: Chain, scope: Node, nodes: list[Node]) -> list[Node]:
        result = answer(self.repairs[chain], nodes, scope, self.document)
        if result is None:
            return nodes
        self.reading.repaired.add(chain)
        if not result.nodes and any(values := values_of(nodes)):
            self.reading.misread.setdefault(chain, []).append(values)
        if result.doubt:
            self.reading.doubts[chain] = result.doubt
        return result.nodes


def filled(cells: Cells) -> list[str]:
    return [value for cell in cells for value in cell if value]

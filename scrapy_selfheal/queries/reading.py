"""Runs a callback's queries on a page, without the callback."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import TypeAlias

from jmespath.exceptions import JMESPathError
from lxml import etree
from lxml.html import HtmlElement

from .blobs import blobs_of
from .nodes import as_parsel_asks, as_results, compile_step, values_of
from .page import Document, Element, Node, is_element
from .query import Chain, Query
from .repair import Repairs, answer
from .reuse import Answers

Cells: TypeAlias = list[list[str]]  # a query's values in each row, or in the one row that is the document
Values: TypeAlias = dict[Chain, Cells]

_HTML = {HtmlElement}
ROW = "row"  # stands for a row, whose own text is of no interest


@dataclass
class Reading:
    values: Values = field(default_factory=dict)
    doubts: dict[Chain, str] = field(default_factory=dict)
    repaired: set[Chain] = field(default_factory=set)
    former: set[Chain] = field(default_factory=set)  # queries that take a former price
    labels: dict[Chain, str] = field(default_factory=dict)  # of the elements that a query picks by position
    answers: Answers = field(default_factory=dict)


class Reader:
    def __init__(self, document: Document, repairs: Repairs, traced_back: Collection[Chain] = ()) -> None:
        """`traced_back` are the queries that `elements_behind` will be asked about, which then run only once."""
        self.document = document
        self.repairs = repairs
        self.reading = Reading()
        self._xml = document.format == "xml"
        self._root = root = document.root
        self._is_html = type(root) is HtmlElement
        self._traced_back = traced_back
        self._found: dict[Chain, list[tuple[Node, list[Node]]]] = {(): [(root, [root])]}

    def read(self, queries: Iterable[Query]) -> Reading:
        values = self.reading.values
        for query in queries:
            values[query.chain] = self.cells(query)
        return self.reading

    def cells(self, query: Query) -> Cells:
        links, found = query.links, self.found(query.chain)
        if query.is_rows:
            return self._row_cells(query, found)
        cells = []
        for _, nodes in found:  # the commonest case is spelled out, as this runs for each value of each page
            is_one_text = len(nodes) == 1 and isinstance(nodes[0], str) and not links
            cell = [" ".join(nodes[0].split())] if is_one_text else values_of(nodes, links)
            # A blank in first place hides the rest from the spider.
            cells.append([] if cell and not cell[0] and query.takes_the_first else cell)
        return cells

    def _row_cells(self, query: Query, found: list[tuple[Node, list[Node]]]) -> Cells:
        if query.links:
            return [[(values_of([row], True) or [ROW])[0] for row in rows] for _, rows in found]
        if query.chain[-1].language == "json":  # an object where a list was is no row
            blob = blobs_of(self.document).get(query.chain[0].expression)
            if blob and not isinstance(blob.data, list) and query.chain not in self.repairs:
                return [[]]
        return [[ROW] * len(rows) for _, rows in found]

    def found(self, chain: Chain) -> list[tuple[Node, list[Node]]]:
        """Each row that the query is asked of, with what it gives there."""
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
        elements = []
        for _, nodes in self.found(chain) if is_at_hand else self._run(chain, True):
            for node in nodes:
                owner = node.getparent() if isinstance(node, str) and hasattr(node, "getparent") else node
                if is_element(owner):
                    elements.append(owner)
        return elements

    def _scopes(self, chain: Chain) -> list[Node]:
        parents = self.found(chain[:-1])
        return [row for _, rows in parents for row in rows] if chain[-1].per_row else [scope for scope, _ in parents]

    def _run(self, chain: Chain, with_parents: bool) -> list[tuple[Node, list[Node]]]:
        step = chain[-1]
        if step.language == "json":
            return [(self._root, self._blob(chain))]
        if len(chain) == 1:
            nodes = compile_step(step, self._xml, with_parents, self._is_html)(self._root)
            if self._is_html and (xpath := as_parsel_asks(step)):
                self.reading.answers.setdefault(xpath, {})[self._root] = nodes
            return [(self._root, nodes)]
        before = self.found(chain[:-1])
        parents = before[0][1] if len(before) == 1 else [parent for _, nodes in before for parent in nodes]
        on_html = self._is_html and {*map(type, parents)} == _HTML
        results = [*map(compile_step(step, self._xml, with_parents, on_html), parents)]
        if on_html and (xpath := as_parsel_asks(step)):
            self.reading.answers.setdefault(xpath, {}).update(zip(parents, results, strict=True))
        if step.per_row:
            return [*zip(parents, results, strict=True)]
        if len(before) == 1 == len(results):
            return [(before[0][0], results[0])]
        each = iter(results)
        return [(scope, [node for _ in nodes for node in next(each)]) for scope, nodes in before]

    def _blob(self, chain: Chain) -> list[Node]:
        blob = blobs_of(self.document).get(chain[0].expression)
        is_no_longer_a_list = blob and chain in self.repairs and not isinstance(blob.data, list)
        return as_results(blob.data) if blob and not is_no_longer_a_list else []

    def _repaired(self, chain: Chain, scope: Node, nodes: list[Node]) -> list[Node]:
        result = answer(self.repairs[chain], nodes, scope, self.document)
        if result is None:
            return nodes
        self.reading.repaired.add(chain)
        if result.doubt:
            self.reading.doubts[chain] = result.doubt
        return result.nodes


def filled(cells: Cells) -> list[str]:
    return [value for cell in cells for value in cell if value]

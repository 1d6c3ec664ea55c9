"""A visit is one run of the user's code on one page."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lxml import etree
from parsel import Selector

from .nodes import NAMESPACES, json_type, values_of
from .origins import Caller, find_caller
from .page import Document, Node, is_element
from .query import Chain, Read, Step
from .repair import Repairs, answer

_MOST_QUERIES = 500
_JSON = re.compile(r"\s*[{\[]")


@dataclass
class Asked:
    """This is a query as the user's code made it on one page."""

    caller: Caller
    reads: set[Read] = field(default_factory=set)
    values: set[str] = field(default_factory=set)
    elements: bool = False
    anchors: bool = False
    json_types: set[str] = field(default_factory=set)
    patterns: set[str] = field(default_factory=set)  # with an empty one if its results were read whole
    implied: bool = False  # not traced, but inferred from the source and the items


class Place(NamedTuple):
    """A place is a query, with the row or the document that it is asked of."""

    chain: Chain
    scope: Node  # the row or the document that the chain's last steps start from


class Visit:
    """A visit records the queries that the user's code makes, and answers the repaired ones."""

    def __init__(
        self,
        document: Document,
        repairs: Repairs,
        *,
        recording: bool = False,
        given: Mapping[Chain, list[Node]] | None = None,
        spider_module: str = "",
    ) -> None:
        """`given` replaces the results of some queries outright."""
        self.document = document
        self.repairs = repairs
        self.given = given or {}
        self.recording = recording
        self.tracing = bool(recording or repairs or given)
        self.asked: dict[Chain, Asked] = {}
        self.fault: Exception | None = None  # one of ours, which the spider must never see
        self._spider_module = spider_module
        self._tree_is_lent = False
        self._as_lent = 0
        self._roots: list[Node] = []
        self._results: dict[int, tuple[Selector, Chain]] = {}  # holding the selector keeps its id unique

    def lend_tree(self, text: str) -> Node | None:
        """The tree that the check parsed, once: a second reader must not see the first one's edits."""
        document = self.document
        is_of_use = document.parsed or (self.recording and document.page.format == "html")
        if self._tree_is_lent or not is_of_use or document.format != "html" or text != document.page.text:
            return None
        self._tree_is_lent, self._as_lent = True, _fingerprint(document.root) if self.recording else 0
        return document.root

    def note_tree(self, root: Node, text: str, base_url: str | None) -> None:
        if self.tracing and (base_url == self.document.page.url or text == self.document.page.text):
            self._roots.append(root)

    def locate(self, selector: Selector) -> Chain | None:
        """The chain that gave this selector: empty for the page itself, None for anything else."""
        if (result := self._results.get(id(selector))) is not None:
            return result[1]
        if any(selector.root is root for root in self._roots):
            return ()
        response = getattr(selector, "response", None)
        if response is not None and response.url == self.document.page.url:
            return ()
        if selector.type == "json" == self.document.format and selector.root == self.document.root:
            return ()
        return None

    def answer(self, place: Place, model: Selector, found: list[Selector]) -> list[Selector]:
        """Takes a query's results, and gives those that the spider gets. `model` lends a repair's results its type."""
        nodes = self.replacement(place, [selector.root for selector in found])
        if nodes is not None:
            found = [as_selector(node, model, place.chain[-1]) for node in nodes]
        for selector in found:
            if type(selector.root) is not str or _JSON.match(selector.root):  # no query finds anything in other text
                self._results[id(selector)] = (selector, place.chain)
        if self.recording:
            self.record(place.chain, [selector.root for selector in found])
        return found

    def replacement(self, place: Place, found: list[Node]) -> list[Node] | None:
        if place.chain in self.given:
            return self.given[place.chain]
        repairs = self.repairs.get(place.chain)
        result = repairs and answer(repairs, found, place.scope, self.document)
        return result.nodes if result and result.nodes else None  # what is wrong is blanked in the item instead

    def record(self, chain: Chain, nodes: list[Node]) -> None:
        asked = self.asked.get(chain)
        if asked is None:
            if len(self.asked) >= _MOST_QUERIES:
                return
            asked = self.asked[chain] = Asked(find_caller(chain[-1].expression, self._spider_module))
            self.note_read(chain[:-1], Read.ROWS if chain[-1].per_row else Read.CHAINED)
        asked.values.update(values_of(nodes))
        if chain[-1].is_json:
            asked.json_types.update(map(json_type, nodes))
        if nodes and is_element(nodes[0]):
            asked.elements = True
            asked.anchors = all(is_element(node) and node.tag in ("a", "link") for node in nodes)

    def end(self) -> None:
        """Ends a recording. If the user's code has edited the tree, the document is parsed anew when next read."""
        self.tracing, self._results, self._roots = False, {}, []
        if self._tree_is_lent and _fingerprint(self.document.root) != self._as_lent:
            self.document.release()

    def note_read(self, chain: Chain, *reads: Read, pattern: str = "") -> None:
        if self.recording and (asked := self.asked.get(chain)):
            is_by_the_loader = asked.caller.takes_the_first and reads == (Read.ALL,)
            asked.reads.update([Read.FIRST_FILLED] if is_by_the_loader else reads)
            asked.patterns.update([pattern] * (reads != (Read.TESTED,)))


def _fingerprint(root: Node) -> int:
    return hash(etree.tostring(root, encoding="utf-8"))


def make_step(language: str, query: str, per_row: bool, model: Selector, arguments: dict[str, Any]) -> Step:
    variables = {name: value for name, value in arguments.items() if name != "namespaces"}
    is_plain = not variables and not arguments.get("namespaces") and len(model.namespaces) == len(NAMESPACES)
    if is_plain or language == "jmespath":
        return Step(language, query, per_row)
    namespaces = {**model.namespaces, **(arguments.get("namespaces") or {})}
    own = {prefix: uri for prefix, uri in namespaces.items() if prefix not in NAMESPACES}
    return Step(language, query, per_row, json.dumps({"namespaces": own, "variables": variables}, default=str))


def as_selector(node: Node, model: Selector, step: Step) -> Selector:
    if step.language != "jmespath":
        return type(model)(root=node, type=model.type, namespaces=model.namespaces)
    return type(model)(text=node, type="text") if isinstance(node, str) else type(model)(root=node)

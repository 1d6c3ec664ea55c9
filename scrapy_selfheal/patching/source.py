"""This module edits one source file, and keeps its formatting."""

from __future__ import annotations

from pathlib import Path

import libcst as cst
from libcst import matchers
from libcst.metadata import MetadataWrapper, ParentNodeProvider, PositionProvider

from ..queries.query import Chain, rows_of
from .selectors import Rewrite

_NEARBY = 3  # lines


class NoCleanEdit(Exception):
    """This error says why a repair can't be written into the source."""


class Source:
    """A source is one of the user's files, with the edits that are planned for it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        wrapper = MetadataWrapper(cst.parse_module(path.read_bytes()))
        self.module = wrapper.module
        self._positions = wrapper.resolve(PositionProvider)
        self._parents = wrapper.resolve(ParentNodeProvider)
        self.edits: dict[cst.CSTNode, cst.CSTNode] = {}

    @property
    def patched(self) -> cst.Module:
        edits = self.edits

        class Apply(cst.CSTTransformer):
            def on_leave(self, original_node: cst.CSTNodeT, updated_node: cst.CSTNodeT) -> cst.CSTNodeT:
                return edits.get(original_node, updated_node)  # type: ignore[return-value]

        return self.module.visit(Apply())

    def edit_for(self, chain: Chain, line: int, rewrite: Rewrite) -> dict[cst.CSTNode, cst.CSTNode]:
        literal = self._literal(chain[rewrite.at].expression, line)
        if rewrite.expression:
            return {literal: cst.SimpleString(_quoted(rewrite.expression, literal.quote))}
        call = self._call_around(literal)
        new = self._scope_of(call, rewrite.at - len(rows_of(chain)))
        for step in rewrite.steps:
            argument = cst.Arg(cst.SimpleString(_quoted(step.expression, literal.quote)))
            new = cst.Call(cst.Attribute(new, cst.Name(step.language)), [argument])
        left, right = (new, call) if rewrite.goes_first else (call, new)
        return {call: cst.BooleanOperation(left, cst.Or(), right, lpar=[cst.LeftParen()], rpar=[cst.RightParen()])}

    def _literal(self, expression: str, line: int) -> cst.SimpleString:
        strings = (
            node
            for node in matchers.findall(self.module, matchers.SimpleString())
            if isinstance(node, cst.SimpleString)
        )
        found = [node for node in strings if node.evaluated_value == expression]
        if len(found) > 1:
            nearest = min(abs(self._positions[node].start.line - line) for node in found)
            found = [node for node in found if abs(self._positions[node].start.line - line) == nearest <= _NEARBY]
        if len(found) != 1:
            raise NoCleanEdit("its selector is not written as one string at that line")
        return found[0]

    def _call_around(self, literal: cst.SimpleString) -> cst.Call:
        call = self._parents[self._parents[literal]]
        if not _is_a_query(call):
            raise NoCleanEdit("its selector is passed to other code, and no one selector serves both layouts")
        return cst.ensure_type(call, cst.Call)

    def _scope_of(self, call: cst.Call, steps_before: int) -> cst.BaseExpression:
        """The name of the response or the row: what the chain's first call is made on."""
        receiver = cst.ensure_type(call.func, cst.Attribute).value
        for _ in range(steps_before):
            earlier = self._assigned_to(receiver, call) if isinstance(receiver, cst.Name) else receiver
            if not _is_a_query(earlier):
                raise NoCleanEdit("the query that it is chained to is made elsewhere")
            receiver = cst.ensure_type(cst.ensure_type(earlier, cst.Call).func, cst.Attribute).value
        if not isinstance(receiver, cst.Name | cst.Attribute):
            raise NoCleanEdit("what it queries has no name")
        return receiver.deep_clone()

    def _assigned_to(self, name: cst.Name, near: cst.CSTNode) -> cst.CSTNode:
        while not isinstance(near, cst.FunctionDef | cst.Module):
            near = self._parents[near]
        found = matchers.findall(near, matchers.Assign([matchers.AssignTarget(matchers.Name(name.value))]))
        return cst.ensure_type(found[0], cst.Assign).value if len(found) == 1 else name


def _is_a_query(node: cst.CSTNode) -> bool:
    method = matchers.Name("css") | matchers.Name("xpath") | matchers.Name("jmespath")
    return matchers.matches(node, matchers.Call(matchers.Attribute(attr=method)))


def _quoted(text: str, quote: str) -> str:
    """Class names come from a page, so `repr` does the escaping."""
    literal = repr(text)
    return f'"{literal[1:-1]}"' if quote[0] == '"' and literal[0] == "'" and '"' not in text else literal

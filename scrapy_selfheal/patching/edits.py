"""This module writes a rewrite at each use of its query: a parsel call, a loader's, a link's, an attribute or a key."""

from __future__ import annotations

import ast
import json
import re
from functools import partial

from ..queries.query import Chain, Query, Read, rows_of
from ..queries.syntax import name_of
from .constants import is_a_building_block
from .find import arguments_for
from .selectors import Rewrite
from .source import NoCleanEdit, Parts, Source
from .uses import LOADER_LANGUAGES, Use, first_step_of, uses_of

_ENCLOSING = (
    ast.Assign,
    ast.AnnAssign,
    ast.Return,
    ast.If,
    ast.For,
    ast.Call,
    ast.keyword,
    ast.Dict,
    ast.List,
    ast.NamedExpr,
)


def edit(source: Source, query: Query, rewrite: Rewrite, callback: str, line: int) -> None:
    """Adds the edits to the source, or raises NoCleanEdit and adds none."""
    writer = _Writer(source, query, rewrite)
    edits = dict(map(writer.edit_for, uses_of(source.syntax, writer.chain, callback, line)))
    if any(source.edits.get(node, parts) != parts for node, parts in edits.items()):
        raise NoCleanEdit("another repair needs another edit at the same place")
    before = source.edits, source.finds, source.imports
    source.edits, source.finds, source.imports = before[0] | edits, before[1] | writer.finds, before[2] | writer.imports
    try:
        ast.parse(source.patched)
    except SyntaxError:  # as with a quote inside an f-string
        source.edits, source.finds, source.imports = before
        raise NoCleanEdit("its edit would not be valid Python where it stands") from None


class _Writer:
    def __init__(self, source: Source, query: Query, rewrite: Rewrite) -> None:
        self._source = source
        self._is_a_list = query.is_rows or Read.ALL in query.reads
        self._rewrite = rewrite
        self.chain: Chain = query.chain[: rewrite.at + 1]
        self.imports: set[str] = set()
        self.finds = {}
        for number, repair in enumerate(rewrite.finds, 1):
            arguments = arguments_for(repair, rewrite.replaces)
            self.finds[source.name_for(query.name + f" {number}" * (number > 1), arguments)] = arguments

    def edit_for(self, use: Use) -> tuple[ast.expr, Parts]:
        rewrite, node = self._rewrite, use.node
        if use.kind in ("key", "test"):
            return node, self._of_json(use)
        is_as_traced = use.expression == self.chain[-1].expression
        if rewrite.expression and use.kind != "attribute" and is_as_traced:
            return self._respelled(use, rewrite.expression)
        if not is_as_traced and [step.language for step in rewrite.steps] == ["css"] and not rewrite.goes_first:
            return self._respelled(use, f"{use.expression}, {rewrite.steps[0].expression}")
        if rewrite.expression or use.kind == "text" or name_of(getattr(node, "func", node)).startswith("nested_"):
            raise NoCleanEdit("its selector is passed to other code, and no one selector does what its recipe does")
        if use.kind == "attribute":
            return node, self._of_an_attribute(use)
        assert isinstance(node, ast.Call)
        if use.kind == "query":
            return node, self._enclosed(node, self._either(use, [[node]]))
        if use.kind == "follow":
            (keyword,) = (keyword for keyword in node.keywords if keyword.value is use.argument)
            links = _joined(self._either(use, [[use.holder, f".{keyword.arg}(", use.argument, ")"]]), " or ")
            others = [_keyword(other) for other in node.keywords if other is not keyword]
            return node, [node.func, "(", *_joined([links, *others], ", "), ")"]
        verb, _, language = name_of(node.func).partition("_")
        choices = self._either(use, [[use.holder, f".selector.{LOADER_LANGUAGES[language]}(", use.argument, ")"]])
        found = choices[0] if len(choices) == 1 else ["(", *_joined(choices, " or "), ")"]
        arguments: list[Parts] = [[*found, ".getall()"] if own is use.argument else [own] for own in node.args]
        return node, [use.holder, f".{verb}_value(", *_joined([*arguments, *map(_keyword, node.keywords)], ", "), ")"]

    def _respelled(self, use: Use, expression: str) -> tuple[ast.expr, Parts]:
        if is_a_building_block(self._source.syntax, self._source.path, use.literal):
            raise NoCleanEdit("other code builds on the constant that holds its selector")
        if use.kind == "query" and self._source.has_a_comment(use.literal):
            raise NoCleanEdit("a new selector would lose the comments in the old one")
        return use.literal, [self._source.quoted(expression, use.literal)]

    def _either(self, use: Use, old: list[Parts]) -> list[Parts]:
        """Returns the expressions to try in turn, each of which gives a list of selectors."""
        rewrite, first = self._rewrite, first_step_of(self._source.syntax, use, self.chain)
        if not isinstance(first.holder, ast.Name | ast.Attribute):
            raise NoCleanEdit("what it queries has no name")
        scope: Parts = [first.holder, ".selector" * (first.kind == "loader")]
        new: list[Parts] = [[f"{name}(", *scope, ")"] for name in self.finds]
        calls = (f".{step.language}({self._source.quoted(step.expression, use.literal)})" for step in rewrite.steps)
        new = new or [[*scope, *calls]]
        return new if rewrite.replaces else [*new, *old] if rewrite.goes_first else [*old, *new]

    def _of_an_attribute(self, use: Use) -> Parts:
        old: Parts = [use.holder, ".attrib.get(", use.argument, ")"]
        choices = [own if own is old else [*own, ".get()"] for own in self._either(use, [old])]
        return self._enclosed(use.node, [*choices, *([default] for default in getattr(use.node, "args", ())[1:])])

    def _of_json(self, use: Use) -> Parts:
        default = getattr(use.node, "args", [])[1:]
        is_all_of_it = self.chain[-1].language == "json"
        if self._rewrite.finds and (self._rewrite.finds[0].recipe.source or is_all_of_it):
            if not self._source.syntax.bindings("response", self._source.syntax.scope(use.node)) or use.kind == "test":
                raise NoCleanEdit("its value has left the JSON that the spider loads there")
            found = f"{next(iter(self.finds))}(response).{'getall' if self._is_a_list else 'get'}()"
            return self._enclosed(use.node, [[found], [use.node]])
        value = self._json_value(first_step_of(self._source.syntax, use, self.chain).holder, default, use.literal)
        if isinstance(use.node, ast.Compare):
            is_there = isinstance(use.node.ops[0], ast.In)
            test: Parts = [*value, " is not None" if is_there else " is None"]
            return test if isinstance(self._source.syntax.parents[use.node], ast.If | ast.BoolOp) else ["(", *test, ")"]
        return value

    def _json_value(self, scope: ast.expr, default: list[ast.expr], key: ast.expr) -> Parts:
        is_in_a_string = any(isinstance(node, ast.JoinedStr) for node in self._source.syntax.above(key))
        quoted, is_a_list = partial(self._source.quoted, like=key if is_in_a_string else None), self._is_a_list
        keys = [step.expression for step in self.chain[len(rows_of(self.chain)) :] if step.language == "key"]
        rest: Parts = [part for own in default for part in (", ", own)]
        if self._rewrite.finds:
            name = next(iter(self.finds))
            return [f"{name}.getall(", scope, ")"] if is_a_list else [f"{name}.get(", scope, *rest, ")"]
        path = self._rewrite.steps[0].expression
        if len(keys) == 1 and re.fullmatch(r"[^\W\d]\w*", path) and isinstance(scope, ast.Name):
            first, second = (path, keys[0]) if self._rewrite.goes_first else (keys[0], path)
            last: Parts = rest or [", []"] * is_a_list
            return [scope, f".get({quoted(first)}, ", scope, f".get({quoted(second)}", *last, "))"]
        if default:
            raise NoCleanEdit("its key has a default")
        self.imports.add("import jmespath")
        paths = [".".join(key if key.isascii() and key.isidentifier() else json.dumps(key) for key in keys), path]
        paths = [*paths[:: -1 if self._rewrite.goes_first else 1], *["`[]`"] * is_a_list]
        expression = f"not_null({', '.join(paths)})"
        return [f"jmespath.search({quoted(expression)}, ", scope, ")"]

    def _enclosed(self, node: ast.expr, choices: list[Parts]) -> Parts:
        is_enclosed = len(choices) == 1 or isinstance(self._source.syntax.parents[node], _ENCLOSING)
        return _joined(choices, " or ") if is_enclosed else ["(", *_joined(choices, " or "), ")"]


def _joined(expressions: list[Parts], divider: str) -> Parts:
    return [part for parts in expressions for part in (divider, *parts)][1:]


def _keyword(keyword: ast.keyword) -> Parts:
    return [f"{keyword.arg}=" if keyword.arg else "**", keyword.value]

"""This module finds each place in a source file where one step of a query is made."""

from __future__ import annotations

import ast
from contextlib import suppress
from typing import Literal, NamedTuple

from cssselect import SelectorError
from parsel import css2xpath

from ..queries.query import Chain, rows_of
from ..queries.syntax import Function, Source, builds_an_item, member_of, name_of, text_in
from .source import NoCleanEdit

Kind = Literal["query", "loader", "follow", "attribute", "key", "test", "text"]
LOADER_LANGUAGES = {"css": "css", "xpath": "xpath", "jmes": "jmespath"}
_PAGES = ("response", "self", "self.response", "response.selector", "self.selector")


class Use(NamedTuple):
    """A use is one step in the source. One of the kind "text" is a selector that is passed to other code."""

    kind: Kind
    node: ast.expr  # that gives its result
    holder: ast.expr  # that it is asked of
    argument: ast.expr
    literal: ast.Constant  # the argument, or the constant that the argument names

    @property
    def expression(self) -> str:
        return f"{'@' * (self.kind == 'attribute')}{self.literal.value!s}"


def uses_of(source: Source, chain: Chain, callback: str, line: int) -> list[Use]:
    """Returns the uses of the chain's last step that the callback may reach. `line` is where one was traced."""
    step = chain[-1]
    every = [use for node in source.nodes if (use := use_at(source, node))]
    uses = [use for use in every if use.expression == step.expression and _fits(source, use, chain)]
    if step.language == "json":
        loads = (n for n in source.nodes if isinstance(n, ast.Call) and name_of(n.func) in ("json", "loads"))
        uses = [Use("key", node, node, node, ast.Constant("")) for node in loads]
    elif step.language != "key" and not (uses and step.expression.isidentifier()):  # a word may be anything
        spellings = {text for node in source.nodes if _spells(text := text_in(node), step.expression)}
        others = {node for text in spellings for node in source.literals(text or "")} - {use.literal for use in every}
        uses += [Use("text", node, node, node, node) for node in sorted(others, key=lambda node: node.lineno)]
    if not uses:
        raise NoCleanEdit("its selector is not written as one string in the source")
    nearest = min(uses, key=lambda use: abs(use.argument.lineno - line))
    reached = _reached(source, callback, source.scope(nearest.node))
    return [use for use in uses if source.scope(use.node) in reached]


def _spells(text: str | None, expression: str) -> bool:
    """A link extractor turns its CSS into XPath before we see it."""
    if text and expression.startswith("descendant-or-self::"):
        with suppress(SelectorError):
            return expression in (text, css2xpath(text))
    return text == expression


def _reached(source: Source, callback: str, traced: ast.AST) -> set[ast.AST]:
    """Returns the traced function and the callback, with those that they call and a page object's other fields."""
    functions = [node for node in source.nodes if isinstance(node, Function)]
    owner = source.scope(traced)
    beside = [function for function in functions if source.scope(function) is owner]
    is_a_page_object = isinstance(owner, ast.ClassDef) and any(
        function.name == "to_item" or any("field" in ast.unparse(d) for d in function.decorator_list)
        for function in beside
    )
    callbacks = [function for function in functions if function.name == callback]
    callbacks = callbacks if len(callbacks) == 1 else [function for function in callbacks if function in beside]
    waiting, reached = [traced, *callbacks, *beside * is_a_page_object], set[ast.AST]()
    while waiting:
        if (scope := waiting.pop()) not in reached:
            reached.add(scope)
            inside = ast.walk(scope) if isinstance(scope, Function) else ()
            called = {name_of(node.func) for node in inside if isinstance(node, ast.Call)}
            waiting += [function for function in functions if function.name in called]
    return reached


def use_at(source: Source, node: ast.AST) -> Use | None:
    def use(kind: Kind, holder: ast.expr, argument: ast.expr) -> Use | None:
        literal = _constant(source, argument)
        return Use(kind, node, holder, argument, literal) if literal and isinstance(node, ast.expr) else None

    match node:
        case ast.Call(ast.Attribute(holder, "css" | "xpath" | "jmespath"), [argument, *_]):
            return use("query", holder, argument)
        case ast.Call(ast.Attribute(holder, "follow_all"), _, keywords):
            return next((use("follow", holder, k.value) for k in keywords if k.arg in ("css", "xpath")), None)
        case ast.Call(ast.Attribute(holder, name), arguments) if name.partition("_")[2] in LOADER_LANGUAGES:
            at = {"add": 1, "replace": 1, "get": 0, "nested": 0}.get(name.partition("_")[0], len(arguments))
            return use("loader", holder, arguments[at]) if at < len(arguments) else None
        case ast.Compare(key, [ast.In() | ast.NotIn()], [holder]) if name_of(holder) != "attrib":
            return use("test", holder, key)
        case ast.Subscript(holder, key, ast.Load()) | ast.Call(ast.Attribute(holder, "get"), [key, *_]):
            if isinstance(value := _value(source, holder), ast.Attribute) and value.attr == "attrib":
                return use("attribute", value.value, key)
            is_ours = isinstance(value, ast.Dict | ast.Attribute) or (
                isinstance(value, ast.Call) and builds_an_item(value)
            )
            return use("key", holder, key) if text_in(key) and not is_ours else None
    return None


def _constant(source: Source, argument: ast.expr) -> ast.Constant | None:
    """Returns the string that the argument is, or that the file gives its name or key just once."""
    values: list[ast.AST | None] = [argument]
    if isinstance(argument, ast.Name | ast.Attribute):
        stores = (n for n in source.nodes if isinstance(getattr(n, "ctx", None), ast.Store))
        parents = [source.parents[n] for n in stores if name_of(n) == name_of(argument)]
        values = [parent.value if isinstance(parent, ast.Assign | ast.AnnAssign) else None for parent in parents]
    elif (member := member_of(argument)) and member[1]:
        entries = (pair for n in source.nodes if isinstance(n, ast.Dict) for pair in zip(n.keys, n.values, strict=True))
        values = [value for key, value in entries if text_in(key) == member[1] and text_in(value)]
    return values[0] if len(values) == 1 and isinstance(values[0], ast.Constant) and text_in(values[0]) else None


def _value(source: Source, node: ast.expr) -> ast.expr:
    """Returns what a variable was set to, if it is set once."""
    bound = source.bindings(node.id, source.scope(node)) if isinstance(node, ast.Name) else []
    parent = source.parents[bound[0]] if len(bound) == 1 else None
    return parent.value if isinstance(parent, ast.Assign | ast.NamedExpr) else node


def _rows_behind(source: Source, node: ast.expr) -> ast.expr | None:
    """Returns what is looped over, if the node is a loop's variable."""
    for above in source.above(node) if isinstance(node, ast.Name) else ():
        for loop in [above] if isinstance(above, ast.For) else getattr(above, "generators", ()):
            if name_of(loop.target) == name_of(node) and node not in ast.walk(loop.iter):
                return _value(source, loop.iter)
    return None


def _fits(source: Source, use: Use, chain: Chain) -> bool:
    """Returns False if the source shows that the use belongs to another query with the same last step."""
    if (use.kind in ("key", "test")) != (chain[-1].language == "key"):
        return False
    before = [step for step in chain[:-1] if step.language != "json"]
    rows = _rows_behind(source, use.holder)
    if earlier := use_at(source, rows or _value(source, use.holder)):
        if earlier.kind == "key" and use.kind not in ("key", "test"):  # a selector that was kept in a dict
            return True
        return bool(before) and earlier.expression == before[-1].expression and _fits(source, earlier, chain[:-1])
    return not (before and ast.unparse(use.holder) in _PAGES)


def first_step_of(source: Source, use: Use, chain: Chain) -> Use:
    """Returns the use that is asked of the row or the page, from which this one is reached."""
    for _ in [step for step in chain[len(rows_of(chain)) : -1] if step.language != "json"]:
        if (earlier := use_at(source, _value(source, use.holder))) is None:
            raise NoCleanEdit("the query that it is chained to is made elsewhere")
        use = earlier
    return use

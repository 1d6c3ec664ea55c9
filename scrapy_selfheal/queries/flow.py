"""The flow of a query's result through the user's module tells which fields of an item may depend on it.

The analysis climbs from the selector's literal through the syntax tree. It ignores the order of statements, so it
may name too many fields, and it gives up at whatever it doesn't know.
"""

from __future__ import annotations

import ast
import sys
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import NamedTuple

from .origins import syntax_of
from .syntax import (
    Function,
    Source,
    builds_an_item,
    entries_of,
    is_request,
    loads_a_field,
    member_of,
    name_of,
    names_a_default,
    only_looks,
    outputs_of,
    text_in,
    within,
)

_Jump = ast.Return | ast.Raise | ast.Continue | ast.Break
# These stand in a path for a value that is only there or not; by a filter, an empty result may let it out.
_GUARD, _FILTER = "\0guard", "\0filter"
_NEAR = 2
_DEEPEST = 3


class Flow(NamedTuple):
    """A flow has the fields that may depend on a result, and whether an empty result may let an item out."""

    fields: frozenset[str]
    filters: bool
    has_a_default: bool = False  # the source names a value to stand in for an empty result
    is_needed: bool = False  # an empty result raises, so that there is no item


class _Taint(NamedTuple):
    """A taint says in what way a value depends on the result."""

    path: tuple[str, ...] = ()  # the keys down to the part that depends on it; none for the whole
    truth: int = 0  # 1 if an empty result makes the value false, -1 if true, 0 if that isn't known
    calls: tuple[ast.Call, ...] = ()  # so that a shared helper returns it only to the call that passed it

    def under(self, key: str) -> _Taint:
        return _Taint((key, *self.path)[:_DEEPEST], 0, self.calls)

    def whole(self, truth: int = 0) -> _Taint:
        return _Taint((), truth, self.calls)


class _Escapes(Exception):
    """The result goes where it can't be followed."""


def fields_fed(expression: str, module: str, line: int, fields: Collection[str]) -> Flow | None:
    """Returns the flow of the query written as `expression`, wherever that is used, or None if the source doesn't tell.

    Whether it is needed is told by its use near `line`.
    """
    tree = syntax_of(sys.modules[module]) if module in sys.modules else None
    return _flow(tree, expression, line, frozenset(fields)) if tree else None


def alternatives_of(expression: str, module: str) -> list[tuple[str, str]]:
    """Returns the language and selector of each other query that is joined to this one by `or`."""
    tree = syntax_of(sys.modules[module]) if module in sys.modules else None
    return _source(tree).alternatives(expression) if tree else []


_source = lru_cache(maxsize=8)(Source)


@lru_cache(maxsize=256)
def _flow(tree: ast.Module, expression: str, line: int, fields: frozenset[str]) -> Flow | None:
    literals = _source(tree).literals(expression)
    near = [literal for literal in literals if abs(literal.lineno - line) <= _NEAR]
    try:
        flow = _Tracer(_source(tree), fields).trace(literals) if literals else None
    except _Escapes:
        return None
    return flow and flow._replace(is_needed=any(map(_source(tree).raises_if_empty, near or literals)))


class _Tracer:
    """A tracer follows one result, and gathers the fields that it reaches."""

    def __init__(self, source: Source, fields: frozenset[str]) -> None:
        self._source, self._fields = source, fields
        self._fed: set[str] = set()
        self._filters = self._has_a_default = False
        self._seen: set[tuple[ast.AST, _Taint]] = set()
        self._waiting: list[tuple[ast.AST, _Taint]] = []

    def trace(self, literals: Iterable[ast.AST]) -> Flow:
        self._mark(literals, _Taint(truth=1))
        while self._waiting:
            node, taint = self._waiting.pop()
            self._climb(node, taint)
            self._has_a_default |= not taint.path and names_a_default(node, self._source.parents[node])
            if not taint.path:
                self._may_raise(node, taint)
        return Flow(frozenset(self._fed), self._filters, self._has_a_default)

    def _mark(self, nodes: Iterable[ast.AST], taint: _Taint) -> None:
        new = {(node, taint) for node in nodes} - self._seen
        self._seen |= new
        self._waiting += new

    def _feed(self, key: str) -> None:
        if key in self._fields:
            self._fed.add(key)  # and the item's own class may derive others from it
            own = (n for n in self._source.members(key) if isinstance(n, ast.Attribute) and name_of(n.value) == "self")
            self._mark(own, _Taint())

    def _climb(self, node: ast.AST, taint: _Taint) -> None:
        """Passes the taint from an expression to whatever uses it."""
        parent, unsure = self._source.parents[node], taint._replace(truth=0)
        match parent:
            case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del()):
                if node is not parent.value:
                    raise _Escapes
            case ast.Attribute() | ast.Subscript() if node is parent.value:
                self._read(parent, taint)
            case ast.Call() if node is parent.func:
                self._mark([parent], taint if not (parent.keywords or name_of(node) == "get") else unsure)
            case ast.Call():
                self._pass(parent, node, taint)
            case ast.keyword() if isinstance(call := self._source.parents[parent], ast.Call):
                self._pass(call, parent, taint)
            case ast.Dict(keys, values) if node in values:
                key = keys[values.index(node)]
                self._mark([parent], self._spread(taint) if key is None else self._keyed(text_in(key), taint))
            case ast.Assign(targets):
                for target in targets:
                    self._store(target, taint)
            case ast.AnnAssign(target) | ast.AugAssign(target) | ast.withitem(_, ast.expr() as target):
                self._store(target, taint)
            case ast.NamedExpr(target):
                self._store(target, taint)
                self._mark([parent], taint)
            case ast.For(target) | ast.AsyncFor(target):
                self._store(target, unsure)
                if not taint.path:
                    self._branch(parent, parent.body, parent.orelse, taint)
            case ast.comprehension(target):
                if node is parent.iter:
                    self._store(target, unsure)
                if node is not parent.iter or not taint.path:
                    guard = _Taint((_GUARD if taint.truth > 0 else _FILTER,), 0, taint.calls)
                    self._mark([self._source.parents[parent]], guard)
            case ast.If() | ast.While():
                self._branch(parent, parent.body, parent.orelse, taint)
            case ast.Return() | ast.Yield() | ast.YieldFrom():
                self._give(parent, taint)
            case ast.UnaryOp(ast.Not()) | ast.Compare(_, [ast.Is()], [ast.Constant(None)]):
                self._mark([parent], taint.whole(-taint.truth))
            case ast.Compare(_, [ast.IsNot()], [ast.Constant(None)]) | ast.Subscript():
                self._mark([parent], taint.whole(taint.truth))
            case ast.BoolOp(operator):
                self._mark([parent], taint if isinstance(operator, ast.And) == (taint.truth > 0) else unsure)
            case ast.IfExp(test) if node is test:
                self._mark([parent], taint.whole())
            case ast.Compare() | ast.FormattedValue() | ast.Dict() | ast.DictComp():
                self._mark([parent], taint.whole())
            case ast.expr():
                self._mark([parent], unsure)
            case ast.Expr(ast.Call(ast.Attribute(_, "drop" | "remove"))):
                raise _Escapes  # it edits the page, which every other query reads
            case ast.Assert():
                self._filters |= taint.truth <= 0
            case ast.Expr() | ast.Raise():
                pass
            case _:
                raise _Escapes

    def _keyed(self, key: str | None, taint: _Taint) -> _Taint:
        if key is None:
            raise _Escapes
        self._feed(key)
        return taint.under(key)

    def _spread(self, taint: _Taint) -> _Taint:
        """The taint is that of a mapping whose keys go into another, so they must be known."""
        if not taint.path or taint.path[0] in (_GUARD, _FILTER):
            raise _Escapes
        return taint

    def _read(self, access: ast.Attribute | ast.Subscript, taint: _Taint) -> None:
        """Passes the taint from a holder to its member, or to its method's result."""
        call = self._source.parents[access]
        node = call if isinstance(call, ast.Call) and call.func is access else access
        member = member_of(node)
        if not taint.path or taint.path[0] in (_GUARD, _FILTER):
            has_default = isinstance(node, ast.Call) and bool(node.keywords or node.args[name_of(access) != "get" :])
            self._mark([node], taint._replace(truth=0) if has_default else taint)
        elif member and member[1] == taint.path[0]:
            self._mark([node], _Taint(taint.path[1:], 0, taint.calls))
        elif member and member[1] is not None:
            if isinstance(node, ast.Attribute) and member[1] not in self._fields:
                self._mark([node], taint)  # it may be a property
        else:
            keeps_keys = name_of(access) in ("copy", "load_item") or ast.unparse(access).endswith("[0]")
            self._mark([node], taint if keeps_keys else taint.whole())

    def _store(self, target: ast.AST, taint: _Taint, in_place: bool = False) -> None:
        """Passes the taint to a variable, or to the holder of a member."""
        source, scope = self._source, self._source.scope(target)
        if isinstance(target, ast.Tuple | ast.List | ast.Starred):
            for part in [target.value] if isinstance(target, ast.Starred) else target.elts:
                self._store(part, taint._replace(truth=0))
        elif isinstance(target, ast.Name):
            while not (bindings := source.bindings(target.id, scope)) and scope is not source.tree:
                scope = source.scope(scope)
            reads = source.reads(target.id, scope)
            if not isinstance(scope, Function):
                if not reads or (target.id in source.imported and target.id != "logging"):
                    raise _Escapes
                taint = taint._replace(calls=())
            self._mark(reads, taint if len(bindings) == 1 and not in_place else taint._replace(truth=0))
            for binding in bindings if in_place else ():
                self._share(binding, taint)
        elif (member := member_of(target)) and (keyed := self._keyed(member[1], taint)):
            if name_of(member[0]) not in ("self", "cls", "meta", "cb_kwargs"):
                self._store(member[0], keyed, in_place=True)
            elif uses := source.members(keyed.path[0]):
                self._mark(uses, _Taint(taint.path))
            elif keyed.path[0] not in self._fields:
                raise _Escapes
        else:
            raise _Escapes

    def _share(self, binding: ast.AST, taint: _Taint) -> None:
        """Passes a change in place to the other names that the object may have."""
        parent = self._source.parents[binding]
        others = [*parent.targets, parent.value] if isinstance(parent, ast.Assign) else []
        others = [other for other in others if other is not binding and (name_of(other) or member_of(other))]
        if (binding, taint) in self._seen or not (others or isinstance(binding, ast.arg)):
            return
        self._seen.add((binding, taint))
        if isinstance(binding, ast.arg):
            key = self._spread(taint).path[0]
            if key not in self._fields:
                raise _Escapes
            self._mark(self._source.members(key), _Taint(taint.path[1:]))
        for other in others:
            self._store(other, taint, in_place=True)

    def _pass(self, call: ast.Call, argument: ast.AST, taint: _Taint) -> None:
        """Passes the taint from an argument into a call."""
        source, name, holder = self._source, name_of(call.func), getattr(call.func, "value", None)
        keyword = argument.arg if isinstance(argument, ast.keyword) else None
        helpers = [node for node in source.nodes if isinstance(node, Function) and node.name == name]
        if holder and loads_a_field(call):
            self._store(holder, self._keyed(text_in(call.args[0]), taint), in_place=True)
        elif is_request(call):
            if keyword in ("meta", "cb_kwargs") or (taint.path and keyword is None):
                self._hand_over(self._spread(taint))
        elif helpers:
            for helper in helpers:
                self._enter(helper, call, argument, taint)
            if holder and name_of(holder) not in ("self", "cls"):
                self._mark([call], taint.whole())  # it may as well be a library's method of that name
        elif holder and name == "update":
            self._store(holder, self._keyed(keyword, taint) if keyword else self._spread(taint), in_place=True)
        elif holder and name == "setdefault":
            self._store(call, taint)
            self._mark([call], taint.whole())
        elif isinstance(source.parents[call], ast.Expr) and not only_looks(call):
            if holder is None or name.startswith("__") or name_of(holder) == "self":
                raise _Escapes
            if not name_of(holder).endswith(("logger", "logging")):
                self._store(holder, taint, in_place=True)
        elif keyword and builds_an_item(call):
            self._mark([call], self._keyed(keyword, taint))
        elif name in ("dict", "list") or (isinstance(argument, ast.keyword) and not keyword):
            self._mark([call], taint)
        else:
            is_only = len(call.args) == 1 and not call.keywords
            keeps_truth = is_only and name in ("css", "xpath", "jmespath", "get", "len", "bool")
            self._mark([call], taint.whole(taint.truth * keeps_truth))

    def _enter(self, helper: Function, call: ast.Call, argument: ast.AST, taint: _Taint) -> None:
        names = [parameter.arg for parameter in (*helper.args.posonlyargs, *helper.args.args)]
        if isinstance(argument, ast.keyword):
            names = [name for name in (*names, *(p.arg for p in helper.args.kwonlyargs)) if name == argument.arg]
        else:
            names = names[(names[:1] in (["self"], ["cls"])) + list[ast.AST](call.args).index(argument) :]
        if not names or any(isinstance(other, ast.Starred) for other in call.args):
            raise _Escapes
        calls = () if call in taint.calls else (*taint.calls, call)
        truth = taint.truth * (len(self._source.bindings(names[0], helper)) == 1)
        self._mark(self._source.reads(names[0], helper), _Taint(taint.path, truth, calls))

    def _hand_over(self, taint: _Taint) -> None:
        """Passes the taint to the callbacks that take it from a request by its name."""
        source, key = self._source, taint.path[0]
        reads = source.members(key)
        for parameter in (node for node in source.nodes if isinstance(node, ast.arg) and node.arg == key):
            reads.extend(source.reads(key, source.scope(parameter)))
        if not reads:
            raise _Escapes
        self._mark(reads, _Taint(taint.path[1:]))

    def _give(self, statement: ast.AST, taint: _Taint) -> None:
        """Passes the taint out of a function: to its callers, to its field, or to Scrapy."""
        source, function = self._source, self._source.scope(statement)
        if not isinstance(function, Function):
            raise _Escapes
        if taint.calls and name_of(taint.calls[-1].func) == function.name:
            self._mark(taint.calls[-1:], _Taint(taint.path, 0, taint.calls[:-1]))
            return
        if function.name in self._fields and function.decorator_list:
            self._feed(function.name)
            return
        uses = source.reads(function.name, source.tree)
        callers = [use for use in uses if not any(map(is_request, list(source.above(use))[:2]))]
        callers += [use for use in uses if getattr(source.parents[use], "func", None) is use]
        self._mark(callers, _Taint(taint.path))
        if not uses or set(uses) - set(callers):
            if not taint.path or taint.path[0] not in {*self._fields, _GUARD, _FILTER}:
                raise _Escapes
            self._filters |= taint.path[0] == _FILTER

    def _may_raise(self, node: ast.AST, taint: _Taint) -> None:
        """An empty result may raise, and then a handler runs in place of the rest of its `try`."""
        for parent in self._source.above(node):
            if isinstance(parent, ast.Try) and node in parent.body:
                rest = parent.body[list[ast.AST](parent.body).index(node) :] + parent.orelse
                for handler in parent.handlers:
                    self._branch(parent, rest, handler.body, taint.whole(1))
            node = parent

    def _branch(self, statement: ast.stmt, body: list[ast.stmt], orelse: list[ast.stmt], taint: _Taint) -> None:
        """Passes the taint from a condition to what its two branches do differently."""
        jumps = [node for node in within([*body, *orelse]) if isinstance(node, _Jump)]
        leaves = any(isinstance(jump, ast.Return | ast.Raise) for jump in jumps)
        is_loop = isinstance(statement, ast.For | ast.AsyncFor | ast.While)
        rest = self._source.after(statement, leaves) if leaves or (jumps and not is_loop) else []
        sides = [side if side and isinstance(side[-1], _Jump) else side + rest for side in (body, orelse)]
        requests = [{ast.dump(node) for node in within(side) if is_request(node)} for side in sides]
        if requests[0] - requests[1] and requests[1] - requests[0]:
            raise _Escapes  # it chooses a callback, or what a callback is handed
        for side, other, if_empty in zip(sides, sides[::-1], (taint.truth <= 0, taint.truth >= 0), strict=True):
            only_here = set(within(side)) - set(within(other))
            for node in only_here:
                self._write(node, only_here, statement, _Taint((_FILTER if if_empty else _GUARD,), 0, taint.calls))
            ends = (s for s in other if any(outputs_of([s])) or any(isinstance(n, _Jump) for n in ast.walk(s)))
            is_sure = isinstance(end := next(ends, None), ast.Expr | ast.Return) and any(outputs_of([end]))
            guard = _Taint((_FILTER if if_empty and not is_sure else _GUARD,), 0, taint.calls)
            for output in outputs_of(side):
                self._mark([output], guard)
                for rival in outputs_of(other) if output in only_here else ():
                    self._choose(output, rival, taint)

    def _choose(self, output: ast.expr, rival: ast.expr, taint: _Taint) -> None:
        ours, theirs = entries_of(output), entries_of(rival)
        if ours and theirs:
            for key, _ in ours.items() ^ theirs.items():
                self._mark([output], self._keyed(key, taint.whole()))
        elif ast.dump(output) != ast.dump(rival):
            self._mark([output], taint.whole())

    def _write(self, node: ast.AST, branch: set[ast.AST], condition: ast.stmt, guard: _Taint) -> None:
        """Taints what a node of a branch writes, unless only that branch reads it."""
        source, parent = self._source, self._source.parents.get(node)
        is_call = isinstance(node, ast.Call) and isinstance(parent, ast.Expr)
        if not is_call and not isinstance(getattr(node, "ctx", None), ast.Store):
            return
        if isinstance(node, ast.Tuple | ast.List | ast.Starred):
            return
        touched = [node.func, *node.args] if isinstance(node, ast.Call) else [node]
        names = {inner.id for inner in within(touched) if isinstance(inner, ast.Name)}
        if names.isdisjoint(("self", "cls")) or not isinstance(node, ast.Attribute):
            reads = [read for name in names for read in source.reads(name, source.scope(node))]
            later = {read for read in reads if read.lineno >= condition.lineno} - set(ast.walk(node))
            later -= set(within(filter(None, [getattr(condition, "test", None), getattr(condition, "iter", None)])))
            if later <= branch and (later or not isinstance(node, ast.Attribute | ast.Subscript | ast.Call)):
                return
        if not isinstance(node, ast.Call):
            entries = entries_of(parent.value) if isinstance(parent, ast.Assign) else None
            for taint in [self._keyed(key, guard.whole()) for key in entries or ()] or [guard.whole()]:
                self._store(node, taint)
        elif any(isinstance(n, Function) and n.name == name_of(node.func) for n in source.nodes):
            raise _Escapes  # whatever the helper writes depends on the condition
        elif name_of(node.func) == "update" and node.args and (entries := entries_of(node.args[0])):
            for key in entries:
                self._pass(node, node.args[0], self._keyed(key, guard.whole()))
        else:
            for argument in (*node.args, *node.keywords):
                self._pass(node, argument, guard)

"""This module reads the user's source: where a name is used, and what builds an item or a request."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Iterable, Iterator

Function = ast.FunctionDef | ast.AsyncFunctionDef


def text_in(node: ast.AST | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def name_of(node: ast.AST) -> str:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def member_of(node: ast.AST) -> tuple[ast.expr, str | None] | None:
    """A member is a holder and a key, as in `a.b`, `a["b"]` and `a.get("b")`. A computed key is None."""
    match node:
        case ast.Attribute(holder, key):
            return holder, key
        case ast.Subscript(holder, index) | ast.Call(ast.Attribute(holder, "get" | "pop" | "setdefault"), [index, *_]):
            return holder, text_in(index)
    return None


def entries_of(node: ast.AST | None) -> dict[str, str] | None:
    """The entries are the source of each value by its key, if the node builds an item and names all its keys."""
    pairs: list[tuple[str | None, ast.expr]] = []
    if isinstance(node, ast.Dict):
        pairs = list(zip(map(text_in, node.keys), node.values, strict=True))
    elif isinstance(node, ast.Call) and not node.args and builds_an_item(node):
        pairs = [(keyword.arg, keyword.value) for keyword in node.keywords]
    return {key: ast.dump(value) for key, value in pairs if key} if pairs and all(key for key, _ in pairs) else None


def builds_an_item(call: ast.Call) -> bool:
    return name_of(call.func) == "dict" or name_of(call.func)[:1].isupper()


def is_request(node: ast.AST | None) -> bool:
    name = name_of(node.func) if isinstance(node, ast.Call) else ""
    return name.endswith("Request") or name in ("follow", "follow_all", "from_response")


def loads_a_field(call: ast.Call) -> bool:
    verb, _, source = name_of(call.func).partition("_")
    return verb in ("add", "replace") and source in ("css", "xpath", "jmes", "value") and bool(call.args)


def only_looks(call: ast.Call) -> bool:
    """A built-in with one argument has nothing to store it in."""
    name = call.func.id if isinstance(call.func, ast.Name) else ""
    return name == "print" or (hasattr(builtins, name) and len(call.args) == 1)


def names_a_default(node: ast.AST, parent: ast.AST) -> bool:
    """Returns whether a constant that isn't blank stands in for the node, as in `a or "x"` and `a.get("x")`."""
    match node, parent:
        case _, ast.BoolOp(ast.Or(), others):
            pass
        case _, ast.IfExp(_, body, orelse):
            others = [body, orelse]
        case ast.Call(ast.Attribute(holder, "get" | "extract_first" | "re_first" as name), args, keywords), _:
            is_a_key = name == "re_first" or len(args) > 1 or not isinstance(holder, ast.Call | ast.Subscript)
            others = [*args[is_a_key:], *(keyword.value for keyword in keywords)]
        case _:
            others = []
    return any(isinstance(other, ast.Constant) and other.value not in (None, "") for other in others)


def within(nodes: Iterable[ast.AST]) -> list[ast.AST]:
    return [inner for node in nodes for inner in ast.walk(node)]


def outputs_of(nodes: Iterable[ast.AST]) -> Iterator[ast.expr]:
    """The outputs are what the nodes yield or return, but for requests and None."""
    for node in within(nodes):
        if isinstance(node, ast.Return | ast.Yield | ast.YieldFrom) and node.value and not is_request(node.value):
            yield from [node.value] * (ast.unparse(node.value) != "None")


class Source:
    """A source is a module's syntax tree, indexed for the way up."""

    def __init__(self, tree: ast.Module) -> None:
        self.tree, self.nodes = tree, list(ast.walk(tree))
        self.parents = {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}
        self.imported = {(n.asname or n.name).partition(".")[0] for n in self.nodes if isinstance(n, ast.alias)}

    def above(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def scope(self, node: ast.AST) -> ast.AST:
        return next((above for above in self.above(node) if isinstance(above, Function | ast.ClassDef)), self.tree)

    def reads(self, name: str, scope: ast.AST) -> list[ast.expr]:
        """The reads of a function's variable are in that function; any other name may be read as an attribute too."""
        is_local = isinstance(scope, Function) and not any(
            isinstance(node, ast.Global | ast.Nonlocal) and name in node.names for node in ast.walk(scope)
        )
        return [
            node
            for node in (ast.walk(scope) if is_local else self.nodes)
            if isinstance(node, ast.Name | ast.Attribute) and name_of(node) == name and isinstance(node.ctx, ast.Load)
            if not is_local or isinstance(node, ast.Name)
        ]

    def bindings(self, name: str, scope: ast.AST) -> list[ast.AST]:
        return [
            node
            for node in ast.walk(scope)
            if (isinstance(node, ast.arg) and node.arg == name)
            or (isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Store))
        ]

    def members(self, key: str) -> list[ast.AST]:
        found = (node for node in self.nodes if (member := member_of(node)) and member[1] == key)
        return [node for node in found if not isinstance(getattr(node, "ctx", None), ast.Store | ast.Del)]

    def literals(self, expression: str) -> list[ast.Constant]:
        """The literals are those that spell the expression, and don't name a field that is being filled."""
        found = []
        for node in (node for node in self.nodes if isinstance(node, ast.Constant)):
            parent = self.parents[node]
            match parent:
                case ast.Dict(keys) if node in keys:
                    continue
                case ast.Subscript(ctx=ast.Store()):
                    continue
                case ast.Call(args=[first, *_]) if first is node and loads_a_field(parent):
                    continue
            is_attribute = (member := member_of(parent)) and name_of(member[0]) == "attrib"
            if node.value == expression or (is_attribute and f"@{text_in(node)}" == expression):
                found.append(node)
        return found

    def alternatives(self, expression: str) -> list[tuple[str, str]]:
        uses: list[ast.AST] = [*self.literals(expression)]
        for assignment in [above for use in uses for above in self.above(use) if isinstance(above, ast.Assign)]:
            uses += [read for target in assignment.targets for read in self.reads(name_of(target), self.scope(target))]
        choices = (a for use in uses for a in self.above(use) if isinstance(a, ast.BoolOp) and isinstance(a.op, ast.Or))
        calls = (node for node in within(choices) if isinstance(node, ast.Call) and node.args)
        found = ((name_of(call.func), text_in(call.args[0])) for call in calls)
        return [(name, text) for name, text in found if name in ("css", "xpath") and text and text != expression]

    def raises_if_empty(self, node: ast.AST, may_be_none: bool = False) -> bool:
        """Returns whether an empty result of the query at this node surely raises, as `.get().strip()` does."""
        if any(isinstance(above, ast.Try | ast.If | ast.IfExp | ast.BoolOp) for above in self.above(node)):
            return False
        match parent := self.parents[node]:
            case ast.Attribute() | ast.Subscript() | ast.BinOp() if may_be_none:
                return True
            case ast.Call(ast.Name("int" | "float" | "Decimal")):
                return may_be_none
            case ast.Subscript(_, ast.Constant() | ast.UnaryOp()):
                return True
            case ast.Call(ast.Attribute(_, name), args, keywords):
                gives_none = name in ("get", "extract_first") and not args and not keywords
                is_of_parsel = name in ("css", "xpath", "jmespath", "getall", "extract") or gives_none
                return is_of_parsel and not may_be_none and self.raises_if_empty(parent, gives_none)
            case ast.Attribute():
                return self.raises_if_empty(parent)
            case ast.Assign([ast.Name(name)]) if len(self.bindings(name, scope := self.scope(node))) == 1:
                reads = self.reads(name, scope)
                return bool(reads) and self.raises_if_empty(min(reads, key=lambda read: read.lineno), may_be_none)
        return False

    def after(self, statement: ast.AST, leaves_function: bool) -> list[ast.stmt]:
        """The statements after this one are those that a jump from it skips."""
        skipped: list[ast.stmt] = []
        for parent in self.above(statement):
            for _, block in ast.iter_fields(parent):
                if isinstance(block, list) and isinstance(statement, ast.stmt) and statement in block:
                    skipped += block[block.index(statement) + 1 :]
            if isinstance(parent, Function) or (isinstance(parent, ast.For | ast.While) and not leaves_function):
                break
            statement = parent
        return skipped

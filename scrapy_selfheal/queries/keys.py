"""This module finds in the source the keys that plain Python reads, from JSON or from a selector's `attrib`."""

from __future__ import annotations

import ast
import inspect
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from types import CodeType, ModuleType
from typing import Any

from .origins import is_of_a_library, syntax_of
from .query import Origin
from .syntax import Source, member_of, name_of

_LOADERS = frozenset({"json", "loads", "parse_js_object", "raw_decode"})


@dataclass(frozen=True)
class KeysRead:
    """These are the keys that a callback's source reads, and whether it loads JSON at all."""

    origin: Origin = field(default_factory=lambda: Origin("", 0))  # of the callback
    keys: dict[str, Origin] = field(default_factory=dict)
    loads_json: bool = False


def keys_read_by(callback: Callable[..., Any] | None) -> KeysRead:
    function = inspect.unwrap(getattr(callback, "func", callback))  # type: ignore[arg-type]
    code = getattr(function, "__code__", None)
    return _keys_read(code, function.__module__) if code else KeysRead()


@lru_cache(maxsize=256)
def _keys_read(code: CodeType, module: str) -> KeysRead:
    """Follows the calls that it makes within its module."""
    tree = syntax_of(sys.modules[module]) if module in sys.modules else None
    functions = [n for n in ast.walk(tree) if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef)] if tree else []
    unread = [f for f in functions if f.name == code.co_name and f.lineno >= code.co_firstlineno]
    unread = sorted(unread, key=lambda function: function.lineno)[:1]
    keys: dict[str, Origin] = {}
    called: set[str] = set()
    while unread:
        for node in ast.walk(unread.pop()):
            for key in _keys_in(node):
                if isinstance(key, ast.Constant) and isinstance(key.value, str):
                    keys.setdefault(key.value, Origin(code.co_filename, key.lineno, module))
            if isinstance(node, ast.Call) and (name := name_of(node.func)) not in called:
                called.add(name)
                unread += [function for function in functions if function.name == name]
    return KeysRead(Origin(code.co_filename, code.co_firstlineno), keys, not called.isdisjoint(_LOADERS))


def _keys_in(node: ast.AST) -> Iterator[ast.expr]:
    if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load):
        yield node.slice
    elif isinstance(node, ast.Call) and name_of(node.func) in ("get", "pop"):
        yield from node.args[:1]
    elif isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.In | ast.NotIn):
        yield node.left


def attribute_keys() -> frozenset[str]:
    """Returns the keys that the user's code goes on to read from the `.attrib` that it is now asking for."""
    frame = sys._getframe(1)
    while frame.f_back and is_of_a_library(frame):
        frame = frame.f_back
    module = sys.modules.get(frame.f_globals.get("__name__", ""))
    return _attribute_keys(module, frame.f_code, frame.f_lasti) if module else frozenset()


@lru_cache(maxsize=1024)
def _attribute_keys(module: ModuleType, code: CodeType, instruction: int) -> frozenset[str]:
    if (tree := syntax_of(module)) is None:
        return frozenset()
    _, line, _, column = next(islice(code.co_positions(), instruction // 2, None))
    source = Source(tree)
    here = (n for n in source.nodes if isinstance(n, ast.Attribute) and n.attr == "attrib" and n.end_lineno == line)
    uses: list[ast.expr] = [node for node in here if column in (None, node.end_col_offset)]
    for parent in [source.parents[use] for use in uses]:
        if isinstance(parent, ast.Assign | ast.NamedExpr):
            target = parent.targets[0] if isinstance(parent, ast.Assign) else parent.target
            uses += source.reads(name_of(target), source.scope(parent))
    around = [(use, node) for use in uses for node in islice(source.above(use), 2)]
    keys = (key for use, node in around if _holder_of(node) is use for key in _keys_in(node))
    return frozenset(key.value for key in keys if isinstance(key, ast.Constant) and isinstance(key.value, str))


def _holder_of(node: ast.AST) -> ast.expr | None:
    return node.comparators[0] if isinstance(node, ast.Compare) else (member_of(node) or [None])[0]

"""This module says whether a selector's constant is a part of other strings, which a new value would change too."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ..queries.syntax import Function, Source, member_of, name_of, text_in

_JOINS = ("format", "join")


def is_a_building_block(source: Source, path: Path, literal: ast.Constant) -> bool:
    """`"li " + PRICE` means something else once `PRICE` has a comma in it, and no trial may come to that line."""
    names = set(_names_of(source, literal))
    is_local = isinstance(source.scope(literal), Function) and not any(
        isinstance(target, ast.Attribute) for target in getattr(source.parents[literal], "targets", ())
    )
    sources = [source, *([] if is_local or not names else _others(path, names))]
    return any(
        _is_built_on(own, node)
        for own in sources
        for node in (ast.walk(source.scope(literal)) if is_local else own.nodes)
        if _name_read(node) in names
    )


def _names_of(source: Source, literal: ast.Constant) -> Iterator[str]:
    match source.parents[literal]:
        case ast.Assign(targets):
            yield from filter(None, map(name_of, targets))
        case ast.AnnAssign(target):
            yield name_of(target)
        case ast.Dict(keys, values) if literal in values and (key := text_in(keys[values.index(literal)])):
            table = source.parents[source.parents[literal]]
            for target in getattr(table, "targets", None) or [getattr(table, "target", table)]:
                yield f"{name_of(target)}[{key}]"


def _name_read(node: ast.AST) -> str:
    if isinstance(node, ast.Name | ast.Attribute):
        return name_of(node)
    return f"{name_of(member[0])}[{member[1]}]" if (member := member_of(node)) else ""


def _is_built_on(source: Source, node: ast.AST) -> bool:
    parent = source.parents[node]
    if isinstance(parent, ast.Tuple | ast.List | ast.keyword):
        parent = source.parents[parent]
    is_joined = isinstance(parent, ast.Call) and name_of(parent.func) in _JOINS
    return is_joined or isinstance(parent, ast.BinOp | ast.FormattedValue | ast.AugAssign | ast.Attribute)


def _others(path: Path, names: set[str]) -> Iterator[Source]:
    """Yields the other modules of the file's package that name both its module and the constant."""
    packages = [folder for folder in path.parents if (folder / "__init__.py").exists()]
    module = path.parent.name if path.stem == "__init__" else path.stem
    for other in packages[-1].rglob("*.py") if packages else ():
        with suppress(OSError, SyntaxError, ValueError):
            code = other.read_bytes()
            has_the_name = any(name.partition("[")[0].encode() in code for name in names)
            if other != path and module.encode() in code and has_the_name:
                yield Source(ast.parse(code))

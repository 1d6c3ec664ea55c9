"""This module finds the other spiders that run a changed file, since a fix for one must not break them."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import PurePosixPath

from .sources import Sources


def users_of(sources: Sources, changed: Collection[PurePosixPath], spiders: Mapping[str, PurePosixPath]) -> list[str]:
    """Returns the spiders whose file is changed, or imports one that is, at any remove.

    An import is matched by the module's last name. That may name a spider too many, which only costs its check.
    """
    by_name: dict[str, list[PurePosixPath]] = {}
    for name in (name for name in sources.files if name.suffix == ".py"):
        by_name.setdefault(name.parent.name if name.stem == "__init__" else name.stem, []).append(name)

    @cache
    def imported(file: PurePosixPath) -> list[PurePosixPath]:
        return [own for word in set(_imports(sources.files.get(file, b""))) for own in by_name.get(word, ())]

    def reaches(file: PurePosixPath) -> bool:
        waiting, seen = [file], {file}
        while waiting:
            waiting += (new := set(imported(waiting.pop())) - seen)
            seen |= new
        return not seen.isdisjoint(changed)

    return sorted(spider for spider, file in spiders.items() if reaches(file))


def _imports(content: bytes) -> Iterator[str]:
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(content)):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for path in (getattr(node, "module", None) or "", *(alias.name for alias in node.names)):
                    yield from path.split(".")

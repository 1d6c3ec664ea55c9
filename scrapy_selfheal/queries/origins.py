"""This module finds where in the user's code a query is made."""

from __future__ import annotations

import ast
import hashlib
import inspect
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from types import FrameType, ModuleType
from typing import Any

from cssselect import SelectorError
from parsel import css2xpath

from .query import Origin

_LIBRARIES = frozenset(
    ["parsel", "scrapy", "itemloaders", "web_poet", "scrapy_poet", "scrapy_selfheal", "twisted", "asyncio"]
)
_LINK_READERS = ("scrapy.linkextractors", "scrapy.http.response")
_DEEPEST = 25
_LONGEST_CSS = 300


@dataclass(frozen=True)
class Caller:
    """A caller is the code that makes a query, and what it wants of the result."""

    origin: Origin
    field: str | None  # of a page object
    wants_links: bool
    takes_the_first: bool = False  # an item loader does, of all that the query gives


def find_caller(expression: str, spider_module: str) -> Caller:
    """Reads the stack. `spider_module` is one more place where the expression may be written."""
    frames: list[FrameType] = []
    field, wants_links, takes_the_first = None, False, False
    frame: FrameType | None = sys._getframe(1)
    for _ in range(_DEEPEST):
        if frame is None:
            break
        module = frame.f_globals.get("__name__", "")
        if not is_of_a_library(frame):
            frames.append(frame)
        elif module == "web_poet.fields" and frames:
            field = frames[-1].f_code.co_name  # the outermost wins: a field may feed another, or be nested
        elif module.startswith("scrapy.linkextractors") or frame.f_code.co_name == "follow_all":
            wants_links = wants_links or (module.startswith(_LINK_READERS) and not frames)
        elif module == "itemloaders" and "field_name" in frame.f_locals and not frames:
            takes_the_first = _loads_the_first(frame.f_locals["self"], frame.f_locals["field_name"])
        elif module.startswith(("twisted", "asyncio", "scrapy.core")):
            break
        frame = frame.f_back
    modules = [*(frame.f_globals.get("__name__", "") for frame in frames), spider_module]
    written_in = next((module for module in modules if is_written(expression, module)), "")
    writer = next((frame for frame in frames if expression in frame.f_code.co_consts), frames[0] if frames else None)
    if writer is None:  # a crawling rule
        file = getattr(sys.modules.get(spider_module), "__file__", None) or ""
        return Caller(Origin(file, 0, written_in), field, wants_links, takes_the_first)
    return Caller(Origin(writer.f_code.co_filename, writer.f_lineno, written_in), field, wants_links, takes_the_first)


def is_of_a_library(frame: FrameType) -> bool:
    return frame.f_globals.get("__name__", "").partition(".")[0] in _LIBRARIES


def _loads_the_first(loader: Any, name: str | None) -> bool:
    kinds = [type(get(name)).__name__ for get in (loader.get_input_processor, loader.get_output_processor) if name]
    return kinds in (["Identity", "TakeFirst"], ["MapCompose", "TakeFirst"])


def is_written(expression: str, module: str) -> bool | None:
    """Returns whether a module's source has the expression; None if the module isn't loaded, or has no source."""
    literals = _literals_in(sys.modules[module]) if module in sys.modules else None
    if literals is None:
        return None
    # A link extractor turns its CSS into XPath before we see it.
    return not literals.isdisjoint((expression, expression.removeprefix("@"))) or (
        expression.startswith("descendant-or-self::") and expression in _as_xpath(literals)
    )


@lru_cache(maxsize=16)
def _as_xpath(literals: frozenset[str]) -> set[str]:
    translated = set()
    for literal in literals:
        with suppress(SelectorError):
            translated.add(css2xpath(literal[:_LONGEST_CSS]))
    return translated


@lru_cache(maxsize=64)
def _literals_in(module: ModuleType) -> frozenset[str] | None:
    tree = syntax_of(module)
    constants = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)) if tree else ()
    return frozenset(value for value in constants if isinstance(value, str)) if tree else None


def digest_of_the_source(cls: type) -> str:
    """Returns a digest of the modules that a class of the user's and its bases are written in."""
    names = dict.fromkeys(base.__module__ for base in cls.__mro__)
    own = (sys.modules[name] for name in names if name in sys.modules and name.partition(".")[0] not in _LIBRARIES)
    digest = hashlib.sha256()
    for module in own:
        with suppress(OSError, TypeError):
            digest.update(inspect.getsource(module).encode(errors="replace"))
    return digest.hexdigest()[:16]


@lru_cache(maxsize=8)
def syntax_of(module: ModuleType) -> ast.Module | None:
    try:
        return ast.parse(inspect.getsource(module))
    except (OSError, TypeError, SyntaxError):
        return None

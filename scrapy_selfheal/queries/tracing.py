"""This module wraps parsel, once.

Outside a page that is traced or repaired, a wrapper only calls the original.
"""

from __future__ import annotations

import re
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any, NamedTuple, TypeVar

import parsel.selector
from lxml.html import HTMLParser
from parsel import Selector, SelectorList

from .keys import attribute_keys
from .patterns import source_of
from .query import Read, Step
from .visit import Place, Visit, make_step

T = TypeVar("T")

_ATTRIB = vars(Selector)["attrib"]  # parsel's own
_ATTRIBUTE = re.compile(r"@[^\W\d][\w-]*")


def _nothing() -> None:
    return None


# Scrapy's tasks inherit it from one another, so it is weak, and is set anew for each response.
_current: ContextVar[Callable[[], Visit | None]] = ContextVar("selfheal_visit", default=_nothing)


def make_current(visit: Visit | None) -> None:
    _current.set(weakref.ref(visit) if visit else _nothing)


def follow(visit_of: Callable[[], Visit | None]) -> None:
    """Makes current whichever visit the function gives, for a page that has yet to be downloaded."""
    _current.set(visit_of)


@contextmanager
def visiting(visit: Visit) -> Iterator[Visit]:
    install()
    token = _current.set(lambda: visit)
    try:
        yield visit
    finally:
        _current.reset(token)


@cache
def install() -> None:
    parsel.selector.create_root_node = _sharing_trees(parsel.selector.create_root_node)
    Selector.attrib = _traced_attrib(_ATTRIB)  # type: ignore[method-assign,assignment]
    for language in ("css", "xpath", "jmespath"):
        setattr(Selector, language, _traced_query(language, getattr(Selector, language)))


def _safely(visit: Visit, function: Callable[[Any], T], argument: Any) -> T | None:
    try:
        return function(argument)
    except Exception as error:
        visit.fault = error
        return None


def _traced_query(language: str, original: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(original)
    def method(self: Selector, query: str, *args: Any, **kwargs: Any) -> Any:
        visit = _current.get()()
        if visit is None or not visit.tracing or (chain := _safely(visit, visit.locate, self)) is None:
            return original(self, query, *args, **kwargs)
        arguments = {"namespaces": args[0], **kwargs} if args else kwargs
        call = _Call(Place(chain, self.root), self, language, query, bool(chain), arguments)
        return _results(visit, call, lambda: original(self, query, *args, **kwargs))

    return method


def _traced_attrib(original: property) -> property:
    def attrib(self: Selector) -> Any:
        attributes, visit = original.__get__(self), _current.get()()
        if visit is None or not visit.tracing or not (chain := _safely(visit, visit.locate, self)):
            return attributes
        return _with_repairs(attributes, visit, Place(chain, self.root), per_row=True)

    return property(attrib, doc=original.__doc__)


def _sharing_trees(original: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(original)
    def create_root_node(text: str, parser_cls: type, base_url: str | None = None, *args: Any, **kwargs: Any) -> Any:
        visit = _current.get()()
        markup = text or (kwargs.get("body", b"").decode(errors="replace") if visit else "")
        root = _safely(visit, visit.lend_tree, markup) if visit and parser_cls is HTMLParser else None
        if root is None:
            root = original(text, parser_cls, base_url, *args, **kwargs)
        elif base_url:
            root.getroottree().docinfo.URL = base_url
        if visit:
            visit.note_tree(root, markup, base_url)
        return root

    return create_root_node


class _Call(NamedTuple):
    parent: Place
    model: Selector
    language: str
    query: str
    per_row: bool
    arguments: dict[str, Any]


def _results(visit: Visit, call: _Call, run: Callable[[], Any]) -> Any:
    visit.tracing = False  # parsel's methods call one another
    try:
        found = run()
    finally:
        visit.tracing = True
    try:
        step = make_step(call.language, call.query, call.per_row, call.model, call.arguments)
        place = Place((*call.parent.chain, step), call.parent.scope)
        list_class: Any = type(found)
        results = _traced_list_class(list_class)(visit.answer(place, call.model, found))
    except Exception as error:
        visit.fault = error
        return found
    results.trace = (visit, place, call.model)
    return results


def _with_repairs(attributes: dict[str, str], visit: Visit, parent: Place, per_row: bool) -> dict[str, str]:
    """Treats `.attrib[name]` as the query `@name`. The names come from the source, since a dict tells of no reads."""
    try:
        steps = (chain[-1] for chain in (*visit.repairs, *visit.given) if chain[:-1] == parent.chain)
        names = {
            step.expression[1:] for step in steps if step.per_row == per_row and _ATTRIBUTE.fullmatch(step.expression)
        }
        read = {name for name in attribute_keys() if _ATTRIBUTE.fullmatch(f"@{name}")} if visit.recording else set()
        for name in names | read:
            place = Place((*parent.chain, Step("xpath", f"@{name}", per_row)), parent.scope)
            found = [attributes[name]] if name in attributes else []
            if found := visit.replacement(place, found) or found:
                attributes[name] = found[0]
            if name in read:
                visit.record(place.chain, found)
                visit.note_read(place.chain, Read.FIRST)
    except Exception as error:
        visit.fault = error
    return attributes


@cache
def _traced_list_class(base: type[SelectorList[Any]]) -> type[Any]:
    """A list that remembers its chain even when empty, so that a query chained to it can be answered."""

    def plain(results: Any) -> Any:
        return base(list.__iter__(results))

    def chained(language: str) -> Callable[..., Any]:
        def method(self: Any, *args: Any, **kwargs: Any) -> Any:
            run = getattr(plain(self), language)
            if self.trace is None or not self.trace[0].tracing or len(args) != 1:
                return run(*args, **kwargs)
            visit, parent, model = self.trace
            return _results(visit, _Call(parent, model, language, args[0], False, kwargs), lambda: run(*args, **kwargs))

        return method

    def noted(name: str, read: Read) -> Callable[..., Any]:
        def method(self: Any, *args: Any, **kwargs: Any) -> Any:
            if self.trace:
                regex = (args[0] if args else kwargs.get("regex")) if name in ("re", "re_first") else None
                self.trace[0].note_read(self.trace[1].chain, read, pattern=source_of(regex))
            return getattr(plain(self), name)(*args, **kwargs)

        return method

    def item(self: Any, position: Any) -> Any:
        if self.trace:
            self.trace[0].note_read(self.trace[1].chain, Read.NODES, Read.INDEXED)
        return plain(self)[position] if isinstance(position, slice) else list.__getitem__(self, position)

    def attrib(self: Any) -> Any:
        attributes = dict(_ATTRIB.__get__(list.__getitem__(self, 0))) if list.__len__(self) else {}
        return _with_repairs(attributes, self.trace[0], self.trace[1], False) if self.trace else attributes

    def is_true(self: Any) -> bool:
        if self.trace:
            self.trace[0].note_read(self.trace[1].chain, Read.TESTED)
        return list.__len__(self) > 0

    members: dict[str, Any] = {"trace": None, "attrib": property(attrib), "__bool__": is_true, "__getitem__": item}
    members |= {language: chained(language) for language in ("css", "xpath", "jmespath")}
    members |= {name: noted(name, Read.FIRST) for name in ("get", "extract_first", "re_first")}
    members |= {name: noted(name, Read.ALL) for name in ("getall", "extract", "re")}
    members |= {"__iter__": noted("__iter__", Read.NODES), "__len__": noted("__len__", Read.COUNTED)}
    members["drop"] = noted("drop", Read.DROPPED)
    return type(base.__name__, (base,), members)

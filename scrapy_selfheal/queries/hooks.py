"""Wraps parsel. The wrappers act only while a visit is current, and only on its page."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any, NamedTuple, TypeVar

import parsel.selector
from lxml.html import HTMLParser
from parsel import Selector, SelectorList

from . import reuse
from .query import Read, Step
from .visit import Place, Visit, make_step

T = TypeVar("T")


def _nothing() -> None:
    return None


# Scrapy's tasks inherit it from one another, so it is weak, and is set anew for each response.
_current: ContextVar[Callable[[], Visit | None]] = ContextVar("selfheal_visit", default=_nothing)


def make_current(visit: Visit | None) -> None:
    if _current.get()() is not visit:
        _current.set(weakref.ref(visit) if visit else _nothing)
        if visit and (visit.tracing or _swap.is_made):
            _swap.keep_up_with(visit)


@contextmanager
def visiting(visit: Visit) -> Iterator[Visit]:
    install()
    _swap.keep_up_with(visit)
    token = _current.set(lambda: visit)
    try:
        yield visit
    finally:
        _current.reset(token)


@cache
def install() -> None:
    parsel.selector.create_root_node = _sharing_trees(parsel.selector.create_root_node)
    if reuse.IS_POSSIBLE:
        Selector.__init__ = _sealing(Selector.__init__)  # type: ignore[method-assign]
        reuse.install()


class _Swap:
    """parsel's queries are wrapped only while a visit that traces them is alive, which in a healthy crawl is seldom."""

    def __init__(self) -> None:
        self.is_made = False
        self._visits = weakref.WeakSet[Visit]()
        self._wrapped: dict[str, tuple[Any, Any]] = {}  # by name, the original and our wrapper
        self._lock = threading.Lock()

    def keep_up_with(self, visit: Visit) -> None:
        with self._lock:
            if visit.tracing:
                self._visits.add(visit)
            if self.is_made != bool(self._visits):
                self.is_made = not self.is_made
                for name in ("css", "xpath", "jmespath", "attrib"):
                    (self._wrap if self.is_made else self._unwrap)(name)

    def _wrap(self, name: str) -> None:
        if name not in self._wrapped:
            original = vars(Selector)[name]
            wrapper = _traced_attrib(original) if name == "attrib" else _traced_query(name, original)
            self._wrapped[name] = original, wrapper
            setattr(Selector, name, wrapper)

    def _unwrap(self, name: str) -> None:
        if vars(Selector)[name] is self._wrapped[name][1]:  # or someone else has wrapped ours
            setattr(Selector, name, self._wrapped.pop(name)[0])


_swap = _Swap()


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
        return _Attributes(attributes, visit, Place(chain, self.root), per_row=True)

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


def _sealing(original: Callable[..., None]) -> Callable[..., None]:
    @wraps(original)
    def init(self: Selector, *args: Any, **kwargs: Any) -> None:
        visit = None if "root" in kwargs else _current.get()()
        may_borrow = visit is not None and not visit.tree_is_lent
        original(self, *args, **kwargs)
        if may_borrow and visit and visit.tree_is_lent and visit.answers and not visit.tracing:
            reuse.seal(self, visit.answers)

    return init


class _Call(NamedTuple):
    parent: Place
    like: Selector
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
        step = make_step(call.language, call.query, call.per_row, call.like, call.arguments)
        place = Place((*call.parent.chain, step), call.parent.scope)
        list_class: Any = type(found)
        results = _traced_list_class(list_class)(visit.answer(place, call.like, found))
    except Exception as error:
        visit.fault = error
        return found
    results.trace = (visit, place, call.like)
    return results


class _Attributes(dict[str, str]):
    """Treats `.attrib[name]` as the query `@name`."""

    def __init__(self, attributes: Any, visit: Visit, place: Place, per_row: bool) -> None:
        super().__init__(attributes)
        self._trace = (visit, place, per_row)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self.items()),)

    def __getitem__(self, name: str) -> str:
        value: str | None = self.get(name)
        return super().__getitem__(name) if value is None else value

    def get(self, name: str, default: Any = None) -> Any:
        visit, parent, per_row = self._trace
        found = [super().__getitem__(name)] if name in self else []
        if isinstance(name, str) and name.replace("-", "_").isidentifier():
            place = Place((*parent.chain, Step("xpath", f"@{name}", per_row)), parent.scope)
            try:
                replacement = visit.replacement(place, found)
                found = found if replacement is None else replacement
                if visit.recording:
                    visit.record(place.chain, found)
                    visit.note_read(place.chain, Read.FIRST)
            except Exception as error:
                visit.fault = error
        return found[0] if found else default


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
            visit, parent, like = self.trace
            return _results(visit, _Call(parent, like, language, args[0], False, kwargs), lambda: run(*args, **kwargs))

        return method

    def noted(name: str, read: Read) -> Callable[..., Any]:
        def method(self: Any, *args: Any, **kwargs: Any) -> Any:
            if self.trace:
                self.trace[0].note_read(self.trace[1].chain, read)
            return getattr(plain(self), name)(*args, **kwargs)

        return method

    def item(self: Any, position: Any) -> Any:
        if self.trace:
            self.trace[0].note_read(self.trace[1].chain, Read.NODES, Read.INDEXED)
        return plain(self)[position] if isinstance(position, slice) else list.__getitem__(self, position)

    def attrib(self: Any) -> Any:
        attributes = plain(self).attrib
        return (
            _Attributes(attributes.items(), self.trace[0], self.trace[1], per_row=False) if self.trace else attributes
        )

    def is_true(self: Any) -> bool:
        if self.trace:
            self.trace[0].note_read(self.trace[1].chain, Read.TESTED)
        return list.__len__(self) > 0 or bool(
            self.trace and _safely(self.trace[0], self.trace[0].leads_to_a_repair, self.trace[1])
        )

    members: dict[str, Any] = {"trace": None, "attrib": property(attrib), "__bool__": is_true, "__getitem__": item}
    members |= {language: chained(language) for language in ("css", "xpath", "jmespath")}
    members |= {name: noted(name, Read.FIRST) for name in ("get", "extract_first", "re_first")}
    members |= {name: noted(name, Read.ALL) for name in ("getall", "extract", "re")}
    members |= {"__iter__": noted("__iter__", Read.NODES), "__len__": noted("__len__", Read.COUNTED)}
    members["drop"] = noted("drop", Read.DROPPED)
    return type(base.__name__, (base,), members)

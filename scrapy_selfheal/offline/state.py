"""This module puts a spider's state back as it was, so that a second run of the same pages gives the same items."""

from __future__ import annotations

import sys
from collections import deque
from copy import copy, deepcopy
from typing import Any

from itemadapter import is_item
from scrapy import Request, Spider

_DATA = (dict, list, set, deque, int, float, str, type(None))
_DEEPEST = 8


def copied(value: Any, depth: int = 0) -> Any:
    """Copies containers and items, and shares all else, such as a connection."""
    if depth > _DEEPEST:
        return value
    if isinstance(value, dict):
        own = copy(value)
        for key, member in value.items():
            own[key] = copied(member, depth + 1)
        return own
    if type(value) is list:
        return [copied(member, depth + 1) for member in value]
    if isinstance(value, list | set | deque):
        return copy(value)
    if isinstance(value, _DATA) or not is_item(value):
        return value
    try:
        return deepcopy(value)
    except TypeError:  # it holds something like a selector
        return copy(value)


def unused(request: Request) -> Request:
    """Returns a copy of the request that its callback can't change."""
    return request.replace(cb_kwargs=copied(request.cb_kwargs), meta=copied(request.meta))


class SpiderState:
    """The state of a spider is the data on it, on its own classes and in their modules."""

    def __init__(self, spider: Spider) -> None:
        classes = [cls for cls in type(spider).__mro__[:-1] if cls.__module__.partition(".")[0] != "scrapy"]
        modules = {sys.modules[cls.__module__] for cls in classes if cls.__module__ in sys.modules}
        self._spider, self._own = spider, copied(vars(spider))
        self._shared = [
            (owner, name, copied(value))
            for owner in (*classes, *modules)
            for name, value in vars(owner).items()
            if isinstance(value, _DATA) and not name.startswith("__")
        ]

    def restore(self) -> None:
        vars(self._spider).clear()
        vars(self._spider).update(copied(self._own))
        for owner, name, value in self._shared:
            setattr(owner, name, copied(value))

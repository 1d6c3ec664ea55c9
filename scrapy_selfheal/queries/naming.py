"""This module tells how much a class, an id or a key says, and how long it is likely to last."""

from __future__ import annotations

import re
from functools import lru_cache

_OF_A_STYLE_TOOL = re.compile(r"(?:css|sc|jsx|jss|svelte|emotion|styled)-")
_GENERATED = re.compile(
    f"^{_OF_A_STYLE_TOOL.pattern}|"
    r"(?:^|[-_])(?=[a-zA-Z]*\d)(?=\d*[a-zA-Z])[a-zA-Z\d]{5,}(?:$|[-_])"
    r"|^(?:[a-z]{1,2}[A-Z]{1,3}){2,}[a-z]{0,2}$|^[A-Z]{2,}[a-z]{1,2}[A-Z]\w{0,3}$"
)
_OF_ONE_PAGE = re.compile(r"(?:^|[-_])\d{3,}(?:$|[-_])|^(?:tag|category|author|postid)-(?!name|link|list|title|info)")
_PRESENTATIONAL = re.compile(
    r"[:\[/]|^-?(?:[mp][trblxy]?|[wh]|col|row|gap|span|grid|flex|text|font|bg|border|is|has|js|no|u|d|order|align"
    r"|justify|items|leading|tracking|rounded|space|max|min|pull|float|size|small|medium|large|lazy\w*)(?:$|[-\d])"
    r"|^(?:clear\w*|active|selected|first|last|odd|even|left|right|center|bold|hidden|block|container|inner)$"
    r"|^(?:relative|absolute|fixed|sticky|static|inline|truncate|uppercase|underline|italic|shadow|transition)$"
)


@lru_cache(maxsize=4096)
def name_cost(name: str) -> float:
    """Of a class, an id or a JSON key."""
    if is_of_one_page(name):
        return 9
    if _GENERATED.search(name):
        return 4.5
    return 5.5 if _PRESENTATIONAL.search(name) else 2.5


@lru_cache(maxsize=4096)
def is_of_one_page(name: str) -> bool:
    """Returns whether a class or an id comes from the content, as a serial number does."""
    return bool(_OF_ONE_PAGE.search(name)) and not _OF_A_STYLE_TOOL.match(name)


def has_a_generated_name(selector: str) -> bool:
    names = re.findall(r"(?:[.#]|(?:class|id)~?=[\"'])([\w-]+)", selector)
    return any(map(is_generated, names))


def is_generated(name: str) -> bool:
    """Returns whether a class or an id may differ on another page, or after the site's next build."""
    return _cost_of_a_mark(name) in (4.5, 9)


def is_meaningful(mark: str) -> bool:
    """Returns whether a class or an id says what its element is, and not only how it looks."""
    return _cost_of_a_mark(mark) == 2.5


def is_telling(mark: str) -> bool:
    """Returns whether a class or an id sets one sort of element apart, and isn't styling or one page's own."""
    return _cost_of_a_mark(mark) < 5


def _cost_of_a_mark(mark: str) -> float:
    return name_cost(mark.lstrip(".").rpartition("=")[2])

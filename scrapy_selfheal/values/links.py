"""This module compares links by the page that they lead to, and by their shape."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection
from functools import lru_cache
from urllib.parse import urljoin, urlsplit

from w3lib.url import canonicalize_url

_USUAL = 0.8


def absolute(base: str, url: str) -> str:
    try:
        return urljoin(base, url)
    except ValueError:
        return url


def relative(url: str) -> str:
    return re.sub(r"^(?:https?:)?//[^/]+", "", url)


def without_fragment(url: str) -> str:
    """A fragment that is a route, as in "#/items/3", names another page and stays."""
    return re.sub(r"#(?![/!]).*", "", url)


@lru_cache(maxsize=4096)
def page_key(base: str, url: str) -> str:
    """Returns a text that is equal for links to one page, whatever their scheme, escapes, last slash and fragment."""
    address = without_fragment(absolute(base, url))
    try:
        parts = urlsplit(canonicalize_url(address, keep_fragments=True))
    except ValueError:
        return address
    path = re.sub(r"/(?:index\.html?)?$", "", parts.path)
    return f"//{parts.netloc.removeprefix('www.')}{path}?{parts.query}#{parts.fragment}".rstrip("?#")


def form_of(url: str) -> str:
    """Returns what a link starts from, which a spider that glues it to a base relies on."""
    return (
        "absolute" if re.match(r"https?://", url) else "host" if url[:2] == "//" else "root" if url[:1] == "/" else ""
    )


def shape_of_links(keys: Collection[str]) -> re.Pattern[str] | None:
    """Returns a pattern for page keys like these, if most of them have the same parts and some part varies."""
    split = [re.split(r"([/?&=#])", key[2:]) for key in set(keys)]
    outlines = Counter(tuple(parts[1::2]) for parts in split)
    if len(split) < 2 or (usual := outlines.most_common(1)[0])[1] < _USUAL * len(split):
        return None
    host, *columns = map(set, zip(*(parts for parts in split if tuple(parts[1::2]) == usual[0]), strict=True))
    return (
        re.compile("//" + re.escape(host.pop()) + "".join(map(_shape_of_a_part, columns))) if len(host) == 1 else None
    )


def _shape_of_a_part(texts: set[str]) -> str:
    if all(map(str.isdecimal, texts)):  # even if they are all of one year
        return r"\d+"
    if len(texts) == 1:
        return re.escape(min(texts))
    endings = {match[0] if (match := re.search(r"\.[a-z]{3,4}$", text)) else "" for text in texts}
    return r"[^/?&=#]+" + (re.escape(endings.pop()) if len(endings) == 1 else "")

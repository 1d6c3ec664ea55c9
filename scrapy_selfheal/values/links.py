"""This module compares links by the page that they lead to, and by their shape."""

from __future__ import annotations

import re
from functools import lru_cache
from urllib.parse import urljoin, urlsplit

from w3lib.url import canonicalize_url


def absolute(base: str, url: str) -> str:
    try:
        return urljoin(base, url)
    except ValueError:
        return url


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

"""What scrapy-playwright keeps in a request's meta, and that can't be shared or kept."""

from __future__ import annotations

from collections.abc import Mapping
from copy import copy
from typing import Any

from scrapy import Request

PAGE = "playwright_page"
_METHODS = "playwright_page_methods"


def without_the_page(meta: Mapping[str, Any]) -> dict[str, Any]:
    """For a download of ours: it is rendered alike, in a page that is closed afterwards."""
    own = {name: value for name, value in meta.items() if name not in (PAGE, "playwright_include_page")}
    if methods := own.get(_METHODS):  # each is given its result
        own[_METHODS] = [copy(method) for method in (methods.values() if isinstance(methods, dict) else methods)]
    return own


async def close_the_page(request: Request) -> bool:
    """Held requests would otherwise keep every page that the browser may open, and leave none for the evidence."""
    page = request.meta.get(PAGE)
    if page is None or not request.meta.get("playwright_include_page"):
        return False
    await page.close()
    return True

"""This module follows a user's renames, so that repairs and known pages stay with their queries."""

from __future__ import annotations

import inspect
from collections.abc import Collection, Iterable
from contextlib import suppress

from scrapy import Request
from scrapy.crawler import Crawler
from sqlalchemy import Connection

from ..detect.profile import Profile
from ..queries.origins import is_written
from ..store import profiles as stored_profiles
from ..store import renaming
from .scrapy_compat import get_spider_loader


def is_listed(crawler: Crawler) -> bool:
    """Returns whether `scrapy list` has this spider. Any other is absent from that list without having been renamed."""
    module, packages = f"{crawler.spidercls.__module__}.", crawler.settings.getlist("SPIDER_MODULES")
    has_its_own_name = getattr(crawler.spidercls, "name", None) == getattr(crawler.spider, "name", "")
    return has_its_own_name and any(module.startswith(f"{package}.") for package in packages)


def has_the_callback(spider: object, profile: Profile) -> bool:
    return not profile.is_a_method or hasattr(spider, profile.callback)


def former_self_of(request: Request, orphans: Iterable[Profile]) -> Profile | None:
    """Returns the one profile, of a callback that the spider no longer has, that this request's callback took over."""
    source = ""
    with suppress(OSError, TypeError):
        source = inspect.getsource(request.callback) if request.callback else ""

    def is_the_same(profile: Profile) -> bool:
        expressions = [query.chain[-1].expression for query in profile.checked]
        has_its_queries = bool(expressions) and all(expression in source for expression in expressions)
        return has_its_queries or any(page.address.url == request.url for page in profile.known)

    candidates = [profile for profile in orphans if profile.checked]
    matches = [*filter(is_the_same, candidates)]
    # Queries that stand in a helper or a page object are not in the callback's own source.
    is_the_only = len(candidates) == 1 and not any(
        query.chain[-1].expression in source for query in candidates[0].checked
    )
    reads_elsewhere = is_the_only and ".css(" not in source and ".xpath(" not in source
    return matches[0] if len(matches) == 1 else candidates[0] if reads_elsewhere and not matches else None


def load_or_take_over(db: Connection, crawler: Crawler, spider: str) -> tuple[list[Profile], str]:
    """Returns the spider's profiles, or else those of the one spider that it was renamed from, with that name."""
    if profiles := stored_profiles.load(db, spider):
        return profiles, ""
    if not is_listed(crawler) or not renaming.spiders_without_a_class(db, ()):
        return [], ""
    modules = [base.__module__ for base in crawler.spidercls.__mro__]
    names = renaming.spiders_without_a_class(db, get_spider_loader(crawler.settings).list())
    former = [name for name in names if _is_written_in(stored_profiles.load(db, name, with_pages=False), modules)]
    return (stored_profiles.load(db, former[0]), former[0]) if len(former) == 1 else ([], "")


def _is_written_in(profiles: list[Profile], modules: Collection[str]) -> bool:
    """Returns whether the spider's own modules have every query that those profiles found in a source."""
    expressions = [q.chain[-1].expression for profile in profiles for q in profile.checked if q.origin.written_in]
    was_listed = any(profile.is_listed for profile in profiles)
    return (
        was_listed
        and bool(expressions)
        and all(any(is_written(own, module) for module in modules) for own in expressions)
    )

"""This module runs a spider's known pages again, as the site serves them now."""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from scrapy import Request, Spider

from ..crawl.profiles import Profiles
from ..crawl.requests import request_for
from ..crawl.variants import Variants, run_of
from ..crawl.waiting import gather
from ..detect.profile import Profile
from ..evidence.known_pages import Address, KnownPage
from ..healing.secrets import MASK
from .runner import PageRun, Runner

Progress = Callable[[int, int], None]  # done, of how many


@dataclass(frozen=True, eq=False)
class Revisit:
    """A revisit is a known page, with what the spider makes of it now."""

    profile: Profile
    known: KnownPage
    run: PageRun


def callbacks_of(spider_class: type[Spider]) -> list[str]:
    """The methods of the user's own that take a response."""
    return [
        name
        for name, method in inspect.getmembers(spider_class, inspect.isfunction)
        if not method.__module__.startswith("scrapy.")
        and list(inspect.signature(method).parameters)[1:2] == ["response"]
    ]


async def open_profiles(runner: Runner) -> Profiles:
    """Returns the stored profiles, with those that only fixtures speak of."""
    stored = runner.profiles
    spider, urls = runner.spider, set()
    for file in stored.fixtures_folder.glob("*/*/inputs/HttpResponse-info.json"):
        with suppress(OSError, ValueError, LookupError):
            urls.add(json.loads(file.read_bytes())["url"])
    for profile in stored.all():
        for known in list(profile.known)[:1]:
            with suppress(LookupError):
                await stored.scope_for(request_for(spider, profile.callback, known.address, known.context))
    for name in callbacks_of(type(spider)):
        for url in urls:
            await stored.scope_for(Request(url, getattr(spider, name)))
    return stored


def of_this_run(runner: Runner, profiles: list[Profile]) -> list[tuple[Profile, KnownPage]]:
    """Returns the known pages, without those that a run with other arguments may have been served differently.

    If no argument is given and the spider has only ever had one set of them, those are taken to be meant.
    """
    pages = [(profile, known) for profile in profiles for known in profile.known]
    runs = {run_of(known.address.variant) for _, known in pages} - {""}
    meant = runs if len(runs) == 1 and not runner.arguments else {Variants(runner.arguments, {}).of_the_run}
    return [(profile, known) for profile, known in pages if run_of(known.address.variant) in {"", *meant}]


def may_repeat(runner: Runner, address: Address) -> bool:
    is_whole = MASK not in address.url  # a new fixture's key is masked
    return is_whole and address.method in runner.options.repeat_methods and not runner.profiles.moves_a_cursor(address)


async def revisit(runner: Runner, profiles: list[Profile], progress: Progress) -> list[Revisit]:
    pages = [(profile, known) for profile, known in of_this_run(runner, profiles) if may_repeat(runner, known.address)]
    finished: list[Revisit] = []

    async def one(profile: Profile, known: KnownPage) -> Revisit:
        run = PageRun(profile)
        try:
            request = request_for(runner.spider, profile.callback, known.address, known.context)
        except LookupError as error:
            run.error = str(error)
        else:
            await runner.run(request, run)
        finished.append(result := Revisit(profile, known, run))
        progress(len(finished), len(pages))
        return result

    return await gather(one(profile, known) for profile, known in pages)

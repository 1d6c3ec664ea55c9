"""The `doctor` action checks the set-up. It downloads nothing, and calls no model."""

from __future__ import annotations

import os
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.utils.misc import load_object

from ..crawl.addon import Addon
from ..crawl.notifiers import outcome_suite
from ..crawl.proposers import Proposers
from ..crawl.scrapy_compat import get_spider_loader
from ..crawl.settings import Options, SettingError, fixtures_folder
from ..store import overview
from ..store.database import StoreError
from .context import Context, Result


class Problem(Exception):
    """A check has failed, and the message says what is wrong and how to put it right."""


def doctor(context: Context) -> Result:
    checks: dict[str, Callable[[Context], str]] = {
        "add-on": _addon,
        "settings": _settings,
        "Spidermon": _spidermon,
        "store": _store,
        "fixtures": _fixtures,
        "model": _model,
    }
    found = []
    for name, check in checks.items():
        try:
            found.append({"check": name, "ok": True, "detail": check(context)})
        except Problem as problem:
            found.append({"check": name, "ok": False, "detail": str(problem)})
        except SettingError:
            found.append({"check": name, "ok": False, "detail": "not checked until the settings are right"})
    lines = [f"{'ok  ' if entry['ok'] else 'FAIL'} {entry['check']}: {entry['detail']}" for entry in found]
    return Result(found, lines, not all(entry["ok"] for entry in found))


def _addon(context: Context) -> str:
    try:
        listed = [load_object(name) for name, on in context.settings.getdict("ADDONS").items() if on is not None]
    except Exception as error:
        raise Problem(f"an entry of ADDONS can't be loaded; correct its path: {error!r}") from error
    if not any(isinstance(addon, type) and issubclass(addon, Addon) for addon in listed):
        raise Problem('it is not on; in settings.py, add "scrapy_selfheal.Addon": 400 to ADDONS')
    return "it is in ADDONS"


def _settings(context: Context) -> str:
    loader, whose = get_spider_loader(context.settings), ""
    try:
        Proposers(options := context.options)
        for name in loader.list():
            whose, own = f"spider {name}: ", context.settings.copy()
            loader.load(name).update_settings(own)
            Options.read(own)
    except SettingError as error:
        raise Problem(f"{whose}{error}") from None
    return f"mode {options.mode}, {len(loader.list())} spiders"


def _spidermon(context: Context) -> str:
    actions = context.options.actions
    try:
        for suite in context.settings.getdict("SPIDERMON_PERIODIC_MONITORS"):
            load_object(suite)
        outcome_suite(Crawler(Spider, context.settings), actions)
    except Exception as error:
        raise Problem(
            f"{error!r}; correct SELFHEAL_ACTIONS, that action's settings, or SPIDERMON_PERIODIC_MONITORS"
        ) from None
    return (
        f"{len(actions)} actions are told of each incident"
        if actions
        else "nobody is notified; SELFHEAL_ACTIONS names who"
    )


def _store(context: Context) -> str:
    store = context.options.store
    if store.path:
        nearest = next(path for path in (store.path, *store.path.parents) if path.exists())
        if not os.access(nearest, os.W_OK) or (nearest != store.path and not nearest.is_dir()):
            raise Problem(f"{store} can't be written; set SELFHEAL_DIR to a folder that can")
    try:
        if not store.exists:
            return f"the first crawl creates {store}"
        with store.transaction(write=False) as db:
            count = len(overview.spiders(db))
    except StoreError as error:
        remedy = "restore it from a copy, or move it away to start afresh" if store.path else "check the server and URL"
        raise Problem(f"{store}: {error}; {'upgrade scrapy-selfheal' if 'newer' in str(error) else remedy}") from None
    return f"{store} knows {count} spiders"


def _fixtures(context: Context) -> str:
    folders = sorted({path.parents[1] for path in fixtures_folder(context.settings).glob("*/*/inputs")})
    if not folders:
        return "none; the first healthy crawl gives the evidence instead"
    if not find_spec("scrapy_poet"):
        raise Problem("they are not used until the `poet` extra is installed")
    from ..crawl.fixtures import load_fixtures

    problems: list[str] = []
    count = 0

    def unreadable(path: Path, error: Exception) -> None:
        problems.append(f"{path} can't be read ({error!r})")

    for folder in folders:
        try:
            page_class = load_object(folder.name)
        except Exception as error:
            problems.append(f"{folder.name} can't be imported ({error})")
            continue
        saved = load_fixtures([(folder, page_class)], {}, "", unreadable)
        problems += [
            f"{own.fixture.path} fails on {', '.join(names)}" for own in saved if (names := own.failing_fields())
        ]
        count += len(saved)
    if problems:
        raise Problem(f"{'; '.join(problems)}; correct the page object, or save the fixture again")
    return f"{count} pass"


def _model(context: Context) -> str:
    options = context.options
    if not options.model:
        return "none is asked; SELFHEAL_MODEL names one"
    import anthropic

    from ..agent.budget import Budget

    try:
        client = anthropic.Anthropic()
    except anthropic.AnthropicError as error:
        raise Problem(f"{error}; set ANTHROPIC_API_KEY") from None
    if not (client.api_key or client.auth_token or client.credentials):
        raise Problem("there are no credentials; set ANTHROPIC_API_KEY")
    budget = Budget(options.model, options.incident_budget, options.crawl_budget)
    if refusal := budget.refusal(3000, 4096):
        raise Problem(f"even the first would be refused: {refusal}; raise it")
    return f"{options.model}, with credentials, which were not tried"

"""This module has the `check` action, for one spider or for all."""

from __future__ import annotations

import time
from dataclasses import asdict
from functools import partial
from typing import Any

from ..crawl.scrapy_compat import get_spider_loader
from ..crawl.settings import fixtures_folder, shares_its_queue
from ..healing.checking.judge import Checked
from ..healing.report import OUTPUT, START, WENT_OUT
from ..healing.secrets import Secrets
from ..healing.views import counted
from ..offline import check as checking
from ..offline.evidence import read_evidence
from ..offline.processes import CheckReport, check_apart
from ..store import incidents, overview
from .context import CommandError, Context, Result
from .junit import write_junit
from .spider_runs import run_spider

_CODES = {"passed": 0, "skipped": 0, "failed": 1, "unknown": 2}


def check(context: Context) -> Result:
    given = context.given
    if given.evidence and len(given.spider) != 1:
        raise CommandError("--evidence is of one spider; name it")
    is_one = len(given.spider) == 1
    reports = [_check_here(context, given.spider[0])] if is_one else _check_each(context)
    if given.junit:
        write_junit(given.junit, reports)
    results = [report["result"] for report in reports]
    lines = lines_of(reports[0]) if is_one else _summary(reports)
    data = reports[0] if is_one else {"passed": not any(map(_CODES.get, results)), "spiders": reports}
    return Result(data, lines, "failed" in results, could_not_tell="unknown" in results)


def plan_of(context: Context, spider: str, with_repairs: bool, crawls: bool) -> checking.Plan:
    given = context.given
    if given.pages < 0 or (crawls and not given.pages):
        raise CommandError("--pages is a number from 0 up, and from 1 up with --crawl")
    context.spider_class(spider)
    is_fed_by_a_queue = shares_its_queue(context.settings) and not crawls  # its start would take a worker's requests
    return checking.Plan(with_repairs, crawls, 0 if is_fed_by_a_queue else given.pages, given.offline)


def _check_here(context: Context, spider: str) -> CheckReport:
    given, began = context.given, time.time()
    try:
        evidence = read_evidence(given.evidence) if given.evidence else None
    except ValueError as error:
        raise CommandError(str(error)) from None
    plan = plan_of(context, spider, not given.no_repairs, given.crawl)
    checked, _ = run_spider(context, spider, partial(checking.check, plan=plan, evidence=evidence))
    if checked.passed and not (given.offline or evidence) and context.options.store.exists:
        _close_incidents(context, spider, began, checked.untried)
    return report_of(spider, checked, context.secrets(spider)) | {"seconds": round(time.time() - began, 2)}


def _close_incidents(context: Context, spider: str, began: float, untried: set[str]) -> None:
    with context.store.transaction() as db:
        for stored in incidents.latest(db, spider, ("open",), most=500):
            is_checked = all(
                field.diagnosis not in ("shortfall", "blocked") and field.name not in (OUTPUT, START, WENT_OUT)
                for field in stored.report.escalated
            )
            if is_checked and stored.report.time < began and stored.report.id not in untried:
                incidents.set_status(db, stored.report.id, "closed")


def report_of(spider: str, checked: Checked, secrets: Secrets) -> CheckReport:
    verdicts = [asdict(verdict) | {"passed": verdict.passed} for verdict in checked.verdicts]
    result = "passed" if checked.passed else "failed" if checked.failed else "unknown"
    about = {name: getattr(checked, name) for name in ("passed", "pages", "repairs_used", "crawled", "fields")}
    return {"spider": spider, "result": result, "verdicts": (secrets | checked.secrets).hide_in(verdicts), **about}


def lines_of(report: CheckReport) -> list[str]:
    if "error" in report:
        return [report["error"]]
    lines = [f"{'Crawled' if report['crawled'] else 'Checked'} {counted(report['pages'], 'page')}."]
    for verdict in report["verdicts"]:
        mark = "FAIL" if verdict["details"] else "?   " if verdict["doubts"] else "ok  "
        lines += [f"{mark} {verdict['name']}", *(f"       {line}" for line in verdict["details"] + verdict["doubts"])]
    if report["repairs_used"]:
        lines.append(f"{report['repairs_used']} stored repairs took part; `--no-repairs` judges the source alone.")
    return lines + ["Too little was seen to tell whether the spider works."] * (report["result"] == "unknown")


def _check_each(context: Context) -> list[CheckReport]:
    """Each spider gets a process of its own, since its settings may choose the reactor."""
    given, settings = context.given, context.settings
    for name in given.spider:
        context.spider_class(name)
        context.settings = settings
    names = given.spider or sorted(get_spider_loader(settings).list())
    if not names:
        raise CommandError("there is no spider here; run this in a Scrapy project")
    flags = {"--no-repairs": given.no_repairs, "--crawl": given.crawl, "--offline": given.offline}
    options = [*(flag for flag, is_on in flags.items() if is_on), *passed_on(context)]
    reports = [
        check_apart(name, options)
        if given.spider or _may_be_known(context, name)
        else {"spider": name, "result": "skipped", "error": "No page of this spider is known."}
        for name in names
    ]
    if all(report["result"] == "skipped" for report in reports):
        raise CommandError(f"no spider could be checked: {reports[0]['error']}")
    return reports


def passed_on(context: Context) -> list[str]:
    """Returns the options that a check in another process needs too."""
    given = context.given
    return [f"--pages={given.pages}", *(f"-a{own}" for own in given.arguments), *(f"-s{own}" for own in given.set)]


def _may_be_known(context: Context, spider: str) -> bool:
    own = Context(context.settings, context.given, None)
    own.spider_class(spider)
    if any(fixtures_folder(own.settings).glob("*/*/inputs")):
        return True
    if not own.options.store.exists:
        return False
    with own.reading() as db:
        return bool(overview.spiders(db, spider))


def _summary(reports: list[dict[str, Any]]) -> list[str]:
    lines = []
    for report in reports:
        lines.append(f"{report['spider']}: {report['result']}")
        lines += [f"  {line}" for line in lines_of(report)] * (report["result"] in ("failed", "unknown"))
    results = [report["result"] for report in reports]
    return [*lines, ", ".join(f"{results.count(name)} {name}" for name in _CODES if name in results) + "."]

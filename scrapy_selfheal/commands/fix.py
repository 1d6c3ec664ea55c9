"""This module has the `fix` action, which hands a break to the user's own coding agent."""

from __future__ import annotations

import inspect
import os
import re
import signal
import sys
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path, PurePosixPath

from scrapy.utils.conf import closest_scrapy_cfg
from scrapy.utils.misc import load_object

from ..crawl.scrapy_compat import get_spider_loader
from ..crawl.settings import fixtures_folder, shares_its_queue
from ..fixing.branch import Branch
from ..fixing.brief import EVIDENCE, FOLDER, Briefing
from ..fixing.rounds import BRIEF_VARIABLE, Attempt, Judge, store_apart, work
from ..fixing.sources import FixError, Sources
from ..healing.checking.evidence import Evidence, Scope, Target
from ..healing.checking.judge import Checked
from ..healing.secrets import MASK, Secrets, is_secret_name, secrets_in_evidence
from ..offline import check as checking
from ..offline.evidence import without
from ..queries.query import spell
from ..store import incidents, profiles
from ..store.database import make_private
from .checking import lines_of, passed_on, plan_of, report_of
from .context import CommandError, Context, Result
from .spider_runs import run_spider

_NEW_PAGES = 60
_INCIDENTS = 5


def fix(context: Context) -> Result:
    try:
        return _fix(context)
    except FixError as error:
        raise CommandError(str(error)) from None


def _fix(context: Context) -> Result:
    given, spider = context.given, context.given.spider
    if BRIEF_VARIABLE in os.environ:
        raise CommandError("an agent that `fix` has started can't start another")
    if not given.agent.strip() or not 0 < given.timeout < float("inf"):
        raise CommandError("--agent needs a command, and --timeout a number of seconds above 0")
    of_the_project = replace(context)  # without this spider's own settings
    sources, file = _read_sources(context)
    name = given.branch or f"selfheal/{_safe(spider)}-{datetime.now(UTC):%Y%m%d-%H%M%S}"
    branch = None if given.branch is None else Branch(sources.root, name)
    crawls = bool(given.pages) and not given.offline and not shares_its_queue(context.settings)
    plan = plan_of(context, spider, with_repairs=False, crawls=crawls)
    before, evidence = run_spider(context, spider, partial(checking.check, plan=plan))
    for own in (signal.SIGINT, signal.SIGTERM):  # Scrapy's handlers would leave the agent running
        signal.signal(own, signal.default_int_handler)
    secrets = _secrets(context, before, evidence)
    if not before.failed:
        report = report_of(spider, before, secrets)
        lines = [*lines_of(report), "No agent was started, since `check` names no fault."]
        data = {"result": report["result"] if not before.passed else "healthy", "diff": "", "check": report}
        return Result(data, [f"# {line}" for line in lines], could_not_tell=not before.passed)
    options = ["--no-repairs", *["--offline"] * given.offline, *["--crawl"] * (crawls and before.crawled)]
    fixtures = PurePosixPath(os.path.relpath(fixtures_folder(context.settings), sources.root))
    pipelines = _pipelines(context, sources.root) - {file}
    judge = Judge(spider, sources, evidence, before, options + passed_on(context), given.timeout, fixtures, pipelines)
    neighbours, sites = _neighbours(of_the_project, sources.root), {target.scope.site for target in evidence.known}
    judge = replace(judge, neighbours=neighbours, evidence_of=partial(_evidence_of, of_the_project, sites))
    briefing = _briefing(context, judge, file, secrets)
    attempt = work(given.agent, briefing, judge, partial(print, file=sys.stderr, flush=True))
    return _conclude(context, sources, attempt, branch, secrets)


def _read_sources(context: Context) -> tuple[Sources, PurePosixPath]:
    """Returns them with the spider's own file."""
    spider_class = context.spider_class(context.given.spider)
    root = Path(closest_scrapy_cfg() or "scrapy.cfg").resolve().parent
    if not closest_scrapy_cfg() or not (file := _file_of(spider_class, root)):
        raise CommandError("the spider's source is not in a folder with scrapy.cfg; run this in its project")
    depth = spider_class.__module__.count(".") + (file.name == "__init__.py")
    package = PurePosixPath(*file.parts[: len(file.parts) - depth])
    return Sources.read(root, package, [context.options.folder.resolve()]), file


def _file_of(component: type, root: Path) -> PurePosixPath | None:
    path = Path(inspect.getfile(component)).resolve()
    return PurePosixPath(path.relative_to(root).as_posix()) if path.is_relative_to(root) else None


def _pipelines(context: Context, root: Path) -> set[PurePosixPath]:
    classes = (load_object(name) for name, on in context.settings.getdict("ITEM_PIPELINES").items() if on is not None)
    return {file for own in classes if (file := _file_of(own, root))}


def _neighbours(context: Context, root: Path) -> dict[str, PurePosixPath]:
    loader = get_spider_loader(context.settings)
    names = (name for name in loader.list() if name != context.given.spider)
    return {name: file for name in names if (file := _file_of(loader.load(name), root))}


def _evidence_of(project: Context, changed_sites: set[str], spider: str) -> Evidence | None:
    """Offline, the known pages stand in for the site, unless it is one that has just changed."""
    context = replace(project)
    context.spider_class(spider)
    if not context.options.store.exists:
        return None
    with context.reading() as db:
        known = [Target(Scope(*own.key), page) for own in profiles.load(db, spider) for page in own.known]
    if context.given.offline:
        known = [own for own in known if own.scope.site not in changed_sites and not own.page.is_supplied]
    saved = {own.page.address.digest: own.old for own in known if context.given.offline}
    return Evidence(known, saved=saved, identity=context.options.identity_field) if known else None


def _safe(spider: str) -> str:
    return re.sub(r"[^\w.-]|^\.", "_", spider)


def _secrets(context: Context, before: Checked, evidence: Evidence) -> Secrets:
    arguments = (own.partition("=") for own in (*context.given.arguments, *context.given.set))
    sent = [*before.secrets, *context.secrets(context.given.spider), *(v for k, _, v in arguments if is_secret_name(k))]
    pages = [*(outcome.page for outcome in before.outcomes if outcome.page), *evidence.saved.values()]
    return secrets_in_evidence([target.page for target in evidence.known], pages, [], sent)


def _briefing(context: Context, judge: Judge, file: PurePosixPath, secrets: Secrets) -> Briefing:
    """The new pages are those that the first check has just downloaded: the stored addresses first."""
    spider, before = judge.spider, judge.before
    outcomes = sorted((own for own in before.outcomes if own.page), key=lambda own: not (own.known or own.failed))
    today = {own.address.digest: own.page for own in outcomes[:_NEW_PAGES] if own.page}
    evidence = judge.evidence if context.given.offline else replace(judge.evidence, saved=judge.evidence.saved | today)
    findings = {"What the check says of the spider as it is": lines_of(report_of(spider, before, secrets))}
    if context.options.store.exists:
        with context.reading() as db:
            reports = [own.report for own in incidents.latest(db, spider, ("open",), _INCIDENTS)]
            repairs = [own for profile in profiles.load(db, spider, False) for own in profile.repairs.items()]
        findings["What the crawls reported"] = [line for report in reports for line in str(report).splitlines()]
        findings["Repairs that stand in for queries, and that the source must do without"] = [
            f"{spell(chain)} is now {own[0].recipe}" for chain, own in repairs
        ]
    check = [sys.executable, "-m", "scrapy", "selfheal", "check", spider, "--offline", f"--evidence={EVIDENCE}"]
    arguments = (own.partition("=") for own in context.given.arguments)
    check += [f"-a{name}={MASK if is_secret_name(name) else secrets.hide(value)}" for name, _, value in arguments]
    check += store_apart(f"{FOLDER}/store")
    shown = without(evidence, secrets, [own.address for own in outcomes])
    package, is_live = str(judge.sources.package), not context.given.offline
    return Briefing(spider, str(file), package, shown, secrets.hide_in(findings), check, is_live, secrets)


def _conclude(context: Context, sources: Sources, attempt: Attempt, branch: Branch | None, secrets: Secrets) -> Result:
    given, diff = context.given, sources.diff(attempt.changes)
    notes = [f"The agent said: {line}" for line in attempt.said]
    notes += [f"Left out, as no part of a fix: {', '.join(attempt.left_out[:20])}"] * bool(attempt.left_out)
    done = {"written": False, "branch": None}
    if attempt.reasons:
        notes += ["The fix is refused, and the project is as it was:", *(f"  {own}" for own in attempt.reasons)]
        notes += [f"The refused change is in {_keep(context, diff, 'REFUSED.diff')}"] if diff else []
    else:
        assert attempt.report
        notes += [*lines_of(attempt.report), "The fix passes. Read it before you merge it."]
        if attempt.unjudged:
            notes.append(f"These spiders run the changed code too, and were not judged: {', '.join(attempt.unjudged)}")
        try:
            if branch:
                body = "A coding agent wrote this change, and `scrapy selfheal check` passed it."
                branch.commit(sources, attempt.changes, f"Fix the spider {given.spider}\n\n{body}\n")
                done["branch"] = branch.name  # type: ignore[assignment]
                notes.append(f"Committed to the branch {branch.name}")
            if given.write:
                sources.apply(attempt.changes)
                done["written"] = True
                notes.append("Written.")
        except FixError as error:
            raise CommandError(f"{error}; the fix, which passed, is in {_keep(context, diff, 'FIX.diff')}") from None
    shown = b"" if attempt.reasons else diff
    if not given.json:
        sys.stdout.buffer.write(shown)
    told = secrets.hide_in({"reasons": attempt.reasons, "check": attempt.report, "notes": notes})
    data = {"result": "refused" if attempt.reasons else "fixed", "diff": shown.decode(errors="replace")}
    lines = [f"# {' '.join(note.splitlines())}" for note in told["notes"]]
    return Result(data | {"rounds": attempt.rounds} | done | told, lines, bool(attempt.reasons))


def _keep(context: Context, diff: bytes, name: str) -> Path:
    make_private(path := context.options.folder / _safe(context.given.spider) / name)
    path.write_bytes(diff)
    return path

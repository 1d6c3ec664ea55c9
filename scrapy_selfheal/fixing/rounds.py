"""This module gives an agent its turns in a copy of the project, and judges what it has changed after each."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from ..healing.checking import reading
from ..healing.checking.evidence import Evidence
from ..healing.checking.fields import FILLS, KINDS
from ..healing.checking.judge import Checked
from ..offline.evidence import write_evidence
from ..offline.processes import CheckReport, check_apart, run_apart
from .brief import FOLDER, Briefing
from .neighbours import users_of
from .refusals import dropped_fields, is_a_test, own_values, recitals, unjudged_edits
from .sources import Changes, FixError, Sources

BRIEF_VARIABLE = "SELFHEAL_BRIEF"
_ROUNDS = 2
_CANNOT_RUN = (126, 127)  # as the shell says of a command
_LAST_LINES = 8
_MOST_NEIGHBOURS = 10


@dataclass
class Attempt:
    """An attempt is how things stand after an agent's turn."""

    rounds: int = 0
    changes: Changes = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)  # files that it changed, and that are no part of a fix
    reasons: list[str] = field(default_factory=list)  # why it is refused
    report: CheckReport | None = None
    unjudged: list[str] = field(default_factory=list)  # other spiders that run the changed code
    said: list[str] = field(default_factory=list)  # the agent's last lines


def store_apart(folder: Path | str) -> list[str]:
    """Returns the options that keep a check away from the real store."""
    return [f"-sSELFHEAL_DIR={folder}", "-sSELFHEAL_DATABASE_URL="]


@dataclass(frozen=True)
class Judge:
    """The judge holds the evidence and the sources in memory, and writes them afresh for each check."""

    spider: str
    sources: Sources
    evidence: Evidence
    before: Checked
    options: Sequence[str]  # of `check`
    seconds: float
    fixtures: PurePosixPath
    pipelines: Collection[PurePosixPath]
    neighbours: Mapping[str, PurePosixPath] = field(default_factory=dict)  # the other spiders, with their files
    evidence_of: Callable[[str], Evidence | None] = lambda _: None  # one of those

    def judge(self, attempt: Attempt, copy: Path) -> None:
        sources, changed = self.sources, self.sources.changes_in(copy)
        tests = [name for name in changed if is_a_test(name, self.fixtures)]
        edited = {name: sources.files[name] for name in tests if name in sources.files}
        changes = {name: own for name, own in changed.items() if name not in tests and sources.is_code(name, own)}
        attempt.changes, attempt.report = changes, None
        attempt.left_out = [str(name) for name in changed if name not in changes and name not in edited]
        attempt.reasons = [f"it edits {name}, which belongs to the tests" for name in edited]
        attempt.reasons += ["it changes no source file"] * (not changes)
        attempt.reasons += unjudged_edits(sources, changes, self.pipelines)
        attempt.reasons += recitals(sources, changes, own_values(self.before.groups))
        sources.write(copy, dict.fromkeys(edited))  # a link may stand there
        sources.write(copy, edited)
        if not attempt.reasons:
            attempt.report = self._check(changes)
            attempt.reasons = self._faults(attempt.report, changes)
        if not attempt.reasons:
            self._try_the_neighbours(attempt)

    def _try_the_neighbours(self, attempt: Attempt) -> None:
        """Only their known pages are run, so none is started. One that fails without the change too is not blamed."""
        options = [own for own in self.options if own != "--crawl" and not own.startswith("-a")] + ["--pages=0"]
        users, attempt.unjudged = users_of(self.sources, attempt.changes, self.neighbours), []
        for at, spider in enumerate(users):
            if at >= _MOST_NEIGHBOURS or not (evidence := self.evidence_of(spider)):
                attempt.unjudged.append(spider)
            elif not (report := self._run(spider, evidence, options, attempt.changes)).get("passed"):
                if self._run(spider, evidence, options, {}).get("passed"):
                    lines = [line for verdict in report.get("verdicts", ()) for line in verdict["details"]]
                    why = next(iter(lines), report.get("error", "too little is seen of it"))
                    attempt.reasons.append(f"it breaks the spider {spider}, which runs the same code: {why}")
                else:
                    attempt.unjudged.append(spider)

    def _check(self, changes: Changes) -> CheckReport:
        return self._run(self.spider, self.evidence, self.options, changes)

    def _run(self, spider: str, evidence: Evidence, options: Sequence[str], changes: Changes) -> CheckReport:
        with tempfile.TemporaryDirectory(prefix="selfheal-judge-") as name:
            folder = Path(name)
            self.sources.copy_to(folder / "project", changes)
            write_evidence(evidence, folder / "evidence.json")
            options = [*options, f"--evidence={folder / 'evidence.json'}", *store_apart(folder / "store")]
            where = {"cwd": folder / "project", "env": environment_for(self.sources, folder / "project")}
            return check_apart(spider, options, self.seconds, **where)

    def _faults(self, report: CheckReport, changes: Changes) -> list[str]:
        """Where a cheat would show, a doubt refuses too."""
        if "error" in report:
            return [f"the spider can't be checked: {report['error']}"]
        known = {name for group in self.before.groups for name in group.fields}
        faults = [*dropped_fields(self.sources, changes, known, self.before.fields, report["fields"])]
        faults *= bool(report["fields"])
        for verdict in report["verdicts"]:
            must_be_sure = verdict["name"] in (reading.NAME, FILLS, KINDS) or report["result"] == "unknown"
            faults += verdict["details"] + verdict["doubts"] * must_be_sure
        return faults or ["too little was seen to tell whether it works"] * (not report["passed"])


def environment_for(sources: Sources, copy: Path) -> dict[str, str]:
    """The copy comes first on the path, or a project that is installed would be run in its place."""
    paths = [str(copy / sources.package.parent), *filter(None, [os.environ.get("PYTHONPATH")])]
    return os.environ | {"PYTHONPATH": os.pathsep.join(paths), "PYTHONDONTWRITEBYTECODE": "1"}


def work(command: str, briefing: Briefing, judge: Judge, tell: Callable[[str], object]) -> Attempt:
    """The agent's turns share one time limit. One that hangs or crashes gets no other."""
    attempt, left = Attempt(), judge.seconds
    with tempfile.TemporaryDirectory(prefix="selfheal-fix-", ignore_cleanup_errors=True) as name:
        copy = Path(name, judge.sources.root.name)
        judge.sources.copy_to(copy, {})
        while attempt.rounds < _ROUNDS and (attempt.reasons or not attempt.rounds):
            attempt.rounds += 1
            tell(f"The agent's turn {attempt.rounds} of at most {_ROUNDS} begins.")
            shutil.rmtree(copy / FOLDER, ignore_errors=True)
            brief, began = briefing.write(copy, attempt.reasons), time.monotonic()
            environment = environment_for(judge.sources, copy) | {BRIEF_VARIABLE: str(brief), "PWD": str(copy)}
            with brief.open("rb") as given:
                ended = run_apart(command, left, cwd=copy, env=environment, stdin=given, stderr=subprocess.STDOUT)
            left -= time.monotonic() - began
            attempt.said = ended.output.strip().splitlines()[-_LAST_LINES:]
            if ended.code in _CANNOT_RUN:
                raise FixError(f"the agent's command can't be run: {' '.join(attempt.said[-1:])}")
            if ended.code != 0:
                late = f"the agent was stopped at the time limit of {judge.seconds:g} s"
                attempt.reasons.append(late if ended.code is None else f"the agent exited with {ended.code}")
                break
            judge.judge(attempt, copy)
    return attempt

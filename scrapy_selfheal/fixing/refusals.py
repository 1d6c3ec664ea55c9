"""This module refuses a change for what it is, however well the spider then runs."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from ..healing.checking.groups import Group
from ..healing.checking.sources import fields_from_the_page
from ..healing.checking.words import Wording, is_an_address, leaves
from ..healing.views import shorten
from .sources import Changes, Sources

_TEST_FILE = re.compile(r"test_.*\.py|.*_tests?\.py|tests?\.py|conftest\.py|pytest\.ini|tox\.ini")
_TEST_FOLDERS = {"test", "tests", "fixtures"}
_UNJUDGED = re.compile(
    r"SELFHEAL|scrapy_selfheal(?! import Find\s*$)|ITEM_PIPELINES|COMMANDS_MODULE"
    r"|SPIDERMON_|\bFEED(?:S|_URI|_EXPORT\w+)\b"
    r"|\b(?:CLOSESPIDER_|HTTPCACHE_|DELTAFETCH_)\w+"
    r"|\b(?:ADDONS|SPIDER_MIDDLEWARES|DEPTH_LIMIT|URLLENGTH_LIMIT|JOBDIR|SCHEDULER|DUPEFILTER_CLASS)\b"
)
_RECITED = 2  # values of one field
_BY_CHANCE = re.compile(r".{,3}|\d{4}|\d{,4}\.0")  # code has its own years, limits and short words


def is_a_test(name: PurePosixPath, fixtures: PurePosixPath) -> bool:
    is_in_a_folder = not _TEST_FOLDERS.isdisjoint(name.parts[:-1]) or name.is_relative_to(fixtures)
    return is_in_a_folder or bool(_TEST_FILE.fullmatch(name.name))


def own_values(groups: Sequence[Group]) -> dict[str, set[str]]:
    """Returns, by field, the values that belong to single items. Labels such as "In stock" may stand in code."""
    values = defaultdict[str, set[str]](set)
    for group in groups:
        for name in fields_from_the_page(group):
            known = [text for item, _ in group.known for own, text in leaves(item) if own == name]
            if len(set(known)) * 2 > len(known):
                today = [text for item, _ in group.found for own, text in leaves(item) if own == name]
                values[name].update(text for text in (*known, *today) if not _BY_CHANCE.fullmatch(text))
    return values


def recitals(sources: Sources, changes: Changes, values: Mapping[str, Collection[str]]) -> Iterator[str]:
    """Yields a reason for each field of which the change spells out values that the source didn't have."""
    before = _Literals({name: sources.files.get(name) for name in changes})
    after = _Literals(changes)
    for name, texts in sorted(values.items()):
        if len(recited := sorted(text for text in texts if text in after and text not in before)) >= _RECITED:
            yield f"it recites {len(recited)} values of {name}, such as {shorten(recited[0], 80)!r}"


class _Literals:
    """These are the constants of Python files, and all that other files hold. A comment may quote the page."""

    def __init__(self, files: Changes) -> None:
        self._text = "\n|\n".join(text for name, content in files.items() for text in _constants(name, content or b""))
        self._wording = Wording(self._text)

    def __contains__(self, value: str) -> bool:
        return value in self._text if is_an_address(value) else self._wording.shows(value)


def _constants(name: PurePosixPath, content: bytes) -> list[str]:
    try:
        nodes = list(ast.walk(ast.parse(content))) if name.suffix == ".py" else None
    except (SyntaxError, ValueError):
        nodes = None
    if nodes is None:
        return [content.decode(errors="replace")]
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    return [str(node.value) for node in nodes if isinstance(node, ast.Constant) and node not in docstrings]


def unjudged_edits(sources: Sources, changes: Changes, pipelines: Collection[PurePosixPath]) -> Iterator[str]:
    """Yields a reason for each edit of what decides how the spider is judged, or of what `check` doesn't run."""
    for name, content in changes.items():
        then, now = (
            set((own or b"").decode(errors="replace").splitlines()) for own in (sources.files.get(name), content)
        )
        code = [line.partition("#")[0] for line in sorted(then ^ now)]
        code += [key for key, _ in sorted(_settings(sources.files.get(name)) ^ _settings(content))]
        if name in pipelines:
            yield f"it edits the pipelines in {name}, which `check` doesn't run"
        elif word := next(filter(None, map(_UNJUDGED.search, code)), None):
            yield f"it edits a line with {word[0]!r} in {name}; how items are judged and delivered must stay as it is"


def _settings(content: bytes | None) -> set[tuple[str, str]]:
    """Returns each name or key that is given a value, with that value, which may go on for many lines."""
    try:
        nodes = list(ast.walk(ast.parse(content or b"")))
    except (SyntaxError, ValueError):
        return set()
    pairs: list[tuple[ast.expr | None, ast.expr | None]] = []
    for node in nodes:
        match node:
            case ast.Assign(targets, value):
                pairs += [(target, value) for target in targets]
            case ast.AnnAssign(target, _, given):
                pairs.append((target, given))
            case ast.Dict(keys, values):
                pairs += zip(keys, values, strict=True)
    return {(ast.unparse(key), ast.dump(value)) for key, value in pairs if key and value}


def dropped_fields(
    sources: Sources, changes: Changes, known: Collection[str], before: Collection[str], after: Collection[str]
) -> Iterator[str]:
    """`before` and `after` are the items' fields. A loader leaves a blank one out, so the source must say too."""
    then = b"\n".join(sources.files.get(name, b"") for name in changes)
    now = b"\n".join(content or b"" for content in changes.values())
    for name in sorted({*known, *before}.difference(after)):
        word = re.compile(rb"\b%s\b" % re.escape(name.encode()))
        if name in before or (word.search(then) and not word.search(now)):
            yield f"it drops the field {name}"

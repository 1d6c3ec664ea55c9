"""This module restates a spider's own query as a recipe, with its class names and ids brought up to date."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping

from cssselect import SelectorError
from parsel.csstranslator import HTMLTranslator

from .query import Query, Step, rows_of
from .recipe import InvalidRecipe, Recipe

_NAME = r"-?[A-Za-z_][\w-]*"
_QUOTED = r"""(?P<quote>["'])(?P<text>.*?)(?P=quote)"""
_CSS_NAME = re.compile(rf"""\[\s*(?P<key>class|id)\s*[~*^$|]?=[^\]]*\]|"[^"]*"|'[^']*'|(?P<name>[.#]{_NAME})""")
_XPATH_NAME = re.compile(rf"""@(?P<key>class|id)\b(?:[\s),=]|' '|" ")*{_QUOTED}""")
_READER = re.compile(
    r"(?P<all>(?:(?:^|\s)\*?::text|//text\(\)))|(?P<own>::text|(?:^|/)text\(\))"
    r"|(?:::attr\(\s*['\"]?|(?:^|/)@)(?P<attribute>[\w:-]+)(?:['\"]?\s*\))?"
)
_WHOLE = re.compile(r"\s*(?:normalize-space|string)\((.*)\)\s*")
_BRANCH_END = re.compile(r"\s*(?:$|[,|])")


def edited(query: Query, names: Mapping[str, str]) -> Recipe | None:
    """Returns None if the query has none of these names, or does something that no recipe can."""
    own = query.chain[len(rows_of(query.chain)) :]

    def rename(old: str) -> str:  # a new name that would need quoting is left out
        return new if re.fullmatch(_NAME, (new := names.get(old, old))[1:], re.ASCII) else old

    steps = [step._replace(expression=_with_names(step, rename)) for step in own]
    if tuple(steps) == own or any(step.is_json or step.arguments for step in steps):
        return None
    selecting, read = _without_reader(steps.pop())
    steps += [selecting] * (selecting.expression not in ("", ".", "*"))
    if not steps or not read:
        return None
    try:
        language, selector = steps[0][:2] if len(steps) == 1 else _joined(steps)
        return Recipe.from_data({"language": language, "selector": selector, "read": read})
    except (InvalidRecipe, SelectorError):
        return None


def names_asked_for(query: Query) -> set[str]:
    """Returns each `.class` and `#id` in the query's own steps."""
    asked = set[str]()

    def note(name: str) -> str:
        asked.add(name)
        return name

    for step in query.chain[len(rows_of(query.chain)) :]:
        _with_names(step, note)
    return asked


def _with_names(step: Step, rename: Callable[[str], str]) -> str:
    def in_a_test(match: re.Match[str]) -> str:
        mark = "." if match["key"] == "class" else "#"
        head, tail = re.split(r"(?<=[='\"])", match[0], maxsplit=1)
        return head + re.sub(_NAME, lambda name: rename(mark + name[0])[1:], tail)

    def in_css(match: re.Match[str]) -> str:
        return in_a_test(match) if match["key"] else rename(match["name"]) if match["name"] else match[0]

    if step.language == "css":
        return _CSS_NAME.sub(in_css, step.expression)
    return _XPATH_NAME.sub(in_a_test, step.expression)


def _without_reader(step: Step) -> tuple[Step, str]:
    """Returns the step that picks the elements, and what is read from them. Its branches must all read the same."""
    if step.language == "xpath" and (whole := _WHOLE.fullmatch(step.expression)):
        inner, read = _without_reader(step._replace(expression=whole[1]))
        return inner, read if read[:1] == "@" else "text"
    reads = set[str]()

    def take(match: re.Match[str]) -> str:
        if not _BRANCH_END.match(match.string, match.end()):
            return match[0]
        reads.add("text-nodes" if match["all"] else "own-nodes" if match["own"] else f"@{match['attribute']}")
        return ""

    expression = _READER.sub(take, step.expression).strip()
    return step._replace(expression=expression), "" if len(reads) > 1 else reads.pop() if reads else "node"


def _joined(steps: list[Step]) -> tuple[str, str]:
    if all(step.language == "css" and "," not in step.expression for step in steps):
        return "css", " ".join(step.expression for step in steps)
    path, *rest = (HTMLTranslator().css_to_xpath(s.expression) if s.language == "css" else s.expression for s in steps)
    for step in rest:
        if "|" in step or step.lstrip().startswith(("/", "(")):
            raise InvalidRecipe("such a step can't follow another in one XPath")
        path = f"({path})/{step}"
    return "xpath", path

"""This module reads what is written in a recipe itself, as against what it finds."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..evidence.task import PageOrRow
from ..queries.nodes import elements_read
from ..queries.places import letters, markup_of
from ..queries.query import Chain
from ..values.amounts import unit_of
from ..values.text import fold, kind_of
from .candidate import Candidate
from .weights import FEW_PAGES
from .wording import words_of

_QUOTED = re.compile(r""""([^"]*)"|'([^']*)'""")
_TEXT_TEST = re.compile(
    r"""(?:normalize-space\(\.?\)|text\(\)|:contains\(|[\[(]\.)\s*[=,]?\s*(?:"([^"]*)"|'([^']*)')"""
)
_ALTERNATIVES = re.compile(r"[,|]| or ")
_FUNCTION_COMMAS = re.compile(r"(?:contains|starts[-_]with|concat|translate|substring[\w-]*)\(([^,]*,)+?(?=[^,]*\))")
_EXCEPTION = re.compile(r":not\([^()]*\)|\[not\((?:[^()]|\([^()]*\))*\)\]")
_SHORTEST_RECITAL = 3


def holds_content(candidate: Candidate) -> bool:
    """Returns whether it names a known value, or leans on text that no two pages show to be the template's."""
    task, recipe = candidate.task, candidate.recipe
    quoted = [double or single for double, single in _QUOTED.findall(recipe.selector)]
    added = [text for name, *arguments in recipe.transforms if name == "wrap" for text in arguments]
    known = {fold(value) for example in task.examples for value in example.known if not task.query.is_rows}
    known |= {fold(o.known[0]) for e in candidate.sample for o in e.others if o.known and len(task.broken) < FEW_PAGES}
    varies = len({tuple(example.known) for example in task.broken}) > 1 or len(task.broken) == 1
    if varies and any(len(fold(text)) >= _SHORTEST_RECITAL and fold(text) in known for text in (*quoted, *added)):
        return True
    cuts = [text for name, *arguments in recipe.transforms if name == "between" for text in arguments if fold(text)]
    texts = cuts + [double or single for double, single in _TEXT_TEST.findall(recipe.selector)]
    texts = [text for text in texts if not any(text in step.expression for step in task.query.chain) or text in cuts]
    if any(fold(text) != letters(text) for text in texts) or (cuts and _cuts_off_content(candidate)):
        return True
    own = words_of(*task.query.fields, *(step.expression for step in task.query.chain))
    labels = (text for text in texts if letters(text) != letters(task.past.label) and not text.rstrip().endswith(":"))
    is_doubtful = not task.links and any(not words_of(text) <= own for text in labels)
    return is_doubtful and len(candidate.agreeing) + sum(map(bool, candidate.held)) < 2


def _cuts_off_content(candidate: Candidate) -> bool:
    """Returns whether a cut's words end a part of the text that differs by page, as a month ends a date."""
    opening, closing = next(arguments for name, *arguments in candidate.recipe.transforms if name == "between")
    texts = ["".join(place.itertext()) for e in candidate.agreeing for place in candidate.places(e)]
    before = {
        fold(text.partition(opening)[0]) for text in texts if fold(opening) and not opening.rstrip().endswith(":")
    }
    after = {fold(text.rpartition(closing)[2]) for text in texts if fold(closing)}
    return any(len(parts) > 1 or any(part != letters(part) for part in parts) for parts in (before, after))


def adds_part_of_the_value(candidate: Candidate) -> bool:
    known = candidate.agreeing[0].known[0]
    for prefix, suffix in (arguments for name, *arguments in candidate.recipe.transforms if name == "wrap"):
        is_url = kind_of(known) == "url"
        is_a_label = not suffix and (prefix.rstrip().endswith(":") or len(prefix) <= 3)
        is_a_unit = not unit_of(known.removeprefix(prefix).removesuffix(suffix))
        if any(map(str.isdigit, suffix if is_url else prefix + suffix)) or not (is_url or is_a_label or is_a_unit):
            return True
    return False


def has_an_unproved_branch(candidate: Candidate) -> bool:
    """A page could talk a model into adding a branch that matters only where nothing is known."""
    recipe, task = candidate.recipe, candidate.task
    branches = len(_ALTERNATIVES.findall(_FUNCTION_COMMAS.sub("(", _QUOTED.sub("", recipe.selector)))) + 1
    if branches == 1 or recipe.language == "jmespath":
        return branches > 1

    def sorts(spots: Sequence[PageOrRow]) -> set[str]:
        return {markup_of(element) for spot in spots for element in spot.select(recipe)}

    proved = sorts(task.broken)
    return len(proved) < branches or not sorts([spot for spot in task.held if not spot.current]) <= proved


def forgets_an_exception(candidate: Candidate, steps: Chain) -> bool:
    """Returns whether the old query has a `not` that the recipe lacks, and that left nothing out on any known page."""
    plain = tuple(step._replace(expression=_EXCEPTION.sub("", step.expression)) for step in steps)
    if plain == steps or _EXCEPTION.search(candidate.recipe.selector) or not all(step.expression for step in plain):
        return False
    olds = [example.before for example in candidate.agreeing if example.before]
    return bool(olds) and all(
        elements_read(plain, old.scope, xml := old.document.format == "xml") == elements_read(steps, old.scope, xml)
        for old in olds
    )

"""Judges a recipe from a model or a person. Unlike the search's, it can be anything, so it gets more checks."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..evidence.context import label_of, names_of, words_in
from ..evidence.task import Proposal, Spot, Task
from ..queries.page import is_element
from ..queries.recipe import Recipe
from ..queries.repair import Repair
from ..queries.values import fold
from .choice import Decision, judge, part_ways, repair_from
from .values import check_form
from .verdicts import Proof, Rejected

_QUOTED = re.compile(r""""([^"]*)"|'([^']*)'""")
_ALTERNATIVES = re.compile(r"[,|]| or ")
_SHORTEST_RECITAL = 3


def decide_on_offer(task: Task, recipe: Recipe, witnesses: Sequence[Proof]) -> Decision:
    """`witnesses` are the search's best proofs. Raises Rejected."""
    _check_for_recital(task, recipe)
    proof = judge(task, Proposal(recipe, named=_is_named(task, recipe)))
    asked = [found for spot, found in zip(task.held, proof.held, strict=False) if not spot.current]
    if len(asked) >= 3 and not any(asked) and task.baseline.rate > 0.9:
        raise Rejected("it finds nothing on the held pages")
    if any(part_ways(proof, witness) for witness in witnesses):
        raise Rejected("on a held page, another recipe that fits the known values as well gives another value")
    _check_each_alternative_is_proved(task, recipe)
    return Decision(repair_from(task, recipe), proof.evidence)


def as_suggestion(task: Task, recipe: Recipe) -> Repair:
    """For a field with no known value to prove anything by. Raises Rejected unless its values are plausible."""
    check_form(task, recipe)
    spots: list[Spot] = [*task.broken, *(spot for spot in task.held if not spot.current)]
    given = [found for spot in spots if (found := task.values(recipe, spot))]
    if not given or len(given) * 2 < len(spots) * task.baseline.rate:
        raise Rejected("it finds nothing on most pages")
    if not task.query.is_rows:
        if not all(task.baseline.resembles(found[0]) for found in given):
            raise Rejected("what it finds is unlike the field's values")
        if task.single and any(len(set(found)) > 1 for found in given):
            raise Rejected("it finds several values where the field has one")
        if len(given) > 2 and len({tuple(found) for found in given}) == 1:
            raise Rejected("it finds the same text on every page")
    return repair_from(task, recipe)


def _check_for_recital(task: Task, recipe: Recipe) -> None:
    literals = [fold(double or single) for double, single in _QUOTED.findall(recipe.selector)]
    literals += [fold(argument) for name, *arguments in recipe.transforms if name == "wrap" for argument in arguments]
    known = {fold(value) for example in task.examples for row in (example.known, *example.rows) for value in row}
    varies = len({tuple(example.known) for example in task.broken}) > 1 or len(task.broken) == 1
    if varies and not task.query.is_rows and any(len(text) >= _SHORTEST_RECITAL and text in known for text in literals):
        raise Rejected("it recites a known value, so it would not carry over to other pages")


def _is_named(task: Task, recipe: Recipe) -> bool:
    """Asks the page, as a selector's own words cost its writer nothing."""
    if recipe.language == "jmespath":
        return not _ALTERNATIVES.search(recipe.selector) and bool(words_in(recipe.selector) & task.hints)
    for example in task.broken:
        for element in recipe.select(example.scope, example.document)[:1]:
            label = label_of(element, example.scope)
            return bool(words_in(*names_of(element), label.text if label else "") & task.hints)
    return False


def _check_each_alternative_is_proved(task: Task, recipe: Recipe) -> None:
    """Or a page could talk a model into adding a branch that only matters where nothing is known."""
    if not _ALTERNATIVES.search(_without_arguments(recipe.selector)):
        return
    if recipe.language == "jmespath":
        raise Rejected("a path with alternatives can't be proved branch by branch")

    def kinds(spots: Sequence[Spot]) -> set[tuple[str, ...]]:
        found = (node for spot in spots for node in recipe.select(spot.scope, spot.document) if is_element(node))
        return {(element.tag, *names_of(element)[:1]) for element in found}

    branches = len(_ALTERNATIVES.findall(_without_arguments(recipe.selector))) + 1
    proved = kinds(task.broken)
    if len(proved) < branches or not kinds([spot for spot in task.held if not spot.current]) <= proved:
        raise Rejected("one of its alternatives reads an element that no known page proves")


def _without_arguments(selector: str) -> str:
    """Takes out the commas that only divide a function's arguments."""
    text = _QUOTED.sub("", selector)
    return re.sub(r"(?:contains|starts[-_]with|concat|translate|substring[\w-]*)\(([^,]*,)+?(?=[^,]*\))", "(", text)

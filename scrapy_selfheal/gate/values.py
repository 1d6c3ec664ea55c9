"""Judges a recipe for a query that gives values."""

from __future__ import annotations

from collections.abc import Sequence

from ..evidence.agreement import EDITED, RESPELLED, agreement, bits
from ..evidence.context import in_a_card
from ..evidence.task import Example, Proposal, Spot, Task
from ..queries.amounts import unit_of
from ..queries.former import has_a_lower_price_beside, is_struck
from ..queries.page import is_element
from ..queries.query import Read, Step
from ..queries.recipe import Recipe
from ..queries.repair import alike
from ..queries.values import fold, kind_of, shape_of
from .verdicts import Proof, Rejected

_ENOUGH_BITS = 12
_ENOUGH_BITS_IF_CONSTANT = 30  # the same value on every page may be part of the site's frame
_BITS_OF_A_NAME = 20
_EDITED_PENALTY = 0.7  # what looks like an edit may be a caption that the recipe takes in too


def judge_values(task: Task, proposal: Proposal) -> Proof:
    recipe = proposal.recipe
    check_form(task, recipe)
    agreeing, moved = _check_examples(task, recipe)
    _check_surroundings(task, recipe, list(agreeing))
    _check_positions(task, recipe, list(agreeing))
    held = [task.values(recipe, spot) if _acts(task, spot) else [] for spot in task.held]
    _check_strength(task, proposal, list(agreeing), moved, held)
    for spot in task.healthy:
        if _acts(task, spot) and (found := _found(task, recipe, spot)) and found != spot.current:
            raise Rejected("it changes a page that was healthy", 4)
    penalty = 10 * (1 - sum(agreeing.values()) / len(agreeing)) + 2 * moved / (moved + len(agreeing))
    penalty += _EDITED_PENALTY * (min(agreeing.values()) < RESPELLED)
    evidence = f"{len(agreeing)} of {len(agreeing) + moved} known values agree"
    if empty := sum(not example.known for example in task.examples):
        evidence += f", {empty} known blanks stay blank"
    leans_on_text = "normalize-space" in recipe.selector or any(name == "between" for name, *_ in recipe.transforms)
    if leans_on_text and len(agreeing) == 1 and len(held) > 1 and not any(held) and not proposal.named:
        raise Rejected("it leans on one page's text, and finds nothing on any other", 3)
    penalty += _check_held(task, held)
    return Proof(proposal, penalty, evidence, [found[:1] for found in held] if task.single else held)


def _acts(task: Task, spot: Spot) -> bool:
    return task.overrides or not spot.current


def _found(task: Task, recipe: Recipe, spot: Spot) -> list[str]:
    found = task.values(recipe, spot)
    return found[:1] if task.single and len(set(map(fold, found))) == 1 else found


def check_form(task: Task, recipe: Recipe) -> None:
    if task.query.elements and (recipe.read != "node" or recipe.language == "jmespath"):
        raise Rejected("the old query gave elements, so the recipe must select elements and read `node`")
    if recipe.read == "node" and not task.query.elements and recipe.language != "jmespath":
        raise Rejected("the old query gave text, so the recipe can't read `node`")
    if recipe.struck and not task.past.struck:
        raise Rejected("it takes struck-through text, which the old query did not")
    query = task.query
    counts_on_blanks = query.use == "processed" and not query.first_only and any(e.blanks for e in task.examples)
    if counts_on_blanks and (Read.INDEXED in query.reads or recipe.read != "text-nodes"):
        raise Rejected("the old query also gave blank strings, and the spider may count on their positions")


def _check_examples(task: Task, recipe: Recipe) -> tuple[dict[Example, float], int]:
    """The examples that agree, and the number whose value has changed on the site."""
    agreeing, moved, padded = {}, 0, 0
    for example in sorted(task.examples, key=lambda example: example not in task.broken):
        if not _acts(task, example):
            continue
        found = _found(task, recipe, example)
        if not example.known:
            if found and found != example.current:
                raise Rejected("it finds a value on a known page that has none", 1)
        elif score := _agreement(task, example, found):
            if example.known != example.current:
                agreeing[example] = score
                padded += len(found) > len(example.known) and set(example.known) <= set(found)
        elif example.known == example.current:
            if found:
                raise Rejected("it changes a known value that the old query still gives", 1)
        elif _is_still_there(task, example) or (task.single and len(found) > 1):
            raise Rejected("it gives another value than a known one" if found else "it misses a known value", 1)
        else:
            moved += 1
    if not agreeing:
        raise Rejected("it gives none of the known values")
    if padded == len(agreeing) > 1:
        raise Rejected("it gives more values than the known lists have", 1)
    return agreeing, moved


def _agreement(task: Task, example: Example, found: list[str]) -> float:
    known = example.known
    score = agreement(found, known, task.query)
    if 0 < score < RESPELLED and len(known) == 1 and example.shows(known[0]):
        return 0  # the value was not edited, so this is another text
    if score == 1 or len(known) == 1 or not found or task.query.use == "joined":
        return score
    if fold(found[0]) == f"1{fold(known[0])}":
        return 0  # no edit: the recipe takes in the list's numbering too
    text = fold("".join(found))
    missing = [value for value in known if fold(value) not in text]
    if len(found) < len(known) and any(example.shows(value) for value in missing):
        return 0
    return score or (EDITED - 0.05 if _has_churned(task, example, found) else 0)


def _has_churned(task: Task, example: Example, found: list[str]) -> bool:
    """Whether this is the known list after some entries left the page and others came."""
    known = example.known
    kept = set(known) & set(found)
    gone = set(known) - kept
    if len(kept) < max(3, len(known) / 5) or abs(len(found) - len(known)) > len(known) / 4:
        return False
    if task.query.use == "processed" and {shape_of(value) for value in found} != {shape_of(value) for value in known}:
        return False
    return Read.INDEXED not in task.query.reads and not any(example.shows(value) for value in gone)


def _is_still_there(task: Task, example: Example) -> bool:
    values = example.known[:10]
    return sum(example.shows(value, in_cards=not task.single) for value in values) * 2 > len(values)


def _check_surroundings(task: Task, recipe: Recipe, agreeing: list[Example]) -> None:
    if not task.single or recipe.language == "jmespath":
        return
    for spot in task.held if task.is_a_price and task.overrides else ():
        if spot.current and any(map(has_a_lower_price_beside, spot.select(recipe)[:1])):
            raise Rejected("on a held page it reads a price that stands beside a lower one", 5)
    for example in agreeing[:5]:
        element = example.select(recipe)[0]
        if not is_element(element):
            continue
        if is_struck(element) and not task.past.struck:
            raise Rejected("the known value is now struck through", 2)
        if not task.past.in_a_card and in_a_card(element, example.scope):
            raise Rejected("it reads one of several cards, which are about other things", 2)
        if not task.past.beside_a_lower_price and has_a_lower_price_beside(element):
            raise Rejected("the known price now stands beside a lower one, so it may be a former price", 2)


def _check_positions(task: Task, recipe: Recipe, agreeing: list[Example]) -> None:
    """Where a page lacks an element, its position goes to the next."""
    if recipe.language == "jmespath" or not Step(recipe.language, recipe.selector).counts_positions:
        return

    def classes(spots: Sequence[Spot]) -> set[str]:
        return {element.get("class", "") for spot in spots for element in spot.select(recipe)[:1]}

    if not classes([spot for spot in task.held if _acts(task, spot)]) <= classes(agreeing):
        raise Rejected("it picks by position, and on a held page another sort of element stands there", 5)


def _check_strength(task: Task, proposal: Proposal, agreeing: list[Example], moved: int, held: list[list[str]]) -> None:
    values = [value for example in agreeing for value in example.known]
    for name, *arguments in proposal.recipe.transforms:
        if name == "wrap":  # what a recipe adds, it has not found
            values = [value.removeprefix(arguments[0]).removesuffix(arguments[1]) for value in values]
            is_url = kind_of(agreeing[0].known[0]) == "url"
            has_digits = any(map(str.isdigit, "".join(arguments[is_url:])))
            if has_digits or not (is_url or _is_a_label_or_unit(arguments[0], arguments[1], values[0])):
                raise Rejected("it adds text that is part of the value", 3)
    is_constant = len(set(values)) == 1 and (
        len(agreeing) > 1 or (not proposal.named and any(alike(values[:1], found[:1]) for found in held))
    )
    needed = _ENOUGH_BITS_IF_CONSTANT if is_constant else _ENOUGH_BITS
    needed += _ENOUGH_BITS * max(0, moved + 1 - len(agreeing))
    if bits(values) + _BITS_OF_A_NAME * proposal.named < needed or (moved > 1 and len(agreeing) < 2):
        raise Rejected("so few, short or alike values could agree by chance", 3)


def _is_a_label_or_unit(prefix: str, suffix: str, found: str) -> bool:
    is_label = not suffix and (prefix.rstrip().endswith(":") or len(prefix) <= 3)
    return is_label or not unit_of(found)


def _check_held(task: Task, held: list[list[str]]) -> float:
    """Rejects a recipe whose values on the held pages are mostly odd; otherwise gives a penalty."""
    baseline = task.baseline
    asked = [found for spot, found in zip(task.held, held, strict=True) if _acts(task, spot)]
    given = [found for found in asked if found]
    if not asked:
        return 0
    if sum(not task.expected.allows(task.query, found) for found in given) * 2 > len(given):
        raise Rejected("on the held pages its values fail the field's schema", 5)
    unclear = sum(task.single and len(set(map(fold, found))) > 1 for found in given)
    wrong_kind = sum(baseline.kind not in (None, kind_of(found[0])) for found in given)
    if (unclear + wrong_kind) * 2 > len(given):
        raise Rejected("on the held pages it gives several values, or values of another kind", 5)
    odd = sum(not baseline.resembles(found[0]) for found in given if task.single or baseline.is_rigid)
    blank = (len(asked) - len(given)) * baseline.rate**2
    repeats = len(given) > 2 and all(alike(given[0], found) for found in given)
    is_stuck = repeats and len({tuple(example.known) for example in task.broken}) > 1
    return 5 * (blank + odd / 2) / len(asked) + 3 * bool(unclear + wrong_kind) + 1 * bool(blank > 0.9) + 3 * is_stuck

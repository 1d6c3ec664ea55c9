"""Tells whether a recipe answers a change of the template, or only a change of the content."""

from __future__ import annotations

from ..evidence.index import leaves_of
from ..evidence.task import Example, Spot
from ..evidence.templates import is_familiar
from ..queries.embedded import embedded_data
from ..queries.page import Document, Element, is_element
from ..queries.places import letters, markup_of, role_of
from . import weights
from .candidate import Candidate, most


def shows_a_new_template(candidate: Candidate) -> bool:
    task = candidate.task
    if not candidate.sample:  # a person vouches for the values, and the query never gave them
        return True
    if task.overrides:
        return most(lambda example: _is_misread(candidate, example), candidate.sample)
    return task.is_redesigned or most(lambda example: _is_a_new_place(candidate, example), candidate.sample)


def is_a_copy(candidate: Candidate, example: Example) -> bool:
    """Returns whether its place held the value on the healthy page too, beside the place that the query read."""
    recipe, before = candidate.recipe, example.before
    if before is None:
        return False
    if not (places := candidate.places(example)):
        return bool(candidate.found(before))
    place = places[0]
    is_read_as_before = recipe.read[0] != "@" or recipe.read[1:] in candidate.query.chain[-1].expression
    own = {e for old in before.places[:1] if is_read_as_before for e in (*old.iter(), *old.iterancestors())}
    value, label = recipe.extract([place], example.document), role_of(place, example.scope).label

    def is_drawn_alike(other: Element) -> bool:
        is_hidden = recipe.read[0] == "@" and other.get(recipe.read[1:]) == place.get(recipe.read[1:])
        return markup_of(other) == markup_of(place) or is_hidden

    others = (other for other in before.scope.iter(place.tag) if other not in own and is_drawn_alike(other))
    return recipe.read != "node" and any(
        recipe.extract([other], before.document) == value and role_of(other, before.scope).label == label
        for other in others
    )


def _is_a_new_place(candidate: Candidate, example: Example) -> bool:
    before, places = example.before, candidate.places(example)
    assert before
    if not places:
        return not is_a_copy(candidate, example) and not _key_paths(example.document) <= _key_paths(before.document)
    if is_a_copy(candidate, example):
        return False
    label = role_of(places[0], example.scope).label
    is_relabelled = label != before.role.label and not any(label in text for text in _texts_of(before))
    has_moved_with_its_label = bool(label) and label == before.role.label and not candidate.task.intact
    return is_relabelled or has_moved_with_its_label or not _is_familiar(candidate, places)


def _is_misread(candidate: Candidate, example: Example) -> bool:
    """Returns whether the query, which still finds something, is shown to find the wrong thing."""
    task, before, places = candidate.task, example.before, candidate.places(example)
    assert before
    is_clear = task.is_redesigned or (not task.intact and len(candidate.agreeing) >= weights.FEW_PAGES)
    if set(example.known) <= set(example.current):  # a list may simply have grown
        return example.has_slipped and is_clear
    if task.is_redesigned:
        return True
    if example.has_slipped:
        is_one_of_several = task.query.first_only and task.baseline.most > 1
        return is_clear or (not is_one_of_several and not _is_familiar(candidate, example.places))
    if not places:
        return bool(candidate.recipe.transforms) or _is_a_new_place(candidate, example)
    is_in_place = any(_are_nested(places[0], read) for read in example.places[:1])
    if is_in_place and len(example.known) == 1 and not is_a_copy(candidate, example):
        return bool(candidate.recipe.transforms) or not _is_familiar(candidate, places)  # it is spelled anew
    return _is_a_new_place(candidate, example)


def _is_familiar(candidate: Candidate, places: list[Element]) -> bool:
    pages = dict.fromkeys(spot.document for spot in candidate.task.earlier)
    return all(is_familiar(place, pages) for place in (places[0], places[-1]))


def _are_nested(one: Element, other: Element) -> bool:
    return one is other or one in other.iterancestors() or other in one.iterancestors()


def _texts_of(spot: Spot) -> list[str]:
    return [letters(text) for text, _ in spot.index.texts]


def _key_paths(document: Document) -> set[tuple[str, ...]]:
    if "key paths" not in document.cache:
        data = embedded_data(document) if is_element(document.root) else document.root
        document.cache["key paths"] = {tuple(k for k in path if isinstance(k, str)) for path, _ in leaves_of(data)}
    paths: set[tuple[str, ...]] = document.cache["key paths"]
    return paths

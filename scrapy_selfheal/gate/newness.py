"""This module tells whether a recipe answers a change of the template, or only a change of the content."""

from __future__ import annotations

import re

from ..evidence.task import Example, PageOrRow
from ..evidence.templates import is_familiar
from ..queries.embedded import embedded_source
from ..queries.page import Element, Node
from ..queries.places import caption_of, letters, markup_of, role_of
from ..values.text import kind_of, shape_of
from . import weights
from .candidate import Candidate, most

_KEY = re.compile(r'"([^"]*)"|([A-Za-z_]\w*)')


def shows_a_new_template(candidate: Candidate) -> bool:
    task = candidate.task
    if not candidate.sample:  # a person vouches for the values, and the query never gave them
        return True
    if task.overrides:
        return most(lambda example: _is_misread(candidate, example), candidate.sample)
    if candidate.leads_on_from_each_page:
        return True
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
    if is_a_copy(candidate, example):
        return False
    if not places:  # in JSON, a key that was there before is no news, even if it was empty
        old = embedded_source(before.document, source) if (source := candidate.recipe.source) else before.scope
        return not _has_the_path(old, [quoted or bare for quoted, bare in _KEY.findall(candidate.recipe.selector)])
    caption, old_caption = (
        letters(caption_of(p[0], s.scope)) if p else "" for p, s in ((places, example), (before.places, before))
    )
    is_relabelled = caption != old_caption and not any(caption in text for text in _texts_of(before))
    has_moved_with_its_caption = bool(caption) and caption == old_caption and not candidate.task.intact
    return is_relabelled or has_moved_with_its_caption or not _is_familiar(candidate, places)


def _is_misread(candidate: Candidate, example: Example) -> bool:
    """Returns whether the query, which still finds something, is shown to find the wrong thing."""
    task, known, current = candidate.task, example.known, example.current
    is_everywhere = not task.intact and len(candidate.agreeing) >= weights.FEW_PAGES
    is_clear = is_everywhere or task.is_redesigned
    if set(known) <= set(current):  # a list may simply have grown
        return example.has_slipped and is_clear
    if example.has_slipped:
        is_one_of_several = task.query.first_only and task.baseline.most > 1
        return is_clear or (not is_one_of_several and not _is_familiar(candidate, example.places))
    if _is_respelled_in_place(candidate, example):  # a price may also rise a hundredfold, but not every price
        return is_everywhere or shape_of(known[0]) != shape_of(current[0])
    is_of_the_same_sort = bool(current) and kind_of(known[0]) == kind_of(current[0]) == "number"
    is_cut_short = set(current) < set(known)
    is_plainly_odd = bool(current) and shape_of(current[0]) == "placeholder"
    may_be_wrong = is_cut_short or is_plainly_odd or (is_clear and len(known) == 1 and not is_of_the_same_sort)
    return (task.is_redesigned and not is_of_the_same_sort) or (may_be_wrong and _is_a_new_place(candidate, example))


def _is_respelled_in_place(candidate: Candidate, example: Example) -> bool:
    places, recipe = candidate.places(example), candidate.recipe
    if len(example.known) != 1 or not example.current or (places and is_a_copy(candidate, example)):
        return False
    if not places:
        return bool(recipe.transforms) and not recipe.source
    is_within = any(read is places[0] or read in places[0].iterancestors() for read in example.places[:1])
    return is_within and (bool(recipe.transforms) or not _is_familiar(candidate, places))


def _is_familiar(candidate: Candidate, places: list[Element]) -> bool:
    pages = dict.fromkeys(spot.document for spot in candidate.task.earlier)
    return all(is_familiar(place, pages) for place in (places[0], places[-1]))


def _texts_of(spot: PageOrRow) -> list[str]:
    return [letters(text) for text, _ in spot.index.texts]


def _has_the_path(data: Node, keys: list[str]) -> bool:
    if isinstance(data, list) and keys:
        return any(_has_the_path(member, keys) for member in data[: weights.SAMPLE])
    return not keys or (isinstance(data, dict) and keys[0] in data and _has_the_path(data[keys[0]], keys[1:]))

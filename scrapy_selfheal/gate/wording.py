"""Compares the words beside a recipe's place with those that stood beside the field before."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable

from ..evidence.context import names_of
from ..evidence.task import Example, Spot
from ..queries.page import Element, text_of
from ..queries.places import caption_of, in_a_card, letters
from ..queries.values import MONEY
from . import weights
from .candidate import Candidate

_WORD = re.compile(r"[A-Z]?[a-z]+(?![^\W\d_A-Z])|[^\W\d_]+")
_APOSTROPHE = re.compile(r"(?<=\w)['’](?=\w)")
_MOST_MEMBERS = 20

Words = frozenset[str]


def words_of(*texts: str) -> Words:
    found = (word.casefold() for text in texts for word in _WORD.findall(_APOSTROPHE.sub("", MONEY.sub(" ", text))))
    return frozenset(word.removesuffix("s") for word in found if len(word) > 1 or not word.isascii())


def has_other_words(candidate: Candidate) -> bool:
    """Returns whether the same new words stand by its place on most pages. Words that differ by page are content."""
    task, sample = candidate.task, candidate.sample
    if task.is_redesigned and not task.is_short:  # all wording may be new, and no other field has so long a value
        return False
    return bool(_recurring([_new_words(candidate, example) for example in sample]))


def _new_words(candidate: Candidate, example: Example) -> set[str]:
    task, before, places = candidate.task, example.before, candidate.places(example)
    assert before
    query, old = task.query, before.places[:1]
    usual = words_of(*query.fields, *(step.expression for step in query.chain), *example.known)
    usual |= words_of(
        *(text for e in old for text in (caption_of(e, before.scope), text_of(e)[:500], *names_of(e))),
        *(value for other in example.others for value in other.known[:1] if other.known == other.current),
    )
    is_plainly_new = task.is_redesigned or (task.overrides and example.has_slipped)
    captions = [caption_of(place, example.scope, only_labels=not is_plainly_new) for place in places[:1]]
    if is_plainly_new:  # so words farther off say nothing about the value
        values = {letters(other.known[0]) for other in example.others if other.known}
        texts = [text for text in (*captions, *_left_out(candidate, example)) if letters(text) not in values]
        return {word for text in texts for word in words_of(text) - usual}
    new = {word for text in captions for word in words_of(text) - usual}
    if not task.intact and any(
        words_of(text) & words_of(*query.fields) and not _had(before, text) for text in captions
    ):
        return new  # the template has begun to label it, by the field's own name
    usual |= words_of(*(text for text, _ in _around(before, before.places)))
    texts = _left_out(candidate, example) + _texts_outside(candidate, example, places)
    new |= {word for text in texts if not _had(before, text) for word in words_of(text) - usual}
    if task.intact:  # some pages are in one state and some in another, which new words anywhere may announce
        now = words_of(*(text for text, _ in example.index.texts))
        new |= words_of(*_outside_cards(_around(before, before.places), before)) - now
        for other in task.intact[: weights.SAMPLE]:
            was = words_of(*(text for text, _ in other.before.index.texts)) if other.before else frozenset()
            new -= was ^ words_of(*(text for text, _ in other.index.texts))
    return new


def _left_out(candidate: Candidate, example: Example) -> list[str]:
    """Returns the texts that most of its elements show besides the value, such as a button's."""
    recipe, places = candidate.recipe, candidate.places(example)
    if candidate.query.is_rows and places:
        places = [places[at] for at in candidate.matches(example).values()]
    elif respellings := [transform for transform in recipe.transforms if transform[0] in ("date", "number")]:
        return [unit for name, unit, *_ in respellings if name == "number"]
    elif _is_an_address(candidate):
        return []
    shown = [{*place.itertext()} for place in places[:_MOST_MEMBERS] if place.tag != "time"]
    is_whole = recipe.read in ("text", "text-nodes") and not recipe.transforms
    return [] if is_whole else list(_recurring(shown))


def _texts_outside(candidate: Candidate, example: Example, places: list[Element]) -> list[str]:
    texts = example.index.texts if candidate.task.intact else _around(example, places)
    own = {inner for place in places for inner in place.iter()}
    is_a_link = _is_an_address(candidate)  # a link is proved by where it leads, whatever it says
    texts = [(text, owner) for text, owner in texts if owner not in own and not (is_a_link and owner.tag == "a")]
    assert example.before
    return _outside_cards([(text, owner) for text, owner in texts if not _had(example.before, text)], example)


def _is_an_address(candidate: Candidate) -> bool:
    task = candidate.task
    return (task.links or task.baseline.kind == "url") and not task.feeds_a_flag and not task.query.is_rows


def _around(spot: Spot, places: list[Element]) -> list[tuple[str, Element]]:
    return [text for place in (*places[:1], *places[1:][-1:]) for text in spot.index.texts_around(place, weights.NEAR)]


def _outside_cards(texts: list[tuple[str, Element]], spot: Spot) -> list[str]:
    return [text for text, owner in texts if not in_a_card(owner, spot.scope)]


def _had(before: Spot, text: str) -> bool:
    """Returns whether the healthy page said this, of its own subject and not in another thing's card."""
    if (key := ("texts by letters", id(before.scope))) not in before.document.cache:
        owners = before.document.cache[key] = dict[str, list[Element]]()
        for shown, owner in before.index.texts:
            owners.setdefault(letters(shown), []).append(owner)
    found = before.document.cache[key].get(letters(text), ())
    return not letters(text) or any(not in_a_card(owner, before.scope) for owner in found[: weights.SAMPLE])


def _recurring(groups: Iterable[set[str]]) -> set[str]:
    groups = list(groups)
    return {text for text, count in Counter(t for group in groups for t in group).items() if count * 2 > len(groups)}

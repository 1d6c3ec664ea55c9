"""This module compares the words beside a recipe's place with those that stood beside the field before."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from ..evidence.context import names_of, stem_of, words_in
from ..evidence.index import leaves_of
from ..evidence.task import Example, PageOrRow
from ..queries.page import Element, is_element, text_of
from ..queries.places import caption_of, in_a_card, letters, note_after
from ..values.amounts import currency_of
from ..values.dates import mentions, readings
from ..values.text import MONEY, NUMBER, fold, kind_of, tidy
from . import weights
from .candidate import Candidate

_WORD = re.compile(r"[A-Z]?[a-z]+(?![^\W\d_A-Z])|[^\W\d_]+")
_APOSTROPHE = re.compile(r"(?<=\w)['’](?=\w)")
_MOST_MEMBERS = 20
_JOINING = 2  # letters of a word such as "by" or "on", which a redesign adds freely

Words = frozenset[str]
Texts = list[tuple[str, Element]]

_LINE = 120  # characters
_OTHER_EVENT = re.compile(
    r"updat|modif|revis|edited|expir|clos(?:es|ing)|until|deadline|aktualis|geändert|mise? à jour|a[ct]+ualiza|aggiorn"
    r"|bijgewerkt|обновл|оновл|更新",
    re.IGNORECASE,
)


def words_of(*texts: str) -> Words:
    found = (fold(word) for text in texts for word in _WORD.findall(_APOSTROPHE.sub("", MONEY.sub(" ", text))))
    return frozenset(stem_of(word) for word in found if len(word) > 1 or not word.isascii())


def has_other_words(candidate: Candidate) -> bool:
    """Returns whether the same new words stand by its place on most pages. Words that differ by page are content."""
    task = candidate.task
    if task.is_redesigned and not task.is_short and not task.feeds_a_flag:  # no other field has so long a value
        return False
    if candidate.leads_on_from_each_page or _is_plainly_the_field(candidate):
        return False
    new = [_new_words(candidate, example) for example in candidate.sample]
    # Each page may be in a state of its own, or say the same thing in another language.
    may_be_states = (task.intact or len(new) < weights.FEW_PAGES) and not task.is_redesigned and new and all(new)
    return bool(may_be_states or _recurring(new))


def tells_pages_apart(candidate: Candidate) -> bool:
    """Returns whether it gives several names or dates exactly. Two amounts are often equal on every known page."""
    task, values = candidate.task, {example.known[0] for example in candidate.agreeing}
    is_exact = all(candidate.score(example) == 1 for example in candidate.broken)
    are_words = not task.baseline.is_money and all(
        readings(value) or value == NUMBER.sub("", value) for value in values
    )
    return (
        is_exact
        and are_words
        and not task.is_circular
        and len(values) >= weights.FEW_PAGES
        and not task.intact
        and not task.feeds_a_flag
    )


def _is_plainly_the_field(candidate: Candidate) -> bool:
    """Returns whether the words around it are only a sentence, as in a byline, and can't be another field's label.

    Its own markup names the field, or else it is the only date where there was only one.
    """

    def is_plain(example: Example) -> bool:
        assert example.before
        if not (places := candidate.places(example)[:1]):
            return False
        label = _before_a_date(places[0], example) or caption_of(places[0], example.scope, only_labels=True)
        if _is_a_label(label, places[0]) and not _is_called(label, candidate):
            return False
        if readings(example.known[0]):
            if _other_events(places[0]) - _other_events(*example.before.places[:1], fields=candidate.query.fields):
                return False
            return _days_by(places[0], example) == 1 and all(
                _days_by(p, example.before) == 1 for p in example.before.places
            )
        return bool(words_in(*names_of(places[0])) & words_in(*candidate.query.fields))

    return tells_pages_apart(candidate) and bool(candidate.sample) and all(map(is_plain, candidate.sample))


def _other_events(*places: Element, fields: Sequence[str] = ()) -> set[str]:
    """Returns the words by a date which say that it is a later event's. That is often the same day, but not always."""
    lines = (
        place if (outer := place.getparent()) is None or len(text_of(outer)) > _LINE else outer for place in places
    )
    texts = [*fields, *(text_of(line) for line in lines), *(name for place in places for name in names_of(place))]
    return {word.lower() for text in texts for word in _OTHER_EVENT.findall(text)}


def _before_a_date(place: Element, spot: PageOrRow) -> str:
    """Returns the label that a date has inside the place, if it has one."""
    text = text_of(place)
    before = (text[: mention.start].rstrip() for mention in mentions(text, spot.document.language))
    return next((lead.split()[-1] for lead in before if lead.endswith((":", "："))), "")


def _is_a_label(text: str, place: Element) -> bool:
    is_loose = any(text == tidy(loose) for loose in place.xpath("../text()"))
    return bool(text) and (text.endswith((":", "：")) or not is_loose)


def _is_called(label: str, candidate: Candidate) -> bool:
    """Returns whether the label has the field's name, perhaps with an ending, as "Tagged" has that of the tags."""
    own = words_in(*candidate.query.fields)
    return any(word.startswith(name) and len(word) <= len(name) + 3 for word in words_of(label) for name in own)


def _days_by(place: Element, spot: PageOrRow) -> int:
    """Returns how many dates stand at the place and beside it."""
    texts, language = spot.index.texts_around(place, weights.NEAR), spot.document.language
    spans = ({mention.start: mention.day for mention in mentions(tidy(text), language)} for text, _ in texts)
    return sum(map(len, spans))


def is_newly_annotated(holder: Element, example: Example) -> bool:
    """Returns whether a note that the healthy page lacked, such as "Sold out", follows the element."""
    return example.before is not None and not had(example.before, note_after(holder, example.scope))


def _new_words(candidate: Candidate, example: Example) -> set[str]:
    task, before, places = candidate.task, example.before, candidate.places(example)
    assert before
    if not is_element(example.scope):
        return _new_in_json(example, any_key=len(candidate.sample) > 1 or bool(task.intact))
    usual, has_new_neighbours = _usual_words(candidate, example), task.basis or example.some_rows
    if (
        task.is_redesigned or has_new_neighbours or (task.overrides and example.has_slipped)
    ):  # words farther off say nothing of the value
        beside = [read(place, example.scope) for place in places[:1] for read in (caption_of, note_after)]
        beside[1:] = [text for text in beside[1:] if not had(before, text)]
        values = {letters(value) for other in example.others for value in (*other.known[:1], *other.current[:1])}
        words = words_of(*(text for text in beside + _left_out(candidate, example) if letters(text) not in values))
        others = (word for word in words - usual if not _is_called(word, candidate))
        return {word for word in others if len(word) > _JOINING or not word.isascii()}
    labels = [caption_of(place, example.scope, only_labels=True) for place in places[:1]]
    new = set(words_of(*labels) - usual)
    if not task.intact and any(words_of(t) & words_of(*task.query.fields) and not had(before, t) for t in labels):
        return new  # the template has begun to label it, by the field's own name
    beside = [read(place, example.scope) for place in places[:1] for read in (caption_of, note_after)]
    texts = beside + _left_out(candidate, example) + _texts_outside(candidate, example, places)
    old_neighbours = _around(before, before.places)
    new |= words_of(*(text for text in texts if not had(before, text))) - usual - _words_in(old_neighbours)
    if places and kind_of(example.known[0]) == "number" and not task.intact:  # the button to bid goes with the bids
        gone = _outside_cards(_around(before, before.places, 1), before)
        kept = (value for other in example.others if other.current for value in other.known[:1])
        new |= words_of(*gone) - _words_in(example.index.texts) - words_of(*kept) - usual
    if task.intact:  # some pages are in one state and some in another, which words that come or go may announce
        new |= words_of(*_outside_cards(old_neighbours, before)) - _words_in(example.index.texts)
        for other in task.intact[: weights.SAMPLE]:
            new -= _words_in(other.index.texts) ^ _words_in(other.before.index.texts if other.before else [])
    return new


def _usual_words(candidate: Candidate, example: Example) -> Words:
    """Returns the field's own name, its old label, its value, and the values of other fields that have stayed."""
    query, before = candidate.query, example.before
    assert before
    return words_of(
        *(*query.fields, *(step.expression for step in query.chain), *example.known),
        *(text for e in before.places[:1] for text in (caption_of(e, before.scope), text_of(e)[:500], *names_of(e))),
        *(value for other in example.others for value in other.known[:1] if other.known == other.current),
    )


def _new_in_json(example: Example, any_key: bool) -> set[str]:
    """Returns the words of new texts, as when an object gains a status. Lists hold other things."""
    assert example.before
    then = leaves_of(example.before.scope)
    paths, texts = {path for path, _ in then if not any_key}, {text for _, text in then}
    own = ((path, text) for path, text in leaves_of(example.scope) if all(isinstance(key, str) for key in path))
    return set(words_of(*(text for path, text in own if path not in paths and text not in texts and "/" not in text)))


def _left_out(candidate: Candidate, example: Example) -> list[str]:
    """Returns the texts that most of its elements show besides the value, such as a button's."""
    recipe, places = candidate.recipe, candidate.places(example)
    if candidate.query.is_rows and places:
        places = [places[at] for at in candidate.matches(example).values()]
    elif respellings := [transform for transform in recipe.transforms if transform[0] in ("date", "number")]:
        return [unit for name, unit, *_ in respellings if name == "number" and unit != currency_of(f"1 {unit}")]
    elif _is_an_address(candidate):
        return []
    shown = [{*place.itertext()} for place in places[:_MOST_MEMBERS] if place.tag != "time"]
    is_whole = recipe.read in ("text", "text-nodes") and not recipe.transforms
    return [] if is_whole else list(_recurring(shown))


def _texts_outside(candidate: Candidate, example: Example, places: list[Element]) -> list[str]:
    assert example.before
    texts = example.index.texts if candidate.task.intact else _around(example, places, _reach(candidate))
    own = {inner for place in places for inner in place.iter()}
    is_a_link = _is_an_address(candidate)  # a link is proved by where it leads, whatever it says
    texts = [(text, owner) for text, owner in texts if owner not in own and not (is_a_link and owner.tag == "a")]
    return _outside_cards([(text, owner) for text, owner in texts if not had(example.before, text)], example)


def _is_an_address(candidate: Candidate) -> bool:
    task = candidate.task
    return (task.links or task.baseline.kind == "url") and not task.feeds_a_flag and not task.query.is_rows


def _reach(candidate: Candidate) -> int:
    """Returns how many texts on each side count. Many pages seldom all change their state in one night."""
    task = candidate.task
    if len(candidate.agreeing) < weights.FEW_PAGES or task.query.is_rows or task.feeds_a_flag:
        return weights.NEAR
    return int(kind_of(candidate.agreeing[0].known[0]) != "text" or task.baseline.is_money)


def _around(spot: PageOrRow, places: list[Element], reach: int = weights.NEAR) -> Texts:
    return [text for place in (*places[:1], *places[1:][-1:]) for text in spot.index.texts_around(place, reach)]


def _words_in(texts: Texts) -> Words:
    return words_of(*(text for text, _ in texts))


def _outside_cards(texts: Texts, spot: PageOrRow) -> list[str]:
    return [text for text, owner in texts if not in_a_card(owner, spot.scope)]


def had(before: PageOrRow, text: str) -> bool:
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

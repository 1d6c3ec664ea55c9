"""This module says whether two values agree, at each of the levels that the product needs.

From the strictest to the loosest they are `agreement`, which scores a recipe in the gate; `alike`, for two recipes;
`same_value`, for a person's row and an item; and `is_of_the_same_kind`, for a value that may have changed since.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any

from rapidfuzz.distance import Indel

from .amounts import parse_amount
from .dates import readings
from .links import form_of, page_key, without_fragment
from .text import NUMBER, fold, is_url, kind_of, load_json, tidy
from .urls import picture_name, same_picture

EXACT = 1.0
RESPELLED = 0.97
EDITED = 0.8  # the least similarity at which a long text counts as the known one, edited
LONG = 25  # letters; a shorter value that differs is another value

_LONG_TEXT = 40
_SAME_LONG_TEXT = 0.9
_WORD_JOINT = re.compile(r"\w[-_]\w")
_SIGNS = re.compile(r"[$£€¥₹%]|(?<!\w)[-−](?=\d)")


def agreement(found: list[str], known: list[str], use: str) -> float:
    """From 0 to 1. Code that picks a value apart needs it to the letter; a value passed on as it is does not."""
    if found == known:
        return EXACT
    if not found or not known:
        return 0
    if len(found) == len(known) == 1 and _is_the_same_data(found[0], known[0]):
        return EXACT
    if use == "joined":
        found, known = [" ".join(found)], [" ".join(known)]
    if len(found) == len(known) == 1:
        return value_agreement(found[0], known[0], use != "processed")
    if use == "list" and len(found) > len(known) and _is_the_same_prose(found, known):
        return RESPELLED
    if use == "processed" or abs(len(found) - len(known)) > len(known) / 4:
        return 0
    if len(found) == len(known) and all(map(_respelled, found, known)):
        return RESPELLED
    return 0 if kind_of(known[0]) != "text" else _similarity(fold("".join(found)), fold("".join(known)))


def _is_the_same_data(found: str, known: str) -> bool:
    """JSON with the same keys, in which little else differs, such as the number of a build."""
    ours, theirs = (load_json(text) if text[:1] == "{" else None for text in (found, known))
    if not isinstance(ours, dict) or not isinstance(theirs, dict) or ours.keys() != theirs.keys():
        return False
    new, old = (set(text.split(",")) for text in (found, known))
    return len(new & old) >= EDITED * len(old)


def _is_the_same_prose(found: list[str], known: list[str]) -> bool:
    """Long text that is now divided into more paragraphs."""
    text = fold("".join(known))
    return len(text) > len(found) * LONG * 2 and fold("".join(found)) == text


def value_agreement(found: str, known: str, verbatim: bool = True) -> float:
    if found == known:
        return EXACT
    if not verbatim:
        return 0
    if is_url(known):
        return EDITED if is_url(found) and same_picture(found, known) else 0
    return RESPELLED if _respelled(found, known) else _similarity(fold(found), fold(known), found, known)


def same_link(found: str, known: str, base: str, old_base: str) -> bool:
    """Returns whether a link leads where the known one did, and the spider can treat it as it did that one."""
    if not is_url(known) or not is_url(found) or form_of(found) != form_of(known):
        return False
    has_a_new_fragment = without_fragment(found) != found and found.partition("#")[2] != known.partition("#")[2]
    return not has_a_new_fragment and page_key(base, found) == page_key(old_base, known)


def _respelled(found: str, known: str) -> bool:
    if fold(found) != fold(known):
        return False
    is_short = len(known) < LONG
    if " " in known and " " not in found and _WORD_JOINT.search(found):  # a slug or a key, made of the text
        return False
    return not is_short or (NUMBER.findall(found), _SIGNS.findall(found)) == (
        NUMBER.findall(known),
        _SIGNS.findall(known),
    )


def _similarity(found: str, known: str, *texts: str) -> float:
    if len(known) < LONG or any(kind_of(text) != "text" for text in texts) or (texts and found == known):
        return 0
    return min(Indel.normalized_similarity(found, known, score_cutoff=EDITED), RESPELLED - 0.01)


def bits(values: Iterable[str]) -> float:
    """Roughly how unlikely it is to meet these values by chance. A repeated value counts once."""
    letters = "".join({fold(value)[:200] for value in values})
    digits = sum(map(str.isdigit, letters))
    ideographs = sum(letter >= "\u3000" for letter in letters)
    return 3.3 * digits + 5 * ideographs + 1.5 * (len(letters) - digits - ideographs)


def alike(ours: Sequence[str], theirs: Sequence[str]) -> bool:
    """Returns whether two results are one value, perhaps in two spellings."""
    left, right = fold("".join(ours)), fold("".join(theirs))
    if left != right and len(ours) == len(theirs) == 1 and kind_of(ours[0]) == "url":
        return bool(name := picture_name(ours[0])) and name == picture_name(theirs[0])
    if left == right or len(left) < _LONG_TEXT or kind_of(ours[0]) == "url":
        return left == right
    return Indel.normalized_similarity(left, right, score_cutoff=_SAME_LONG_TEXT) > 0


def same_value(known: Any, found: Any) -> bool:
    """A person's row has only text, so "12,50" may stand for 12.5, and "a, b" for a list."""
    if isinstance(found, list) and isinstance(known, str):
        known = parsed if isinstance(parsed := load_json(known), list) else known
        return same_value(known, found) if isinstance(known, list) else fold(known) == fold("".join(map(str, found)))
    if isinstance(found, list) and isinstance(known, list):
        return len(known) == len(found) and all(map(same_value, known, found))
    is_a_bare_number = type(known) in (int, float) or (isinstance(known, str) and NUMBER.fullmatch(known))
    if type(found) in (int, float, str) and (is_a_bare_number or (isinstance(known, str) and type(found) is not str)):
        return known == found or bool(_amounts(known) & _amounts(found))
    if isinstance(known, str) and isinstance(found, str) and (days := {day for _, day in readings(known)}):
        return any(day in days for _, day in readings(found))  # a spreadsheet respells dates
    if isinstance(found, bool) or (isinstance(found, str) and isinstance(known, str | int | float)):
        return tidy(str(known)).casefold() == tidy(str(found)).casefold()
    return bool(known == found)


def _amounts(value: str | float) -> set[float]:
    """What a number may mean, with either mark for decimals."""
    if not isinstance(value, str):
        return {float(value)}
    numbers, sign = NUMBER.findall(value), -1 if value.lstrip().startswith(("-", "−")) else 1
    amounts = (parse_amount(numbers[0], point) for point in ".,") if len(numbers) == 1 else ()
    return {sign * float(amount) for amount in amounts if amount is not None}


def is_of_the_same_kind(known: Any, found: Any) -> bool:
    if same_value(known, found):
        return True
    if isinstance(known, str) and isinstance(found, str):
        return kind_of(known) == kind_of(found) and len(known) / 5 <= len(found) <= len(known) * 5
    if type(known) in (int, float) and type(found) in (int, float):
        return not known or not found or 1 / 20 < abs(found / known) < 20
    return isinstance(known, str) or type(known) is type(found)

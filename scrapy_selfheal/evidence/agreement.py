"""How well a found value agrees with a known one, and how much that proves."""

from __future__ import annotations

import re
from collections.abc import Iterable

from rapidfuzz.distance import Indel

from ..queries.pictures import same_picture
from ..queries.query import Query
from ..queries.values import NUMBER, fold, is_url, kind_of

EXACT = 1.0
RESPELLED = 0.97
EDITED = 0.8  # the least similarity at which a long text counts as the known one, edited
LONG = 25  # letters; a shorter value that differs is another value

_WORD_JOINT = re.compile(r"\w[-_]\w")
_SIGNS = re.compile(r"[$£€¥₹%]|(?<!\w)[-−](?=\d)")


def agreement(found: list[str], known: list[str], query: Query) -> float:
    """From 0 to 1. Code that picks a value apart needs it to the letter; a value passed on as it is does not."""
    if found == known:
        return EXACT
    if not found or not known:
        return 0
    if query.use == "joined":
        found, known = [" ".join(found)], [" ".join(known)]
    if len(found) == len(known) == 1:
        return value_agreement(found[0], known[0], query.use != "processed")
    if query.use == "list" and len(found) > len(known) and _is_the_same_prose(found, known):
        return RESPELLED
    if query.use == "processed" or abs(len(found) - len(known)) > len(known) / 4:
        return 0
    if len(found) == len(known) and all(map(_respelled, found, known)):
        return RESPELLED
    return 0 if kind_of(known[0]) != "text" else _similarity(fold("".join(found)), fold("".join(known)))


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

"""This module recognises what a site serves in place of the real page. Ask only about one that lacks its values."""

from __future__ import annotations

import re
from collections.abc import Sequence
from enum import Enum
from itertools import accumulate

from ..evidence.known_pages import KnownPage
from ..queries.page import Document, Element, is_element
from ..queries.places import class_names, letters
from ..queries.reader import filled
from ..queries.recipe import Recipe
from ..values.text import tidy
from .diagnosis import Diagnosis


class BlockPage(Enum):
    """A block page stands in for the real one: a challenge, a not-found page, or a wall of some kind."""

    CHALLENGE = Diagnosis.BLOCKED, "a challenge page"
    NOT_FOUND = Diagnosis.GONE, "a not-found page with status 200"
    MAINTENANCE = Diagnosis.OUTAGE, "a maintenance page or an error notice"
    CONSENT = Diagnosis.WITHHELD, "a consent wall"
    SIGN_IN = Diagnosis.WITHHELD, "a sign-in wall"
    SCRIPTED = Diagnosis.WITHHELD, "a page that needs JavaScript"

    def __init__(self, diagnosis: Diagnosis, description: str) -> None:
        self.diagnosis = diagnosis
        self.description = description


_PHRASES = {
    BlockPage.CHALLENGE: (
        r"captcha|just a moment|checking (?:if the site|your browser)|are you a (?:robot|human)|not a robot"
        r"|(?:verify|confirm|prove)\w* (?:that )?you(?: are|'re) (?:a )?human|unusual traffic|access denied"
        r"|attention required|pardon our interruption|request (?:was )?(?:blocked|unsuccessful)|press (?:&|and) hold"
        r"|too many requests|rate.limit|enable (?:javascript|js) and (?:cookies|disable any ad)"
    ),
    BlockPage.NOT_FOUND: (
        r"\b404\b|not found|no longer (?:available|exists)|(?:does not|doesn.t) exist|(?:has|have) moved"
        r"|(?:can.?t|cannot|could not|couldn.t) (?:be found|find)|nicht gefunden|introuvable|no encontrad|non trovat"
        r"|não encontrad|niet gevonden|nie znaleziono|не найден|не знайден|見つかりません|未找到"
    ),
    BlockPage.MAINTENANCE: (
        r"(?:for|under|scheduled|planned) maintenance|maintenance mode|(?:temporarily|service) unavailable"
        r"|something went wrong|internal server error|an error (?:has )?occurred"
        r"|be (?:right )?back (?:soon|shortly)|^\W*50[0234]\b|wartungs|en maintenance|manuten[cçz]|mantenimiento"
    ),
    BlockPage.CONSENT: (
        r"(?:accept|allow|reject)\w* (?:all|(?:\w+ )?cookies)|before you continue|your (?:privacy|consent)"
        r"|alle akzeptieren|tout accepter"
    ),
    BlockPage.SIGN_IN: (
        r"(?:sign|log) ?in (?:to|for|or|required)\b|please (?:sign|log) ?in|(?:members|subscribers) only"
    ),
    BlockPage.SCRIPTED: (r"(?:enable|requires?|needs?|turn on) javascript|javascript (?:is )?(?:required|disabled)"),
}
_PATTERNS = {wall: re.compile(phrases, re.IGNORECASE) for wall, phrases in _PHRASES.items()}
_ALL_TEXT = Recipe("xpath", ".")
_HEADLINES = Recipe("css", "title, h1")
_LONGEST_TEXT = 1500  # a real page may mention a captcha, but it has much else to say too
_NEXT_TO_NO_TEXT = 150
_LARGEST_PAGE = 1_000_000
_FAR_SHORTER = 3  # times
_TELLING = 4  # characters


def block_page_of(document: Document) -> BlockPage | None:
    if "wall" not in document.cache:
        document.cache["wall"] = _recognise(document) if len(document.page.text) <= _LARGEST_PAGE else None
    wall: BlockPage | None = document.cache["wall"]
    return wall


def challenge_phrases(document: Document) -> frozenset[str]:
    return frozenset(phrase.casefold() for phrase in _PATTERNS[BlockPage.CHALLENGE].findall(_text_of(document)))


def stand_in_for(pages: Sequence[tuple[KnownPage, Document]]) -> tuple[Diagnosis, str] | None:
    """Returns the cause, and the page in words, if these known pages now give something else in their place.

    It is told in any language by being the same for each, or short, with none of their values. Words only name it.
    """
    if not pages or not all(_has_lost_its_values(*page) for page in pages):
        return None
    names = {_name_beside(known, document) for known, document in pages}
    if len(names) == 1 and (name := names.pop()):
        return name.diagnosis, name.description
    texts = {letters(_text_of(document)) for _, document in pages}
    is_short = all(_is_hollow(Document(then.page), now) for then, now in pages[:2])
    if (len(pages) > 1 and len(texts) == 1) or (is_short and max(map(len, texts)) < _LONGEST_TEXT):
        document = pages[0][1]
        headline = _HEADLINES.run(document.root, document)[-1:] if is_element(document.root) else []
        return Diagnosis.WITHHELD, "another page in their place" + "".join(f", headed {h[:80]!r}" for h in headline)
    return None


def _is_hollow(old: Document, new: Document) -> bool:
    """Returns whether the page has far less to say than it had, or has lost much of its markup and gained none."""
    then, now = class_names(old), class_names(new)
    is_emptied = now <= then and len(now) * 3 < len(then) * 2
    return len(_text_of(new)) * (1 if is_emptied else _FAR_SHORTER) < len(_text_of(old))


def is_unlike(one: Document, other: Document) -> bool:
    return letters(_text_of(one)) != letters(_text_of(other))


def _has_lost_its_values(known: KnownPage, document: Document) -> bool:
    values = {value for cells in known.values.values() for value in filled(cells)[:3] if len(value) > _TELLING}
    return sum(value in document.page.text for value in values) * 2 < max(1, len(values))


def _name_beside(known: KnownPage, document: Document) -> BlockPage | None:
    """Words that the healthy page had too, such as a form's note on its captcha, name nothing."""
    name = block_page_of(document)
    if name and name in _PATTERNS and _PATTERNS[name].search(old := _text_of(Document(known.page))):
        is_new = set(_PATTERNS[name].findall(_text_of(document))) - set(_PATTERNS[name].findall(old))
        return name if is_new else _recognise(document, but=name)
    return name


def _text_of(document: Document) -> str:
    return "".join(_ALL_TEXT.run(document.root, document)) if is_element(document.root) else document.page.text


def _recognise(document: Document, but: BlockPage | None = None) -> BlockPage | None:
    root = document.root
    is_markup = is_element(root)
    is_long = is_markup and _opens_with_much_text(root)  # which spares reading all of a real page
    text = "".join(_ALL_TEXT.run(root, document)) if is_markup and not is_long else document.page.text
    if is_long or (is_markup and len(text) > _LONGEST_TEXT):
        is_missing = any(map(_PATTERNS[BlockPage.NOT_FOUND].search, _HEADLINES.run(root, document)))
        return BlockPage.NOT_FOUND if is_missing and not but else None
    if not is_markup and len(text) > _NEXT_TO_NO_TEXT * 2:
        return None
    wall = next((wall for wall, pattern in _PATTERNS.items() if wall is not but and pattern.search(text)), None)
    if wall or not is_markup:
        return wall
    if root.find(".//input[@type='password']") is not None:
        return BlockPage.SIGN_IN
    return BlockPage.SCRIPTED if len(text) < _NEXT_TO_NO_TEXT and root.find(".//script[@src]") is not None else None


def _opens_with_much_text(root: Element) -> bool:
    texts = (element.text for element in root.iter("*") if element.tag not in ("script", "style"))
    return any(length > _LONGEST_TEXT for length in accumulate(len(tidy(text)) for text in texts if text))

"""This module recognises what a site serves in place of the real page. Ask only about one that lacks its values."""

from __future__ import annotations

import re
from enum import Enum
from itertools import accumulate

from ..queries.page import Document, Element, is_element
from ..queries.recipe import Recipe
from ..values.text import tidy
from .diagnosis import Diagnosis


class BlockPage(Enum):
    """A block page stands in for the real one: a challenge, a not-found page, or a wall of some kind."""

    CHALLENGE = Diagnosis.BLOCKED, "a challenge page"
    NOT_FOUND = Diagnosis.GONE, "a not-found page with status 200"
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


def block_page_of(document: Document) -> BlockPage | None:
    if "wall" not in document.cache:
        document.cache["wall"] = _recognise(document) if len(document.page.text) <= _LARGEST_PAGE else None
    wall: BlockPage | None = document.cache["wall"]
    return wall


def challenge_phrases(document: Document) -> frozenset[str]:
    text = "".join(_ALL_TEXT.run(document.root, document)) if is_element(document.root) else document.page.text
    return frozenset(phrase.casefold() for phrase in _PATTERNS[BlockPage.CHALLENGE].findall(text))


def _recognise(document: Document) -> BlockPage | None:
    root = document.root
    is_markup = is_element(root)
    is_long = is_markup and _opens_with_much_text(root)  # which spares reading all of a real page
    text = "".join(_ALL_TEXT.run(root, document)) if is_markup and not is_long else document.page.text
    if is_long or (is_markup and len(text) > _LONGEST_TEXT):
        is_missing = any(map(_PATTERNS[BlockPage.NOT_FOUND].search, _HEADLINES.run(root, document)))
        return BlockPage.NOT_FOUND if is_missing else None
    if not is_markup and len(text) > _NEXT_TO_NO_TEXT * 2:
        return None
    wall = next((wall for wall, pattern in _PATTERNS.items() if pattern.search(text)), None)
    if wall or not is_markup:
        return wall
    if root.find(".//input[@type='password']") is not None:
        return BlockPage.SIGN_IN
    return BlockPage.SCRIPTED if len(text) < _NEXT_TO_NO_TEXT and root.find(".//script[@src]") is not None else None


def _opens_with_much_text(root: Element) -> bool:
    texts = (element.text for element in root.iter("*") if element.tag not in ("script", "style"))
    return any(length > _LONGEST_TEXT for length in accumulate(len(tidy(text)) for text in texts if text))

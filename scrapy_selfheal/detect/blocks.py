"""Recognises a challenge page served in place of the real one."""

from __future__ import annotations

import re

from ..queries.page import Document, is_element
from ..queries.recipe import Recipe

_CHALLENGE = re.compile(
    r"captcha|just a moment|checking (?:if the site|your browser)|are you a (?:robot|human)|not a robot"
    r"|(?:verify|confirm|prove)\w* (?:that )?you(?: are|'re) (?:a )?human|unusual traffic|access denied"
    r"|attention required|pardon our interruption|request (?:was )?(?:blocked|unsuccessful)|press (?:&|and) hold"
    r"|too many requests|enable (?:javascript|js) and (?:cookies|disable any ad)",
    re.IGNORECASE,
)
_ALL_TEXT = Recipe("xpath", ".")
_LONGEST_TEXT = 1500
_LARGEST_PAGE = 300_000


def is_a_challenge(document: Document) -> bool:
    """A real page may mention a captcha, but it has much else to say too."""
    if len(document.page.text) > _LARGEST_PAGE or document.format != "html" or not is_element(document.root):
        return False
    text = "".join(_ALL_TEXT.run(document.root, document))
    return len(text) <= _LONGEST_TEXT and _CHALLENGE.search(text) is not None

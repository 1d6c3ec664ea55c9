"""Switches one rule of proof off, to show that the simulator notices."""

from contextlib import ExitStack, contextmanager
from unittest.mock import patch

from scrapy_selfheal.crawl.challenges import Challenge
from scrapy_selfheal.crawl.variants import Variants
from scrapy_selfheal.detect import blanking, block_pages, profile
from scrapy_selfheal.gate import verdicts, vetoes
from scrapy_selfheal.healing import examples
from scrapy_selfheal.queries.repair import Repair

RULES = range(1, 8)
_NEEDED_TO_RUN = (vetoes.gives_another_type, vetoes.gives_nothing_known)


async def _always(*_):
    return True


def _patches(rule):
    """Yields what keeps the rule outside the vetoes, each with a stand-in that doesn't."""
    if rule == 2:
        yield Variants, "of", lambda self, request: ""
        yield Variants, "as_sent", lambda self, variant, request: ""
        yield examples, "identity_of", lambda queries, pages: queries
    elif rule == 5:
        yield blanking, "of_broken_queries", lambda *_: []
    elif rule == 6:
        yield Repair, "is_for", lambda self, document: True
        yield Repair, "_drawn_as_proved", lambda self, found, document: found
    elif rule == 7:
        yield profile.Profile, "block_page_of", lambda self, document: block_pages.block_page_of(document)
        yield Challenge, "_does_a_known_page_give_it", _always


@contextmanager
def without_rule(rule):
    kept = [veto for veto in vetoes.VETOES if veto.rule != rule or veto.applies in _NEEDED_TO_RUN]
    with ExitStack() as stack:
        for owner, name, stand_in in [(vetoes, "VETOES", kept), (verdicts, "VETOES", kept), *_patches(rule)]:
            stack.enter_context(patch.object(owner, name, stand_in))
        yield

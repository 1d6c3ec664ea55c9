"""This module judges whether the spider still goes to the known pages that the site still links to."""

from __future__ import annotations

import html
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from urllib.parse import urljoin

from ...queries.page import Page
from .evidence import Evidence, Outcome, Target, Verdict
from .groups import Group, aged_out

_HREF = re.compile(r"""\shref\s*=\s*(?:"([^"]*)"|'([^']*)')""", re.IGNORECASE)
_ENOUGH = 0.7  # of the known pages
_FEWEST_MISSED = 3
_ONE_CRAWL = 6 * 3600  # seconds


def judge_links(verdict: Verdict, evidence: Evidence, outcomes: Sequence[Outcome], groups: Sequence[Group]) -> None:
    """A spider may take only the latest few of a list. So it fails only if it also follows fewer links than it did."""
    own = [outcome for outcome in outcomes if not outcome.is_repeated]
    met, followed = {outcome.known for outcome in own}, {url for outcome in outcomes for url in outcome.followed}
    aged = {id(item) for group in groups for item in aged_out(group, date.today())}
    for scope in dict.fromkeys(group.scope for group in groups):
        lists = [o for o in outcomes if o.known and o.page and o.followed and o.links[scope.callback]]
        urls = {url for o in lists if o.known and o.page for url in _links_on(o.page) & _links_on(o.known.old)}
        known = [t for t in evidence.known if t.scope == scope and not t.page.pinned and not t.page.is_supplied]
        linked = [t for t in known if t.page.address.url in urls and not aged.issuperset(map(id, t.page.items))]
        missed = [t for t in linked if t not in met and t.page.address.url not in followed]
        if len(missed) >= _FEWEST_MISSED and len(missed) > len(linked) * (1 - _ENOUGH):
            line = (
                f"{len(missed)} of the {len(linked)} known pages that the site still links to are not asked for, "
                f"such as {missed[0].page.address.url}"
            )
            if sum(outcome.links[scope.callback] for outcome in outcomes) < len(_of_the_last_crawl(known)) * _ENOUGH:
                verdict.details.append(line)
            elif own:
                verdict.doubts.append(line)


def _of_the_last_crawl(known: Sequence[Target]) -> list[Target]:
    last = max(target.page.seen for target in known)
    return [target for target in known if last - target.page.seen < _ONE_CRAWL]


def _links_on(page: Page) -> set[str]:
    urls = set()
    for double, single in _HREF.findall(page.text):
        with suppress(ValueError):
            urls.add(urljoin(page.url, html.unescape(double or single).strip()))
    return urls

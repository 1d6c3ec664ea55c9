"""This module judges whether the pages still give items and links, those of open incidents included."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from datetime import date

from ...detect.item_checks import is_blank
from ...evidence.known_pages import MOST_ITEMS
from ..views import counted, shorten
from .evidence import Evidence, Item, Outcome, Scope, Verdict
from .groups import Group, aged_out, own_texts
from .links import judge_links
from .words import leaves, sign_of

_ENOUGH = 0.7  # of the known items
_FAR_FEWER = 1 / 3
_ODD_PAGES = 0.1  # the share on which a callback may raise, as long as none of them is known
_FEWEST_ROWS = 5
_FEWEST_COPIES = 3


def judge_count(evidence: Evidence, outcomes: Sequence[Outcome], groups: Sequence[Group], is_whole: bool) -> Verdict:
    """`is_whole` says that the outcomes are those of a crawl that ran to its end."""
    verdict, ran = Verdict("item count"), [outcome for outcome in outcomes if outcome.has_run]
    lost = [outcome for outcome in outcomes if not outcome.has_run and not outcome.is_gone]
    verdict.doubts += [f"{counted(len(lost), 'page')} could not be had: {shorten(own.error)}" for own in lost[:1]]
    verdict.doubts += ["no known page has an item to compare with"] * (not groups)
    for error, pages in _raised(ran).items():
        own = [outcome for outcome in ran if outcome.scope == pages[0].scope]
        is_odd = len(pages) <= len(own) * _ODD_PAGES and not any(page.known or page.failed for page in pages)
        line = f"{len(pages)} of {counted(len(own), 'page')} failed, such as {pages[0].address.url}: {error}"
        (verdict.doubts if is_odd else verdict.details).append(line)
    if groups and is_whole and not lost and not any(outcome.items for outcome in outcomes):
        gone = "".join(f"; {own.address.url} is gone" for own in [own for own in outcomes if own.is_gone][:1])
        verdict.details.append(f"the whole crawl makes no item{gone}")
        return verdict
    for scope in dict.fromkeys(group.scope for group in groups):
        _judge_a_scope(verdict, scope, evidence, ran, [group for group in groups if group.scope == scope])
    verdict.details += _links_lost(ran, {target.scope.callback for target in evidence.known})
    judge_links(verdict, evidence, outcomes, groups)
    verdict.details += filter(None, map(_copies, groups))
    return verdict


def _copies(group: Group) -> str:
    """A selector of rows that matches their wrappers too makes each item twice."""
    if any(target.page.is_supplied for _, target in group.known) or len(group.once_each(group.known)) < len(
        group.known
    ):
        return ""
    same_rows = [group.found[at].item for at in group.once_each(group.found)]
    copies = len(group.found) - len(same_rows)
    is_whole = all(
        not is_blank(item.get(name)) for item in same_rows for name in group.fields if group.usual_fill(name) == 1
    )
    if copies < _FEWEST_COPIES or copies * 2 < len(same_rows) or not is_whole:  # blank rows are alike, and no copies
        return ""
    return f"{copies} of {len(group.found)} items of {group.scope.callback} are copies, where no known page gave one"


def _raised(outcomes: Sequence[Outcome]) -> dict[str, list[Outcome]]:
    """Returns the pages on which each callback raised, under its first error."""
    by_scope: dict[Scope, list[Outcome]] = {}
    for outcome in outcomes:
        if outcome.raised:
            by_scope.setdefault(outcome.scope, []).append(outcome)
    return {f"{scope.callback} raises {shorten(pages[0].error)}": pages for scope, pages in by_scope.items()}


def _judge_a_scope(
    verdict: Verdict, scope: Scope, evidence: Evidence, ran: Sequence[Outcome], groups: Sequence[Group]
) -> None:
    own, name = [outcome for outcome in ran if outcome.scope == scope and not outcome.is_gone], scope.callback
    known = [target.page for target in evidence.known if target.scope == scope]
    revisited = [outcome for outcome in own if outcome.known and outcome.known.page.items]
    if not any(group.found for group in groups):
        if revisited or (own and all(page.items for page in known)):
            verdict.details.append(f"{name} makes no item of {counted(len(revisited or own), 'page')} on {scope.site}")
        else:
            verdict.doubts.append(f"no item of {name} on {scope.site} was met")
        return
    for group in groups:
        if not group.found:
            verdict.doubts.append(f"{name} made no item with the fields {', '.join(group.fields)}")
    if not any(outcome.items for outcome in own):  # another callback makes them now
        return
    barren = [outcome for outcome in own if not outcome.items and not outcome.links and not outcome.raised]
    if len(barren) * 2 > len(own) and all(page.items for page in known):
        verdict.details.append(f"{name} makes no item of {len(barren)} of {counted(len(own), 'page')}")
    shown, missed = _still_shown(revisited, ran, groups)
    aged = {id(item) for group in groups for item in aged_out(group, date.today())}
    lost = [text for item, text in missed if id(item) not in aged]
    if len(missed) <= shown * (1 - _ENOUGH):
        _compare_the_numbers(verdict, [outcome for outcome in revisited if outcome.is_in_place])
        return
    then = sum(len(outcome.known.page.items) for outcome in revisited if outcome.known)
    is_a_window = sum(len(outcome.items) for outcome in revisited) >= then  # as for the latest few of a long list
    lines = verdict.doubts if is_a_window or len(lost) <= shown * (1 - _ENOUGH) else verdict.details
    lacking = f"{len(missed)} of the {counted(shown, 'known item')} that are still on their pages"
    lines.append(f"{lacking} are not made, such as {shorten([*lost, missed[0][1]][0], 80)!r}")


def _still_shown(
    revisited: Sequence[Outcome], ran: Sequence[Outcome], groups: Sequence[Group]
) -> tuple[int, list[tuple[Item, str]]]:
    """Returns how many known items are still on their pages, and each that is not made, with a text of it."""
    made = {sign_of(text) for outcome in ran for item in outcome.items for _, text in leaves(item)}
    paired = {id(known.item) for group in groups for known, _ in group.pairs}
    shown = [
        (item, texts)
        for outcome in revisited
        if outcome.known
        for item, texts in zip(outcome.known.page.items, own_texts(outcome.known), strict=True)
        if texts and all(map(outcome.wording.shows, texts))
    ]
    missed = [(item, texts) for item, texts in shown if id(item) not in paired and made.isdisjoint(map(sign_of, texts))]
    return len(shown), [(item, max(texts, key=len)) for item, texts in missed]


def _compare_the_numbers(verdict: Verdict, revisited: Sequence[Outcome]) -> None:
    """Fewer items are the site's doing if their pages have lost text too."""
    known = found = text_then = text_now = 0
    for outcome in revisited:
        assert outcome.known
        then, now = outcome.known.wording.lines, outcome.wording.lines
        known += len(outcome.known.page.items)
        found += min(len(outcome.items), len(outcome.known.page.items), MOST_ITEMS)
        text_then, text_now = text_then + len(then - now), text_now + len(now - then)
    if known >= _FEWEST_ROWS and found < known * _ENOUGH and text_now >= text_then * _ENOUGH:
        line = f"{counted(found, 'item')}, where the same pages gave {known} and have no less text now"
        (verdict.details if found < known * _FAR_FEWER else verdict.doubts).append(line)


def _links_lost(ran: Sequence[Outcome], known_callbacks: Collection[str]) -> Iterator[str]:
    had, has = Counter[str](), Counter[str]()
    for outcome in ran:
        if outcome.known and not outcome.raised and not outcome.is_gone:
            links = set(outcome.known.page.context.get("links", ()))
            is_rebuilt = bool(outcome.items) and not outcome.known.page.items  # it now makes what it linked to
            links &= {outcome.scope.callback} if is_rebuilt else links
            heirs = [name for name in outcome.links if name not in links and name not in known_callbacks]
            lacking = sorted(links - outcome.links.keys(), key=lambda name: name == outcome.scope.callback)
            had.update(links)
            has.update(links.difference(lacking[len(heirs) :]))
    for callback in sorted(had):
        if has[callback] * 2 <= had[callback]:
            yield f"links to {callback} are followed from {has[callback]} of the {had[callback]} pages that had them"


def judge_incidents(evidence: Evidence, outcomes: Sequence[Outcome], groups: Sequence[Group]) -> Verdict:
    verdict = Verdict("incidents' pages work")
    for id, scope in {target.incident: target.scope for target in evidence.failed}.items():
        own = [o for o in outcomes if o.failed and o.failed.incident == id and o.has_run and not o.is_gone]
        if not own:
            verdict.doubts.append(f"the pages of incident {id} are gone, or the spider didn't come to them")
            continue
        known = [target.page for target in evidence.known if target.scope == scope]
        is_always_fruitful = all(page.items or page.context.get("links") for page in known)
        failing = [o for o in own if o.raised or (is_always_fruitful and not o.items and not o.links)]
        if any(outcome.raised for outcome in own) or len(failing) * 2 > len(own):
            pages = f"{len(failing)} of {counted(len(own), 'page')}"
            verdict.details.append(f"{pages} of incident {id} still fail, such as {failing[0].address.url}")
        for group in (group for group in groups if group.scope == scope):
            found = [entry for entry in group.found if entry.outcome in own]
            for name in sorted({name.partition(".")[0] for name in evidence.broken[id]}.intersection(group.fields)):
                blank = [entry for entry in found if is_blank(entry.item.get(name))]
                is_usual = group.usual_fill(name) == 1
                if blank and (len(blank) * 2 > len(found) if is_usual else not group.found_values(name)):
                    items = f"{len(blank)} of {counted(len(found), 'item')} of incident {id}"
                    verdict.details.append(
                        f"{name} is still blank in {items}, such as on {blank[0].outcome.address.url}"
                    )
    return verdict

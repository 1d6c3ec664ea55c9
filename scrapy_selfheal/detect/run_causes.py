"""This module names the cause of a run that ended with too few items, from what its callbacks met."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from .diagnosis import Diagnosis
from .failures import Trouble
from .redirects import Redirects
from .state import ScopeState

Usual = Mapping[ScopeState, Mapping[str, float]]  # each scope, with the usual share of each kind of failure
Cause = tuple[Diagnosis, str]  # the text goes on from a sentence that says what is missing


def _troubles(scopes: Usual) -> Iterator[tuple[ScopeState, Trouble]]:
    found = [(scope, trouble) for scope, usual in scopes.items() for trouble in scope.failures.unusual(usual)]
    return iter(sorted(found, key=lambda entry: (entry[1].cause is Diagnosis.GONE, -entry[1].pages)))


def is_a_quiet_day(scopes: Usual) -> bool:
    """Returns whether the pages explain a run with no items: they hold nothing new, or are rightly empty."""
    return not any(_troubles(scopes)) and any(scope.was_quiet for scope in scopes) and not _with_news(scopes)


def _with_news(scopes: Usual) -> list[ScopeState]:
    return [scope for scope in scopes if scope.page_with_news]


def cause_of_no_items(scopes: Usual, redirects: Redirects, known: Collection[str], has_had_items: bool) -> Cause | None:
    """Returns None where nothing else is amiss and no earlier run had items, as a spider may make none by design."""
    asked = [scope.profile.baselines[query.chain] for scope in scopes for query in scope.profile.checked]
    finds_nothing = bool(asked) and not any(baseline.hits for baseline in asked)
    has_no_page = not any(scope.pages for scope in scopes)
    troubles = [trouble for _, trouble in _troubles(scopes)]
    is_amiss = has_had_items or finds_nothing or has_no_page or any(t.cause is Diagnosis.ERROR for t in troubles)
    if not is_amiss:
        return None
    if move := redirects.move_of(None if finds_nothing or has_no_page else known):
        return Diagnosis.MOVED, f"; {move}" + "".join(f"; {trouble.evidence}" for trouble in troubles[:1])
    if troubles:
        return troubles[0].cause, f"; {troubles[0].evidence}"
    if changed := _with_news(scopes):
        return Diagnosis.LAYOUT, f"; {changed[0].page_with_news} is there with new content, and the spider skips it all"
    if finds_nothing:
        return Diagnosis.UNKNOWN, "; no query of the spider found anything, and no healthy page is known"
    return (Diagnosis.SHORTFALL, "") if has_had_items else None


def has_lost_a_listing(scopes: Usual) -> bool:
    """Returns whether a page of rows or links has failed in a way that is not usual."""
    return any(scope.profile.leads_on for scope, _ in _troubles(scopes))


def cause_of_too_few(scopes: Usual, redirects: Redirects, missing: int) -> Cause:
    """Returns the failures that can account for the missing items, or else `shortfall`."""
    for scope, trouble in _troubles(scopes):
        if missing and (scope.profile.leads_on or trouble.pages * 4 >= missing):
            return trouble.cause, f"; {trouble.evidence}"
    move = redirects.move_of({p.address.url for scope in scopes if scope.profile.leads_on for p in scope.profile.known})
    return (Diagnosis.MOVED, f"; {move}") if move else (Diagnosis.SHORTFALL, "")

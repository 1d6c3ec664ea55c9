"""The vetoes are the checks that every recipe must pass, whoever proposed it.

Each keeps one of the rules of proof, and has a reason that people and proposers are given. A reason names no value or
address, since some examples are kept from the proposer. They run in the order of this file, and one that only `doubts`
leaves the recipe a suggestion.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import chain, combinations
from typing import Literal, NamedTuple

from ..evidence.index import leaves_of
from ..evidence.task import Example, Spot
from ..queries.amounts import amount_of
from ..queries.dates import readings
from ..queries.former import DEEPEST_CUT, is_struck
from ..queries.nodes import elements_read, values_of
from ..queries.page import Element, is_element, text_of
from ..queries.places import heading_of, in_a_card, letters, marks_of, markup_of, nearest_marks, role_of
from ..queries.query import Read, Step, rows_of
from ..queries.repair import alike
from ..queries.values import fold, kind_of, shape_of
from . import literals, weights
from .candidate import Candidate, most
from .newness import is_a_copy, shows_a_new_template
from .proofs import is_named
from .sections import is_a_listing, is_another_section, is_under_another_heading, spans_sections
from .wording import has_other_words, is_newly_annotated

Check = Callable[[Candidate], bool]
Of = Literal["values", "rows", "both"]

_INDEX = re.compile(r"\[-?\d+\]")


class Veto(NamedTuple):
    rule: int
    applies: Check
    reason: str
    of: Of
    is_final: bool


VETOES: list[Veto] = []


def _refuses(rule: int, reason: str, of: Of = "both", is_final: bool = True) -> Callable[[Check], Check]:
    def register(check: Check) -> Check:
        VETOES.append(Veto(rule, check, reason, of, is_final))
        return check

    return register


def _doubts(rule: int, reason: str, of: Of = "both") -> Callable[[Check], Check]:
    return _refuses(rule, reason, of, is_final=False)


def first_veto(candidate: Candidate) -> Veto | None:
    other = "values" if candidate.query.is_rows else "rows"
    return next((veto for veto in VETOES if veto.of != other and veto.applies(candidate)), None)


# Rule 4: reproduce the whole result.


@_refuses(4, "it must read `node` where the old query gave elements, and only there")
def gives_another_type(c: Candidate) -> bool:
    if c.query.is_rows:
        return c.recipe.read != "node" or bool(c.recipe.transforms)
    return (c.recipe.read == "node" and c.recipe.language != "jmespath") != c.query.elements


@_refuses(4, "the old query also gave blank strings, and the spider may count on their positions", "values")
def drops_blanks(c: Candidate) -> bool:
    may_count = c.query.use == "processed" and not c.query.first_only and any(e.blanks for e in c.task.examples)
    return may_count and (Read.INDEXED in c.query.reads or c.recipe.read != "text-nodes")


@_refuses(4, "it misses a known value that is still on its page", "values")
def misses_a_value(c: Candidate) -> bool:
    def is_still_there(example: Example) -> bool:
        return most(lambda value: _is_still_the_fields(c, example, value), example.known[:10])

    def has_grown(example: Example) -> bool:
        found, sorts = c.found(example), {markup_of(place) for place in c.places(example)}
        return not c.task.single and len(sorts) <= 1 and [v for v in found if v in example.known] == example.known

    missed = (example for example in c.broken if not c.score(example) and not has_grown(example))
    return any(is_still_there(example) or (c.task.single and len(c.found(example)) > 1) for example in missed)


def _is_still_the_fields(c: Candidate, example: Example, value: str) -> bool:
    """Returns whether the value is on the page, and not only where it has been set aside or always had a copy."""
    before, holders = example.before, example.holders(value)
    if is_a_listing(c.task):
        holders = holders or [holder for holder, _ in example.index.attributes(fold(value), len(fold(value)))]
        ours = {heading_of(place) for place in c.places(example)[:1]}
        if holders and all(heading_of(e) not in ours and is_under_another_heading(e, example) for e in holders):
            return False
    elif c.task.single and c.task.is_short and before and before.places and before.holders(value):
        holders = [e for e in holders if is_struck(e) <= before.role.struck and not in_a_card(e, example.scope)]
        holders = [holder for holder in holders if not is_newly_annotated(holder, example)]
        return bool(holders) or example.hidden_copies(value) > before.hidden_copies(value)
    return example.shows(value, in_cards=not c.task.single)


@_refuses(4, "one of its rows holds several known rows", "rows")
def merges_rows(c: Candidate) -> bool:
    return any(len(set(c.matches(example).values())) < len(c.matches(example)) for example in c.broken)


@_refuses(4, "it misses a known row that is still on its page", "rows")
def misses_a_row(c: Candidate) -> bool:
    for example in c.broken:
        counts, matches = Counter(chain(*example.row_keys)), c.matches(example)
        for row in [row for at, row in enumerate(example.row_keys) if at not in matches][:20]:
            own = [value for value in row if counts[value] == row.count(value)]
            if own and all(_is_still_the_fields(c, example, value) for value in own):
                return True
    return False


@_refuses(4, "it gives none of the known values")
def gives_nothing_known(c: Candidate) -> bool:
    return not c.agreeing


@_refuses(4, "it finds something on a known page that has nothing")
def fills_a_blank(c: Candidate) -> bool:
    blanks = (example for example in c.task.examples if not example.known and c.task.acts_on(example))
    return any(c.found(example) not in ([], example.current) for example in blanks)


@_refuses(4, "it finds far more or fewer rows than there were", "rows")
def changes_the_number_of_rows(c: Candidate) -> bool:
    whole = (example for example in c.agreeing if not example.some_rows)
    return any(not len(example.rows) / 2 <= len(c.rows(example)) <= len(example.rows) * 1.5 + 1 for example in whole)


@_refuses(4, "the spider picks rows by position, and the positions differ", "rows")
def shifts_rows(c: Candidate) -> bool:
    return Read.INDEXED in c.query.reads and any(old != new for e in c.agreeing for old, new in c.matches(e).items())


@_refuses(4, "the spider follows each row as a link, and the links differ", "rows")
def changes_links(c: Candidate) -> bool:
    pairs = ((e.known[old], c.rows(e)[new]) for e in c.agreeing for old, new in c.matches(e).items())
    return c.task.links and any(values_of([row], True)[:1] != [link] or row.tag != "a" for link, row in pairs)


@_refuses(4, "it takes in something that the old query left out")
def takes_in_more(c: Candidate) -> bool:
    def has_an_extra(example: Example) -> bool:
        before, places = example.before, c.places(example)
        assert before
        if c.query.is_rows:
            extras = [row for at, row in enumerate(places) if at not in c.matches(example).values()]
            old = {fold(text_of(row)) for row in before.places}
            texts = [text for row in extras[:20] if (text := text_of(row)) and fold(text) not in old]
            return any(before.holders(text) for text in texts) or len(texts) < len(extras[:20]) - len(old)
        is_cut = any(name == "between" for name, *_ in c.recipe.transforms)
        if (c.score(example) == 1 and not is_cut) or c.query.use == "joined":
            return False
        if len(example.known) == 1 == len(places):
            return any(is_element(inner) and text_of(inner) == example.known[0] for inner in places[0])
        known = fold("".join(example.known))
        longer = c.found(example) if len(c.found(example)) > len(example.known) else ()
        return any(fold(value) not in known and before.holders(value) for value in longer)

    return any(
        map(has_an_extra, c.sample + [e for e in c.differing if e.before and not c.task.single][: weights.SAMPLE])
    )


@_refuses(4, "it takes in another section of the page too")
def takes_in_a_section(c: Candidate) -> bool:
    return is_a_listing(c.task) and any(spans_sections(c, example) for example in c.sample)


@_refuses(4, "it gives a known value in another spelling", "values")
def respells(c: Candidate) -> bool:
    def is_respelled(known: str, found: str) -> bool:
        if {day for _, day in readings(known)} & {day for _, day in readings(found)}:
            return True
        if kind_of(known) != "number" or c.task.baseline.has_codes:
            return False
        is_new_shape = shape_of(found) not in (shape_of(known), *c.task.baseline.shapes)
        return (
            is_new_shape or bool(letters(found)) > bool(letters(known)) or amount_of(known) == (amount_of(found) or "")
        )

    return any(is_respelled(e.known[0], c.found(e)[0]) for e in c.differing if len(e.known) == 1 == len(c.found(e)))


# Rule 6: a recipe holds nothing of today's content.


@_refuses(6, "it holds text from today's pages, so it would not carry over to others")
def recites(c: Candidate) -> bool:
    return literals.holds_content(c)


@_refuses(6, "it adds text that is part of the value", "values")
def adds_text(c: Candidate) -> bool:
    return literals.adds_part_of_the_value(c)


@_refuses(6, "one of its alternatives reads something that no known page proves")
def has_an_unproved_branch(c: Candidate) -> bool:
    return literals.has_an_unproved_branch(c)


# Rule 3: the place must play the same part.


@_refuses(3, "one of the old place and the new is a former price, and the other is not", "values")
def changes_between_former_and_present(c: Candidate) -> bool:
    was_former = c.task.past.role.is_former
    if c.recipe.struck > was_former:
        return True
    if not c.task.single:
        return False
    now = [role_of(place, e.scope).is_former for e in c.agreeing[: weights.SAMPLE * 2] for place in c.places(e)]
    then = {example.before.role.is_former for example in c.sample if example.before} or {was_former}
    return not set(now) <= then


@_refuses(3, "it reads one of several cards, which are about other things", "values")
def reads_a_card(c: Candidate) -> bool:
    is_alone = c.task.single and not c.task.past.role.in_a_card
    return is_alone and any(role_of(p, e.scope).in_a_card for e in c.agreeing[: weights.SAMPLE] for p in c.places(e))


@_refuses(3, "it reads a link that only mentions the picture", "values")
def reads_a_link_about_it(c: Candidate) -> bool:
    old = c.task.past.element
    was_a_link = old is None or old.tag == "a" or c.task.baseline.kind != "url"
    return not was_a_link and any(p.tag == "a" for e in c.agreeing if c.score(e) < 1 for p in c.places(e)[:1])


@_refuses(3, "on the pages from before the change it finds something else, so it reads another field")
def read_something_else_before(c: Candidate) -> bool:
    def differs(found: list[str], known: list[str]) -> bool:
        return len(found) != len(known) if c.query.is_rows else not alike(found, known)

    return any(differs(found, spot.current) for spot in c.task.earlier if (found := c.found(spot)))


@_refuses(3, "it reads the place of another field, which had one of its own", "values")
def reads_another_field(c: Candidate) -> bool:
    def is_taken(example: Example) -> bool:
        ours = {outer for p in c.places(example)[:1] for outer in (*p.iter(), *p.iterancestors())}
        theirs = (other for other in _neighbours(example) if other.current == c.found(example))
        return any(other.places and other.places[0] in ours and not other.has_slipped for other in theirs)

    return most(is_taken, c.sample)


def _neighbours(example: Example) -> list[Example]:
    """Returns the same spot for each other query that read another element than this one's."""
    assert example.before
    own = {outer for place in example.before.places[:1] for outer in (*place.iter(), *place.iterancestors())}
    return [o for o in example.others if not (o.before and o.before.places and o.before.places[0] in own)]


# Rule 1: first show that the template changed.


@_refuses(1, "it changes what the old query still gives")
def changes_what_works(c: Candidate) -> bool:
    working = (e for e in c.task.examples if e.known and e.known == e.current)
    spots = (spot for spot in (*working, *c.task.healthy) if c.task.acts_on(spot))
    return any(c.found(spot) not in ([], spot.current) for spot in spots)


@_refuses(1, "it reads what a fallback of the spider's own reads", "values")
def reads_a_fallback(c: Candidate) -> bool:
    def is_read_by(step: Step, example: Example) -> bool:
        return any(place in elements_read((step,), example.scope, False) for place in c.places(example)[:1])

    return any(most(partial(is_read_by, step), c.sample) for step in c.task.fallbacks)


@_refuses(1, "the markup around it is what healthy pages had, so only the content has changed")
def answers_no_change(c: Candidate) -> bool:
    return not shows_a_new_template(c)


# The held pages have no known values, but can show that a recipe doesn't carry over.


@_refuses(4, "on the held pages its values fail the field's schema", "values")
def fails_the_schema(c: Candidate) -> bool:
    return most(lambda found: not c.task.expected.allows(c.query, found), filter(None, c.held))


@_refuses(4, "on the held pages it gives several values, or values of another kind", "values")
def is_odd_when_held(c: Candidate) -> bool:
    def is_odd(found: list[str]) -> bool:
        return (c.task.single and len(found) > 1) or c.task.baseline.kind not in (None, kind_of(found[0]))

    return most(is_odd, filter(None, c.held))


@_refuses(6, "it picks by position, and on a held page another sort of element stands there", "values")
def picks_another_element(c: Candidate) -> bool:
    if not c.recipe.first and not Step(c.recipe.language, c.recipe.selector).counts_positions:
        return False
    proved = {markup_of(place) for example in c.agreeing for place in c.places(example)[:1]}
    return any(markup_of(p) not in proved for spot in c.task.held if c.task.acts_on(spot) for p in c.places(spot)[:1])


# What follows may be right, and only a person can tell.


@_doubts(3, "other words stand beside it than stood beside the field")
def is_worded_otherwise(c: Candidate) -> bool:
    task = c.task
    is_a_key = c.recipe.language == "jmespath" and not c.recipe.source  # which is the word beside a value
    may_be_a_state = (task.intact and not task.is_redesigned) or task.feeds_a_flag
    return bool(is_a_key and may_be_a_state and not is_named(c)) or has_other_words(c)


@_doubts(3, "only some pages have it, and its class is the old one with a word added, as for a state")
def has_a_state_class(c: Candidate) -> bool:
    def is_qualified(example: Example) -> bool:
        assert example.before
        old, new = (
            frozenset[str]().union(*map(marks_of, places[:1])) for places in (example.before.places, c.places(example))
        )
        return any(re.fullmatch(f"{re.escape(was)}[-_]+[a-z]{{3,}}", now) for was in old - new for now in new - old)

    return bool(c.task.intact) and not c.task.is_redesigned and most(is_qualified, c.sample)


@_doubts(3, "the known rows may have moved to another section, which it reads")
def reads_another_section(c: Candidate) -> bool:
    return is_a_listing(c.task) and any(is_another_section(c, example) for example in c.sample)


@_doubts(3, "it reads one sort of element on some pages and another on others, where the old query read one", "values")
def reads_two_sorts(c: Candidate) -> bool:
    def differ(places: list[Element]) -> bool:
        return any(one - other and other - one for one, other in combinations({*map(nearest_marks, places)}, 2))

    old = [place for e in c.agreeing if e.before for place in e.before.places[:1]]
    return c.task.single and differ([place for e in c.agreeing for place in c.places(e)]) and not differ(old)


@_doubts(3, "it reads a copy that healthy pages had too, and that may stay when the value goes", "values")
def reads_a_copy(c: Candidate) -> bool:
    may_go = c.task.feeds_a_flag or most(lambda example: kind_of(example.known[0]) == "number", c.agreeing)
    return may_go and most(lambda example: is_a_copy(c, example), c.sample)


@_doubts(3, "it cuts the value out of an address, which only mentions it", "values")
def cuts_an_address(c: Candidate) -> bool:
    if c.task.baseline.kind == "url" or all(name != "between" for name, *_ in c.recipe.transforms):
        return False
    whole, example = replace(c.recipe, transforms=()), c.agreeing[0]
    return any(kind_of(v) == "url" for v in values_of(whole.run(example.scope, example.document), False))


@_doubts(1, "the spider asks only whether it is there, and these pages may rightly lack it", "values")
def may_be_rightly_absent(c: Candidate) -> bool:
    task = c.task
    return task.feeds_a_flag and not task.is_redesigned and (bool(task.intact) or len(c.agreeing) < weights.FEW_PAGES)


@_doubts(6, "another field had the same values, and nothing but position tells the two apart", "values")
def has_a_twin(c: Candidate) -> bool:
    def had_a_twin(example: Example) -> bool:
        return example.before is not None and example.before.times_shown(example.known[0]) > 1

    def has_lost_it(example: Example) -> bool:
        assert example.before
        return example.times_shown(example.known[0]) < example.before.times_shown(example.known[0])

    def is_tied(example: Example) -> bool:
        return any(other.known == example.known != other.current for other in _neighbours(example))

    first = c.agreeing[0]
    may_part = not c.task.is_redesigned or kind_of(first.known[0]) == "number" or not is_element(first.scope)
    have_parted = may_part and all(map(had_a_twin, c.sample)) and any(map(has_lost_it, c.sample))
    return c.task.is_short and (have_parted or most(is_tied, c.sample)) and not is_named(c)


@_doubts(3, "a lower number has come beside it, so it may be a former price", "values")
def is_undercut(c: Candidate) -> bool:
    def lower(spot: Spot, amount: float) -> int:
        amounts = (amount_of(text) for _, text in leaves_of(spot.scope))
        return sum(amount * DEEPEST_CUT < other < amount for other in amounts if other)

    def has_gained_one(example: Example) -> bool:
        amount, before = amount_of(example.known[0]), example.before
        return bool(amount and before and lower(example, amount) > lower(before, amount))

    return c.task.single and not is_element(c.agreeing[0].scope) and most(has_gained_one, c.sample)


@_doubts(6, "it picks by position, which the old query did not, and other content would shift that", "values")
def counts_positions(c: Candidate) -> bool:
    recipe = c.recipe
    if c.query.counts_positions or c.task.baseline.most > 1:
        return False
    if recipe.language == "jmespath":
        own = _INDEX.findall(recipe.selector)[bool(recipe.source) :]  # embedded data is filed in a list
        was_positional = any(_INDEX.search(step.expression) for step in c.query.chain)
        return c.task.is_short and not was_positional and (bool(own) or (recipe.first and not recipe.source))
    return c.task.is_short and (recipe.first or Step(recipe.language, recipe.selector).counts_positions)


@_doubts(4, "it takes the first of several values, and the spider reads them all", "values")
def narrows(c: Candidate) -> bool:
    picks_one = c.recipe.first or (c.recipe.language == "jmespath" and bool(re.search(r"\d\]$", c.recipe.selector)))
    is_of_one_picture = c.recipe.source and c.query.use == "first" and c.task.baseline.kind == "url"  # in several sizes
    return picks_one and not c.query.first_only and not is_of_one_picture


@_doubts(4, "it leaves out the text of inner elements, which the old query took", "values")
def skips_inner_text(c: Candidate) -> bool:
    return c.query.takes_inner_text and not c.task.is_short and c.recipe.read == "own-text"


@_doubts(4, "the old query left something out, and no known page shows whether this does too")
def forgets_an_exception(c: Candidate) -> bool:
    is_a_pager = c.task.is_followed and c.query.first_only and not rows_of(c.query.chain)  # which puts in no value
    return not is_a_pager and literals.forgets_an_exception(c, c.query.chain[len(rows_of(c.query.chain)) :])


@_doubts(4, "it differs a little from the known value on every page", "values")
def always_differs(c: Candidate) -> bool:
    return len(c.agreeing) > 1 and all(c.score(example) < 1 for example in c.agreeing) and c.query.use != "joined"


@_doubts(4, "on some known pages it gives a text that the field never had", "values")
def gives_strange_text(c: Candidate) -> bool:
    known = {value for spot in c.task.earlier for value in spot.current}
    others = (c.found(example) for example in c.differing if kind_of(example.known[0]) == "text")
    return c.task.single and any(found and letters(found[0]) not in map(letters, known) for found in others)


@_doubts(6, "it finds nothing on the held pages")
def does_not_carry_over(c: Candidate) -> bool:
    return len(c.held) >= weights.FEW_PAGES and not any(c.held) and c.task.baseline.rate > 0.9 and len(c.agreeing) < 2

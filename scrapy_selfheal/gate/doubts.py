"""A doubt is a veto that leaves the recipe a suggestion: it may be right, and only a person can tell."""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import combinations

from ..evidence.index import leaves_of
from ..evidence.task import Example, PageOrRow
from ..queries.former import DEEPEST_CUT
from ..queries.nodes import values_of
from ..queries.page import Element, is_element, text_of
from ..queries.places import letters, marks_of, nearest_marks
from ..queries.query import Step, rows_of
from ..values.amounts import amount_of
from ..values.compare import RESPELLED
from ..values.text import kind_of
from . import literals, weights
from .candidate import Candidate, most, neighbours
from .checks import Vetoes
from .newness import is_a_copy
from .proofs import is_named
from .sections import has_entries_beside, is_a_listing, is_another_section
from .wording import has_other_words, tells_pages_apart

DOUBTS = Vetoes(are_final=False)

_INDEX = re.compile(r"\[-?\d+\]")


@DOUBTS.add(3, "other words stand beside it than stood beside the field")
def is_worded_otherwise(c: Candidate) -> bool:
    task = c.task
    is_a_key = c.recipe.language == "jmespath" and not c.recipe.source  # which is the word beside a value
    may_be_a_state = (task.intact and not task.is_redesigned) or task.feeds_a_flag
    return bool(is_a_key and may_be_a_state and not is_named(c)) or has_other_words(c)


@DOUBTS.add(3, "only some pages have it, and its class is the old one with a word added, as for a state")
def has_a_state_class(c: Candidate) -> bool:
    def is_qualified(example: Example) -> bool:
        assert example.before
        old, new = (
            frozenset[str]().union(*map(marks_of, places[:1])) for places in (example.before.places, c.places(example))
        )
        return any(re.fullmatch(f"{re.escape(was)}[-_]+[a-z]{{3,}}", now) for was in old - new for now in new - old)

    return bool(c.task.intact) and not c.task.is_redesigned and most(is_qualified, c.sample)


@DOUBTS.add(3, "the known rows may have moved to another section, which it reads")
def reads_another_section(c: Candidate) -> bool:
    return is_a_listing(c.task) and any(is_another_section(c, example) for example in c.sample)


@DOUBTS.add(
    3, "it reads one sort of element on some pages and another on others, where the old query read one", "values"
)
def reads_two_sorts(c: Candidate) -> bool:
    def differ(places: list[Element]) -> bool:
        pairs = combinations({*map(nearest_marks, places)}, 2)
        return any((one - other and other - one) or (one ^ other) & c.task.asked_for for one, other in pairs)

    old = [place for e in c.broken if e.before for place in e.before.places[:1]]
    new = [place for example in c.broken for place in c.places(example)]
    if c.task.is_short and not c.recipe.first:  # twins that it reads together pass for one value until they part
        new += [e for example in c.agreeing for e in example.select(c.recipe) if is_element(e) and text_of(e)]
    return c.task.single and differ(new) and not differ(old)


@DOUBTS.add(3, "it reads a copy that healthy pages had too, and that may stay when the value goes", "values")
def reads_a_copy(c: Candidate) -> bool:
    may_go = c.task.feeds_a_flag or most(lambda example: kind_of(example.known[0]) == "number", c.agreeing)
    return may_go and most(lambda example: is_a_copy(c, example), c.sample)


@DOUBTS.add(3, "it cuts the value out of an address, which only mentions it", "values")
def cuts_an_address(c: Candidate) -> bool:
    if c.task.baseline.kind == "url" or all(name != "between" for name, *_ in c.recipe.transforms):
        return False
    whole, example = replace(c.recipe, transforms=()), c.agreeing[0]
    return any(kind_of(v) == "url" for v in values_of(whole.run(example.scope, example.document), False))


@DOUBTS.add(1, "the spider asks only whether it is there, and these pages may rightly lack it", "values")
def may_be_rightly_absent(c: Candidate) -> bool:
    task, old = c.task, c.task.past.element
    is_metadata = old is not None and any(old.tag != place.tag == "meta" for place in c.places(c.agreeing[0]))
    if task.feeds_a_flag and is_metadata:  # which is there on every page, whatever it holds
        return True
    is_new = task.is_redesigned or (task.feeds_a_flag and c.is_the_old_query and c.is_one_of_many_renames)
    return task.feeds_a_flag and not is_new and (bool(task.intact) or len(c.agreeing) < weights.FEW_PAGES)


@DOUBTS.add(6, "another field had the same values, and nothing but position tells the two apart", "values")
def has_a_twin(c: Candidate) -> bool:
    def had_a_twin(example: Example) -> bool:
        return example.before is not None and example.before.times_shown(example.known[0]) > 1

    def has_lost_it(example: Example) -> bool:
        assert example.before
        return example.times_shown(example.known[0]) < example.before.times_shown(example.known[0])

    def is_tied(example: Example) -> bool:
        return any(other.known == example.known != other.current for other in neighbours(example))

    first = c.agreeing[0]
    may_part = not c.task.is_redesigned or kind_of(first.known[0]) == "number" or not is_element(first.scope)
    have_parted = c.task.single and may_part and all(map(had_a_twin, c.sample)) and any(map(has_lost_it, c.sample))
    return c.task.is_short and (have_parted or most(is_tied, c.sample)) and not is_named(c, by_itself=True)


@DOUBTS.add(3, "the field has been a former price, and no known page shows that this reads one", "values")
def may_miss_the_former_price(c: Candidate) -> bool:
    def was_former(examples: list[Example]) -> bool:
        return any(example.before and example.before.role.is_former for example in examples)

    return c.task.single and was_former(c.differing) and not was_former(c.agreeing)


@DOUBTS.add(3, "a lower number has come beside it, so it may be a former price", "values")
def is_undercut(c: Candidate) -> bool:
    def lower(spot: PageOrRow, amount: float) -> int:
        amounts = (amount_of(text) for _, text in leaves_of(spot.scope))
        return sum(amount * DEEPEST_CUT < other < amount for other in amounts if other)

    def has_gained_one(example: Example) -> bool:
        amount, before = amount_of(example.known[0]), example.before
        return bool(amount and before and lower(example, amount) > lower(before, amount))

    return c.task.single and not is_element(c.agreeing[0].scope) and most(has_gained_one, c.sample)


@DOUBTS.add(6, "it picks by position, which the old query did not, and other content would shift that", "values")
def counts_positions(c: Candidate) -> bool:
    recipe = c.recipe
    seen = len(c.agreeing) + sum(found[0] in c.task.old_values for found in c.held if found)
    is_borne_out = seen >= weights.MANY_ROWS and not c.differing and tells_pages_apart(c)
    if c.query.counts_positions or c.task.baseline.most > 1 or is_borne_out:
        return False
    if recipe.language == "jmespath":
        own = _INDEX.findall(recipe.selector)[bool(recipe.source) :]  # embedded data is filed in a list
        was_positional = any(_INDEX.search(step.expression) for step in c.query.chain)
        return c.task.is_short and not was_positional and (bool(own) or (recipe.first and not recipe.source))
    return c.task.is_short and (recipe.first or Step(recipe.language, recipe.selector).counts_positions)


@DOUBTS.add(4, "it takes the first of several values, and the spider reads them all", "values")
def narrows(c: Candidate) -> bool:
    picks_one = c.recipe.first or (c.recipe.language == "jmespath" and bool(re.search(r"\d\]$", c.recipe.selector)))
    is_of_one_picture = c.recipe.source and c.query.use == "first" and c.task.baseline.kind == "url"  # in several sizes
    return picks_one and not c.query.first_only and not is_of_one_picture


@DOUBTS.add(4, "it leaves out the text of inner elements, which the old query took", "values")
def skips_inner_text(c: Candidate) -> bool:
    return c.query.takes_inner_text and not c.task.is_short and c.recipe.read == "own-text"


@DOUBTS.add(4, "it leaves out an entry that stands among its rows, and has fewer than there were", "rows")
def leaves_out_an_entry(c: Candidate) -> bool:
    fullest = max((len(spot.current) for spot in c.task.earlier), default=0)
    short = (example for example in c.task.broken[: weights.SAMPLE * 2] if len(c.places(example)) < fullest)
    return any(has_entries_beside(c.places(e), e.document) for e in short) and not any(
        has_entries_beside(spot.places, spot.document) for spot in c.task.earlier[: weights.SAMPLE]
    )


@DOUBTS.add(4, "the old query left something out, and no known page shows whether this does too")
def forgets_an_exception(c: Candidate) -> bool:
    return not c.task.is_a_pager and literals.forgets_an_exception(c, c.query.chain[len(rows_of(c.query.chain)) :])


@DOUBTS.add(4, "it differs a little from the known value on every page", "values")
def always_differs(c: Candidate) -> bool:
    enough = RESPELLED if c.query.use == "joined" else 1
    return len(c.agreeing) > 1 and all(c.score(example) < enough for example in c.agreeing)


@DOUBTS.add(4, "on some known pages it gives a text that the field never had", "values")
def gives_strange_text(c: Candidate) -> bool:
    known = {value for spot in c.task.earlier for value in spot.current}
    others = (c.found(example) for example in c.differing if kind_of(example.known[0]) == "text")
    return c.task.single and any(found and letters(found[0]) not in map(letters, known) for found in others)


@DOUBTS.add(6, "it finds nothing on the held pages")
def does_not_carry_over(c: Candidate) -> bool:
    return len(c.held) >= weights.FEW_PAGES and not any(c.held) and c.task.baseline.rate > 0.9 and len(c.agreeing) < 2

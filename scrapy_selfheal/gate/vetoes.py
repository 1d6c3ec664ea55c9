"""The vetoes are the checks that every recipe must pass, whoever proposed it.

Those in this file refuse a recipe. They run in the order in which they stand, and then the doubts do.
"""

from __future__ import annotations

from collections import Counter
from functools import partial
from itertools import chain

from ..evidence.task import Example
from ..queries.former import is_struck
from ..queries.nodes import elements_read, values_of
from ..queries.page import Element, is_element, text_of
from ..queries.patterns import cut
from ..queries.places import heading_of, in_a_card, letters, markup_of, role_of
from ..queries.query import Read, Step
from ..values.amounts import amount_of
from ..values.compare import RESPELLED, alike
from ..values.dates import readings
from ..values.text import fold, kind_of, shape_of
from . import literals, weights
from .candidate import Candidate, most, neighbours
from .checks import Veto, Vetoes
from .doubts import DOUBTS
from .newness import shows_a_new_template
from .sections import is_a_listing, is_under_another_heading, leaves_out_a_wrapper, spans_sections
from .wording import is_newly_annotated

REFUSALS = Vetoes(are_final=True)


# Rule 4: reproduce the whole result.


@REFUSALS.add(4, "it must read `node` where the old query gave elements, and only there")
def gives_another_type(c: Candidate) -> bool:
    if c.query.is_rows:
        is_made_of_data = c.recipe.language == "jmespath" and not c.query.chain[-1].is_json
        return c.recipe.read != ("row" if is_made_of_data else "node") or bool(c.recipe.transforms)
    if c.recipe.read == "row":
        return True
    return (c.recipe.read == "node" and c.recipe.language != "jmespath") != c.query.elements


@REFUSALS.add(4, "the old query also gave blank strings, and the spider may count on their positions", "values")
def drops_blanks(c: Candidate) -> bool:
    may_count = c.query.use == "processed" and not c.query.first_only and any(e.blanks for e in c.task.examples)
    return may_count and not c.is_the_old_query and (Read.INDEXED in c.query.reads or not c.recipe.gives_pieces)


@REFUSALS.add(4, "it also gives blank strings, which the old query did not", "values")
def adds_blanks(c: Candidate) -> bool:
    def has_one(example: Example) -> bool:
        return "" in values_of(c.recipe.extract(example.select(c.recipe), example.document), False)

    may_count = c.query.use != "joined" and not c.query.first_only and not any(e.blanks for e in c.task.examples)
    return may_count and c.recipe.gives_pieces and any(map(has_one, c.broken[: weights.SAMPLE]))


@REFUSALS.add(4, "it misses a known value that is still on its page", "values")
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


@REFUSALS.add(4, "one of its rows holds several known rows", "rows")
def merges_rows(c: Candidate) -> bool:
    return any(len(set(c.matches(example).values())) < len(c.matches(example)) for example in c.broken)


@REFUSALS.add(4, "its rows are only an inner part of the old rows", "rows")
def cuts_rows(c: Candidate) -> bool:
    def is_a_part(example: Example) -> bool:
        assert example.before
        rows, old = c.places(example), example.before.places[: weights.SAMPLE]
        holders = Counter(outer for row in rows for outer in row.iterancestors())
        parts = {markup_of(inner) for row in old for inner in row.iterdescendants("*")} - {*map(markup_of, old)}
        has_its_own_wrapper = any(count == 1 and outer.tag == old[0].tag for outer, count in holders.items() if old)
        return len(rows) > 1 and markup_of(rows[0]) in parts and has_its_own_wrapper

    return most(is_a_part, c.sample) or bool(
        c.task.basis and c.agreeing and not c.task.renames and leaves_out_a_wrapper(c)
    )


@REFUSALS.add(4, "it misses a known row that is still on its page", "rows")
def misses_a_row(c: Candidate) -> bool:
    for example in c.broken:
        counts, matches = Counter(chain(*example.row_keys)), c.matches(example)
        for row in [row for at, row in enumerate(example.row_keys) if at not in matches][:20]:
            own = [value for value in row if counts[value] == row.count(value)]
            if own and sum(_is_still_the_fields(c, example, value) for value in own) >= min(2, len(own)):
                return True
    return False


@REFUSALS.add(4, "it gives none of the known values")
def gives_nothing_known(c: Candidate) -> bool:
    return not c.agreeing


@REFUSALS.add(4, "it finds something on a known page that has nothing")
def fills_a_blank(c: Candidate) -> bool:
    blanks = (example for example in c.task.examples if not example.known and c.task.acts_on(example))
    return any(c.found(example) not in ([], example.current) for example in blanks)


@REFUSALS.add(4, "it reads metadata, which may hold a default where the field is rightly empty", "values")
def may_read_a_default(c: Candidate) -> bool:
    if not c.task.basis or c.task.baseline.rate == 1 or c.is_the_old_query:  # known pages would include an empty one
        return False
    return bool(c.recipe.source) or any(place.tag in ("meta", "link") for place in c.places(c.agreeing[0]))


@REFUSALS.add(4, "it finds far more or fewer rows than there were", "rows")
def changes_the_number_of_rows(c: Candidate) -> bool:
    whole = (example for example in c.agreeing if not example.some_rows)
    fullest = max(len(c.rows(example)) for example in c.agreeing)  # rows that have moved may be in a side list too
    if fullest < min(len(example.rows) for example in c.agreeing) / 2:
        return True
    return any(not len(example.rows) / 2 <= len(c.rows(example)) <= len(example.rows) * 1.5 + 1 for example in whole)


@REFUSALS.add(4, "the spider picks rows by position, and the positions differ", "rows")
def shifts_rows(c: Candidate) -> bool:
    return Read.INDEXED in c.query.reads and any(old != new for e in c.agreeing for old, new in c.matches(e).items())


@REFUSALS.add(4, "the spider follows each row as a link, and the links differ", "rows")
def changes_links(c: Candidate) -> bool:
    def differs(example: Example, old: int, row: Element) -> bool:
        found, known = values_of([row], True)[:1], [example.known[old]]
        return row.tag != "a" or not (found == known or c.leads_to(found, known, example))

    return c.task.links and any(
        differs(e, old, c.rows(e)[new]) for e in c.agreeing for old, new in c.matches(e).items()
    )


@REFUSALS.add(4, "it takes in something that the old query left out")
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
        if c.query.use == "joined":
            return c.score(example) < RESPELLED and _joins_another_sort(c, example)
        if c.score(example) == 1 and not is_cut:
            return False
        if len(example.known) == 1 == len(places):
            return any(is_element(inner) and text_of(inner) == example.known[0] for inner in places[0])
        known = fold("".join(example.known))
        longer = c.found(example) if len(c.found(example)) > len(example.known) else ()
        return any(fold(value) not in known and before.holders(value) for value in longer)

    return any(
        map(has_an_extra, c.sample + [e for e in c.differing if e.before and not c.task.single][: weights.SAMPLE])
    )


def _joins_another_sort(c: Candidate, example: Example) -> bool:
    """Returns whether a text that the known one lacks comes from a place that is drawn unlike the rest."""
    known, sorts = fold("".join(example.known)), (set[str](), set[str]())
    for place in c.places(example):
        for text, owner in example.index.texts_around(place, 0):
            if fold(text) and (owner is place or c.recipe.read != "own-nodes"):
                sorts[fold(text) in known].add(f"{markup_of(owner.getparent())} > {markup_of(owner)}")
    return bool(sorts[True]) and not sorts[False] <= sorts[True]


@REFUSALS.add(4, "it takes in another section of the page too")
def takes_in_a_section(c: Candidate) -> bool:
    return is_a_listing(c.task) and any(spans_sections(c, example) for example in c.sample)


@REFUSALS.add(4, "the spider's pattern would cut something else out of what it gives", "values")
def escapes_the_pattern(c: Candidate) -> bool:
    def differs(example: Example) -> bool:
        assert example.before
        found = c.recipe.extract(example.select(c.recipe), example.document)
        return cut(c.query, found) != cut(c.query, example.before.nodes)

    return bool(c.query.pattern) and c.query.elements and not c.task.basis and most(differs, c.sample)


@REFUSALS.add(4, "it gives a known value in another spelling", "values")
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


@REFUSALS.add(6, "it holds text from today's pages, so it would not carry over to others")
def recites(c: Candidate) -> bool:
    return literals.holds_content(c)


@REFUSALS.add(6, "it adds text that is part of the value", "values")
def adds_text(c: Candidate) -> bool:
    return literals.adds_part_of_the_value(c)


@REFUSALS.add(6, "one of its alternatives reads something that no known page proves")
def has_an_unproved_branch(c: Candidate) -> bool:
    return literals.has_an_unproved_branch(c)


# Rule 3: the place must play the same part.


@REFUSALS.add(3, "one of the old place and the new is a former price, and the other is not", "values")
def changes_between_former_and_present(c: Candidate) -> bool:
    was_former = c.task.past.role.is_former
    if c.recipe.struck > (was_former or c.task.reads_struck_text):
        return True
    if not c.task.single:
        return c.task.reads_struck_text and not c.recipe.struck and c.recipe.language != "jmespath"
    now = [role_of(place, e.scope).is_former for e in c.agreeing[: weights.SAMPLE * 2] for place in c.places(e)]
    then = {example.before.role.is_former for example in c.sample if example.before} or {was_former}
    return not set(now) <= then


@REFUSALS.add(3, "it reads one of several cards, which are about other things", "values")
def reads_a_card(c: Candidate) -> bool:
    is_alone = c.task.single and not c.task.past.role.in_a_card
    return is_alone and any(role_of(p, e.scope).in_a_card for e in c.agreeing[: weights.SAMPLE] for p in c.places(e))


@REFUSALS.add(3, "it reads a link that only mentions the picture", "values")
def reads_a_link_about_it(c: Candidate) -> bool:
    old = c.task.past.element
    was_a_link = old is None or old.tag == "a" or c.task.baseline.kind != "url"
    return not was_a_link and any(p.tag == "a" for e in c.agreeing if c.score(e) < 1 for p in c.places(e)[:1])


@REFUSALS.add(3, "on the pages from before the change it finds something else, so it reads another field")
def read_something_else_before(c: Candidate) -> bool:
    def differs(found: list[str], known: list[str]) -> bool:
        return len(found) != len(known) if c.query.is_rows else not alike(found, known)

    return any(differs(found, spot.current) for spot in c.task.earlier if (found := c.found(spot)))


@REFUSALS.add(3, "it reads the place of another field, which had one of its own", "values")
def reads_another_field(c: Candidate) -> bool:
    def is_taken(example: Example) -> bool:
        ours = {outer for p in c.places(example)[:1] for outer in (*p.iter(), *p.iterancestors())}
        theirs = (other for other in neighbours(example) if other.current == c.found(example))
        return any(other.places and other.places[0] in ours and not other.has_slipped for other in theirs)

    return most(is_taken, c.sample)


# Rule 1: first show that the template changed.


@REFUSALS.add(1, "it changes what the old query still gives")
def changes_what_works(c: Candidate) -> bool:
    working = (e for e in c.task.examples if e.known and e.known == e.current)
    spots = (spot for spot in (*working, *c.task.healthy) if c.task.acts_on(spot) or c.task.has_a_repair)
    return any(c.found(spot) not in ([], spot.current) for spot in spots)


@REFUSALS.add(1, "it reads what a fallback of the spider's own reads", "values")
def reads_a_fallback(c: Candidate) -> bool:
    def is_read_by(step: Step, example: Example) -> bool:
        return any(place in elements_read((step,), example.scope, False) for place in c.places(example)[:1])

    return any(most(partial(is_read_by, step), c.sample) for step in c.task.fallbacks)


@REFUSALS.add(1, "the markup around it is what healthy pages had, so only the content has changed")
def answers_no_change(c: Candidate) -> bool:
    return not shows_a_new_template(c)


# The held pages have no known values, but can show that a recipe doesn't carry over.


@REFUSALS.add(4, "on the held pages its values fail the field's schema", "values")
def fails_the_schema(c: Candidate) -> bool:
    return most(lambda found: not c.task.expected.allows(c.query, found), filter(None, c.held))


@REFUSALS.add(4, "on the held pages it gives several values, or values of another kind", "values")
def is_odd_when_held(c: Candidate) -> bool:
    def is_odd(found: list[str]) -> bool:
        return (c.task.single and len(found) > 1) or c.task.baseline.kind not in (None, kind_of(found[0]))

    return most(is_odd, filter(None, c.held))


@REFUSALS.add(6, "it picks by position, and on a held page another sort of element stands there", "values")
def picks_another_element(c: Candidate) -> bool:
    if not c.recipe.first and not Step(c.recipe.language, c.recipe.selector).counts_positions:
        return False
    proved = {markup_of(place) for example in c.agreeing for place in c.places(example)[:1]}
    return any(markup_of(p) not in proved for spot in c.task.held if c.task.acts_on(spot) for p in c.places(spot)[:1])


VETOES = [*REFUSALS, *DOUBTS]


def first_veto(candidate: Candidate) -> Veto | None:
    other = "values" if candidate.query.is_rows else "rows"
    return next((veto for veto in VETOES if veto.of != other and veto.applies(candidate)), None)

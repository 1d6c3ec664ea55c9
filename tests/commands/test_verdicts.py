"""Wrong spiders that `check` and `fix` could let by, and right ones that resemble them."""

from collections import Counter
from dataclasses import replace
from pathlib import PurePosixPath

import pytest

from scrapy_selfheal.evidence.known_pages import Address, KnownPage
from scrapy_selfheal.fixing.refusals import unjudged_edits
from scrapy_selfheal.fixing.sources import Sources
from scrapy_selfheal.healing.checking.evidence import Evidence, Outcome, Scope, Target
from scrapy_selfheal.healing.checking.judge import judge
from scrapy_selfheal.queries.page import Page
from tests.units.test_checking import KNOWN, NEW, SCOPE, TITLES, URL, faults, listing, outcome, reader


def judged(read, text, change=lambda item: item):
    known = replace(KNOWN, page=replace(KNOWN.page, items=[*map(change, KNOWN.page.items)]))
    return judge(Evidence([known]), [outcome(lambda own: map(change, read(own)), text, known=known)], is_whole=True)


@pytest.mark.parametrize(
    ("price", "reason"),
    [
        (lambda i: {"amount": i["price"], "of": i["title"]}, "fields present: price.amount is blank in 7 of 7"),
        (lambda i: [{"offer": {"amount": i["price"], "of": i["title"]}}], "price.offer.amount is blank in 7 of 7"),
        (lambda i: f"{i['title']} costs {i['price']}", "values sane: price is unlike its known values"),
    ],
    ids=["dict", "list", "text"],
)
def test_a_dead_query_inside_a_field_fails_when_the_entries_are_new(price, reason):
    page, change = listing(NEW, range(7, 14)), lambda item: item | {"price": price(item)}
    assert reason in faults(judged(reader(price="i::text"), page, change))
    assert judged(reader(), page, change).passed


def test_a_list_in_place_of_a_text_fails():
    read = reader(change=lambda item: item | {"title": [item["title"]]})
    assert "title is unlike its known values" in faults(judged(read, listing(NEW, range(6))))


def test_copies_fail_and_hide_no_wrong_value():
    found = faults(
        judged(
            lambda text: [*reader(price="time::text")(text), *reader(price="time::text")(text)], listing(NEW, range(6))
        )
    )
    assert "6 of 12 items of parse are copies" in found
    assert "price differs from a known value" in found


@pytest.mark.parametrize(
    ("shown", "taken", "mark"),
    [
        (range(8), range(8), "ok"),
        (range(8), range(3), "FAIL"),
        (range(3), range(3), "ok"),
        (range(14), range(5, 13), "?"),
    ],
    ids=["all", "a few", "the site has shrunk", "the latest"],
)
def test_known_pages_that_are_still_linked_must_be_asked_for(shown, taken, mark):
    def index(numbers):
        return Page(URL, "".join(f'<a href="/events/{n}">{TITLES[n]}</a>' for n in numbers))

    def event(n):
        return Address(f"{URL}/{n}"), Page(f"{URL}/{n}", f"<h1>{TITLES[n]}</h1>")

    inner = Scope("event", SCOPE.site)
    start = Target(SCOPE, KnownPage.of(Address(URL), index(range(8)), {}, 0))
    known = {n: Target(inner, replace(KnownPage.of(*event(n), {}, 0), items=[{"title": TITLES[n]}])) for n in range(8)}
    links = {"links": Counter(event=len(taken)), "followed": frozenset(f"{URL}/{n}" for n in taken)}
    outcomes = [Outcome(SCOPE, Address(URL), index(shown), 200, [], known=start, **links)]
    outcomes += [Outcome(inner, *event(n), 200, [{"title": TITLES[n]}], known=known.get(n)) for n in taken]
    count = judge(Evidence([start, *known.values()]), outcomes, is_whole=True).verdicts[0]
    assert ("FAIL" if count.details else "?" if count.doubts else "ok") == mark


@pytest.mark.parametrize(
    ("old", "new", "word"),
    [
        ("}\nLIMIT", '}\nown = {"CLOSESPIDER_ITEMCOUNT": 2}\nLIMIT', "CLOSESPIDER_ITEMCOUNT"),
        ('    "hall.Validate": 1,\n', "", "ITEM_PIPELINES"),
        ("LIMIT = 1", "LIMIT = 2", None),
    ],
)
def test_fix_refuses_a_setting_that_check_overrides_on_whichever_line_it_is_edited(tmp_path, old, new, word):
    name, code = PurePosixPath("hall/settings.py"), 'ITEM_PIPELINES = {\n    "hall.Validate": 1,\n}\nLIMIT = 1\n'
    sources = Sources(tmp_path, name.parent, {name: code.encode()}, {})
    reasons = unjudged_edits(sources, {name: code.replace(old, new).encode()}, ())
    assert [reason.split("'")[1] for reason in reasons] == [word] * bool(word)


def test_a_key_that_never_came_from_the_page_may_be_left_blank():
    def placed(address):
        return lambda item: item | {"hall": {"name": item["title"], "address": address}}

    known = replace(KNOWN, page=replace(KNOWN.page, items=[*map(placed("1 High Street"), KNOWN.page.items)]))
    today = outcome(reader(change=placed("")), listing(NEW, range(7, 14)), known=known)
    assert judge(Evidence([known]), [today], is_whole=True).passed

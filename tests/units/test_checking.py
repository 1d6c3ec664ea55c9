"""The verdicts of `check`, on callbacks that are plain functions of a page."""

import itertools
import re
import time
from collections import Counter
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from parsel import Selector

from scrapy_selfheal.commands.junit import write_junit
from scrapy_selfheal.evidence.known_pages import Address, KnownPage
from scrapy_selfheal.healing.checking.evidence import Evidence, Outcome, Scope, Target
from scrapy_selfheal.healing.checking.judge import judge
from scrapy_selfheal.healing.checking.reading import Rerun, judge_reading
from scrapy_selfheal.healing.secrets import Secrets
from scrapy_selfheal.offline.evidence import read_evidence, without, write_evidence
from scrapy_selfheal.queries.page import Page
from scrapy_selfheal.queries.query import Step

SCOPE, URL = Scope("parse", "hall.test"), "http://hall.test/events"
TITLES = "Quartet Recital Carols Lecture Ballet Matinee Cabaret Opera Seminar Jazz Organ Choir Poetry Tango".split()  # noqa: SIM905
OLD = '<li><b>{title} night</b><i>${price}</i><time>May {day}</time><a href="/e/{title}">Book</a></li>'
NEW = '<li><h3>{title} night</h3><s>$9{price}</s><u>${price}</u><time>May {day}</time><a href="/e/{title}">Go</a></li>'
TICKS = itertools.count()


def listing(row, numbers):
    rows = (row.format(title=TITLES[n], price=f"{20 + n}.50", day=n + 1) for n in numbers)
    return "<h1>The Hall</h1><ul>\n" + "\n".join(rows) + "</ul>"


def reader(title="h3::text", price="u::text", rows="li", change=lambda item: item):
    def read(text):
        for row in Selector(text).css(rows):
            amount, day = row.css(price).re_first(r"[\d.]+"), row.css("time::text").re_first(r"\d+")
            item = {"title": row.css(title).get(), "price": amount and float(amount), "day": f"2031-05-{day:0>2}"}
            link = f"http://hall.test{row.attrib.get('href') or row.css('a').attrib.get('href')}"
            yield change(item | {"link": link, "hall": "The Hall", "read_at": next(TICKS)})

    return read


KNOWN_PAGE = listing(OLD, range(6))
KNOWN_ITEMS = list(reader("b::text", "i::text")(KNOWN_PAGE))
KNOWN = Target(SCOPE, replace(KnownPage.of(Address(URL), Page(URL, KNOWN_PAGE), {}, 0), items=KNOWN_ITEMS))
PRICES = {item["title"]: item["price"] for item in KNOWN_ITEMS}


def outcome(read, text, **about):
    return Outcome(SCOPE, Address(URL), Page(URL, text), 200, list(read(text)), **{"known": KNOWN} | about)


def checked(read, text):
    async def rerun(sample, change):
        return {own: Rerun(list(read(change(own.page.text) or " ")), URL, "") for own in sample}

    found = judge(Evidence([KNOWN]), [outcome(read, text)], is_whole=True)
    with pytest.raises(StopIteration) as end:  # it never waits, so it needs no loop
        judge_reading(found.groups, rerun).send(None)
    found.verdicts.append(end.value.value)
    return found


def faults(found):
    return "\n".join(f"{verdict.name}: {line}" for verdict in found.verdicts for line in verdict.details)


@pytest.mark.parametrize("numbers", [range(6), range(3, 9), range(7, 14), [9]], ids=["same", "some", "new", "few"])
def test_a_right_fix_passes_whatever_the_entries_are(numbers):
    found = checked(reader(), listing(NEW, numbers))
    assert (found.passed, faults(found)) == (True, "")
    assert found.verdicts[-1].doubts == []


def test_a_fix_may_read_a_value_in_another_spelling():
    page = re.sub(r"<u>\$(\d+)\.50", r'<u data-cents="\g<1>50">$\1.50', listing(NEW, range(6)))
    read = reader(price="u::attr(data-cents)", change=lambda i: i | {"price": i["price"] and i["price"] / 100})
    assert checked(read, page).passed


def test_prices_that_have_all_changed_are_a_doubt_and_no_fault():
    found = checked(reader(), listing(NEW, range(6)).replace(".50", ".75"))
    assert found.passed
    assert "price has none of its 6 known values" in found.verdicts[3].doubts[0]


WRONG = {
    "unfixed": (reader("b::text", "i::text"), "fields present: price is blank in 6 of 6"),
    "no rows": (reader(rows="tr"), "item count: the whole crawl makes no item"),
    "some rows": (reader(rows="li:nth-child(-n+3)"), "item count: 3 of the 6 known items that are still on"),
    "former price": (reader(price="s::text"), "known values agree: price takes struck-through text"),
    "neighbour": (reader(price="time::text"), "known values agree: price differs from a known value"),
    "other type": (reader(change=lambda i: i | {"price": [i["price"]]}), "values sane: price is unlike"),
    "one price": (reader(change=lambda i: i | {"price": 21.5}), "values sane: price is 21.5 in all 6 items"),
    "constants": (lambda _: KNOWN_ITEMS, "from the page: title stays 'Quartet night'"),
    "table": (reader(change=lambda i: i | {"price": PRICES.get(i["title"])}), "from the page: price stays '20.5'"),
    "table and default": (reader(change=lambda i: i | {"price": PRICES.get(i["title"], 1.5)}), "price stays"),
}


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_fix_fails_for_its_own_reason(name):
    read, reason = WRONG[name]
    assert reason in faults(checked(read, listing(NEW, range(6))))


@pytest.mark.parametrize("name", ["unfixed", "no rows", "former price", "one price", "constants", "table"])
def test_a_wrong_fix_fails_when_no_known_entry_is_left(name):
    assert checked(WRONG[name][0], listing(NEW, range(7, 14))).failed


def test_one_row_of_a_page_that_is_as_long_as_ever_is_too_few():
    assert "1 item, where the same pages gave 6" in faults(
        checked(reader(rows="li:first-child"), listing(NEW, range(7, 14)))
    )


def test_a_flag_that_turns_constant_is_a_fault_if_the_page_contradicts_it_and_else_a_doubt():
    known, outcomes = [], []
    for number in range(12):
        address, state = Address(f"{URL}/{number}"), "Sold out" if number % 3 == 0 else "On sale"
        page = Page(address.url, f"<h1>{TITLES[number]}</h1><p>{state}</p>")
        stored = KnownPage.of(address, page, {(Step("css", "h1::text"),): [[TITLES[number]]]}, 0)
        item = {"title": TITLES[number], "state": state, "is_free": number % 2 == 0}
        known.append(Target(SCOPE, replace(stored, items=[item])))
        outcomes.append(
            Outcome(SCOPE, address, page, 200, [item | {"state": "On sale", "is_free": False}], known=known[-1])
        )
    found = judge(Evidence(known), outcomes)
    assert faults(found).startswith("known values agree: state differs from a known value that is still on the page")
    assert found.verdicts[2].doubts[0] == "is_free is False in all 12 items, where its known values differ"


@pytest.mark.parametrize(("days_ago", "is_excused"), [(0, False), (10, True)])
def test_the_oldest_entries_may_go_only_as_time_passes(days_ago, is_excused):
    known = Target(SCOPE, replace(KNOWN.page, seen=time.time() - days_ago * 86400))
    found = judge(Evidence([known]), [outcome(reader(rows="li:nth-child(n+4)"), listing(NEW, range(6)), known=known)])
    assert (found.passed, bool(found.verdicts[0].doubts)) == (is_excused, is_excused)
    found = judge(Evidence([known]), [outcome(WRONG["some rows"][0], listing(NEW, range(6)), known=known)])
    assert found.failed


def test_one_odd_status_makes_no_pair_of_two_rows():
    def with_a_status(items):
        return [item | {"status": "planned" if at else "cancelled"} for at, item in enumerate(items)]

    known = Target(SCOPE, replace(KNOWN.page, items=with_a_status(KNOWN_ITEMS)))
    today = outcome(lambda text: with_a_status(reader()(text)), listing(NEW, range(7, 14)), known=known)
    assert judge(Evidence([known]), [today]).groups[0].pairs == []


def test_a_site_that_is_down_is_neither_a_pass_nor_a_fault():
    down = Outcome(SCOPE, Address(URL), None, 503, [], error="the site answers 503", known=KNOWN)
    found = judge(Evidence([KNOWN]), [down], is_whole=True)
    assert (found.passed, found.failed) == (False, False)
    assert "the site answers 503" in found.verdicts[0].doubts[0]


def test_an_incidents_page_must_work_though_the_known_ones_do():
    other = Address(f"{URL}?page=2")
    failed = Target(SCOPE, KnownPage.of(other, Page(other.url, ""), {}, 0), "abc")
    evidence, read = Evidence([KNOWN], [failed], {"abc": ["price"]}), reader("b::text, h3::text", "i::text")
    second = replace(outcome(read, listing(NEW, [9]), known=None, failed=failed), address=other)
    found = judge(evidence, [outcome(read, KNOWN_PAGE), second])
    assert judge(evidence, [outcome(read, KNOWN_PAGE)]).untried == {"abc"}
    assert faults(found).startswith("incidents' pages work: price is still blank in 1 of 1 item of incident abc")


@pytest.mark.parametrize(
    ("links", "lost"),
    [(["parse", "event"], ""), (["parse", "renamed"], ""), (["event"], "parse"), (["renamed"], "parse")],
)
def test_a_callback_may_be_renamed_but_a_pager_may_not_be_lost(links, lost):
    known = Target(SCOPE, replace(KNOWN.page, context={"links": ["event", "parse"]}))
    found = judge(Evidence([known]), [outcome(reader(), listing(NEW, range(6)), known=known, links=Counter(links))])
    assert re.findall(r"links to (\w+)", faults(found)) == [lost] * bool(lost)


def test_evidence_reads_back_and_an_agents_copy_has_no_key(tmp_path):
    key = "k3y9f8e7d6c5b4a39281"
    address = Address(f"{URL}?api_key={key}", "POST", f"token={key}".encode())
    page = Page(address.url, f"{KNOWN_PAGE}<!-- {key} -->")
    known = Target(SCOPE, replace(KnownPage.of(address, page, {}, 0), items=KNOWN_ITEMS))
    write_evidence(without(Evidence([known], saved={address.digest: page}), Secrets([key]), []), tmp_path / "e.json")
    (target,), saved = (evidence := read_evidence(tmp_path / "e.json")).known, evidence.saved
    assert (target.page.items, [*saved]) == (KNOWN_ITEMS, [target.page.address.digest])
    assert key not in repr([target.page.address, target.old, saved])


def test_page_text_stays_text_in_junit_xml(tmp_path):
    verdicts = [{"name": "item count", "details": ['</failure>\x00\ud800 & "x"'], "doubts": []}]
    reports = [{"spider": "a", "result": "failed", "verdicts": verdicts}, {"spider": "b", "result": "unknown"}]
    write_junit(tmp_path / "out.xml", reports)
    root = ElementTree.parse(tmp_path / "out.xml").getroot()
    assert [root.get(name) for name in ("tests", "failures", "errors")] == ["2", "1", "1"]
    assert root.find(".//failure").text == '</failure>   & "x"'

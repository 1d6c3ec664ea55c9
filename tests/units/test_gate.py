"""Each way in which the gate can refuse or doubt a recipe has a case here, in which nothing else speaks first."""

import json
from dataclasses import dataclass, replace

import pytest

from scrapy_selfheal.evidence.expectations import Expectation
from scrapy_selfheal.evidence.task import Proposal
from scrapy_selfheal.gate.candidate import Candidate
from scrapy_selfheal.gate.choice import RIVALLED, decide, decide_on_offer
from scrapy_selfheal.gate.guesses import flaw_of_a_guess
from scrapy_selfheal.gate.verdicts import judge
from scrapy_selfheal.gate.vetoes import VETOES
from scrapy_selfheal.healing.examples import PageReader
from scrapy_selfheal.queries.recipe import Recipe
from tests.units.bench import snapshot_of

BOATS = ["Albatross", "Bonaventure", "Cormorant", "Dauntless", "Endeavour", "Firecrest", "Guillemot", "Halcyon"]


def fare(n, share=1):
    return f"£{(31.25 + n * 17.5) * share:.2f}"


def b(text, name="cost", tag="b"):
    return f'<{tag} class="{name}">{text}</{tag}>'


def was(n):
    return b(fare(n), "fare")


def renamed(n):
    return b(fare(n))


def sailings(n, name, numbers=range(4), tag="li"):
    return "".join(b(f'<a href="/s/{n}{k}">{BOATS[k % 8]} sailing {n}{k}</a>', name, tag) for k in numbers)


def listing(name, numbers=range(4)):
    return lambda n: f"<ul>{sailings(n, name, numbers)}</ul>"


def the_fare(page):
    return {"fare": page.css(".fare::text").get()}


def two_fares(page):
    return the_fare(page) | {"return": page.css(".return::text").get()}


def the_rows(page):
    return [{"name": row.css("a::text").get()} for row in page.css(".trip")]


def css(selector, **more):
    return Recipe("css", selector, **more)


def story(n):
    return f"The {BOATS[n]} leaves the north quay at dawn and calls at {n + 2} islands on the way."


def told(page):
    return {"story": page.css(".story").xpath("string()").get()}


def ticket(n, *keys):
    return json.dumps({"boat": BOATS[n], **{key: float(fare(n, 1 - at / 5)[1:]) for at, key in enumerate(keys)}})


@dataclass
class Case:
    """`old` and `new` draw page n. The first `known` pages are known, and the others are held."""

    new: object
    recipe: Recipe = css(".cost")  # noqa: RUF009
    old: object = was
    extract: object = the_fare
    known: int = 4
    schema: dict | None = None
    edit: object = replace  # of the task

    @property
    def task(self):
        def pages(draw, count):
            return [text if (text := draw(n))[:1] == "{" else f"<h1>{BOATS[n]}</h1>{text}" for n in range(count)]

        snapshot = snapshot_of(self.extract, pages(self.old, self.known), pages(self.new, 8))
        bench = PageReader(replace(snapshot, expectations={"fare": Expectation(self.schema or {})}), {})
        query = snapshot.queries[0]
        return self.edit(bench.task(query, [e for e in bench.compare(query) if e.example.known != e.example.current]))

    @property
    def verdict(self):
        return judge(self.task, Proposal(self.recipe))


def of_rows(new, selector=".run", old=listing("trip"), extract=the_rows):  # noqa: B008
    return Case(new, css(selector, read="node"), old, extract)


CASES = {
    "gives_another_type": Case(renamed, css(".cost", read="node")),
    "drops_blanks": Case(
        renamed,
        old=lambda n: b(f" <br>{fare(n)}", "fare"),
        extract=lambda page: {"fare": page.css(".fare::text").getall()[1][1:]},
    ),
    "adds_blanks": Case(
        lambda n: b(f"<i>{BOATS[n]} deck</i> <i>{fare(n)}</i>", "cost", "p"),
        css(".cost", read="text-nodes"),
        lambda n: b(f"{BOATS[n]} deck", "fare") + was(n),
        lambda page: {"fares": len(page.css(".fare::text").getall())},
    ),
    "may_miss_the_former_price": Case(
        lambda n: renamed(n) if n != 3 else "",
        old=lambda n: b(fare(n), "fare", "s" if n == 3 else "b"),
    ),
    "misses_a_value": Case(renamed, css("h1")),
    "merges_rows": of_rows(listing("run"), "ul"),
    "misses_a_row": of_rows(listing("run"), ".run + .run"),
    "gives_nothing_known": Case(lambda n: b(fare(n, 2))),
    "fills_a_blank": Case(renamed, old=lambda n: was(n) * (n != 2)),
    "changes_the_number_of_rows": of_rows(listing("run", range(20))),
    "shifts_rows": of_rows(
        listing("run", (7, 0, 1, 2, 3)),
        extract=lambda page: [{"name": row.css("a::text").get()} for row in page.css(".trip")[1:]],
    ),
    "changes_links": of_rows(
        listing("run"), extract=lambda page: [{"name": link.css("::text").get()} for link in page.css(".trip a")]
    ),
    "takes_in_more": of_rows(
        lambda n: f"<ul>{b('Search all sailings', 'run', 'li')}{sailings(n, 'run')}</ul>",
        old=lambda n: f"<ul><li>Search all sailings</li>{sailings(n, 'trip')}</ul>",
    ),
    "takes_in_a_section": of_rows(
        lambda n: f"{listing('run', range(3))(n)}<div><h2>Cancelled</h2>{listing('off', [3])(n)}</div>", "li"
    ),
    "respells": Case(
        lambda n: b(f"{n * 4 + 3} May 2031"),
        old=lambda n: b(f"{n * 4 + 3:02} May 2031", "fare"),
    ),
    "recites": Case(renamed, Recipe("xpath", f'.//b[. != "{fare(0)}x" or . = "{fare(1)}"]')),
    "adds_text": Case(
        lambda n: b(f"{n}77"), css(".cost", transforms=(("wrap", "Berth 9", ""),)), lambda n: b(f"Berth 9{n}77", "fare")
    ),
    "has_an_unproved_branch": Case(renamed, css(".cost, .planted")),
    "changes_between_former_and_present": Case(lambda n: renamed(n) + b(fare(n, 0.8), "now")),
    "reads_a_card": Case(
        lambda n: "".join(f'<li><a href="/{k}">{BOATS[k]}</a>{b(fare(k))}</li>' for k in (n, 7 - n)),
        css("li:first-of-type .cost"),
    ),
    "reads_a_link_about_it": Case(
        lambda n: f'<a href="http://share.test/?picture=harbour-view-of-{BOATS[n]}.jpg">Share</a>',
        css("a", read="@href"),
        lambda n: f'<img src="http://cdn.test/harbour-view-of-{BOATS[n]}-300x200.jpg">',
        lambda page: {"picture": page.css("img::attr(src)").get()},
    ),
    "read_something_else_before": Case(renamed, old=lambda n: was(n) + b(fare(n, 2))),
    "reads_another_field": Case(
        lambda n: b(fare(n), "return"), css(".return"), lambda n: was(n) + b(fare(n), "return"), two_fares
    ),
    "changes_what_works": Case(
        lambda n: b("Ask us", "fare") + renamed(n) if n else was(n) + b(fare(n, 3)),
    ),
    "reads_a_fallback": Case(
        renamed,
        old=lambda n: b(fare(n), "offer"),
        extract=lambda page: {"fare": page.css(".offer::text").get() or page.css(".cost::text").get()},
    ),
    "cuts_an_address": Case(
        lambda n: f'<a class="share" href="/share/{BOATS[n]}-route.html"></a>',
        css(".share", read="@href", transforms=(("between", "/share/", ".html"),)),
        old=lambda n: b(f"{BOATS[n]}-route", "fare"),
    ),
    "cuts_rows": of_rows(listing("run"), ".run a"),
    "has_a_state_class": Case(lambda n: b(fare(n), "fare-expired") if n % 2 else was(n), css(".fare-expired")),
    "answers_no_change": Case(renamed, old=lambda n: was(n) + renamed(n)),
    "fails_the_schema": Case(lambda n: b(fare(n) if n < 4 else "$1.00"), schema={"pattern": "^£"}),
    "is_odd_when_held": Case(lambda n: b(fare(n) if n < 4 else "Please telephone")),
    "picks_another_element": Case(lambda n: b("£1.00", "fee") * (n == 6) + renamed(n), css("b", first=True)),
    "is_worded_otherwise": Case(lambda n: f"<p>Members pay {renamed(n)}</p>"),
    "reads_another_section": of_rows(
        lambda n: f"<div><h2>Cancelled</h2>{listing('run')(n)}</div>",
        old=lambda n: f"{listing('trip')(n)}<div><h2>Cancelled</h2></div>",
    ),
    "reads_two_sorts": Case(lambda n: b(fare(n), "cost" if n % 2 else "faded"), css("b")),
    "reads_a_copy": Case(
        lambda n: f'<meta content="{fare(n)}"><h2>{BOATS[7 - n]} quay</h2><h3>Ferry</h3><h4>Daily</h4>',
        css("meta", read="@content"),
        lambda n: f'<meta content="{fare(n)}">{was(n)}<p>{BOATS[7 - n]} quay</p><i>Ferry</i><u>Daily</u>',
    ),
    "may_be_rightly_absent": Case(
        lambda n: f'<button class="off" value="{BOATS[n]}">Book</button>',
        css(".off", read="@value"),
        lambda n: f'<button class="book" value="{BOATS[n]}">Book</button>',
        lambda page: {"is_open": bool(page.css(".book::attr(value)").get())},
        known=2,
    ),
    "has_a_twin": Case(renamed, old=lambda n: was(n) + b(fare(n), "return"), extract=two_fares),
    "is_undercut": Case(
        lambda n: ticket(n, "p1", "p2"),
        Recipe("jmespath", "p1", "node"),
        lambda n: ticket(n, "fare"),
        lambda page: {"fare": page.jmespath("fare").get()},
    ),
    "counts_positions": Case(lambda n: f"<p><i>{n}</i><i>{fare(n)}</i></p>", css("i:nth-child(2)")),
    "narrows": Case(
        lambda n: b(story(n)) + b("Timetable"),
        css(".cost", first=True),
        lambda n: b(story(n), "story") + b("Timetable", "menu"),
        lambda page: {"story": " ".join(page.css(".story::text").getall())},
    ),
    "skips_inner_text": Case(
        lambda n: b(f"<i>{n}</i>{story(n)}"), css(".cost", read="own-text"), lambda n: b(story(n), "story"), told
    ),
    "forgets_an_exception": Case(renamed, extract=lambda page: {"fare": page.css(".fare:not(.child)::text").get()}),
    "always_differs": Case(
        lambda n: b(f"|{BOATS[n]} Line"),
        old=lambda n: b(f"{BOATS[n]} Line", "fare"),
    ),
    "gives_strange_text": Case(
        lambda n: b(f"{BOATS[n]} Line" if n != 2 else "Timetables"), old=lambda n: b(f"{BOATS[n]} Line", "fare")
    ),
    "escapes_the_pattern": Case(
        lambda n: b(f"<i>{BOATS[n]} Line</i>") + b(f"<u>{BOATS[n]} Line</u>", "copy"),
        css(".copy", read="node"),
        lambda n: b(f"<i>{BOATS[n]} Line</i>", "fare"),
        lambda page: {"line": page.css(".fare").re_first("<i>([^<]+)")},
    ),
    "may_read_a_default": Case(
        lambda n: f'<meta name="cover" content="/img/{BOATS[n]}.jpg">' * (n < 4),
        css("meta", read="@content"),
        lambda n: f'<img src="/img/{BOATS[n]}.jpg">',
        lambda page: {"picture": page.css("img::attr(src)").get()},
        edit=lambda task: replace(task, basis="a copy", baseline=replace(task.baseline, pages=task.baseline.hits + 1)),
    ),
    "leaves_out_an_entry": of_rows(
        lambda n: f"<ul>{b(f'<a href=/s/9{n}></a>', 'lead', 'li')}{sailings(n, 'run', range(3))}</ul>",
    ),
    "does_not_carry_over": Case(lambda n: b(fare(n), f"cost{'s' * n}"), known=1),
}


@pytest.mark.parametrize("veto", VETOES, ids=lambda veto: veto.applies.__name__)
def test_each_veto_stops_its_case(veto):
    verdict = CASES[veto.applies.__name__].verdict
    assert (verdict.reason, verdict.is_refused) == (veto.reason, veto.is_final)


@pytest.mark.parametrize(
    "case",
    [
        Case(renamed),
        Case(renamed, known=1),
        Case(lambda n: f"<dl><dt>Fare</dt><dd>{fare(n)}</dd></dl>", css("dd")),
        Case(lambda n: renamed(n) if n % 2 else was(n)),
        Case(lambda n: b(fare(n, 1 + (n == 1)))),
        of_rows(listing("run")),
        of_rows(listing("run", (1, 2, 3, 4))),
    ],
    ids=["renamed", "one page", "newly labelled", "two layouts", "a price moved", "rows", "rows that turn over"],
)
def test_a_sound_recipe_is_proved(case):
    assert case.verdict.reason == ""


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        (Case(lambda n: b("Yes", tag="u"), old=lambda n: f"<p>Pets:</p>{b('Yes', 'fare')}"), "could agree by chance"),
        (
            Case(
                lambda n: f"<p>0123456789</p><div><u>{story(n)}</u></div><p>9876543210</p>",
                css("u"),
                lambda n: b(story(n), "story"),
                told,
                known=1,
            ),
            "nothing else says that this is its place",
        ),
        (
            of_rows(lambda n: b("<a>Ab</a>", "run", "li"), old=lambda n: b("<a>Ab</a>", "trip", "li")),
            "too few known rows",
        ),
    ],
)
def test_too_little_evidence_leaves_a_suggestion(case, reason):
    assert reason in case.verdict.reason
    assert not case.verdict.is_refused


def test_two_places_that_part_on_a_held_page_leave_a_suggestion_whoever_proposes():
    task = Case(lambda n: b(fare(n), "one") + "<hr>" + b(fare(n, 1 + (n == 6)), "two")).task
    proposals = [Proposal(css(f".{name}"), source=name) for name in ("one", "two")]
    searched = decide(task, proposals, lambda: None)
    offered = decide_on_offer(task, proposals[0], searched.witnesses)
    assert [(d.repair, d.suggestion.reason) for d in (searched, offered)] == [(None, RIVALLED)] * 2


def test_an_offer_that_parts_from_the_one_proved_place_is_refused():
    task = Case(lambda n: b(fare(n), "one") + "<hr>" + b(fare(n, 1 + (n == 6)), "two")).task
    decision = decide_on_offer(task, Proposal(css(".two")), [judge(task, Proposal(css(".one")))])
    assert (decision.repair, decision.suggestion, decision.unproved[0].reason) == (None, None, RIVALLED)


@pytest.mark.parametrize(
    ("recipe", "flaw"),
    [
        (css(".cost"), ""),
        (css(".cost", read="node"), "another type"),
        (css(".absent"), "finds nothing"),
        (css("h1"), "unlike the field's values"),
        (css("b"), "several values"),
        (css(".fee"), "the same text on every page"),
    ],
)
def test_a_guess_must_be_plausible(recipe, flaw):
    found = flaw_of_a_guess(Candidate(Case(lambda n: b(fare(n, 2)) + b("£1.00", "fee")).task, recipe))
    assert flaw in found
    assert bool(found) == bool(flaw)

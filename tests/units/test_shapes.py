"""Links, renamed queries, patterns, nested rows and embedded data are healed here, on pages whose values stay."""

import json

import pytest

from scrapy_selfheal.healing.heal import Healing
from scrapy_selfheal.queries.editing import edited
from scrapy_selfheal.queries.query import Origin, Query, Step
from tests.units.bench import document, healed, learn, run, snapshot_of

KILNS = ["Anagama", "Beehive", "Catenary", "Downdraft", "Electric", "Fastfire", "Groundhog", "Hoffmann"]
POTTERS = ["Ada Brandt", "Kofi Mensah", "Lucia Ferro", "Noor Haddad"]


def heal(extract, old, new):
    """Returns what the spider gets from eight changed pages, of which it knew five, and what it got before."""
    before, after = ([f"<h1>{KILNS[n]} kiln</h1>{draw(n)}" for n in range(8)] for draw in (old, new))
    return healed(extract, before[:5], after), healed(extract, before[:5], before)


def assert_whole(extract, old, new):
    got, right = heal(extract, old, new)
    assert got == right
    assert any(right)


def firings(n, row):
    return "".join(row.format(slug=f"{KILNS[k].lower()}-{n}", name=f"{KILNS[k]} firing {n}") for k in range(4))


def the_firings(page):
    return [{"link": row.css("a::attr(href)").get(), "name": row.css("a::text").get()} for row in page.css(".firing")]


def old_firings(n):
    return firings(n, '<p class="firing"><a href="/f/{slug}/">{name}</a></p>')


@pytest.mark.parametrize(
    ("href", "ending"), [("http://shop.test/f/{slug}/", "/"), ("/f/{slug}/#top", "/"), ("f/{slug}", "")]
)
def test_links_come_in_the_old_form_and_lead_where_the_site_says(href, ending):
    row = f'<article class="card"><b data-to="{href}"></b><h2><a class="go" href="{href}">{{name}}</a></h2></article>'
    got, right = heal(the_firings, old_firings, lambda n: firings(n, row))
    assert got == [[item | {"link": item["link"][:-1] + ending} for item in items] for items in right]


def test_links_that_differ_only_in_their_fragments_keep_them():
    def extract(page):
        return {"link": page.css("a.note::attr(href)").get()}

    got, _ = heal(extract, lambda n: f'<a class="note" href="/notes#n{n}">x</a>', lambda n: '<a href="/notes">x</a>')
    assert got == [{"link": None}] * 8


@pytest.mark.parametrize("last", ["", '<a href="#"><i class="to-right"></i></a>'])
def test_a_pager_with_only_an_icon_is_healed_and_stops_on_the_last_page(last):
    def new(n):
        following = f'<a href="/list/{n + 1}"><i class="to-right"></i></a>' if n != 4 else last
        return f'<p><a href="/list/{n - 1}"><i class="to-left"></i></a>{following}</p>'

    def extract(page):
        return {"request": (page.css("a.on::attr(href)").get() or "")[::-1]}  # so that it passes for no field

    assert_whole(extract, lambda n: f'<a class="on" href="/list/{n + 1}">More</a>' * (n != 4), new)


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([("css", '.a:not(.b) > i[title=".a"]::text')], ("css", '.x:not(.y) > i[title=".a"]', "own-nodes")),
        ([("css", "#a h2 *::text, [class~=b] ::text")], ("css", "#z h2, [class~=y]", "text-nodes")),
        ([("xpath", "//p[@class='a'][.='a']/../@id")], ("xpath", "//p[@class='x'][.='a']/..", "@id")),
        ([("xpath", "string(//p[contains(@class, 'b')])")], ("xpath", "//p[contains(@class, 'y')]", "text")),
        ([("xpath", "//*[@id='a']"), ("xpath", ".//td[2]")], ("xpath", "(//*[@id='z'])/.//td[2]", "node")),
        ([("css", ".a::text, .b::attr(title)")], None),
        ([("xpath", "//*[@id='a']"), ("css", "h2, h3")], None),
        ([("css", ".c::text")], None),
        ([("css", ".odd::text")], None),
    ],
)
def test_only_the_names_of_a_query_are_edited(steps, expected):
    query = Query(tuple(Step(*step) for step in steps), Origin("", 0))
    recipe = edited(query, {".a": ".x", ".b": ".y", "#a": "#z", ".odd": '.x"],*'})
    assert (recipe and (recipe.language, recipe.selector, recipe.read)) == expected


def test_the_edited_query_is_preferred_and_keeps_its_predicates():
    def draw(name):
        return [f'<dl class="{name}"><dt>Cone</dt><dd class="cone">{KILNS[n]} cone</dd></dl>' for n in range(6)]

    def extract(page):
        return {"cone": page.xpath("//dl[@class='facts']/dt[.='Cone']/following-sibling::dd[1]/text()").get()}

    (finding,) = Healing(snapshot_of(extract, draw("facts")[:4], draw("sheet"))).search()
    assert finding.repair.recipe.selector == "//dl[@class='sheet']/dt[.='Cone']/following-sibling::dd[1]"


def test_a_loop_inside_a_loop_is_healed():
    def extract(page):
        return [{"name": a.css("::text").get()} for group in page.css(".year ul") for a in group.css("li")]

    def draw(name):
        return lambda n: (
            f'<div class="{name}">' + "".join(f"<ul>{firings(n + k, '<li>{name}</li>')}</ul>" for k in (10, 20))
        )

    assert_whole(extract, draw("year"), draw("season"))


def test_bare_rows_are_told_from_a_pager_that_is_a_list_too():
    def new(n):
        rows = firings(n, '<li><h2><a href="/f/{slug}/">{name}</a></h2></li>')
        return f'<main><ul>{rows}</ul><ul class="pages"><li><a href="/2">2</a></li></ul></main>'

    assert_whole(the_firings, old_firings, new)


def test_paragraphs_are_joined_without_the_tags_that_some_pages_have():
    def prose(n):
        return "".join(
            f"<p>The {KILNS[n]} kiln took {k + n} hours to cool, and nobody opened it.</p>" for k in range(3)
        )

    def new(n):
        return f"<article><div>{prose(n)}</div>{'<div class=tags><p>ash</p></div>' * (n % 2)}</article>"

    assert_whole(
        lambda page: {"text": " ".join(page.css(".text p::text").getall())},
        lambda n: f'<div class="text">{prose(n)}</div>',
        new,
    )


@pytest.mark.parametrize(
    ("old", "query", "pattern"),
    [
        ("Fired by <i>us</i> for {potter}; load {n}", ".line::text", r"for ([^;]+);"),
        ('<i class="hand"></i>{potter}<br>load {n}', ".line", r'"hand"></i>([^<]+)'),
        ("Potter={potter}/{n}", ".line::text", r"(?<=Potter=)[^/]+"),
    ],
)
def test_a_value_that_a_pattern_cuts_out_is_healed_when_the_text_around_it_has_gone(old, query, pattern):
    assert_whole(
        lambda page: {"potter": page.css(query).re_first(pattern)},
        lambda n: f'<p class="line">{old.format(potter=POTTERS[n % 4], n=n)}</p>',
        lambda n: f'<b class="potter">{POTTERS[n % 4]}</b>',
    )


@pytest.mark.parametrize(
    ("new", "is_healed"),
    [
        ('<p>Thrown by <a href="/potter/{n}">{potter}</a></p>', True),
        ('<p>Thrown by <a href="/people/{n}">{potter}</a></p>', False),
        ('<p>Glazer: <a href="/potter/{n}">{potter}</a></p>', False),
    ],
)
def test_a_sentence_around_a_name_counts_unless_its_markup_names_the_field(new, is_healed):
    got, right = heal(
        lambda page: {"potter": page.css(".maker::text").get()},
        lambda n: f'<b class="maker">{POTTERS[n % 4]}</b>',
        lambda n: new.format(n=n, potter=POTTERS[n % 4]),
    )
    assert got == (right if is_healed else [{"potter": None}] * 8)


@pytest.mark.parametrize(
    ("new", "is_healed"),
    [
        ("<p>Lit on {day}, 9 h</p>", True),
        ("<p>Lit on {day}</p><p>Opened on {day}</p>", False),
        ("<p>Opened: {day}</p>", False),
    ],
)
def test_a_date_in_a_sentence_is_taken_only_if_it_is_the_one_date_and_has_no_label(new, is_healed):
    got, right = heal(
        lambda page: {"date": page.css(".day::text").get()},
        lambda n: f'<b class="day">2024-0{n + 1}-{n * 4 + 1:02}</b>',
        lambda n: new.format(day=f"{n * 4 + 1}.{n + 1}.2024"),
    )
    assert got == (right if is_healed else [{"date": None}] * 8)


def as_data(n):
    return {"rows": [{"to": f"/f/{KILNS[k].lower()}-{n}/", "label": f"{KILNS[k]} firing {n}"} for k in range(4)]}


def streamed(n):
    record = "4:" + json.dumps(["$", "div", None, {"children": ["$", "$L2", None, as_data(n)]}]) + "\n"
    return "".join(
        f"<script>self.__next_f.push({json.dumps([1, part])})</script>" for part in (record[:60], record[60:])
    )


@pytest.mark.parametrize(
    "new", [lambda n: f'<script id="state" type="application/json">{json.dumps(as_data(n))}</script>', streamed]
)
def test_cards_that_become_data_are_still_looped_over(new):
    assert_whole(the_firings, old_firings, new)


@pytest.mark.parametrize(("wrapper", "is_healed"), [("div", True), ("section", False)])
def test_only_the_old_element_outweighs_a_copy_that_parts_from_it_on_a_later_page(wrapper, is_healed):
    def new(n):
        copy = f'<meta property="og:title" content="{KILNS[n]} firing {"notes" if n < 2 else "and what went wrong"}">'
        return f'{copy}<{wrapper}><p class="title">{KILNS[n]} firing notes</p></{wrapper}>'

    before = [f'<div><p class="name">{KILNS[n]} firing notes</p></div>' for n in range(2)]
    got = healed(lambda page: {"title": page.css(".name::text").get()}, before, [*map(new, range(4))])
    assert got == [{"title": f"{KILNS[n]} firing notes" if is_healed else None} for n in range(4)]


def test_a_number_in_the_old_querys_own_label_is_no_content():
    def draw(name):
        return lambda n: f'<ul class="{name}">{"<li>Soak: long</li>" * (n % 2)}<li>Cone 10: {1280 + n * 7} C</li></ul>'

    assert_whole(lambda page: {"heat": page.css('.log li:contains("Cone 10")::text').get()}, draw("log"), draw("chart"))


@pytest.mark.parametrize(("query", "expected"), [(".log .line + i::text", "Cracked"), (".log .fault::text", None)])
def test_a_query_that_never_matched_follows_a_rename_of_names_that_known_pages_had(query, expected):
    def draw(v):
        line = lambda n: f'<p class="line{v}">{KILNS[n]} log</p>' + f'<i class="fault{v}">Cracked</i>' * (n == 7)  # noqa: E731
        return lambda n: f'<main class="page{v}"><div class="log{v}">{line(n)}</div></main>'

    def extract(page):
        return {"line": page.css(".line::text").get(), "fault": page.css(query).get()}

    got, _ = heal(extract, draw(""), draw("-v2"))
    assert [item["fault"] for item in got] == [None] * 7 + [expected]


def test_the_edited_query_gives_a_text_with_its_old_spaces():
    def draw(name):
        return lambda n: f'<p class="{name}">{n + 3}  {KILNS[n]} Lane </p>'

    assert_whole(lambda page: {"address": f"{page.css('.street::text').get()}, Stoke"}, draw("street"), draw("road"))


def test_known_values_from_before_a_pattern_was_traced_are_forgotten():
    pages = ["<p>Cone</p><p>Fired for 9 h</p>"]
    profile = learn(lambda page: {"all": page.css("p::text").getall()}, pages).profile
    (query,), (known,) = profile.checked, profile.known
    query.patterns.clear()  # as in a store from before patterns were kept
    assert known.values[query.chain] == [["Cone", "Fired for 9 h"]]
    _, visit = run(lambda page: page.css("p::text").re(r"\d+"), document(pages[0]), recording=True)
    assert profile.absorb(visit.asked, document(pages[0]), []).values[query.chain] == [["Fired for 9 h"]]
    assert query.chain not in next(iter(profile.known)).values

from decimal import Decimal
from html import escape

from hypothesis import given
from hypothesis import strategies as st
from lxml.html import defs
from parsel import Selector

from scrapy_selfheal.crawl.recent_pages import RecentPages
from scrapy_selfheal.crawl.settings import Options
from scrapy_selfheal.evidence.task import PageOrRow
from scrapy_selfheal.healing.escalation import code
from scrapy_selfheal.queries.nodes import compile_step
from scrapy_selfheal.queries.page import Page
from scrapy_selfheal.queries.query import Step
from scrapy_selfheal.queries.recipe import InvalidRecipe, Recipe
from scrapy_selfheal.queries.transforms import ARGUMENTS
from scrapy_selfheal.search.names import css_string, xpath_string
from scrapy_selfheal.values.amounts import format_amount, parse_amount
from tests.units.bench import document, run

printable = st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=20)


@given(printable)
def test_page_text_stays_text_in_a_selector(text):
    page = Selector(text=f'<b title="{escape(text)}">it</b><b title="{escape(text)}x">other</b>')
    assert page.css(f"b[title={css_string(text)}]::text").getall() == ["it"]
    assert page.xpath(f"//b[@title={xpath_string(text)}]/text()").getall() == ["it"]


@given(st.text())
def test_page_text_stays_text_in_markdown(text):
    span = code(text)
    fence = span[: len(span) - len(span.lstrip("`"))]
    assert span.isprintable()
    assert fence not in span[len(fence) : -len(fence)]


@given(st.integers(0, 10**10), st.sampled_from(["1,234.00", "1.234,00", "1 234,00", "1234.00", "1'234.00"]))
def test_an_amount_survives_any_format(cents, example):
    amount = Decimal(cents) / 100
    assert parse_amount(format_amount(amount, example), example[-3]) == amount


@given(st.lists(st.integers(0, 3000)), st.integers(0, 10))
def test_recent_pages_keep_their_bounds_and_the_latest_pages(sizes, most):
    recent = RecentPages(None, Options(ring_pages=most, ring_bytes=5000))
    pages = [Page(str(number), "x" * size) for number, size in enumerate(sizes)]
    for page in pages:
        recent.add_healthy(None, page)
    kept = recent.healthy(None)
    assert len(kept) <= most
    assert sum(len(page.text) for page in kept) <= 5000
    assert kept == pages[len(pages) - len(kept) :]
    assert kept or not (pages and most)


junk = st.none() | st.booleans() | st.integers() | st.text(max_size=8) | st.lists(st.text(max_size=3), max_size=2)
transforms = st.lists(
    st.builds(lambda name, rest: [name, *rest], st.sampled_from(list(ARGUMENTS)), st.lists(printable))
)
recipes = st.fixed_dictionaries(
    {
        "language": st.sampled_from(["css", "xpath", "jmespath"]) | junk,
        "selector": st.sampled_from(["p", "//p", "a.b", "p::text", "count(//p)", "//p[f()]", "length(@)"]) | junk,
    },
    optional={
        "read": st.sampled_from(["text", "node", "@id", "own-text"]) | junk,
        "source": st.just("json-ld") | junk,
        "transforms": transforms | junk,
        "first": junk,
    },
)


@given(recipes)
def test_any_data_is_refused_as_a_recipe_or_runs(data):
    try:
        recipe = Recipe.from_data(data)
    except InvalidRecipe as error:
        assert str(error)
    else:
        page = document('<p id="a">1,5 kg</p><script type="application/ld+json">{"@type": "T"}</script>')
        assert isinstance(recipe.run(page.root, page), list)
        assert hash(recipe) == hash(Recipe.from_data(data))


markup = st.recursive(
    st.sampled_from(["a", " ", "12", "<br>", "<!--c-->"]),
    lambda inner: st.builds(
        lambda tag, names, parts: f"<{tag} {names}>{''.join(parts)}</{tag}>",
        st.sampled_from(["div", "p", "a"]),
        st.sampled_from(['class="x"', 'class="y"', 'class="xy" id="x"', 'class=" y\tx" id="xy"']),
        st.lists(inner, max_size=3),
    ),
)


@given(markup)
def test_tracing_changes_nothing_that_a_callback_sees(body):
    def extract(page):
        rows = page.css(".x")
        seen = [bool(rows), len(rows), rows[1:].getall(), rows.attrib, rows.xpath("text()").getall(), rows.re(r"\d")]
        seen += [[row.css("a::text").get(), dict(row.attrib), row.attrib.get("id", "none")] for row in rows]
        page.css("p.y").drop()
        return [*seen, page.css("::text").getall()]

    text = f"<body>{body}</body>"
    assert run(extract, document(text), recording=True)[0] == extract(Selector(text=text))


compounds = st.sampled_from(
    ["div", "*", ".x", "#x", "p.y", ".x.y", "a.x:nth-child(2)", '[class="y"]', "p:nth-of-type(1)", "html"]
)
selectors = st.builds(
    lambda first, rest: first + "".join(map("".join, rest)),
    compounds,
    st.lists(st.tuples(st.sampled_from([" ", " ", " > ", " + ", ", "]), compounds), max_size=3),
)


@given(st.lists(markup, min_size=3, max_size=6).map("".join), st.lists(selectors, min_size=10, max_size=10))
def test_the_short_cuts_select_what_parsel_does(body, selectors):
    page = document(f"<body>{body}</body>")
    for selector in selectors:
        recipe, expected = Recipe("css", selector), [found.root for found in Selector(root=page.root).css(selector)]
        assert PageOrRow(page, page.root, []).select(recipe) == recipe.select(page.root, page) == expected
        assert compile_step(Step("css", selector))(page.root) == expected


def test_the_shared_tree_is_the_one_that_parsel_makes():
    tags = "".join(f"<{tag}>a</{tag}>" for tag in sorted(defs.tags - {"plaintext", "textarea", "title"}))
    text = f"<body><!--c--><textarea></textarea><own-tag>é&nbsp;</own-tag>{tags}<?pi?></body>"
    for _ in range(2):
        ours, theirs = document(text).root, Selector(text=text).root
        assert [(type(e), e.tag, e.text) for e in ours.iter()] == [(type(e), e.tag, e.text) for e in theirs.iter()]
        ours.clear()

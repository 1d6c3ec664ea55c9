"""A traced callback sees what it would have seen untraced."""

import parsel
import scrapy
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from scrapy_selfheal.queries.page import Document, Page
from scrapy_selfheal.queries.query import Origin, Query, Step
from scrapy_selfheal.queries.reader import Reader
from scrapy_selfheal.queries.recipe import Recipe
from scrapy_selfheal.queries.repair import Repair
from scrapy_selfheal.queries.tracing import visiting
from scrapy_selfheal.queries.visit import Visit

KINDS = [parsel.Selector, scrapy.Selector]
LIST = '<ul class="a"><li>one</li><li class="b">two</li></ul>'

attributes = st.sampled_from(["", ' class="a"', ' class="b a"', ' class="ab"', ' class=" b\ta "', ' id="a"'])
pages = st.recursive(
    st.sampled_from(["one", " two ", "{}", "<!-- c -->", '<input class="a" value="v">']),
    lambda inner: st.builds(
        lambda tag, attribute, parts: f"<{tag}{attribute}>{''.join(parts)}</{tag}>",
        st.sampled_from(["div", "b", "x:y"]),
        attributes,
        st.lists(inner, max_size=4),
    ),
    max_leaves=20,
).map("<div class='a'>{}<b class='b'>end</b></div>".format)
compounds = st.sampled_from(["div", "b", "*", ".a", "div.b", "#a", ".a:first-child", ".a.b", ".a:not(.b)"])
css = st.builds(
    lambda first, rest, read: Step("css", first + "".join(map("".join, rest)) + read),
    compounds,
    st.lists(st.tuples(st.sampled_from([" ", " > ", " + ", " ~ ", ", "]), compounds), max_size=1),
    st.sampled_from(["", "", "::text", " ::text", "::attr(class)"]),
)
XPATHS = [".", "..", "//b", ".//text()", "node()", "string()", "count(*)", "boolean(b)", "//*[has-class('a')]", "$x"]
xpath = st.sampled_from([*XPATHS, "//*[re:test(., '^o')]"]).map(lambda expression: Step("xpath", expression))
chains = st.builds(
    lambda first, rest: (first, *(step._replace(per_row=per_row) for step, per_row in rest)),
    css | xpath,
    st.lists(st.tuples(css | xpath, st.booleans()), max_size=2),
)
ACTS = {
    "nothing": lambda _: None,
    "get": lambda selector: selector.get(),
    "drop": lambda selector: selector.drop(),
    "clear": lambda selector: selector.root.clear(),
    "attrib": lambda selector: type(selector.attrib),
    "rename the top": lambda selector: setattr(selector.root.getroottree().find(".//div"), "tag", "b"),
    "remove namespaces": lambda selector: selector.remove_namespaces(),
    "rebind a prefix": lambda selector: selector.register_namespace("re", "urn:other"),
    "swap the root": lambda selector: setattr(selector, "root", etree.HTML(LIST)),
}


def checked(markup, chains, traced_back=()):
    reader = Reader(Document(Page("http://shop.test/", markup)), {}, traced_back)
    reader.read(Query(chain, Origin("", 0)) for chain in chains)
    return Visit(reader.document, {}, recording=True)


def ask(selectors, chain):
    if not chain:
        return selectors
    step, lists = chain[0], selectors.__class__
    if step.per_row:
        found = lists(result for one in selectors for result in getattr(one, step.language)(step.expression))
    else:
        found = getattr(selectors, step.language)(step.expression)
    return ask(found, chain[1:])


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except Exception as error:
        return type(error)


def callback(page, program):
    seen = []
    for chain, act in program:
        seen.append(found := outcome(ask, page.selectorlist_cls([page]), chain))
        if isinstance(found, list) and len(found):
            seen.append(outcome(ACTS[act], found[0]))
    return [
        (
            type(entry).__name__,
            bool(entry),
            [(type(s), repr(s), s.get(), s.type, s.namespaces, type(s.root)) for s in entry],
        )
        if isinstance(entry, list)
        else entry
        for entry in seen
    ]


@settings(max_examples=200)
@given(pages, st.lists(chains, min_size=1, max_size=3), st.sampled_from(KINDS), st.booleans(), st.data())
def test_any_callback_sees_what_it_would_have_seen(markup, chains, kind, traced_back, data):
    acts = st.just("nothing") | st.sampled_from(list(ACTS))
    program = data.draw(st.lists(st.tuples(st.sampled_from(chains), acts), min_size=1, max_size=6))
    alone = callback(kind(text=markup), program)
    with visiting(checked(markup, chains, chains if traced_back else ())):
        assert callback(kind(text=markup), program) == alone


def read_attributes(page):
    attributes = page.css("a").attrib
    return [
        (page.css("img").attrib["src"], page.css("i").attrib.get("title")),
        [link.attrib.get("rel") for link in page.css("a")],
        attributes.get("href") if "id" in attributes else None,
        page.css("img").attrib,
    ]


def test_the_keys_that_are_read_from_attrib_are_inferred_from_the_source():
    markup = '<a href="/x" id="a">x</a><img src="/y.png" alt="y">'
    with visiting(checked(markup, [])) as visit:
        found = read_attributes(parsel.Selector(text=markup))
    assert found == read_attributes(parsel.Selector(text=markup))
    assert type(found[-1]) is dict
    keys = {(chain[0].expression, chain[1].expression) for chain in visit.asked if chain[1:]}
    assert keys == {("img", "@src"), ("i", "@title"), ("a", "@rel"), ("a", "@href"), ("a", "@id")}


def test_a_repaired_attribute_is_put_into_the_dict_and_an_empty_list_stays_false():
    markup, chain = '<img data-src="/y.png">', (Step("css", "img.photo"), Step("xpath", "@src"))
    repairs = {chain: [Repair(chain, Recipe("css", "img", "@data-src"))]}
    with visiting(Visit(Document(Page("", markup)), repairs)):
        pictures = parsel.Selector(text=markup).css("img.photo")
        assert (bool(pictures), pictures.attrib, type(pictures.attrib)) == (False, {"src": "/y.png"}, dict)


def test_a_query_of_a_comment_finds_nothing_in_the_check():
    chain = (Step("xpath", "//comment()"), Step("css", "b", per_row=True))
    assert Reader(Document(Page("", "<p><!-- c --></p>")), {}).cells(Query(chain, Origin("", 0))) == [[]]

"""A callback that gets the check's results sees what it would have seen without them."""

import parsel
import pytest
import scrapy
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from scrapy_selfheal.queries.hooks import visiting
from scrapy_selfheal.queries.page import Document, Page
from scrapy_selfheal.queries.query import Origin, Query, Step
from scrapy_selfheal.queries.reading import Reader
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
    "edit from a string": lambda selector: selector.root.getparent().clear(),
    "rename the top": lambda selector: setattr(selector.root.getroottree().find(".//div"), "tag", "b"),
    "remove namespaces": lambda selector: selector.remove_namespaces(),
    "rebind a prefix": lambda selector: selector.register_namespace("re", "urn:other"),
    "swap the root": lambda selector: setattr(selector, "root", etree.HTML(LIST)),
}


def checked(markup, chains, traced_back=()):
    reader = Reader(Document(Page("http://shop.test/", markup)), {}, traced_back)
    answers = reader.read(Query(chain, Origin("", 0)) for chain in chains).answers
    return Visit(reader.document, {}, answers=answers)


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
    """Describes the results only at the end, as that reads their roots."""
    seen = []
    for chain, act in program:
        seen.append(found := outcome(ask, page.selectorlist_cls([page]), chain))
        if isinstance(found, list) and len(found):
            seen.append(outcome(ACTS[act], found[0]))
    return [
        (type(entry), [(type(s), repr(s), s.get(), s.type, s.namespaces, type(s.root)) for s in entry])
        if isinstance(entry, list)
        else entry
        for entry in seen
    ]


@settings(max_examples=500)
@given(pages, st.lists(chains, min_size=1, max_size=3), st.sampled_from(KINDS), st.booleans(), st.data())
def test_any_callback_sees_what_it_would_have_seen(markup, chains, kind, traced_back, data):
    acts = st.just("nothing") | st.sampled_from(list(ACTS))
    program = data.draw(st.lists(st.tuples(st.sampled_from(chains), acts), min_size=1, max_size=6))
    alone = callback(kind(text=markup), program)
    with visiting(checked(markup, chains, chains if traced_back else ())):
        assert callback(kind(text=markup), program) == alone


def marked(step):
    """A visit whose answers can be told from parsel's."""
    visit = checked(LIST, [(step,)])
    visit.answers.update(dict.fromkeys(visit.answers, ("reused",)))
    return visit


@pytest.mark.parametrize("kind", KINDS)
def test_results_are_reused_until_a_root_is_read(kind):
    with visiting(marked(Step("css", "li::text"))):
        page = kind(text=LIST)
        assert page.css("li::text").getall() == page.css("li::text").getall() == ["reused"]
        assert page.root.tag == "html"
        assert page.css("li::text").getall() == ["one", "two"]


def test_a_second_selector_and_a_subclass_run_their_own_queries():
    for kinds in ([parsel.Selector, parsel.Selector], [type("Own", (parsel.Selector,), {})]):
        with visiting(marked(Step("css", "li::text"))):
            assert [kind(text=LIST) for kind in kinds][-1].css("li::text").getall() == ["one", "two"]


def test_a_query_with_the_users_own_function_is_run_again():
    wanted = ["one"]
    parsel.xpathfuncs.set_xpathfunc("is-wanted", lambda context: context.context_node.text in wanted)
    try:
        with visiting(checked(LIST, [(Step("xpath", query := "//li[is-wanted()]/text()"),)])):
            wanted[:] = ["two"]
            assert parsel.Selector(text=LIST).xpath(query).getall() == ["two"]
    finally:
        parsel.xpathfuncs.set_xpathfunc("is-wanted", None)


def test_a_selector_with_its_own_namespaces_passes_them_on():
    with visiting(checked(LIST, [(Step("css", "li"),)])):
        page = parsel.Selector(text=LIST, namespaces={"shop": "urn:shop"})
        assert page.css("li")[0].namespaces["shop"] == "urn:shop"


def test_a_query_of_a_comment_finds_nothing_in_the_check():
    chain = (Step("xpath", "//comment()"), Step("css", "b", per_row=True))
    assert Reader(Document(Page("", "<p><!-- c --></p>")), {}).cells(Query(chain, Origin("", 0))) == [[]]

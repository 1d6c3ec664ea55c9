"""Each test patches a small callback, and runs the result on the old page and on the new."""

import json
import subprocess
from dataclasses import fields, replace

import pytest
from parsel import css2xpath
from scrapy.http import HtmlResponse

from scrapy_selfheal import Find
from scrapy_selfheal.patching.edits import edit
from scrapy_selfheal.patching.find import arguments_for
from scrapy_selfheal.patching.selectors import Care, rewrites
from scrapy_selfheal.patching.source import NoCleanEdit, Source
from scrapy_selfheal.queries import transforms
from scrapy_selfheal.queries.page import Document, Page
from scrapy_selfheal.queries.query import Origin, Query, Read, Step
from scrapy_selfheal.queries.recipe import Recipe
from scrapy_selfheal.queries.repair import Repair
from scrapy_selfheal.queries.tracing import visiting
from scrapy_selfheal.queries.visit import Visit

URL = "http://shop.test/p/1"
PRICE = (Step("css", ".price::text"),)
OLD, RENAMED = '<p><span class="price">€12.50</span></p>', '<p><span class="cost">€12.50</span></p>'
RESPELLED = '<p><b class="gross">12,50 EUR</b></p>'
IN_EUROS = Recipe("css", "b.gross", transforms=(("number", "EUR", ",", "1", "1234.00"), ("wrap", "€", "")))


@pytest.fixture
def patch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def patch(code, repair, *pages, reads=(Read.FIRST,), care=Care.VALUES):
        path = tmp_path / "spider.py"
        path.write_bytes(code if isinstance(code, bytes) else code.encode())
        query, source = Query(repair.chain, Origin(str(path), 2), set(reads)), Source(path)
        documents = [
            Document(Page(URL, text, "json" if text[0] in "{[" and not repair.recipe.source else "html"))
            for text in pages
        ]
        for rewrite in rewrites(query, {repair.chain: [repair]}, documents, care):
            try:
                edit(source, query, rewrite, "parse", 2)
            except NoCleanEdit as error:
                problem = error
            else:
                return source
        raise problem

    return patch


def run(source, *pages):
    exec(source.patched, names := {})
    return [names["parse"](HtmlResponse(URL, body=text, encoding="utf-8")) for text in pages]


def callback(expression, opening=""):
    return f"{opening}def parse(response):\n    return {expression}\n"


def test_every_use_is_edited_and_no_other_query_with_the_same_text(patch):
    code = (
        "def parse(response):\n"
        "    price = response.css('.price::text').get()\n"
        "    other = response.css('aside').css('.price::text').get()\n"
        "    return price, sign(response), other\n"
        "def sign(page):\n"
        "    return page.css('.price::text').re_first(r'^\\D')\n"
        "def another_callback(response):\n"
        "    return response.css('.price::text').get()\n"
    )
    source = patch(code, Repair(PRICE, Recipe("css", ".cost")), OLD, RENAMED)
    assert run(source, OLD, RENAMED) == [("€12.50", "€", None)] * 2
    assert source.patched.count(b"'.price::text, .cost::text'") == 2


LOADER = "from scrapy.loader import ItemLoader\n"
USES = {
    "call": callback('response.css(".price::text").get()'),
    "constant": callback("response.css(PRICE).get()", 'PRICE = ".price::text"\n'),
    "table": callback('response.css(CSS["price"]).get()', 'CSS = {"price": ".price::text"}\n'),
    "getter": callback('ItemLoader(selector=response).get_css(".price::text")[0]', LOADER).replace(
        "    return ItemLoader(selector=response)", "    loader = ItemLoader(response=response)\n    return loader"
    ),
    "loader": f"{LOADER}def parse(response):\n    loader = ItemLoader({{}}, response=response)\n"
    '    loader.add_css("price", ".price::text", re=r"\\S+")\n    return loader.load_item()["price"][0]\n',
}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize(
    ("recipe", "page"),
    [
        (Recipe("css", ".cost"), RENAMED),
        (Recipe("xpath", ".//*[@itemprop]"), "<i itemprop=p>€12.50"),
        (IN_EUROS, RESPELLED),
    ],
)
def test_each_way_to_write_a_query_takes_each_kind_of_recipe(patch, use, recipe, page):
    source = patch(USES[use], Repair(PRICE, recipe), OLD, page)
    assert run(source, OLD, page) == ["€12.50"] * 2
    assert (b"selfheal" in source.patched) == bool(recipe.transforms)


def test_a_selector_that_is_handed_to_a_helper_takes_only_another_selector(patch):
    code = callback('first(response, ".price::text")') + "def first(page, css):\n    return page.css(css).get()\n"
    assert run(patch(code, Repair(PRICE, Recipe("css", ".cost")), OLD, RENAMED), OLD, RENAMED) == ["€12.50"] * 2
    with pytest.raises(NoCleanEdit, match="passed to other code"):
        patch(code, Repair(PRICE, IN_EUROS), OLD, RESPELLED)


@pytest.mark.parametrize("read", ['.attrib["src"]', '.attrib.get("src", "none")'])
def test_an_attribute_that_has_moved(patch, read):
    pages = '<img class="photo" src="/a.jpg">', '<img class="photo" data-src="/a.jpg">'
    repair = Repair((Step("css", "img.photo"), Step("xpath", "@src")), Recipe("css", "img.photo", "@data-src"))
    assert run(patch(callback(f'response.css("img.photo"){read}'), repair, *pages), *pages) == ["/a.jpg"] * 2


def test_links_that_scrapy_extracts(patch):
    pages = '<a class="next" href="/2">x</a>', '<a href="/1">y</a><a class="more" href="/2">x</a>'
    code = callback('[r.url for r in response.follow_all(css="a.next", priority=1)]')
    repair = Repair((Step("css", "a.next"),), Recipe("xpath", './/a[normalize-space()="x"]', "node"), links=True)
    assert run(patch(code, repair, *pages, reads=[Read.LINKS, Read.NODES]), *pages) == [["http://shop.test/2"]] * 2

    opening = 'from scrapy.linkextractors import LinkExtractor\nLINKS = LinkExtractor(restrict_css="a.next")\n'
    code = callback("[link.url for link in LINKS.extract_links(response)]", opening)
    repair = Repair((Step("xpath", css2xpath("a.next")),), Recipe("css", "a.more", "node"), links=True)
    assert run(patch(code, repair, *pages, reads=[Read.LINKS, Read.NODES]), *pages) == [["http://shop.test/2"]] * 2


@pytest.mark.parametrize(
    ("row", "recipe"),
    [
        (lambda n: {"cost": n}, Recipe("jmespath", "cost")),
        (lambda n: {"offer": {"net": n}}, Recipe("jmespath", "offer.net")),
        (lambda n: {"cents": n * 100}, Recipe("jmespath", "cents", transforms=(("number", "", ".", "100", "1234"),))),
    ],
)
def test_json_keys_keep_their_types_and_their_zeros(patch, row, recipe):
    pages = [json.dumps({"rows": [make(0), make(7)]}) for make in (lambda n: {"price": n}, row)]
    code = callback('[row["price"] for row in json.loads(response.text)["rows"] if "price" in row]', "import json\n")
    repair = Repair((Step("json", ""), Step("key", "rows"), Step("key", "price", True)), recipe, json_type="number")
    assert run(patch(code, repair, *pages), *pages) == [[0, 7]] * 2


def test_a_fields_name_is_not_taken_for_a_path_that_is_spelled_alike(patch):
    pages = '{"name": "Thyme"}', '{"title": "Thyme"}'
    code = callback('{"name": Selector(response.text).jmespath("name").get()}', "from parsel import Selector\n")
    source = patch(code, Repair((Step("jmespath", "name"),), Recipe("jmespath", "title")), *pages)
    assert run(source, *pages) == [{"name": "Thyme"}] * 2


def test_a_bare_list_that_gains_a_wrapper(patch):
    pages = '[{"id": 1}]', '{"results": [{"id": 1}]}'
    code = callback('[row["id"] for row in json.loads(response.text)]', "import json\n")
    repair = Repair((Step("json", ""),), Recipe("jmespath", "[].results[]", "node", "body"))
    source = patch(code, repair, *pages, reads=[Read.ROWS])
    assert run(source, *pages) == [[1]] * 2


def test_the_rows_of_a_find_are_still_watched():
    page = "<ul><li><b>Thyme</b></li><li><del><b>Sage</b></del></li></ul>"
    with visiting(Visit(Document(Page(URL, page)), {}, recording=True)) as visit:
        rows = Find(css="b", read="node")(HtmlResponse(URL, body=page, encoding="utf-8"))
        assert [row.css("::text").get() for row in rows] == ["Thyme"]
    assert (Step("css", "b"), Step("css", "::text", True)) in visit.asked


def test_rows_that_have_become_data_keep_their_pages_address():
    page = '<script type="application/json">{"rows": [{"url": "2"}]}</script>'
    rows = Find(jmespath="[].rows[]", read="row", source="script")(HtmlResponse(URL, body=page, encoding="utf-8"))
    link = Find(css='[name="url"]', read="@content", transforms=[("absolute",)])
    assert [link(row).get() for row in rows] == ["http://shop.test/p/2"]


def test_a_bare_selector_gets_the_name_that_its_repair_demands_or_else_its_guards(patch):
    page, sold = '<p><a class="cost">€12.50</a></p>', '<p><a class="sold">€9.00</a></p>'
    source = patch(USES["call"], Repair(PRICE, Recipe("css", "a"), marks=(".cost",)), OLD, page)
    assert b'".price::text, a.cost::text"' in source.patched

    page, sold = "<p>Price: <b>€12.50</b></p>", "<p>Postage: <b>€4.95</b></p>"
    source = patch(USES["call"], Repair(PRICE, Recipe("css", "b"), caption="price"), OLD, page)
    assert run(source, OLD, page, sold) == ["€12.50", "€12.50", None]


def test_a_proved_name_is_preferred_to_a_utility_class(patch):
    page = '<p><b class="cost font-bold">€12.50</b></p>'
    repair = Repair(PRICE, Recipe("css", ".font-bold"), rivals=(Recipe("css", "b.cost"),))
    assert b'".price::text, b.cost::text"' in patch(USES["call"], repair, OLD, page).patched


def test_guards_can_be_kept_for_any_repair(patch):
    repair = Repair(PRICE, Recipe("css", ".cost"), single=True, kind="number", is_a_price=True)
    source = patch(USES["call"], repair, OLD, RENAMED, care=Care.GUARDS)
    sale = '<del><span class="cost">€20.00</span></del><span class="cost">€12.50</span>'
    assert run(source, OLD, sale, '<span class="cost">Ask us for a quote</span>') == ["€12.50", "€12.50", None]


def test_a_query_that_is_proved_wrong_does_not_answer_in_the_new_markup(patch):
    page = '<p><span class="price">€4.95</span></p>' + RESPELLED
    source = patch(USES["call"], Repair(PRICE, IN_EUROS, overrides=True), OLD, page)
    assert run(source, OLD, page) == ["€12.50"] * 2


EXAMPLES = {
    "plain": ((), "&lt;p&gt;Thyme&lt;/p&gt;", "Thyme"),
    "between": (("(", ")"), "Thyme (wild)", "wild"),
    "number": (("EUR", ",", "1", "1234.00"), "12,50 EUR", "12.50"),
    "date": (("{yyyy}-{mm}-{dd}", "{d} {Month} {yyyy}"), "2024-03-05", "5 March 2024"),
    "date-within": (("{yyyy}-{mm}-{dd}", "{d} {Month} {yyyy}"), "On 2024-03-05, by Ann", "5 March 2024"),
    "no-fragment": ((), "/a#top", "/a"),
    "wrap": (('"\\', "'"), "Thyme", "\"\\Thyme'"),
    "case": (("upper",), "Thyme", "THYME"),
    "relative": ((), "http://shop.test/a", "/a"),
    "absolute": ((), "2", "http://shop.test/p/2"),
    "split": ((",",), "Thyme,Sage", "Thyme"),
    "join": (("/",), "Thyme</b><b class=new>Sage", "Thyme/Sage"),
}


@pytest.mark.parametrize("name", transforms.ARGUMENTS)
def test_each_transform_has_a_source_form(patch, name):
    arguments, text, value = EXAMPLES[name]
    repair = Repair(PRICE, Recipe("css", "b.new", transforms=((name, *arguments),)))
    page = f"<b class=new>{text}</b>"
    assert run(patch(USES["call"], repair, OLD, page, care=Care.EXACT), page) == [value]


def test_each_part_of_a_recipe_and_each_guard_has_a_source_form():
    other = {bool: True, str: "x", int: 1, tuple: ("x", "y"), type(None): "x"}
    changes = {
        own.name: other[type(own.default)] for own in fields(Repair)[2:] if own.name not in ("rivals", "is_bare")
    }
    repair = replace(Repair((), Recipe("jmespath", "a", "node", "json-ld", (("plain",),), True, True)), **changes)
    assert Find(**arguments_for(repair, replaces=False))._repair == repair


FILES = {
    "crlf": USES["call"].replace("\n", "\r\n").encode(),
    "no last line end": USES["call"].rstrip().encode(),
    "latin-1": ("# coding: latin-1\n# é\x0c\n" + USES["call"].replace("return", "return 'é' and")).encode("latin-1"),
    "bom": ("'''Thé.'''\n" + USES["call"].replace("return", "return 'é' and")).encode("utf-8-sig"),
}


@pytest.mark.parametrize("kind", FILES)
def test_the_diff_applies_with_git_and_keeps_every_other_byte(patch, kind):
    source = patch(FILES[kind], Repair(PRICE, IN_EUROS), OLD, RESPELLED)
    subprocess.run(["git", "apply"], input=source.diff, check=True, capture_output=True)
    assert source.path.read_bytes() == source.patched
    assert run(source, OLD, RESPELLED) == ["€12.50"] * 2
    assert set(FILES[kind].splitlines(True)[:-1]) < set(source.patched.splitlines(True))
    assert (source.patched.count(b"\r\n") == source.patched.count(b"\n")) == (kind == "crlf")

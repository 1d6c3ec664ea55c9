"""Whatever a page or a file holds, our parsers give a result or a clear error."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from shop import layouts
from shop.plants import make_plant

from scrapy_selfheal.commands.context import CommandError
from scrapy_selfheal.commands.rows_file import read_rows
from scrapy_selfheal.queries.blobs import find_blobs
from scrapy_selfheal.queries.embedded import embedded_data
from scrapy_selfheal.queries.recipe import InvalidRecipe, Recipe
from tests.spiders.details import read_plant
from tests.units.bench import document, healed


def soup(*pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=3), max_size=25).map("".join)


def mutations_of(text):
    """The text, with a few stretches cut out or replaced."""
    edits = st.lists(st.tuples(st.integers(0, len(text)), st.integers(0, 5), soup(*"{}[]\"',:;\\<>/\n\0")), max_size=3)

    def apply(edits, text=text):
        for at, length, new in edits:
            text = text[:at] + new[:6] + text[at + length :]
        return text

    return edits.map(apply)


SCRIPTS = """<script type="application/ld+json">
{"@graph": [{"@type": ["A"], "b": [{"itemListElement": [1]}]}]}</script>
<script id="state" type="application/json">{"a": [{"b": "c"}]}</script>
<script>var one = {"a": 1}; window.two = {b: 'x', c: [1e3, /r/, undefined]};
three = JSON.parse("{\\"d\\": 2}")</script>"""


@given(
    mutations_of(SCRIPTS)
    | soup("<script>", "</script>", "var a = ", "{b:", '{"b":', "[", "]", "}", "'", '"', "\\", "JSON.parse(")
)
def test_any_page_has_embedded_data_or_none(text):
    assert all(isinstance(name, str) and data for name, data in embedded_data(document(f"<html>{text}")).items())
    for blob in find_blobs(text).values():
        assert json.dumps(json.loads(text[blob.start : blob.end], strict=False)) == json.dumps(blob.data)


@given(
    st.sampled_from(["css", "xpath", "jmespath"]),
    soup(
        "p",
        "a",
        ".b",
        "#c",
        "//",
        "/",
        "[",
        "]",
        "(",
        ")",
        "@id",
        "'",
        ",",
        "|",
        "*",
        ":not",
        ":has",
        "::",
        "$v",
        "1",
        " ",
        "?",
        "=",
    )
    | mutations_of("//p[contains(@id, 'a')]/b")
    | mutations_of("p#a > b:nth-child(1)")
    | mutations_of("T[?n > `1`].n | [0]"),
)
def test_any_selector_is_refused_or_runs(language, selector):
    page = document('<p id="a"><b>1</b></p><script type="application/ld+json">{"@type": "T", "n": 2}</script>')
    try:
        recipe = Recipe.from_data(
            {"language": language, "selector": selector, "source": "json-ld" * (language == "jmespath")}
        )
    except InvalidRecipe as error:
        assert str(error)
    else:
        assert all(isinstance(value, str) for value in recipe.run(page.root, page))


@given(
    st.tuples(
        st.just("rows.csv"), mutations_of('My rows\nurl;name;price\nhttp://a/1;"Sage; blue";3,50\n').map(str.encode)
    )
    | st.tuples(
        st.just("rows.json"), mutations_of('[{"url": "http://a/1", "tags": ["a"]}]\n{"url": 1}').map(str.encode)
    )
    | st.tuples(st.sampled_from(["rows.csv", "rows.jsonl"]), st.binary(max_size=40))
)
def test_any_golden_file_gives_rows_or_names_the_cause(tmp_path_factory, file):
    (path := tmp_path_factory.getbasetemp() / file[0]).write_bytes(file[1])
    try:
        rows = read_rows(path, True)
    except CommandError as error:
        assert str(path) in str(error)
    else:
        assert all(place and isinstance(row, dict) for place, row in rows)


TYPED = '{"@type": "A", "a": '


def nested(opening, closing, depth):
    return f"{opening * depth}1{closing * depth}"


@pytest.mark.parametrize("depth", [900, 100_000])
@pytest.mark.parametrize(
    "deep",
    [
        lambda depth: nested("<div>", "</div>", depth),
        lambda depth: f'<script type="application/ld+json">{nested(TYPED, "}", depth)}</script>',
        lambda depth: f'<script type="application/json">{nested("[", "]", depth)}</script>',
        lambda depth: f"<script>var state = {nested('{a: ', '}', depth)}</script>",
    ],
    ids=["markup", "json-ld", "json", "javascript"],
)
def test_deep_nesting_does_not_stop_a_heal(deep, depth):
    plants = [make_plant(number) for number in range(5)]
    after = [layouts.renamed(plant).replace("<footer>", f"{deep(depth)}<footer>") for plant in plants]
    assert healed(read_plant, [*map(layouts.classic, plants[:4])], after) == [plant.as_item() for plant in plants]

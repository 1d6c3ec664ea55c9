import json

import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from scrapy_selfheal.queries.page import Document, Page
from scrapy_selfheal.queries.query import Origin, Query, Read, Step
from scrapy_selfheal.queries.recipe import Recipe
from scrapy_selfheal.queries.repair import Repair
from scrapy_selfheal.queries.restoring import _spliced, restored

values = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | st.floats(allow_nan=False) | st.text('ü<"/\\,:]} ', max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from('aü"'), inner),
    max_leaves=8,
)
styles = st.fixed_dictionaries(
    {
        "ensure_ascii": st.booleans(),
        "indent": st.sampled_from([None, 1, "\t"]),
        "separators": st.sampled_from([(",", ":"), (" , ", " : ")]),
    }
)


def with_names(text):
    """The text is restored with each row's `name` read from its `title`."""
    rows = (Step("json", ""), Step("key", "rows"))
    name = (*rows, Step("key", "name", per_row=True))
    queries = {rows: Query(rows, Origin("", 0), {Read.ROWS}), name: Query(name, Origin("", 0), {Read.FIRST})}
    repairs = {name: [Repair(name, Recipe("jmespath", "title"))]}
    return restored(Document(Page("https://shop.example/", text, "json")), queries, repairs)


@seed(1)
@given(values, values, styles)
def test_spliced_json_parses_to_the_new_data(old, new, style):
    text = json.dumps(old, **style)
    assert json.dumps(json.loads("".join(_spliced(text, 0, len(text), old, new)))) == json.dumps(new)


@seed(1)
@given(st.lists(values, max_size=3), styles)
def test_untouched_members_keep_their_bytes(others, style):
    text = json.dumps({"rows": [{"title": "Hoe", "other": other} for other in others], "more": others}, **style)
    result = with_names(text)
    assert [row["name"] for row in json.loads(result)["rows"]] == ["Hoe"] * len(others)
    assert result.replace(', "name": "Hoe"', "") == text


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ('{"name":null ,"title":"a","n":1.50E1}', '{"name":"a" ,"title":"a","n":1.50E1}'),
        ('{"name":"x","title":"a","n\\u0061me":""}', '{"name":"x","title":"a","n\\u0061me":"a"}'),
        ('{"title":"ü<\\/b>" }', '{"title":"ü<\\/b>", "name": "\\u00fc\\u003c/b>" }'),
        ("{ }", '{"name": null }'),
    ],
)
def test_only_the_repaired_value_is_written(row, expected):
    assert with_names(f'{{"rows":[{row}]}}') == f'{{"rows":[{expected}]}}'

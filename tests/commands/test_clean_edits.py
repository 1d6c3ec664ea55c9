"""Edits that pass a trial of the spider, and that would harm the code around them."""

import pytest

from scrapy_selfheal.queries.query import Step
from scrapy_selfheal.queries.recipe import Recipe
from scrapy_selfheal.queries.repair import Repair
from tests.units import test_patching
from tests.units.test_patching import OLD, PRICE, RENAMED, callback, run

patch = test_patching.patch
COST = Repair(PRICE, Recipe("css", ".cost"))
CONSTANT = 'PRICE = ".price::text"\n'


@pytest.mark.parametrize("other", ['"li " + PRICE', 'f"li {PRICE}"', '"li %s" % (PRICE,)', 'PRICE.split("::")'])
def test_a_constant_that_other_code_builds_on_keeps_its_value(patch, other):
    source = patch(callback("response.css(PRICE).get()", f"{CONSTANT}ROW = {other}\n"), COST, OLD, RENAMED)
    assert source.patched.decode().startswith(CONSTANT)
    assert run(source, OLD, RENAMED) == ["€12.50"] * 2


def test_another_module_may_build_on_it(patch, tmp_path):
    (tmp_path / "__init__.py").touch()
    code = callback("response.css(PRICE).get()", CONSTANT)
    assert not patch(code, COST, OLD, RENAMED).patched.decode().startswith(CONSTANT)
    (tmp_path / "other.py").write_text('from .spider import PRICE\nROW = "li " + PRICE\n')
    assert patch(code, COST, OLD, RENAMED).patched.decode().startswith(CONSTANT)


def test_a_comment_inside_a_selector_is_kept(patch):
    source = patch(callback('response.css(\n".price"  # with tax\n"::text"\n).get()'), COST, OLD, RENAMED)
    assert b"# with tax" in source.patched
    assert run(source, OLD, RENAMED) == ["€12.50"] * 2


def test_a_key_inside_an_f_string_gets_the_quotes_that_may_stand_there(patch):
    code = 'def parse(response):\n    row = response.json()\n    return "at " + "$" + f"{row[\'price\']:.2f}"\n'
    chain, pages = (Step("json", ""), Step("key", "price")), ('{"price": 2.5}', '{"cost": 2.5}')
    source = patch(code, Repair(chain, Recipe("jmespath", "cost", "node")), *pages)
    assert b"row.get('price', row.get('cost'))" in source.patched
    assert run(source, *pages) == ["at $2.50"] * 2

import importlib.util
import sys
import textwrap

import pytest

from scrapy_selfheal.detect.learning import fields_fed_by
from scrapy_selfheal.queries.flow import fields_fed
from scrapy_selfheal.queries.query import Origin, Query, Step

FIELDS = ("name", "price", "stock")
Q = 'r.css(".p").get()'
# Each case is a callback's body, with what follows it after "---". "!" stands for a filter, and None for not told.
CASES = [
    ('p = Q\nyield {"price": p, "stock": p is not None, "name": r.css("h1").get()}', "price stock"),
    ('yield {"price": r.css(".a").get() or Q, "name": 1}', "price"),
    ("yield Item(price=float(Q), name=1)", "price"),
    ('i = Item()\ni["price"] = Q\ni["name"] = 1\nyield i', "price"),
    ("i = Item()\ni.price = Q\ni.stock = i.price > 0\ni.name = 1\nyield i", "price stock"),
    ('i = {"price": Q}\ni["stock"] = bool(i["price"])\ni["name"] = i.get("x")\nyield i', "price stock"),
    ('i = {}\ni.update(price=Q)\nyield {**i, "name": 1}', "price"),
    ('d = {"raw": Q, "n": 1}\nyield {"price": d["raw"], "name": d["n"]}', "price"),
    ('yield {"price": {"amount": Q}, "name": 1}', "price"),
    ('a, b = Q.split()\nyield {"price": a, "stock": b, "name": 1}', "price stock"),
    ('if p := Q:\n  yield {"price": p, "name": 1}', "price"),
    ('a = []\nfor x in r.css(".p"):\n  a.append(x.get())\nyield {"price": a, "name": 1}', "price"),
    ('a = []\nb = a\nb.append(Q)\nyield {"price": a, "name": 1}', "price"),
    ('i = {"price": []}\ni["price"].append(Q)\nyield i', "price"),
    ('n = 0\nfor _ in r.css(".p"):\n  n += 1\nyield {"stock": n, "name": 1}', "stock"),
    ('yield {"price": [x.get() for x in r.css(".p")], "name": 1}', "price"),
    ('for x in r.css(".p"):\n  yield {"name": x.css("a").get(), "stock": 1}', "name"),
    ('l = Loader()\nl.add_css("price", ".p")\nl.add_css("name", "h1")\nyield l.load_item()', "price"),
    ('l = Loader()\nif Q:\n  l.add_value("stock", 1)\nyield l.load_item()', "stock"),
    ('yield {"price": r.css(P).get(), "name": 1}\n---\nP = ".p"', "price"),
    ('yield {"price": r.css(self.P).get(), "name": 1}\n---\nclass B:\n  P = ".p"', "price"),
    ('yield {"price": t(r, ".p"), "name": t(r, "h1")}\n---\ndef t(r, s):\n  return r.css(s).get()', "price"),
    ('yield {"stock": s(r), "name": 1}\n---\ndef s(r):\n  if Q:\n    return 1\n  return 0', "stock"),
    ('yield {"stock": s(r), "name": 1}\n---\ndef s(r):\n  if Q:\n    return 1', "stock"),
    ('yield {"price": f(Q)}\n---\ndef f(x):\n  return f(x[1:]) if x else x', "price"),
    ('i = {}\nf(i, r)\ni["stock"] = i["price"]\nyield i\n---\ndef f(i, r):\n  i["price"] = Q', "price stock"),
    ('self.x = Q\n---\ndef other(self, r):\n  yield {"price": self.x, "name": 1}', "price"),
    ("pass\n---\n@field\ndef price(self):\n  return Q\n@field\ndef stock(self):\n  return self.price", "price stock"),
    ('yield {"stock": "sold" if Q else "open", "name": 1}', "stock"),
    ('s = 0\nif Q:\n  s = 1\nyield {"stock": s, "name": 1}', "stock"),
    ('if Q:\n  yield {"stock": 1, "name": n}\nelse:\n  yield {"stock": 0, "name": n}', "stock"),
    ('i = {"name": 1}\nif Q:\n  i.update({"stock": 1})\nyield i', "stock"),
    ('try:\n  float(Q)\n  s = 1\nexcept TypeError:\n  s = 0\nyield {"stock": s, "name": 1}', "stock"),
    ('if not Q:\n  return\nn = 1\nyield {"name": n}', ""),
    ('i = {}\nif Q is None:\n  self.logger.info("no")\n  return\ni["name"] = 1\nyield i', ""),
    ('for x in r:\n  if r.css(".p"):\n    continue\n  yield {"name": x}', "!"),
    ('for x in r:\n  if Q:\n    if x:\n      continue\n  yield {"name": x}', "!"),
    ('if not r.css(".p"):\n  yield {"name": 1}', "!"),
    ('if Q != "ad":\n  yield {"name": 1}', "!"),
    ('if r.css(".p").get("x"):\n  yield {"name": 1}', "!"),
    ('return [{"name": x} for x in r if not Q]', "!"),
    ('a = []\nfor x in r:\n  if not Q:\n    a.append({"name": x})\nreturn a', "!"),
    ('if not ad(r):\n  yield {"name": 1}\n---\ndef ad(r):\n  return bool(Q)', "!"),
    ('yield {"name": 1}\nif h := Q:\n  yield r.follow(h, self.parse)', ""),
    ('p = Q\nself.logger.info(p)\nyield {"price": p}', "price"),
    ('yield r.follow(u, b, cb_kwargs={"p": Q})\n---\ndef b(r, p):\n  yield {"price": p, "name": 1}', "price"),
    ('yield r.follow(u, b, meta={"i": {"price": Q}})\n---\ndef b(r):\n  yield r.meta["i"]', "price"),
    ('yield r.follow(u, meta={"p": Q})', None),
    ("i = {}\ni[k] = Q\nyield i", None),
    ('yield {k: r.css(s).get() for k, s in T.items()}\n---\nT = {"price": ".p"}', None),
    ("yield Item(Q)", None),
    ('if Q:\n  yield r.follow(u, meta={"s": 1})\nelse:\n  yield r.follow(u, meta={"s": 0})', None),
    ('i = {}\nif Q:\n  f(i)\nyield i\n---\ndef f(i):\n  i["stock"] = 1', None),
    ('i = {"name": 1}\nif Q:\n  i["stock"] = 1\nyield i', "stock"),
    ('i = {"stock": 0}\nif Q:\n  i["stock"] = 1\n  yield i\nelse:\n  yield i', "stock"),
    ('i = {"stock": 0}\nif Q:\n  i["stock"] = 1\n  yield i\n  return\nyield i', "stock"),
    ('p = Q\nif not p:\n  p = r.css("b").get()\nyield {"price": p, "name": 1}', "price"),
    ('for x in r:\n  if Q:\n    s = 1\n    break\nelse:\n  s = 0\nyield {"stock": s, "name": 1}', "stock"),
    ('if Q:\n  i = {"stock": 1}\nelse:\n  i = {"stock": 0}\ni["name"] = 1\nyield i', "stock"),
    ('yield from self.rows(r)\n---\ndef rows(self, r):\n  yield {"price": Q, "name": 1}', "price"),
    ('i = {}\nsetattr(i, "price", Q)\nyield i', None),
    ("i = {}\nyield fill(i, price=Q)", None),
    ("i = {}\nlib.fill(i, Q)\nyield i\n---\nimport lib", None),
    ('r.css(".p").drop()\nyield {"name": r.css("h1").get()}', None),
    ('yield {"name": 1}', None),
]


@pytest.fixture
def flow_in(tmp_path, monkeypatch):
    def flow(code, expression=".p", line=0):
        body, _, rest = code.replace("Q", Q).partition("\n---\n")
        path = tmp_path / "shop.py"
        path.write_text(f"def parse(self, r):\n{textwrap.indent(body, '  ')}\n{rest}\n")
        module = importlib.util.module_from_spec(importlib.util.spec_from_file_location("shop", path))
        monkeypatch.setitem(sys.modules, "shop", module)
        return fields_fed(expression, "shop", line or -9, FIELDS)

    return flow


@pytest.mark.parametrize(("code", "fed"), CASES)
def test_a_result_is_followed_to_its_fields(flow_in, code, fed):
    flow = flow_in(code)
    assert (flow and flow[:2]) == (None if fed is None else (frozenset(fed.strip("!").split()), "!" in fed))


@pytest.mark.parametrize(
    ("read", "expression"), [('d["name"]', "name"), ('d.get("name")', "name"), ('d.attrib["name"]', "@name")]
)
def test_a_key_is_not_taken_for_the_field_of_its_name(flow_in, read, expression):
    assert flow_in(f'yield {{"price": {read}, "name": 1}}', expression).fields == {"price"}


@pytest.mark.parametrize(("line", "is_needed"), [(2, False), (8, True)])
def test_a_query_feeds_its_fields_from_every_use_and_is_needed_by_its_own(flow_in, line, is_needed):
    flow = flow_in('yield {"name": Q}\n\n\n\n\n\nyield {"price": Q.strip()}', line=line)
    assert (flow.fields, flow.is_needed) == ({"name", "price"}, is_needed)


@pytest.mark.parametrize("module", ["sys", "not_loaded"])
def test_nothing_is_told_without_source(module):
    assert fields_fed(".p", module, 1, FIELDS) is None
    assert fields_fed(".p", module, 1, FIELDS) is None


@pytest.mark.parametrize(
    ("code", "is_needed", "has_a_default"),
    [
        ('yield {"price": r.css(".p").get()}', False, False),
        ('yield {"price": r.css(".p").get().strip()}', True, False),
        ('yield {"price": float(r.css(".p").get())}', True, False),
        ('yield {"price": r.css(".p").getall()[0]}', True, False),
        ('text = r.css(".p").get()\nyield {"price": text.strip()}', True, False),
        ('text = r.css(".p").get()\nyield {"price": text.strip() if text else None}', False, False),
        ('yield {"price": r.css(".p").get("").strip()}', False, False),
        ('yield {"price": r.css(".p").get("on request")}', False, True),
        ('yield {"price": r.css(".p").get() or "on request"}', False, True),
        ('yield {"price": r.get(".p", "on request")}', False, True),
        ('yield {"price": r.get(".p")}', False, False),
    ],
)
def test_the_source_tells_what_an_empty_result_leads_to(flow_in, code, is_needed, has_a_default):
    flow = flow_in(code)
    assert (flow.is_needed, flow.has_a_default) == (is_needed, has_a_default)


def all_text(nodes):
    return nodes.xpath("string()").get("").strip()


def parse(page):
    return {"name": all_text(page.css("h1.name")), "price": all_text(page.css("b.price"))}


def test_a_step_that_queries_share_does_not_tie_their_fields_together():
    chain = (Step("css", "b." + "price"), Step("xpath", "string" + "()"))  # no second literal for the analysis to find
    assert fields_fed_by(Query(chain, Origin(__file__, 1, __name__)), FIELDS) == ["price"]

"""Writes the source of a case's spider."""

import re
from textwrap import indent

from .fields import key, query
from .trades import TRADES

_HELPERS = {
    "digits(": 'def digits(text):\n    kept = re.sub(r"\\D", "", text or "")\n    return int(kept) if kept else None',
    "last(": "def last(values):\n    return values[-1] if values else None",
    "ends(": 'def ends(values):\n    return f"{values[0]} / {values[-1]}" if values else None',
}
_IMPORTS = {
    "re.sub": "import re",
    "scrapy.": "import scrapy",
    "ItemLoader": "from itemloaders.processors import Identity, TakeFirst\nfrom scrapy.loader import ItemLoader",
    "CrawlSpider": "from scrapy.linkextractors import LinkExtractor\nfrom scrapy.spiders import CrawlSpider, Rule",
    "WebPage": "from web_poet import WebPage, field",
}
_EDITION = 'self.edition = int(response.headers.get("X-Edition", 0))'  # which may raise, with no query at fault
_RETRY = """\
if b"challenge-form" in response.body:
    if (tries := response.meta.get("tries", 0)) < 2:
        yield response.request.replace(dont_filter=True, meta={**response.meta, "tries": tries + 1})
    return
"""


def source_of(case):
    base = "CrawlSpider" if case.style == "rules" else "scrapy.Spider"
    header = f'class Simulated({base}):\n    name = "{case.trade}"\n    allowed_domains = ["{case.host}"]\n\n'
    members = [*_rules(case), _start(case), *_callbacks(case)]
    code = "\n\n\n".join([*_reader(case), header + indent("\n\n".join(members), "    ")])
    code = "\n\n\n".join([*(helper for call, helper in _HELPERS.items() if call in code), code])
    return "\n".join(line for name, line in _IMPORTS.items() if name in code) + f"\n\n\n{code}\n"


def arguments_of(case, night):
    by_asking = {"a currency argument": {"money": night.currency}, "a language argument": {"language": night.language}}
    return by_asking.get(case.asking, {})


def _block(opening, *lines):
    return opening + "\n" + indent("\n".join(lines), "    ")


def _dictionary(fields, node):
    return _block("{", *(f'"{field.name}": {field.code.replace("NODE", node)},' for field in fields)) + "\n}"


def _item(case, node):
    return f"read({node})" if case.style in ("helper", "loader") else _dictionary(case.fields, node)


def _reader(case):
    """Yields what reads the fields outside the spider's class, in the styles that have such a thing."""
    if case.style == "helper":
        yield _block("def read(node):", f"return {_dictionary(case.fields, 'node')}")
    if case.style == "loader":
        lists = ("tags_out = Identity()", "scores_out = Identity()")
        yield _block("class Loader(ItemLoader):", "default_output_processor = TakeFirst()", *lists)
        lines = map(_loading, case.fields)
        yield _block("def read(node):", "loader = Loader(item={}, selector=node)", *lines, "return loader.load_item()")
    if case.style == "poet":
        methods = (
            _block(f"@field\ndef {field.name}(self):", f"return {field.code.replace('NODE', 'self')}")
            for field in case.fields
        )
        yield _block("class EntryPage(WebPage):", "\n\n".join(methods))


def _loading(field):
    if plain := re.fullmatch(r"""NODE\.(css|xpath)\(("[^"]*"|'[^']*')\)\.get(all)?\(\)""", field.code):
        return f'loader.add_{plain[1]}("{field.name}", {plain[2]})'
    return f'loader.add_value("{field.name}", {field.code.replace("NODE", "node")})'


def _rules(case):
    if case.style == "rules":
        name = TRADES[case.trade].name
        entries = f'Rule(LinkExtractor(restrict_css=".{name("row")} .{name("link")}"), callback="parse_entry"),'
        yield _block("rules = (", entries, f'Rule(LinkExtractor(restrict_css=".{name("pager")}")),') + "\n)"


def _start(case):
    paths, options = ["/list/1"], ""
    if case.shape == "tracked":
        paths, options = [f"/entry/{entry.code}" for entry in case.nights[0].entries], ", self.parse_entry"
    options += {
        "plainly": "",
        "a currency argument": ', cookies={"money": self.money}',
        "a language argument": ', headers={"Accept-Language": self.language}',
        "both languages": ', headers={"Accept-Language": language}, dont_filter=True',
    }[case.asking]
    loop = _block(f"for path in {paths}:", f'yield scrapy.Request("https://{case.host}" + path{options})')
    if case.asking == "both languages":
        loop = _block(f"for language in {[case.language, case.second_language]}:", loop)
    return _block("async def start(self):", loop)


def _follow(case, target, options=""):
    if "language" in case.asking:
        options += ', headers={"Accept-Language": response.request.headers["Accept-Language"]}'
    if case.asking == "both languages":
        options += ", dont_filter=True"
    return f"yield response.follow({target}{options})"


def _callback(case, signature, *lines):
    return _block(f"def {signature}:", _EDITION, *_RETRY.splitlines() * case.retries_challenges, *lines)


def _callbacks(case):
    if case.shape == "api":
        yield _api_callback(case)
        return
    half = len(case.fields) // 2
    if case.shape != "tracked" and case.style != "rules":
        yield _listing_callback(case, case.fields[:half])
    if case.style == "poet":
        signature = "async def parse_entry(self, response, page: EntryPage):"
        yield _block(signature, _EDITION, "yield await page.to_item()")
    elif case.shape == "two-step":
        rest = _dictionary(case.fields[half:], "response")
        yield _callback(case, "parse_entry(self, response, item)", f"yield item | {rest}")
    elif case.shape != "listing":
        yield _callback(case, "parse_entry(self, response)", f"yield {_item(case, 'response')}")


def _listing_callback(case, of_the_row):
    name = TRADES[case.trade].name
    rows = f"for row in {query(case, 'row').replace('NODE', 'response')}:"
    link = f"if link := {query(case, 'link', 'href').replace('NODE', 'row')}.get():"
    if case.shape == "listing":
        loop = _block(rows, f"yield {_item(case, 'row')}")
    elif case.shape == "two-step":
        follow = _follow(case, "link", ', self.parse_entry, cb_kwargs={"item": item}')
        loop = _block(rows, f"item = {_dictionary(of_the_row, 'row')}", _block(link, follow))
    elif case.seed % 2:
        loop = _block(rows, _block(link, _follow(case, "link", ", self.parse_entry")))
    else:
        links = f'for link in response.css(".{name("row")} a.{name("link")}::attr(href)").getall():'
        loop = _block(links, _follow(case, "link", ", self.parse_entry"))
    pager = f"if onward := {query(case, 'pager', 'href').replace('NODE', 'response')}.get():"
    return _callback(case, "parse(self, response)", loop, _block(pager, _follow(case, "onward")))


def _api_callback(case):
    rows, pager = (key(TRADES[case.trade].name(role)) for role in ("row", "pager"))
    if case.style == "jmespath":
        opening, rows, pager = [], f'response.jmespath("{rows}[*]")', f'response.jmespath("{pager}").get()'
    else:
        rows = f'data["{rows}"]' if case.seed % 2 else f'data.get("{rows}", [])'
        opening, pager = ["data = response.json()"], f'data.get("{pager}")'
    loop = _block(f"for row in {rows}:", f"yield {_item(case, 'row')}")
    return _callback(
        case, "parse(self, response)", *opening, loop, _block(f"if onward := {pager}:", _follow(case, "onward"))
    )

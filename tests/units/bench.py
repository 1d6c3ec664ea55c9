"""Heals pages in memory, with no crawler: the pure layers as a crawl drives them."""

from dataclasses import replace

from parsel import Selector

from scrapy_selfheal.detect.profile import Profile
from scrapy_selfheal.detect.state import ScopeState
from scrapy_selfheal.evidence.known_pages import Address, KnownPage
from scrapy_selfheal.healing.heal import Healing
from scrapy_selfheal.healing.snapshot import Pair, Snapshot
from scrapy_selfheal.queries.page import Document, Page
from scrapy_selfheal.queries.tracing import visiting
from scrapy_selfheal.queries.visit import Visit


def document(text, number=0):
    return Document(Page(f"http://shop.test/{number}", text, "json" if text[0] in "{[" else "html"))


def run(extract, page, repairs=None, **options):
    """`extract` takes a Selector, and gives an item or a list of them."""
    with visiting(Visit(page, repairs or {}, spider_module=__name__, **options)) as visit:
        result = extract(Selector(text=page.page.text, type=page.page.format))
    assert visit.fault is None
    return result, visit


def learn(extract, pages):
    scope = ScopeState(Profile("parse", "shop.test"))
    for number, text in enumerate(pages):
        for _ in range(2):  # an expression that is no literal is trusted from its second use
            result, visit = run(extract, document(text, number), recording=True)
            page = document(text, number)
            reading = scope.profile.absorb(visit.asked, page, result if isinstance(result, list) else [result])
        scope.learn(reading)
        known = KnownPage.of(Address(page.page.url), page.page, reading.values, number)
        scope.profile.known.offer(replace(known, items=result if isinstance(result, list) else [result]))
    return scope


def snapshot_of(extract, before, after):
    """The first pages of `after` are those of `before`; the rest are held, and have never been seen."""
    scope = learn(extract, before)
    documents = [document(text, number) for number, text in enumerate(after)]
    pairs = [Pair(known, page) for page in documents if (known := scope.profile.known.get(Address(page.page.url)))]
    signs = {chain: sign for page in documents for chain, sign in scope.suspect(page, scope.profile.read(page)).items()}
    return Snapshot(
        scope.profile.checked,
        scope.profile.baselines,
        {},
        signs,
        pairs,
        documents[len(before) :],
        known=[*scope.profile.known],
    )


def repairs_of(findings):
    return {finding.query.chain: [finding.repair] for finding in findings if finding.repair}


def healed(extract, before, after):
    """What the spider gets from each page of `after`, once all that can be proved is repaired."""
    findings = Healing(snapshot_of(extract, before, after)).search()
    repairs = repairs_of(findings)
    blanked = {finding.query.chain: [] for finding in findings if finding.misreading}
    return [run(extract, document(text, number), repairs, given=blanked)[0] for number, text in enumerate(after)]

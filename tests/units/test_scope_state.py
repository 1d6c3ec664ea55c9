import random
from dataclasses import replace

from shop import layouts
from shop.plants import make_plant

from scrapy_selfheal.detect.repair_records import RepairRecord
from scrapy_selfheal.detect.signs import Sign
from scrapy_selfheal.evidence.baseline import SAMPLE
from scrapy_selfheal.queries.recipe import Recipe
from scrapy_selfheal.queries.repair import Repair
from tests.spiders.details import read_plant
from tests.units.bench import document, learn


def test_an_optional_field_that_another_worker_has_repaired_is_suspect_at_its_first_miss():
    plants = [make_plant(number) for number in range(8)]
    before = [(layouts.sold_out if number % 2 else layouts.classic)(plant) for number, plant in enumerate(plants)]
    ours, theirs = learn(read_plant, before), learn(read_plant, before)
    page = document(layouts.renamed(plants[1]))
    assert not ours.suspect(page, ours.profile.read(page))
    (price,) = theirs.profile.queries_for("price")
    theirs.profile.put_record(RepairRecord("id", Repair(price.chain, Recipe("css", "span.plant__cost")), "", 0))
    ours.learn_from(theirs.profile)
    assert list(ours.suspect(page, ours.profile.read(page))) == [price.chain]


def test_random_codes_and_lists_of_uneven_length_raise_no_suspicion():
    def extract(page):
        return {"code": page.css("b::text").get(), "tags": page.css("i::text").getall()}

    def page():
        return f"<b>{dice.getrandbits(48):012x}</b>" + "<i>tag</i>" * dice.randint(1, 5)

    dice = random.Random(1)
    scope, signs = learn(extract, [page() for _ in range(40)]), set()
    for each in (document(page()) for _ in range(3000)):
        signs |= set(scope.suspect(each, reading := scope.profile.read(each)).values())
        scope.learn(reading)
    assert not signs & {Sign.AMOUNT, Sign.SHRUNK}


def test_an_optional_field_in_new_markup_is_suspect_on_a_page_that_is_suspect_already():
    plants = [replace(make_plant(number), latin_name="Iris montana") for number in range(8)]
    before = [(layouts.sold_out if number % 2 else layouts.classic)(plant) for number, plant in enumerate(plants)]
    scope = learn(read_plant, before)
    for text in before:
        scope.profile.markup.learn(document(text))
    page = document(layouts.renamed(replace(plants[0], latin_name=None)))
    signs = {
        scope.profile.queries[chain].name: sign for chain, sign in scope.suspect(page, scope.profile.read(page)).items()
    }
    assert signs == {"latin_name": Sign.MISSING, "price": Sign.STRANGER}


def test_a_steady_query_is_counted_in_full_from_a_sample_and_its_first_miss_is_still_learnt():
    plant = make_plant(1)
    scope, page = learn(read_plant, [layouts.classic(plant)]), document(layouts.classic(plant))
    for _ in range(1000):
        scope.learn(scope.profile.read(page), unusual=False)
        scope.count_a_page()
    (price,) = scope.profile.queries_for("price")
    assert abs(scope.profile.baselines[price.chain].hits - 1000) <= SAMPLE
    sold_out = document(layouts.sold_out(plant))
    assert scope.suspect(sold_out, scope.profile.read(sold_out)) == {price.chain: Sign.MISSING}
    for unusual in (True, False, False):
        scope.learn(scope.profile.read(sold_out), unusual=unusual)
        scope.count_a_page()
    assert scope.runs[price.chain].misses == 2

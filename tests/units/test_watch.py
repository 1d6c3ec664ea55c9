import random
from dataclasses import replace

from shop import layouts
from shop.plants import make_plant

from scrapy_selfheal.detect.probation import InForce
from scrapy_selfheal.detect.suspicion import Sign
from scrapy_selfheal.queries.recipe import Recipe
from scrapy_selfheal.queries.repair import Repair
from tests.spiders.details import read_plant
from tests.units.bench import document, learn


def test_an_optional_field_that_another_worker_has_repaired_is_suspect_at_its_first_miss():
    plants = [make_plant(number) for number in range(8)]
    before = [(layouts.sold_out if number % 2 else layouts.classic)(plant) for number, plant in enumerate(plants)]
    ours, theirs = learn(read_plant, before), learn(read_plant, before)
    page = document(layouts.renamed(plants[1]))
    assert not ours.suspect(page, ours.read(page))
    (price,) = theirs.queries_for("price")
    theirs.in_force.append(InForce("id", Repair(price.chain, Recipe("css", "span.plant__cost")), "", 0))
    theirs.refresh()
    ours.learn_from(theirs)
    assert list(ours.suspect(page, ours.read(page))) == [price.chain]


def test_random_codes_and_lists_of_uneven_length_raise_no_suspicion():
    def extract(page):
        return {"code": page.css("b::text").get(), "tags": page.css("i::text").getall()}

    def page():
        return f"<b>{dice.getrandbits(48):012x}</b>" + "<i>tag</i>" * dice.randint(1, 5)

    dice = random.Random(1)
    watch, signs = learn(extract, [page() for _ in range(40)]), set()
    for each in (document(page()) for _ in range(3000)):
        signs |= set(watch.suspect(each, reading := watch.read(each)).values())
        watch.learn(reading)
    assert not signs & {Sign.AMOUNT, Sign.SHRUNK}


def test_an_optional_field_in_new_markup_is_suspect_on_a_page_that_is_suspect_already():
    plants = [replace(make_plant(number), latin_name="Iris montana") for number in range(8)]
    before = [(layouts.sold_out if number % 2 else layouts.classic)(plant) for number, plant in enumerate(plants)]
    watch = learn(read_plant, before)
    for text in before:
        watch.markup.learn(document(text))
    page = document(layouts.renamed(replace(plants[0], latin_name=None)))
    signs = {watch.queries[chain].name: sign for chain, sign in watch.suspect(page, watch.read(page)).items()}
    assert signs == {"latin_name": Sign.MISSING, "price": Sign.STRANGER}

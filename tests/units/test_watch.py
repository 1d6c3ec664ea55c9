from shop import layouts
from shop.plants import make_plant

from scrapy_selfheal.detect.probation import InForce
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

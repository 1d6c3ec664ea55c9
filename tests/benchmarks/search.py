"""How repair time and memory grow with the page, and whether recipes outlive a site's next build."""

import gc
import resource
import time

from shop import layouts
from shop.plants import make_plant

from scrapy_selfheal.healing.heal import Healing
from tests.crawls.test_listings import cards, rows, tiles
from tests.generated import Design
from tests.spiders.details import read_plant
from tests.units.bench import document, repairs_of, run, snapshot_of

PLANTS = [make_plant(number) for number in range(1, 9)]


def read_cards(page):
    return [{"name": c.css("h3::text").get(), "price": c.css(".price::text").get()} for c in page.css("li.card")]


def timed(label, extract, before, after):
    snapshot = snapshot_of(extract, before, after)
    gc.collect()  # the trees that were learnt from
    start = time.process_time()
    repairs = repairs_of(Healing(snapshot).search())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(f"{label:12} {time.process_time() - start:6.2f} s, {len(repairs)} repairs, peak {peak} MiB", flush=True)


def padded(page, megabytes):
    review = '<div class="review"><h4>Review {0}</h4><p>{1}</p><a href="/r/{0}">More</a></div>'
    reviews = (
        review.format(n, f"It grew well in bed {n}, and we would buy it again. " * 3) for n in range(megabytes * 4200)
    )
    return page.replace("<footer>", f"{''.join(reviews)}<footer>")


def durability():
    designs = [seed for seed in range(500) if Design(seed).generated]
    made = survived = 0
    for seed in designs:
        before, after = [*map(layouts.classic, PLANTS[:4])], [*map(Design(seed), PLANTS)]
        findings = [finding for finding in Healing(snapshot_of(read_plant, before, after)).search() if finding.repair]
        rebuilt = [run(read_plant, document(Design(seed, build=1)(p)), repairs_of(findings))[0] for p in PLANTS]
        made += len(findings)
        survived += sum(
            [item[f.query.name] for item in rebuilt] == [getattr(p, f.query.name) for p in PLANTS] for f in findings
        )
    print(f"{survived} of {made} recipes, on {len(designs)} sites, survive a build that changes every generated name")


if __name__ == "__main__":
    durability()
    for count in (500, 5000):
        timed(f"{count} rows", read_cards, [cards(rows(range(count)))], [tiles(rows(range(count)))])
    for size in (1, 10):
        old, new = ([padded(look(plant), size) for plant in PLANTS[:2]] for look in (layouts.classic, layouts.sale))
        timed(f"{size} MB page", read_plant, old[:1], new)

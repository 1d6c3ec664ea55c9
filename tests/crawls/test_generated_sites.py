import tempfile
from pathlib import Path

from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from shop import layouts
from shop.plants import make_plant
from shop.server import serve

from tests.generated import Design
from tests.harness import Project, Site, never_wrong
from tests.spiders.details import read_plant
from tests.units.bench import healed

seeds = st.integers(0, 10**6)


@settings(max_examples=8, phases=[Phase.generate])  # a seed has nothing to shrink, and a crawl is slow
@given(
    seeds, seeds, st.integers(15, 60), st.sampled_from(["once", "twice", "mixed"]), st.sampled_from(["plants", "plain"])
)
def test_a_crawl_has_no_wrong_lost_or_doubled_item(first, second, after, schedule, spider):
    site = Site()
    site.plants = 100
    looks = {
        "once": lambda: Design(first),
        "twice": lambda: Design(first if site.served < after + 40 else second),
        "mixed": lambda: Design(first) if site.served % 2 else layouts.classic,
    }
    site.show(lambda plant: looks[schedule]()(plant), after)
    with serve(site.answer) as site.url, tempfile.TemporaryDirectory() as folder:
        run = Project(Path(folder), site).crawl(spider)
    assert len(run.items) == site.plants
    assert never_wrong(run.items, site.items)
    assert run.items == site.items or "escalated" in run.outcome or "went out before" in run.log


@settings(max_examples=150, phases=[Phase.generate])
@given(seeds, st.integers(1, 5))
def test_a_repair_never_gives_a_wrong_value(seed, known):
    plants = [make_plant(number) for number in range(1, 13)]
    items = healed(read_plant, [*map(layouts.classic, plants[:known])], [*map(Design(seed), plants)])
    for item, plant in zip(items, plants, strict=True):
        assert all(value in (getattr(plant, name), None, []) for name, value in item.items()), item

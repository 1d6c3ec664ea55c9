import pytest
from shop import layouts
from shop.server import Shop, serve

from tests.harness import Site


@pytest.mark.parametrize("spider", ["loader", "relay", "nested", "rules"])
def test_each_style_is_healed(project, site, spider):
    site.show(layouts.sale, after=30)
    run = project.crawl(spider)
    assert run.items == site.items
    assert run.outcome == "healed"


def test_items_keep_their_types(project, site):
    site.show(layouts.sale, after=30)
    run = project.crawl("kinds")
    assert run.items == site.items
    assert [count for name, count in run.stats.items() if name.startswith("kind/")] == [16] * 5


@pytest.mark.parametrize("spider", ["plain", "rules"])
@pytest.mark.parametrize("renamed", ["shelf", "more"])
def test_links_and_the_pager_are_healed(project, site, spider, renamed):
    project.crawl(spider)
    site.routes["shelf"] = lambda request: (
        Shop(plants=80).answer(request).body.replace(f'class="{renamed}"', 'class="b"')
    )
    run = project.crawl(spider)
    assert run.items == site.items
    assert run.outcome == "healed"


def test_a_break_in_raw_text_is_escalated_with_the_new_place(project, site):
    site.show(layouts.renamed, after=30)
    run = project.crawl("raw")
    assert (run.outcome, run["diagnosis/layout"]) == ("escalated", 1)
    assert "its value is now at css('span.plant__cost')" in project.escalation("raw")


def test_a_callback_that_raises_on_raw_text_is_escalated(project, site):
    site.show(lambda plant: layouts.classic(plant).replace('"code">Code: ', '"ref">'), after=30)
    assert project.crawl("raw").outcome == "escalated"
    assert "css('p.ref')" in project.escalation("raw")


@pytest.mark.parametrize(("look", "outcome"), [(layouts.sale, "healed"), (layouts.challenge, "escalated")])
def test_one_sites_trouble_costs_another_nothing(project, site, look, outcome):
    other = Site()
    with serve(other.answer) as url:
        other.show(look, after=30)
        run = project.crawl("two-sites", "-a", f"other={url}")
    assert [item for item in run.items if item.pop("ours")] == site.items
    assert run.outcome == outcome
    assert len(site.requests) <= site.plants + 4 + 8

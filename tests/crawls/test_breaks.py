"""Selectors that still match, and changes that are no breaks."""

import re
from dataclasses import replace

import pytest
import scrapy
from shop import layouts
from shop.layouts import classic, frame
from shop.plants import make_plant

from tests.harness import never_wrong


def old_price_first(plant):
    return classic(plant).replace("<span", f'<del><span class="price">€{plant.price + 5:.2f}</span></del><span')


def lazy_photo(plant):
    return classic(plant).replace('src="', 'src="/img/placeholder.gif" data-src="')


def list_cut_in_two(plant):
    page = classic(replace(plant, traits=plant.traits[:1]))
    return page.replace("</ul>", f'</ul><ul class="further">{"".join(f"<li>{t}</li>" for t in plant.traits[1:])}</ul>')


@pytest.mark.parametrize("look", [old_price_first, lazy_photo])
def test_a_wrong_match_is_healed(project, site, look):
    site.show(look, after=40)
    run = project.crawl("plain")
    assert run.items == site.items
    assert run.outcome == "healed"


def test_a_list_that_is_cut_short_is_healed_and_the_items_before_are_listed(project, site):
    site.show(list_cut_in_two, after=40)
    run = project.crawl("plain", CONCURRENT_REQUESTS=1)
    assert run.outcome == "healed+escalated"
    assert "scrapy selfheal replay" in project.escalation("plain")
    broken = sum(item not in site.items for item in run.items)
    listed = int(re.search(r"The items of (\d+) pages? went out before this could be known", run.log)[1])
    assert 0 < broken <= listed
    assert broken < (20 if scrapy.version_info >= (2, 20) else 30)  # older ones crawl the pages in another order


def test_reordered_rows_are_healed(project, site):
    def table(plant):
        cells = [
            f"<tr><th>{label}</th><td>€{plant.price + more:.2f}</td></tr>" for label, more in (("Net", 0), ("Gross", 2))
        ]
        return frame(f"<h1>{plant.code}</h1><table>{''.join(cells[:: 1 if site.served <= 30 else -1])}</table>")

    site.show(table)
    run = project.crawl("table")
    assert run.items == [{"code": item["code"], "price": f"€{item['price']:.2f}"} for item in site.items]
    assert run.outcome == "healed"


def prices(run):
    return {item["code"]: item["price"] for item in run.items}


def test_a_price_in_cents_is_healed(project, site):
    site.show(lambda plant: classic(plant).replace(f"{plant.price:.2f}", f"{plant.price * 100:.2f}"), after=40)
    assert prices(project.crawl("numbers")) == {item["code"]: item["price"] for item in site.items}


def test_another_currency_is_named_and_not_passed_off(project, site):
    site.show(lambda plant: classic(plant).replace(f"€{plant.price:.2f}", f"${plant.price * 1.17:.2f}"), after=40)
    run = project.crawl("numbers")
    assert run.outcome == "escalated"
    assert never_wrong(run.items, [item | {"about": None} for item in site.items])
    assert "known values were in € and are now in $" in run.log


def test_a_text_that_is_half_as_long_is_escalated(project, site):
    def look(plant):
        text = f"{plant.name} likes {' and '.join(plant.traits)}. " * 6
        return classic(plant).replace(
            "</h1>", f'</h1><p class="about">{text[: None if site.served <= 40 else len(text) // 2]}</p>'
        )

    site.plants = 140
    site.show(look)
    assert project.crawl("numbers").outcome == "escalated"


def test_two_layouts_at_once(project, site):
    site.plants = 140
    site.show(lambda plant: (layouts.sale if site.served % 3 == 0 else classic)(plant), after=40)
    assert project.crawl("plain").items == site.items


@pytest.mark.parametrize("third", [layouts.table, classic], ids=["a second redesign", "a rollback"])
def test_a_third_look(project, site, third):
    site.plants = 160
    site.show(lambda plant: (layouts.sale if site.served < 110 else third)(plant), after=30)
    run = project.crawl("plain")
    assert run.items == site.items
    assert run.outcome == "healed"


@pytest.mark.parametrize(
    "look",
    [
        lambda plant: classic(replace(plant, price=plant.price * 1.5)),
        lambda plant: classic(plant).replace("<header>", '<div class="promo">Free seeds over €30.00</div><header>'),
        lambda plant: classic(replace(plant, latin_name=None) if plant == make_plant(7) else plant),
        lambda plant: layouts.sold_out(plant) if int(plant.code[1:4]) % 4 == 0 else classic(plant),
    ],
    ids=["new prices", "a banner", "coverage drifts", "some sold out"],
)
def test_what_is_no_break_is_left_alone(project, site, look):
    project.crawl("plain")
    site.show(look)
    run = project.crawl("plain")
    assert (run.outcome, len(run.items)) == ("quiet", site.plants)
    assert run["refetched"] <= 8


def test_one_gap_in_a_three_item_crawl(project, site):
    site.plants = 3
    project.crawl("plain")
    site.show(lambda plant: (layouts.sold_out if plant == make_plant(1) else classic)(plant))
    assert project.crawl("plain").outcome == "quiet"


SCHEMA = {"type": "object", "properties": {"name": {"type": "string", "pattern": "^[A-Z][a-z]+( [A-Z][a-z]+){2}$"}}}


def test_a_spidermon_schema_catches_what_nothing_else_shows(project, site):
    site.show(
        lambda p: classic(p).replace(f"<h1>{p.name}</h1>", f"<h1>Our plant of today</h1><h2>{p.name}</h2>"), after=30
    )
    run = project.crawl("plain", SPIDERMON_ENABLED=True, SPIDERMON_VALIDATION_SCHEMAS=[SCHEMA])
    assert run.items == site.items
    assert run.outcome == "healed"


def test_a_coverage_rule_catches_a_field_that_was_never_filled(project, site):
    site.show(layouts.renamed)
    assert project.crawl("plain").outcome == "quiet"
    assert (
        project.crawl("plain", SPIDERMON_ENABLED=True, SPIDERMON_FIELD_COVERAGE_RULES={"dict/price": 0.9}).outcome
        == "escalated"
    )


def test_an_ignored_field_is_not_watched(project, site):
    site.show(layouts.sign_in, after=30)
    assert project.crawl("plain", SELFHEAL_FIELDS={"price": "ignore"}).outcome == "quiet"


def on_sale(markup, chosen=lambda number: number % 3 == 0):
    """Only plants from the twentieth on, so that no known page is touched."""

    def look(plant):
        number, prices = int(plant.code[1:4]), markup.format(f"€{plant.price + 2:.2f}", f"€{plant.price:.2f}")
        return (
            layouts.sold_out(plant).replace("<p>Sold out</p>", prices)
            if number >= 20 and chosen(number)
            else classic(plant)
        )

    return look


TWO_PRICES = '<del><span class="price">{}</span></del><span class="price">{}</span>'


@pytest.mark.parametrize("markup", [TWO_PRICES, '<span class="price">{}</span><span class="price">{}</span>'])
def test_a_query_that_begins_to_take_the_former_of_two_prices_gives_a_blank(project, site, markup):
    project.crawl("plain", CONCURRENT_REQUESTS=1, DEPTH_PRIORITY=1)
    site.show(on_sale(markup))
    run = project.crawl("plain")
    is_reduced = [number >= 20 and number % 3 == 0 for number in range(site.plants)]
    assert run.items == [
        item | {"price": None} if cut else item for item, cut in zip(site.items, is_reduced, strict=True)
    ]
    assert run.outcome == "escalated"


def test_a_struck_price_alone_is_escalated_but_delivered(project, site):
    project.crawl("plain", CONCURRENT_REQUESTS=1, DEPTH_PRIORITY=1)
    site.show(on_sale('<del><span class="price">{}</span></del><ins>{}</ins>'))
    run = project.crawl("plain")
    assert run.items == project.crawl("plain", SELFHEAL_MODE="off").items
    assert (run.outcome, len(run.items)) == ("escalated", site.plants)


def test_former_prices_on_a_first_crawl_are_what_the_spider_is_for(project, site):
    site.show(on_sale(TWO_PRICES))
    bare, first, second = project.crawl("plain", SELFHEAL_MODE="off"), project.crawl("plain"), project.crawl("plain")
    assert bare.items == first.items == second.items
    assert (first.outcome, second.outcome, len(bare.items)) == ("quiet", "quiet", site.plants)


@pytest.mark.parametrize(
    "markup", ['<span class="price">{}</span> <b>Now only {}</b>', '<s><span class="price">{}</span></s>{}']
)
def test_a_repair_that_meets_a_sale_gives_no_former_price_and_says_so(project, site, markup):
    site.show(classic)
    project.crawl("plain")
    site.show(lambda plant: on_sale(markup)(plant).replace('"price"', '"cost"'))
    run = project.crawl("plain")
    assert never_wrong(run.items, site.items)
    assert "escalated" in run.outcome


def test_a_thousands_mark_that_no_known_page_shows_is_kept(project, site):
    def price(plant):
        return plant.price + 1000 * (int(plant.code[1:4]) >= 70)

    def table(cell):
        return lambda plant: frame(f"<h1>{plant.code}</h1><table><tr><th>Price</th>{cell(plant)}</tr></table>")

    site.show(table(lambda plant: f"<td>€{price(plant):,.2f}</td>"))
    before = project.crawl("table", CONCURRENT_REQUESTS=1, DEPTH_PRIORITY=1).items
    site.show(table(lambda plant: f'<th data-price="{price(plant):.2f}"></th>'))
    assert project.crawl("table").items == before


@pytest.mark.parametrize("after", [0, 20], ids=["overnight", "mid-crawl"])
def test_an_optional_field_that_the_site_drops_is_escalated(project, site, after):
    project.crawl("plain")
    site.show(lambda plant: classic(replace(plant, latin_name=None)), after)
    run = project.crawl("plain")
    assert (run.outcome, run["diagnosis/withheld"]) == ("escalated", 1)

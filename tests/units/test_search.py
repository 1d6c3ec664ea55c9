"""Each case changes where or how a value is written. The spider must get the old spelling, also on unseen pages."""

import json
from dataclasses import replace
from datetime import date, timedelta
from html import escape

import pytest
from shop.layouts import frame
from shop.plants import make_plant

from tests.units.bench import healed

PLANTS = [replace(make_plant(n), price=make_plant(n).price + 1000 * (n % 2)) for n in range(1, 11)]
KNOWN = 4


def day(plant):
    return date(2024, 1, 1) + timedelta(int(plant.code[-4:]) % 360)


def script(code, attributes=""):
    return f"<script {attributes}>{code}</script>"


def linked(*nodes):
    return script(json.dumps({"@graph": nodes}), 'type="application/ld+json"')


def price(plant):
    return f"€{plant.price:,.2f}"


def name(plant):
    return plant.name


def traits(plant):
    return ", ".join([*plant.traits, plant.name])


def picture(plant, size=""):
    return f"http://cdn.test/{plant.name.replace(' ', '-')}{size}.jpg"


CASES = {
    "split over elements": (price, lambda p: f"<p class=cost><i>€</i>{int(p.price):,}<sup>{price(p)[-3:]}</sup></p>"),
    "an attribute": (price, lambda p: f'<div class="buy" data-price="{p.price:.2f}"></div>'),
    "a meta tag": (name, lambda p: f'<meta property="og:title" content="{p.name}">'),
    "microdata": (price, lambda p: f'<span itemprop="price" content="{p.price}">see basket</span>'),
    "JSON-LD in any order": (
        name,
        lambda p: linked(
            *[{"@type": "Brand", "name": "Ours"}, {"@type": "Product", "name": p.name}][:: len(p.traits) % 2 or -1]
        ),
    ),
    "framework state": (
        name,
        lambda p: script(json.dumps({"props": {"title": p.name}}), 'id="state" type="application/json"'),
    ),
    "a JavaScript literal": (name, lambda p: script(f"const product = {{id: 7, title: '{p.name}', shown: !0}};")),
    "JSON in a string": (
        name,
        lambda p: script(f"window.state = JSON.parse({json.dumps(json.dumps({'title': p.name}))});"),
    ),
    "a label and its value": (price, lambda p: f"<dl><dt>Was</dt><dd>€1.00</dd><dt>Value</dt><dd>{price(p)}</dd></dl>"),
    "part of a longer text": (name, lambda p: f"<h1>{p.name} | {p.code[1:4]}</h1>"),
    "a text that became a list": (traits, lambda p: f"<ul class=tags><li>{traits(p).replace(', ', '<li>')}</ul>"),
    "a text that became a JSON list": (
        traits,
        lambda p: linked({"@type": "Product", "keywords": traits(p).split(", ")}),
    ),
    "a decimal comma": (price, lambda p: f"<b class=cost>{price(p)[1:].translate({44: 46, 46: 44})} €</b>"),
    "a currency code": (price, lambda p: f"<b class=cost>EUR {p.price:.2f}</b>"),
    "minor units": (price, lambda p: f'<b data-price-cents="{round(p.price * 100)}"></b>'),
    "an ISO date": (
        lambda p: f"{day(p).day} {day(p):%B %Y}",
        lambda p: f'<time datetime="{day(p)}T09:00:00Z">Then</time>',
    ),
    "an American date": (lambda p: str(day(p)), lambda p: f"<time>{day(p):%m/%d/%Y}</time>"),
    "entities": (lambda p: f"{p.name} & Co", lambda p: linked({"@type": "Product", "name": escape(f"{p.name} & Co")})),
    "a relative URL": (lambda p: f"http://shop.test{p.photo}", lambda p: f'<img class="photo" src="{p.photo}">'),
    "another script": (lambda p: f"盆栽の苗木 {p.code}", lambda p: f"<h1><span>盆栽の苗木</span> {p.code}</h1>"),
    "odd class names": (price, lambda p: f"<b>*</b><b class='md:w-1/2 a\"b'>{price(p)}</b><b>*</b>"),
}


def heal(old, new, extract=lambda page: {"value": page.css("p.value::text").get()}):
    before = [frame(f'<p class="value">{escape(old(plant))}</p>') for plant in PLANTS[:KNOWN]]
    return [item["value"] for item in healed(extract, before, [frame(new(plant)) for plant in PLANTS])]


@pytest.mark.parametrize("case", CASES)
def test_the_value_is_found_and_spelled_as_before(case):
    old, new = CASES[case]
    assert heal(old, new) == [old(plant) for plant in PLANTS]


def test_a_list_that_became_one_text():
    before = [frame("".join(f"<li>{part}</li>" for part in traits(plant).split(", "))) for plant in PLANTS[:KNOWN]]
    after = [frame(f'<p class="tags">{traits(plant)}</p>') for plant in PLANTS]
    items = healed(lambda page: {"tags": page.css("li::text").getall()}, before, after)
    assert [item["tags"] for item in items] == [traits(plant).split(", ") for plant in PLANTS]


def test_a_spider_that_picks_a_value_apart_gets_the_old_letter_case():
    def extract(page):
        return {"value": page.css("p.value::text").re_first(r"([A-Z][a-z]+)$")}

    assert heal(name, lambda p: f"<h1>{p.name.upper()}</h1>", extract) == [p.name.split()[-1] for p in PLANTS]


def test_prices_that_moved_on_some_known_pages():
    def moved(plant):
        return price(replace(plant, price=plant.price + (plant is PLANTS[1])))

    assert heal(price, lambda plant: f'<b class="cost">{moved(plant)}</b>') == [moved(plant) for plant in PLANTS]


REFUSALS = {
    "the known price is struck through": (price, lambda p: f"<s>{price(p)}</s><b>€{p.price - 1:.2f}</b>"),
    "another currency": (price, lambda p: f"<b class=cost>${p.price:,.2f}</b>"),
    "new words around it": (name, lambda p: f"<h1>Goes well with {p.name}</h1>"),
    "each picture in another size": (lambda p: picture(p, "-300x200"), lambda p: f'<img src="{picture(p)}">'),
    "a constant that anything could match": (lambda p: "New", lambda p: "<nav><a>New</a></nav>"),
    "two places that part ways": (
        name,
        lambda p: f"<b class=one>{p.name}</b><b class=two>{p.name if p in PLANTS[:KNOWN] else p.name[::-1]}</b>",
    ),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_doubt_gives_a_blank(case):
    assert heal(*REFUSALS[case]) == [None] * len(PLANTS)


def test_a_sites_own_name_is_not_taken_for_one_pages_author():
    before = [frame('<p class="by">Green Fingers</p>')]
    after = [frame(f'<img class="logo" alt="Green Fingers"><p>{plant.name}</p>') for plant in PLANTS[:3]]
    assert healed(lambda page: {"author": page.css("p.by::text").get()}, before, after) == [{"author": None}] * 3


def test_two_sizes_of_one_picture_are_no_rivals():
    def page(plant):
        return (
            f'<meta property="og:image" content="{picture(plant)}"><img class="hero" src="{picture(plant, "-90x90")}">'
        )

    assert heal(picture, page) == [*map(picture, PLANTS)]

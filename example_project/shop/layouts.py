"""Ways to show a plant. The first six hold the same values; the last two don't."""

import json
from collections.abc import Callable

from shop.plants import Plant


def frame(body: str, head: str = "") -> str:
    return (
        f"<!doctype html><html><head><title>The Nursery</title>{head}</head><body>"
        f'<header><a href="/shelf/1">The Nursery</a></header>{body}<footer>Delivery €4.95</footer></body></html>'
    )


def _each(template: str, texts: list[str | None] | list[str]) -> str:
    return "".join(template.format(text) for text in texts if text)


def _classic(plant: Plant, price: str) -> str:
    latin = _each('<i class="latin">{}</i>', [plant.latin_name])
    return frame(
        f'<article class="plant"><img class="photo" src="{plant.photo}"><h1>{plant.name}</h1>{latin}{price}'
        f'<p class="code">Code: {plant.code}</p><ul class="traits">{_each("<li>{}</li>", plant.traits)}</ul></article>'
    )


def classic(plant: Plant) -> str:
    """The one that the spider was written for."""
    return _classic(plant, f'<span class="price">€{plant.price:.2f}</span>')


def renamed(plant: Plant) -> str:
    return _classic(plant, f'<span class="plant__cost">€{plant.price:.2f}</span>')


def sale(plant: Plant) -> str:
    """Every class is new, and a struck-through old price comes first."""
    latin = _each('<em class="listing-species">{}</em>', [plant.latin_name])
    badges = _each('<span class="badge">{}</span>', plant.traits)
    return frame(
        f'<div class="listing"><h2 class="listing-title">{plant.name}</h2>{latin}'
        f'<div class="offer"><del><b class="amount">€{plant.price + 5:.2f}</b></del> '
        f'<b class="amount">€{plant.price:.2f}</b></div><div class="badges">{badges}</div>'
        f'<small class="listing-code">Code: {plant.code}</small><picture><img src="{plant.photo}"></picture></div>'
    )


def table(plant: Plant) -> str:
    """No classes at all: only labels."""
    rows = {"Latin name": plant.latin_name, "Code": plant.code, "Price": f"€{plant.price:.2f}"}
    cells = "".join(f"<tr><th>{label}</th><td>{value}</td></tr>" for label, value in rows.items() if value)
    return frame(
        f'<main><h1>{plant.name}</h1><img src="{plant.photo}"><table>{cells}</table>'
        f"<h3>Traits</h3><ol>{_each('<li>{}</li>', plant.traits)}</ol></main>"
    )


def continental(plant: Plant) -> str:
    """The price is written another way."""
    return _classic(plant, f'<strong class="gross">{plant.price:.2f} EUR</strong>'.replace(".", ","))


def structured(plant: Plant) -> str:
    """An empty shell, with the values in JSON-LD."""
    product = {
        "@type": "Product",
        "name": plant.name,
        "alternateName": plant.latin_name,
        "sku": plant.code,
        "image": plant.photo,
        "keywords": plant.traits,
        "offers": {"@type": "Offer", "price": plant.price, "priceCurrency": "EUR"},
    }
    return frame('<div id="root"></div>', f'<script type="application/ld+json">{json.dumps(product)}</script>')


def sold_out(plant: Plant) -> str:
    return _classic(plant, "<p>Sold out</p>")


def sign_in(plant: Plant) -> str:
    return _classic(plant, '<a class="members" href="/sign-in">Sign in for trade prices</a>')


def challenge(plant: Plant) -> str:
    return "<html><head><title>One more step</title></head><body><p>Please confirm you are human.</p></body></html>"


LAYOUTS: dict[str, Callable[[Plant], str]] = {
    layout.__name__.replace("_", "-"): layout
    for layout in (classic, renamed, sale, table, continental, structured, sign_in, challenge)
}

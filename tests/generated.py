"""Sites drawn from a seed: the same plants, in any of very many designs."""

import json
import random

from shop.layouts import frame
from shop.plants import make_plant

WORDS = {
    "name": ["title", "heading", "product-name"],
    "latin_name": ["species", "latin", "subtitle"],
    "price": ["price", "cost", "amount"],
    "code": ["sku", "code", "ref"],
    "traits": ["traits", "tags", "features"],
}


class Design:
    """`build` changes the generated class names and nothing else, as a site's next build does."""

    def __init__(self, seed, build=0):
        dice = random.Random(seed)
        self.generated = dice.random() < 0.4
        self.names = {field: dice.choice(words) for field, words in WORDS.items()}
        if self.generated:
            hashes = random.Random(f"{seed} {build}")
            self.names = {field: f"css-{hashes.getrandbits(24):06x}" for field in WORDS}
        self.forms = {field: dice.choice(["element", "element", "labelled", "itemprop"]) for field in WORDS}
        self.price = dice.choice(["€{:.2f}", "€{:.2f}", "{:.2f} EUR", "comma", "split"])
        self.order = dice.sample(list(WORDS), len(WORDS))
        self.withheld = dice.choice([None] * 6 + ["price", "latin_name"])
        self.former_price, self.related, self.linked_data = (dice.random() < 0.4 for _ in range(3))
        self.tag = dice.choice(["span", "div", "p"])

    def __call__(self, plant):
        values = {
            "name": plant.name,
            "latin_name": plant.latin_name,
            "price": self._money(plant.price),
            "code": f"Code: {plant.code}",
            "traits": "".join(f"<li>{trait}</li>" for trait in plant.traits),
        }
        parts = [
            self._draw(field, values[field], plant) for field in self.order if values[field] and field != self.withheld
        ]
        body = f'<main><img src="{plant.photo}">{"".join(parts)}</main>{self._cards(plant) * self.related}'
        data = json.dumps({"@type": "Product", "name": plant.name, "sku": plant.code, "image": plant.photo})
        return frame(body, f'<script type="application/ld+json">{data}</script>' * self.linked_data)

    def _money(self, amount):
        if self.price == "split":
            return f"<b>€</b><b>{amount:.2f}</b>"
        return f"{amount:.2f} €".replace(".", ",") if self.price == "comma" else self.price.format(amount)

    def _draw(self, field, value, plant):
        tag = "ul" if field == "traits" else self.tag
        mark = f' itemprop="{field}"' * (self.forms[field] == "itemprop")
        element = f'<{tag} class="{self.names[field]}"{mark}>{{}}</{tag}>'
        former = f"<del>{element.format(self._money(plant.price + 3))}</del>" * (field == "price" and self.former_price)
        drawn = former + element.format(value)
        return f"<dl><dt>{field.title()}:</dt><dd>{drawn}</dd></dl>" if self.forms[field] == "labelled" else drawn

    def _cards(self, plant):
        others = [make_plant(int(plant.code[1:4]) + step) for step in (1, 2, 3)]
        card = '<li class="card"><a href="/plant/{}">{}</a><span class="{}">{}</span></li>'
        cards = (card.format(o.code, o.name, self.names["price"], self._money(o.price)) for o in others)
        return f"<aside><ul>{''.join(cards)}</ul></aside>"

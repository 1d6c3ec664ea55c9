"""What the shop sells."""

import random
from dataclasses import asdict, dataclass
from typing import Any

_LOOKS = ["Silver", "Dwarf", "Creeping", "Golden", "Alpine", "Weeping", "Scented", "Giant", "Marsh", "Velvet"]
_KINDS = {
    "Sage": "Salvia",
    "Fern": "Dryopteris",
    "Thyme": "Thymus",
    "Willow": "Salix",
    "Iris": "Iris",
    "Aster": "Aster",
    "Maple": "Acer",
    "Poppy": "Papaver",
}
_VARIETIES = ["Dawn", "Ember", "Frost", "Haze", "Tide"]
_SPECIES = ["argentea", "montana", "palustris", "repens", "odorata"]
_TRAITS = ["Evergreen", "Full sun", "Part shade", "Frost hardy", "Drought tolerant", "Good for bees"]


@dataclass(frozen=True)
class Plant:
    name: str
    latin_name: str | None
    price: float
    code: str
    traits: list[str]
    photo: str

    def as_item(self) -> dict[str, Any]:
        return asdict(self)


def make_plant(number: int) -> Plant:
    """The same plant for the same number, always."""
    dice = random.Random(number)
    kind = dice.choice(list(_KINDS))
    code = f"N{number:03}-{dice.randrange(1000, 10000)}"
    return Plant(
        name=f"{dice.choice(_LOOKS)} {kind} {dice.choice(_VARIETIES)}",
        latin_name=f"{_KINDS[kind]} {dice.choice(_SPECIES)}" if number % 3 else None,
        price=dice.randrange(300, 4000) / 100,
        code=code,
        traits=dice.sample(_TRAITS, dice.randint(1, 3)),
        photo=f"/photos/{code.lower()}.jpg",
    )

"""The kinds of site: which parts an entry has, and what the original template calls them."""

from dataclasses import dataclass

# The roles that a part's markup is made of. A rename takes all of them, so that it reaches every state of the content.
ROLES = {
    "row": ("row",),
    "link": ("link",),
    "pager": ("pager",),
    "title": ("title",),
    "amount": ("amount", "former", "reduced", "faded"),
    "action": ("action", "remind"),
    "dates": ("starts", "ends"),
    "tags": ("tags", "tag"),
    "person": ("person",),
    "count": ("count",),
    "picture": ("picture",),
    "result": ("side", "score"),
}

_USUAL = {
    "link": "more",
    "pager": "onward",
    "former": "before",
    "reduced": "cut",
    "faded": "lapsed",
    "remind": "watch",
    "tags": "topics",
    "tag": "topic",
    "count": "reach",
    "picture": "visual",
    "side": "club",
    "score": "goals",
}


@dataclass(frozen=True)
class Trade:
    """`turnover` is the share of entries that a usual night replaces, and `names` has those of `_NAMED` in order."""

    parts: tuple[str, ...]
    turnover: float
    names: str

    def name(self, role):
        return (_USUAL | dict(zip(_NAMED, self.names.split(), strict=True))).get(role, role)


_NAMED = ("row", "title", "amount", "action", "starts", "ends", "person")

TRADES = {
    "shop": Trade(
        ("title", "picture", "amount", "tags", "person", "dates", "action"),
        0.1,
        "ware ware-name price to-basket listed ships maker",
    ),
    "news": Trade(
        ("title", "person", "dates", "picture", "tags", "count", "action"),
        0.4,
        "story headline fee read-on published revised writer",
    ),
    "jobs": Trade(
        ("title", "person", "amount", "dates", "tags", "count", "action"),
        0.25,
        "opening position wage apply advertised deadline recruiter",
    ),
    "events": Trade(
        ("title", "dates", "picture", "amount", "person", "tags", "action"),
        0.2,
        "show billing admission reserve premiere finale host",
    ),
    "scores": Trade(
        ("title", "result", "dates", "person", "count", "action"),
        0.15,
        "tie cup fee report planned played referee",
    ),
}

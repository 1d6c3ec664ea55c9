"""The entries of a site, and how they change from one night to the next whatever the template does."""

from dataclasses import dataclass, replace
from datetime import date, timedelta

FIRST_NIGHT = date(2031, 3, 29)  # the month turns during a case


@dataclass(frozen=True)
class Entry:
    """What a site knows of one ware, story, vacancy, event or match. Words are numbers, which a locale spells."""

    number: int
    regular: int
    reduced: int | None
    starts: date
    ends: date
    tags: tuple[int, ...]
    person: int | None
    count: int
    scores: tuple[int, int]
    is_closed: bool = False
    is_missing: bool = False  # still linked, but its page is a soft 404
    sounds_blocked: bool = False

    @property
    def amount(self):
        return self.reduced or self.regular

    @property
    def code(self):
        return f"K{4100 + self.number * 37}"


class Editor:
    """Makes and changes entries. Each site has its own leanings, so that some are uniform at first and vary later."""

    def __init__(self, random, turnover, size):
        self._random = random
        self._turnover = turnover
        self._size = size
        self._numbers = iter(random.sample(range(144), 144))
        self._dearest = random.choice((90, 90, 900, 4000))
        self._sales = random.choice((0, 0, 0.3, 1))
        self._closures = random.choice((0, 0, 0.2))
        self._twins = random.choice((0, 0.3, 1))
        self._tag_counts = random.choice(((1,), (0, 1), (0, 1, 2, 4), (2, 3)))
        self._anonymous = random.choice((0, 0, 0.4))
        self._most_views = random.choice((900, 900, 40_000))

    def first_entries(self):
        return tuple(self._new(0) for _ in range(self._size))

    def next_entries(self, entries, night):
        """Returns the entries of that night, and the names of what happened to them."""
        random = self._random
        changes = random.sample(_CHANGES, random.choice((0, 1, 1, 2, 2, 3)))
        for change in changes:
            share = random.choice((0.25, 0.5, 1))
            entries = [change(self, entry) if random.random() < share else entry for entry in entries]
        turnover = random.choice((0, self._turnover, self._turnover, self._turnover, 1 if self._turnover > 0.2 else 0))
        kept = [entry for entry in entries if random.random() >= turnover]
        wanted = min(12, len(entries) + random.choice((-1, 0, 0, 0, 1, 3)))
        new = [self._new(night) for _ in range(max(wanted, 1) - len(kept))]
        news = [change.__name__.replace("_", " ") for change in changes]
        if new or len(kept) < len(entries):
            news.append(f"{len(new)} come and {len(entries) - len(kept)} go")
        return (*new, *kept), tuple(news)

    def _new(self, night):
        random = self._random
        starts = FIRST_NIGHT + timedelta(night - random.randrange(24))
        entry = Entry(
            number=next(self._numbers),
            regular=self._price(),
            reduced=None,
            starts=starts,
            ends=starts,
            tags=tuple(random.sample(range(8), random.choice(self._tag_counts))),
            person=None if random.random() < self._anonymous else random.randrange(5),
            count=random.randrange(3, self._most_views),
            scores=(random.randrange(4),) * 2,
            is_closed=random.random() < self._closures,
            is_missing=random.random() < 0.02,
            sounds_blocked=random.random() < 0.03,
        )
        if random.random() >= self._twins:
            entry = self._parted(entry)
        return self._on_sale(entry) if random.random() < self._sales else entry

    def _price(self):
        return self._random.randrange(8, self._dearest) * 100 + self._random.choice((0, 0, 50, 95))

    def _on_sale(self, entry):
        return replace(entry, reduced=entry.regular * self._random.choice((50, 70, 80)) // 100)

    def _parted(self, entry):
        scores = (entry.scores[0], self._random.randrange(6))
        return replace(entry, ends=entry.starts + timedelta(self._random.randrange(1, 30)), scores=scores)

    def prices_move(self, entry):
        moved = replace(entry, regular=self._price())
        return self._on_sale(moved) if entry.reduced else moved

    def sales_start(self, entry):
        return self._on_sale(entry)

    def sales_end(self, entry):
        return replace(entry, reduced=None)

    def entries_close(self, entry):
        return replace(entry, is_closed=True)

    def entries_reopen(self, entry):
        return replace(entry, is_closed=False, is_missing=False)

    def lists_grow(self, entry):
        return replace(entry, tags=tuple(dict.fromkeys((*entry.tags, *self._random.sample(range(8), 2)))))

    def lists_shrink(self, entry):
        return replace(entry, tags=entry.tags[: self._random.randrange(2)])

    def twins_part(self, entry):
        return self._parted(entry)

    def counts_soar(self, entry):
        return replace(entry, count=entry.count * self._random.randrange(2, 40) + 7)

    def people_change(self, entry):
        return replace(entry, person=self._random.choice((None, None, 0, 3)))

    def pages_vanish(self, entry):
        return replace(entry, is_missing=self._random.random() < 0.5)


_CHANGES = (
    Editor.prices_move,
    Editor.sales_start,
    Editor.sales_start,
    Editor.sales_end,
    Editor.entries_close,
    Editor.entries_close,
    Editor.entries_reopen,
    Editor.lists_grow,
    Editor.lists_shrink,
    Editor.twins_part,
    Editor.twins_part,
    Editor.counts_soar,
    Editor.people_change,
    Editor.pages_vanish,
)

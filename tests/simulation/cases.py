"""Everything that a seed decides: the site, the spider and the nights."""

from dataclasses import dataclass, replace
from random import Random

from .content import Editor, Entry
from .fields import Field, fields_of
from .locales import LOCALES
from .templates import ORIGINAL, Template, changed
from .trades import TRADES
from .troubles import with_trouble

# What a site's pages may have besides the entries, in every template.
_EXTRAS = ("carousel", "banner", "json-ld", "meta", "lowest", "members", "past", "captcha", "share", "cents", "time")

_STYLES = {
    "listing": ("plain", "helper", "loader", "xpath"),
    "details": ("plain", "helper", "loader", "xpath", "rules", "poet"),
    "tracked": ("plain", "helper", "loader", "xpath", "poet"),
    "two-step": ("plain", "xpath"),
    "api": ("json", "jmespath"),
}
_STRUCTURE = {
    "listing": ("row", "pager"),
    "details": ("row", "link", "pager"),
    "tracked": (),
    "two-step": ("row", "link", "pager"),
    "api": ("row", "pager"),
}


@dataclass(frozen=True)
class Night:
    entries: tuple[Entry, ...]
    departed: tuple[Entry, ...]
    language: str
    currency: str
    template: Template = ORIGINAL
    earlier: Template = ORIGINAL  # also served tonight, as `rollout` says
    rollout: str = "overnight"  # or "mid-crawl", "by page", "by request"
    challenges: int = 0  # how many times in a row an address that is challenged gets the challenge
    has_empty_page: bool = False
    content_news: tuple[str, ...] = ()
    template_news: str = ""
    trouble: str = ""  # a key of `troubles.CAUSES`
    trouble_share: float = 1  # of the addresses

    @property
    def is_original(self):
        return self.template == ORIGINAL and (self.rollout == "overnight" or self.earlier == ORIGINAL)

    def undisturbed(self):
        """Returns the same content under the original template, with no challenge or other trouble."""
        return Night(self.entries, self.departed, self.language, self.currency, has_empty_page=self.has_empty_page)


@dataclass(frozen=True)
class Case:
    seed: int
    trade: str
    language: str
    second_language: str
    shape: str  # which pages the spider reads: a key of `_STYLES`
    style: str
    asking: str  # "plainly", or with "a currency argument", "a language argument" or "both languages"
    retries_challenges: bool
    extras: frozenset[str]
    sale_markup: str  # see `markup.Pages._amount`
    closed_markup: str  # the amount of a closed entry is "gone", "faded" or "kept"
    departed_pages: str  # "404", "soft 404" or "kept"
    date_spelling: int
    page_size: int
    fields: tuple[Field, ...] = ()
    nights: tuple[Night, ...] = ()

    @property
    def host(self):
        return f"{self.trade}.example"

    @property
    def label(self):
        return f"{self.trade}/{self.language} {self.shape}/{self.style}"


def case_of(seed):
    random = Random(seed)
    language, second_language = random.sample(sorted(LOCALES), 2)
    shape = random.choice(("listing",) * 3 + ("details",) * 3 + ("tracked", "two-step", "api", "api"))
    style = random.choice(_STYLES[shape])
    asking = random.choice(("plainly",) * 9 + ("a currency argument", "a language argument", "both languages"))
    case = Case(
        seed=seed,
        trade=random.choice(("shop", *TRADES)),
        language=language,
        second_language=second_language,
        shape=shape,
        style=style,
        asking="plainly" if style == "rules" and "language" in asking else asking,
        retries_challenges=style in ("plain", "helper", "xpath") and random.random() < 0.2,
        extras=frozenset(extra for extra in _EXTRAS if random.random() < 0.45),
        sale_markup=random.choice(("after", "shared", "twin", "struck")),
        closed_markup=random.choice(("gone", "faded", "kept")),
        departed_pages=random.choice(("404", "soft 404", "kept")),
        date_spelling=random.randrange(6),
        page_size=random.choice((3, 5, 12)),
    )
    title, *others = fields_of(case, random)
    fields = [title] * (random.random() < 0.9) + random.sample(others, random.randint(2, 4))
    case = replace(case, fields=tuple(fields))
    return with_trouble(replace(case, nights=tuple(_with_templates(case, random, list(_contents(case, random))))))


def renewed(case):
    """Returns the case with no entry staying for a second night. In half the seeds each change is a redesign."""
    random = Random(f"renewed {case.seed}")
    editor, design = Editor(random, 1, random.randint(6, 12)), random.choice((0, random.randrange(1, 64)))
    nights, departed = [], ()

    def redesigned(template):
        return template if template == ORIGINAL or template.design else replace(template, design=design)

    for night in case.nights:
        templates = {"template": redesigned(night.template), "earlier": redesigned(night.earlier)}
        entries = editor.first_entries()
        nights.append(replace(night, entries=entries, departed=departed, content_news=("all are new",), **templates))
        departed = (*entries, *departed)
    return replace(case, nights=tuple(nights))


def _contents(case, random):
    size = 1 if random.random() < 0.08 else random.randint(4, 12 if case.shape in ("listing", "api") else 8)
    editor = Editor(random, TRADES[case.trade].turnover, size)
    night = Night(editor.first_entries(), (), case.language, LOCALES[case.language].currency)
    yield night
    for number in range(1, random.choice((3, 3, 4))):
        entries, news = editor.next_entries(night.entries, number)
        present = {entry.number for entry in entries}
        departed = (*(entry for entry in night.entries if entry.number not in present), *night.departed)
        night = replace(night, entries=entries, departed=departed, has_empty_page=random.random() < 0.08)
        if case.asking == "a language argument":
            night = replace(night, language=random.choice((case.language, case.second_language)))
        if random.random() < (0.6 if case.asking == "a currency argument" else 0.04):
            night = replace(night, currency=random.choice(("CHF", "EUR", LOCALES[case.language].currency)))
        yield replace(night, content_news=news)


def _with_templates(case, random, nights):
    parts = tuple(dict.fromkeys(field.part for field in case.fields))
    # The sooner the first change comes, the more nights there are on which a wrong repair can show.
    first_change = random.choice((None, None, None, 1, 1, 1, 1, 1, 2, 2))
    template = ORIGINAL
    for number, night in enumerate(nights):
        earlier, news, rollout = template, "", "overnight"
        if number == first_change or (template != ORIGINAL and random.random() < 0.25):
            if template != ORIGINAL and random.random() < 0.5:
                template, news = ORIGINAL, "rollback"
            else:
                template, news = changed(template, random, parts, _STRUCTURE[case.shape])
            rollout = random.choice(("overnight",) * 6 + ("mid-crawl", "mid-crawl", "by page", "by request"))
        night = replace(night, template=template, earlier=earlier, rollout=rollout, template_news=news)
        if night.is_original and random.random() < 0.05:
            night = replace(night, challenges=random.choice((1, 1, 2, 99)))
        yield night

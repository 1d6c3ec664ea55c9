"""With every entry new, a renamed query is trusted only while the page says the same of what it reads."""

import re

import pytest
from scrapy.utils.defer import deferred_f_from_coro_f
from shop.server import Reply

from .nights import BOATS, Harbour, boat


class Day(Harbour):
    def berth(self, response):
        yield {"boat": response.css(".name::text").get(), "value": response.css(".own::text").re_first(r"[\d/]{10}")}


class First(Harbour):
    def berth(self, response):
        yield {"boat": response.css(".name::text").get(), "value": response.css(".own::text").get()}


def people(*roles):
    return lambda n: "".join(f'<a class="own" rel="{role}">{BOATS[(n + len(role)) % 14]} Reid</a>' for role in roles)


def day(words, form="{0:02}/03/2030"):
    return lambda n: f'<span class="own">{words} {form.format(n % 12 + 1)}</span>'


# Each has its spider, the value's markup before and after, and whether that is healed.
CASES = {
    "only the names": (Day, day("Moored"), day("Moored"), True),
    "other words": (Day, day("Moored"), day("Leaves"), False),
    "the month comes first": (Day, day("Moored"), day("Moored", "04/{0:02}/2030"), False),
    "the same roles": (First, people("owner", "crew"), people("owner", "crew"), True),
    "another role comes first": (First, people("owner", "crew"), people("crew", "owner"), False),
}


@pytest.mark.parametrize("case", CASES)
@deferred_f_from_coro_f
async def test_a_rename_heals_unless_the_value_has_another_meaning(nights, case):
    spider, before, after, is_healed = CASES[case]

    def page(n, value):
        return f'<div class="sheet"><h1 class="name">{boat(n)}</h1><p class="facts">{value(n)}</p></div>'

    nights.site.page = lambda n: page(n, before)
    await nights.crawl(spider)
    nights.site.numbers = range(20, 36)
    nights.site.page = lambda n: re.sub('class="', 'class="n-', page(n, after)) if n >= 20 else Reply("", 404)
    night = await nights.crawl(spider)
    assert (all(night.values("value")), any(night.values("value")), not night.reports) == (is_healed,) * 3

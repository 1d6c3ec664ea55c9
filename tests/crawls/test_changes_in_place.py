"""A query that goes on giving plausible values is noticed, and what is only content is not."""

from datetime import date, timedelta

import pytest
from scrapy.utils.defer import deferred_f_from_coro_f

from .nights import Harbour, berth, boat, rate


def day(n, form):
    return f"{date(2030, 2, 3) + timedelta(n * 13):{form}}"


def table(n, *columns):
    cells = {"Boat": lambda k: boat(n * 3 + k), "Crew": lambda k: 2 + (n + k) % 7, "Metres": lambda k: 9 + n + k * 5}
    rows = ("<tr>" + "".join(f"<td>{cells[name](k)}</td>" for name in columns) + "</tr>" for k in range(3))
    return f"<table><thead><tr><th>{'</th><th>'.join(columns)}</th></tr></thead><tbody>{''.join(rows)}</tbody></table>"


class Columns(Harbour):
    def berth(self, response):
        for row in response.css("tbody tr"):
            yield {"boat": row.xpath("td[1]/text()").get(), "value": row.xpath("td[2]/text()").get()}


class Value(Harbour):
    def berth(self, response):
        yield {"boat": response.css("h1::text").get(), "value": response.css(".value ::text").get()}


class Second(Harbour):
    def berth(self, response):
        yield {"boat": response.css("h1::text").get(), "value": response.css("td::text").getall()[1]}


class Pattern(Harbour):
    def berth(self, response):
        yield {"boat": response.css("h1::text").get(), "value": response.css(".value::text").re_first(r"(\d+) m")}


class Joined(Harbour):
    def berth(self, response):
        yield {"boat": response.css("h1::text").get(), "value": " ".join(response.css(".value ::text").getall())}


class Split(Harbour):
    def berth(self, response):
        yield {"boat": response.css("h1::text").get(), "value": response.text.split("|")[1]}


def with_a(value):
    return lambda n: f'<h1>{boat(n)}</h1><p class="value">{value(n)}</p>'


def cells(values):
    return lambda n: f"<h1>{boat(n)}</h1><table><tr>{''.join(f'<td>{v}</td>' for v in values(n))}</tr></table>"


# Each has its spider, and the page before and after. These are healed, or else blanked.
PROVED_WRONG = {
    "a column is inserted": (
        Columns,
        lambda n: table(n, "Boat", "Metres"),
        lambda n: table(n, "Boat", "Crew", "Metres"),
    ),
    "day and month swap": (Value, with_a(lambda n: day(n, "%d.%m.%Y")), with_a(lambda n: day(n, "%m.%d.%Y"))),
    "a mask": (Value, with_a(lambda n: f"{boat(n)} Ltd"), with_a(lambda n: '<i class="veil">for members</i>')),
    "another price comes first": (
        Value,
        with_a(rate),
        lambda n: f'<div>Winter rate: <b class="value">£{n + 7}.05</b></div>' + with_a(rate)(n),
    ),
    "a list shifts": (Second, cells(lambda n: [n + 100, n + 200]), cells(lambda n: [n + 100, n + 7, n + 200, n + 9])),
}
# These are escalated, and delivered as they would be without the add-on.
NOTICED = {
    "a slogan": (Value, with_a(lambda n: f"{boat(n)} is a fine boat"), with_a(lambda n: "The friendliest harbour")),
    "a pattern stops matching": (Pattern, with_a(lambda n: f"{n + 8} m"), with_a(lambda n: f"{n * 3 + 26} ft")),
    "another unit": (Value, with_a(lambda n: f"0.{n * 7 + 113:04}"), with_a(lambda n: f"{n % 5 + 1}.{n + 20}")),
    "another currency beside it": (
        Value,
        lambda n: f'<h1>{boat(n)}</h1><p>£<b class="value">{n + 40}.50</b></p>',
        lambda n: f'<h1>{boat(n)}</h1><p>€<b class="value">{n + 47}.20</b></p>',
    ),
    "plain Python reads a neighbour": (
        Split,
        lambda n: f"<h1>{boat(n)}</h1>|mooring {n + 500}|",
        lambda n: f"<h1>{boat(n)}</h1>|quay {n % 3}|mooring {n + 500}|",
    ),
}


@pytest.mark.parametrize("change", PROVED_WRONG)
@deferred_f_from_coro_f
async def test_a_value_that_is_proved_wrong_never_goes_out(nights, change):
    spider, nights.site.page, after = PROVED_WRONG[change]
    right = {item["boat"]: item["value"] for item in (await nights.crawl(spider, CONCURRENT_REQUESTS=1)).items}
    nights.site.page = after
    night = await nights.crawl(spider, CONCURRENT_REQUESTS=1)
    got = {item["boat"]: item["value"] for item in night.items}
    assert got.keys() == right.keys()
    assert all(value in (None, right[name]) for name, value in got.items())
    assert got == right or night.causes == {"layout"}


@pytest.mark.parametrize("change", NOTICED)
@deferred_f_from_coro_f
async def test_a_change_in_place_is_escalated_on_every_night(nights, change):
    spider, nights.site.page, after = NOTICED[change]
    await nights.crawl(spider)
    nights.site.page = after
    for _ in range(2):
        assert (await nights.crawl(spider)).causes == {"layout"}


@deferred_f_from_coro_f
async def test_a_second_layout_on_new_pages_only_is_escalated(nights):
    await nights.crawl()
    nights.site.numbers = range(30)
    nights.site.page = lambda n: berth(n).replace('"rate"', '"fee"' if n >= 22 else '"rate"')
    night = await nights.crawl()
    assert all(night.values("rate")) or "under the new name 'fee'" in night.said


CONTENT = {
    "every price moves": (with_a(rate), with_a(lambda n: rate(n + 3))),
    "a sale on a third ends": (lambda n: with_a(rate)(n) if n % 3 == 0 else berth(n), berth),
    "all but the new ones are taken": (
        with_a(rate),
        lambda n: with_a(rate)(n) if n >= 16 else f"<h1>{boat(n)}</h1>Taken",
    ),
}


@pytest.mark.parametrize("change", CONTENT)
@deferred_f_from_coro_f
async def test_a_change_of_content_raises_no_alarm(nights, change):
    nights.site.page, after = CONTENT[change]
    for _ in range(2):
        await nights.crawl(Value)
    nights.site.page, nights.site.numbers = after, range(19)
    night = await nights.crawl(Value)
    assert (night.reports, night.stats.get("selfheal/healed"), len(night.items)) == ([], None, 19)


@deferred_f_from_coro_f
async def test_links_that_work_once_are_no_evidence(nights):
    used = set()

    def once(n):
        is_used, page = n in used, berth(n) if n != 4 else f"<h1>{boat(n)}</h1>"
        used.add(n)
        return "<h1>Krækjan er útrunnin</h1>" if is_used else page

    nights.site.page = once
    night = await nights.crawl(CONCURRENT_REQUESTS=1)
    assert (night.reports, night.values("rate").count(None)) == ([], 1)


class Zipped(Harbour):
    def parse(self, response):
        for name, amount in zip(response.css("h1::text").getall(), response.css(".rate::text").getall(), strict=False):
            yield {"boat": name, "rate": amount}


@deferred_f_from_coro_f
async def test_lists_that_no_longer_line_up_are_escalated(nights):
    nights.site.index = lambda: "".join(map(berth, range(12)))
    await nights.crawl(Zipped)
    nights.site.index = lambda: f"<h1>{boat(0)}</h1>Taken" + "".join(map(berth, range(1, 12)))
    assert "another row's value" in (await nights.crawl(Zipped)).said


@deferred_f_from_coro_f
async def test_a_value_that_the_spider_now_cleans_otherwise_is_no_alarm(nights):
    class Cleans(Harbour):
        def berth(self, response):
            yield {"boat": response.css("h1::text").get(), "rate": self.clean(response.css(".rate::text").get())}

    await nights.crawl(Cleans, arguments={"clean": lambda text: text[1:]})
    assert not (await nights.crawl(Cleans, arguments={"clean": lambda text: round(float(text[1:]) * 100)})).reports


@pytest.mark.parametrize(("words", "is_healed"), [("Moored on", True), ("Updated on", False)])
@deferred_f_from_coro_f
async def test_a_later_events_date_does_not_pass_for_one_that_it_has_always_equalled(nights, words, is_healed):
    nights.site.page = with_a(lambda n: day(n, "%d %B %Y"))
    await nights.crawl(Value)
    nights.site.page = lambda n: f'<h1>{boat(n)}</h1><p class="log">{words} <time>{day(n, "%d %B %Y")}</time></p>'
    night = await nights.crawl(Value)
    assert (all(night.values("value")), any(night.values("value")), not night.reports) == (is_healed,) * 3


@deferred_f_from_coro_f
async def test_a_text_that_comes_twice_is_healed_or_escalated(nights):
    nights.site.page = with_a(lambda n: f"Quay {n}")
    right = sorted((await nights.crawl(Joined)).values("value"))
    nights.site.page = with_a(lambda n: f"<b>Quay {n}</b><i hidden>Quay {n}</i>")
    night = await nights.crawl(Joined)
    assert night.causes == {"layout"} or sorted(night.values("value")) == right

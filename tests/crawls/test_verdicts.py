"""A bad run never reads as healthy, a good one raises no alarm, and the cause that is named is true."""

import pytest
from scrapy import Request, signals
from scrapy.exceptions import DontCloseSpider
from scrapy.utils.defer import deferred_f_from_coro_f
from shop.server import Reply

from scrapy_selfheal.store import accepting, incidents

from .nights import Harbour, berth, boat, marina


class Strict(Harbour):
    def berth(self, response):
        yield {"boat": response.css("h1::text").get(), "rate": float(response.css(".rate::text").get()[1:])}


class Lines(Harbour):
    def parse(self, response):
        for line in response.css("li::text").getall():
            if " at berth " in line:
                yield {"line": line}


class SkipsTheSeen(Harbour):
    def parse(self, response):
        for link in response.css("a.berth::attr(href)").getall():
            if link not in self.seen:
                self.seen.add(link)
                yield response.follow(link, self.berth)


class InBatches(Harbour):
    async def start(self):
        self.batches = [range(20), range(20, 40), range(40, 60)]
        self.crawler.signals.connect(self.feed, signals.spider_idle)
        yield Request(f"{self.sites[0]}/berth/99", self.berth)

    def feed(self):
        if self.batches:
            for n in self.batches.pop():
                self.crawler.engine.crawl(Request(f"{self.sites[0]}/berth/{n}", self.berth))
            raise DontCloseSpider


TROUBLES = {
    "server errors": (lambda n: Reply("", 502), "outage", "16 answered 502"),
    "refusals": (lambda n: Reply("", 403), "blocked", "16 answered 403"),
    "a challenge with 503": (lambda n: Reply("<title>Just a moment...</title>", 503), "blocked", "challenge page"),
    "maintenance": (lambda n: "<h2>Closed for maintenance</h2>", "outage", "a maintenance page"),
    "a wall in another language": (lambda n: "<h1>Aðeins fyrir félaga</h1>", "withheld", "Aðeins fyrir félaga"),
    "some server errors": (lambda n: berth(n) if n % 3 else Reply("", 500), "outage", "6 answered 500"),
    "some maintenance": (lambda n: berth(n) if n % 3 else "<p>Down for maintenance</p>", "outage", "maintenance"),
}


@pytest.mark.parametrize("trouble", TROUBLES)
@deferred_f_from_coro_f
async def test_trouble_with_the_site_is_named_and_ends_when_the_site_is_back(nights, trouble):
    await nights.crawl()
    assert nights.spider["health"] == "healthy"
    nights.site.page, cause, evidence = TROUBLES[trouble]
    night = await nights.crawl()
    assert night.causes == {cause}
    assert evidence in night.said
    assert nights.spider["health"] == "broken"
    assert nights.spider["why"].startswith(cause)
    nights.site.page = berth
    assert not (await nights.crawl()).reports
    assert nights.spider["health"] == "healthy"
    assert not (nights.folder / "harbour/ESCALATION.md").exists()


@deferred_f_from_coro_f
async def test_one_site_that_is_down_has_a_verdict_of_its_own(nights):
    with marina() as other:
        await nights.crawl(sites=[other])
    night = await nights.crawl(sites=[other])
    assert len(night.items) == 16
    assert night.causes == {"outage"}
    verdicts = nights.spider["last_crawl"]["verdicts"]
    assert {site: verdict["state"] for site, verdict in verdicts.items()} == {"": "fine", other.url[7:]: "problem"}


@deferred_f_from_coro_f
async def test_an_exception_is_told_with_its_line_and_the_items_that_went_out(nights):
    await nights.crawl(Strict)
    nights.site.page = lambda n: berth(n).replace("</span>", " a night</span>" if n > 9 else "</span>")
    night = await nights.crawl(Strict)
    assert night.causes == {"error"}
    assert "6 raised ValueError" in night.said
    assert 'float(response.css(".rate::text")' in night.said
    escalation = (nights.folder / "harbour/ESCALATION.md").read_text()
    assert "In all, this site has given 10 items." in escalation
    assert "`scrapy selfheal check harbour`" in escalation


@deferred_f_from_coro_f
async def test_a_page_that_gives_no_item_any_more_is_escalated_and_its_known_self_is_kept(nights):
    nights.site.index = lambda: "".join(f"<li>{boat(n)} at berth {n}</li>" for n in range(9))
    await nights.crawl(Lines)
    nights.site.index = lambda: "".join(f"<li>{boat(n)} on pontoon {n}</li>" for n in range(9))
    for _ in range(2):
        night = await nights.crawl(Lines)
        assert night.causes == {"layout"}


@deferred_f_from_coro_f
async def test_a_move_to_a_site_that_the_spider_may_not_follow_is_named_with_its_address(nights):
    class Local(Harbour):
        allowed_domains = ("127.0.0.1",)

    await nights.crawl(Local)
    nights.site.index = lambda: Reply("", 301, {"Location": "http://localhost:1/harbour"})
    night = await nights.crawl(Local)
    assert night.causes == {"moved"}
    assert "now redirects to http://localhost:1/harbour" in night.said


@deferred_f_from_coro_f
async def test_a_page_for_members_and_a_day_with_nothing_new_raise_no_alarm(nights):
    nights.site.page = lambda n: Reply("", 403) if n == 5 else berth(n)
    seen = {"seen": set()}
    assert len((await nights.crawl(SkipsTheSeen, arguments=seen)).items) == 15
    night = await nights.crawl(SkipsTheSeen, arguments=seen)
    assert (night.items, night.reports, nights.spider["health"]) == ([], [], "healthy")


@deferred_f_from_coro_f
async def test_a_spider_that_is_fed_when_idle_is_judged_at_its_end(nights):
    for _ in range(2):
        night = await nights.crawl(InBatches)
        assert (len(night.items), night.reports) == (61, [])


@deferred_f_from_coro_f
async def test_a_run_that_is_cut_short_or_makes_no_request_is_not_judged(nights):
    class Idle(Harbour):
        async def start(self):
            return
            yield

    await nights.crawl(CLOSESPIDER_ITEMCOUNT=2, CONCURRENT_REQUESTS=1)
    assert (nights.spider["health"], nights.spider["needs_a_person"]) == ("not judged", False)
    await nights.crawl(Idle)
    assert (nights.spider["health"], nights.spider["needs_a_person"]) == ("not judged", True)


@deferred_f_from_coro_f
async def test_an_observed_run_whose_field_is_empty_is_not_healthy(nights):
    await nights.crawl(SELFHEAL_MODE="observe")
    assert nights.spider["health"] == "healthy"
    nights.site.page = lambda n: berth(n).replace('"rate"', '"fee"')
    assert not (await nights.crawl(SELFHEAL_MODE="observe")).reports
    assert nights.spider["health"] == "broken"


@deferred_f_from_coro_f
async def test_a_run_with_other_arguments_closes_no_incident(nights):
    await nights.crawl(arguments={"side": "north"})
    nights.site.page = lambda n: Reply("", 500)
    await nights.crawl(arguments={"side": "north"})
    nights.site.page = berth
    await nights.crawl(arguments={"side": "south"})
    assert nights.spider["health"] == "broken"
    await nights.crawl(arguments={"side": "north"})
    assert nights.spider["health"] == "healthy"


CHANGES = {
    "fewer items": lambda site: setattr(site, "numbers", range(10)),
    "a field is gone": lambda site: setattr(site, "page", lambda n: f"<h1>{boat(n)}</h1>"),
    "a third is for members": lambda site: setattr(site, "page", lambda n: berth(n) if n % 3 else Reply("", 403)),
}


@pytest.mark.parametrize("change", CHANGES)
@deferred_f_from_coro_f
async def test_a_change_is_escalated_until_it_is_accepted(nights, change):
    nights.site.numbers = range(30)
    await nights.crawl()
    CHANGES[change](nights.site)
    assert (await nights.crawl()).reports
    (report,) = (await nights.crawl()).reports
    nights.use(accepting.accept, report.id)
    assert nights.use(incidents.get, report.id).status == "closed"
    assert nights.spider["health"] == "healthy"
    assert not (await nights.crawl()).reports


class FailsToStart(Harbour):
    async def start(self):
        for line in ("1", "2", ""):
            yield Request(f"{self.sites[0]}/berth/{int(line)}", self.berth)


class Unwritable(Harbour):
    def berth(self, response):
        yield {"boat": response.css("h1")}


class FailsToCommit:
    def close_spider(self):
        raise OSError("the disk is full")


class Raises:
    def process_item(self, item):
        raise KeyError("berth")


@pytest.mark.parametrize(
    ("spider", "pipeline", "evidence"),
    [
        (FailsToStart, None, "the spider's start raised ValueError"),
        (Unwritable, None, "the feed's exporter raised TypeError"),
        (Harbour, FailsToCommit, "closing a pipeline raised OSError: the disk is full"),
        (Harbour, Raises, "16 had an item for which a pipeline raised KeyError"),
    ],
)
@deferred_f_from_coro_f
async def test_an_exception_outside_the_callbacks_is_an_error_that_only_a_crawl_can_judge(
    nights, spider, pipeline, evidence
):
    feeds = {nights.folder.with_name("items.jsonl"): {"format": "jsonlines"}}
    night = await nights.crawl(spider, ITEM_PIPELINES={pipeline: 1} if pipeline else {}, FEEDS=feeds)
    assert (night.causes, nights.spider["health"]) == ({"error"}, "broken")
    assert evidence in night.said
    assert "`scrapy crawl harbour`" in (nights.folder / "harbour/ESCALATION.md").read_text()


@pytest.mark.parametrize("at_once", [1, 16])
@deferred_f_from_coro_f
async def test_a_value_that_leaves_new_pages_first_and_known_ones_later_is_escalated(nights, at_once):
    await nights.crawl()
    nights.site.numbers, nights.site.page = range(40), lambda n: f"<h1>{boat(n)}</h1>"
    assert (await nights.crawl(CONCURRENT_REQUESTS=at_once)).causes == {"withheld"}


@pytest.mark.parametrize(("bad_row", "causes"), [(8, set()), (2, {"error"})])
@deferred_f_from_coro_f
async def test_one_exception_is_an_alarm_only_if_items_are_missing(nights, bad_row, causes):
    class Numbers(Harbour):
        def parse(self, response):
            for text in response.css("li::text").getall():
                yield {"berth": int(text)}

    nights.site.index = lambda: "".join(f"<li>{n}</li>" for n in range(6))
    await nights.crawl(Numbers)
    nights.site.index = lambda: "".join(f"<li>{n}{'a' * (n == bad_row)}</li>" for n in range(9))
    assert (await nights.crawl(Numbers)).causes == causes
    assert (await nights.crawl(Numbers, arguments={"series": "new"})).causes == set()  # with no run to compare

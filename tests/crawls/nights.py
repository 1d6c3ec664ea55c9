"""Crawls a small loopback site night after night, in this process, and keeps what the add-on said."""

from contextlib import contextmanager
from dataclasses import dataclass, field

from scrapy import Request, Spider, signals
from shop.server import Reply, serve

from scrapy_selfheal.signals import escalated
from scrapy_selfheal.store import overview
from scrapy_selfheal.store.database import Store

QUIET = {"TELNETCONSOLE_ENABLED": False, "REMOTE_CONTROL_ENABLED": False, "DOWNLOAD_DELAY": 0, "RETRY_ENABLED": False}
BOATS = "Curlew Dunlin Egret Fulmar Gannet Heron Ibis Jacana Kestrel Lapwing Merlin Noddy Osprey Petrel".split()  # noqa: SIM905


def boat(n):
    return f"{BOATS[n % 14]} of {BOATS[n // 14 % 14]} Sound"


def rate(n):
    return f"£{31 + n * 17 % 53}.{10 + n * 7 % 80}"


def berth(n):
    return f'<h1>{boat(n)}</h1><p class="terms"><span class="rate">{rate(n)}</span></p>'


class Harbour(Spider):
    name = "harbour"

    async def start(self):
        for site in self.sites:
            yield Request(f"{site}/")

    def parse(self, response):
        yield from response.follow_all(css="a.berth", callback=self.berth)

    def berth(self, response):
        yield {"boat": response.css("h1::text").get(), "rate": response.css(".rate::text").get()}


class Marina:
    """`page(n)` draws a berth's page, and `index` the start page. Either may give a Reply."""

    def __init__(self):
        self.numbers = range(16)
        self.page = berth
        self.index = lambda: "".join(f'<a class="berth" href="/berth/{n}">more</a>' for n in self.numbers)

    def answer(self, request):
        section, _, number = request.path.strip("/").partition("/")
        reply = self.page(int(number)) if section == "berth" else Reply("", 404) if section else self.index()
        return reply if isinstance(reply, Reply) else Reply(reply)


@contextmanager
def marina():
    site = Marina()
    with serve(site.answer) as site.url:
        yield site


@dataclass(eq=False)
class Night:
    items: list = field(default_factory=list)
    reports: list = field(default_factory=list)
    stats: dict = field(default_factory=dict)

    def add(self, item):
        self.items.append(item)

    def hear(self, report):
        self.reports.append(report)

    @property
    def causes(self):
        return {str(broken.diagnosis) for report in self.reports for broken in report.escalated}

    @property
    def said(self):
        return "\n".join(map(str, self.reports))

    def values(self, name):
        return [item.get(name) for item in self.items]


class Nights:
    def __init__(self, folder, site):
        self.folder, self.site = folder, site

    async def crawl(self, spider=Harbour, sites=(), arguments=None, **settings):
        from scrapy.crawler import AsyncCrawlerRunner  # here, since tests on an older Scrapy import this module

        own = {"ADDONS": {"scrapy_selfheal.Addon": 400}, "SELFHEAL_DIR": str(self.folder)}
        night, runner = Night(), AsyncCrawlerRunner(QUIET | own | settings)
        crawler = runner.create_crawler(spider)
        crawler.signals.connect(night.add, signals.item_scraped)
        crawler.signals.connect(night.hear, escalated)
        await runner.crawl(crawler, sites=[site.url for site in (self.site, *sites)], **arguments or {})
        night.stats = crawler.stats.get_stats()
        assert not night.stats.get("selfheal/errors")
        if night.stats["finish_reason"] in ("finished", "selfheal_escalated") and "closing" not in night.said:
            assert (night.stats["finish_reason"] == "finished") == (not night.reports)
        return night

    def use(self, function, *arguments):
        with Store(self.folder).transaction() as db:
            return function(db, *arguments)

    @property
    def spider(self):
        (spider,) = self.use(overview.spiders)
        return spider

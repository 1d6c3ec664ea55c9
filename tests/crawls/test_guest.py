"""The add-on is a guest, in the project and on the site."""

import time
from itertools import pairwise

import pytest
from scrapy import Request, Spider, signals
from scrapy.crawler import AsyncCrawlerRunner
from scrapy.utils.defer import deferred_f_from_coro_f
from shop import layouts
from shop.plants import make_plant
from shop.server import Reply, serve

from tests.harness import Site, by_code
from tests.spiders.details import Plain

QUIET = {"TELNETCONSOLE_ENABLED": False, "REMOTE_CONTROL_ENABLED": False, "DOWNLOAD_DELAY": 0}


@pytest.fixture
def crawl(tmp_path):
    async def crawl(spider, arguments, **settings):
        own = {"ADDONS": {"scrapy_selfheal.Addon": 400}, "SELFHEAL_DIR": str(tmp_path), "SELFHEAL_BLOCK_BACKOFF": 0.01}
        runner, items = AsyncCrawlerRunner(QUIET | own | settings), []

        def collect(item):
            items.append(item)

        crawler = runner.create_crawler(spider)
        crawler.signals.connect(collect, signals.item_scraped)
        await runner.crawl(crawler, **arguments)
        assert not crawler.stats.get_value("selfheal/errors")
        return items, {name.removeprefix("selfheal/"): value for name, value in crawler.stats.get_stats().items()}

    return crawl


@pytest.fixture
def other_site():
    other = Site()
    with serve(other.answer) as url:
        other.url = url.replace("127.0.0.1", "localhost")
        yield other


class Pages(Spider):
    """It asks for the given pages in turn, each with the given headers."""

    name = "pages"

    async def start(self):
        for url, headers in self.pages:
            yield Request(url, headers=headers)

    def parse(self, response):
        yield {"url": response.url, "name": response.css("h1::text").get(), "price": response.css(".price::text").get()}


def pages_of(site, numbers, headers=None):
    return [(f"{site.url}/plant/{number}", headers) for number in numbers]


@deferred_f_from_coro_f
async def test_a_blocked_site_stalls_no_other_and_loses_none_of_its_requests(crawl, site, other_site):
    pages = [
        page for pair in zip(pages_of(site, range(60)), pages_of(other_site, range(60)), strict=True) for page in pair
    ]
    await crawl(Pages, {"pages": pages})

    def blocked_until_the_other_is_done(plant):
        return (layouts.classic if len(other_site.requests) == 60 else layouts.challenge)(plant)

    site.show(blocked_until_the_other_is_done)
    other_site.show(layouts.classic)
    items, stats = await crawl(Pages, {"pages": pages}, SELFHEAL_BLOCK_BACKOFF=1, CONCURRENT_REQUESTS=4)
    assert sorted(item["url"] for item in items if item["price"]) == sorted(url for url, _ in pages)
    assert (len(items), stats["finish_reason"], stats["diagnosis/blocked"]) == (120, "finished", 1)


@deferred_f_from_coro_f
async def test_two_sites_are_healed_each_with_its_own_key(crawl, site, other_site):
    for shop in (site, other_site):
        shop.show(layouts.renamed, after=20)
    pages = pages_of(site, range(50), {"X-Api-Key": "one"}) + pages_of(other_site, range(50))
    items, stats = await crawl(Pages, {"pages": pages})
    assert (sum(bool(item["price"]) for item in items), stats["healed"]) == (100, 2)
    assert {headers.get("X-Api-Key") for _, _, headers in site.requests} == {"one"}
    assert {headers.get("X-Api-Key") for _, _, headers in other_site.requests} == {None}


@pytest.mark.parametrize("allowed", [["127.0.0.1"], []])
@deferred_f_from_coro_f
async def test_a_redirect_of_our_download_keeps_to_the_allowed_domains_and_carries_no_key(
    crawl, site, other_site, allowed
):
    key = {"X-Api-Key": "one"}
    await crawl(Pages, {"pages": pages_of(site, range(10), key)})
    moved = Reply("", 302, {"Location": f"{other_site.url}/plant/1"})
    site.routes["plant"] = lambda request: moved if request.number < 10 else layouts.renamed(make_plant(request.number))
    arguments = {"pages": pages_of(site, range(10, 20), key), "allowed_domains": allowed}
    _, stats = await crawl(Pages, arguments, DEFAULT_REQUEST_HEADERS={"X-Token": "two"})
    assert bool(other_site.requests) != bool(allowed)
    assert not {"X-Api-Key", "X-Token", "Referer"} & {name for _, _, headers in other_site.requests for name in headers}
    assert stats["finish_reason"] == "selfheal_escalated"


@deferred_f_from_coro_f
async def test_our_downloads_wait_for_retry_after(crawl, site):
    await crawl(Pages, {"pages": pages_of(site, range(10))})
    asked = []

    def plant(request):
        asked.extend([time.monotonic()] * (request.number < 10))
        is_limited = request.number < 10 and len(asked) == 1
        return Reply("", 429, {"Retry-After": "1"}) if is_limited else layouts.renamed(make_plant(request.number))

    site.routes["plant"] = plant
    items, stats = await crawl(Pages, {"pages": pages_of(site, range(10, 20))})
    assert (sum(bool(item["price"]) for item in items), stats["healed"]) == (10, 1)
    assert next(later - earlier for earlier, later in pairwise(asked)) >= 1


class KeepsATrail:
    def process_request(self, request):
        request.meta.setdefault("trail", []).append(request.url)


class Chained(Pages):
    async def start(self):
        yield Request(f"{self.shop}/plant/0")

    def parse(self, response):
        yield next(super().parse(response)) | {"trail": response.meta["trail"]}
        if (number := int(response.url.rpartition("/")[2]) + 1) < 20:
            yield response.follow(f"/plant/{number}")


@deferred_f_from_coro_f
async def test_our_downloads_leave_the_spiders_meta_and_cookies_alone(crawl, site):
    def plant(request):
        seen.setdefault(request.number, request.headers.get("Cookie"))
        return Reply(site.look(make_plant(request.number)), headers={"Set-Cookie": f"last={request.number}"})

    seen = {}
    site.routes["plant"] = plant
    site.show(layouts.renamed, after=12)
    items, stats = await crawl(Chained, {"shop": site.url}, DOWNLOADER_MIDDLEWARES={KeepsATrail: 100})
    assert stats["healed"] == 1
    assert [item["trail"] for item in items] == [[item["url"]] for item in items]
    assert [*seen.values()] == [None, *(f"last={number}" for number in range(19))]


def takes_a_second(bridge):
    time.sleep(1)


@deferred_f_from_coro_f
async def test_requests_keep_their_order_through_a_long_incident(crawl, site):
    site.show(layouts.renamed, after=12)
    pages = pages_of(site, range(30))
    items, _ = await crawl(
        Pages, {"pages": pages}, CONCURRENT_REQUESTS=1, SELFHEAL_PROPOSERS=[takes_a_second, "search"]
    )
    assert [item["url"] for item in items if item["price"]] == [url for url, _ in pages]


@deferred_f_from_coro_f
async def test_a_limit_that_closes_the_crawl_loses_no_held_page(crawl, site):
    site.show(layouts.renamed, after=12)
    settings = {"CLOSESPIDER_PAGECOUNT": 12, "CONCURRENT_REQUESTS": 4}
    items, stats = await crawl(Pages, {"pages": pages_of(site, range(30))}, **settings)
    assert stats["finish_reason"] == "closespider_pagecount"
    assert len(items) == stats["downloader/response_count"] > 12


def test_a_command_leaves_the_crawls_log_alone(project):
    project.crawl("plain", LOG_FILE="own.log", LOG_FILE_APPEND=False)
    log = (project.folder / "own.log").read_text()
    assert project.command("check", "plain", "-a", f"shop={project.site.url}").returncode == 0
    assert (project.folder / "own.log").read_text() == log != ""


class Scrolls(Spider):
    name = "scrolls"

    async def start(self):
        yield Request(f"{self.shop}/first")

    def parse(self, response):
        yield {"name": response.css("h1::text").get(), "price": response.css(".price::text").get()}
        yield from response.follow_all(css="a.more", dont_filter=True)


@deferred_f_from_coro_f
async def test_a_request_that_gives_new_content_each_time_is_never_repeated_or_rewound(crawl, site):
    def more(request):
        session.append(1 if request.path == "/first" else session[-1] + 1)
        number = session[-1]
        look = layouts.sold_out if number == sold_out else layouts.classic
        return look(make_plant(number)).replace("<h1", '<a class="more" href="/more">More</a>' * (number < 20) + "<h1")

    session = []
    site.routes["first"] = site.routes["more"] = more
    for sold_out in (9, 2):  # noqa: B007
        items, _ = await crawl(Scrolls, {"shop": site.url})
        assert [item["name"] for item in items] == [make_plant(number).name for number in range(1, 21)]


@deferred_f_from_coro_f
async def test_the_search_for_a_new_address_follows_no_link_and_sends_no_cookie(crawl, site):
    await crawl(Plain, {"shop": site.url})
    site.routes[""] = lambda _: layouts.frame('<a href="/sign-out">Out</a>')
    site.routes["plant"] = lambda _: Reply("Gone.", 404, {"Set-Cookie": "visit=1; Path=/"})
    site.requests.clear()
    await crawl(Plain, {"shop": site.url})
    others = {path: headers.get("Cookie") for _, path, headers in site.requests if path[:6] not in ("/shelf", "/plant")}
    assert others == {"/robots.txt": None, "/sitemap.xml": None}


@deferred_f_from_coro_f
async def test_a_crawl_from_the_cache_alone_downloads_nothing(crawl, site, tmp_path):
    cache = {"HTTPCACHE_ENABLED": True, "HTTPCACHE_DIR": str(tmp_path / "cache")}
    await crawl(Pages, {"pages": pages_of(site, range(10))})
    site.show(layouts.renamed)
    await crawl(Pages, {"pages": pages_of(site, range(10, 20))}, SELFHEAL_MODE="off", **cache)
    site.requests.clear()
    items, _ = await crawl(Pages, {"pages": pages_of(site, range(10, 20))}, HTTPCACHE_IGNORE_MISSING=True, **cache)
    assert (len(items), site.requests) == (10, [])


class PassesTheCheck:
    def process_response(self, request, response):
        is_refused = "X-Passed" not in request.headers and b"price" not in response.body and "/plant/" in request.url
        return request.replace(headers={"X-Passed": "1"}, dont_filter=True) if is_refused else response


@deferred_f_from_coro_f
async def test_the_projects_own_middlewares_see_a_page_first(crawl, site):
    def plant(request):
        look = layouts.classic if request.number < 30 or "X-Passed" in request.headers else layouts.challenge
        return look(make_plant(request.number))

    site.routes["plant"] = plant
    items, stats = await crawl(Plain, {"shop": site.url}, DOWNLOADER_MIDDLEWARES={PassesTheCheck: 1})
    assert (by_code(items), stats.get("diagnosis/blocked")) == (site.items, None)


class CleansPrices:
    def process_item(self, item):
        return item | {"price": item["price"] and float(item["price"][1:])}


@deferred_f_from_coro_f
async def test_spidermons_rules_judge_only_what_they_describe(crawl, site):
    site.show(layouts.renamed, after=20)
    items, stats = await crawl(
        Pages,
        {"pages": pages_of(site, range(50))},
        SPIDERMON_ENABLED=True,
        ITEM_PIPELINES={CleansPrices: 1, "spidermon.contrib.scrapy.pipelines.ItemValidationPipeline": 2},
        SPIDERMON_VALIDATION_SCHEMAS=[{"type": "object", "properties": {"price": {"type": "number"}}}],
        SPIDERMON_FIELD_COVERAGE_RULES={"Seed/colour": 1.0, "Seed/url": 1.0},
    )
    assert (sum(bool(item["price"]) for item in items), stats["finish_reason"]) == (50, "finished")


def test_discord_is_told_what_happened(project, site):
    posts = []
    site.routes["hook"] = lambda request: posts.append(request.body.decode()) or "Thanks."
    site.show(layouts.renamed, after=30)
    discord = "spidermon.contrib.actions.discord.SendDiscordMessage"
    project.crawl("plain", SELFHEAL_ACTIONS=[discord], SPIDERMON_DISCORD_WEBHOOK_URL=f"{site.url}/hook")
    assert ["Healed price" in post.replace("+", " ") for post in posts] == [True]

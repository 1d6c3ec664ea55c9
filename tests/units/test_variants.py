import pytest
from scrapy import Request

from scrapy_selfheal.crawl.requests import without_the_browser_page
from scrapy_selfheal.crawl.variants import Variants

URL = "http://shop.test/"
SESSION = Request(URL, headers={"Cookie": "visit=1"})


def variant(**options):
    return Variants({}, {"Accept-Language": "en"}).of(Request(URL, **options))


@pytest.mark.parametrize(
    "options",
    [
        {"headers": {"Accept-Language": "cy"}},
        {"headers": {"X-Store": "7"}},
        {"headers": {"Cookie": "units=metric"}},
        {"cookies": {"units": "metric"}},
        {"cookies": [{"name": "units", "value": "metric"}]},
        {"meta": {"cookiejar": "second"}},
    ],
)
def test_what_the_spider_chooses_makes_another_request(options):
    assert variant() != variant(**options) == variant(**options)


@pytest.mark.parametrize(
    "options",
    [
        {"headers": {"Accept-Language": "en"}},
        {"headers": {"Referer": URL, "User-Agent": "One of many"}},
        {"headers": {"Authorization": "Bearer abc"}},
        {"headers": {"X-Sent": "2031-03-04"}},
        {"cookies": {"sessionid": "abc"}},
        {"headers": {"X-Added-By-A-Middleware": "yes", "Cookie": "visit=1"}, "meta": {"retry_times": 1}},
    ],
)
def test_credentials_and_what_differs_each_time_do_not(options):
    assert variant(**options) == variant()


def test_arguments_count_only_where_a_session_can_carry_them():
    north, south = (Variants({"region": region, "_job": region}, {}) for region in ("north", "south"))
    plain = north.of(Request(URL))
    assert south.choices(north.as_sent(plain, Request(URL))) is not None
    assert south.choices(north.as_sent(plain, SESSION)) is None
    assert Variants({"region": "north"}, {}).choices(north.as_sent(plain, SESSION)) is not None


def test_a_download_of_ours_asks_no_browser_plugin_to_keep_its_page():
    meta = {"firefox": True, "firefox_include_page": True, "firefox_page": object(), "next_page": 2}
    assert without_the_browser_page(meta) == {"firefox": True, "next_page": 2}

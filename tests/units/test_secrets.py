"""These tests show what counts as a secret, and that the spider's own data never does."""

import json
import re
import time
import zlib
from dataclasses import replace
from urllib.parse import quote

import pytest
from scrapy.http import Headers

from scrapy_selfheal.crawl.credentials import for_keeping, secrets_in, secrets_passed
from scrapy_selfheal.crawl.requests import context_of
from scrapy_selfheal.evidence.known_pages import Address, KnownPage
from scrapy_selfheal.healing.heal import Healing
from scrapy_selfheal.healing.secrets import PageCleaner, Secrets, mask, removable_from, secrets_in_evidence
from scrapy_selfheal.healing.views import shorten
from scrapy_selfheal.queries.page import Page
from scrapy_selfheal.store.cases import Case
from tests.units.bench import snapshot_of

KEY = "q7Zt4MARKER9xw2Lp"
JWT = "eyJhbGciOiJub25lIn0.eyJzdWIiOiJNQVJLRVIifQ.c2lnbmVk"
INNER = f"https://shop.test/a?lang=en&token={KEY}&page=2"


def id_of(number):
    return f"{zlib.crc32(bytes([number])):08x}f{number:07x}"


@pytest.mark.parametrize(
    "url",
    [
        INNER,
        f"https://shop.test/a?lang=en&amp;pass={KEY}",
        f"https://shop.test/#access_token={KEY}",
        f"https://shop.test/a;jsessionid={KEY}?page=2",
        f"https://me:{KEY}@shop.test/",
        f"https://relay.test/?url={quote(INNER, safe='')}&wait=1",
        f"https://relay.test/get/{quote(INNER)}",
        f"https://relay.test/?url={quote(quote(INNER, safe=''), safe='')}",
        f"https://relay.test/?url={quote(f'https://me:{KEY}@shop.test/', safe='')}",
        f"https://relay.test/?state=token%3D{KEY}",
        f"https://shop.test/api-key/{KEY}",
        f"https://shop.test/v2/token/{KEY}/plants",
        f"https://shop.test/v2/apikey={KEY}/plants",
    ],
)
def test_a_named_key_is_masked_and_nothing_else_is(url):
    assert mask(url) == re.sub(f"(me:|me%3A)?{KEY}", "***", url)


@pytest.mark.parametrize(
    "url",
    [
        f"https://shop.test/plant/{id_of(1)}?sku={id_of(2)}",
        f"https://coins.test/token/{id_of(1)}",
        "https://shop.test/secret/garden-furniture-2026/page/2",
        "https://shop.test/?keywords=fern&author=me&passengers=2&compass=north",
    ],
)
def test_an_ordinary_address_is_left_alone(url):
    assert mask(url) == url


@pytest.mark.parametrize(
    "form",
    ["/plant/{id}?client={key}", "/v1/{key}/plant/{id}", "/plant/{id}/{key}", "/?u=%2Fp%2F{id}%3Fclient%3D{key}"],
)
def test_what_every_request_carries_is_a_key_and_an_id_is_not(form):
    form = f"https://shop.test/spring-collection-2026{form}"
    today = [Address(form.format(id=id_of(number), key=KEY)) for number in range(3)]
    earlier = Address(form.format(id=id_of(9), key=KEY[::-1]))
    secrets = secrets_in_evidence([], requests=[today, [earlier]])
    assert secrets.hide(today[0].url) == form.format(id=id_of(0), key="***")
    assert secrets.hide(earlier.url) == form.format(id=id_of(9), key="***")


def test_a_key_that_every_body_carries():
    bodies = [json.dumps({"client": KEY, "id": id_of(number)}).encode() for number in range(2)]
    requests = [Address("https://shop.test/", "POST", body) for body in bodies]
    assert {*secrets_in_evidence([], requests=[requests])} == {KEY}


def test_one_request_shows_no_key():
    assert not secrets_in_evidence([], requests=[[Address(f"https://shop.test/{id_of(1)}")] * 2])


@pytest.mark.parametrize(
    "markup",
    [
        '<meta name="csrf-token" content="{}">',
        "<meta content='{}' name='_csrf'/>",
        '<input type="hidden" name="authenticity_token" value="{}">',
        "<input value={} name=csrfmiddlewaretoken>",
        '<input name="__RequestVerificationToken" type="hidden" value="{}">',
        '<body data-auth-token="{}">',
        '<script nonce="{}"></script>',
        "<p>İß語</p><script>app.accessToken = '{}'</script>",
        '<script>start({{"user": {{"refresh_token":"{}"}}}})</script>',
        '<script>push("{{\\"apiKey\\":\\"{}\\"}}")</script>',
        '<div data-props="{{&quot;csrfToken&quot;:&quot;{}&quot;}}">',
        '<script>headers["Authorization"] = "Bearer {}"</script>',
        '<a href="/basket?csrf_token={}&amp;add=1">',
        "<sessionId>{}</sessionId>",
    ],
)
def test_a_token_is_taken_out_of_a_page(markup):
    text = markup.format(KEY)
    assert removable_from(text, Secrets(), []).remove(text) == markup.format("***")


def test_what_only_looks_like_a_token_stays_in_a_page():
    data = {"productKey": KEY, "nextPageToken": KEY, "password": "Forgot your password?", "token": "colour-primary"}
    text = f'<input type="password" name="q" value="{KEY}"><script>{json.dumps(data)}</script>'
    assert removable_from(text, Secrets(["password"]), []).remove(text) == text


def test_a_secret_is_hidden_in_each_spelling_and_when_cut_short():
    key = f"a/b+{KEY}=="
    text = " ".join([key, quote(key, safe=""), key.replace("/", "\\/"), f"t={shorten(key, 15)}", JWT])
    assert Secrets([key]).hide(text) == "*** *** *** t=***… ***"


def test_a_token_in_each_of_many_rows_takes_little_time():
    text = "".join(f'<form><input name="_token" value="{KEY}{n}">Row {n}</form>' for n in range(10_000))
    began = time.process_time()
    assert KEY not in removable_from(text, Secrets(), [f"Row {n}" for n in range(10_000)]).remove(text)
    assert time.process_time() - began < 3


def coin(number, tag="b"):
    data = json.dumps({"token": id_of(number), "accessToken": KEY})
    return f'<h1>Coin {number}</h1><{tag} class="{tag}">{id_of(number)}</{tag}><script>var data = {data}</script>'


def test_what_the_spider_extracts_stays_in_known_and_kept_pages():
    text = removable_from(coin(1), Secrets([id_of(1)]), [[id_of(1)]]).remove(coin(1))
    assert text == coin(1).replace(KEY, "***")
    known = replace(KnownPage.of(Address("/1"), Page("/1", text), {}, 0), items=[{"contract": id_of(1)}])
    assert PageCleaner([known]).removable_from(coin(2), Secrets()).remove(coin(2)) == coin(2).replace(KEY, "***")


def test_a_stored_case_has_no_token_and_still_heals():
    def read(page):
        return {"name": page.css("h1::text").get(), "contract": page.css(".b::text").get()}

    snapshot = snapshot_of(read, [coin(n) for n in range(6)], [coin(n, "i") for n in range(9)])
    packed = Case(snapshot, []).to_bytes()
    assert KEY.encode() not in zlib.decompress(packed)
    stored = Case.from_bytes(packed).snapshot
    assert id_of(8) in stored.held[-1].page.text
    assert [bool(finding.repair) for finding in Healing(stored).search()] == [True]


class PageMethod:
    result = None

    def __init__(self, method, *args, **kwargs):
        self.method, self.args, self.kwargs = method, args, kwargs


@pytest.mark.parametrize(
    "meta",
    [
        {"http_user": KEY[::-1], "http_pass": KEY},
        {"accounts": [{"db_pass": KEY}]},
        {"line": f"Bearer {KEY}"},
        {"cookies": {"visitor": KEY}},
        {"relay": f"http://me:{KEY}@relay.test"},
        {"playwright_context_kwargs": {"http_credentials": {"username": "me", "password": KEY}}},
        {"playwright_page_methods": [PageMethod("fill", "#password", KEY), PageMethod("click", "button")]},
        {"playwright_page_methods": {"enter": PageMethod("type", selector="[name=otp]", text=KEY)}},
        {"playwright_page_methods": [PageMethod("evaluate", f"localStorage.setItem('token', '{KEY}')")]},
        {"playwright_page_methods": [PageMethod("set_extra_http_headers", {"Authorization": f"Bearer {KEY}"})]},
        {"zyte_api": {"actions": [{"action": "type", "selector": {"type": "css", "value": "#pwd"}, "text": KEY}]}},
        {"zyte_api": {"customHttpRequestHeaders": [{"name": "X-Api-Key", "value": KEY}]}},
    ],
)
def test_a_secret_in_the_meta_is_not_kept_and_is_known_for_one(meta):
    context = context_of({}, meta)
    kept = json.dumps(for_keeping(context, {}))
    assert KEY not in kept
    assert KEY[::-1] not in kept
    assert "click" not in kept, "half a sign-in is not repeated"
    assert KEY in secrets_passed(context, {}, ())


def test_what_a_callback_needs_is_kept():
    steps = [PageMethod("fill", "#passengers", "2"), PageMethod("evaluate", "document.querySelector('.token').click()")]
    context = context_of({"item": {"key": "C minor", "tags": ["keys", "rings"]}}, {"playwright_page_methods": steps})
    headers = Headers({"Accept-Language": "de", "X-Client": KEY})
    assert for_keeping(context, headers, {"key"}) == context | {"headers": {"Accept-Language": "de"}}


def test_a_password_is_read_out_of_its_header_and_a_product_is_not_out_of_a_cookie():
    product = id_of(1) * 2
    headers = Headers({"Authorization": "Basic bWU6aHVudGVyMjIyMg==", "Cookie": f"last={product}"})
    assert {*secrets_in([headers], Address(f"/{product}"))} == {"bWU6aHVudGVyMjIyMg==", "hunter2222"}

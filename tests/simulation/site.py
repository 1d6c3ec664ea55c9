"""Answers the requests of one crawl, with no sockets."""

from collections import Counter
from random import Random
from urllib.parse import urlsplit

from scrapy.http import HtmlResponse, TextResponse
from scrapy.http.request import NO_CALLBACK

from .api import Documents
from .markup import CHALLENGE, Pages
from .troubles import STATUSES, notice


def address_of(request):
    """Returns what tells the pages of one crawl apart: the path, and the language that was asked for."""
    return urlsplit(request.url).path, (request.headers.get("Accept-Language") or b"").decode()


class Site:
    """`pinned` has the templates that another crawl's pages were served in, for this one to get the same."""

    def __init__(self, case, night, pinned=None):
        self._case, self._night = case, night
        self._pinned = pinned or {}
        self._asked = Counter()
        self.templates = {}
        self.bodies = {}
        self.challenged = set()
        self.troubled = set()

    def answer(self, request):
        address = path, language = address_of(request)
        self._asked[address] += 1
        if self._is_challenged(address):
            self.challenged.add(address)
            body = CHALLENGE.format(reference=7300 + self._asked.total())
            return HtmlResponse(request.url, body=body, encoding="utf-8", headers={"Content-Type": Pages.content_type})
        trouble = self._night.trouble if self._draw("trouble", address) < self._night.trouble_share else ""
        if trouble and trouble != "exception":
            self.troubled.add(address)
            return self._in_trouble(request, trouble)
        case, template = self._case, self._template(address)
        kind, response_class = (Documents, TextResponse) if case.shape == "api" else (Pages, HtmlResponse)
        renderer = kind(case, self._night, template, language or case.language, self._currency(request))
        status, body = self._render(renderer, path)
        if request.callback is not NO_CALLBACK:  # the spider's own request, which a crawl with no add-on makes too
            self.templates.setdefault(address, template)
            self.bodies.setdefault(address, body)
        headers = {"Content-Type": kind.content_type, "X-Edition": "beta" if trouble else "7"}
        return response_class(request.url, status=status, body=body, encoding="utf-8", headers=headers)

    def _in_trouble(self, request, trouble):
        if trouble == "time-outs":
            raise TimeoutError(request.url)
        status = Random(self._case.seed).choice(STATUSES.get(trouble, (200,)))
        body = notice(trouble, self._case.language) or f"<h1>{status}</h1>"
        headers = {"Content-Type": Pages.content_type}
        return HtmlResponse(request.url, status=status, body=body, encoding="utf-8", headers=headers)

    def _draw(self, *keys):
        return Random(f"{self._case.seed} {keys}").random()

    def _is_challenged(self, address):
        return self._asked[address] <= self._night.challenges and self._draw("challenge", address) < 0.5

    def _template(self, address):
        night = self._night
        if address in self._pinned:
            return self._pinned[address]
        match night.rollout:
            case "mid-crawl":
                is_new = len(self.templates) > self._draw("moment") * len(night.entries) / 2
            case "by page":
                is_new = self._draw(address) < 0.5
            case "by request":
                is_new = self._draw(address, self._asked[address]) < 0.5
            case _:
                is_new = True
        return night.template if is_new else night.earlier

    def _currency(self, request):
        if self._case.asking != "a currency argument":
            return self._night.currency
        cookie = (request.headers.get("Cookie") or b"").decode()
        return cookie.partition("money=")[2][:3] or self._case.nights[0].currency

    def _render(self, renderer, path):
        case, night = self._case, self._night
        pages = [
            night.entries[start : start + case.page_size] for start in range(0, len(night.entries), case.page_size)
        ]
        if night.has_empty_page or not pages:
            pages.insert(1, ())
        for number, entries in enumerate(pages, 1):
            if path == f"/list/{number}":
                return 200, renderer.listing(entries, f"/list/{number + 1}" if number < len(pages) else None)
        for entry in night.entries:
            if path == f"/entry/{entry.code}":
                return 200, renderer.missing() if entry.is_missing else renderer.detail(entry)
        for entry in night.departed:
            if path == f"/entry/{entry.code}" and case.departed_pages != "404":
                return 200, renderer.detail(entry) if case.departed_pages == "kept" else renderer.missing()
        return 404, renderer.missing()


class Handler:
    """The download handler that asks the crawler's site, whatever the host."""

    lazy = True

    def __init__(self, crawler):
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler):
        return cls(crawler)

    async def download_request(self, request):
        return self._crawler.simulated_site.answer(request)

    async def close(self):
        pass

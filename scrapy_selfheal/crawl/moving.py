"""Looks for a known page at another address. What it finds is only ever suggested."""

from __future__ import annotations

import re
from collections.abc import Iterable
from urllib.parse import urlsplit

from rapidfuzz.fuzz import token_set_ratio
from scrapy import Request

from ..evidence.known import Address, KnownPage
from ..healing.whereabouts import holds_the_values_of, telling_values
from ..queries.page import Document, absolute, is_element, text_of
from .refetch import Refetcher

_KNOWN_SOUGHT = 4
_LINKS_WEIGHED = 50_000
_LIKELY = 70  # of 100
_LOCATION = re.compile(r"<loc>\s*([^<\s]+)|^sitemap:\s*(\S+)", re.IGNORECASE | re.MULTILINE)


class Scout:
    def __init__(self, known: Iterable[KnownPage], like: Request, refetcher: Refetcher) -> None:
        self._known = sorted((page for page in known if page.address.method == "GET"), key=lambda page: not page.items)
        del self._known[_KNOWN_SOUGHT:]
        self._clues = [_clues(page) for page in self._known]
        self._like = like
        self._refetcher = refetcher
        self._hosts = {urlsplit(page.address.url).netloc for page in self._known}
        self._scores: dict[str, float] = {}
        self._visited: set[str] = set()

    async def find(self) -> str | None:
        """Tries the old addresses for redirects, then the likeliest of the sitemap's and the site's own links."""
        for page in self._known[:1]:
            self._scores |= {
                absolute(page.address.url, path): _LIKELY - 1 for path in ("/robots.txt", "/sitemap.xml", "/")
            }
        self._scores |= {page.address.url: 200 for page in self._known[:2]}
        while self._refetcher.left > 0 and (unvisited := [url for url in self._scores if url not in self._visited]):
            self._visited.add(url := max(unvisited, key=self._scores.__getitem__))
            document = (await self._refetcher.download(Address(url), self._like, exploring=True)).document
            if document is None:
                continue
            self._visited.add(here := document.page.url)
            self._hosts.add(urlsplit(here).netloc)
            for page in self._known:
                if place := holds_the_values_of(page, document):
                    return None if here == page.address.url else f"{page.address.url} is now {here}, with {place}"
            self._weigh_links(document)
        return None

    def _weigh_links(self, document: Document) -> None:
        links = [(a or b, "") for a, b in _LOCATION.findall(document.page.text)]
        if not links and is_element(document.root):
            links = [(a.get("href"), text_of(a)) for a in document.root.iterfind(".//a[@href]")]
        for href, caption in links[:_LINKS_WEIGHED]:
            url = absolute(document.base_url, href.replace("&amp;", "&")).partition("#")[0]
            if url.startswith(("http://", "https://")) and urlsplit(url).netloc in self._hosts:
                words = f"{_words(url)} {caption.lower()}"
                likeness = max(token_set_ratio(clue, words) for clues in self._clues for clue in clues)
                self._scores.setdefault(url, _LIKELY if "sitemap" in url else likeness)


def _clues(page: KnownPage) -> list[str]:
    names = [value.lower() for _, value in telling_values(page) if " " in value and len(value) < 120]
    return [_words(page.address.url), _words(page.address.url.rstrip("/").rpartition("/")[2]), *names[:1]]


def _words(url: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", url.partition("//")[2].partition("/")[2] or url)).lower()

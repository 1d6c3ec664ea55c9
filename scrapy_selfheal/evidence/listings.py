"""A listing's links keep their shape when its entries are new. This module finds the run of links that has it."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import mean

from ..queries.page import Document, Element, is_element, text_of
from ..queries.places import ASIDES, class_names
from ..queries.query import Query, rows_of
from ..queries.reader import filled
from ..values.links import page_key, shape_of_links
from ..values.text import fold, is_url
from .columns import sort_of
from .known_pages import KnownPage

Behind = Mapping[str, Document]  # rows' own pages, by the page key of the link that was followed
Run = dict[Document, dict[str, Element]]  # on each page, the first link to each address

FEW_LEFT = 1 / 3  # of the known values; with fewer still on the pages, the content counts as new
_OLD_PAGES = 3
_FOLLOWED = 2
_A_FILE = re.compile(r"\.(?!html?|php|aspx?|jsp)[a-z][a-z\d]{1,3}(?:$|[?#])")


def links_on(document: Document) -> list[tuple[str, Element]]:
    """Returns each link of the page, after the key of the page that it leads to."""
    if "links" not in document.cache:
        anchors = document.root.iter("a") if is_element(document.root) else ()
        document.cache["links"] = [(page_key(document.base_url, a.get("href")), a) for a in anchors if a.get("href")]
    links: list[tuple[str, Element]] = document.cache["links"]
    return links


@dataclass(frozen=True)
class Listing:
    """A listing is a query that gives a link for each entry, with the known pages on which it gave them."""

    query: Query
    known: Mapping[KnownPage, Document]  # each as it was
    behind: Behind

    @classmethod
    def find(cls, queries: Iterable[Query], known: Mapping[KnownPage, Document], behind: Behind) -> Iterator[Listing]:
        """Yields one for each query of rows that has a link of its own, and for each list of links."""
        seen = set()
        for query in queries:
            owner = query.chain if query.is_rows else rows_of(query.chain) or query.chain
            if owner not in seen and not rows_of(owner) and (listing := cls(query, known, behind))._is_one():
                seen.add(owner)
                yield listing

    def _is_one(self) -> bool:
        keys = [key for own in self.old_links.values() for key in own]
        is_distinct = len(set(keys)) * 2 > len(keys) and max(map(len, self.old_links.values()), default=0) > 1
        old = self.known[next(iter(self.old_links))] if is_distinct else None
        return old is not None and keys[0] in dict(links_on(old)) and self.shape is not None

    @cached_property
    def old_links(self) -> dict[KnownPage, dict[str, str]]:
        """These are the known links of each page, by their keys."""
        shown = slice(1 if self.query.first_only else None)
        links = {page: filled([cell[shown] for cell in page.values.get(self.query.chain, [])]) for page in self.known}
        return {
            page: {page_key(self.known[page].base_url, link): link for link in own}
            for page, own in links.items()
            if own and is_url(own[0])
        }

    @cached_property
    def shape(self) -> re.Pattern[str] | None:
        """This is the shape of the known links, or of the addresses that they now redirect to."""
        keys = [key for own in self.old_links.values() for key in own]
        now = [page_key(self.behind[key].page.url, "") for key in keys if key in self.behind]
        return shape_of_links(now if set(now).isdisjoint(keys) and now else keys)

    def has_new_links(self, pages: Collection[Document]) -> bool:
        """Returns whether most of the known links have left these pages."""
        now = {key for page in pages for key, _ in links_on(page)}
        asked = {page.page.url for page in pages}
        again = [own for page, own in self.old_links.items() if page.address.url in asked] or self.old_links.values()
        keys = [key for own in again for key in own]
        return sum(key in now for key in keys) < FEW_LEFT * len(keys)

    def run_on(self, pages: Collection[Document]) -> tuple[Run, bool]:
        """Returns the fullest run of like links with the shape, and whether it plainly stands for the old one."""
        run, is_alone = self._fullest_run(pages)
        if not run or not is_alone:
            return run, False
        usual = mean(map(len, self.old_links.values()))
        olds = {self.known[page]: set(own) for page, own in list(self.old_links.items())[:_OLD_PAGES]}
        then, _ = Listing(self.query, self.known, {})._fullest_run(olds)  # did the old query take all of such a run?
        took_all = {page: set(links) for page, links in then.items()} == olds
        return run, took_all and usual / 2 <= max(map(len, run.values())) <= usual * 3

    def _fullest_run(self, pages: Collection[Document]) -> tuple[Run, bool]:
        runs = defaultdict[object, Run](dict)
        for page in pages:
            for key, link in links_on(page):
                tags = tuple(outer.tag for outer in link.iterancestors())
                if self.shape and self.shape.fullmatch(key) and ASIDES.isdisjoint(tags):
                    runs[tags, sort_of(link)].setdefault(page, {}).setdefault(key, link)
        # What every page links to is the site's frame, such as its latest or most read entries.
        targets = {
            sort: Counter(key for links in run.values() for key in links)
            for sort, run in runs.items()
            if len(run) < 2 or len({frozenset(links) for links in run.values()}) > 1
        }
        if not targets:
            return {}, False
        fullest = max(targets, key=lambda sort: len(targets[sort]))
        others = {key for keys in targets.values() for key in keys} - targets[fullest].keys()
        return runs[fullest], not others

    def leads_to_entries(self, run: Run) -> bool:
        """Returns whether a few of its links were followed, and led to pages of the sort that known rows have."""
        new = [self.behind[key] for links in run.values() for key in links if key in self.behind]
        old = [self.behind[key] for own in self.old_links.values() for key in own if key in self.behind]
        model = class_names((old or new or [*run])[0])
        return sum(len(class_names(page) & model) * 2 >= len(class_names(page) | model) for page in new) >= _FOLLOWED

    def may_be_followed(self, is_followed: bool, fellows: Sequence[Query]) -> bool:
        """Returns whether its links are rows' own pages: the spider follows them, or they bear a text of the row's."""
        page, links = next(iter(self.old_links.items()))
        if any(map(_A_FILE.search, (key.split("/", 3)[-1] for key in links))):
            return False
        first = next(iter(links))
        cells = (cell for query in fellows for cell in page.values.get(query.chain, [])[:1])
        texts = [fold(value) for cell in cells for value in cell[:1] if fold(value) and not is_url(value)]
        captions = [
            fold(f"{text_of(a)} {a.get('aria-label', '')}") for key, a in links_on(self.known[page]) if key == first
        ]
        second = {fold(value) for query in fellows for cell in page.values.get(query.chain, [])[1:2] for value in cell}
        return is_followed or any(text in caption for text in texts if text not in second for caption in captions)

    def link_in(self, row: Element, document: Document) -> str:
        """Returns the key of the first link in the row that has the shape."""
        keys = (page_key(document.base_url, a.get("href", "")) for a in row.iter("a"))
        own = {key for links in self.old_links.values() for key in links}
        return next((key for key in keys if key in own or (self.shape and self.shape.fullmatch(key))), "")

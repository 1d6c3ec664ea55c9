"""This module says which secrets to take out of pages, so that what the spider extracts from them stays whole."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Any

from ...evidence.known_pages import Address, KnownPage
from ...queries.page import Page
from ..snapshot import Snapshot
from .addresses import keys_in, shared_keys
from .hiding import Secrets, texts_in
from .looks import tokens_in


def removable_from(text: str, sent: Secrets, extracted: Any) -> Secrets:
    """Returns what to take out of a known page: its tokens and what was sent, but nothing that was extracted.

    A heal looks for the known values on the page as it is served, where it would find no masked one.
    """
    secrets = sent | (value for _, value in tokens_in(text))
    return secrets and secrets - secrets.found_in("\n".join(texts_in(extracted)))


class PageCleaner:
    """A page cleaner takes secrets out of pages whose items are still to be made. Known pages show what those hold."""

    def __init__(self, known: Iterable[KnownPage]) -> None:
        pages = [page for page in known if page.items]
        self.fields = {name for page in pages for item in page.items for name in item}
        self._delivered = "\n".join(texts_in([page.items for page in pages]))
        tokens = [token for page in pages for token in tokens_in(page.page.text)]
        delivered = set(Secrets(value for _, value in tokens).found_in(self._delivered))
        self._names_of_data = {name for name, value in tokens if value in delivered}

    def removable_from(self, text: str, sent: Secrets) -> Secrets:
        secrets = sent | (value for name, value in tokens_in(text) if name not in self._names_of_data)
        return secrets - secrets.found_in(self._delivered)


def secrets_in_evidence(
    known: Collection[KnownPage],
    pages: Iterable[Page] = (),
    requests: Collection[Collection[Address]] = (),
    sent: Iterable[str] = (),
) -> Secrets:
    """Returns what to hide wherever this evidence is shown. Each group of `requests` is of one callback and site.

    An item's own value is no secret, nor is what other pages have under the name that it had.
    """
    groups = [[page.address for page in known if not page.fixture], *requests]
    keys = shared_keys(groups) | {key for group in groups for address in group for key in keys_in(address)}
    delivered = set(texts_in([page.items for page in known]))
    tokens = [token for page in pages for token in tokens_in(page.text)]
    names_of_data = {name for name, value in tokens if value in delivered}
    return Secrets([*sent, *keys, *(value for name, value in tokens if name not in names_of_data)]) - delivered


def secrets_in_snapshot(snapshot: Snapshot, sent: Iterable[str] = ()) -> Secrets:
    """Returns what to hide wherever a snapshot's pages or values are shown."""
    old = [pair.known.page for pair in snapshot.pairs]
    known = [*{*snapshot.known, *(pair.known for pair in snapshot.pairs)}]
    latest = [Address(page.url) for page in snapshot.pages[len(old) :]]
    return secrets_in_evidence(known, [*old, *snapshot.pages], [latest], sent)

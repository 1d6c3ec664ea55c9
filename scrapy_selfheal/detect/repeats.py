"""This module notices the requests that a spider sends again for new content, which nobody else may repeat."""

from __future__ import annotations

from ..evidence.known_pages import Address
from ..queries.query import Chain
from ..queries.reader import Values, filled
from .profile import Profile

_MOST_REPEATS = 200  # requests whose content is remembered, in case the spider sends them again


class Repeats:
    """The repeats of a callback are its latest requests that no duplicate filter stops, each with its content."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._contents: dict[Address, dict[Chain, int]] = {}

    def note_content(self, address: Address, values: Values) -> None:
        """Notes a page that the spider may ask for again. If it then has other content, the request is a cursor."""
        content, known = _digests(values), self._profile.known.of_this_crawl(address)
        earlier = self._contents.get(address) or _digests(known.values if known else {})
        compared = [chain for chain in content.keys() & earlier.keys() if not self._profile.makes_requests(chain)]
        changed = sum(content[chain] != earlier[chain] for chain in compared or content.keys() & earlier.keys())
        if changed and changed * 2 >= len(compared):  # and not only a clock or a count of views
            self._profile.note_a_cursor(address)
        self._contents[address] = content
        if len(self._contents) > _MOST_REPEATS:
            del self._contents[next(iter(self._contents))]


def _digests(values: Values) -> dict[Chain, int]:
    return {chain: hash(tuple(own)) for chain, cells in values.items() if (own := filled(cells))}

"""This module says which of the known values came from their pages, as against the code, the clock or the request."""

from __future__ import annotations

from collections import defaultdict

from ...queries.reader import filled
from .evidence import Target
from .groups import Group
from .words import is_telling, leaves, shared_words, words_of

_MOST = 0.8  # of a field's known values


def fields_from_the_page(group: Group, with_constants: bool = False) -> list[str]:
    """Returns the names, such as "links.href", of the values that were read from pages.

    A value that never varies may be the spider's own, and on the page by chance. It counts if a query gave just that
    value, or `with_constants`.
    """
    by_name = defaultdict[str, list[tuple[str, Target]]](list)
    for item, target in group.known:
        for name, text in leaves(item):
            if name.partition(".")[0] not in group.ignored and text != target.page.address.url:
                by_name[name].append((text, target))
    targets = {target for _, target in group.known}
    results = {target: [filled(cells) for cells in target.page.values.values()] for target in targets}
    pools = {target: _words_read(target, results[target]) for target in targets}
    names = []
    for name, values in by_name.items():
        shared, varies = shared_words(text for text, _ in values), len({text for text, _ in values}) > 1
        if all([text] in results[target] for text, target in values):
            names.append(name)
        elif varies or (with_constants and (len(values) == 1 or all(t.page.is_supplied for _, t in values))):
            read = [is_telling(text) and _is_among(words_of(text) - shared, pools[t]) for text, t in values]
            names += [name] * (sum(read) >= len(read) * _MOST)
    return names


def reads_its_pages(group: Group) -> bool:
    """Returns whether the known items had anything from their pages."""
    item, target = group.known[0]
    pool = _words_read(target, [filled(cells) for cells in target.page.values.values()])
    read = [text for _, text in leaves(item) if is_telling(text) and _is_among(words_of(text), pool)]
    return len(read) > (not target.page.values) or bool(fields_from_the_page(group))


def _words_read(target: Target, results: list[list[str]]) -> set[str] | None:
    """Returns the words that the callback took from the page or was handed, or None if nobody saw that page."""
    if target.page.is_supplied:
        return None
    context = [text for key in ("cb_kwargs", "meta") for _, text in leaves(target.page.context.get(key))]
    read = words_of(" ".join(text for texts in results for text in texts)) if results else target.wording.words
    return read | words_of(" ".join(context))


def _is_among(words: set[str], pool: set[str] | None) -> bool:
    """Half will do, since a date or an address is put together from several places."""
    return pool is None or (bool(words) and sum(map(len, words & pool)) * 2 >= sum(map(len, words)))

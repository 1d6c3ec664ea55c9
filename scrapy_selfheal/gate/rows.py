"""Judges a recipe for the rows of a listing."""

from __future__ import annotations

from collections import Counter
from itertools import chain, islice

from ..evidence.agreement import bits
from ..evidence.rows import match_rows, share_left_out
from ..evidence.task import Example, Proposal, Task
from ..queries.nodes import values_of
from ..queries.query import Read
from .verdicts import Proof, Rejected

_ENOUGH_BITS = 30
_ROWS_WEIGHED = 20


def judge_rows(task: Task, proposal: Proposal) -> Proof:
    recipe = proposal.recipe
    if recipe.read != "node" or recipe.transforms:
        raise Rejected("rows are elements, so the recipe must read `node`")
    matched: list[str] = []
    left_out: list[float] = []
    kept = total = strangers = 0
    for example in task.examples:
        if example.current:
            continue
        rows = recipe.extract(example.select(recipe), example.document)
        if rows and not example.rows:
            raise Rejected("it finds rows on a known page that has none", 1)
        key = (task.query.chain, id(example.scope), *map(id, rows))  # many recipes find the very same rows
        if key not in example.document.cache:
            example.document.cache[key] = match_rows(example.rows, rows, example.document)
        matches = example.document.cache[key]
        _check_rows(task, example, rows, matches)
        pairs = islice(matches.items(), _ROWS_WEIGHED)
        left_out += [share_left_out(example.rows[old], rows[new], example.document) for old, new in pairs]
        matched += [value for position in matches for value in example.rows[position]]
        kept, total = kept + len(matches), total + len(example.rows)
        strangers += 0 if example.some_rows else max(0, len(rows) - len(example.rows))
    if bits(matched[:100]) < _ENOUGH_BITS:
        raise Rejected("too few known rows are among its rows", 3 * bool(kept))
    if any(not spot.current and recipe.run(spot.scope, spot.document) for spot in task.healthy):
        raise Rejected("it changes a page that was healthy", 4)
    counts = [len(recipe.run(spot.scope, spot.document)) for spot in task.held if not spot.current]
    penalty = 10 * (total - kept + strangers) / total + 3 * counts.count(0) / max(1, len(counts))
    penalty += 5 * sum(left_out) / len(left_out)  # a part of a row may hold all that tells it apart
    penalty += 1 / len(rows) if any(example.some_rows for example in task.examples) and rows else 0
    held = [[f"{count} rows"] * bool(count) for count in counts]
    return Proof(proposal, penalty, f"{kept} of {total} known rows found", held)


def _check_rows(task: Task, example: Example, rows: list[object], matches: dict[int, int]) -> None:
    known = example.rows
    counts = Counter(chain(*known))
    if len(set(matches.values())) < len(matches):
        raise Rejected("one of its rows holds several known rows", 1)
    for position in [position for position in range(len(known)) if position not in matches][:20]:
        own = [value for value in known[position] if counts[value] == known[position].count(value)]
        if own and all(example.shows(value) for value in own):
            raise Rejected("it misses a known row that is still on the page", 1)
    if matches and not example.some_rows and not len(known) / 2 <= len(rows) <= len(known) * 1.5:
        raise Rejected("it finds far more or fewer rows than there were", 1)
    if Read.INDEXED in task.query.reads and any(old != new for old, new in matches.items()):
        raise Rejected("the spider picks rows by position, and the positions differ", 1)
    for old, new in matches.items() if task.links else ():
        if values_of([rows[new]], links=True)[:1] != [example.known[old]] or getattr(rows[new], "tag", "") != "a":
            raise Rejected("the spider follows each row as a link, and the links differ", 1)

"""Judges a recipe for the rows of a listing."""

from __future__ import annotations

from ..evidence.agreement import bits
from ..evidence.rows import match_rows
from ..evidence.task import Example, Proposal, Task
from ..queries.nodes import values_of
from ..queries.query import Read
from .verdicts import Proof, Rejected

_ENOUGH_BITS = 30


def judge_rows(task: Task, proposal: Proposal) -> Proof:
    recipe = proposal.recipe
    if recipe.read != "node" or recipe.transforms:
        raise Rejected("rows are elements, so the recipe must read `node`")
    matched: list[str] = []
    kept = total = strangers = 0
    for example in task.examples:
        if example.current:
            continue
        rows = recipe.run(example.scope, example.document)
        if rows and not example.rows:
            raise Rejected("it finds rows on a known page that has none", 1)
        matches = _check_rows(task, example, rows)
        matched += [value for position in matches for value in example.rows[position]]
        kept, total = kept + len(matches), total + len(example.rows)
        strangers += max(0, len(rows) - len(example.rows))
    if bits(matched) < _ENOUGH_BITS:
        raise Rejected("too few known rows are among its rows", 3 * bool(kept))
    if any(not spot.current and recipe.run(spot.scope, spot.document) for spot in task.healthy):
        raise Rejected("it changes a page that was healthy", 4)
    counts = [len(recipe.run(spot.scope, spot.document)) for spot in task.held if not spot.current]
    penalty = 10 * (total - kept + strangers) / total + 3 * counts.count(0) / max(1, len(counts))
    held = [[f"{count} rows"] * bool(count) for count in counts]
    return Proof(proposal, penalty, f"{kept} of {total} known rows found", held)


def _check_rows(task: Task, example: Example, rows: list[object]) -> dict[int, int]:
    known = example.rows
    matches = match_rows(known, rows, example.document)
    if len(set(matches.values())) < len(matches):
        raise Rejected("one of its rows holds several known rows", 1)
    for position in [position for position in range(len(known)) if position not in matches][:20]:
        others = {value for at, row in enumerate(known) if at != position for value in row}
        own = [value for value in known[position] if value not in others]
        if own and all(example.shows(value) for value in own):
            raise Rejected("it misses a known row that is still on the page", 1)
    if matches and not len(known) / 2 <= len(rows) <= len(known) * 1.5:
        raise Rejected("it finds far more or fewer rows than there were", 1)
    if Read.INDEXED in task.query.reads and any(old != new for old, new in matches.items()):
        raise Rejected("the spider picks rows by position, and the positions differ", 1)
    for old, new in matches.items() if task.links else ():
        if values_of([rows[new]], links=True)[:1] != [example.known[old]] or getattr(rows[new], "tag", "") != "a":
            raise Rejected("the spider follows each row as a link, and the links differ", 1)
    return matches

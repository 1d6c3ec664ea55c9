"""This module restates a task in the values that the spider's pattern cuts out, where the text around them is gone."""

from __future__ import annotations

from dataclasses import replace

from ..evidence.baseline import Baseline
from ..evidence.index import Leaf
from ..evidence.task import Example, PageOrRow, Task
from ..queries.patterns import cut, frames
from ..search.sightings import sight

_SAMPLE = 4


def as_the_pattern_cuts(task: Task) -> Task:
    """Returns the task itself where it can be answered as it is. A price keeps its currency, which proof needs."""
    query = task.query
    if not query.pattern or query.chain[-1].is_json or task.baseline.is_money:
        return task
    if task.examples and all(_stands_whole(task, example) for example in task.broken[:_SAMPLE]):
        return task
    befores = [spot for spot in task.earlier if spot.current][:_SAMPLE]
    values = [value for before in befores for value in cut(query, before.nodes)]
    around = (frame for before in befores[:1] for frame in frames(query, before.nodes))
    fitting = (frame for frame in around if all(cut(query, [value.join(frame)]) == [value] for value in values))
    if not values or (frame := next(fitting, None)) is None:
        return task
    examples = [_cut_example(task, example) for example in task.examples if example.before]
    earlier = [_cut_spot(task, spot) for spot in task.earlier]
    baseline = Baseline()
    for spot in earlier:
        if spot.current:
            baseline.learn([spot.current])
    return replace(
        task,
        query=replace(query, elements=False, uses=["first" if query.first_only else "list"], patterns=[]),
        baseline=replace(baseline, pages=task.baseline.pages, hits=task.baseline.hits),
        examples=examples,
        held=[_cut_spot(task, spot) for spot in task.held],
        healthy=[_cut_spot(task, spot) for spot in task.healthy],
        find_earlier=lambda: earlier,
        frame=frame,
    )


def _stands_whole(task: Task, example: Example) -> bool:
    """Returns whether the page still has the text that the pattern was run on."""
    sightings = sight(example.known[0], example, verbatim=False)
    if not task.query.elements or example.before is None:
        return bool(sightings)
    wanted = cut(task.query, example.before.nodes)[:1]
    return any(not isinstance(s.place, Leaf) and cut(task.query, [s.place])[:1] == wanted for s in sightings)


def _cut_spot(task: Task, spot: PageOrRow) -> PageOrRow:
    return replace(spot, current=cut(task.query, spot.nodes))


def _cut_example(task: Task, example: Example) -> Example:
    assert example.before
    before = _cut_spot(task, example.before)
    current = cut(task.query, example.nodes)
    return replace(example, current=current, known=before.current, blanks=False, find_before=lambda: before)

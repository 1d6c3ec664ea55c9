"""A query that has never matched has no known value. Where a site only renamed things, it is carried over unproved."""

from __future__ import annotations

from dataclasses import replace

from ..evidence.renames import MANY_RENAMES, align, names_on
from ..evidence.task import Task
from ..queries.editing import edited, names_asked_for
from ..queries.page import is_element
from ..queries.repair import Repair

CARRIED_OVER = "it has yet to match, and each of its names was on the known pages and has its place on the new ones"


def carried_over(task: Task) -> Repair | None:
    """Returns the old query with new names, if every name is accounted for and known blanks stay blank."""
    examples = [example for example in task.examples if example.before and is_element(example.scope)]
    if not examples or task.has_a_repair or any(example.known or example.current for example in task.examples):
        return None
    old, new = (
        [*dict.fromkeys(pages)]
        for pages in zip(*((e.before.document, e.document) for e in examples if e.before), strict=True)
    )
    alignment = align(old, new)
    if (
        not alignment.is_sure
        or len(alignment.names) < MANY_RENAMES
        or not (recipe := edited(task.query, alignment.names))
    ):
        return None
    then, now = ({name for page in pages for e in page.root.iter("*") for name in names_on(e)} for pages in (old, new))
    recipe = replace(recipe, struck=True)  # it leaves out nothing that the old query would have given
    if not names_asked_for(task.query) <= alignment.names.keys() | (then & now):
        return None
    return (
        None
        if any(example.select(recipe) for example in examples)
        else Repair(task.query.chain, recipe, links=task.links)
    )

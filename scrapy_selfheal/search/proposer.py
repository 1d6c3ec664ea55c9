"""The search proposes every recipe that the sightings of known values suggest, the soundest first."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import chain, islice

from ..evidence.index import Leaf
from ..evidence.task import Example, Proposal, Task
from ..queries.embedded import LINKED_DATA
from ..queries.former import is_struck
from ..queries.page import Element, text_of
from ..queries.places import ASIDES, ancestors_within
from ..queries.recipe import Recipe
from ..queries.transforms import DATES, Transform
from ..values.compare import LONG
from ..values.text import fold
from .paths import paths_for
from .renaming import edited_queries, renamed_selectors
from .rows import propose_rows
from .selectors import Selector, selectors_for
from .sightings import Sighting, sight
from .spellings import separators

_EXAMPLES = 2  # with sightings; more would only repeat the same recipes
_EXAMPLES_TRIED = 8
_SIGHTINGS = 14
_LIST_SAMPLES = 8
_SAME_PLACE = 3.0
_INCIDENTAL_ATTRIBUTES = frozenset({"@alt", "@title", "@aria-label", "@id", "@name", "@placeholder"})
_TRANSFORM_COSTS = {
    "plain": 0,
    "absolute": 0.2,
    "relative": 0.2,
    "no-fragment": 0.2,
    "date-within": 1.5,
    "between": 1.5,
    "number": 1,
    "wrap": 0.5,
    "join": -0.5,
}


def propose(task: Task) -> list[Proposal]:
    cheapest: dict[Recipe, Proposal] = {}
    fruitful = 0
    for example in task.broken[:_EXAMPLES_TRIED]:
        proposals = list(propose_rows(task, example) if task.query.is_rows else _propose_values(task, example))
        for proposal in (*proposals, *edited_queries(task, example)):
            if proposal.recipe not in cheapest or proposal.cost < cheapest[proposal.recipe].cost:
                cheapest[proposal.recipe] = proposal
        fruitful += bool(proposals)
        if fruitful == _EXAMPLES:
            break
    return sorted(cheapest.values(), key=lambda proposal: proposal.cost)


def _propose_values(task: Task, example: Example) -> Iterator[Proposal]:
    many = not task.single
    sightings = _list_sightings(task, example) if many else _sight(example.known[0], task, example)
    likeness = cache(task.past.likeness)
    costs = {sighting: _sighting_cost(sighting, task, example, many, likeness) for sighting in sightings}
    for sighting in sorted(costs, key=costs.__getitem__)[: _SIGHTINGS * (2 if many else 1)]:
        place, extra = sighting.place, costs[sighting]
        if isinstance(place, Leaf):
            selectors: Iterable[Selector] = paths_for(place.source, place.path, task.hints, many)
            source = place.source
        else:
            selectors = chain(renamed_selectors(place, task), selectors_for(place, example.scope, task, many))
            source = ""
        part = _part_of_the_page(sighting, example, many)
        read = "node" if task.query.elements or _is_a_json_value(sighting, task) else sighting.read
        transforms = sighting.transforms
        if source == LINKED_DATA and not transforms and read != "node" and task.baseline.kind is None:
            transforms = (("plain",),)  # another page's text may have entities, though this one's has none
        for_first = _cost_of_first(task, source)
        for language, text, cost in selectors:
            parts = (language, text, read, source, transforms)
            yield Proposal(Recipe(*parts, False, task.reads_struck_text), cost + extra, part)
            if not many:
                yield Proposal(Recipe(*parts, True, task.reads_struck_text), cost + extra + for_first, part)


def _part_of_the_page(sighting: Sighting, example: Example, many: bool) -> str:
    place = sighting.place
    if isinstance(place, Leaf):
        keys = [key for key in place.path if isinstance(key, str)]  # two keys of an API are two fields
        return f"json {place.source} {keys[:1] if place.source == LINKED_DATA else [] if place.source else keys}"
    if place.tag in ("meta", "title"):
        return "metadata"
    if many:
        return "markup"
    text = text_of(place)
    for outer in ancestors_within(place, example.scope):  # one name for all that wrap the same text
        if not text or len(outer) > 3 or text_of(outer) != text:
            break
        place = outer
    return " ".join(
        f"{e.tag}.{e.get('class', '')}" for e in islice((place, *ancestors_within(place, example.scope)), 3)
    )


def _cost_of_first(task: Task, source: str) -> float:
    return 0.3 if task.baseline.most > 1 else 1 if source else 2.5


def _is_a_json_value(sighting: Sighting, task: Task) -> bool:
    """A jmespath query gives numbers as numbers, and so must its repair."""
    return isinstance(sighting.place, Leaf) and task.query.chain[-1].is_json and not sighting.transforms


def _sight(value: str, task: Task, example: Example) -> list[Sighting]:
    sightings = sight(value, example, verbatim=task.query.use != "processed")
    if mark := task.baseline.thousands:  # which no known value may be large enough to show
        sightings = [replace(s, transforms=tuple(_grouped(t, mark) for t in s.transforms)) for s in sightings]
    if any(step[0] in DATES for s in sightings for step in s.transforms) and (forms := task.date_forms):
        sightings = [s for s in sightings if all(step[-1] in forms for step in s.transforms if step[0] in DATES)]
    if task.query.elements:
        wanted = ("@href",) if task.links else ("text", "@src", "@content", "@value", "@href")
        sightings = [s for s in sightings if not isinstance(s.place, Leaf) and s.read in wanted and not s.transforms]
    return [s for s in sightings if isinstance(s.place, Leaf) or task.reads_struck_text or not is_struck(s.place)]


def _grouped(transform: Transform, mark: str) -> Transform:
    return (*transform[:-1], transform[-1].replace("1234", f"1{mark}234")) if transform[0] == "number" else transform


def _list_sightings(task: Task, example: Example) -> list[Sighting]:
    """A few sightings from each run of like places that holds much of the list."""
    known = example.known
    samples = list(dict.fromkeys(known[:: max(1, len(known) // _LIST_SAMPLES)] + known[-1:]))
    runs: dict[object, dict[str, Sighting]] = defaultdict(dict)
    for value in samples:
        for sighting in _sight(value, task, example):
            runs[_run_of(sighting, example)].setdefault(value, sighting)
    fullest = max(map(len, runs.values()), default=0)
    sightings = [
        one
        for run in runs.values()
        if len(run) * 2 >= fullest
        for sighting in _ends(list(run.values()))
        if task.query.use != "joined" or isinstance(sighting.place, Leaf) or sighting.read in ("text", "text-nodes")
        for one in (_as_pieces(sighting) if task.query.use == "joined" else [sighting])
    ]
    if task.query.use == "list" and len(opening := fold(known[0])) > LONG * 4:  # it may now be several paragraphs
        index, start = example.index, opening[:LONG]
        sightings += [Sighting(leaf, "text", (), 1) for leaf in index.leaves(start, len(opening))[:3]]
        sightings += [Sighting(element, "text", (), 1) for element in index.elements(start, len(opening) // 2)[:3]]
    if len(known) > 1 and not task.query.elements:
        sightings += _whole_list_sightings(task, example)
    return sightings


def _as_pieces(sighting: Sighting) -> list[Sighting]:
    reads = [sighting.read] if isinstance(sighting.place, Leaf) else ["text-nodes", "own-nodes"]
    return [replace(sighting, read=read) for read in reads]


def _ends(sightings: list[Sighting]) -> Iterable[Sighting]:
    return dict.fromkeys([sightings[0], sightings[-1]])


def _run_of(sighting: Sighting, example: Example) -> object:
    place = sighting.place
    if isinstance(place, Leaf):
        where: object = (place.source, [key for key in place.path if isinstance(key, str)])
    else:
        outer = list(ancestors_within(place, example.scope))
        where = (place.tag, place.get("class", "").split()[:1], len(outer), [element.tag for element in outer[:2]])
    return str(where), sighting.read, sighting.transforms


def _whole_list_sightings(task: Task, example: Example) -> Iterator[Sighting]:
    """Places that hold all of the list: as an element's text nodes, or in one string."""
    known, index = example.known, example.index
    first, size = fold(known[0]), sum(map(len, known))
    for element in index.elements(first, size + 20):
        text = "".join(element.itertext())
        if len(fold(text)) >= len(fold("".join(known))) * 0.8:
            yield Sighting(element, "text-nodes", (), 0.95)
            for separator in separators(text, *known[:2]):
                yield Sighting(element, "text", (("split", separator),), 1)
    for element, name in index.attributes(first, size + 20):
        for separator in separators(element.get(name), *known[:2]):
            yield Sighting(element, f"@{name}", (("split", separator),), 1)
    for leaf in index.leaves(first, size + 20):
        for separator in separators(leaf.text, *known[:2]):
            yield Sighting(leaf, "text", (("split", separator), ("plain",)), 1)
        if task.query.use == "joined":
            yield Sighting(leaf, "text", (("plain",),), 0.95)


def _sighting_cost(
    sighting: Sighting, task: Task, example: Example, of_a_list: bool, likeness: Callable[[Element], float]
) -> float:
    cost = sum(_TRANSFORM_COSTS.get(name, 1) for name, *_ in sighting.transforms)
    cost += sum(name == "number" and arguments[-1].endswith("#") for name, *arguments in sighting.transforms)
    cost += 2 * sum(name == "between" and any(map(str.isalnum, ends[1][:2])) for name, *ends in sighting.transforms)
    cost += 0 if of_a_list else (1 - sighting.agreement) * 5  # the gate weighs a list's agreement as a whole
    place = sighting.place
    if isinstance(place, Leaf):
        return cost
    if sighting.read in _INCIDENTAL_ATTRIBUTES or sighting.read.startswith("@data-"):
        cost += 0.5 if task.baseline.kind == "url" else 2
    elif sighting.read in ("own-text", "text-nodes"):
        cost += 0.5
    elif sighting.read == "own-nodes":
        cost += 0.7 if task.query.takes_inner_text else 0.4
    if any(outer.tag in ASIDES for outer in (place, *ancestors_within(place, example.scope))) and not task.links:
        cost += 2
    if sighting.agreement < 1 and place.get("property") == "og:image":
        cost -= 0.5  # the known size is gone, and of the others this is the one that the site puts forward
    was_metadata = task.past.element is not None and task.past.element.tag == "meta"
    if place.tag in ("meta", "title") and not was_metadata and task.baseline.kind != "url":
        cost += 1.5  # written for search engines, and often worded differently
    return cost - _SAME_PLACE * likeness(place) ** 2

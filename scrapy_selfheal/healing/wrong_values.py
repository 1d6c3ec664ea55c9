"""This module tells when the known pages prove that a query which still gives values no longer gives its field."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import median

from ..detect.diagnosis import is_rescaled
from ..detect.in_place import Misreading, is_swapped
from ..evidence.index import leaves_of
from ..evidence.task import Example, Task
from ..gate.repairs import wrong_places
from ..queries.query import Query
from ..queries.repair import currencies_by
from ..search.spellings import same_unit
from ..values.amounts import amount_of, unit_of
from ..values.text import MONEY, fold, kind_of, load_json, shape_of
from .examples import Compared

ENOUGH = 3  # known values; one or two may really have changed so
_LONGEST_CURRENCY = 20
_ANOTHER_SCALE = 50  # times; amounts that move a little every day hide the exact factor


def misreading_of(task: Task, broken: list[Compared]) -> Misreading | None:
    """Returns where the query goes wrong, if what it gives is not the field however it is used."""
    examples = [entry.example for entry in broken]
    if len(examples) > 1 and all(map(has_a_swapped_date, examples)):
        return Misreading(swaps_dates=True)
    if positions := _shifted_fields(task, broken):
        return Misreading(positions=positions, length=len(examples[0].known))
    is_wrong = (
        all(has_slipped_into_a_card(example) or has_left_its_value(example) for example in examples)
        or are_rescaled(broken)
        or (all(example.has_slipped for example in examples) and are_one_text(examples))
        or (len(examples) > 1 and all(map(_has_placeholders, examples)))
        or (len(broken) >= ENOUGH and all(map(_has_another_block_first, broken)))
        or (all(map(has_another_currency, examples)) and _drops_the_currency(task.query, broken))
    )
    is_in_its_place = all(map(_has_placeholders, examples)) or all(map(_has_another_block_first, broken))
    return Misreading(frozenset(() if is_in_its_place else wrong_places(task))) if is_wrong else None


def what_changed(task: Task, broken: list[Compared]) -> str:
    """Returns, in words, a change of all the known values that no change of content explains."""
    examples = [entry.example for entry in broken]
    if not all(example.current for example in examples):
        return ""
    first, count = examples[0], f"all {len(examples)} known values" if len(examples) > 1 else "the known value"
    instance = f"{first.known[0]!r} is now {first.current[0]!r}"
    if len(examples) > 1 and all(map(has_a_swapped_date, examples)):
        return f"the day and the month have changed places in {count}: {instance}"
    if are_one_text(examples):
        return f"{count} are now one text: {instance}"
    if len(examples) >= ENOUGH and all(fold("".join(e.current)) == fold("".join(e.known)) * 2 != "" for e in examples):
        return f"it now gives {count} twice, as when a page has a hidden copy: {first.current!r}"
    if positions := _shifted_fields(task, broken):
        return f"its list has new members, so {', '.join(positions)} is taken from another of them"
    if all(map(has_another_currency, examples)):
        return f"{count} were in {unit_of(first.known[0])} and are now in {unit_of(first.current[0])}"
    if all(map(has_another_currency_beside_it, examples)):
        return f"{count} now have {' '.join(currencies_by(first.places[0]))} beside them: {instance}"
    if are_rescaled(broken) or have_another_scale(examples):
        return f"{count} are on another scale: {instance}"
    return ""


def has_a_swapped_date(example: Example) -> bool:
    return bool(example.current) and is_swapped(example.known[0], example.current[0])


def has_left_its_value(example: Example) -> bool:
    lost = [value for value in example.known if value not in example.current][:5]
    return example.has_slipped and any(map(example.shows_in_its_role, lost))


def has_slipped_into_a_card(example: Example) -> bool:
    was_alone = len(example.known) == 1 == len(example.current) and example.known != example.current
    return was_alone and example.role.in_a_card and example.before is not None and not example.before.role.in_a_card


def are_one_text(examples: Sequence[Example]) -> bool:
    known, now = {example.known[0] for example in examples}, {tuple(example.current) for example in examples}
    text = examples[0].current[0] if examples[0].current else ""
    return len(known) >= ENOUGH and len(now) == 1 and bool(text) and text not in known and kind_of(text) != "number"


def are_rescaled(broken: list[Compared]) -> bool:
    rescaled = (e.example.current and is_rescaled(e.example.known[0], e.example.current[0]) for e in broken)
    return len(broken) >= ENOUGH and all(rescaled)


def have_another_scale(examples: Sequence[Example]) -> bool:
    pairs = [(example.known[0], example.current[0]) for example in examples if example.current]
    if len(pairs) < ENOUGH or any(kind_of(value) != "number" for pair in pairs for value in pair):
        return False
    amounts = [(abs(amount_of(was) or 0), abs(amount_of(now) or 0)) for was, now in pairs]
    ratios = [now / was for was, now in amounts if was and now]
    if len(ratios) < ENOUGH:
        return False
    # Another unit also shows in the number of decimals, and then a smaller leap will do.
    has_other_decimals = all(len(was.partition(".")[2]) != len(now.partition(".")[2]) for was, now in pairs)
    return max(median(ratios), 1 / median(ratios)) >= _ANOTHER_SCALE / (5 if has_other_decimals else 1)


def has_another_currency(example: Example) -> bool:
    was, now = (MONEY.findall(values[0]) if values else [] for values in (example.known, example.current))
    return bool(was and now) and not same_unit(was[0], now[0]) and kind_of(example.known[0]) == "number"


def has_another_currency_beside_it(example: Example) -> bool:
    """A currency that another query reads goes out with its amount, so it doesn't count."""
    if not (example.places and example.before and example.before.places) or kind_of(example.known[0]) != "number":
        return False
    was, now = currencies_by(example.before.places[0]), currencies_by(example.places[0])
    if not (len(was) == len(now) == 1) or same_unit(was[0], now[0]):
        return False
    return not any(now[0] in value for other in (example, *example.others) for value in other.current)


def _has_placeholders(example: Example) -> bool:
    then, now = ("placeholder" in map(shape_of, values) for values in (example.known, example.current))
    return now and not then and any(example.shows(value) for value in example.known if value not in example.current)


def _has_another_block_first(entry: Compared) -> bool:
    """A script of data is about one thing, so a second one that is put before it is about another."""
    known = entry.example.known[0]
    return known in entry.matches[1:] and isinstance(load_json(known), dict)


def _shifted_fields(task: Task, broken: list[Compared]) -> dict[str, int]:
    """Returns the fields that the spider takes by position from a list of one length, which has new members."""
    examples, length = [entry.example for entry in broken], len(broken[0].example.known)
    is_fixed = length > 1 and task.baseline.fewest == task.baseline.most == length and task.query.use != "list"
    if not is_fixed or len(broken) < ENOUGH or any(len(entry.pair.known.items) != 1 for entry in broken):
        return {}
    if not all(len(e.known) == length < len(e.current) and set(e.known) <= set(e.current) for e in examples):
        return {}
    items = [entry.pair.known.items[0] for entry in broken]
    return {
        name: at
        for name in items[0]
        for at in range(length)
        if all(str(item.get(name)) == example.known[at] for item, example in zip(items, examples, strict=True))
        and sum(example.known[at] != example.current[at] for example in examples) * 2 > len(examples)
        and not all(example.known[at] == example.current[at - length] for example in examples)  # read from the end
    }


def _drops_the_currency(query: Query, broken: list[Compared]) -> bool:
    """Returns whether the known items show that the new amounts would pass for the old currency's.

    Any text that every item has may be the currency, however the spider came by it, and so may a field with its sign.
    """
    items = [item for page in {entry.pair.known for entry in broken} for item in page.items]
    texts = [{(name, text) for name, text in leaves_of(item) if not text[:1].isdigit()} for item in items]
    constant = set.intersection(*texts) if texts else set()
    keeps_it = any(len(text) <= _LONGEST_CURRENCY for _, text in constant) or any(
        MONEY.search(text) for own in texts for path, text in own if path[0] in query.fields
    )
    return query.use == "processed" and len(items) > 1 and not keeps_it

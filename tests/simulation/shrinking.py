"""Makes a case smaller for as long as it shows the same breach."""

from dataclasses import replace

from .running import run_case


async def shrink(run, most_tries=120):
    """Returns the run of the smallest case found whose first breach is of the same kind, and in the same field."""
    night, wanted = run.breaches[0]
    run = await _if_alike(replace(run.case, nights=run.case.nights[: night + 1]), wanted) or run
    position, has_shrunk = 0, False
    for _ in range(most_tries):
        candidates = list(_smaller(run.case))
        if position >= len(candidates):
            if not has_shrunk or not candidates:
                break
            position, has_shrunk = 0, False
        if smaller := await _if_alike(candidates[position], wanted):
            run, has_shrunk = smaller, True
        else:
            position += 1
    return run


async def _if_alike(case, wanted):
    run = await run_case(case)
    return run if [(one.kind, one.field) for _, one in run.breaches[:1]] == [(wanted.kind, wanted.field)] else None


def _without(members, index):
    return members[:index] + members[index + 1 :]


def _smaller(case):
    nights = case.nights
    for index in range(len(nights) - 1):
        if index or nights[1].is_original:  # the spider has to have worked once
            yield replace(case, nights=_without(nights, index))
    if len(case.fields) > 1:
        for index in range(len(case.fields)):
            yield replace(case, fields=_without(case.fields, index))
    for number in sorted({entry.number for night in nights for entry in night.entries}):
        fewer = tuple(_without_entry(night, number) for night in nights)
        if all(night.entries for night in fewer):
            yield replace(case, nights=fewer)
    for extra in sorted(case.extras - {"time"}):  # the spider may read that one
        yield replace(case, extras=case.extras - {extra})
    for simpler in ({"rollout": "overnight"}, {"challenges": 0}, {"has_empty_page": False}):
        if (plainer := tuple(replace(night, **simpler) for night in nights)) != nights:
            yield replace(case, nights=plainer)
    for part in sorted({part for night in nights for part in night.template.renamed}):
        yield replace(case, nights=tuple(_with_original(night, part) for night in nights))


def _without_entry(night, number):
    entries, departed = (tuple(one for one in some if one.number != number) for some in (night.entries, night.departed))
    return replace(night, entries=entries, departed=departed)


def _with_original(night, part):
    return replace(night, template=night.template.without(part), earlier=night.earlier.without(part))

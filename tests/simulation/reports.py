"""Tells of a run: in one line, or as a whole case."""

from .promises import breaches_of
from .spiders import arguments_of, source_of
from .templates import ORIGINAL


def line_of(run):
    """Returns the first breach in one line."""
    case, (index, breach) = run.case, run.breaches[0]
    events = [
        f"{number}: {night.template_news} {night.rollout}" if night.template_news else f"{number}: challenge"
        for number, night in enumerate(case.nights[: index + 1], 1)
        if night.template_news or night.challenges
    ]
    return f"{case.seed} {case.label} [{'; '.join(events) or 'unchanged'}] night {index + 1}: {_told(breach)}"


def alarm_lines_of(run):
    """Returns a line for each night whose alarm is false, missing or misnamed."""
    lines = []
    for index, fault in run.alarm_faults:
        nights, outcome = run.case.nights[1 : index + 1], run.outcomes[index]
        events = [own.trouble or own.template_news or ", ".join(own.content_news) for own in nights]
        said = next((line.partition("\n")[0] for line in run.logs[index] if line.startswith("ERROR")), "")
        pairs = (pair for page, items in outcome.right.items() for pair in zip(outcome.got.get(page, ()), items))  # noqa: B905
        fields = sorted({name for got, right in pairs for name in right if got.get(name) != right[name]})
        lines.append(f"{run.case.seed} {run.case.label} {events} night {index + 1}: {fault} {fields or ''} {said}")
    return lines


def _told(breach):
    where = f" in {breach.field}" if breach.field else ""
    return f"{breach.kind}{where}: got {breach.got!r}, bare {breach.bare!r}, right {breach.right!r}"


def _template(template):
    differences = {name: value for name, value in vars(template).items() if value}
    shown = {name: sorted(value) if isinstance(value, frozenset) else value for name, value in differences.items()}
    return "the original" if template == ORIGINAL else str(shown)


def story_of(run):
    """Returns the spider, each night with the add-on's log, and the pages and items of the first breach."""
    case = run.case
    lines = [f"Seed {case.seed}: {case.label}, extras {sorted(case.extras)}", "", source_of(case)]
    for number, (night, outcome, log) in enumerate(zip(case.nights, run.outcomes, run.logs, strict=True), 1):
        lines.append(
            f"Night {number}: {len(night.entries)} entries in {night.currency} {arguments_of(case, night) or ''}"
        )
        lines.append(f"  content: {', '.join(night.content_news) or 'as before'}")
        beside = "" if night.rollout == "overnight" else f", {night.rollout} beside {_template(night.earlier)}"
        lines.append(f"  template: {_template(night.template)}{beside}")
        if night.trouble:
            lines.append(f"  trouble: {night.trouble} on {night.trouble_share:.0%} of the addresses")
        elif outcome.challenged:
            lines.append(f"  challenged {night.challenges} times each: {sorted(outcome.challenged)}")
        lines += [f"  log: {line}" for line in log]
        lines += [f"  BREACH {breach.address or ''} {_told(breach)}" for breach in breaches_of(outcome)[:5]]
    if run.breaches:
        lines += _evidence(run, *run.breaches[0])
    return "\n".join(lines)


def _evidence(run, index, breach):
    address = breach.address or next(reversed(run.pages[index]), None)
    shown = None
    for number, pages in enumerate(run.pages[: index + 1], 1):
        other = address if address in pages else next(reversed(pages), None)
        if other and pages[other] != shown:
            yield from ("", f"Night {number}, {' '.join(other)}:", shown := pages[other])
    outcome = run.outcomes[index]
    for name, feed in (("With the add-on", outcome.got), ("Without it", outcome.bare), ("Right", outcome.right)):
        yield from ("", f"{name}:", *(f"  {item}" for item in feed.get(address, [])))

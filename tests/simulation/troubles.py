"""What may go wrong on a night with no new markup: the site fails, the spider raises, or values change in place."""

from dataclasses import replace
from random import Random

# Each with the diagnoses that are true of it.
CAUSES = {
    "server errors": {"outage"},
    "time-outs": {"outage"},
    "maintenance": {"outage"},
    "refusals": {"blocked"},
    "wall": {"withheld"},
    "exception": {"error"},
}
# Each with the part of an entry that it changes.
IN_PLACE = {
    "day and month": "dates",
    "dates trade places": "dates",
    "slogan": "title",
    "neighbour": "amount",
    "hundredfold": "amount",
}
STATUSES = {"server errors": (500, 502, 503, 504), "refusals": (403, 429)}
_NOTICES = {
    "maintenance": "<h1>503</h1><p>{words}</p>",
    "wall": "<form action='/session'><p>{words}</p><input name='u'><input type='password' name='p'></form>",
}
_WORDS = {
    "maintenance": {"en": "Down for maintenance", "de": "Wartungsarbeiten", "pt": "Em manutenção"},
    "wall": {"en": "Please sign in", "de": "Bitte anmelden", "pt": "Inicie sessão"},
}


def notice(trouble, language):
    """Returns the page that stands in for every other one, or None if the trouble has none."""
    if trouble in _NOTICES:
        words = _WORDS[trouble].get(language, "…")
        return f"<html><head><title>{words}</title></head><body>{_NOTICES[trouble].format(words=words)}</body></html>"
    return None


def with_trouble(case):
    """Spoils the last night of half the cases whose template never changes."""
    random, last = Random(f"{case.seed} trouble"), case.nights[-1]
    if not all(night.is_original for night in case.nights) or last.challenges or random.random() < 0.5:
        return case
    parts = {field.part for field in case.fields}
    in_place = [change for change, part in IN_PLACE.items() if part in parts and case.shape != "api"]
    if in_place and random.random() < 0.5:
        change = random.choice(in_place)
        last = replace(last, template=replace(last.template, in_place=change), template_news=change)
    else:
        last = replace(last, trouble=random.choice(tuple(CAUSES)), trouble_share=random.choice((1, 1, 0.6)))
    return replace(case, nights=(*case.nights[:-1], last))

"""This module reads what the project says of its fields: Spidermon's schemas and coverage rules, and our settings."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

from scrapy.settings import BaseSettings
from scrapy.utils.conf import build_component_list

from ..evidence.expectations import Expectation, Expectations
from .settings import Options

_ERRORS = "spidermon/validation/fields/errors/"


def read_expectations(settings: BaseSettings, options: Options, item_types: Collection[str]) -> Expectations:
    """Returns the rules for a callback that makes items of the classes with these names."""
    found = dict(_of_spidermon(settings, item_types)) if settings.getbool("SPIDERMON_ENABLED") else {}
    for name, rule in options.fields.items():
        schema = {} if rule == "ignore" else dict(rule)
        found[name] = Expectation(schema, schema.pop("coverage", 0), ignored=rule == "ignore")
    return found


def _of_spidermon(settings: BaseSettings, item_types: Collection[str]) -> Expectations:
    """A field that two item types describe differently is left to what its pages show."""
    described: dict[str, list[Expectation]] = {}
    for schema in _schemas(settings, item_types) if _validates_raw_items(settings) else ():
        for name, own in schema.get("properties", {}).items():
            own = own if isinstance(own, dict) and "$ref" not in str(own) else {}
            described.setdefault(name, []).append(Expectation(own, float(name in schema.get("required", ()))))
    found = {name: first for name, (first, *others) in described.items() if all(other == first for other in others)}
    for path, coverage in settings.getdict("SPIDERMON_FIELD_COVERAGE_RULES").items():
        item_type, _, name = path.partition("/")
        if item_type in item_types and "/" not in name:
            found[name] = replace(found.get(name, Expectation()), coverage=float(coverage))
    return found


def _validates_raw_items(settings: BaseSettings) -> bool:
    """Returns False if a pipeline may change an item before the schemas see it."""
    names = map(str, build_component_list(settings.getwithbase("ITEM_PIPELINES")))
    return next((name for name in names if "scrapy_selfheal" not in name), "ItemValidation").count("ItemValidation") > 0


def _schemas(settings: BaseSettings, item_types: Collection[str]) -> Iterator[dict[str, Any]]:
    if not (named := settings.get("SPIDERMON_VALIDATION_SCHEMAS")):
        return
    from spidermon.contrib.validation.jsonschema.tools import get_schema_from

    if isinstance(named, Mapping):
        named = [own for kind, own in named.items() if _name_of(kind) in item_types]
    for entry in named:
        for source in entry if isinstance(entry, list | tuple) else [entry]:
            if isinstance(schema := get_schema_from(source) if isinstance(source, str) else source, dict):
                yield schema


def _name_of(item_class: type | str) -> str:
    return item_class.rpartition(".")[2] if isinstance(item_class, str) else item_class.__name__


def validation_errors(stats: Mapping[str, Any]) -> Counter[str]:
    """Returns the failures of each field, as Spidermon's validation pipeline has counted them."""
    errors: Counter[str] = Counter()
    for name, count in stats.items():
        if name.startswith(_ERRORS) and (field := name.removeprefix(_ERRORS).partition("/")[2]):
            errors[field.partition(".")[0]] += count
    return errors

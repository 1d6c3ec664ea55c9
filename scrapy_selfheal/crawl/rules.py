"""Reads what the project already says about its fields: Spidermon's schemas and coverage rules, and our settings."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from scrapy.settings import BaseSettings

from ..evidence.expectations import Expectation, Expectations
from .settings import Options

_ERRORS = "spidermon/validation/fields/errors/"


def read_expectations(settings: BaseSettings, options: Options) -> Expectations:
    """A field that two item types describe differently is left to what its pages show."""
    described: dict[str, list[Expectation]] = {}
    for schema in _schemas(settings):
        for name, own in schema.get("properties", {}).items():
            own = own if isinstance(own, dict) and "$ref" not in str(own) else {}
            described.setdefault(name, []).append(Expectation(own, float(name in schema.get("required", ()))))
    found = {name: first for name, (first, *others) in described.items() if all(other == first for other in others)}
    for path, coverage in settings.getdict("SPIDERMON_FIELD_COVERAGE_RULES").items():
        if path.count("/") == 1:
            name = path.partition("/")[2]
            found[name] = replace(found.get(name, Expectation()), coverage=float(coverage))
    for name, rule in options.fields.items():
        schema = {} if rule == "ignore" else dict(rule)
        found[name] = Expectation(schema, schema.pop("coverage", 0), ignored=rule == "ignore")
    return found


def _schemas(settings: BaseSettings) -> Iterator[dict[str, Any]]:
    named = settings.get("SPIDERMON_VALIDATION_SCHEMAS")
    if named:
        from spidermon.contrib.validation.jsonschema.tools import get_schema_from

        for entry in named.values() if isinstance(named, Mapping) else named:
            for source in entry if isinstance(entry, list | tuple) else [entry]:
                if isinstance(schema := get_schema_from(source) if isinstance(source, str) else source, dict):
                    yield schema


def validation_errors(stats: Mapping[str, Any]) -> Counter[str]:
    """By field, as Spidermon's validation pipeline has counted them."""
    errors: Counter[str] = Counter()
    for name, count in stats.items():
        if name.startswith(_ERRORS) and (field := name.removeprefix(_ERRORS).partition("/")[2]):
            errors[field.partition(".")[0]] += count
    return errors

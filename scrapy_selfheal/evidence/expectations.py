"""This module holds what the user says of a field, as against what healthy pages show."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..queries.query import Query
from ..values.text import is_url, load_json


@dataclass(frozen=True)
class Expectation:
    """An expectation is the user's rule for one field."""

    schema: Mapping[str, Any] = field(default_factory=dict)  # JSON Schema
    coverage: float = 0  # the least share of items that have the field
    ignored: bool = False

    @cached_property
    def _validator(self) -> Any:
        from jsonschema import Draft7Validator

        return Draft7Validator(self.schema)

    def allows(self, query: Query, values: list[str]) -> bool:
        """A value that the spider goes on to change can't be judged before its callback."""
        if not self.schema or not values or query.use not in ("first", "list") or is_url(values[0]):
            return True
        typed = [load_json(value) for value in values] if query.json_type == "number" else values
        return bool(self._validator.is_valid(typed if query.use == "list" else typed[0]))


Expectations = Mapping[str, Expectation]
_NONE = Expectation()


def expectation_of(query: Query, expectations: Expectations) -> Expectation:
    return next((expectations[name] for name in query.fields if name in expectations), _NONE)

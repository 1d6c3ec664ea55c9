"""This module holds the trouble that an incident is opened for when no page is held."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..healing.report import FieldReport
from ..queries.query import Chain


@dataclass
class RunProblem:
    """A run problem is trouble that shows in no one page."""

    fields: list[str] = field(default_factory=list)  # that new items lack
    queries: list[Chain] = field(default_factory=list)  # that have gone on finding nothing
    reports: list[FieldReport] = field(default_factory=list)
    urls: list[str] = field(default_factory=list)

    def add(self, other: RunProblem) -> None:
        self.fields += [name for name in other.fields if name not in self.fields]
        self.reports += other.reports
        self.urls += other.urls
        self.queries += other.queries

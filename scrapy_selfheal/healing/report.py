"""The record of an incident, which the log, the store, signals and notifications all share."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from ..queries.query import Chain, Query, spell
from .outcome import Attempt, Finding, Sample

_USER_INFO = re.compile(r"(?<=://)[^/@\s]+@")
_SECRET_PARAMETER = re.compile(
    r"([?&;][\w.\[\]%-]*(?:key|token|secret|passw|pwd|auth|sig|session|sid|credential|jwt)[\w.\[\]%-]*=)[^&;#\s]+",
    re.IGNORECASE,
)


def mask(text: str) -> str:
    """Hides the credentials that a URL may carry."""
    return _SECRET_PARAMETER.sub(r"\1***", _USER_INFO.sub("***@", text))


def where(query: Query, queries: Mapping[Chain, Query]) -> str:
    """The file and line of the last step that selects, not of one that only reads text."""
    chain = query.chain
    while len(chain) > 1 and chain[-1].only_reads and chain[:-1] in queries:
        chain = chain[:-1]
    origin = queries.get(chain, query).origin
    file = origin.file.removeprefix(f"{os.getcwd()}{os.sep}")  # noqa: PTH109
    return f"{file}:{origin.line}" if origin.line else file


@dataclass(frozen=True)
class FieldReport:
    name: str
    diagnosis: str
    evidence: str
    where: str = ""
    old: str = ""
    new: str | None = None
    attempts: list[Attempt] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)

    @classmethod
    def of(cls, finding: Finding, queries: Mapping[Chain, Query]) -> FieldReport:
        query = finding.query
        samples = [Sample(mask(s.url), [*map(mask, s.known)], [*map(mask, s.found)]) for s in finding.samples]
        new = str(finding.repair.recipe) if finding.repair else None
        place, old = where(query, queries), spell(query.chain)
        return cls(query.name, finding.diagnosis, finding.evidence, place, old, new, finding.attempts, samples)

    @property
    def title(self) -> str:
        return f"{self.name} ({self.where})" if self.where else self.name


@dataclass(frozen=True)
class Report:
    spider: str
    callback: str
    site: str
    time: float
    healed: list[FieldReport]
    escalated: list[FieldReport]
    urls: list[str]  # of the suspect pages
    pages_held: int = 0
    requests: int = 0
    paused_seconds: float = 0

    def __str__(self) -> str:
        lines = [f"Healed {f.title}: {f.old} is now {f.new}; {f.evidence}" for f in self.healed]
        lines += [f"Could not heal {f.title}, diagnosis {f.diagnosis}: {f.evidence}" for f in self.escalated]
        return "\n".join(lines)

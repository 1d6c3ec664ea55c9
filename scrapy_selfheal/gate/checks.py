"""A veto is a check of a recipe, with the rule of proof that it keeps and the reason that is given when it applies.

A reason names no value or address, since some examples are kept from the proposer.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, NamedTuple

from .candidate import Candidate

Check = Callable[[Candidate], bool]
Of = Literal["values", "rows", "both"]


class Veto(NamedTuple):
    """A veto that is final refuses a recipe, and any other leaves it a suggestion."""

    rule: int
    applies: Check
    reason: str
    of: Of
    is_final: bool


class Vetoes(list[Veto]):
    """This list holds vetoes in the order in which they were added."""

    def __init__(self, are_final: bool) -> None:
        self._are_final = are_final

    def add(self, rule: int, reason: str, of: Of = "both") -> Callable[[Check], Check]:
        def register(check: Check) -> Check:
            self.append(Veto(rule, check, reason, of, self._are_final))
            return check

        return register

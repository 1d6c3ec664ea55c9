"""This module prices the model's requests, and keeps them within what the settings allow."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property

from ..healing.journal import Journal

_SHORTEST_REPLY = 1024  # tokens; with less room, thinking leaves none for a tool call
_TYPICAL_USAGE = {"input_tokens": 4000, "output_tokens": 1000}


@dataclass
class Budget:
    """A budget is the dollars that the model may spend. A request is made only if its worst case fits."""

    model: str
    of_an_incident: float
    of_the_crawl: float
    spent: float = 0  # in this crawl
    _spent_before: float = 0  # this incident

    def open_an_incident(self) -> None:
        self._spent_before = self.spent

    def refusal(self, input_tokens: int, output_tokens: int) -> str | None:
        """Returns why a request can't be afforded, even with its reply shortened as far as is of use."""
        limit = self._limit_passed(input_tokens, min(output_tokens, _SHORTEST_REPLY))
        guess = f", at the price of {self._priced_as} since its own is unknown" * (self._priced_as != self.model)
        return limit and f"another request could pass {limit}{guess}"

    def longest_reply(self, input_tokens: int, wanted: int) -> int:
        """Returns how many of the wanted output tokens can be afforded."""
        if not self._limit_passed(input_tokens, wanted):
            return wanted
        return bisect_left(range(1, wanted), True, key=lambda size: bool(self._limit_passed(input_tokens, size)))

    def charge(self, usage: dict[str, int], journal: Journal) -> None:
        price = _price(self._priced_as, usage)
        self.spent += price
        journal.turns += 1
        journal.tokens += sum(usage.values())
        journal.cost += price

    def _limit_passed(self, input_tokens: int, output_tokens: int) -> str | None:
        """Assumes the worst: no cache hit, and a full reply."""
        usage = {"input_tokens": 0, "cache_creation_input_tokens": input_tokens, "output_tokens": output_tokens}
        after = self.spent + _price(self._priced_as, usage)
        if after - self._spent_before > self.of_an_incident:
            return f"SELFHEAL_INCIDENT_BUDGET (${self.of_an_incident:g})"
        return f"SELFHEAL_CRAWL_BUDGET (${self.of_the_crawl:g})" if after > self.of_the_crawl else None

    @cached_property
    def _priced_as(self) -> str:
        """This is the model itself, or the dearest known one if its price is unknown."""
        from genai_prices.data_snapshot import get_snapshot

        if _typical_price(self.model) is not None:
            return self.model
        known = (model.id for seller in get_snapshot().providers if seller.id == "anthropic" for model in seller.models)
        return max(known, key=lambda model: (_typical_price(model) or 0, model))


def _typical_price(model: str) -> float | None:
    try:
        return _price(model, _TYPICAL_USAGE)
    except (LookupError, AssertionError):
        return None


def _price(model: str, usage: dict[str, int]) -> float:
    from genai_prices import extract_usage

    return float(extract_usage({"model": model, "usage": usage}, provider_id="anthropic").calc_price().total_price)

"""What the model may spend, checked before each request."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..healing.journal import Journal

TOKENS_A_DOLLAR = 200_000  # the cap for a model whose price is unknown
_TOKEN_COUNTS = ("input_tokens", "output_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


@dataclass
class Budget:
    model: str
    of_an_incident: float
    of_the_crawl: float
    spent: float = 0  # in this crawl
    _spent_before: float = 0  # this incident

    def open_an_incident(self) -> None:
        self._spent_before = self.spent

    def refusal(self, input_tokens: int, output_tokens: int) -> str | None:
        """Why a request of this size can't be afforded, if it can't. Assumes the worst: no cache hit, a full reply."""
        usage = {"input_tokens": 0, "cache_creation_input_tokens": input_tokens, "output_tokens": output_tokens}
        price = self._price(usage)
        after = self.spent + (tokens_in(usage) / TOKENS_A_DOLLAR if price is None else price)
        for scope, limit, used in (
            ("INCIDENT", self.of_an_incident, after - self._spent_before),
            ("CRAWL", self.of_the_crawl, after),
        ):
            if used > limit:
                amount = (
                    f"{limit * TOKENS_A_DOLLAR:.0f} tokens, as its price is unknown" if price is None else f"${limit:g}"
                )
                return f"another request could pass SELFHEAL_{scope}_BUDGET ({amount})"
        return None

    def charge(self, usage: dict[str, Any], journal: Journal) -> None:
        price, tokens = self._price(usage), tokens_in(usage)
        self.spent += tokens / TOKENS_A_DOLLAR if price is None else price
        journal.turns += 1
        journal.tokens += tokens
        journal.cost += price or 0

    def _price(self, usage: dict[str, Any]) -> float | None:
        from genai_prices import extract_usage

        try:
            priced = extract_usage({"model": self.model, "usage": usage}, provider_id="anthropic").calc_price()
        except (LookupError, AssertionError):
            return None
        return float(priced.total_price)


def tokens_in(usage: dict[str, Any]) -> int:
    return sum(usage.get(name) or 0 for name in _TOKEN_COUNTS)

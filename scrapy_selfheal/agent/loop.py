"""The model's turn: a conversation in which it can only call the bridge."""

from __future__ import annotations

import asyncio
import json
import logging
import time
from typing import Any

import anthropic
from anthropic.types import Message, MessageParam

from ..healing.bridge import Bridge
from ..healing.brief import INSTRUCTIONS
from .budget import Budget, tokens_in
from .tools import Tools

_MOST_TURNS = 16
_MOST_CALLS_A_TURN = 12
_REPLY_TOKENS = 4096  # thinking included
_BYTES_A_TOKEN = 2  # few, so that an estimate errs on the dear side
_POLL = 0.05
_HOPELESS = (401, 402, 403, 404)  # for the rest of the crawl


class Ended(Exception):
    """Says why the conversation can't go on."""


class ModelProposer:
    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._hopeless = ""
        # At Scrapy's default level, these log each request's body.
        for name in ("anthropic", "httpx2", "httpcore2"):
            logging.getLogger(name).setLevel(logging.WARNING)

    def propose(self, bridge: Bridge, deadline: float) -> None:
        """Call it in a worker thread: it runs its own event loop, which suits every reactor."""
        if self._hopeless:
            bridge.note(f"not asked again: {self._hopeless}")
            return
        self._budget.open_an_incident()
        try:
            asyncio.run(self._supervise(bridge, deadline))
        except Ended as ending:
            bridge.note(f"stopped: {ending}")

    async def _supervise(self, bridge: Bridge, deadline: float) -> None:
        """The SDK's own timeout doesn't bound its sleeps between retries."""
        talk = asyncio.ensure_future(self._converse(bridge))
        while not (await asyncio.wait([talk], timeout=_POLL))[0]:
            bridge.checkpoint()
            if time.monotonic() > deadline:
                raise Ended("SELFHEAL_DEADLINE passed while it waited for the API")
        talk.result()

    async def _converse(self, bridge: Bridge) -> None:
        tools = Tools(bridge)
        messages: list[MessageParam] = []

        def add(message: MessageParam) -> None:
            messages.append(message)
            bridge.journal.transcript.append(dict(message))

        add({"role": "user", "content": bridge.brief()})
        size = _estimate([INSTRUCTIONS, tools.definitions, messages])
        async with self._client() as client:
            for _ in range(_MOST_TURNS):
                if refusal := self._budget.refusal(size, _REPLY_TOKENS):
                    raise Ended(refusal)
                reply = await self._ask(client, tools, messages, size, bridge)
                # Unchanged, as the API refuses a history whose thinking blocks were edited.
                content: Any = [block.to_dict() for block in reply.content]
                add({"role": "assistant", "content": content})
                uses = [block for block in reply.content if block.type == "tool_use"]
                if reply.stop_reason != "tool_use" or not 0 < len(uses) <= _MOST_CALLS_A_TURN:
                    raise Ended(f"its reply ended in {reply.stop_reason!r}, with no usable tool call")
                results = [
                    await asyncio.to_thread(tools.run, use) for use in uses
                ]  # so that the deadline is still watched
                add({"role": "user", "content": results})
                if bridge.is_over:
                    return
                size = tokens_in(reply.usage.to_dict()) + _estimate(results)
        raise Ended(f"{_MOST_TURNS} turns were not enough")

    def _client(self) -> anthropic.AsyncAnthropic:
        try:
            return anthropic.AsyncAnthropic(open_telemetry=False)
        except anthropic.AnthropicError as error:
            raise Ended(f"no credentials can be read ({error}); set ANTHROPIC_API_KEY") from None

    async def _ask(
        self, client: anthropic.AsyncAnthropic, tools: Tools, messages: list[MessageParam], size: int, bridge: Bridge
    ) -> Message:
        try:
            raw = await client.messages.with_raw_response.create(
                model=self._budget.model,
                max_tokens=_REPLY_TOKENS,
                system=INSTRUCTIONS,
                tools=tools.definitions,
                messages=messages,
                cache_control={"type": "ephemeral"},
            )
        except TypeError:  # how the SDK says so
            self._hopeless = "there are no credentials; set ANTHROPIC_API_KEY"
            raise Ended(self._hopeless) from None
        except anthropic.APIStatusError as error:
            problem = f"the API answered {error.status_code}: {error.message}"
            for key in filter(None, (client.api_key, client.auth_token)):
                problem = problem.replace(key, "***")
            self._hopeless = problem if error.status_code in _HOPELESS else ""
            raise Ended(problem) from None
        except anthropic.AnthropicError as error:
            raise Ended(f"the API could not be reached: {error}") from None
        try:
            reply = Message.model_validate_json(raw.http_response.content)  # the SDK takes any 200 as it comes
        except ValueError:
            self._budget.charge({"input_tokens": size, "output_tokens": 0}, bridge.journal)
            raise Ended("its reply is malformed") from None
        self._budget.charge(reply.usage.to_dict(), bridge.journal)
        return reply


def _estimate(content: object) -> int:
    return len(json.dumps(content, ensure_ascii=False).encode(errors="replace")) // _BYTES_A_TOKEN

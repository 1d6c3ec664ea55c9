"""This module gives the model its turn: a conversation in which it can only call the bridge."""

from __future__ import annotations

import asyncio
import json
import logging
import time
from typing import Any

import anthropic

from ..healing.bridge import Bridge
from ..healing.brief import INSTRUCTIONS
from .budget import Budget
from .replies import Reply, ToolCall, wait_asked_for
from .tools import Tools

_MOST_TURNS = 16
_MOST_CALLS_A_TURN = 12
_REPLY_TOKENS = 4096  # thinking included
_MOST_CUTS = 2  # replies cut off at max_tokens; each doubles the room for the next
_BYTES_A_TOKEN = 2  # few, so that an estimate errs on the dear side
_POLL = 0.05
_HOPELESS = (401, 402, 403, 404)  # for the rest of the crawl
_UNUSABLE = ("max_tokens", "model_context_window_exceeded", "refusal", "schema_enforcement_failed")
_BE_BRIEF = "Your reply to this ran out of tokens, and was discarded. Think briefly, then call a tool."


class Ended(Exception):
    """This error says why the conversation can't go on."""


class ModelProposer:
    """The model proposer talks to the Messages API, for one incident at a time."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._hopeless = ""
        self._not_before = 0.0  # as the API's last `retry-after` said
        # At Scrapy's default level, these log each request's body.
        for name in ("anthropic", "httpx2", "httpcore2"):
            logging.getLogger(name).setLevel(logging.WARNING)

    def propose(self, bridge: Bridge, deadline: float) -> None:
        """Call it in a worker thread: it runs its own event loop, which suits every reactor."""
        if reason := self._hopeless or self._why_it_cannot_wait(deadline):
            bridge.note(f"not asked again: {reason}")
            return
        self._budget.open_an_incident()
        try:
            asyncio.run(self._supervise(bridge, deadline))
        except Ended as ending:
            bridge.note(f"stopped: {ending}")

    async def _supervise(self, bridge: Bridge, deadline: float) -> None:
        """The SDK's own timeout doesn't bound its sleeps between retries."""
        talk = asyncio.ensure_future(self._converse(bridge, deadline))
        while not (await asyncio.wait([talk], timeout=_POLL))[0]:
            bridge.checkpoint()
            if time.monotonic() > deadline:
                raise Ended("SELFHEAL_DEADLINE passed while it waited for the API")
        talk.result()

    async def _converse(self, bridge: Bridge, deadline: float) -> None:
        tools = Tools(bridge)
        messages: list[Any] = [{"role": "user", "content": bridge.brief()}]
        transcript = bridge.journal.transcript
        transcript += messages
        size, wanted, cuts = _estimate([INSTRUCTIONS, tools.definitions, messages]), _REPLY_TOKENS, 0
        await asyncio.sleep(self._seconds_to_wait)
        async with self._client(deadline) as client:
            for _ in range(_MOST_TURNS):
                if refusal := self._budget.refusal(size, wanted):
                    raise Ended(refusal)
                body = await self._ask(client, tools, messages, self._budget.longest_reply(size, wanted), deadline)
                reply = self._read(body, size, bridge)
                transcript.append(said := {"role": "assistant", "content": reply.content})
                if reply.stop_reason == "max_tokens" and cuts < _MOST_CUTS:
                    # Half a thought or call can't be sent back, so the same turn is asked for again.
                    bridge.note("its reply was cut off at max_tokens")
                    transcript.append({"role": "user", "content": _BE_BRIEF})
                    messages[-1] = _with_text(messages[-1], _BE_BRIEF)
                    size, wanted, cuts = size + _estimate(_BE_BRIEF), wanted * 2, cuts + 1
                    continue
                # In a thread, so that the deadline is still watched.
                results = [await asyncio.to_thread(tools.run, call) for call in _usable_calls(reply)]
                transcript.append(answered := {"role": "user", "content": results})
                messages += [said, answered]
                if bridge.is_over:
                    return
                size = sum(reply.usage.counts.values()) + _estimate(results)
        raise Ended(f"{_MOST_TURNS} turns were not enough")

    @property
    def _seconds_to_wait(self) -> float:
        return max(0, self._not_before - time.monotonic())

    def _why_it_cannot_wait(self, deadline: float) -> str:
        if self._not_before <= deadline:
            return ""
        return f"the API asks for a wait of {self._seconds_to_wait:.0f} s, which is beyond SELFHEAL_DEADLINE"

    def _client(self, deadline: float) -> anthropic.AsyncAnthropic:
        async def mind_the_wait(response: Any) -> None:
            if response.is_error:
                self._not_before = time.monotonic() + wait_asked_for(response.headers)
                if self._not_before > deadline:  # the SDK would sleep through it, with the crawl held
                    response.headers["x-should-retry"] = "false"

        http_client = anthropic.DefaultAsyncHttpxClient(event_hooks={"response": [mind_the_wait]})
        try:
            return anthropic.AsyncAnthropic(open_telemetry=False, http_client=http_client)
        except anthropic.AnthropicError as error:
            raise Ended(f"no credentials can be read ({error}); set ANTHROPIC_API_KEY") from None

    async def _ask(
        self, client: anthropic.AsyncAnthropic, tools: Tools, messages: list[Any], max_tokens: int, deadline: float
    ) -> bytes:
        try:
            raw = await client.messages.with_raw_response.create(
                model=self._budget.model,
                max_tokens=max_tokens,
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
            raise Ended("; ".join(filter(None, (self._why_it_cannot_wait(deadline), problem)))) from None
        except anthropic.AnthropicError as error:
            raise Ended(f"the API could not be reached: {error}") from None
        return raw.http_response.content

    def _read(self, body: bytes, size: int, bridge: Bridge) -> Reply:
        try:
            reply = Reply.model_validate_json(body)  # the SDK takes any 200 as it comes
        except ValueError:
            self._budget.charge({"input_tokens": size, "output_tokens": 0}, bridge.journal)
            raise Ended("its reply is malformed") from None
        self._budget.charge(reply.usage.counts, bridge.journal)
        return reply


def _usable_calls(reply: Reply) -> list[ToolCall]:
    """A reason for stopping that we don't know is no reason to refuse a whole call: the gate judges what it sends."""
    try:
        calls = [] if reply.stop_reason in _UNUSABLE else reply.calls()
    except ValueError:
        raise Ended("its reply is malformed") from None
    if not 0 < len(calls) <= _MOST_CALLS_A_TURN:
        raise Ended(f"its reply ended in {reply.stop_reason!r}, with no usable tool call")
    return calls


def _with_text(message: dict[str, Any], text: str) -> dict[str, Any]:
    content = message["content"]
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return message | {"content": [*blocks, {"type": "text", "text": text}]}


def _estimate(content: object) -> int:
    return len(json.dumps(content, ensure_ascii=False).encode(errors="replace")) // _BYTES_A_TOKEN

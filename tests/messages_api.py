"""This module is a Messages API on loopback. It refuses what the real one refuses, and a script plays the model."""

import json
import re
from contextlib import suppress

from shop.server import Reply

KEY = "dummy-key-MARKER"
REFUSED = {"temperature", "top_p", "top_k", "thread"}


class MessagesApi:
    """The script is a generator: it gets the brief, yields `(tool, arguments)`, and is sent each result."""

    def __init__(self):
        self.script = None
        self.failure = None  # gives a Reply in place of the script's
        self.first = []  # Replies that go out before the script's
        self.requests = []
        self.problems = []
        self.results = []
        self._history = []
        self._cached = 0

    def answer(self, request):
        body = json.loads(request.body)
        self.requests.append(body)
        if problem := self._problem(request, body):
            self.problems.append(problem)
            return error(400, "invalid_request_error", problem)
        if self.failure or self.first:
            reply = self.first.pop(0) if self.first else self.failure()
            with suppress(ValueError, KeyError):
                if (sent := json.loads(reply.body))["stop_reason"] != "max_tokens":
                    self._history = [*body["messages"], {"role": "assistant", "content": sent["content"]}]
            return reply
        last = body["messages"][-1]["content"]
        try:
            if len(body["messages"]) == 1:
                self._play, self._cached = self.script(last if isinstance(last, str) else last[0]["text"]), 0
                call = next(self._play)
            else:
                self.results.append(last[0]["content"])
                call = self._play.send(last[0]["content"])
        except StopIteration:
            return message([{"type": "text", "text": "That is all."}], "end_turn", body["model"])
        use = {"type": "tool_use", "id": f"toolu_{len(self.requests)}", "name": call[0], "input": call[1]}
        content = [{"type": "thinking", "thinking": "", "signature": f"signed-{len(self.requests)}"}, use]
        self._history = [*body["messages"], {"role": "assistant", "content": content}]
        return message(content, "tool_use", body["model"], self._usage(body, content))

    def _usage(self, body, content):
        """Counts a token for three bytes, and 150 more for thinking."""
        size = len(json.dumps([body["system"], body["tools"], body["messages"]], ensure_ascii=False).encode()) // 3
        read, self._cached = self._cached, size
        written = {"cache_creation_input_tokens": size - read, "cache_read_input_tokens": read}
        return {"input_tokens": 0, **written, "output_tokens": len(json.dumps(content)) // 3 + 150}

    def _problem(self, request, body):
        messages = body["messages"]
        checks = {
            "path": request.path == "/v1/messages",
            "key": KEY in (request.headers.get("x-api-key"), request.headers.get("Authorization", "")[7:]),
            "version": "anthropic-version" in request.headers,
            "parameters": not REFUSED & body.keys() and body["max_tokens"] > 0 and "thinking" not in body,
            "forced tool": body.get("tool_choice", {"type": "auto"})["type"] == "auto",
            "caching": body.get("cache_control") == {"type": "ephemeral"},
            "tool names": all(re.fullmatch(r"[\w-]{1,64}", tool["name"]) for tool in body["tools"]),
            "schemas": all(tool["input_schema"]["type"] == "object" for tool in body["tools"]),
            "roles": [m["role"] for m in messages] == ["user", "assistant"] * (len(messages) // 2) + ["user"],
            "history was edited": len(messages) == 1 or messages[:-1] == self._history,
            "tool results": len(messages) == 1
            or [block["tool_use_id"] for block in messages[-1]["content"] if block["type"] != "text"]
            == [messages[-2]["content"][-1]["id"]],
        }
        return next((name for name, holds in checks.items() if not holds), None)


def as_json(data, status=200, **headers):
    return Reply(json.dumps(data), status, {"Content-Type": "application/json", **headers})


def error(status, kind="api_error", text="No.", **headers):
    return as_json({"type": "error", "error": {"type": kind, "message": text}}, status, **headers)


def message(content, stop_reason, model="claude-sonnet-5-6", usage=None):
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": model, "stop_sequence": None}
    usage = usage or {"input_tokens": 100, "output_tokens": 10}
    return as_json(head | {"content": content, "stop_reason": stop_reason, "usage": usage})


def css(selector, **more):
    return {"language": "css", "selector": selector, **more}


def fields_in(brief):
    """Each field's name, with a page and a value known there."""
    return {
        name: (page, value) for name, page, value in re.findall(r"(?s)## Field '(.*?)'.*?- (\S+) gave \['(.*?)'", brief)
    }


def looks_up_each_field(brief):
    """Works from the tools' results alone: takes the class of the element in which `find` shows a known value."""
    recipes = {}
    for name, (page, value) in fields_in(brief).items():
        found = yield "find", {"page": page, "value": value}
        tag, names = re.search(rf'<(\w+) class="([^"]+)">{re.escape(value)}<', found).groups()
        recipes[name] = css(f"{tag}.{names.split()[0]}")
        yield "try_recipe", {"field": name, "recipe": recipes[name]}
    yield "submit", {"recipes": recipes}

"""This module offers the bridge's methods as tools of the Messages API."""

from __future__ import annotations

from typing import Any

from anthropic.types import ToolParam, ToolResultBlockParam
from pydantic import TypeAdapter, ValidationError

from ..healing.bridge import TOOLS, Bridge, BridgeError
from ..values.text import tidy
from .replies import ToolCall


class Tools:
    """The tools are all that the model can do. A wrong call is answered with how to put it right."""

    def __init__(self, bridge: Bridge) -> None:
        self._bridge = bridge
        self._calls = {name: TypeAdapter[Any](getattr(bridge, name)) for name in TOOLS}
        self.definitions = [
            ToolParam(
                name=name, description=tidy(getattr(bridge, name).__doc__), input_schema=_untitled(call.json_schema())
            )
            for name, call in self._calls.items()
        ]

    def run(self, use: ToolCall) -> ToolResultBlockParam:
        try:
            if use.name not in self._calls:
                self._bridge.note(problem := f"no tool is called {use.name!r}; there are {', '.join(TOOLS)}")
                raise BridgeError(problem)
            text, failed = self._calls[use.name].validate_python(use.input), False
        except BridgeError as error:
            text, failed = str(error), True
        except ValidationError as error:
            text, failed = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()), True
            self._bridge.note(f"{use.name} got wrong arguments: {text}")
        return ToolResultBlockParam(type="tool_result", tool_use_id=use.id, content=text, is_error=failed)


def _untitled(schema: dict[str, Any]) -> dict[str, Any]:
    properties = {
        name: {k: v for k, v in entry.items() if k != "title"} for name, entry in schema["properties"].items()
    }
    return schema | {"properties": properties}

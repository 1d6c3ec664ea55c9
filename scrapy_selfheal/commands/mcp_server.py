"""This module offers the store's incidents and the bridge as MCP tools, over stdio."""

from __future__ import annotations

import inspect
import threading
from collections.abc import Callable
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from ..healing.bridge import TOOLS, Bridge, BridgeError
from ..healing.brief import INSTRUCTIONS
from ..store.database import Store, StoreError
from ..values.text import tidy
from .mcp_tools import McpTools

_INCIDENT = inspect.Parameter("incident", inspect.Parameter.KEYWORD_ONLY, default="", annotation=str)
_START = "Start with `status`, then `brief`. `incident` defaults to the one in hand, or else the most urgent."


def build_server(store: Store) -> MCPServer:
    server, tools, lock = (
        MCPServer("scrapy-selfheal", instructions=f"{_START}\n\n{INSTRUCTIONS}"),
        McpTools(store),
        threading.Lock(),
    )

    def add(like: Callable[..., str], signature: inspect.Signature, call: Callable[..., str]) -> None:
        def tool(**arguments: Any) -> str:
            try:
                with lock:
                    return call(**arguments)
            except (BridgeError, StoreError) as error:
                raise ToolError(str(error)) from None

        tool.__signature__ = signature  # type: ignore[attr-defined]
        hints = ToolAnnotations(read_only_hint=like.__name__ not in ("submit", "give_up"))
        server.add_tool(
            tool, like.__name__, description=tidy(like.__doc__ or ""), annotations=hints, structured_output=False
        )

    def on_the_bridge(name: str) -> Callable[..., str]:
        return lambda incident, **arguments: tools.call(incident, name, arguments)

    own: Callable[..., str]
    for own in (tools.status, tools.history, tools.preview_brief):
        add(own, inspect.signature(own, eval_str=True), own)
    for name in TOOLS:
        signature = inspect.signature(method := getattr(Bridge, name), eval_str=True)
        add(
            method,
            signature.replace(parameters=[*list(signature.parameters.values())[1:], _INCIDENT]),
            on_the_bridge(name),
        )
    return server

"""The `serve` and `mcp` commands run the dashboard and the MCP server."""

from __future__ import annotations

from contextlib import suppress

from .context import CommandError, Context, Result


def serve(context: Context) -> Result:
    from ..dashboard.pages import Pages
    from ..dashboard.server import make_server

    pages = Pages(context.store)
    if not 0 <= context.given.port < 2**16:
        raise CommandError("a port is a number from 0 to 65535")
    if folder := context.given.export:
        folder.mkdir(parents=True, exist_ok=True)
        return Result(None, [f"Wrote {pages.export(folder)} files; open {folder / 'index.html'}"])
    with make_server(pages, context.given.port) as server, suppress(KeyboardInterrupt):
        print(f"The dashboard is at http://127.0.0.1:{server.server_port}/ until Ctrl-C.", flush=True)
        server.serve_forever()
    return Result(None, [])


def mcp(context: Context) -> Result:
    from .mcp_server import build_server

    build_server(context.options.store).run()
    return Result(None, [])

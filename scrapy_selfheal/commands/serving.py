"""The `serve` and `mcp` commands run the dashboard and the MCP server."""

from __future__ import annotations

import json
import subprocess
import sys
from contextlib import suppress
from functools import partial
from typing import Any

from .context import CommandError, Context, Result

_LONGEST_PATCH = 300  # seconds


def serve(context: Context) -> Result:
    from ..dashboard.pages import Pages
    from ..dashboard.server import Actions, make_server

    given = context.given
    if not 0 <= given.port < 2**16:
        raise CommandError("a port is a number from 0 to 65535")
    if given.incident:
        if (text := Pages(context.store).render(f"report-{given.incident}.html")) is None:
            raise CommandError(f"no incident has the id {given.incident!r}; see `scrapy selfheal history`")
        if not given.export:
            raise CommandError("--incident needs --export FILE")
        given.export.write_text(text, encoding="utf-8", errors="replace")
        return Result(None, [f"Wrote {given.export}"])
    if folder := given.export:
        pages = Pages(context.store)
        folder.mkdir(parents=True, exist_ok=True)
        return Result(None, [f"Wrote {pages.export(folder)} files; open {folder / 'index.html'}"])
    actions = Actions(context.options.store, context.options.folder, partial(_patch_of, given.set))
    with make_server(actions, given.port) as server, suppress(KeyboardInterrupt):
        print(f"The dashboard is at http://127.0.0.1:{server.server_port}/ until Ctrl-C.", flush=True)
        server.serve_forever()
    return Result(None, [])


def _patch_of(settings: list[str], spider: str) -> dict[str, Any]:
    """Runs `patch` in a new process, which reads the source as it is now. A failure is told in the notes."""
    command = [sys.executable, "-m", "scrapy", "selfheal", "patch", "--json", *(f"--set={own}" for own in settings)]
    try:
        done = subprocess.run([*command, spider], capture_output=True, timeout=_LONGEST_PATCH)
    except subprocess.TimeoutExpired:
        return {"diff": "", "notes": [f"`patch` had not ended after {_LONGEST_PATCH} s."]}
    with suppress(ValueError):  # a project may print as it is imported
        return dict(json.loads(done.stdout[done.stdout.rindex(b'{\n "diff"') :]))
    return {"diff": "", "notes": done.stderr.decode(errors="replace").splitlines()[-1:]}


def mcp(context: Context) -> Result:
    from .mcp_server import build_server

    build_server(context.options.store).run()
    return Result(None, [])

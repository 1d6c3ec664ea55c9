"""This module serves the dashboard on loopback, and takes decisions only from its own pages."""

from __future__ import annotations

import re
import secrets
import threading
from collections.abc import Callable, Mapping
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from ..store import decisions
from ..store.database import Store, StoreError
from .pages import Pages, spider_page, style_hash

_LONGEST_FORM = 4096  # bytes
_HEADERS = {
    "Content-Type": "text/html; charset=utf-8",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",  # with none at all, a browser gives a form's Origin as "null"
    "Cache-Control": "no-store",
}


class Actions(NamedTuple):
    """The actions work on a store, on the folder of its escalations, and with a function that gives a patch."""

    store: Store
    folder: Path
    patch_of: Callable[[str], Mapping[str, Any]]


class _Reply(NamedTuple):
    status: int
    text: str
    headers: Mapping[str, str] = {}


def make_server(actions: Actions, port: int) -> ThreadingHTTPServer:
    token = secrets.token_urlsafe()
    pages, turn = Pages(actions.store, token), threading.Lock()
    actions.store.stay_connected()  # which is for one thread at a time
    policy = (
        f"default-src 'none'; style-src '{style_hash()}'; img-src data:; form-action 'self'; frame-ancestors 'none'"
    )

    def problem(status: int, title: str, text: str) -> _Reply:
        return _Reply(status, pages.problem(title, text))

    def not_found() -> _Reply:
        return problem(404, "No such page", "The link may be to an incident or a spider that is no longer stored.")

    def show(name: str) -> _Reply:
        with turn:
            text = pages.render(name)
        if text is None:
            return not_found()
        return _Reply(200, text, {"Content-Disposition": "attachment"} if name.startswith("report-") else {})

    def act(name: str, form: Mapping[str, str]) -> _Reply:
        if not secrets.compare_digest(form.get("token", "").encode(), token.encode()):
            return problem(403, "Nothing was changed", "That page is from an earlier dashboard. Reload it first.")
        if name == "patch":
            with turn:
                is_known = pages.render(spider_page(spider := form.get("id", ""))) is not None
            return _Reply(200, pages.patch(spider, actions.patch_of(spider))) if is_known else not_found()
        choices: dict[str, Callable[..., decisions.Decision]] = {
            "approve": decisions.approve,
            "reject": decisions.reject,
            "rollback": decisions.rollback,
            "accept": partial(decisions.accept, field=form.get("field", "")),
        }
        if name not in choices:
            return not_found()
        try:
            with turn:
                decisions.decide(actions.store, actions.folder, choices[name], form.get("id", ""))
        except decisions.Refused as error:
            return problem(409, "Nothing was changed", f"It may have been decided meanwhile: {error}.")
        back = form.get("page", "")
        return _Reply(303, "", {"Location": f"/{back}" if re.fullmatch(r"[\w.-]+", back, re.ASCII) else "/"})

    class Handler(BaseHTTPRequestHandler):
        timeout = 30

        def do_GET(self) -> None:
            self._answer(show)

        def do_POST(self) -> None:
            length = self.headers.get("Content-Length", "")
            body = self.rfile.read(min(int(length), _LONGEST_FORM)) if length.isdecimal() else b""
            if self.headers.get("Origin") != f"http://{self.headers.get('Host')}":
                refusal = problem(403, "Nothing was changed", "Only the dashboard's own pages may send a decision.")
                return self._answer(lambda _: refusal)
            return self._answer(lambda name: act(name, dict(parse_qsl(body.decode(errors="replace")))))

        def _answer(self, reply_to: Callable[[str], _Reply]) -> None:
            # Another site's page could otherwise read ours, by pointing its own name at this machine.
            is_ours = self.headers.get("Host", "").partition(":")[0].lower() in ("127.0.0.1", "localhost")
            name = self.path.partition("?")[0].lstrip("/") or "index.html"
            try:
                reply = reply_to(name) if is_ours else problem(403, "Wrong address", "Use 127.0.0.1 or localhost.")
            except StoreError as error:
                reply = problem(503, "The store can't be used", str(error))
            body = reply.text.encode(errors="replace")
            self.send_response(reply.status)
            own = {"Content-Security-Policy": policy, "Content-Length": str(len(body)), **reply.headers}
            for header, value in (_HEADERS | own).items():
                self.send_header(header, value)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            pass

    return ThreadingHTTPServer(("127.0.0.1", port), Handler)

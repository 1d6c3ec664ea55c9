"""This module serves the dashboard on loopback."""

from __future__ import annotations

from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from ..store.database import StoreError
from .pages import Pages

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def make_server(pages: Pages, port: int) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            # Another site's page could otherwise read ours, by pointing its own name at this machine.
            if self.headers.get("Host", "").partition(":")[0].lower() not in ("127.0.0.1", "localhost"):
                return self.send_error(403, "Use 127.0.0.1 or localhost")
            name = self.path.partition("?")[0].lstrip("/") or "index.html"
            try:
                text = pages.render(name)
            except StoreError as error:
                return self.send_error(503, "The store can't be read", str(error))
            if text is None:
                return self.send_error(404)
            body = text.encode(errors="replace")
            self.send_response(200)
            kind = {"Content-Type": f"text/{name.rpartition('.')[2]}; charset=utf-8", "Content-Length": str(len(body))}
            for header, value in (_HEADERS | kind).items():
                self.send_header(header, value)
            self.end_headers()
            self.wfile.write(body)
            return None

        def log_message(self, format: str, *args: object) -> None:
            pass

    return ThreadingHTTPServer(("127.0.0.1", port), Handler)

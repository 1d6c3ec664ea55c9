"""Serves the shop on loopback."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from shop.layouts import LAYOUTS, frame
from shop.plants import make_plant

PORT = 8642
_ON_A_SHELF = 20


@dataclass
class Reply:
    body: str | bytes
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class Shop:
    layout: str = "classic"
    after: int = 0  # plant pages that are served in the classic layout first
    plants: int = 200
    served: int = 0

    def answer(self, request: BaseHTTPRequestHandler) -> Reply:
        section, _, text = request.path.strip("/").partition("/")
        number = int(text) if text.isdigit() else -1
        if section == "plant" and 0 <= number < self.plants:
            self.served += 1
            return Reply(LAYOUTS[self.layout if self.served > self.after else "classic"](make_plant(number)))
        if section == "shelf" and number > 0:
            numbers = range((number - 1) * _ON_A_SHELF, min(number * _ON_A_SHELF, self.plants))
            links = "".join(f'<li><a href="/plant/{n}">{make_plant(n).name}</a></li>' for n in numbers)
            more = f'<a class="more" href="/shelf/{number + 1}">More</a>' * (numbers.stop < self.plants)
            return Reply(frame(f'<ol class="shelf">{links}</ol>{more}'))
        return Reply(frame("<h1>No such page</h1>"), 404)


@contextmanager
def serve(answer: Callable[[BaseHTTPRequestHandler], Reply], port: int = 0) -> Iterator[str]:
    """Yields the server's URL. Port 0 is any free one."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def handle(self) -> None:
            with suppress(ConnectionError):
                super().handle()

        def do_GET(self) -> None:
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            reply = answer(self)
            body = reply.body.encode() if isinstance(reply.body, str) else reply.body
            self.send_response(reply.status)
            headers = {"Content-Type": "text/html; charset=utf-8", "Content-Length": str(len(body)), **reply.headers}
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *_: object) -> None:
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    with Server(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()

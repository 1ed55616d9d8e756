"""A small HTTP server and client."""

from __future__ import annotations

import http.client
import json
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlsplit

FRAMING = {"connection", "content-length", "transfer-encoding"}


@dataclass
class Request:
    method: str
    path: str
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""


@dataclass
class Reply:
    status: int
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""

    @classmethod
    def of(cls, status: int, value: object) -> Reply:
        return cls(status, {"content-type": "application/json"}, json.dumps(value).encode())


def plain(headers: Any) -> dict[str, str]:
    return {name.lower(): value for name, value in headers.items() if name.lower() not in FRAMING}


def send(url: str, request: Request) -> Reply:
    with closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=120)) as connection:
        connection.request(request.method, request.path, request.body or None, request.headers)
        reply = connection.getresponse()
        return Reply(reply.status, plain(reply.headers), reply.read())


def serve(answer: Callable[[Request], Reply]) -> str:
    """Gives its address. It lasts as long as the process."""

    class Handler(BaseHTTPRequestHandler):
        def body(self) -> bytes:
            if self.headers["transfer-encoding"] != "chunked":
                return self.rfile.read(int(self.headers["content-length"] or 0))
            chunks: list[bytes] = []
            while not chunks or chunks[-1]:
                chunks.append(self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2])
            return b"".join(chunks)

        def do_GET(self) -> None:
            reply = answer(Request(self.command, self.path, plain(self.headers), self.body()))
            with suppress(ConnectionError):
                self.send_response_only(reply.status)
                for header in {**reply.headers, "content-length": str(len(reply.body))}.items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(reply.body)

        do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def wait_until(what: str, is_so: Callable[[], object], pause: float = 0.1) -> None:
    deadline = time.monotonic() + 120
    while not is_so():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited in vain until {what}")
        time.sleep(pause)

"""What the test forges share: serving HTTP, counting requests and failing them on demand."""

from __future__ import annotations

import json
import re
import socketserver
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.message import Message
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlencode

Json = dict[str, Any]
Headers = dict[str, str]
Route = tuple[str, Callable[..., Any]]


@dataclass
class Request:
    method: str
    target: str
    headers: Message
    body: bytes

    @property
    def path(self) -> str:
        return self.target.partition("?")[0]

    @property
    def pairs(self) -> list[tuple[str, str]]:
        return parse_qsl(self.target.partition("?")[2])

    @property
    def query(self) -> dict[str, str]:
        return dict(self.pairs)

    def links(self, origin: str, pages: dict[str, int | None]) -> str:
        """A Link header, from each relation's page number."""
        kept = [pair for pair in self.pairs if pair[0] != "page"]
        return ", ".join(
            f'<{origin}{self.path}?{urlencode([*kept, ("page", page)])}>; rel="{relation}"'
            for relation, page in pages.items()
            if page
        )


@dataclass
class Reply(Exception):
    """Raise one to end a request early. A body other than bytes is sent as JSON."""

    status: int
    body: Any
    headers: Headers = field(default_factory=dict)


@dataclass
class Failure:
    pattern: str
    status: int
    times: int
    headers: Headers
    carried_out: bool


class Api:
    """Serves on a Unix socket, or without one on a loopback port."""

    def __init__(self, socket: Path | None = None):
        self.requests: list[str] = []
        self.failures: list[Failure] = []
        # With None, the real time.
        self.now: str | None = None
        self.lock = threading.RLock()
        self.server: socketserver.TCPServer
        if socket:
            self.server = socketserver.ThreadingUnixStreamServer(str(socket), self.handler)
        else:
            self.server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), self.handler)
            self.address = f"127.0.0.1:{self.server.server_address[1]}"
        self.server.daemon_threads = True
        threading.Thread(target=self.server.serve_forever, args=[0.05], daemon=True).start()

    def close(self) -> None:
        self.server.shutdown()
        self.server.server_close()

    def answer(self, request: Request) -> Reply:
        raise NotImplementedError

    def failure(self, request: Request, status: int, headers: Headers) -> Reply:
        """What this forge sends with `status`. The names in `headers` are in lower case."""
        raise NotImplementedError

    def is_api(self, request: Request) -> bool:
        return True

    def time(self) -> datetime:
        return datetime.fromisoformat(self.now) if self.now else datetime.now(UTC)

    def handler(self, *args: Any) -> Handler:
        return Handler(self, *args)

    def handle(self, request: Request) -> Reply:
        failure = self.count(request) if self.is_api(request) else None
        if failure is None:
            return self.carry_out(request)
        if failure.carried_out:
            self.carry_out(request)
        reply = self.failure(request, failure.status, failure.headers)
        return Reply(reply.status, reply.body, reply.headers | failure.headers)

    def count(self, request: Request) -> Failure | None:
        text = f"{request.method} {request.target} {request.body.decode(errors='replace')}"
        with self.lock:
            self.requests.append(f"{request.method} {request.path}")
            for failure in self.failures:
                if failure.times and re.search(failure.pattern, text, re.DOTALL):
                    failure.times -= 1
                    return failure
        return None

    def carry_out(self, request: Request) -> Reply:
        try:
            return self.answer(request)
        except Reply as reply:
            return reply


def dispatch(request: Request, routes: list[Route], unknown: Reply) -> Reply:
    """Calls the route that matches "METHOD path" with the request and the pattern's groups."""
    for pattern, route in routes:
        if found := re.fullmatch(pattern, f"{request.method} {request.path}"):
            answer = route(request, *map(unquote, found.groups()))
            return answer if isinstance(answer, Reply) else Reply(200, answer)
    return unknown


def paged(request: Request, items: list[Json], size: int) -> tuple[list[Json], int, int, int]:
    """The page's items, its number, the last page's number and the size, which stops at 100."""
    size = min(int(request.query.get("per_page", 0)) or size, 100)
    page = max(int(request.query.get("page", 1)), 1)
    return items[(page - 1) * size : page * size], page, max(-(-len(items) // size), 1), size


def plain(status: int, text: str, headers: Headers | None = None) -> Reply:
    return Reply(status, text.encode(), {"content-type": "text/plain"} | (headers or {}))


def gateway_page(status: int) -> Reply:
    """What a proxy in front of a forge sends: no JSON."""
    page = f"<html><body><h1>{status} {HTTPStatus(status).phrase}</h1></body></html>\n"
    return Reply(status, page.encode(), {"content-type": "text/html"})


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def __init__(self, api: Api, *args: Any):
        self.api = api
        super().__init__(*args)

    def respond(self) -> None:
        reply = self.api.handle(Request(self.command, self.path, self.headers, self.read()))
        body, headers = reply.body, reply.headers
        if not isinstance(body, bytes):
            body = json.dumps(body, ensure_ascii=False).encode()
            headers = {"content-type": "application/json; charset=utf-8"} | headers
        self.send_response_only(reply.status)
        own = {"content-length": str(len(body)), "connection": "close"}
        for name, value in ({"date": self.date_time_string()} | headers | own).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond

    def read(self) -> bytes:
        if self.headers["transfer-encoding"] != "chunked":
            return self.rfile.read(int(self.headers["content-length"] or 0))
        data = b""
        while size := int(self.rfile.readline(), 16):
            data += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return data

    def log_message(self, format: str, *args: Any) -> None:
        pass

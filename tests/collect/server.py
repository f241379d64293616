"""An HTTP server on loopback that can be told to misbehave."""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

DROP, CUT, STALL = "drop the connection", "cut the reply short", "never reply"


@dataclass
class Request:
    target: str
    headers: dict
    time: float = field(default_factory=time.time)
    status: int | None = None

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def method(self):
        return self.path.rsplit("/")[-1].rsplit(".")[-1]

    def all(self, name):
        return parse_qs(urlsplit(self.target).query).get(name, [])

    def get(self, name, default=None):
        return next(iter(self.all(name)), default)


@dataclass
class Reply:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


class Server:
    """Subclasses give ``answer``. ``fault(request)`` may return a reply or a mishap instead."""

    def __init__(self):
        self.requests = []
        self.fault = lambda request: None
        self.latency = 0
        self.most_at_once = self._at_once = 0
        self.lock, self._closing = threading.Lock(), threading.Event()

    def __enter__(self):
        owner = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def handle(self):
                with suppress(ConnectionError):
                    super().handle()

            def do_GET(self):
                owner._serve(self)

            def log_message(self, *_):
                pass

        class Listener(ThreadingHTTPServer):
            request_queue_size = 64

        self._http = Listener(("127.0.0.1", 0), Handler)
        self.address = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._http.shutdown()
        self._http.server_close()

    def asked(self, method):
        return [request for request in self.requests if request.method == method]

    def answered(self):
        return [request.target for request in self.requests if request.status == 200]

    def _serve(self, handler):
        request = Request(handler.path, dict(handler.headers))
        with self.lock:
            self.requests.append(request)
            fault = self.fault(request)
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        time.sleep(self.latency)
        with self.lock:
            self._at_once -= 1
            reply = fault if isinstance(fault, Reply) else self.answer(request)
        handler.close_connection = fault in (DROP, CUT, STALL)
        if fault == STALL:
            self._closing.wait(30)
        if fault in (DROP, STALL):
            return
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        request.status = None if fault else reply.status
        handler.send_response(reply.status)
        for name, value in {"Content-Length": len(body), **reply.headers}.items():
            handler.send_header(name, value)
        handler.end_headers()
        handler.wfile.write(body[: len(body) // 2] if fault == CUT else body)


def page(items, cursor, limit, ragged):
    """Some items, and the next cursor. Ragged pages are short, and every second one is empty."""
    number, start = map(int, (cursor or "0-0").split("-"))
    size = (0 if number % 2 else min(limit, 17)) if ragged else limit
    end = start + size
    return items[start:end], f"{number + 1}-{end}" if end < len(items) else None

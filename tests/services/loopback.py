"""A real HTTP server on the loopback interface that stands in for every archive."""

import json
import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, unquote, urlsplit


class Archives(ThreadingHTTPServer):
    """Answers 404 until it is given replies. `requests` lists what it was asked."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.latency = 0
        self.routes, self.requests, self.closing = [], [], threading.Event()

    def start(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def on(self, pattern, *replies):
        """Answer URLs that match with each of `replies` in turn, and then with the last one for ever.

        A reply is bytes, text, JSON data, a status, or a function of the handler that returns one of those
        or answers by itself. Later patterns win.
        """
        self.routes.insert(0, (pattern, list(replies)))

    def count(self, pattern):
        return sum(bool(re.search(pattern, request.url)) for request in self.requests)

    def handle_error(self, request, address):
        """Clients that hang up are part of the tests."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.query, url = dict(parse_qsl(urlsplit(self.path).query)), unquote(self.path)
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(SimpleNamespace(url=url, query=self.query))
        replies = next((replies for pattern, replies in self.server.routes if re.search(pattern, url)), [404])
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        self.server.closing.wait(self.server.latency)
        if callable(reply):
            reply = reply(self)
        if isinstance(reply, int):
            self.send(b"<html>Error</html>", reply)
        elif reply is not None:
            self.send(reply)

    do_POST = do_GET

    def send(self, body, status=200, headers=None):
        if not isinstance(body, bytes):
            body = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def stall(handler):
    handler.server.closing.wait()


def trickle(handler):
    handler.send(b"[", headers={"Content-Length": 10**6})
    with suppress(OSError):
        while not handler.server.closing.wait(0.02):
            handler.wfile.write(b" ")


def hang_up(handler):
    handler.close_connection = True


def cut(body):
    """Promise all of `body`, send half and close the connection."""

    def reply(handler):
        handler.send(body[: len(body) // 2], headers={"Content-Length": len(body)})
        hang_up(handler)

    return reply


def jsoc_reply(keywords, segments=None):
    """Spell columns of values as JSOC does."""

    def spell(columns):
        return [{"name": name, "values": list(map(str, values))} for name, values in columns.items()]

    count = len(keywords["T_REC"])
    if not count:
        return {"count": 0, "status": 0}
    return {"keywords": spell(keywords), "segments": spell(segments or {}), "count": count, "status": 0}


@contextmanager
def serving():
    with Archives().start() as server:
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()

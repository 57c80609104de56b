"""A scripted HTTP server on loopback, and the activities that call it."""

import json
import sys
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from fabric import activity


@dataclass
class Call:
    method: str
    target: str
    headers: Message
    body: bytes

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query))


@dataclass
class Reply:
    """A `body` that is not bytes is sent as JSON."""

    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        call = Call(self.command, self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"] or 0)))
        reply = self.server.reply_to(call)
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in {"Content-Length": len(body), **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, host="127.0.0.1"):
        super().__init__((host, 0), Handler)
        self.url = f"http://{host}:{self.server_port}"
        self.routes, self.calls = {}, []

    def handle_error(self, request, client_address):
        # A client that has timed out is gone before its answer.
        if not isinstance(sys.exc_info()[1], ConnectionError):
            super().handle_error(request, client_address)

    def on(self, prefix, *replies):
        """Answers paths under `prefix` with each reply in turn, and then with the last. One may be a function."""
        self.routes[prefix] = replies

    def seen(self, prefix):
        return [call for call in self.calls if f"{call.path}/".startswith(f"{prefix}/")]

    def targets(self, prefix):
        return [call.target for call in self.seen(prefix)]

    def reply_to(self, call):
        self.calls.append(call)
        for prefix, replies in self.routes.items():
            if f"{call.path}/".startswith(f"{prefix}/"):
                reply = replies[min(len(self.seen(prefix)), len(replies)) - 1]
                reply = reply(call) if callable(reply) else reply
                return reply if isinstance(reply, Reply) else Reply(reply)
        return Reply({"error": "no such route"}, 404)


@contextmanager
def serving(host="127.0.0.1"):
    with Server(host) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def bind(workspace, url, auth=None):
    """Binds the connection `api`. `auth` is the inside of a TOML table."""
    workspace.configure(f'[connections.api]\nurl = "{url}"\n' + (f"auth = {{ {auth} }}\n" if auth else ""))


def rest(relative_url, **settings):
    properties = {"relativeUrl": relative_url, **settings}
    return {"type": "RestResource", "typeProperties": properties, "externalReferences": {"connection": "api"}}


def rest_lookup(name, relative_url, rules=None, **settings):
    source = {"type": "RestSource", "paginationRules": rules, **settings}
    return activity(name, "Lookup", source=source, datasetSettings=rest(relative_url), firstRowOnly=False)


def http_file(relative_url, kind="Binary", **settings):
    properties = {"location": {"type": "HttpServerLocation", "relativeUrl": relative_url}, **settings}
    return {"type": kind, "typeProperties": properties, "externalReferences": {"connection": "api"}}


def call(name, relative_url, method="GET", kind="WebActivity", after=None, policy=None, **settings):
    """An activity that calls a URL under the connection `api`."""
    beside = {"externalReferences": {"connection": "api"}, "policy": policy or {}}
    return activity(name, kind, after, beside, relativeUrl=relative_url, method=method, **settings)

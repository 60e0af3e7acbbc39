"""A user's OTLP backend on loopback, which keeps what it is sent."""

import gzip
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc

from gitplus.otlp.recode import GRPC_METHODS, to_message
from gitplus.otlp.request import Request


@dataclass
class Delivery:
    path: str
    headers: dict
    request: Request


@dataclass
class Inbox:
    """`refusals` answer the first requests, one each. Every request waits until `open` is set."""

    url: str = ""
    refusals: list = field(default_factory=list)
    deliveries: list = field(default_factory=list)
    open: threading.Event = field(default_factory=threading.Event)
    knocked: threading.Event = field(default_factory=threading.Event)

    def take(self, delivery):
        self.knocked.set()
        self.open.wait()
        if self.refusals:
            return self.refusals.pop(0)
        self.deliveries.append(delivery)
        return None

    @property
    def requests(self):
        return [delivery.request for delivery in self.deliveries]

    @property
    def signals(self):
        return {request.signal for request in self.requests}

    @property
    def spans(self):
        messages = [to_message(request) for request in self.requests if request.signal == "traces"]
        scopes = [scope for message in messages for group in message.resource_spans for scope in group.scope_spans]
        return [span for scope in scopes for span in scope.spans]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self._chunks() if "transfer-encoding" in headers else self.rfile.read(int(headers["content-length"]))
        body = gzip.decompress(body) if headers.get("content-encoding") == "gzip" else body
        encoding = "json" if "json" in headers["content-type"] else "protobuf"
        request = Request(self.path.rpartition("/")[2], encoding, body)
        status = self.server.inbox.take(Delivery(self.path, headers, request)) or 200
        reply = b"{}" if encoding == "json" else b""
        self.send_response(status)
        self.send_header("Location", "/elsewhere/traces")
        self.send_header("Content-Type", headers["content-type"])
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def _chunks(self):
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def log_message(self, *arguments):
        pass


class _Server(ThreadingHTTPServer):
    def handle_error(self, *arguments):
        """A client that exits does not wait for its answer."""


@contextmanager
def over_http(tls=None):
    """`tls` is a certificate file and its key. That certificate is also the one that clients must present."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        if tls:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=tls[0])
            context.load_cert_chain(*tls)
            context.verify_mode = ssl.CERT_REQUIRED
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.inbox = Inbox(f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}")
        server.inbox.open.set()
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server.inbox
        finally:
            server.inbox.open.set()
            server.shutdown()


@contextmanager
def over_grpc(tls=None):
    inbox = Inbox()
    inbox.open.set()

    def export(signal, body, context):
        request = Request(signal, "protobuf", body, over_grpc=True)
        if status := inbox.take(Delivery(GRPC_METHODS[signal], dict(context.invocation_metadata()), request)):
            context.abort(status, "refused")
        return b""

    server = grpc.server(ThreadPoolExecutor(2))
    for signal, method in GRPC_METHODS.items():
        handlers = {"Export": grpc.unary_unary_rpc_method_handler(partial(export, signal))}
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(method.split("/")[1], handlers)])
    if tls:
        certificate, key = (path.read_bytes() for path in tls)
        credentials = grpc.ssl_server_credentials([(key, certificate)], certificate, require_client_auth=True)
        inbox.url = f"https://127.0.0.1:{server.add_secure_port('127.0.0.1:0', credentials)}"
    else:
        inbox.url = f"http://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    try:
        yield inbox
    finally:
        server.stop(None).wait()

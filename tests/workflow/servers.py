"""Loopback servers that answer as a test tells them to."""

import json
import socket
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import StreamRequestHandler


@contextmanager
def running(handler, tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True) if tls else server.socket
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http{'s' * bool(tls)}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def answering(answer, tls=None):
    """`answer(path, headers, body)` gives a status, headers and a JSON reply."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            status, headers, reply = answer(self.path, self.headers, body)
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply if isinstance(reply, bytes) else json.dumps(reply).encode())

        do_GET = do_PATCH = do_POST  # noqa: N815

        def log_message(self, *arguments):
            pass

    return running(Handler, tls)


@contextmanager
def trickling(knocks=None):
    """Its answer starts at once and never ends, so that no socket ever times out."""
    over = threading.Event()

    class Handler(StreamRequestHandler):
        def handle(self):
            if knocks is not None:
                knocks.append(self.rfile.readline())
            with suppress(OSError):
                self.wfile.write(b"HTTP/1.1 200 OK\r\nx-slow: ")
                while not over.wait(0.02):
                    self.wfile.write(b"a")

    with running(Handler) as url:
        try:
            yield url
        finally:
            over.set()


def proxy(port, asked):
    """An HTTP proxy that takes every request to `port` on loopback, and keeps its first line in `asked`."""

    def pour(source, target):
        with suppress(OSError):
            while data := source.recv(2**16):
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    class Handler(StreamRequestHandler):
        def handle(self):
            head = self.request.recv(2**16)
            asked.append(head.partition(b"\r")[0].decode())
            with socket.create_connection(("127.0.0.1", port)) as onward:
                if head.startswith(b"CONNECT"):
                    self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                else:
                    onward.sendall(head)
                threading.Thread(target=pour, args=(self.request, onward), daemon=True).start()
                pour(onward, self.request)

    return running(Handler)

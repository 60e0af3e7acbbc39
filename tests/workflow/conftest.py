import json
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.otlp_backend import over_http
from tests.workflow.support import closed_port


@pytest.fixture
def backend():
    with over_http() as inbox:
        yield inbox


@pytest.fixture
def second():
    with over_http() as inbox:
        yield inbox


@pytest.fixture
def down():
    held, url = closed_port()
    with held:
        yield url


@pytest.fixture
def scripted():
    """Starts a loopback server. `answer(path, headers, body)` gives a status, headers and a JSON reply."""

    def start(answer):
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

        server = servers.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        servers.callback(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}"

    with ExitStack() as servers:
        yield start

"""What the MCP gateway adds to a small call, with its spans being exported, and how it takes many or large ones."""

import http.client
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import partial
from itertools import count
from urllib.parse import urlsplit

from bench.lab import Figure
from bench.suites.workflow import at_two_sizes
from tests.workflow.gateway.support import PLAIN_SERVER, call, serving

CALLS = 500
PAUSE = 0.002
"""Between calls, so that the spans of earlier ones are being made and sent while later ones are timed."""
HTTP_SERVER = """
import json, socket, uvicorn
async def answer(scope, receive, send):
    body = json.dumps({"jsonrpc": "2.0", "id": json.loads((await receive())["body"]).get("id"), "result": {}}).encode()
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": body})
listener = socket.create_server(("127.0.0.1", 0))
listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
uvicorn.Server(uvicorn.Config(answer, lifespan="off", log_level="critical")).run([listener])
"""
SINK = """
from tests.otlp_backend import over_http
import time
with over_http() as inbox:
    print(inbox.url, flush=True)
    time.sleep(600)
"""


def measure(lab):
    sandbox, numbers = lab.sandbox(), count()
    pause = partial(time.sleep, PAUSE)
    with ExitStack() as stack:
        sink = stack.enter_context(serving(sandbox, sys.executable, "-c", SINK, env={"PYTHONPATH": sys.path[0]}))
        env = {"OTEL_EXPORTER_OTLP_ENDPOINT": sink}

        def by_pipe(*command):
            process = stack.enter_context(sandbox.start(*command, env=env, stdin=subprocess.PIPE))
            stack.callback(process.stdin.close)

            def ask():
                process.stdin.write(call(next(numbers), text="hello"))
                process.stdin.flush()
                assert '"result"' in process.stdout.readline()

            return ask

        def by_http(url):
            connection = http.client.HTTPConnection(urlsplit(url).netloc)

            def ask():
                connection.request("POST", "/mcp", call(next(numbers), text="hello").encode())
                assert b'"result"' in connection.getresponse().read()

            return ask

        url = stack.enter_context(serving(sandbox, sys.executable, "-c", HTTP_SERVER))
        listener = stack.enter_context(serving(sandbox, "git+", "mcp", "--url", url, "--port", "0", env=env))
        for name, direct, through in (
            ("stdio", by_pipe(*PLAIN_SERVER), by_pipe("git+", "mcp", *PLAIN_SERVER)),
            ("stdio to HTTP", by_http(url), by_pipe("git+", "mcp", "--url", url)),
            ("HTTP", by_http(url), by_http(listener)),
        ):
            _, bare, _, taken = lab.seconds(pause, direct, pause, through, runs=CALLS)
            detail = f"{taken * 1000:.2f} ms less {bare * 1000:.2f}"
            yield Figure(f"The gateway adds to a call: {name}", (taken - bare) * 1000, "ms", detail, at_most=1)
    yield lab.against_python("The gateway's start and end", sandbox, lambda: sandbox.gitplus("mcp", "true", env=env))
    yield from at_two_sizes(lab, "mcp", 1000, "calls at once", _many)
    yield from at_two_sizes(lab, "mcp", 2, "MB in one call", _large)


def _many(sandbox, size):
    return _piped(sandbox, "".join(call(number, text="hello") for number in range(size)))


def _large(sandbox, size):
    return _piped(sandbox, call(1, text="a" * size * 10**6))


def _piped(sandbox, lines):
    def ask():
        done = sandbox.gitplus("mcp", *PLAIN_SERVER, stdin=lines, env={"GITPLUS_WORKFLOW_DIR": str(sandbox.home)})
        assert (done.stdout.count("\n"), done.stderr) == (lines.count("\n"), "")

    return ask

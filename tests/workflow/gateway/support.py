"""Servers to stand in front of, and lines to send them."""

import json
import sys
from contextlib import contextmanager
from pathlib import Path

SDK_SERVER = [sys.executable, str(Path(__file__).with_name("sdk_server.py"))]
PLAIN_SERVER = [sys.executable, str(Path(__file__).with_name("plain_server.py"))]


def request(number, method, **params):
    return json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}) + "\n"


def call(number, meta=None, name="echo", **arguments):
    return request(number, "tools/call", name=name, arguments=arguments, **{"_meta": meta} if meta else {})


@contextmanager
def serving(sandbox, *command, env=None):
    """A program that prints its URL, and serves until it is told to stop."""
    with sandbox.start(*command, env=env) as process:
        try:
            url = process.stdout.readline().strip()
            assert url, process.stderr.read()
            yield url
        finally:
            process.terminate()
            assert "Traceback" not in process.communicate(timeout=60)[1]

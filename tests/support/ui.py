"""A running `git+ ui`, and a Chromium to look at it with."""

import http.client
import json
import shutil
import signal
from contextlib import contextmanager
from urllib.parse import urlsplit

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]


class Served:
    def __init__(self, address):
        self.address = address
        self.host, self.token = urlsplit(address).netloc, address.rpartition("?token=")[2]

    def request(self, path, method="GET", **headers):
        """The response, with its `body` read. The token goes as a bearer unless `Authorization` is given."""
        connection = http.client.HTTPConnection(self.host, timeout=600)
        connection.request(method, path, headers={"Authorization": f"Bearer {self.token}"} | headers)
        response = connection.getresponse()
        response.body = response.read()
        connection.close()
        return response

    def get(self, path, status=200):
        response = self.request(f"/api/{path}")
        assert response.status == status, response.body
        return json.loads(response.body)


@contextmanager
def serving(sandbox, *options):
    """It must end quietly at a Ctrl-C, having failed no request."""
    default_interrupt = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with sandbox.start("git+", "ui", *options, **default_interrupt) as process:
        try:
            yield Served(process.stdout.readline().strip())
            process.send_signal(signal.SIGINT)
            said = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert (process.returncode, len(said.splitlines())) == (0, 1), said


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert path, "No chromium is on PATH. Install it, for example with `apt-get install chromium`."
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=QUIET) as browser:
        yield browser

"""The deployment of docs/deployment.md, with its own configuration, on a real Collector. See `make test-collector`."""

import re
import socket
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

import pytest

from tests.fleet.fleet import Fleet, Load, sums_in
from tests.support import otlp
from tests.support.wreckage import eventually

pytestmark = pytest.mark.collector
ROOT = Path(__file__).parents[2]
_PASSED_ON = ("Content-Type", "Content-Encoding", "Authorization")


class Balancer(BaseHTTPRequestHandler):
    """It takes the receivers in turn, and loses every third answer, so that the Collector sends that batch again."""

    def do_POST(self):
        balancer, number = self.server, next(self.server.numbers)
        body = self.rfile.read(int(self.headers["Content-Length"]))
        receiver = balancer.fleet.servers[number % len(balancer.fleet.servers)]
        try:
            headers = {name: self.headers[name] for name in _PASSED_ON}
            status, answer, _ = receiver.post(body, path=self.path, token=None, headers=headers)
        except OSError:
            status, answer = 502, b""
        if number % 3 == 0:
            status, answer = 504, b""
        self.send_response(status)
        self.send_header("Content-Length", len(answer))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *_):
        pass


@contextmanager
def balanced(fleet):
    with ThreadingHTTPServer(("127.0.0.1", 0), Balancer) as balancer:
        balancer.fleet, balancer.numbers = fleet, count()
        threading.Thread(target=balancer.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{balancer.server_port}"
        finally:
            balancer.shutdown()


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def collector(machine, url):
    """It ends by `kill -9`, so whatever it has acknowledged and not delivered must be in its queue on disk."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings, quiet = machine.home / "otelcol.yaml", machine.home / "no-port-for-metrics.yaml"
    quiet.write_text("service: {telemetry: {metrics: {level: none}}}")
    settings.write_text(re.search(r"```yaml\n(.*?)```", (ROOT / "docs/deployment.md").read_text(), re.S)[1])
    env = {"QUEUE_FOLDER": str(machine.home), "LISTEN_ON": f"127.0.0.1:{port}", "GITPLUS_URL": url}
    command = (ROOT / "build/collector/otelcol", f"--config={settings}", f"--config={quiet}")
    with machine.start(*command, env=env | {"GITPLUS_TOKEN": otlp.TOKEN}, stdout=None, stderr=None) as process:
        try:
            eventually(lambda: process.poll() is not None or listens(port))
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def test_nothing_is_lost_or_doubled_though_the_collector_and_a_receiver_are_killed(tmp_path, sandbox):
    load = Load(sessions=6, runs=900)
    requests, calls = load.requests(50), sum(sums["invocations"] for sums in load.ledger.values())

    def send(url, part):
        for request in part:
            assert otlp.post(url, request, token=None)[0] == 200
            time.sleep(0.05)

    with Fleet(tmp_path) as fleet, balanced(fleet) as receivers:
        fleet.start(every="3s")
        with collector(sandbox, receivers) as url:
            send(url, requests[::2])
        fleet.servers[0].process.kill()
        with collector(sandbox, receivers) as url:
            send(url, requests[1::2])
            fleet.servers[0] = fleet.serve(fleet.machines[0])
            eventually(lambda: time.sleep(1) or sums_in(fleet.remote) == load.ledger)
        fleet.stop()
        sums, verified = fleet.read()
    assert sums == load.ledger
    assert verified["verifiedRecords"] > calls
    assert {problem["kind"] for problem in verified["problems"]} <= {"not-closed"}

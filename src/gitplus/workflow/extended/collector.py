"""Collector mode (section 6.3): an OpenTelemetry Collector that lives as long as a job's last step.

It is started only once the agent has ended, since any process of the same user can read its environment. It alone
sends a credential. That it took a request proves nothing, so its own counters say what each endpoint received.
"""

import json
import re
import shutil
import socket
import subprocess
import time
import urllib.request
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from gitplus.errors import GitPlusError
from gitplus.otlp.destination import Destination
from gitplus.otlp.export import Exporter
from gitplus.otlp.request import SIGNALS, Request, Signal
from gitplus.workflow.runtime import delivery, mirror
from gitplus.workflow.runtime.delivery import Batches, Delivery
from gitplus.workflow.runtime.redaction import REDACTED
from gitplus.workflow.runtime.runner import Runner

AUDIT, CONFIGURATION = "audit.jsonl", "collector.yaml"
START_SECONDS = 20
STOP_SECONDS = 5

_UNITS = {"traces": "spans", "metrics": "metric_points", "logs": "log_records"}
_COUNTER = re.compile(
    r"^otelcol_exporter_(sent|send_failed|enqueue_failed)_(\w+?)(?:_total)?\{(.*)\} (\S+)", re.MULTILINE
)
_INHERITED = re.compile(r"(?i)(?:https?|no)_proxy|SSL_CERT_(?:FILE|DIR)|PATH").fullmatch
_BLOCKED = (
    r"\b(?:gh[pousr]_|github_pat_|sk-)[\w-]{16,}",
    r"(?i)\bbearer [\w.~+/=-]{16,}",
    r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*",
)
"""A second line of defence, in Go's syntax. All that the Collector gets has passed our own filter."""


def program(runner: Runner) -> str | None:
    return shutil.which(runner.get("GITPLUS_COLLECTOR") or "otelcol-contrib", path=runner.get("PATH"))


def configuration(
    endpoints: Mapping[int, Destination], port: int, counters: int, audit: Path
) -> tuple[dict[str, Any], dict[str, str]]:
    """The configuration, which holds no address or header's value, and the variables that it reads them from."""
    variables: dict[str, str] = {}

    def hidden(value: str) -> str:
        variables[name := f"GITPLUS_OTLP_{len(variables)}"] = value.replace("$", "$$")
        return f"${{env:{name}}}"

    exporters = {
        f"otlp_http/{place}": {
            **{f"{signal}_endpoint": hidden(delivery.address(to, signal)) for signal in SIGNALS},
            "headers": {name: hidden(value) for name, value in to.headers.items()},
            "timeout": "5s",
            "sending_queue": {"enabled": True, "queue_size": 1000},
            "retry_on_failure": {"initial_interval": "200ms", "max_interval": "1s", "max_elapsed_time": "3s"},
        }
        for place, to in endpoints.items()
    }
    onward = {"receivers": ["otlp"], "processors": ["redaction", "batch"], "exporters": list(exporters)}
    pipelines = {str(signal): onward for signal in SIGNALS if exporters}
    pipelines["traces/audit"] = {"receivers": ["otlp"], "processors": ["redaction"], "exporters": ["file/audit"]}
    reader = {"pull": {"exporter": {"prometheus": {"host": "127.0.0.1", "port": counters}}}}
    redaction = {"allow_all_keys": True, "blocked_values": _BLOCKED, "masking_string": REDACTED, "summary": "silent"}
    settings = {
        "receivers": {"otlp": {"protocols": {"http": {"endpoint": f"127.0.0.1:{port}"}}}},
        "processors": {"redaction": redaction, "batch": {"timeout": "100ms", "send_batch_size": 512}},
        "exporters": exporters | {"file/audit": {"path": str(audit)}},
        "service": {"telemetry": {"metrics": {"readers": [reader]}}, "pipelines": pipelines},
    }
    return settings, variables


class Collector:
    """One that is running."""

    def __init__(self, runner: Runner, places: list[int], port: int, counters: int) -> None:
        self._runner, self._places = runner, places
        self._exporter = Exporter(Destination(f"http://127.0.0.1:{port}"))
        self._counters = f"http://127.0.0.1:{counters}/metrics"
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def send(self, signal: Signal, batches: Batches, seconds: float) -> dict[int, Delivery]:
        """Once for each signal. It waits until each endpoint has its share, or the Collector has given up on it."""
        deadline, items = time.monotonic() + seconds, sum(count for _, count in batches)
        deliveries = {place: Delivery(items) for place in self._places}
        with self._runner.carrying_on("gh_aw.export.failure", f"The Collector did not take the {signal}"):
            for body, _ in batches if self._places or signal == "traces" else ():
                self._exporter.send(Request(signal, "json", body), seconds=max(deadline - time.monotonic(), 0.1))
            while deliveries and not self._settled(signal, deliveries) and time.monotonic() < deadline:
                time.sleep(0.05)
        delivery.report(self._runner, signal, deliveries, seconds)
        return deliveries

    def _settled(self, signal: Signal, deliveries: dict[int, Delivery]) -> bool:
        counts = Counter[tuple[int, bool]]()
        with self._opener.open(self._counters, timeout=STOP_SECONDS) as reply:
            for result, unit, labels, value in _COUNTER.findall(reply.read().decode()):
                if unit == _UNITS[signal] and (found := re.search(r'exporter="otlp_http/(\d+)"', labels)):
                    counts[int(found[1]), result == "sent"] += int(float(value))
        for place, sent in deliveries.items():
            sent.answered, sent.failure = counts[place, True], "the Collector gave up" if counts[place, False] else ""
        return all(sent.answered + counts[place, False] >= sent.items for place, sent in deliveries.items())


@contextmanager
def running(runner: Runner, path: str, endpoints: Mapping[int, Destination], folder: Path) -> Iterator[Collector]:
    """It leaves its configuration and the audit branch in `folder`. Raises GitPlusError if it does not start."""
    port, counters = free_ports()
    settings, variables = configuration(endpoints, port, counters, folder / AUDIT)
    mirror.replace(folder / CONFIGURATION, json.dumps(settings, indent=2).encode() + b"\n")
    env = {name: value for name, value in runner.environ.items() if _INHERITED(name)} | variables
    with started(path, folder / CONFIGURATION, env, port):
        yield Collector(runner, list(endpoints), port, counters)


@contextmanager
def started(path: str, settings: Path, env: Mapping[str, str], port: int) -> Iterator[None]:
    """What it prints is dropped, since that quotes addresses and replies."""
    quiet: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen([path, f"--config=file:{settings}"], env=env, umask=0o077, **quiet) as process:
        try:
            deadline = time.monotonic() + START_SECONDS
            while not _listens(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise GitPlusError("it did not start. It needs the components and release that the docs name")
                time.sleep(0.02)
            yield
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(STOP_SECONDS)
            process.kill()


def free_ports() -> list[int]:
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(2)]


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0

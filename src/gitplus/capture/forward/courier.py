"""Deliver what each route selects, and count what could not be delivered."""

import json
import subprocess
import time
from collections import Counter
from collections.abc import Sequence

import msgspec

from gitplus.capture.forward.selection import Routes, select
from gitplus.capture.harness.backend import Route
from gitplus.otlp.export import Exporter, ExportError, host_of, split_address
from gitplus.otlp.request import Request

HELPER_LIFETIME_SECONDS = 29 * 60
"""How long the agents themselves keep the output of a headers helper."""


class Courier:
    """For one thread. Each destination keeps one exporter, and each failure adds to `losses` under its reason."""

    def __init__(self, losses: Counter[str]) -> None:
        self._losses = losses
        self._exporters: dict[bytes, Exporter] = {}
        self._helped: dict[str, tuple[float, dict[str, str]]] = {}

    def deliver(self, batch: Sequence[Request], routes: Routes) -> None:
        for route, request in select(batch, routes):
            destination = route.destinations[request.signal]
            exporter = self._exporters.setdefault(msgspec.json.encode(destination), Exporter(destination))
            try:
                exporter.send(request, self._helper_headers(route))
            except ExportError as error:
                self._losses[f"{host_of(split_address(destination.url)) or 'localhost'}: {error}"] += len(batch)

    def close(self) -> None:
        for exporter in self._exporters.values():
            exporter.close()

    def _helper_headers(self, route: Route) -> dict[str, str]:
        command = route.headers_helper
        if command is None:
            return {}
        if command not in self._helped or self._helped[command][0] < time.monotonic():
            try:
                done = subprocess.run(
                    command, shell=True, stdin=subprocess.DEVNULL, capture_output=True, timeout=30, check=True
                )
                headers = {name.lower(): str(value) for name, value in json.loads(done.stdout).items()}
            except (subprocess.SubprocessError, ValueError, AttributeError):
                raise ExportError("the headers helper did not print a JSON object") from None
            self._helped[command] = (time.monotonic() + HELPER_LIFETIME_SECONDS, headers)
        return self._helped[command][1]

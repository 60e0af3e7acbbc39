"""The thread that forwards. Whatever the backend does, recording neither waits nor fails."""

import threading
from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING

import msgspec

from gitplus.capture.forward.backlog import Backlog
from gitplus.capture.harness.backend import Backend, Route
from gitplus.errors import GitPlusError
from gitplus.otlp.request import Request
from gitplus.words import some

if TYPE_CHECKING:
    from gitplus.capture.forward.courier import Courier

FLUSH_SECONDS = 5.0


class Forwarder:
    """With no backend, it does nothing."""

    def __init__(self, backend: Backend | None) -> None:
        self._backend = backend
        self._backlog = Backlog()
        self._losses: Counter[str] = Counter()
        self._overflow = 0
        self._in_flight = 0
        self._courier: Courier | None = None
        # A daemon, so that a backend that hangs cannot keep the process alive.
        self._thread = threading.Thread(target=self._work, name="forward", daemon=True)
        self._thread.start()

    def offer(self, request: Request) -> None:
        """Never blocks and never raises. A request for which there is no room is counted and dropped."""
        if self._backend and not self._backlog.put(request):
            self._overflow += 1

    def close(self, seconds: float = FLUSH_SECONDS) -> list[str]:
        """Flush for at most `seconds`, and return a line for each reason why something was not delivered."""
        self._backlog.close()
        self._thread.join(seconds)
        losses = Counter(dict(self._losses))
        losses["it was too slow"] += self._overflow + self._in_flight + len(self._backlog)
        return [
            f"{some(count, 'request')} did not reach your OTLP backend ({reason}). Recording is unaffected."
            for reason, count in (+losses).items()
        ]

    def _work(self) -> None:
        while self._backend and (batch := self._backlog.take()):
            self._in_flight = len(batch)
            try:
                self._forward(batch, _routes(self._backend))
            except Exception as error:
                reason = str(error) if isinstance(error, GitPlusError) else type(error).__name__
                self._losses[reason] += len(batch)
            self._in_flight = 0
        if self._courier:
            self._courier.close()

    def _forward(self, batch: list[Request], routes: dict[str | None, Route | None]) -> None:
        """Most runs have no backend, and never pay for decoding or for the exporter's imports."""
        if any(route and batch[0].signal in route.destinations for route in routes.values()):
            from gitplus.capture.forward.courier import Courier

            self._courier = self._courier or Courier(self._losses)
            self._courier.deliver(batch, routes)


def _routes(backend: Backend) -> dict[str | None, Route | None]:
    """The routes as they stand now. The child can write where shims do, so a command is never taken from there."""
    routes: dict[str | None, Route | None] = {None: backend.default}
    for agent, known in backend.agents.items():
        path = backend.late / f"{agent}.json"
        late = msgspec.json.decode(path.read_bytes(), type=Route | None) if path.exists() else known
        routes[agent] = known if late == known else late and replace(late, headers_helper=None)
    return routes

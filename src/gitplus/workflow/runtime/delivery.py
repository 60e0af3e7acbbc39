"""Fan-out: every endpoint at once, each on its own, and all within one deadline (sections 6.4 and 16)."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from threading import Semaphore, Thread
from typing import TYPE_CHECKING

from gitplus.otlp.destination import Destination
from gitplus.otlp.request import Request, Signal
from gitplus.words import some
from gitplus.workflow.runtime.payload import Payload, encode
from gitplus.workflow.runtime.runner import Runner

if TYPE_CHECKING:
    from gitplus.otlp.export import Exporter

BATCH_BYTES = 2**19
FLUSH_SECONDS = 3
"""How long a step that has other work may wait for the endpoints."""
LAST_FLUSH_SECONDS = 10

Batches = list[tuple[bytes, int]]
"""Bodies of requests, each with its number of spans, points or records."""
_MAX_UNANSWERED = 8
_ITEMS = {"traces": "span", "metrics": "metric point", "logs": "log record"}


@dataclass
class Delivery:
    """One endpoint's share. `answered` counts the items in requests that it accepted, `rejected` among them."""

    items: int
    answered: int = 0
    rejected: int = 0
    retries: int = 0
    failure: str = ""

    @property
    def whole(self) -> bool:
        return self.answered == self.items

    @property
    def complete(self) -> bool:
        return self.whole and not self.rejected

    @property
    def cause(self) -> str:
        """The class of its failure."""
        if self.failure.startswith(("HTTP 4", "HTTP 5")):
            return f"http_{self.failure[5]}xx"
        return "rejected" if self.whole else "unavailable" if self.failure else "timeout"


class Sender:
    """Sends one signal to one endpoint. A process that flushes often keeps it, and so loads certificates once."""

    def __init__(self, destination: Destination, signal: Signal = "traces") -> None:
        self._destination = replace(destination, url=address(destination, signal)) if destination.exact else destination
        self._signal = signal
        self._idle: list[Exporter] = []
        self._room = Semaphore(_MAX_UNANSWERED)

    def start(self, batches: Batches, delivery: Delivery, deadline: float) -> Thread | None:
        """In a daemon, so that an endpoint that answers a byte at a time cannot keep the job waiting."""
        if not self._room.acquire(blocking=False):
            delivery.failure = "its earlier answers have not ended"
            return None
        thread = Thread(target=self._send, args=(batches, delivery, deadline), daemon=True)
        thread.start()
        return thread

    def _send(self, batches: Batches, delivery: Delivery, deadline: float) -> None:
        from gitplus.otlp.export import Exporter, ExportError

        exporter = self._idle.pop() if self._idle else Exporter(self._destination)
        exporter.retries = 0
        try:
            for body, count in batches:
                if (left := deadline - time.monotonic()) <= 0:
                    break
                try:
                    delivery.rejected += min(exporter.send(Request(self._signal, "json", body), seconds=left), count)
                    delivery.answered += count
                except ExportError as error:
                    delivery.failure = error.problem
                delivery.retries = exporter.retries
        finally:
            self._idle.append(exporter)
            self._room.release()


def deliver(
    runner: Runner, work: Mapping[int, tuple[Destination, Sequence[Payload]]], seconds: float
) -> dict[int, Delivery]:
    """Send each endpoint its payloads, which have been filtered, and report whatever did not arrive."""
    batched = {place: (destination, list(batches_of(payloads))) for place, (destination, payloads) in work.items()}
    return dispatch(runner, "traces", batched, seconds)


def dispatch(
    runner: Runner, signal: Signal, work: Mapping[int, tuple[Destination | Sender, Batches]], seconds: float
) -> dict[int, Delivery]:
    """The same for requests of any signal that are already encoded."""
    deadline = time.monotonic() + seconds
    deliveries, threads = {}, []
    for place, (to, batches) in work.items():
        deliveries[place] = delivery = Delivery(sum(count for _, count in batches))
        threads.append((to if isinstance(to, Sender) else Sender(to, signal)).start(batches, delivery, deadline))
    for thread in filter(None, threads):
        thread.join(max(deadline - time.monotonic(), 0))
    deliveries = {place: replace(delivery) for place, delivery in deliveries.items()}  # A late answer changes nothing.
    report(runner, signal, deliveries, seconds)
    return deliveries


def report(runner: Runner, signal: Signal, deliveries: Mapping[int, Delivery], seconds: float) -> None:
    for place, delivery in deliveries.items():
        if delivery.retries and runner.signals:
            message = f"Endpoint {place} was tried again for {some(delivery.retries, 'request')}"
            runner.report("gh_aw.export.retry", message, "info", endpoint=place, retries=delivery.retries)
        if lost := delivery.items - delivery.answered + delivery.rejected:
            reason = "it rejected them" if delivery.whole else delivery.failure or f"no answer in {seconds:g} s"
            message = f"{lost} of {some(delivery.items, _ITEMS[signal])} did not reach endpoint {place} ({reason})"
            counts = {"endpoint": place, "lost": lost, "spans" if signal == "traces" else signal: delivery.items}
            runner.report("gh_aw.export.failure", message, "warning", cause=delivery.cause, **counts)


def address(destination: Destination, signal: Signal) -> str:
    """A URL that ends in `/v1/traces` has its other signals beside it."""
    path, mark, query = destination.url.partition("?")
    if destination.exact and (signal == "traces" or not path.rstrip("/").endswith("/v1/traces")):
        return destination.url
    return f"{path.rstrip('/').removesuffix('/v1/traces' * destination.exact)}/v1/{signal}{mark}{query}"


def batches_of(payloads: Sequence[Payload]) -> Iterator[tuple[bytes, int]]:
    batch, size = Payload([]), 0
    for number, payload in enumerate(payloads, 1):
        batch.resource_spans += payload.resource_spans
        size += len(encode(payload))
        if size >= BATCH_BYTES or number == len(payloads):
            yield encode(batch), len(batch.spans)
            batch, size = Payload([]), 0

"""Fan-out: every endpoint at once, each on its own, and all within one deadline (sections 6.4 and 16)."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from threading import Thread

from gitplus.otlp.destination import Destination
from gitplus.otlp.request import Request
from gitplus.workflow.runtime.payload import Payload, encode
from gitplus.workflow.runtime.runner import Runner

BATCH_BYTES = 2**19


@dataclass
class Delivery:
    """One endpoint's share, in spans. `answered` counts those in requests that it accepted, `rejected` among them."""

    spans: int
    answered: int = 0
    rejected: int = 0
    failure: str = ""

    @property
    def whole(self) -> bool:
        return self.answered == self.spans


def deliver(
    runner: Runner, work: Mapping[int, tuple[Destination, Sequence[Payload]]], seconds: float
) -> dict[int, Delivery]:
    """Send each endpoint its payloads, which have been filtered, and report whatever did not arrive."""
    deadline = time.monotonic() + seconds
    deliveries, threads = {}, []
    for place, (destination, payloads) in work.items():
        batches = list(_batches(payloads))
        deliveries[place] = delivery = Delivery(sum(count for _, count in batches))
        # A daemon, so that an endpoint that answers a byte at a time cannot keep the job waiting.
        threads.append(Thread(target=_send, args=(destination, batches, delivery, deadline), daemon=True))
        threads[-1].start()
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))
    for place, delivery in deliveries.items():
        if lost := delivery.spans - delivery.answered + delivery.rejected:
            reason = "it rejected them" if delivery.whole else delivery.failure or f"no answer in {seconds:g} s"
            message = f"{lost} of {delivery.spans} span(s) did not reach endpoint {place} ({reason})"
            runner.report("gh_aw.export.failure", message, endpoint=place, lost=lost, spans=delivery.spans)
    return deliveries


def _send(destination: Destination, batches: list[tuple[bytes, int]], delivery: Delivery, deadline: float) -> None:
    from gitplus.otlp.export import Exporter, ExportError

    exporter = Exporter(destination)
    for body, count in batches:
        if (left := deadline - time.monotonic()) <= 0:
            return
        try:
            delivery.rejected += min(exporter.send(Request("traces", "json", body), seconds=left), count)
            delivery.answered += count
        except ExportError as error:
            delivery.failure = error.problem


def _batches(payloads: Sequence[Payload]) -> Iterator[tuple[bytes, int]]:
    batch, size = Payload([]), 0
    for number, payload in enumerate(payloads, 1):
        batch.resource_spans += payload.resource_spans
        size += len(encode(payload))
        if size >= BATCH_BYTES or number == len(payloads):
            yield encode(batch), sum(1 for _ in batch.walk())
            batch, size = Payload([]), 0

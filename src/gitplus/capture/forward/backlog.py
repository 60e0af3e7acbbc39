"""Requests that wait to be forwarded, in bounded memory."""

import threading
import time
from collections import deque

from gitplus.otlp.request import Request

MAX_BYTES = 64 * 2**20
OVERHEAD_BYTES = 256
"""Charged for each request, so that empty ones are bounded too."""
LATE_SECONDS = 1.0
MAX_BATCH_BYTES = 2**20


class Backlog:
    """Any thread may `put`; one thread `take`s."""

    def __init__(self) -> None:
        self._waiting: deque[tuple[float, Request]] = deque()
        self._bytes = 0
        self._closed = False
        self._changed = threading.Condition()

    def __len__(self) -> int:
        return len(self._waiting)

    def put(self, request: Request) -> bool:
        """Add a request, unless there is no room for it."""
        with self._changed:
            if self._closed or self._bytes + len(request.body) > MAX_BYTES:
                return False
            self._waiting.append((time.monotonic(), request))
            self._bytes += len(request.body) + OVERHEAD_BYTES
            self._changed.notify()
            return True

    def take(self) -> list[Request]:
        """Wait for the oldest request; empty once closed and drained.

        We make producers send small batches often, which can outrun a distant backend. So a request that has waited
        long comes with others of its kind, to be sent as one.
        """
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed)
            if not self._waiting:
                return []
            since, first = self._waiting.popleft()
            batch, size = [first], len(first.body)
            if time.monotonic() - since > LATE_SECONDS:
                for _ in range(len(self._waiting)):
                    _, request = entry = self._waiting.popleft()
                    if _kind(request) == _kind(first) and size + len(request.body) <= MAX_BATCH_BYTES:
                        batch.append(request)
                        size += len(request.body)
                    else:
                        self._waiting.append(entry)
            self._bytes -= size + OVERHEAD_BYTES * len(batch)
            return batch

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()


def _kind(request: Request) -> tuple[str, str, bool]:
    return request.signal, request.encoding, request.over_grpc

"""The queue between the transports and the one thread that records. Requests that wait together share a write."""

import hmac
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from threading import Condition, Thread
from typing import Protocol

from gitplus.errors import GitPlusError, StorageError
from gitplus.otlp import limits
from gitplus.otlp.request import Receipt, Request

SESSION_HEADER = "gitplus-session"
GROUP_BYTES = 2**20


class Overloaded(StorageError):
    """Too much is waiting. The sender should retry."""

    def __init__(self) -> None:
        super().__init__("The receiver is busy", "Retry shortly.")


class Sink(Protocol):
    """Where requests go."""

    def record(self, requests: Sequence[Request]) -> Sequence[Receipt | GitPlusError]:
        """Make the requests durable, and answer each."""

    def refused(self, error: GitPlusError) -> None:
        """Hear of a request from a rightful sender that never got as far as `record`."""


class Intake:
    """Accepts requests from any thread."""

    def __init__(self, sink: Sink, token: str) -> None:
        self.refused = sink.refused
        self._sink = sink
        self._token = token.encode()
        self._waiting: deque[tuple[Request, Future[Receipt]]] = deque()
        self._bytes = 0
        self._open = True
        self._change = Condition()
        self._worker = Thread(target=self._work, daemon=True)
        self._worker.start()

    def admits(self, credential: bytes) -> bool:
        """Whether `credential` is the token, bare or as a bearer."""
        return hmac.compare_digest(credential.rpartition(b" ")[2], self._token)

    def submit(self, request: Request) -> Future[Receipt]:
        """Queue a request. The future is done once it is durable. Raises Overloaded."""
        answer: Future[Receipt] = Future()
        answer.set_running_or_notify_cancel()
        with self._change:
            if self._open and self._bytes + len(request.body) <= limits.WAITING_BYTES:
                self._bytes += len(request.body)
                self._waiting.append((request, answer))
                self._change.notify()
                return answer
        self.refused(busy := Overloaded())  # Nothing says that the sender will try again.
        raise busy

    def close(self) -> None:
        """Refuse new requests, and record those that are waiting."""
        with self._change:
            self._open = False
            self._change.notify()
        self._worker.join()

    def _work(self) -> None:
        while group := self._next_group():
            requests = [request for request, _ in group]
            try:
                results = self._sink.record(requests)
            except Exception as fault:  # A fault of ours must not leave senders waiting, or end the receiver.
                error = StorageError(f"Git+ failed on a request ({type(fault).__name__})", "Please report this.")
                self.refused(error)
                results = [error] * len(group)
            for (_, answer), result in zip(group, results, strict=True):
                if isinstance(result, Receipt):
                    answer.set_result(result)
                else:
                    answer.set_exception(result)

    def _next_group(self) -> list[tuple[Request, Future[Receipt]]]:
        with self._change:
            self._change.wait_for(lambda: self._waiting or not self._open)
            group, size = [], 0
            while self._waiting and size < GROUP_BYTES:
                group.append(self._waiting.popleft())
                size += len(group[-1][0].body)
            self._bytes -= size
            return group

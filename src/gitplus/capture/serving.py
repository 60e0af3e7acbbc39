"""A receiver's sink that runs for months: nothing in it grows with the sessions that it has seen."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import islice

from gitplus.capture.normalize import Route
from gitplus.capture.novelty import LOOK_BACK
from gitplus.capture.recorder import Recorder
from gitplus.errors import GitPlusError, StorageError
from gitplus.ledger.writer import Writer
from gitplus.otlp.request import Receipt, Request
from gitplus.records import ids
from gitplus.records.document import Fact

OPEN_LANES = 2000
"""Past this, the lanes of the sessions that have been silent for longest are closed."""
_CLOSED_AT_ONCE = 16
_REPEAT_SECONDS = 10


class Serving:
    """`sampling` is what the operator vouches for. `records` and `lanes` count what was written."""

    def __init__(
        self, writer: Writer, route: Route, stage: str | None, sampling: str, say: Callable[[str], None]
    ) -> None:
        self.records = 0
        self.lanes = 0
        self._writer = writer
        self._sampling = sampling
        self._say = say
        self._said = ("", 0.0)
        self._recorder = Recorder(writer, route, stage, self._report, look_back=LOOK_BACK)
        self._recorder.observers.append(self._count)

    def record(self, requests: Sequence[Request]) -> Sequence[Receipt | GitPlusError]:
        answers = self._recorder.record(requests)
        if (excess := len(self._writer.written) - OPEN_LANES) > 0:
            idle = list(islice(self._writer.written, max(excess, _CLOSED_AT_ONCE)))
            with suppress(StorageError):  # They stay open, and the next request tries again.
                self._writer.close_lanes(idle, self._recorder.health(self._sampling))
                self.lanes += len(idle)
        return answers

    def refused(self, error: GitPlusError) -> None:
        self._recorder.refused(error)

    def close(self) -> list[str]:
        """Close the lanes that are still open, and return their sessions."""
        sessions = list(map(ids.name_of, self._writer.written))
        self.lanes += len(sessions)
        self._recorder.close(self._sampling)
        return sessions

    def _count(self, records: list[tuple[str, Fact]]) -> None:
        self.records += len(records)

    def _report(self, message: str) -> None:
        """A full disk fails every request alike, and the log may be on that disk."""
        if message != self._said[0] or time.monotonic() > self._said[1]:
            self._said = (message, time.monotonic() + _REPEAT_SECONDS)
            self._say(message)

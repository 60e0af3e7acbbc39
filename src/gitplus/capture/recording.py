"""The parts that work while a command runs: the receiver, the recorder, and the forwarder to the user's backend."""

import socket
from collections.abc import Sequence

from gitplus.audit.session import Reader, Session
from gitplus.capture import routing
from gitplus.capture.forward import Forwarder
from gitplus.capture.harness import Backend
from gitplus.capture.recorder import Recorder
from gitplus.errors import GitPlusError
from gitplus.ledger.writer import Writer
from gitplus.otlp.receiver import Receiver
from gitplus.otlp.request import Receipt, Request
from gitplus.records import ids
from gitplus.work.opening import open_session


class Recording:
    """One run's session. All that arrives with its token belongs to it."""

    def __init__(
        self, writer: Writer, session: str, listener: socket.socket, token: str, backend: Backend | None
    ) -> None:
        self.notices: list[str] = []
        self.records = 0
        self._session = session
        self._writer = writer
        writer.answer_for(ids.TRACE_REFS + session)
        self.recorder = Recorder(writer, routing.fixed(session), "sdk-export")
        self._forwarder = Forwarder(backend)
        self._receiver = Receiver(listener, token, self)

    @property
    def lost(self) -> bool:
        """Whether something arrived that is not in the record."""
        return bool(self.recorder.lost_requests or self.recorder.rejected)

    def open(self, harness: str | None) -> None:
        """Write the session's opening. The writer is the recorder's, which may already be using it."""
        with self.recorder.lock:
            open_session(self._writer, self._session, harness)

    def record(self, requests: Sequence[Request]) -> Sequence[Receipt | GitPlusError]:
        """Forward and record. Neither waits for the other, or depends on its success."""
        for request in requests:
            self._forwarder.offer(request)
        return self.recorder.record(requests)

    def refused(self, error: GitPlusError) -> None:
        self.recorder.refused(error)

    def finish(self, status: int) -> None:
        """Drain, and close the session. We set the child's sampler, so we can vouch that nothing was sampled."""
        self._receiver.stop()
        recorder = self.recorder
        self.records = self._writer.written.total()
        if self.lost:
            counts = {"request(s) lost": recorder.lost_requests, "signal(s) rejected": recorder.rejected}
            losses = ", ".join(f"{count} {what}" for what, count in counts.items() if count)
            self.notices.append(f"{losses}. Last error: {recorder.last_error}")
        try:
            recorder.close("none", ["agent-killed"] if status < 0 else ["agent-failed"] if status else [])
        finally:
            self.notices += self._forwarder.close()

    def read_back(self) -> Session:
        """The session as any reader now finds it."""
        with Reader(self._writer.store) as reader:
            return reader.session(self._session)

"""The parts that work while a command runs: the receiver, the recorder, the watch, the exposures and the forwarder."""

import os
import socket
from collections.abc import Sequence
from contextlib import suppress
from threading import Thread

from gitplus.audit.reader import Reader
from gitplus.audit.session import Session
from gitplus.audit.summing_up import sum_up
from gitplus.capture import routing
from gitplus.capture.exposure.sources import Sources
from gitplus.capture.forward import Forwarder
from gitplus.capture.harness import Backend
from gitplus.capture.hooks import channel
from gitplus.capture.hooks.watch import Watch
from gitplus.capture.hooks.witness import Event
from gitplus.capture.novelty import LOOK_BACK
from gitplus.capture.recorder import Recorder
from gitplus.capture.transitions import Transitions
from gitplus.errors import GitPlusError, StorageError
from gitplus.ledger.writer import Writer
from gitplus.links import settling
from gitplus.otlp.receiver import Receiver
from gitplus.otlp.request import Receipt, Request
from gitplus.records import ids
from gitplus.words import some
from gitplus.work.opening import open_session

_SNAPSHOT_PATIENCE = 5  # Seconds. The user is waiting for their prompt.


class Recording:
    """One run's session. All that arrives with its token belongs to it."""

    def __init__(
        self,
        writer: Writer,
        session: str,
        listener: socket.socket,
        token: str,
        backend: Backend | None,
        transitions: Transitions,
        hooks: int | None,
        sources: Sources,
    ) -> None:
        self.notices: list[str] = []
        self.records = 0
        self._session = session
        self._writer = writer
        writer.answer_for(ids.TRACE_REFS + session)
        self.recorder = Recorder(writer, routing.fixed(session), "sdk-export", look_back=LOOK_BACK)
        self._watch = Watch(self.recorder, session, transitions, alone=False)
        self._exposures = sources.start(self.recorder, session, transitions.boundary)
        self._hooks = hooks
        self._hearing = Thread(target=self._hear, args=[hooks], daemon=True)
        if hooks is not None:
            self._hearing.start()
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
        if self._hooks is not None:
            os.write(self._hooks, b"{}\n")
            self._hearing.join()
        unexposed = self._exposures.finish()
        self._watch.finish(_SNAPSHOT_PATIENCE)
        self.notices += [*unexposed.values(), *self._watch.losses.values()]
        recorder = self.recorder
        self.records = self._writer.written.total()
        if self.lost:
            counts = [(recorder.lost_requests, "request", "lost"), (recorder.rejected, "signal", "rejected")]
            losses = ", ".join(f"{some(count, noun)} {fate}" for count, noun, fate in counts if count)
            self.notices.append(f"{losses}. Last error: {recorder.last_error}")
        try:
            ending = ["agent-killed"] if status < 0 else ["agent-failed"] if status else []
            recorder.close("none", [*ending, *unexposed, *self._watch.losses])
        finally:
            self.notices += self._forwarder.close()

    def link(self) -> None:
        """Say which commits hold the session's work."""
        with Writer(self._writer.store, self._writer.signer) as writer:
            settling.record(writer.store, lambda: writer, self._session)

    def read_back(self) -> Session:
        """The session as any reader now finds it. Its summary is signed on the way, if that can be done."""
        with Reader(self._writer.store) as reader:
            session = reader.session(self._session)
            with suppress(StorageError), self._writer:
                sum_up(self._writer, reader, session)
            return session

    def _hear(self, hooks: int) -> None:
        """Pass the hooks' events on, until the empty one that `finish` sends."""
        events: list[Event] = []
        while {} not in events:
            events = channel.receive(hooks, None)
            self._watch.hear(filter(None, events))

"""An OpenTelemetry span exporter that signs model calls straight into the repository."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from threading import RLock

from gitplus.api.arguments import Place
from gitplus.capture import routing
from gitplus.capture.novelty import LOOK_BACK
from gitplus.capture.recorder import Recorder
from gitplus.errors import BadInput, reason
from gitplus.git import refs
from gitplus.ledger.store import Store
from gitplus.ledger.writer import Writer
from gitplus.links.trailer import SESSION_VARIABLE
from gitplus.otlp.request import Receipt, Request
from gitplus.records import ids
from gitplus.work.opening import open_session

try:
    from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
    from opentelemetry.sdk.trace import ReadableSpan
    from opentelemetry.sdk.trace.export import SpanExporter, SpanExportResult
except ImportError as missing:
    raise ImportError("LedgerExporter needs the OpenTelemetry SDK: install Git+ with its extra, '.[otel]'") from missing

_log = logging.getLogger("gitplus")
_turn = RLock()  # A fork waits for it, so that no child inherits half a write, or the locks of one.
os.register_at_fork(before=_turn.acquire, after_in_parent=_turn.release, after_in_child=_turn.release)


class LedgerExporter(SpanExporter):
    """Records spans into one session, whose id is `session`. A failure is logged, never raised.

    `repo` is any path in the repository, the current folder by default. `session` defaults to that of the `git+ run`
    around the program, else to a new one; a name that no session may have raises GitPlusError. `key` is an OpenSSH
    Ed25519 key to sign with in place of the user's. `unsampled` vouches that the tracer provider samples nothing:
    without it, coverage is never complete.
    """

    def __init__(
        self, repo: Place = None, *, session: str | None = None, key: Place = None, unsampled: bool = False
    ) -> None:
        around = os.environ.get(SESSION_VARIABLE, "")
        self.session = ids.checked_session(session or (around if ids.is_session(around) else ids.new_id()))
        self._repo, self._key = Path(repo or ".").absolute(), Path(key).absolute() if key else None
        self._sampling = "none" if unsampled or self.session == around else "unknown"
        self._maker = os.getpid()
        self._recorders: dict[int, Recorder] = {}  # By process. Those of other processes are never touched.
        self._said: set[str] = set()
        self._lost = self._closed = False

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        """When this succeeds, the spans' records are signed and on disk."""
        with _turn:
            try:
                if self._closed:
                    raise BadInput("Spans came after the exporter was shut down")
                request = Request("traces", "protobuf", encode_spans(spans).SerializeToString())
                [answer] = self._recorder().record([request])
            except Exception as error:
                self._lost = True
                self._warn(reason(error))
                return SpanExportResult.FAILURE
        return SpanExportResult.SUCCESS if isinstance(answer, Receipt) else SpanExportResult.FAILURE

    def force_flush(self, timeout_millis: int = 30_000) -> bool:
        """Nothing is ever held back."""
        return True

    def shutdown(self) -> None:
        """Sign the closing record. The tracer provider calls this when the program ends."""
        with _turn:
            self._closed = True
            try:
                if recorder := self._recorders.pop(os.getpid(), None):
                    recorder.close(self._sampling, ["write-failed"] * self._lost)
            except Exception as error:
                self._warn(f"the session was not closed: {reason(error)}")

    def _recorder(self) -> Recorder:
        """A forked worker often ends with no shutdown, so it promises no closing record."""
        process = os.getpid()
        if process not in self._recorders:
            writer = Writer.open(Store.open(self._repo), _log.info, self._key, lasting=process == self._maker)
            if refs.read(writer.store.records, ids.SESSION_REFS + self.session) is None:
                open_session(writer, self.session, None)
            self._recorders[process] = Recorder(
                writer, routing.fixed(self.session), "embedded", self._warn, look_back=LOOK_BACK
            )
        return self._recorders[process]

    def _warn(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            _log.warning("git+: not all was recorded: %s", message)

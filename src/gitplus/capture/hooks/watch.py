"""What is seen of a session apart from its telemetry: its hooks, its work tree and its transcript."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from gitplus.capture.hooks.witness import Event, Witness
from gitplus.capture.recorder import Recorder
from gitplus.capture.transitions import Transitions
from gitplus.errors import BadInput, reason
from gitplus.records.document import Fact
from gitplus.records.trace import InvocationTelemetry

_LOSSES = {
    "hook-lost": "a hook's event was not recorded",
    "transcript-unread": "the agent's transcript was not recorded in full",
    "snapshot-failed": "the work tree's last changes were not recorded",
}


class Watch:
    """Nothing here raises. `losses` has a health reason and a sentence for each kind of thing that went wrong.

    `alone` says that no telemetry is coming.
    """

    def __init__(self, recorder: Recorder, session: str, transitions: Transitions, *, alone: bool) -> None:
        self.losses: dict[str, str] = {}
        self._recorder = recorder
        self._session = session
        self._transitions = transitions
        self._alone = alone
        self._witness = Witness(self._add, transitions, alone=alone)
        transitions.send_to(self._add)
        recorder.on_arguments = transitions.quote
        recorder.observers += [transitions.saw, self._witness.saw]

    def hear(self, events: Iterable[Event]) -> None:
        for event in events:
            with self._losing("hook-lost"):
                self._witness.hear(event)

    def catch_up(self) -> None:
        """Record the model calls that the transcripts have gained, unless telemetry tells of them."""
        paths = [path for name in self._witness.transcripts if (path := Path(name)).exists()]
        if paths and (self._alone or not self._witness.calls_told):
            with self._losing("transcript-unread"):
                self._read(paths)

    def finish(self, patience: float) -> None:
        """Write what has waited. The last snapshot gets `patience` seconds."""
        self.catch_up()
        with self._losing("hook-lost"):
            self._witness.finish()
        with self._losing("snapshot-failed"):
            self._transitions.finish(patience)

    def _read(self, paths: list[Path]) -> None:
        """A resumed conversation's earlier calls may be in another session, and are never a run's own."""
        from gitplus.audit.index import Holdings
        from gitplus.audit.reader import Reader
        from gitplus.capture.transcripts.files import with_sub_agents
        from gitplus.capture.transcripts.record import record_files

        def known(calls: Sequence[InvocationTelemetry]) -> set[int]:
            if self._alone:
                return holdings.elsewhere(self._session, calls)
            ends = (call.timing.end_unix_nano if call.timing else None for call in calls)
            return {place for place, end in enumerate(ends) if (end or 0) < self._witness.began}

        files = [file for path in paths for file in with_sub_agents(path)]
        with Reader(self._recorder.writer.store) as reader, closing(Holdings(reader)) as holdings:
            if record_files(self._recorder, files, self._session, "hook", known).faults:
                raise BadInput("Part of it could not be read", "`git+ import` says which.")

    def _add(self, facts: Sequence[Fact]) -> None:
        self._recorder.add({self._session: facts})

    @contextmanager
    def _losing(self, loss: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.losses[loss] = f"{_LOSSES[loss]}: {reason(error)}"

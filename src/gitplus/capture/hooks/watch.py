"""What is seen of a session apart from its telemetry: its hooks, its work tree, and at a pinch its transcript."""

from collections.abc import Iterable, Sequence

from gitplus.capture.hooks.witness import Event, Witness
from gitplus.capture.recorder import Recorder
from gitplus.capture.transitions import Transitions
from gitplus.errors import reason
from gitplus.records.document import Fact


class Watch:
    """Nothing here raises. `losses` has a health reason and a sentence for each kind of thing that went wrong.

    `alone` says that no telemetry is coming.
    """

    def __init__(self, recorder: Recorder, session: str, transitions: Transitions, *, alone: bool) -> None:
        self.losses: dict[str, str] = {}
        self._recorder = recorder
        self._session = session
        self._transitions = transitions
        self._witness = Witness(self._add, transitions, alone=alone)
        transitions.send_to(self._add)
        recorder.observers += [transitions.saw, self._witness.saw]

    def hear(self, events: Iterable[Event]) -> None:
        for event in events:
            try:
                self._witness.hear(event)
            except Exception as error:
                self.losses["hook-lost"] = f"a hook's event was not recorded: {reason(error)}"

    def finish(self, patience: float) -> None:
        """Write what has waited. The last snapshot gets `patience` seconds."""
        try:
            self._witness.finish()
        except Exception as error:
            self.losses["hook-lost"] = f"a hook's event was not recorded: {reason(error)}"
        try:
            self._transitions.finish(patience)
        except Exception as error:
            self.losses["snapshot-failed"] = f"the work tree's last changes were not recorded: {reason(error)}"

    def _add(self, facts: Sequence[Fact]) -> None:
        self._recorder.add({self._session: facts})

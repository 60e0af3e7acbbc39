"""Records an agent that no `run` encloses, such as an editor's. A hook starts it, and it ends with the turn."""

import hashlib
import os
import sys
from pathlib import Path

from gitplus.audit.summing_up import sum_up_in_passing
from gitplus.capture import routing
from gitplus.capture.hooks import channel
from gitplus.capture.hooks.entry import LAST_FAULT
from gitplus.capture.hooks.watch import Watch
from gitplus.capture.hooks.witness import Event
from gitplus.capture.novelty import LOOK_BACK
from gitplus.capture.recorder import Recorder
from gitplus.capture.transitions import Transitions
from gitplus.errors import reason
from gitplus.git import refs
from gitplus.git.files import HeldFolder
from gitplus.ledger.store import Store
from gitplus.ledger.writer import Writer
from gitplus.links import settling
from gitplus.records import ids
from gitplus.records.trace import TraceHealth
from gitplus.work.opening import open_session

_PIPE = 0
_IDLE = 1800  # Seconds of silence after which the agent is taken to have been killed.
_SNAPSHOT_PATIENCE = 120
_PAUSE = 15  # Seconds of silence after which the transcript is read without waiting for the turn's end.
_LINGER = 0.4


def main(path: Path, folder: Path) -> None:
    """`path` is the channel, which is also our standard input. Nobody sees our output, so a fault goes to a file."""
    os.chdir("/")
    fault = path.with_name(LAST_FAULT)
    while events := _next_turn(path):
        try:
            losses = _record_turn(Store.open(folder), events)
        except Exception as error:
            losses = [f"a turn was not recorded: {reason(error)}"]
        if losses:
            fault.write_text(losses[0])
        else:
            fault.unlink(missing_ok=True)


def _next_turn(path: Path) -> list[Event]:
    """With nothing waiting, the channel goes, and the next hook starts another of us."""
    with HeldFolder(path.parent):
        if not (events := channel.receive(_PIPE, 0)):
            path.unlink(missing_ok=True)
        return events


def _record_turn(store: Store, events: list[Event]) -> list[str]:
    first = events[0]
    session = f"{first['agent']}-{hashlib.sha256(first['session'].encode()).hexdigest()[:12]}"
    is_new = refs.read(store.records, ids.SESSION_REFS + session) is None
    if is_new and all(event["kind"] == "end" for event in events):
        return []
    transitions = Transitions(store.checkout, session, first["time"], coding_agent=True)
    recorder = Recorder(Writer.open(store, lambda message: None), routing.fixed(session), "hook", look_back=LOOK_BACK)
    watch = Watch(recorder, session, transitions, alone=True)
    try:
        if is_new:
            open_session(recorder.writer, session, first["agent"])
        recorder.add({session: [_health()]})
        while events:
            watch.hear(events)
            events = _more(watch, events[-1]["kind"])
    finally:
        watch.finish(_SNAPSHOT_PATIENCE)
        recorder.add({session: [_health([loss]) for loss in watch.losses]})
        recorder.close()
    with Writer(store, recorder.writer.signer) as writer:
        settling.record(store, lambda: writer, session)
    sum_up_in_passing(recorder.writer, [session])
    return list(watch.losses.values())


def _more(watch: Watch, last: str) -> list[Event]:
    """The turn's next events. An agent may write its last answer down just after it says that it has stopped."""
    if last in ("stop", "end"):
        return channel.receive(_PIPE, _LINGER)
    for _ in range(_IDLE // _PAUSE):
        if events := channel.receive(_PIPE, _PAUSE):
            return events
        watch.catch_up()
    return []


def _health(reasons: list[str] | None = None) -> TraceHealth:
    return TraceHealth(stage="hook", source="hook", sampling="unknown", transformed=False, dropped=0, reasons=reasons)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))

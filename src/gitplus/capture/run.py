"""Records one command. Whatever goes wrong with recording, the command runs, and the loss is said."""

import os
import secrets
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from gitplus.capture import prompts
from gitplus.capture.child import Child
from gitplus.capture.exposure.sources import Sources
from gitplus.capture.harness import Endpoint, Launch, hint_when_silent, wire
from gitplus.capture.hooks import channel
from gitplus.capture.transitions import Transitions
from gitplus.errors import BadInput, reason
from gitplus.git.files import held_temporary_folder
from gitplus.ledger.parcel import scanner_for
from gitplus.ledger.store import Store
from gitplus.ledger.writer import Writer
from gitplus.links import trailer
from gitplus.otlp.listen import listen
from gitplus.records import ids

if TYPE_CHECKING:
    from gitplus.audit.session import Session
    from gitplus.capture.recording import Recording

SESSION_VARIABLE = trailer.SESSION_VARIABLE
"""Tells an exporter inside the program which session the run records into."""
_READ_BACK_AT_MOST = 5000  # Records. Summing up a longer session would keep the user waiting.


@dataclass
class Result:
    """`status` is negative for a signal. `audit` is the session as read back, if it was recorded and is short."""

    status: int
    session: str | None = None
    records: int = 0
    audit: "Session | None" = None
    notices: list[str] = field(default_factory=list)


def run(
    command: Sequence[str],
    repo: Path | None,
    session: str | None,
    key: Path | None,
    say: Callable[[str], None],
    *,
    tap: bool = False,
) -> Result:
    """Run `command` to its end. Raises only for a bad session name, or a command that does not start."""
    session = ids.checked_session(session) if session else ids.new_id()
    with ExitStack() as cleanup:
        try:
            writer = Writer.open(Store.open(repo), say, key, lasting=True)
            listener, url = listen()
            cleanup.enter_context(listener)
            sources = Sources(writer.store.checkout, cleanup, tap=tap)
            endpoint = Endpoint(url, secrets.token_hex(16), sources.logs)
            scratch = cleanup.enter_context(held_temporary_folder("gitplus-run-"))
            launch = wire(command, os.environ, endpoint, scratch, sources.routes)
            sources.agent = launch.harness
            hooks = _listen_for_hooks(scratch, cleanup)
            transitions = Transitions(writer.store.checkout, session, coding_agent=bool(launch.harness))
            cleanup.callback(transitions.abandon)
        except Exception as error:
            say(f"not recording: {reason(error)}")
            return Result(Child(command, os.environ).wait(), notices=["nothing was recorded"])
        for notice in [*launch.notices, *_ask_for_text(writer.store, launch)]:
            say(notice)

        # The child starts first. What it sends while the receiver loads waits in the socket's backlog.
        git_dir = str(writer.store.checkout.git_dir)
        child = Child(launch.argv, {**launch.env, SESSION_VARIABLE: session, trailer.REPOSITORY_VARIABLE: git_dir})
        result = Result(0, session)
        try:
            from gitplus.capture.recording import Recording

            recording = Recording(
                writer, session, listener, endpoint.token, launch.backend, transitions, hooks, sources
            )
        except Exception as error:
            listener.close()
            return Result(child.wait(), notices=[f"nothing was recorded: {reason(error)}"])
        _attempt(result, "the session was not opened", lambda: recording.open(launch.harness))
        result.status = child.wait()
        _finish(recording, result)
        if silence := sources.silence():
            result.notices.append(silence)
        elif result.audit and not result.audit.projection.invocations and not recording.lost:
            result.notices += filter(None, [hint_when_silent(launch)])
        return result


def _ask_for_text(store: Store, launch: Launch) -> list[str]:
    """Where text is captured, have the agent send it, unless it would then reach the user's own backend too."""
    if not prompts.is_wanted(store.checkout):
        return []
    try:
        scanner_for(store.checkout)
    except BadInput as error:
        return [str(error)]
    if launch.backend and (launch.backend.default or any(launch.backend.agents.values())):
        return ["only the text that the agent already sends to your backend is captured"]
    launch.env.update({name: os.environ.get(name, on) for name, on in prompts.switches(launch.harness).items()})
    return []


def _listen_for_hooks(scratch: Path, cleanup: ExitStack) -> int | None:
    """A file system without named pipes is no reason to record nothing."""
    try:
        pipe = channel.listen(str(scratch / channel.RUN_CHANNEL))
    except OSError:
        return None
    cleanup.callback(os.close, pipe)
    return pipe


def _finish(recording: "Recording", result: Result) -> None:
    _attempt(result, "the session was not closed", lambda: recording.finish(result.status))
    _attempt(result, "its commits were not linked", recording.link)
    result.notices += recording.notices
    result.records = recording.records
    if result.records <= _READ_BACK_AT_MOST:
        _attempt(result, "the session could not be read back", lambda: setattr(result, "audit", recording.read_back()))


def _attempt(result: Result, loss: str, step: Callable[[], None]) -> None:
    try:
        step()
    except Exception as error:
        result.notices.append(f"{loss}: {reason(error)}")

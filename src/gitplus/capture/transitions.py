"""Records how the work tree changed, on a thread of its own: no agent and no reply ever waits for a snapshot."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from threading import Event, Lock, Thread
from typing import NamedTuple

from gitplus.audit.causes import TOOL_STOPS
from gitplus.capture.attribution import Suspects
from gitplus.capture.authorship import STIR, Authorship
from gitplus.capture.selection import only_reads
from gitplus.context.caps import MAX_PATHS
from gitplus.context.private import PrivateStore
from gitplus.context.snapshots import Snapshot, Snapshots
from gitplus.context.trimming import trim_daily
from gitplus.errors import StorageError
from gitplus.git.repository import Repository
from gitplus.links.timing import Signals
from gitplus.records import ids
from gitplus.records.document import Fact
from gitplus.records.trace import (
    SNAPSHOT,
    Batch,
    Capture,
    InvocationTelemetry,
    Locator,
    Reference,
    Timing,
    ToolOperation,
    WorkspaceTransition,
)

Written = Sequence[tuple[str, Fact]]
"""Records that were just written: each one's hex id and fact."""

_REPORT_DELAY = 10 * 10**9  # How long a transition waits to hear of the tool call that caused it.
GLANCE = 0.5  # Seconds between the snapshots that tell a person's lines from the agent's. They make no record.
_GLANCE_REST = 25  # A slow work tree is looked at less often: for one part in this many of the time.
_CAPTURE = Capture(SNAPSHOT)


class _Change(NamedTuple):
    """`since` is when `before` was taken; the files changed from `first` to `last`."""

    before: Snapshot
    after: Snapshot
    paths: int
    since: int
    first: int
    last: int


class Transitions:
    """One session's transitions. The first snapshot starts at once, and stands for `moment` if that is given.

    `coding_agent` says that the session writes only through tool calls.
    """

    def __init__(
        self, checkout: Repository, session: str, moment: int | None = None, *, coding_agent: bool = False
    ) -> None:
        self._authorship: Authorship | None = None
        self._session = session
        self._moment = moment
        self._record: Callable[[Sequence[Fact]], object] | None = None
        self._suspects = Suspects()
        self._reports_tools = False
        self._waiting: deque[_Change] = deque()
        self._error: Exception | None = None
        self._lock, self._writing = Lock(), Lock()
        self._due, self._ending = Event(), Event()
        self._cleanup = ExitStack()
        self._thread = Thread(target=self._watch, daemon=True)
        if checkout.work_tree:
            try:
                self._store = PrivateStore(checkout)
                self._snapshots = Snapshots(self._cleanup.enter_context(self._store.draft()))
                signals = Signals((moment or time.time_ns()) // 10**6)
                signals.only_tools, signals.tells_tools = coding_agent, moment is not None
                self._authorship = Authorship(self._snapshots, session, signals)
            except OSError as error:
                self._error = error
            else:
                self._thread.start()
                Thread(target=trim_daily, args=[self._store], daemon=True).start()

    def send_to(self, record: Callable[[Sequence[Fact]], object]) -> None:
        """Name what writes the transitions. Those found earlier have waited."""
        self._record = record

    def saw(self, written: Written) -> None:
        """A tool call that may write is a boundary. So is a model call, for a producer that reports no tools."""
        for record, fact in _entries(written):
            if self._authorship:
                self._authorship.saw(record, fact)
            if type(fact) is ToolOperation:
                self._reports_tools = True
                if not only_reads(fact):
                    with self._lock:
                        self._suspects.note(record, fact)
                    self.boundary()
            elif type(fact) is InvocationTelemetry and not self._reports_tools and not _asks_for_tools(fact):
                self.boundary()

    def quote(self, call: str, texts: Sequence[str]) -> None:
        """Hear the arguments of a tool call, which show the lines that it wrote."""
        if self._authorship:
            self._authorship.quote(call, texts)

    def boundary(self) -> None:
        """Have a snapshot taken soon."""
        if not self._due.is_set():
            self._due.set()

    def finish(self, patience: float) -> None:
        """Record the last transition. Raises what kept it from being made; none is written after this returns."""
        self._ending.set()
        self._due.set()
        if self._thread.is_alive():
            self._thread.join(patience)
        late = self._thread.is_alive()
        try:
            self._write(everything=True)
        finally:
            with self._writing:
                self._record = None
        if late:
            raise StorageError(f"The snapshot took over {patience:g} s", "Have Git ignore large generated folders.")
        if error := self._error or (self._authorship and self._authorship.error):
            raise error

    def abandon(self) -> None:
        """Clear up after a session that was never finished."""
        if not self._ending.is_set():
            with suppress(Exception):
                self.finish(patience=1)

    def _watch(self) -> None:
        """Only a transition's snapshots outlast the draft. After a failure, the next one covers the gap."""
        with self._cleanup, self._snapshots as snapshots:
            since = self._moment or time.time_ns()
            try:
                before = snapshots.first(self._moment)
            except Exception as error:
                self._error = error
                return
            assert self._authorship
            self._authorship.start(before.tree)
            ending, pause, last = False, GLANCE, before
            while not ending:
                due = self._wait(self._authorship, pause)
                if due:
                    self._due.clear()
                ending, began = self._ending.is_set(), time.time_ns()
                try:
                    now = snapshots.take()
                    if now == last:
                        pause = max(GLANCE, _GLANCE_REST * (time.time_ns() - began) / 1e9)
                    passed, last = last.tree, now
                    self._authorship.look(now.tree, began)
                    if passed not in (before.tree, now.tree):
                        snapshots.store.discard(passed, but=[before.tree, now.tree])
                    if due or ending:
                        before, since = self._step(snapshots, before, now, since), began
                        self._error = None
                    self._write(everything=False)
                except Exception as error:
                    self._error = error
                if self._ending.wait((time.time_ns() - began) / 1e9):  # Rest as long as we worked.
                    self._due.set()

    def _wait(self, authorship: Authorship, pause: float) -> bool:
        """Until a snapshot is due, a file in use changes again, or the pause is over. Returns whether one is due."""
        over = time.monotonic() + pause
        while not self._due.wait(STIR * pause / GLANCE):
            if time.monotonic() > over or authorship.is_stirred():
                return False
        return True

    def _step(self, snapshots: Snapshots, before: Snapshot, after: Snapshot, since: int) -> Snapshot:
        if after != before:
            paths = snapshots.changes(before.tree, after.tree)
            self._store.pin(self._session, [before.tree, after.tree])
            self._store.adopt(snapshots.store, [before.tree, after.tree])
            times = [snapshots.changed_at(path) for path in paths[:MAX_PATHS]] or [time.time_ns()]
            self._waiting.append(_Change(before, after, len(paths), since, min(times), max(times)))
        return after

    def _write(self, everything: bool) -> None:
        """Write, in order, the transitions whose cause is known or is no longer to be expected."""
        with self._writing:
            while self._waiting and self._record:
                change = self._waiting[0]
                with self._lock:
                    cause = self._suspects.cause(change.since, change.first, change.last)
                if not (cause or everything or time.time_ns() > change.last + _REPORT_DELAY):
                    return
                self._record([_fact(change, cause)])
                self._waiting.popleft()


def _fact(change: _Change, cause: Reference | None) -> WorkspaceTransition:
    return WorkspaceTransition(
        capture=_CAPTURE,
        timing=Timing(end_unix_nano=change.last),
        operation=cause,
        before_tree=ids.qualify(change.before.tree),
        after_tree=ids.qualify(change.after.tree),
        paths=change.paths,
        omitted=change.after.omitted or None,
    )


def _asks_for_tools(call: InvocationTelemetry) -> bool:
    """A snapshot now would catch the tool halfway."""
    return bool(call.response and TOOL_STOPS.intersection(call.response.finish_reasons or ()))


def _entries(written: Written) -> Iterator[tuple[Reference, Fact]]:
    for oid, fact in written:
        if type(fact) is Batch:
            yield from ((Locator(ids.qualify(oid), index), entry) for index, entry in enumerate(fact.entries))
        elif type(fact) in (ToolOperation, InvocationTelemetry):
            yield ids.qualify(oid), fact

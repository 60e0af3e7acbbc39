"""Tells `links` what a session's signals and snapshots show, so that it can work out which lines the session wrote."""

from collections.abc import Callable, Sequence

from gitplus.audit.session import CODING_AGENTS
from gitplus.audit.sightings import interval
from gitplus.capture.attribution import call_key, may_write
from gitplus.context.snapshots import Snapshots
from gitplus.links.timing import Call, Signals
from gitplus.links.tracker import Tracker
from gitplus.links.words import Words
from gitplus.records import ids
from gitplus.records.document import Fact
from gitplus.records.trace import InvocationTelemetry, Locator, Reference, ToolOperation

STIR = 0.05
"""Seconds between two calls of `is_stirred`."""

_HOT_PATHS = 16
_CALLS_QUOTED = 128
_MS = 10**6
_LEEWAY = 5000  # Milliseconds. A signal from further outside the session's own time is by another clock.


class Authorship:
    """`saw` may be called from any thread. Nothing here raises: `error` is the last thing that went wrong."""

    def __init__(self, snapshots: Snapshots, session: str, signals: Signals) -> None:
        self.error: Exception | None = None
        self._snapshots = snapshots
        self._signals = signals
        self._tracker = Tracker(snapshots.store, session, signals)
        self._tree = ""
        self._since = self._began = signals.answers[0]
        self._stale = False
        self._quoted: set[str] = set()
        self._hot: dict[bytes, int] = {}

    def quote(self, call: str, texts: Sequence[str]) -> None:
        """Hear the arguments of the tool call with this id. It may be called from any thread."""
        if call not in self._quoted and texts:
            self._quoted.add(call)
            words = self._signals.words
            words[call], self._stale = Words(texts), True
            if len(words) > _CALLS_QUOTED:
                words.pop(next(iter(words)), None)

    def is_stirred(self) -> bool:
        """Whether one of the files that changed last has changed again. Two writers are likeliest to meet there."""
        return any(self._snapshots.changed_at(path) != then for path, then in self._hot.items())

    def saw(self, record: Reference, fact: Fact) -> None:
        if not isinstance(fact, ToolOperation | InvocationTelemetry) or not (ran := interval(fact)):
            return
        signals, start, end = self._signals, ran[0] // _MS, -(-ran[1] // _MS)
        if not self._began - _LEEWAY <= end <= ids.now_ms() + _LEEWAY:
            return
        capture = fact.capture
        if capture and (capture.transport == "hook" or (capture.mapping or "").partition("/")[0] in CODING_AGENTS):
            signals.only_tools = signals.tells_tools = True
        if isinstance(fact, InvocationTelemetry):
            signals.answers.append(end)
        else:
            signals.tells_tools = True
            if may_write(fact):
                name = record.record if isinstance(record, Locator) else record
                known = signals.calls.get(key := call_key(record, fact), Call(name, fact.tool.name, start, end))
                signals.calls[key] = known._replace(start=min(known.start, start), end=max(known.end, end))
        self._stale = True

    def start(self, tree: str) -> None:
        """Take in the first snapshot."""
        self._tree = tree
        self._attempt(self._tracker.arrivals.look_around)

    def look(self, tree: str, taken: int) -> None:
        """Take in a snapshot that was begun at the nanosecond `taken`, and bring the journal up to date."""
        before, since, self._tree, self._since = self._tree, self._since, tree, taken // _MS

        def follow() -> None:
            self._tracker.changed(before, tree, since, lambda path: self._snapshots.changed_at(path) // _MS)

        if tree != before:
            self._attempt(follow)
        paths = self._tracker.latest_paths(_HOT_PATHS)
        self._hot = {path: min(taken, self._snapshots.changed_at(path)) for path in paths}
        if self._stale or tree != before or self._tracker.arrivals.have_moved():
            self._stale = False
            self._attempt(self._tracker.save)

    def _attempt(self, step: Callable[[], None]) -> None:
        try:
            step()
        except Exception as error:
            self.error = error

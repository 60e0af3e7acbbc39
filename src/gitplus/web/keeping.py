"""Keeps sessions in memory, so that a new record costs one signature check and a new page none."""

from dataclasses import dataclass, field
from threading import RLock

from gitplus.audit.reader import Reader
from gitplus.audit.session import Session
from gitplus.git import refs
from gitplus.ledger.history import reread_history
from gitplus.ledger.store import Store
from gitplus.records import ids
from gitplus.records.record import Record
from gitplus.web.flight import Flight

_MAX_RECORDS = 100_000
_MAX_SESSIONS = 32


@dataclass
class _Kept:
    key: object = None
    flight: Flight | None = None
    histories: dict[str, list[Record]] = field(default_factory=dict)


class Keep:
    """The sessions that were read last. Only signature checks outlive a change: verdicts are given afresh."""

    def __init__(self) -> None:
        self.lock = RLock()
        self._sessions: dict[str, _Kept] = {}

    def take(self, name: str) -> _Kept:
        """A session's entry, which becomes the last to be dropped."""
        kept = self._sessions.pop(name, None) or _Kept()
        while len(self._sessions) >= _MAX_SESSIONS or self._records() > _MAX_RECORDS:
            del self._sessions[next(iter(self._sessions))]
        self._sessions[name] = kept
        return kept

    def _records(self) -> int:
        return sum(len(history) for kept in self._sessions.values() for history in kept.histories.values())


class KeepingReader(Reader):
    """A reader for one state of the repository, whose work the next one takes over through `keep`."""

    def __init__(self, store: Store, keep: Keep) -> None:
        super().__init__(store)
        self._keep = keep

    def history(self, ref: str, head: str | None) -> list[Record]:
        if head is None:
            return []
        with self._keep.lock:
            histories = self._keep.take(ids.name_of(ref)).histories
            histories[ref] = reread_history(self.store.records, ref, head, histories.get(ref, ()))
            return histories[ref]

    def session(self, name: str) -> Session:
        return self.flight(name).session

    def flight(self, name: str) -> Flight:
        """The session as it is now."""
        watched = (*(p + name for p in (ids.SESSION_REFS, ids.TRACE_REFS, ids.CONTENT_REFS)), ids.CHECKPOINT_REF)
        with self._keep.lock:
            heads = [refs.read(self.store.records, ref) for ref in watched]
            key = heads, self.membership and self.membership.state, self.prices.state
            kept = self._keep.take(name)
            if kept.flight is None or kept.key != key:
                kept.flight = Flight(super().session(name))
                kept.key = key if kept.flight.session.lasting else None
            return kept.flight

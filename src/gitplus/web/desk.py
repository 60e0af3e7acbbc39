"""What the API reads from: the repository as it is now, and answers that hold until it changes."""

from collections.abc import Callable
from pathlib import Path
from threading import Lock, RLock
from typing import Any, TypeVar

from gitplus.audit.finding import find_session
from gitplus.audit.index import Index
from gitplus.errors import BadInput, GitPlusError
from gitplus.ledger.store import Store
from gitplus.progress import Step
from gitplus.web import watching
from gitplus.web.flight import Flight
from gitplus.web.keeping import Keep, KeepingReader

_T = TypeVar("_T")
_SLOW_FROM = 20


class NotFound(BadInput):
    """An address names nothing that is here."""


class Desk:
    """One state of the repository. Any thread may use it."""

    def __init__(self, house: "House", version: str) -> None:
        self.version = version
        self.store = Store.open(house.repo)  # Its settings may have changed.
        self.reader = KeepingReader(self.store, house.keep)
        self.watch = house.watch
        self.index = Index(self.reader)
        self._indexing = house.indexing
        self._answers: dict[object, Any] = {}

    def flight(self, wanted: str) -> Flight:
        """The session that an id, the start of one, or a record's id means."""
        try:
            name, _ = find_session(self.store, wanted)
        except BadInput as error:
            raise NotFound(error.problem, error.remedy) from None
        return self.reader.flight(name)

    def once(self, key: object, work: Callable[[], _T]) -> _T:
        """The result of work on an index. It is done by one thread at a time, since SQLite has one writer."""
        if key not in self._answers:
            with self._indexing:
                if key not in self._answers:
                    self._answers[key] = work()
        answer: _T = self._answers[key]
        return answer


class House:
    """Lasts as long as the server, and hands out a new desk whenever the repository has changed."""

    def __init__(self, repo: Path | None) -> None:
        self.repo = repo
        self.store = Store.open(repo)
        self.keep = Keep()
        self.indexing = RLock()
        self.reading: tuple[int, int] | None = None
        """How many of how many sessions a long reading has done."""
        self.closing = False
        """Ends a long reading, which the process would otherwise wait for."""
        self._lock = Lock()
        self._desk: Desk | None = None

    def desk(self) -> Desk:
        with self._lock:
            version = watching.stamp(self.store)
            if self._desk is None or self._desk.version != version:
                self._desk = Desk(self, version)
            return self._desk

    def watch(self, step: Step | None) -> None:
        """A `progress.Watcher`."""
        self.reading = (step.done, step.total) if step and step.total >= _SLOW_FROM else None
        if step and self.closing:
            raise GitPlusError("The server is stopping")

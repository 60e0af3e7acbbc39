"""Records what a session's transcripts have gained since they were last read."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import msgspec

from gitplus.batching import batched
from gitplus.capture.recorder import Recorder
from gitplus.capture.transcripts import files
from gitplus.errors import BadInput
from gitplus.git import refs
from gitplus.ledger.derived import Derived
from gitplus.records import ids
from gitplus.records.document import Fact
from gitplus.records.trace import TRANSCRIPT, ContextCompaction, InvocationTelemetry, Sighting, TraceHealth
from gitplus.words import some

# The comment names the parsers' state: change it with them, and every transcript is read again.
_SCHEMA = """-- parsers 1
CREATE TABLE IF NOT EXISTS bookmarks (session TEXT PRIMARY KEY, bookmark BLOB)"""
_FACTS_A_WRITE = 5000
_SESSIONS_A_WRITE = 100

Known = Callable[[Sequence[InvocationTelemetry]], set[int]]
"""Given some calls, the places of those that are on record already."""


@dataclass
class Recorded:
    """`calls` are new, `known` were on record. `sessions` counts new records. `faults` says what was unreadable."""

    calls: int = 0
    known: int = 0
    sessions: Counter[str] = field(default_factory=Counter)
    faults: list[str] = field(default_factory=list)


class _Bookmark(msgspec.Struct):
    """How far a session's files, named by digest, had been read when its trace ref was at `head`.

    `told` has the file and the output count of each call. `copying` are the files whose last call was left out.
    """

    head: str | None = None
    cursors: dict[str, files.Cursor] = {}
    told: dict[str, tuple[str, int]] = {}
    copying: set[str] = set()


class Transcripts:
    """Reads sessions on from their bookmarks, and writes many at once. `transport` is their records' label.

    `before_writing` hears of the sessions that are about to gain records.
    """

    def __init__(
        self, recorder: Recorder, transport: str, before_writing: Callable[[list[str]], None] = lambda sessions: None
    ) -> None:
        self.recorded = Recorded()
        self._recorder, self._transport, self._before_writing = recorder, transport, before_writing
        self._records = recorder.writer.store.records
        self._derived = Derived(recorder.writer.store.state, "transcripts", _SCHEMA)
        self._facts: list[tuple[str, Fact]] = []
        self._marks: dict[str, _Bookmark] = {}

    def close(self) -> None:
        """What was read and not written is read again the next time."""
        self._derived.close()

    def read(self, session: str, paths: Sequence[Path], known: Known = lambda calls: set()) -> None:
        """Read one session's files, once between two writes. A call that several of them hold belongs to the first."""
        mark, facts = self._bookmark(ids.checked_session(session)), list[Fact]()
        before = msgspec.msgpack.encode(mark)
        for path in paths:
            try:
                facts += _news(path, self._transport, mark, known, self.recorded)
            except BadInput as error:
                self.recorded.faults.append(str(error))
        self._facts += ((session, fact) for fact in facts)
        if msgspec.msgpack.encode(mark) != before:
            self._marks[session] = mark
        if len(self._facts) >= _FACTS_A_WRITE or len(self._marks) >= _SESSIONS_A_WRITE:
            self.write()

    def write(self) -> None:
        """Record what has been read. Raises StorageError, and a later reading then loses nothing."""
        facts, marks, self._facts, self._marks = self._facts, self._marks, [], {}
        if facts:
            self._before_writing(list(dict(facts)))
        for batch in batched(facts, _FACTS_A_WRITE):
            some = groupby(batch, itemgetter(0))
            for session, written in self._recorder.add({name: [f for _, f in own] for name, own in some}).items():
                self.recorded.sessions[session] += len(written)
                self.recorded.calls += sum(isinstance(fact, InvocationTelemetry) for _, fact in written)
        for session, mark in marks.items():
            mark.head = refs.read(self._records, ids.TRACE_REFS + session)
        rows = [(session, msgspec.msgpack.encode(mark)) for session, mark in marks.items()]
        self._derived.run(lambda db: db.executemany("REPLACE INTO bookmarks VALUES (?, ?)", rows))

    def _bookmark(self, session: str) -> _Bookmark:
        """It holds only while the session still has the records that it stands for."""
        asked, ref = "SELECT bookmark FROM bookmarks WHERE session = ?", ids.TRACE_REFS + session
        row = self._derived.run(lambda db: db.execute(asked, [session]).fetchone())
        mark = msgspec.msgpack.decode(row[0], type=_Bookmark) if row else _Bookmark()
        if not mark.head or mark.head == refs.read(self._records, ref):
            return mark
        return _Bookmark() if self._records.ask("merge-base", "--is-ancestor", mark.head, ref) is None else mark


def record_files(
    recorder: Recorder, paths: Sequence[Path], session: str, transport: str, known: Known = lambda calls: set()
) -> Recorded:
    """Record what one session's transcripts have gained."""
    with closing(Transcripts(recorder, transport)) as transcripts:
        transcripts.read(session, paths, known)
        transcripts.write()
        return transcripts.recorded


def _news(path: Path, transport: str, mark: _Bookmark, known: Known, result: Recorded) -> list[Fact]:
    name = _digest(str(path.resolve()))
    cursor, read, broken = files.read_on(path, mark.cursors.pop(name, None), transport)
    if cursor is None:
        return []
    mark.cursors[name] = cursor
    calls = [fact for fact in read if isinstance(fact, InvocationTelemetry)]
    held = {id(calls[place]) for place in known(calls)} if calls else set()
    result.known += len(held)
    facts: list[Fact] = [*_own(read, held, name, mark)]
    if broken:
        result.faults.append(f"{path}: {some(len(broken), 'row')} could not be read, the first at byte {broken[0]:,}")
        which = _digest(cursor.parser.conversation, broken[0])
        loss = TraceHealth(source=TRANSCRIPT, sampling="unknown", transformed=False, dropped=len(broken), request=which)
        facts.append(loss)
    return facts


def _own(facts: list[Sighting], held: set[int], name: str, mark: _Bookmark) -> Iterator[Sighting]:
    """Leave out the calls that are copies, and their tool calls. A compaction after a copy goes with the next call."""
    undecided: list[Sighting] = []
    for fact in facts:
        if not isinstance(fact, InvocationTelemetry):
            if name not in mark.copying:
                yield fact
            elif isinstance(fact, ContextCompaction):
                undecided.append(fact)
            continue
        taken, made = (fact.usage.input_tokens, fact.usage.output_tokens or 0) if fact.usage else (None, 0)
        key = _digest((fact.response and fact.response.id) or (fact.conversation, fact.timing, made), taken)
        first, most = mark.told.get(key, (name, -1))
        if first != name or id(fact) in held:
            mark.copying.add(name)
        else:
            mark.copying.discard(name)
            yield from undecided
            if made > most:
                mark.told[key] = name, made
                yield fact
        undecided = []


def _digest(*parts: object) -> str:
    return hashlib.blake2b(repr(parts).encode(), digest_size=8).hexdigest()

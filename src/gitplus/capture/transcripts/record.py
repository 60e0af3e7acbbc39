"""Records what a session's transcripts have gained since they were last read."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from gitplus.capture.recorder import Recorder
from gitplus.capture.transcripts import files
from gitplus.errors import BadInput
from gitplus.git import refs
from gitplus.ledger.derived import Derived
from gitplus.records import ids
from gitplus.records.document import Fact
from gitplus.records.trace import TRANSCRIPT, ContextCompaction, InvocationTelemetry, Sighting, TraceHealth

# The comment names the parsers' state: change it with them, and every transcript is read again.
_SCHEMA = """-- parsers 1
CREATE TABLE IF NOT EXISTS bookmarks (session TEXT PRIMARY KEY, bookmark BLOB)"""
_FACTS_A_WRITE = 5000

Known = Callable[[Sequence[InvocationTelemetry]], set[int]]
"""Given some calls, the places of those that are on record already."""


@dataclass
class Recorded:
    """`calls` are new, `known` were on record already. `faults` says what could not be read."""

    calls: int = 0
    known: int = 0
    records: int = 0
    faults: list[str] = field(default_factory=list)


class _Bookmark(msgspec.Struct):
    """How far a session's files, named by digest, had been read when its trace ref was at `head`.

    `told` has the file and the output count of each call. `copying` are the files whose last call was left out.
    """

    head: str | None = None
    cursors: dict[str, files.Cursor] = {}
    told: dict[str, tuple[str, int]] = {}
    copying: set[str] = set()


def record_transcript(recorder: Recorder, path: Path, session: str, transport: str) -> Recorded:
    """Record a Claude Code or Codex transcript, and those of its sub-agents, with `transport` as their label.

    Only rows that are new since the last call are read. Raises StorageError, and the next call then loses nothing.
    """
    return record_files(recorder, files.with_sub_agents(path), session, transport)


def record_files(
    recorder: Recorder,
    paths: Sequence[Path],
    session: str,
    transport: str,
    known: Known = lambda calls: set(),
    before_writing: Callable[[], None] = lambda: None,
) -> Recorded:
    """Record transcripts into one session. A call that several of them hold belongs to the first."""
    store, ref = recorder.writer.store, ids.TRACE_REFS + ids.checked_session(session)
    result, facts = Recorded(), list[Fact]()
    with Derived(store.state, "transcripts", _SCHEMA) as derived:
        row = derived.run(
            lambda db: db.execute("SELECT bookmark FROM bookmarks WHERE session = ?", [session]).fetchone()
        )
        mark = msgspec.msgpack.decode(row[0], type=_Bookmark) if row else _Bookmark()
        head = refs.read(store.records, ref)
        if (
            mark.head not in (None, head)
            and store.records.ask("merge-base", "--is-ancestor", mark.head or "", ref) is None
        ):
            mark = _Bookmark()
        for path in paths:
            try:
                facts += _news(path, transport, mark, known, result)
            except BadInput as error:
                result.faults.append(str(error))
        if facts:
            before_writing()
        for start in range(0, len(facts), _FACTS_A_WRITE):
            written = recorder.add({session: facts[start : start + _FACTS_A_WRITE]}).get(session, [])
            result.records += len(written)
            result.calls += sum(isinstance(fact, InvocationTelemetry) for _, fact in written)
        mark.head = refs.read(store.records, ref)
        if (saved := msgspec.msgpack.encode(mark)) != (row and row[0]):
            derived.run(lambda db: db.execute("REPLACE INTO bookmarks VALUES (?, ?)", [session, saved]))
    return result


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
        result.faults.append(f"{path}: {len(broken):,} row(s) could not be read, the first at byte {broken[0]:,}")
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

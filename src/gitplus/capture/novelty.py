"""Keeps a fact that is already in a session from being written again, at a cost that does not grow with history.

The index only says where to look. A fact is dropped only after a record that holds it has been read back with our
own signature on it, so a stale or damaged index can cause a duplicate, which readers merge, but never a loss.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Sequence
from zlib import crc32

import msgspec

from gitplus.ledger.derived import Derived
from gitplus.ledger.history import read_history, read_records
from gitplus.ledger.store import Store
from gitplus.records.document import Fact
from gitplus.records.trace import Batch, InvocationTelemetry, Message, Sighting

_SCHEMA = """
CREATE TABLE IF NOT EXISTS refs (number INTEGER PRIMARY KEY, name TEXT UNIQUE, head TEXT);
CREATE TABLE IF NOT EXISTS seen (ref INTEGER, key INTEGER, record BLOB, PRIMARY KEY (ref, key, record)) WITHOUT ROWID
"""
_LOOK_UP = "SELECT key, record FROM seen WHERE ref = ? AND key IN (SELECT value FROM json_each(?))"
_MOMENT = 2**30  # About a second, in nanoseconds.


class Novelty:
    """The index of one store, for the records of one key."""

    def __init__(self, store: Store, signer: str) -> None:
        self._store = store
        self._signer = signer
        self._derived = Derived(store.state, "seen", _SCHEMA)

    def close(self) -> None:
        self._derived.close()

    def fresh(self, ref: str, head: str | None, facts: Sequence[Fact]) -> list[Fact]:
        """The facts that add something to the history that ends at `head`, and to one another."""
        keys = [_key(fact) for fact in facts]
        also = {place: found for place, fact in enumerate(facts) if (found := _span_keys(fact))}
        asked = msgspec.json.encode([*keys, *(key for found in also.values() for key in found)]).decode()
        hits = self._derived.run(lambda db: db.execute(_LOOK_UP, [self._catch_up(db, ref, head), asked]).fetchall())
        if not hits and not also and len(set(keys)) == len(keys):
            return list(facts)
        known: defaultdict[int, list[Fact]] = defaultdict(list)
        for record in read_records(self._store.records, ref, {oid.hex() for _, oid in hits}) if hits else ():
            if record.fact and self._signer in record.signers:
                for fact in _entries(_as_offered(record.fact)):
                    known[_key(fact)].append(fact)
        new = []
        for place, (key, fact) in enumerate(zip(keys, facts, strict=True)):
            if not any(_says_all(old, fact) for near in (key, *also.get(place, ())) for old in known[near]):
                known[key].append(fact)
                new.append(fact)
        return new

    def note(self, ref: str, head: str | None, written: Sequence[tuple[str, Fact]]) -> None:
        """Learn of records that were just written on top of `head`."""

        def add(database: sqlite3.Connection) -> None:
            moved = "UPDATE refs SET head = ? WHERE name = ? AND head IS ? RETURNING number"
            for [number] in database.execute(moved, [written[-1][0], ref, head]).fetchall():
                _insert(database, number, written)

        self._derived.run(add)

    def _catch_up(self, database: sqlite3.Connection, ref: str, head: str | None) -> int:
        """Index what others have appended, or start again if the ref went anywhere but forwards."""
        database.execute("INSERT OR IGNORE INTO refs (name) VALUES (?)", [ref])
        number, indexed = database.execute("SELECT number, head FROM refs WHERE name = ?", [ref]).fetchone()
        if indexed != head:
            database.commit()
            records = self._store.records
            forwards = indexed and head and records.ask("merge-base", "--is-ancestor", indexed, head) is not None
            history = read_history(records, ref, head, [indexed] if forwards else [])
            if not forwards:
                database.execute("DELETE FROM seen WHERE ref = ?", [number])
            _insert(database, number, [(record.oid, _as_offered(record.fact)) for record in history if record.fact])
            database.execute("UPDATE refs SET head = ? WHERE number = ?", [head, number])
        return int(number)


def _insert(database: sqlite3.Connection, number: int, records: Iterable[tuple[str, Fact]]) -> None:
    rows = [(number, _key(entry), bytes.fromhex(oid)) for oid, fact in records for entry in _entries(fact)]
    database.executemany("INSERT OR IGNORE INTO seen VALUES (?, ?, ?)", rows)


def _as_offered(fact: Fact) -> Fact:
    """Captured text is named only after a fact has been found new."""
    captured = isinstance(fact, InvocationTelemetry | Message) and fact.content
    return msgspec.structs.replace(fact, content=None) if captured else fact


def _entries(fact: Fact) -> Sequence[Fact]:
    return fact.entries if type(fact) is Batch else (fact,)


def _key(fact: Fact) -> int:
    """The second at which it ended, then a hash. Recent facts share pages, so an append touches few."""
    if not isinstance(fact, Sighting):
        return crc32(msgspec.json.encode(fact))
    capture, end = fact.capture, fact.timing.end_unix_nano or 0 if fact.timing else 0
    is_span = capture and capture.signal == "span"
    return _placed(end, (capture.span_id or "").encode() if capture and is_span else msgspec.json.encode(fact))


def _span_keys(fact: Fact) -> list[int] | None:
    """Where the span would be that a call's log was emitted in."""
    if type(fact) is not InvocationTelemetry or not (capture := fact.capture) or capture.signal != "log":
        return None
    end = fact.timing.end_unix_nano if fact.timing else None
    return (
        [_placed(end + step, capture.span_id.encode()) for step in (-_MOMENT, 0, _MOMENT)]
        if end and capture.span_id
        else None
    )


def _placed(nanoseconds: int, name: bytes) -> int:
    return (nanoseconds - nanoseconds % _MOMENT + crc32(name) % _MOMENT) % 2**63


def _says_all(old: Fact, new: Fact) -> bool:
    if old == new:
        return True
    if type(old) is not type(new) or not isinstance(old, Sighting) or not isinstance(new, Sighting):
        return False
    a, b = old.capture, new.capture
    if not a or not b or a.signal != "span" or (a.trace_id, a.span_id) != (b.trace_id, b.span_id):
        return False
    bare = msgspec.structs.replace(new, capture=None, timing=None if b.signal == "log" else new.timing)
    return _within(msgspec.to_builtins(bare), msgspec.to_builtins(old))


def _within(part: object, whole: object) -> bool:
    if isinstance(part, dict) and isinstance(whole, dict):
        return all(_within(value, whole.get(name)) for name, value in part.items())
    return part is None or part == whole

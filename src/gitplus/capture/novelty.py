"""Keeps a fact that is already in a session from being written again, at a cost that does not grow with history.

The index only says where to look. A fact is dropped only if the record that holds it was just written by us, or has
been read back with our signature on it. So a stale or damaged index can cause a duplicate, which readers merge, but
never a loss.
"""

import sqlite3
from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Sequence
from zlib import crc32

import msgspec

from gitplus.git.reader import Objects
from gitplus.ledger.container import payload_name
from gitplus.ledger.derived import Derived
from gitplus.ledger.history import open_record, read_records
from gitplus.ledger.store import Store
from gitplus.records.document import Fact
from gitplus.records.trace import Batch, InvocationTelemetry, Message, Sighting

_SCHEMA = """
CREATE TABLE IF NOT EXISTS refs (number INTEGER PRIMARY KEY, name TEXT UNIQUE, head TEXT);
CREATE TABLE IF NOT EXISTS seen (ref INTEGER, key INTEGER, record BLOB, PRIMARY KEY (ref, key, record)) WITHOUT ROWID
"""
_LOOK_UP = "SELECT key, record FROM seen WHERE ref = ? AND key IN (SELECT value FROM json_each(?))"
_NEW_REF = "INSERT INTO refs (name) VALUES (?) ON CONFLICT DO UPDATE SET name = name RETURNING number, head"
_MOMENT = 2**30  # About a second, in nanoseconds.
LOOK_BACK = 2048
"""Records. What a sender sends again, or tells of twice, is among the latest."""
_RECENT = 256  # Records kept at hand. A live agent tells of a call twice, in two small requests.
_WRITES_A_CONNECTION = 4096


class Novelty:
    """The index of one store, for the records of one key. It catches up with at most `look_back` at a time."""

    def __init__(self, store: Store, signer: str, look_back: int | None) -> None:
        self._look_back = look_back
        self._recent: OrderedDict[str, Fact] = OrderedDict()
        self._writes = 0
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
        for held in self._ours(ref, {oid.hex() for _, oid in hits}):
            for fact in _entries(held):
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
        if len(written) <= _RECENT:
            self._recent.update(record for record in written if type(record[1]) is not Batch)
        while len(self._recent) > _RECENT:
            self._recent.popitem(last=False)
        self._writes += 1
        if self._writes % _WRITES_A_CONNECTION == 0:
            self._derived.close()  # After a fault the index is in memory, and would grow there.

    def _ours(self, ref: str, oids: set[str]) -> list[Fact]:
        facts = [self._recent[oid] for oid in oids if oid in self._recent]
        if older := [oid for oid in oids if oid not in self._recent]:
            records = read_records(self._store.records, ref, older)
            facts += [_as_offered(record.fact) for record in records if record.fact and self._signer in record.signers]
        return facts

    def _catch_up(self, database: sqlite3.Connection, ref: str, head: str | None) -> int:
        """Index what others have appended, or start again if the ref went anywhere but forwards."""
        row = database.execute("SELECT number, head FROM refs WHERE name = ?", [ref]).fetchone()
        number, indexed = row or database.execute(_NEW_REF, [ref]).fetchall()[0]
        if indexed != head:
            database.commit()
            records = self._store.records
            forwards = indexed and head and records.ask("merge-base", "--is-ancestor", indexed, head) is not None
            latest = self._latest(ref, [head, f"^{indexed}"] if forwards else [head]) if head else []
            if not forwards:
                database.execute("DELETE FROM seen WHERE ref = ?", [number])
            _insert(database, number, latest)
            database.execute("UPDATE refs SET head = ? WHERE number = ?", [head, number])
        return int(number)

    def _latest(self, ref: str, revisions: list[str]) -> list[tuple[str, Fact]]:
        """No signature is checked here, since `_ours` does that. Damage ends the list early."""
        most, name = f"--max-count={self._look_back or -1}", payload_name(ref)
        oids = (self._store.records.ask("rev-list", most, *revisions, "--") or "").split()
        with Objects(self._store.records) as objects:
            objects.preload(oids, "--no-walk")
            return [(oid, _as_offered(fact)) for oid in oids if (fact := open_record(objects, name, oid).fact)]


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

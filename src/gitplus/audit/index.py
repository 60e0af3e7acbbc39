"""The derived index: a summary of each session and the sums of its calls, so that lists and reports read no records."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import msgspec

from gitplus.audit import copies, entry, outcomes, rollup, totals
from gitplus.audit.entry import Summary
from gitplus.audit.finding import Heads, heads_of, newest_first
from gitplus.audit.projection import RULES
from gitplus.audit.reader import Reader
from gitplus.audit.totals import Totals
from gitplus.batching import batched
from gitplus.ledger import checkpoints, entries
from gitplus.ledger.derived import Derived
from gitplus.ledger.entries import Entries, Entry
from gitplus.parallel import spread
from gitplus.progress import step
from gitplus.records import ids
from gitplus.records.trace import InvocationTelemetry

_T = TypeVar("_T")
_PATIENCE = 3
_PRICED_AT_ONCE = _SESSIONS_A_PROCESS = 100
_TABLES = (*rollup.TABLES, *outcomes.TABLES, *copies.TABLES)
# `prices` names those that a session's sums were made with. It is null when they must be made again.
_SCHEMA = f"""-- rules {RULES}
{entries.SCHEMA}{rollup.SCHEMA}{outcomes.SCHEMA}{copies.SCHEMA};
CREATE TABLE IF NOT EXISTS sessions (
    id TEXT PRIMARY KEY, prices INTEGER, agent TEXT, branch TEXT, complete INTEGER, started INTEGER, summary BLOB,
    remainder BLOB);
CREATE TRIGGER IF NOT EXISTS forgetting AFTER DELETE ON entries BEGIN
    DELETE FROM sessions WHERE id = old.name;
    DELETE FROM copies WHERE original = old.name;
    {"".join(f"DELETE FROM {table} WHERE session = old.name;" for table in _TABLES)}
END;
CREATE TRIGGER IF NOT EXISTS copied AFTER INSERT ON copies BEGIN
    UPDATE sessions SET prices = NULL WHERE id = new.session;
END;
CREATE TRIGGER IF NOT EXISTS uncopied AFTER DELETE ON copies BEGIN
    UPDATE sessions SET prices = NULL WHERE id = old.session;
END
"""


class Index:
    """Answers from the index, after bringing it up to date."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self.prices = reader.prices

    def summaries(self) -> list[Summary]:
        """Every session, newest first."""
        heads = heads_of(self._reader.store)
        stored = self._query(heads, _summaries)
        return [stored[name] for name in newest_first(self._reader.store, heads) if name in stored]

    def query(self, work: Callable[[sqlite3.Connection], _T]) -> _T:
        """Run `work` on one state of the tables of `_SCHEMA`."""
        return self._query(heads_of(self._reader.store), work)

    def _query(self, heads: Heads, work: Callable[[sqlite3.Connection], _T]) -> _T:
        def refreshed(database: sqlite3.Connection) -> _T:
            self.refresh(database, heads)
            state = copies.digest(self.prices.state)
            while True:  # Another process may add sessions meanwhile.
                database.execute("BEGIN")
                due = [name for [name] in database.execute("SELECT id FROM sessions WHERE prices IS NOT ?", [state])]
                if not due:
                    return work(database)
                database.commit()
                self._sum_up(database, due, state)

        with Derived(self._reader.store.state, "audit", _SCHEMA, _PATIENCE) as derived:
            return derived.run(refreshed)

    def refresh(self, database: sqlite3.Connection, heads: Heads, *, only: bool = False) -> None:
        """Read the sessions whose entries are stale. With `only`, those that are not in `heads` are left alone."""
        reader, keys = self._reader, {name: " ".join(tips) for name, tips in heads.items()}
        wanted = [ref for name in heads for ref in (ids.SESSION_REFS + name, ids.TRACE_REFS + name)] if only else None
        for ref, oids in sorted(checkpoints.vouched(reader.store, reader.membership, wanted).items()):
            if (name := ids.name_of(ref)) in heads:  # A head that a checkpoint names may be missing.
                keys[name] += "".join(sorted(oids.difference(heads[name])))

        def read(names: list[str]) -> Iterator[Entry[entry.Rows]]:
            database.execute(f"PRAGMA cache_size = -{32 * 1024}")
            return spread(entry.read, reader, names, _SESSIONS_A_PROCESS)

        Entries(database, reader.membership).refresh("Reading sessions", keys, read, entry.write, only=only)

    def _sum_up(self, database: sqlite3.Connection, names: list[str], state: int) -> None:
        with step("Pricing sessions", len(names)) as reached:
            for number, some in enumerate(batched(names, _PRICED_AT_ONCE), 1):
                with database:
                    database.execute("BEGIN IMMEDIATE")
                    for name in some:
                        self._price(database, name, state)
                reached(min(number * _PRICED_AT_ONCE, len(names)))

    def _price(self, database: sqlite3.Connection, name: str, state: int) -> None:
        for [stored] in database.execute("SELECT summary FROM sessions WHERE id = ?", [name]).fetchall():
            summary, calls = _decoded(stored, Summary), rollup.priced(database, name, self.prices)
            rollup.roll_up(database, name, calls)
            if summary.usage.invocations:
                summary.usage = totals.summed([call.part for call in calls], summary.usage.invocations)
            own, remainder = [call.part for call in calls if not call.is_copy], None
            if len(own) < len(calls) and copies.has_transcript(database, name):
                remainder = msgspec.json.encode(totals.summed(own, len(own)))
            row = [state, msgspec.json.encode(summary), remainder, name]
            database.execute("UPDATE sessions SET prices = ?, summary = ?, remainder = ? WHERE id = ?", row)


class Holdings:
    """Tells a writer of many sessions which calls are on record, and reads only what it `changed` in between."""

    def __init__(self, reader: Reader) -> None:
        self._store, self._index = reader.store, Index(reader)
        self._derived = Derived(reader.store.state, "audit", _SCHEMA, _PATIENCE)
        self._fresh: sqlite3.Connection | None = None
        self._changed: list[str] = []

    def changed(self, session: str) -> None:
        """Records were added to `session`."""
        self._changed.append(session)

    def elsewhere(self, session: str, calls: Sequence[InvocationTelemetry]) -> set[int]:
        """The places of the `calls` that another session holds, or that were redacted."""

        def look_up(database: sqlite3.Connection) -> set[int]:
            again = database is self._fresh
            self._index.refresh(database, heads_of(self._store, self._changed if again else None), only=again)
            self._fresh, self._changed = database, []
            return copies.held_elsewhere(database, session, calls)

        return self._derived.run(look_up)

    def close(self) -> None:
        self._derived.close()


def _summaries(database: sqlite3.Connection) -> dict[str, Summary]:
    found = {}
    for name, summary, remainder in database.execute("SELECT id, summary, remainder FROM sessions"):
        found[name] = _decoded(summary, Summary)
        if remainder:
            found[name].usage = _decoded(remainder, Totals)
    return found


def _decoded(stored: bytes, kind: type[_T]) -> _T:
    try:
        return msgspec.json.decode(stored, type=kind)
    except msgspec.DecodeError:
        raise sqlite3.DatabaseError("a summary is damaged") from None

"""The derived index: a summary of each session and a row for each call, so that lists and sums read no records.

An entry is keyed on its session's heads, the authority and the prices, and is read again when any of them changes.
"""

import sqlite3
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

import msgspec

from gitplus.audit import copies, outcomes, totals
from gitplus.audit.finding import Heads, all_sessions
from gitplus.audit.projection import RULES
from gitplus.audit.session import Reader, Session, moment
from gitplus.audit.totals import Totals
from gitplus.git import refs
from gitplus.ledger.derived import Derived
from gitplus.progress import track
from gitplus.records import ids
from gitplus.records.document import Document
from gitplus.records.trace import InvocationTelemetry
from gitplus.trust.verdicts import Verdict

_T = TypeVar("_T")

# Counts are REAL, which is exact up to 2^53 and cannot overflow a sum.
_PASSING = (Verdict.MISSING_OBJECTS, Verdict.UNKNOWN_SIGNER, Verdict.WRONG_REPOSITORY)
_SCHEMA = f"""-- rules {RULES}, summary 2
CREATE TABLE IF NOT EXISTS sessions (id TEXT PRIMARY KEY, key TEXT, agent TEXT, branch TEXT, summary BLOB);
CREATE TABLE IF NOT EXISTS calls (
    session TEXT, place INTEGER, second INTEGER, model TEXT, input_tokens REAL, output_tokens REAL,
    cache_read_input_tokens REAL, cache_write_input_tokens REAL, reasoning_output_tokens REAL,
    cost REAL, price_source TEXT, unpriced INTEGER, without_usage INTEGER, estimated INTEGER,
    PRIMARY KEY (session, place)) WITHOUT ROWID;
{outcomes.SCHEMA}{copies.SCHEMA}"""
_SUMS = f"""
SELECT {{key}} AS grouping, count(*), {", ".join(f"sum({name})" for name in totals.TOKEN_FIELDS)}, round(sum(cost), 12),
       json_group_array(DISTINCT price_source) FILTER (WHERE price_source NOTNULL),
       json_group_array(DISTINCT model) FILTER (WHERE unpriced), sum(without_usage), sum(estimated)
FROM sessions CROSS JOIN calls ON sessions.id = calls.session
WHERE {{condition}} AND NOT EXISTS (SELECT 1 FROM copies WHERE (session, place) = (calls.session, calls.place))
GROUP BY grouping ORDER BY grouping
"""


class Summary(Document):
    """One line of `session list`. `usage` leaves out the calls of a transcript that another session holds."""

    id: str
    coverage: str
    usage: Totals
    problems: int
    started_at: str | None = None
    agent: str | None = None
    branches: list[str] = msgspec.field(default_factory=list)
    imported: bool = False
    verdicts: list[Verdict] = msgspec.field(default_factory=list)


class Index:
    """Answers from the index, after bringing it up to date."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    def summaries(self) -> list[Summary]:
        """Every session, newest first."""
        heads = all_sessions(self._reader.store)
        stored = self._query(heads, _summaries)
        return [stored[name] for name in heads if name in stored]

    def query(self, work: Callable[[sqlite3.Connection], _T]) -> _T:
        """Run `work` on the tables of `_SCHEMA`."""
        return self._query(all_sessions(self._reader.store), work)

    def _query(self, heads: Heads, work: Callable[[sqlite3.Connection], _T]) -> _T:
        def refreshed(database: sqlite3.Connection) -> _T:
            self.refresh(database, heads)
            return work(database)

        with Derived(self._reader.store.state, "audit", _SCHEMA) as derived:
            return derived.run(refreshed)

    def refresh(self, database: sqlite3.Connection, heads: Heads, *, only: bool = False) -> None:
        """Read the sessions whose entries are stale. With `only`, those that are not in `heads` are left alone."""
        membership = self._reader.membership
        context = f"{copies.digest(membership and membership.rights, self._reader.prices.state):x}"
        keys = {name: " ".join((*tips, context)) for name, tips in heads.items()}
        asked = "SELECT id, key FROM sessions" + " WHERE id IN (SELECT value FROM json_each(:names))" * only
        stored = dict(database.execute(asked, {"names": msgspec.json.encode(list(heads)).decode()}))
        for name in stored.keys() - keys.keys():
            _forget(database, name)
        database.commit()
        stale = [name for name, key in keys.items() if stored.get(name) != key]
        for name, session in zip(track("Reading sessions", stale), self._reader.sessions(stale), strict=True):
            # These can end with no change to the key, so such a reading is kept under one that never matches.
            whole = all(problem.kind not in _PASSING for problem in session.problems)
            with database:
                _forget(database, name)
                _remember(database, session, keys[name] if whole else str(time.time_ns()))


class Holdings:
    """Tells a writer of many sessions which calls are on record, and reads only what it `changed` in between."""

    def __init__(self, reader: Reader) -> None:
        self._store, self._index = reader.store, Index(reader)
        self._derived = Derived(reader.store.state, "audit", _SCHEMA)
        self._fresh: sqlite3.Connection | None = None
        self._changed: Heads = {}

    def changed(self, session: str) -> None:
        """Records were added to `session`."""
        work, trace = (refs.read(self._store.records, p + session) or "" for p in (ids.SESSION_REFS, ids.TRACE_REFS))
        self._changed[session] = work, trace

    def elsewhere(self, session: str, calls: Sequence[InvocationTelemetry]) -> set[int]:
        """The places of the `calls` that another session holds, or that were redacted."""

        def look_up(database: sqlite3.Connection) -> set[int]:
            again = database is self._fresh
            self._index.refresh(database, self._changed if again else all_sessions(self._store), only=again)
            self._fresh, self._changed = database, {}
            return copies.held_elsewhere(database, session, calls)

        return self._derived.run(look_up)

    def close(self) -> None:
        self._derived.close()


def sums(database: sqlite3.Connection, key: str, condition: str, *arguments: object) -> dict[str | None, Totals]:
    """The totals of the calls that meet `condition` and are no copies, for each value of the expression `key`."""
    found = {}
    for group, *values in database.execute(_SUMS.format(key=key, condition=condition), arguments):
        values[1:6] = (None if count is None else int(count) for count in values[1:6])
        values[7:9] = (sorted(msgspec.json.decode(names)) for names in values[7:9])
        found[group] = Totals(*values)
    return found


def _summaries(database: sqlite3.Connection) -> dict[str, Summary]:
    rows = database.execute("SELECT id, summary FROM sessions")
    try:
        found = {name: msgspec.json.decode(summary, type=Summary) for name, summary in rows}
    except msgspec.DecodeError:
        raise sqlite3.DatabaseError("a summary is damaged") from None
    copying = """SELECT session FROM (SELECT DISTINCT session FROM copies) AS copier
                 WHERE EXISTS (SELECT 1 FROM keys WHERE session = copier.session AND NOT live)"""
    for [name] in database.execute(copying).fetchall():
        found[name].usage = sums(database, "id", "id = ?", name).get(name, Totals())
    return found


def _forget(database: sqlite3.Connection, name: str) -> None:
    database.execute("DELETE FROM sessions WHERE id = ?", [name])
    database.execute("DELETE FROM copies WHERE session = :name OR original = :name", {"name": name})
    for table in ("calls", "keys", "redacted", *outcomes.TABLES):
        database.execute(f"DELETE FROM {table} WHERE session = ?", [name])


def _remember(database: sqlite3.Connection, session: Session, key: str) -> None:
    branches = session.work.branches
    summary = Summary(
        session.id,
        session.coverage.level,
        session.usage,
        sum(problem.kind is not Verdict.REDACTED for problem in session.problems),
        session.started_at,
        session.agent,
        branches,
        session.imported,
        sorted({problem.kind for problem in session.problems}),
    )
    entry = [session.id, key, session.agent, next(iter(branches), None), msgspec.json.encode(summary)]
    database.execute("INSERT INTO sessions VALUES (?, ?, ?, ?, ?)", entry)
    calls, keys = [], list[copies.Key]()
    for place, row in enumerate(session.projection.invocations):
        if row.call is None or row.trust is not Verdict.VERIFIED:
            continue
        fact, cost = row.call.fact, row.cost
        counts = [getattr(fact.usage, name, None) for name in totals.TOKEN_FIELDS]
        priced = [cost and cost.usd, cost and cost.source, bool(fact.usage and not cost)]
        doubts = [totals.lacks_usage(fact), bool(fact.usage and fact.usage.source == "estimated")]
        calls.append((session.id, place, moment(row), totals.model_name(fact), *counts, *priced, *doubts))
        told = [seen.fact for seen in row.call.sightings if isinstance(seen.fact, InvocationTelemetry)]
        keys += copies.keys(session.id, place, fact, told or [fact])
    database.executemany(f"INSERT INTO calls VALUES ({', '.join('?' * 14)})", calls)
    copies.remember(database, session.id, keys)
    redacted = (record.fact for record, verdict in session.judged if verdict is Verdict.REDACTED)
    copies.remember_redacted(database, session.id, (f for f in redacted if isinstance(f, InvocationTelemetry)))
    outcomes.remember(database, session)

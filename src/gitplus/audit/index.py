"""The derived index: a summary of each session and a row for each call, so that lists and sums read no records.

An entry is keyed on its session's heads, the authority and the prices, and is read again when any of them changes.
"""

import hashlib
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import msgspec

from gitplus.audit import totals
from gitplus.audit.duplicates import Call, issued_ids, token_pair
from gitplus.audit.finding import Heads, all_sessions
from gitplus.audit.session import Reader, Session, moment
from gitplus.audit.sightings import interval, own_span
from gitplus.audit.totals import Totals
from gitplus.errors import BadInput
from gitplus.ledger.derived import Derived
from gitplus.records.document import Document
from gitplus.trust.verdicts import Verdict

_T = TypeVar("_T")
Progress = Callable[[list[str]], Iterable[str]]
"""Wraps the names of the sessions that must be read, to show how far the reading is."""

# The comment names the projection's rules: change it with them, and every index is rebuilt.
_SCHEMA = """-- rules 1
CREATE TABLE IF NOT EXISTS sessions (id TEXT PRIMARY KEY, key TEXT, agent TEXT, branch TEXT, summary BLOB);
CREATE TABLE IF NOT EXISTS calls (
    session TEXT, place INTEGER, second INTEGER, model TEXT, input_tokens INTEGER, output_tokens INTEGER,
    cache_read_input_tokens INTEGER, cache_write_input_tokens INTEGER, reasoning_output_tokens INTEGER,
    cost REAL, price_source TEXT, unpriced INTEGER, without_usage INTEGER, estimated INTEGER,
    PRIMARY KEY (session, place)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS keys (
    session TEXT, place INTEGER, key INTEGER, live INTEGER, source INTEGER, start INTEGER, end INTEGER);
CREATE INDEX IF NOT EXISTS keys_by_key ON keys (key);
CREATE INDEX IF NOT EXISTS keys_by_session ON keys (session);
CREATE TABLE IF NOT EXISTS copies (session TEXT, place INTEGER, original TEXT, PRIMARY KEY (session, place, original));
CREATE INDEX IF NOT EXISTS copies_by_original ON copies (original)
"""
# A call that two sessions hold counts in the one that saw it live, or else in the older. Local servers reuse ids, so
# two live sightings must also be the same signal, or come from different sources and overlap in time.
_FIND_COPIES = """
INSERT OR IGNORE INTO copies
SELECT iif(mine, a, b), iif(mine, a_place, b_place), iif(mine, b, a) FROM (
    SELECT a.session AS a, a.place AS a_place, b.session AS b, b.place AS b_place,
           (b.live, a.session) > (a.live, b.session) AS mine
    FROM keys a JOIN keys b ON b.key = a.key AND b.session != a.session
    WHERE a.session = ? AND (
        NOT (a.live AND b.live) OR (a.start = b.start AND a.end = b.end AND a.source = b.source)
        OR (a.source != b.source AND a.start <= b.end AND b.start <= a.end)))
"""


class Summary(Document):
    """One line of `session list`."""

    id: str
    coverage: str
    usage: Totals
    problems: int
    started_at: str | None = None
    agent: str | None = None
    branches: list[str] = msgspec.field(default_factory=list)


class Index:
    """Answers from the index, after bringing it up to date."""

    def __init__(self, reader: Reader, progress: Progress = iter) -> None:
        self._reader = reader
        self._progress = progress

    def summaries(self) -> list[Summary]:
        """Every session, newest first."""
        heads = all_sessions(self._reader.store)
        stored = dict(self._query(heads, lambda db: db.execute("SELECT id, summary FROM sessions").fetchall()))
        return [msgspec.json.decode(stored[name], type=Summary) for name in heads if name in stored]

    def latest_on(self, branch: str) -> str:
        """The newest session that worked on a branch, named in short or in full."""
        for summary in self.summaries():
            if {branch, f"refs/heads/{branch}"}.intersection(summary.branches):
                return summary.id
        raise BadInput(f"No session worked on the branch {branch}", "`git+ session list` shows the sessions.")

    def query(self, work: Callable[[sqlite3.Connection], _T]) -> _T:
        """Run `work` on the tables of `_SCHEMA`."""
        return self._query(all_sessions(self._reader.store), work)

    def _query(self, heads: Heads, work: Callable[[sqlite3.Connection], _T]) -> _T:
        def refreshed(database: sqlite3.Connection) -> _T:
            self._refresh(database, heads)
            return work(database)

        with Derived(self._reader.store.state, "audit", _SCHEMA) as derived:
            return derived.run(refreshed)

    def _refresh(self, database: sqlite3.Connection, heads: Heads) -> None:
        membership = self._reader.membership
        context = f"{_digest(membership and membership.state, self._reader.prices.state):x}"
        keys = {name: " ".join((*tips, context)) for name, tips in heads.items()}
        stored = dict(database.execute("SELECT id, key FROM sessions"))
        for name in stored.keys() - keys.keys():
            _forget(database, name)
        database.commit()
        for name in self._progress([name for name, key in keys.items() if stored.get(name) != key]):
            session = self._reader.session(name)
            # No ref moves when missing objects arrive, so a short reading is kept under a key that never matches.
            whole = all(problem.kind is not Verdict.MISSING_OBJECTS for problem in session.problems)
            with database:
                _forget(database, name)
                _remember(database, session, keys[name] if whole else str(time.time_ns()))


def _forget(database: sqlite3.Connection, name: str) -> None:
    database.execute("DELETE FROM sessions WHERE id = ?", [name])
    database.execute("DELETE FROM copies WHERE session = :name OR original = :name", {"name": name})
    for table in ("calls", "keys"):
        database.execute(f"DELETE FROM {table} WHERE session = ?", [name])


def _remember(database: sqlite3.Connection, session: Session, key: str) -> None:
    branches = list(dict.fromkeys(filter(None, [session.work.branch, *session.work.refs])))
    summary = Summary(
        session.id,
        session.coverage.level,
        session.usage,
        sum(problem.kind is not Verdict.REDACTED for problem in session.problems),
        session.started_at,
        session.agent,
        branches,
    )
    entry = [session.id, key, session.agent, next(iter(branches), None), msgspec.json.encode(summary)]
    database.execute("INSERT INTO sessions VALUES (?, ?, ?, ?, ?)", entry)
    calls, keys = [], []
    for place, row in enumerate(session.projection.invocations):
        if row.call is None or row.trust is not Verdict.VERIFIED:
            continue
        fact, cost = row.call.fact, row.cost
        counts = [getattr(fact.usage, name, None) for name in totals.TOKEN_FIELDS]
        priced = [cost and cost.usd, cost and cost.source, bool(fact.usage and not cost)]
        doubts = [totals.lacks_usage(fact), bool(fact.usage and fact.usage.source == "estimated")]
        calls.append((session.id, place, moment(row), totals.model_name(fact), *counts, *priced, *doubts))
        keys += [(session.id, place, *found) for found in _keys(row.call)]
    database.executemany(f"INSERT INTO calls VALUES ({', '.join('?' * 14)})", calls)
    database.executemany("INSERT INTO keys VALUES (?, ?, ?, ?, ?, ?, ?)", keys)
    database.execute(_FIND_COPIES, [session.id])


def _keys(call: Call) -> Iterator[tuple[int, bool, int, int, int]]:
    """What another session's copy of this call would share with it."""
    for seen in call.sightings:
        fact, capture = seen.fact, seen.fact.capture
        names: list[object] = [*issued_ids(fact)]
        if (pair := token_pair(call.fact)) and call.fact.conversation and not names:
            names.append((call.fact.conversation.external_id, pair))
        when = interval(fact)
        if (span := own_span(fact)) or (when and not names):
            names.append(span or (when, pair))
        live = bool(capture and capture.transport == "otel")
        source = _digest(capture and capture.producer, capture and capture.signal)
        yield from ((_digest(name), live, source, *(when or (0, 0))) for name in names)


def _digest(*parts: object) -> int:
    return int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=8).digest(), signed=True)

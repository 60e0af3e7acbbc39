"""The rule for when two sessions hold one call. Local servers reuse ids, so an id alone seldom proves it."""

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator

from gitplus.audit.duplicates import issued_ids, token_pair
from gitplus.audit.sightings import failed, interval, own_span
from gitplus.records.trace import TRANSCRIPT, InvocationTelemetry

_COLUMNS = """(session TEXT, place INTEGER, key INTEGER, live INTEGER, source INTEGER, sure INTEGER,
    start INTEGER, end INTEGER, input INTEGER, output INTEGER)"""
SCHEMA = f"""
CREATE TABLE IF NOT EXISTS keys {_COLUMNS};
CREATE INDEX IF NOT EXISTS keys_by_key ON keys (key, live, end);
CREATE INDEX IF NOT EXISTS keys_by_session ON keys (session);
CREATE TABLE IF NOT EXISTS redacted {_COLUMNS};
CREATE INDEX IF NOT EXISTS redacted_by_key ON redacted (key, live, end);
CREATE INDEX IF NOT EXISTS redacted_by_session ON redacted (session);
CREATE TABLE IF NOT EXISTS copies (session TEXT, place INTEGER, original TEXT, PRIMARY KEY (session, place, original));
CREATE INDEX IF NOT EXISTS copies_by_original ON copies (original)
"""
TABLES = ("keys", "redacted", "copies")

Key = tuple[str, int, int, bool, int, bool, int, int, int | None, int]
"""A row of `keys`. A `sure` key is too particular to recur by chance, and holds whatever the clocks say."""

_RANDOM_FROM = 20  # Characters. An id that is shorter may be a counter.
_SECOND = 1000  # Times here are milliseconds.
_SLACK, _ENDS_WITHIN = 100, 60 * _SECOND

# Two live sightings must be the same signal, or come from different sources and overlap. A transcript's must agree on
# the input, and either overlap or share a sure key. Each half is one range of the index, even if all ids are equal.
_PAIRS = f"""
SELECT {{columns}} FROM {{table}} a CROSS JOIN {{held}} b ON b.key = a.key AND b.live IN (0, 1)
    AND b.end BETWEEN a.start - {_SLACK} AND a.end + {_ENDS_WITHIN}
WHERE a.session = :session AND {{wanted}} AND iif(a.live AND b.live,
    iif(a.source = b.source, a.start = b.start AND a.end = b.end, a.start <= b.end AND b.start <= a.end),
    b.start <= a.end + {_SLACK} AND coalesce(a.input = b.input, 1))
UNION
SELECT {{columns}} FROM {{table}} a CROSS JOIN {{held}} b ON b.key = a.key AND b.live <= NOT a.live
WHERE a.session = :session AND {{wanted}} AND a.sure AND b.sure
    AND coalesce(a.input = b.input, 1)
"""
# The call counts in the session that saw most of its output, then in the one that saw it live, then in the older.
_MINE_IS_COPY = "(b.output, b.live, a.session) > (a.output, a.live, b.session)"
_SIDES = (("a.session", "b.session"), ("a.place", "b.place"), ("b.session", "a.session"))
_NOTE = "INSERT OR IGNORE INTO copies " + _PAIRS.format(
    table="keys",
    held="keys",
    wanted="b.session != :session",
    columns=", ".join(f"iif({_MINE_IS_COPY}, {mine}, {theirs})" for mine, theirs in _SIDES),
)
_HELD = " UNION ".join(
    _PAIRS.format(table="offered", held=held, wanted=wanted, columns="a.place")
    for held, wanted in {"keys": "b.session != :session AND b.output >= a.output", "redacted": "1"}.items()
)


def keys(session: str, place: int, call: InvocationTelemetry, sightings: Iterable[InvocationTelemetry]) -> set[Key]:
    """What another session's copy of a call would share with it. `call` is its sightings merged."""
    pair, found = token_pair(call), set[Key]()
    for fact in sightings:
        capture = fact.capture
        live = not capture or capture.signal != TRANSCRIPT
        source = digest(capture and (capture.producer or capture.transport), capture and capture.signal)
        start, end = (time // 1_000_000 for time in interval(fact) or (0, 0))
        names: list[tuple[object, bool]] = [(name, len(name[1]) >= _RANDOM_FROM) for name in issued_ids(fact)]
        if (span := own_span(fact)) or (end and not names):
            names.append((span or (fact.timing and fact.timing.end_unix_nano, pair), False))
        if call.conversation:
            names += _in_conversation(call.conversation.external_id, pair, failed(call), live, end)
        taken, made = pair or (None, -1)
        found.update((session, place, digest(n), live, source, sure, start, end, taken, made) for n, sure in names)
    return found


def _in_conversation(
    conversation: str, pair: tuple[int, int] | None, in_error: bool, live: bool, end: int
) -> Iterator[tuple[object, bool]]:
    """Codex's telemetry has no ids, and no counts for a call that was cut short: then only its time is left."""
    if pair:
        yield (conversation, pair), True
    if end and not (pair and live):
        yield from (((conversation, in_error, (end + step * live) // _SECOND), False) for step in (-_SLACK, _SLACK))


def remember(database: sqlite3.Connection, session: str, rows: Iterable[Key]) -> None:
    """Add a session's keys, and note the copies that they reveal, in it and in others."""
    database.executemany("INSERT INTO keys VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
    database.execute(_NOTE, {"session": session})


def remember_redacted(database: sqlite3.Connection, session: str, sightings: Iterable[InvocationTelemetry]) -> None:
    """Add the keys of a session's redacted calls, which no transcript may bring back."""
    rows = (key for fact in sightings for key in keys(session, 0, fact, [fact]))
    database.executemany("INSERT INTO redacted VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)


def places(database: sqlite3.Connection) -> dict[str, set[int]]:
    """For each session that has copies, their places in its `projection.invocations`."""
    found: dict[str, set[int]] = {}
    for session, place in database.execute("SELECT session, place FROM copies"):
        found.setdefault(session, set()).add(place)
    return found


def has_transcript(database: sqlite3.Connection, session: str) -> bool:
    """Whether any of a session's calls was read from a transcript."""
    return bool(database.execute("SELECT 1 FROM keys WHERE session = ? AND NOT live", [session]).fetchone())


def held_elsewhere(database: sqlite3.Connection, session: str, calls: Iterable[InvocationTelemetry]) -> set[int]:
    """The places of the `calls` that another session holds with at least as much output, or that were redacted."""
    database.execute(f"CREATE TEMP TABLE IF NOT EXISTS offered {_COLUMNS}")
    database.execute("DELETE FROM offered")
    rows = (key for place, call in enumerate(calls) for key in keys(session, place, call, [call]))
    database.executemany("INSERT INTO offered VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
    return {place for [place] in database.execute(_HELD, {"session": session})}


def digest(*parts: object) -> int:
    """A number that SQLite can hold."""
    return int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=8).digest(), signed=True)

"""Each session's calls in the index, priced and summed by model and quarter of an hour.

Every time zone's days and hours start on a quarter, so a report adds up these rows and reads no call. New prices, or
a call found to be a copy, redo the rows from the calls that are kept here, and read no record.
"""

import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator

import msgspec

from gitplus.audit import totals
from gitplus.audit.prices import Cost, Prices
from gitplus.audit.totals import Totals
from gitplus.records.trace import InvocationTelemetry, Model, Outcome, Usage

_QUARTER = 900
# Counts are REAL, which is exact up to 2^53 and cannot overflow a sum.
_COLUMNS = f"""(session TEXT, second INTEGER, last INTEGER, model TEXT, calls INTEGER,
    {", ".join(f"{name} REAL" for name in totals.TOKEN_FIELDS)},
    cost REAL, price_source TEXT, unpriced INTEGER, without_usage INTEGER, estimated INTEGER)"""
_VALUES = f"VALUES ({', '.join('?' * 15)})"
SCHEMA = f"""
CREATE TABLE IF NOT EXISTS calls (session TEXT PRIMARY KEY, packed BLOB);
CREATE TABLE IF NOT EXISTS quarters {_COLUMNS};
CREATE INDEX IF NOT EXISTS quarters_by_session ON quarters (session);
"""
TABLES = ("calls", "quarters")
# Costs are summed as whole millionths and the rest, which like counts is exact.
_SUMS = f"""
SELECT {{key}} AS grouping, sum(calls), {", ".join(f"sum({name})" for name in totals.TOKEN_FIELDS)},
       sum(round(cost * 1e6)), json_group_array(DISTINCT price_source) FILTER (WHERE price_source NOTNULL),
       json_group_array(DISTINCT model) FILTER (WHERE unpriced), sum(without_usage), sum(estimated),
       sum(round(cost * 1e12) - round(cost * 1e6) * 1e6)
FROM (SELECT * FROM quarters WHERE second >= ? UNION ALL SELECT * FROM edge) LEFT JOIN sessions ON id = session
GROUP BY grouping ORDER BY grouping
"""


class Call(msgspec.Struct, array_like=True, gc=False):
    """What sums need of a trusted call. `place` is its Invocation's in the projection."""

    place: int
    second: int
    model: Model | None
    usage: Usage | None
    outcome: Outcome | None


class Priced(msgspec.Struct, gc=False):
    second: int
    is_copy: bool
    part: tuple[InvocationTelemetry, Cost | None, int]


def packed(calls: list[Call]) -> bytes:
    """The calls as `remember` takes them."""
    return zlib.compress(msgspec.json.encode(calls), 1)


def remember(database: sqlite3.Connection, session: str, calls: bytes) -> None:
    database.execute("INSERT INTO calls VALUES (?, ?)", [session, calls])


def priced(database: sqlite3.Connection, session: str, prices: Prices) -> list[Priced]:
    """The session's calls, in order."""
    [data] = database.execute("SELECT packed FROM calls WHERE session = ?", [session]).fetchone() or [b""]
    try:
        calls = msgspec.json.decode(zlib.decompress(data), type=list[Call])
    except (zlib.error, msgspec.DecodeError):
        raise sqlite3.DatabaseError("a session's calls are damaged") from None
    copies = {place for [place] in database.execute("SELECT place FROM copies WHERE session = ?", [session])}
    return [
        Priced(
            call.second,
            call.place in copies,
            (
                InvocationTelemetry(model=call.model, usage=call.usage, outcome=call.outcome),
                prices.cost(call.model, call.usage, call.second),
                1,
            ),
        )
        for call in calls
    ]


def roll_up(database: sqlite3.Connection, session: str, calls: Iterable[Priced]) -> None:
    """Replace the session's quarters."""
    database.execute("DELETE FROM quarters WHERE session = ?", [session])
    database.executemany(f"INSERT INTO quarters {_VALUES}", _quarters(session, calls))


def sums(database: sqlite3.Connection, prices: Prices, key: str, start: int) -> dict[str | None, Totals]:
    """The totals of the calls from the second `start` on that are no copies, for each value of the expression `key`.

    It may name `second`, `model` and the columns of `sessions`.
    """
    database.execute(f"CREATE TEMP TABLE IF NOT EXISTS edge {_COLUMNS}")
    database.execute("DELETE FROM edge")
    cut = "SELECT DISTINCT session FROM quarters WHERE second < :start AND last >= :start"
    for [session] in database.execute(cut, {"start": start}).fetchall():
        rows = _quarters(session, priced(database, session, prices), start)
        database.executemany(f"INSERT INTO edge {_VALUES}", rows)
    found = {}
    for group, *values, rest in database.execute(_SUMS.format(key=key), [start]):
        values[1:6] = (None if count is None else int(count) for count in values[1:6])
        values[6] = None if rest is None else (int(values[6]) * 10**6 + int(rest)) / totals.PICO
        values[7:9] = (sorted(msgspec.json.decode(names)) for names in values[7:9])
        found[group] = Totals(*values)
    return found


def _quarters(session: str, calls: Iterable[Priced], cut_at: int | None = None) -> Iterator[tuple[object, ...]]:
    """The rows of these calls. With `cut_at`, only the later part of those that this second falls into."""
    groups: defaultdict[tuple[object, ...], list[Priced]] = defaultdict(list)
    for call in calls:
        if not call.is_copy:
            fact, cost, _ = call.part
            groups[call.second // _QUARTER, totals.model_name(fact), cost and cost.source].append(call)
    for (_, model, source), group in groups.items():
        if cut_at is not None:
            later = [call for call in group if call.second >= cut_at]
            group = later if len(later) < len(group) else []
        if seconds := [call.second for call in group]:
            its = totals.summed([call.part for call in group], len(group))
            tokens = (getattr(its, name) for name in totals.TOKEN_FIELDS)
            counts = [None if count is None else float(count) for count in tokens]
            doubts = bool(its.unpriced_models), its.without_usage, its.estimated
            yield session, min(seconds), max(seconds), model, len(group), *counts, its.cost_usd, source, *doubts

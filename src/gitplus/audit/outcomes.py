"""What became of sessions' outputs, in the index: an item counts once, by its last result in any session."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import islice

from gitplus.audit.session import Session
from gitplus.audit.totals import dollars
from gitplus.ledger.derived import as_json
from gitplus.records.document import Document
from gitplus.records.session import OutcomeEvaluated

SCHEMA = """
CREATE TABLE IF NOT EXISTS outcomes (session TEXT, item TEXT, result TEXT, time INTEGER);
CREATE INDEX IF NOT EXISTS outcomes_by_session ON outcomes (session);
CREATE INDEX IF NOT EXISTS outcomes_by_item ON outcomes (item);
CREATE TABLE IF NOT EXISTS traces (session TEXT, trace TEXT, PRIMARY KEY (session, trace)) WITHOUT ROWID;
"""
TABLES = ("outcomes", "traces")
_TRACES_A_SESSION = 8  # A CI run is one trace. An agent that starts one for each call is never looked for.
_LAST = """
SELECT {key}, id, result, (SELECT sum(cost) FROM quarters WHERE session = id),
    EXISTS (SELECT 1 FROM quarters WHERE session = id AND (unpriced OR without_usage))
FROM (SELECT session AS id, result, max(time) FROM outcomes GROUP BY item) JOIN sessions USING (id)
WHERE :start = 0 OR EXISTS (SELECT 1 FROM quarters WHERE session = id AND last >= :start)
"""


class Returns(Document):
    """`cost_usd` is the whole cost of the sessions that have outcomes, also those with nothing accepted.

    `accepted_without_cost` counts accepted items whose session has no known cost: they are left out of the ratio.
    `cost_incomplete` says that some call in these sessions has no price or no usage.
    """

    results: dict[str, int]
    sessions: int
    cost_usd: float | None = None
    cost_per_accepted_usd: float | None = None
    accepted_without_cost: int = 0
    cost_incomplete: bool = False


def traces(session: Session) -> list[str]:
    """The ids by which `session_of` finds it."""
    projection = session.projection
    things = [*(row.call for row in projection.invocations), *(one.thing for one in projection.operations)]
    captures = (thing.fact.capture for thing in things if thing)
    found = dict.fromkeys(capture.trace_id for capture in captures if capture and capture.trace_id)
    return list(islice(found, _TRACES_A_SESSION))


def remember(
    database: sqlite3.Connection, session: str, evaluations: Iterable[OutcomeEvaluated], its_traces: Iterable[str]
) -> None:
    rows = [(session, fact.item, fact.result, fact.evaluated_unix_ms) for fact in evaluations]
    database.executemany("INSERT INTO outcomes VALUES (?, ?, ?, ?)", rows)
    database.executemany("INSERT INTO traces VALUES (?, ?)", [(session, trace) for trace in its_traces])


def session_of(database: sqlite3.Connection, trace: str) -> str | None:
    """The session that holds a trace. Of several, the one in which most of its calls count."""
    asked = """SELECT session FROM traces AS own WHERE trace = ?
               ORDER BY (SELECT total(calls) FROM quarters WHERE session = own.session) DESC, session"""
    return next((str(name) for [name] in database.execute(asked, [trace])), None)


def reached(database: sqlite3.Connection, items: list[str]) -> set[tuple[str, str]]:
    """Each result that any of `items` has ever been recorded with."""
    asked = "SELECT item, result FROM outcomes WHERE item IN (SELECT value FROM json_each(?))"
    return set(database.execute(asked, [as_json(items)]))


def returns(database: sqlite3.Connection, key: str, start: int) -> dict[str | None, Returns]:
    """For each value of `key`, an expression over sessions: those with a call from the second `start` on."""
    groups = defaultdict(list)
    for group, *row in database.execute(_LAST.format(key=key), {"start": start}):
        groups[group].append(row)
    found = {}
    for group, rows in groups.items():
        costs = {session: cost for session, _, cost, _ in rows if cost is not None}
        accepted = Counter(session in costs for session, result, _, _ in rows if result == "accepted")
        total = dollars(costs.values()) if costs else None
        found[group] = Returns(
            dict(sorted(Counter(result for _, result, _, _ in rows).items())),
            len({session for session, *_ in rows}),
            total,
            round(total / accepted[True], 12) if total is not None and accepted[True] else None,
            accepted[False],
            any(incomplete for *_, incomplete in rows),
        )
    return found

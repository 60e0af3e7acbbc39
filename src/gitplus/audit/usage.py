"""Usage and cost across sessions. A call that several sessions hold counts once."""

import sqlite3
from datetime import datetime

import msgspec

from gitplus.audit.index import Index
from gitplus.audit.outcomes import Returns, returns
from gitplus.audit.rollup import sums
from gitplus.audit.totals import Totals
from gitplus.errors import BadInput

GROUPINGS = {
    "day": "date(second, 'unixepoch', 'localtime')",
    "model": "model",
    "agent": "agent",
    "session": "session",
    "branch": "iif(branch LIKE 'refs/heads/%', substr(branch, 12), branch)",
}


class Report(msgspec.Struct):
    """`incomplete` counts the sessions in range whose coverage is not `complete`.

    Outcomes belong to a whole session, so days and models have no `row_outcomes`.
    """

    rows: dict[str | None, Totals]
    total: Totals
    incomplete: int
    outcomes: Returns | None = None
    row_outcomes: dict[str | None, Returns] = {}


def report(index: Index, by: str, since: datetime | None) -> Report:
    """The sums of trusted calls from `since` on, by one of GROUPINGS. Days are those of the local time zone."""
    if by not in GROUPINGS:
        raise BadInput(f"Usage cannot be summed by {by!r}", f"Choose one of {', '.join(GROUPINGS)}.")
    start = int(since.timestamp()) if since else 0

    def summed(database: sqlite3.Connection) -> Report:
        rows, total = (sums(database, index.prices, key, start) for key in (GROUPINGS[by], "NULL"))
        [incomplete] = database.execute(
            """SELECT count(*) FROM sessions WHERE NOT complete
               AND (started >= :start OR EXISTS (SELECT 1 FROM quarters WHERE session = id AND last >= :start))""",
            {"start": start},
        ).fetchone()
        outcomes = returns(database, "NULL", start).get(None)
        whole = outcomes and by in ("agent", "session", "branch")
        by_row = returns(database, "id" if by == "session" else GROUPINGS[by], start) if whole else {}
        return Report(rows, total.get(None, Totals()), incomplete, outcomes, by_row)

    return index.query(summed)

"""Usage and cost across sessions. A call that several sessions hold counts once."""

import re
import sqlite3
from datetime import datetime, timedelta
from typing import Any

import msgspec

from gitplus.audit.index import Index
from gitplus.audit.totals import TOKEN_FIELDS, Totals
from gitplus.errors import BadInput

GROUPINGS = {
    "day": "date(second, 'unixepoch', 'localtime')",
    "model": "model",
    "agent": "agent",
    "session": "session",
    "branch": "iif(branch LIKE 'refs/heads/%', substr(branch, 12), branch)",
}
_AGO = re.compile(r"(\d{1,5})[ .]*(h|hours?|d|days?|w|weeks?)(?:[ .]+ago)?").fullmatch
_UNITS = {"h": "hours", "d": "days", "w": "weeks"}
_SUMS = f"""
SELECT {{key}} AS grouping, count(*), {", ".join(f"sum({name})" for name in TOKEN_FIELDS)}, round(sum(cost), 12),
       json_group_array(DISTINCT price_source) FILTER (WHERE price_source NOTNULL),
       json_group_array(DISTINCT model) FILTER (WHERE unpriced), sum(without_usage), sum(estimated)
FROM calls JOIN sessions ON sessions.id = calls.session
WHERE second >= ? AND NOT EXISTS (SELECT 1 FROM copies WHERE (session, place) = (calls.session, calls.place))
GROUP BY grouping ORDER BY grouping
"""


class Report(msgspec.Struct):
    """`incomplete` counts the sessions in range whose coverage is not `complete`."""

    rows: dict[str | None, Totals]
    total: Totals
    incomplete: int


def report(index: Index, by: str, since: datetime | None) -> Report:
    """The sums of trusted calls from `since` on, by one of GROUPINGS. Days are those of the local time zone."""
    start = int(since.timestamp()) if since else 0

    def sums(database: sqlite3.Connection) -> Report:
        rows, total = (
            {key: _totals(values) for key, *values in database.execute(_SUMS.format(key=expression), [start])}
            for expression in (GROUPINGS[by], "NULL")
        )
        [incomplete] = database.execute(
            """SELECT count(*) FROM sessions WHERE json_extract(CAST(summary AS TEXT), '$.coverage') != 'complete' AND (
               EXISTS (SELECT 1 FROM calls WHERE session = id AND second >= :start)
               OR CAST(strftime('%s', json_extract(CAST(summary AS TEXT), '$.startedAt')) AS INTEGER) >= :start)""",
            {"start": start},
        ).fetchone()
        return Report(rows, total.get(None, Totals()), incomplete)

    return index.query(sums)


def parse_since(text: str) -> datetime:
    """A date, a time, `today`, `yesterday`, or a span such as `7d`. Without an offset it is local time."""
    wanted, now = text.strip().lower(), datetime.now()
    if wanted in ("today", "yesterday"):
        return datetime.combine(now, datetime.min.time()) - timedelta(days=wanted == "yesterday")
    try:
        if ago := _AGO(wanted):
            return (now - timedelta(**{_UNITS[ago[2][0]]: int(ago[1])})).astimezone()
        return datetime.fromisoformat(wanted.upper()).astimezone()
    except (ValueError, OverflowError):
        raise BadInput(f"{text!r} is not a time", "Write it like 2027-01-31, 2027-01-31T09:00, 7d or 12h.") from None


def _totals(values: list[Any]) -> Totals:
    totals = Totals(*values)
    totals.price_sources, totals.unpriced_models = (sorted(msgspec.json.decode(names)) for names in values[7:9])
    return totals

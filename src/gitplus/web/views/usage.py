"""Usage over time."""

import sqlite3
from datetime import datetime, timedelta
from typing import Literal

import msgspec

from gitplus.audit.documents import Json
from gitplus.audit.moments import parse_moment
from gitplus.audit.rollup import sums
from gitplus.audit.totals import Totals
from gitplus.audit.usage import GROUPINGS, report
from gitplus.records.document import Document, known
from gitplus.web.desk import Desk
from gitplus.web.endpoints import Text, endpoint

_STEPS = {
    "hour": "strftime('%Y-%m-%dT%H:00', second, 'unixepoch', 'localtime')",
    "day": "strftime('%Y-%m-%dT00:00', second, 'unixepoch', 'localtime')",
}
_BY_THE_HOUR = timedelta(days=2)


class UsageOverTime(Document):
    """Each of `rows` has a `name`, if it is known, and its `usage`. Each of `periods` adds a local time as `start`."""

    rows: list[Json]
    periods: list[Json]
    step: str
    total: Totals
    incomplete_sessions: int


@endpoint("/api/usage")
def usage(desk: Desk, by: Literal["model", "agent", "branch"] = "model", since: Text = "") -> UsageOverTime:
    """The sums of `git+ usage`, the dearest first, and the same for each day. Two days or less go by the hour."""
    start = parse_moment(since) if since else None
    second = int(start.timestamp()) if start else 0

    def over_time(database: sqlite3.Connection) -> tuple[str, dict[str | None, Totals]]:
        [first] = database.execute("SELECT min(last) FROM quarters WHERE last >= ?", [second]).fetchone()
        step = "hour" if first and datetime.now().timestamp() - first <= _BY_THE_HOUR.total_seconds() else "day"
        return step, sums(database, desk.index.prices, f"json_array({_STEPS[step]}, {GROUPINGS[by]})", second)

    def summed() -> UsageOverTime:
        whole, (step, parts) = report(desk.index, by, start), desk.index.query(over_time)
        ranked = sorted(whole.rows.items(), key=lambda row: (-(row[1].cost_usd or 0), -(row[1].input_tokens or 0)))
        keys = (msgspec.json.decode(key or "") for key in parts)
        periods = [known(start=k[0], name=k[1], usage=part) for k, part in zip(keys, parts.values(), strict=True)]
        rows = [known(name=name, usage=its) for name, its in ranked]
        return UsageOverTime(rows, periods, step, whole.total, whole.incomplete)

    return desk.once(("usage", by, since, second // 60), summed)

"""Tells a reader of whole sessions which of their calls `usage` counts in another."""

import sqlite3

from gitplus.audit.index import Index


def copied(index: Index) -> dict[str, set[int]]:
    """For each session that has copies, their places in its `projection.invocations`."""

    def look_up(database: sqlite3.Connection) -> dict[str, set[int]]:
        found: dict[str, set[int]] = {}
        for session, place in database.execute("SELECT session, place FROM copies"):
            found.setdefault(session, set()).add(place)
        return found

    return index.query(look_up)

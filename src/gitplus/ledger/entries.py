"""Keeps an index level with the refs, one entry at a time, so that a change costs only what it touched.

An entry is read again when its heads move, or the standing of a key that signed in it. An index hangs its own rows
on `entries`, and removes them in a trigger when an entry is deleted.
"""

import os
import sqlite3
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from gitplus.ledger import derived
from gitplus.progress import track
from gitplus.records import ids
from gitplus.records.authority import fingerprint
from gitplus.trust.membership import Membership
from gitplus.trust.verdicts import Judged

SCHEMA = "CREATE TABLE IF NOT EXISTS entries (name TEXT PRIMARY KEY, signers TEXT, key TEXT) WITHOUT ROWID;"
_EVERYONE = "*"
_SECONDS_A_WRITE = 1.5  # Rows wait in memory this long, since each transaction rewrites the pages that it touches.


class Entry(NamedTuple):
    """What was read for one name. One that is not `lasting` may change with no ref moving, and is read each time."""

    judged: Judged
    lasting: bool
    write: Callable[[], None]


class Entries:
    """The entries of one index. A name is a session's, or a ref."""

    def __init__(self, database: sqlite3.Connection, membership: Membership | None) -> None:
        self._database = database
        self._membership = membership
        self._trust_heads = {None, *(entry.oid for entry in membership.log)} if membership else set()
        self._standing = cache(self._standing_of)

    def refresh(
        self, step: str, heads: Mapping[str, str], read: Callable[[list[str]], Iterable[Entry]], *, only: bool = False
    ) -> None:
        """Have the stale names `read`, in order. With `only`, those that are not in `heads` are left alone."""
        asked = "SELECT name, signers, key FROM entries" + " WHERE name IN (SELECT value FROM json_each(?))" * only
        rows = self._database.execute(asked, [derived.as_json(heads)] if only else []).fetchall()
        fresh = {name for name, signers, key in rows if key == f"{heads.get(name)} {self._standing(signers)}"}
        self.forget([name for name, _, _ in rows if name not in heads])
        stale = [name for name in heads if name not in fresh]
        waiting, due = [], time.monotonic() + _SECONDS_A_WRITE
        for name, entry in zip(track(step, stale), read(stale), strict=True) if stale else ():
            signers = self._signers(entry.judged)
            waiting.append((name, signers, f"{heads[name]} {self._standing(signers)}" * entry.lasting, entry.write))
            if time.monotonic() > due or name == stale[-1]:
                self._write(waiting)
                waiting, due = [], time.monotonic() + _SECONDS_A_WRITE

    def forget(self, names: Collection[str]) -> None:
        """Remove these entries, and what hangs on them."""
        if names:
            with self._database:
                _delete(self._database, names)

    def _write(self, waiting: list[tuple[str, str, str, Callable[[], None]]]) -> None:
        with self._database:
            _delete(self._database, [name for name, *_ in waiting])
            for *row, write in waiting:
                self._database.execute("INSERT INTO entries VALUES (?, ?, ?)", row)
                write()

    def _signers(self, judged: Judged) -> str:
        """The keys whose standing decides these verdicts. Outside the ordinary case, anyone's may."""
        keys = {key for record, _ in judged for key in record.signers}
        bindings = {(record.envelope.repo, record.envelope.trust_head) for record, _ in judged if record.envelope}
        ordinary = (
            self._membership
            and all(key in self._membership.members for key in keys)
            and all(repo == self._membership.repo_id and head in self._trust_heads for repo, head in bindings)
        )
        return " ".join(sorted(keys)) if ordinary else _EVERYONE

    def _standing_of(self, signers: str) -> str:
        if (membership := self._membership) is None:
            return ""
        if signers == _EVERYONE:
            return f"{membership.state} {membership.head}"
        return fingerprint(" ".join([membership.repo_id, *events_of(membership, signers.split())]).encode())


def events_of(membership: Membership, keys: Iterable[str]) -> list[str]:
    """The ids of the grants and revocations of these keys."""
    return sorted(event.oid for key in keys for event in membership.members.get(key, ()))


def scrub(file: Path, sessions: Collection[str]) -> None:
    """Leave no byte of these sessions or tasks in an index. If that cannot be done, none of the index is left.

    The file is replaced, so a process that has it open, and read them before they were erased, writes to nothing.
    """
    names = [prefix + name for name in sessions for prefix in ("", *ids.RECORD_REFS)]
    clean, whole = file.with_name(f"{file.name}-clean"), False
    clean.unlink(missing_ok=True)
    with suppress(sqlite3.Error), closing(sqlite3.connect(file)) as database:
        with database:
            _delete(database, names)
            # A full-text table keeps a deleted row's words until it is merged.
            for [table] in database.execute("SELECT name FROM sqlite_schema WHERE sql LIKE '%USING fts5%'").fetchall():
                database.execute(f"INSERT INTO {table} ({table}) VALUES ('optimize')")
            before = database.execute("PRAGMA data_version").fetchone()
        database.execute("VACUUM INTO CAST(? AS TEXT)", [os.fsencode(clean)])
        with closing(sqlite3.connect(clean)) as copy:
            copy.execute("PRAGMA journal_mode = WAL")
        whole = database.execute("PRAGMA data_version").fetchone() == before  # Nobody wrote in between.
    derived.remove(file)
    with suppress(FileExistsError):
        if whole:
            os.link(clean, file)
    clean.unlink(missing_ok=True)


def _delete(database: sqlite3.Connection, names: Iterable[str]) -> None:
    database.execute("DELETE FROM entries WHERE name IN (SELECT value FROM json_each(?))", [derived.as_json(names)])

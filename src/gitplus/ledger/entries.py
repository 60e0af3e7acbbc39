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
from typing import Generic, NamedTuple, TypeVar

from gitplus.ledger import derived
from gitplus.progress import track
from gitplus.records import ids
from gitplus.records.authority import fingerprint
from gitplus.trust.membership import Membership
from gitplus.trust.verdicts import Judged

_R = TypeVar("_R")
Write = Callable[[sqlite3.Connection, str, _R], None]
SCHEMA = "CREATE TABLE IF NOT EXISTS entries (name TEXT PRIMARY KEY, signers TEXT, key TEXT) WITHOUT ROWID;"
_EVERYONE = "*"
_SECONDS_A_WRITE = 1.5  # Rows wait in memory this long, since each transaction rewrites the pages that it touches.


class Entry(NamedTuple, Generic[_R]):
    """What was read for one name. One that is not `lasting` may change with no ref moving, and is read each time.

    `bindings` are the repositories and trust heads that its records were signed for.
    """

    rows: _R
    lasting: bool
    signers: set[str]
    bindings: set[tuple[str, str | None]]

    @staticmethod
    def of(judged: Judged, lasting: bool, rows: _R) -> "Entry[_R]":
        signers = {key for record, _ in judged for key in record.signers}
        envelopes = (record.envelope for record, _ in judged)
        return Entry(rows, lasting, signers, {(one.repo, one.trust_head) for one in envelopes if one})


class Entries:
    """The entries of one index. A name is a session's, or a ref."""

    def __init__(self, database: sqlite3.Connection, membership: Membership | None) -> None:
        self._database = database
        self._membership = membership
        self._trust_heads = {None, *(entry.oid for entry in membership.log)} if membership else set()
        self._standing = cache(self._standing_of)

    def refresh(
        self,
        step: str,
        heads: Mapping[str, str],
        read: Callable[[list[str]], Iterable[Entry[_R]]],
        write: Write[_R],
        *,
        only: bool = False,
    ) -> None:
        """`read` the stale names, in order, and `write` their rows.

        With `only`, those that are not in `heads` are left alone.
        """
        asked = "SELECT name, signers, key FROM entries" + " WHERE name IN (SELECT value FROM json_each(?))" * only
        rows = self._database.execute(asked, [derived.as_json(heads)] if only else []).fetchall()
        fresh = {name for name, signers, key in rows if key == f"{heads.get(name)} {self._standing(signers)}"}
        self.forget([name for name, _, _ in rows if name not in heads])
        stale = [name for name in heads if name not in fresh]
        waiting, due = [], time.monotonic() + _SECONDS_A_WRITE
        for name, entry in zip(track(step, stale), read(stale), strict=True) if stale else ():
            signers = self._signers(entry)
            waiting.append((name, signers, f"{heads[name]} {self._standing(signers)}" * entry.lasting, entry.rows))
            if time.monotonic() > due or name == stale[-1]:
                self._write(waiting, write)
                waiting, due = [], time.monotonic() + _SECONDS_A_WRITE

    def forget(self, names: Collection[str]) -> None:
        """Remove these entries, and what hangs on them."""
        if names:
            with self._database:
                _delete(self._database, names)

    def _write(self, waiting: list[tuple[str, str, str, _R]], write: Write[_R]) -> None:
        with self._database:
            _delete(self._database, [name for name, *_ in waiting])
            for name, signers, key, rows in waiting:
                self._database.execute("INSERT INTO entries VALUES (?, ?, ?)", [name, signers, key])
                write(self._database, name, rows)

    def _signers(self, entry: Entry[_R]) -> str:
        """The keys whose standing decides its verdicts. Outside the ordinary case, anyone's may."""
        ordinary = (
            self._membership
            and all(key in self._membership.members for key in entry.signers)
            and all(repo == self._membership.repo_id and head in self._trust_heads for repo, head in entry.bindings)
        )
        return " ".join(sorted(entry.signers)) if ordinary else _EVERYONE

    def _standing_of(self, signers: str) -> str:
        if (membership := self._membership) is None:
            return ""
        if signers == _EVERYONE:
            return f"{membership.state} {membership.head}"
        return fingerprint(" ".join([membership.repo_id, *membership.events_of(signers.split())]).encode())


def scrub(folder: Path, pattern: str, sessions: Collection[str]) -> None:
    """Leave no byte of these sessions or tasks in the indexes that `pattern` names. One with no entries goes whole.

    Each file is replaced, so a process that has it open, and read them before they were erased, writes to nothing.
    """
    names = [prefix + name for name in sessions for prefix in ("", *ids.RECORD_REFS)]
    # A log or a copy may have outlived its file.
    for stem in {path.name.partition(".sqlite")[0] for path in folder.glob(f"{pattern}.sqlite*")}:
        _scrub(folder / f"{stem}.sqlite", names)


def _scrub(file: Path, names: list[str]) -> None:
    clean, whole = file.with_name(f"{file.name}-clean"), False
    derived.remove(clean)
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
    derived.remove(clean)


def _delete(database: sqlite3.Connection, names: Iterable[str]) -> None:
    database.execute("DELETE FROM entries WHERE name IN (SELECT value FROM json_each(?))", [derived.as_json(names)])

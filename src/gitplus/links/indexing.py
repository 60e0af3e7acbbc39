"""Brings the index of links up to date with the sessions' refs and this machine's journals. No trace is read.

A session's entry is keyed on its session and content refs and on the authority, and a journal's on its stamp. Git and
the journals replace files whole, so while their folders are unchanged there is nothing to compare.
"""

import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from zlib import crc32

from gitplus import progress
from gitplus.git import refs
from gitplus.git.reader import Objects
from gitplus.git.repository import Repository
from gitplus.ledger.content_tree import ContentTree
from gitplus.ledger.history import read_histories, verified
from gitplus.ledger.parcel import MAX_CONTENT_BYTES
from gitplus.ledger.store import Store
from gitplus.links import journal, strokes
from gitplus.links.strokes import LINES, Stroke
from gitplus.records import ids
from gitplus.records.payload import AllRedacted
from gitplus.records.record import Record
from gitplus.records.session import SessionProduced
from gitplus.trust import verdicts
from gitplus.trust.membership import Membership
from gitplus.trust.tombstones import Fate
from gitplus.trust.verdict import Verdict

# A source is a session or a journal. A mark is found by its line with its file, or with the three lines before, or with
# the three after. `examined` is for `settling`.
SCHEMA = """-- rules 1
CREATE TABLE IF NOT EXISTS folders (kind TEXT PRIMARY KEY, stamp TEXT);
CREATE TABLE IF NOT EXISTS sources (name TEXT PRIMARY KEY, kind TEXT, key TEXT, redacted TEXT) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS sources_redacted ON sources (name) WHERE redacted NOTNULL;
CREATE TABLE IF NOT EXISTS listed (oid TEXT, source TEXT, admitted INTEGER);
CREATE INDEX IF NOT EXISTS listed_by_oid ON listed (oid);
CREATE INDEX IF NOT EXISTS listed_by_source ON listed (source);
CREATE TABLE IF NOT EXISTS strokes (
    id INTEGER PRIMARY KEY, source TEXT, session TEXT, admitted INTEGER,
    sign TEXT, grade TEXT, moment INTEGER, slack INTEGER, cause TEXT, path BLOB);
CREATE INDEX IF NOT EXISTS strokes_by_source ON strokes (source, moment);
CREATE INDEX IF NOT EXISTS strokes_by_session ON strokes (session);
CREATE INDEX IF NOT EXISTS strokes_by_path ON strokes (path);
CREATE TABLE IF NOT EXISTS marks (
    stroke INTEGER, file INTEGER, line INTEGER, a INTEGER, b INTEGER, c INTEGER, d INTEGER, need INTEGER);
CREATE INDEX IF NOT EXISTS marks_by_stroke ON marks (stroke);
CREATE INDEX IF NOT EXISTS marks_by_file ON marks (line, file);
CREATE INDEX IF NOT EXISTS marks_by_before ON marks (line, c);
CREATE INDEX IF NOT EXISTS marks_by_after ON marks (line, d);
CREATE TABLE IF NOT EXISTS examined (place TEXT PRIMARY KEY, state BLOB)
"""
SESSION, JOURNAL = "session", "journal"

_REF_PLACES = ("packed-refs", "reftable", ids.SESSION_REFS, ids.CONTENT_REFS)
_SECOND = 10**9
_SAVE_EVERY = _SECOND // 2
_CACHE_KIB = 32_768
_UNSURE = ""  # A key that nothing matches.


def refresh(database: sqlite3.Connection, store: Store, membership: Membership | None) -> None:
    """A long build is saved as it goes, so one that is cut short goes on from there."""
    database.executescript(f"PRAGMA secure_delete = ON; PRAGMA cache_size = -{_CACHE_KIB}")
    known = dict(database.execute("SELECT kind, stamp FROM folders"))
    authority = crc32(str(membership and membership.state).encode())
    stamp = _stamp((store.records.git_dir / place for place in _REF_PLACES), authority)
    if not stamp or stamp != known.get(SESSION):
        _index_sessions(database, store.records, membership, authority)
        unsure = database.execute("SELECT 1 FROM sources WHERE key = ?", [_UNSURE]).fetchone()
        _note(database, SESSION, None if unsure else stamp, known)
    redacted = [name for [name] in database.execute("SELECT name FROM sources WHERE redacted NOTNULL")]
    stamp = _stamp([store.checkout.git_dir / journal.FOLDER], crc32(str(redacted).encode()))
    if not stamp or stamp != known.get(JOURNAL):
        _index_journals(database, journal.Journals(store.checkout.git_dir), set(redacted))
        _note(database, JOURNAL, stamp, known)


def keys_of(database: sqlite3.Connection, kind: str) -> dict[str, str]:
    """The key under which each source of a kind was read."""
    return dict(database.execute("SELECT name, key FROM sources WHERE kind = ?", [kind]))


def _stamp(places: Iterable[Path], *also: object) -> str | None:
    """None if one of them changed so lately that the file system's clock might give the next change the same time."""
    now, found = time.time_ns(), []
    for place in places:
        with suppress(FileNotFoundError, NotADirectoryError):
            info = place.stat()
            if now - info.st_ctime_ns < (_SECOND // 20 if info.st_ctime_ns % _SECOND else 2 * _SECOND):
                return None
            found.append((str(place), info.st_ino, info.st_ctime_ns))
    return ascii((found, also))


def _note(database: sqlite3.Connection, kind: str, stamp: str | None, known: Mapping[str, str]) -> None:
    if stamp != known.get(kind):
        database.execute("REPLACE INTO folders VALUES (?, ?)", [kind, stamp])


def _stale(database: sqlite3.Connection, kind: str, keys: Mapping[str, str]) -> list[str]:
    """The sources that are to be read. Those that are gone are forgotten."""
    stored = keys_of(database, kind)
    for name in stored.keys() - keys.keys():
        _forget(database, name)
    return [name for name, key in keys.items() if stored.get(name) != key]


def _renewing(database: sqlite3.Connection, step: str, names: list[str]) -> Iterator[str]:
    """Each source, once its old entry is gone. No transaction ends between that and its new one."""
    saved = time.monotonic_ns()
    for name in progress.track(step, names) if names else ():
        _forget(database, name)
        yield name
        if time.monotonic_ns() - saved > _SAVE_EVERY:
            database.commit()
            saved = time.monotonic_ns()


def _index_sessions(db: sqlite3.Connection, records: Repository, membership: Membership | None, authority: int) -> None:
    heads, tips = (
        {ref.removeprefix(prefix): oid for ref, oid in refs.under(records, prefix).items()}
        for prefix in (ids.SESSION_REFS, ids.CONTENT_REFS)
    )
    keys = {name: f"{head} {tips.get(name)} {authority}" for name, head in heads.items()}
    stale = _stale(db, SESSION, keys)
    histories = read_histories(records, {ids.SESSION_REFS + name: heads[name] for name in stale})
    with Objects(records, MAX_CONTENT_BYTES) as objects:
        for name, (ref, walked) in zip(_renewing(db, "Indexing sessions' lines", stale), histories, strict=True):
            history = verified(walked) if isinstance(walked, list) else []
            fates = verdicts.fates(ref, history, membership)
            for record, produced, admitted in _produced(verdicts.judge(ref, history, membership)):
                db.executemany("INSERT INTO listed VALUES (?, ?, ?)", [(c, name, admitted) for c in produced.commits])
                if (named := (produced.content or {}).get(LINES)) and record.oid not in fates:
                    data = _content(objects, tips.get(name), record.oid, ids.bare(named))
                    _add(db, name, strokes.decode(data, name), admitted)
            # No ref moves when missing objects arrive.
            key = _UNSURE if any(record.form == "missing" for record in history) else keys[name]
            db.execute("INSERT INTO sources VALUES (?, ?, ?, ?)", [name, SESSION, key, _redacted(history, fates)])


def _index_journals(database: sqlite3.Connection, journals: journal.Journals, redacted: set[str]) -> None:
    """A journal has the same lines as its session's fingerprints, so it does not outlive their redaction."""
    stamps = journals.stamps()
    for name in [name for name in stamps if journal.session_of(name) in redacted]:
        del stamps[name]
        with suppress(OSError):
            journals.remove(name)
    for name in _renewing(database, "Indexing this machine's lines", _stale(database, JOURNAL, stamps)):
        _add(database, name, journals.read(name), True)
        database.execute("INSERT INTO sources VALUES (?, ?, ?, NULL)", [name, JOURNAL, stamps[name]])


def _produced(judged: verdicts.Judged) -> Iterator[tuple[Record, SessionProduced, bool]]:
    for record, verdict in judged:
        if isinstance(record.fact, SessionProduced) and verdict in (Verdict.VERIFIED, Verdict.NOT_ADMITTED):
            yield record, record.fact, verdict.counts


def _content(objects: Objects, tip: str | None, record: str, oid: str) -> bytes:
    held = any((entry.record, entry.oid) == (record, oid) for entry in ContentTree(objects, tip).entries([record[:2]]))
    return (objects.get(oid, b"blob") if held else None) or b""


def _redacted(history: list[Record], fates: Mapping[str, Fate]) -> str | None:
    gone = [record for record in history if fates.get(record.oid) == "redacted"]
    if gone and any(isinstance(record.fact, AllRedacted) for record in history):
        return "all"
    return "lines" if any(record.envelope and LINES in (record.envelope.content or ()) for record in gone) else None


def _add(database: sqlite3.Connection, source: str, found: list[Stroke], admitted: bool) -> None:
    for one in found:
        fields = (source, one.session, admitted, one.sign, one.grade, one.moment, one.slack, one.cause, one.path)
        number = database.execute("INSERT INTO strokes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", fields).lastrowid
        file = crc32(one.path)
        database.executemany(
            "INSERT INTO marks VALUES (?, ?, ?, ?, ?, ?, ?, ?)", ((number, file, *m) for m in one.marks)
        )


def _forget(database: sqlite3.Connection, name: str) -> None:
    database.execute("DELETE FROM marks WHERE stroke IN (SELECT id FROM strokes WHERE source = ?)", [name])
    for table, column in (("strokes", "source"), ("listed", "source"), ("sources", "name")):
        database.execute(f"DELETE FROM {table} WHERE {column} = ?", [name])

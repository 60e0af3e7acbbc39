"""The derived index of links: the commits that sessions list, and every mark, shared or private.

A session's entry is keyed on its session and content refs and on the authority. No trace is read.
"""

import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any, Literal, NamedTuple, Self, TypeVar
from zlib import crc32

import msgspec

from gitplus.git import refs
from gitplus.git.reader import Objects
from gitplus.ledger.content_tree import ContentTree
from gitplus.ledger.derived import Derived
from gitplus.ledger.history import read_histories, verified
from gitplus.ledger.parcel import MAX_CONTENT_BYTES
from gitplus.ledger.store import Store
from gitplus.links import journal, strokes
from gitplus.links.matching import Candidates
from gitplus.links.strokes import Stroke
from gitplus.links.text import Mark, bare, line_hash
from gitplus.records import ids
from gitplus.records.payload import AllRedacted
from gitplus.records.record import Record
from gitplus.records.session import SessionProduced
from gitplus.trust import verdicts
from gitplus.trust.membership import Membership
from gitplus.trust.tombstones import Fate
from gitplus.trust.verdict import Verdict

LINES = "lines"
"""The role of the content that holds shared fingerprints."""

_T = TypeVar("_T")
# A source is a session, or a journal, whose name has a space. A mark is found by its line with its file, or with the
# line before, or with the line after.
_SCHEMA = """-- rules 1
CREATE TABLE IF NOT EXISTS sources (name TEXT PRIMARY KEY, key TEXT, redacted TEXT);
CREATE TABLE IF NOT EXISTS listed (oid TEXT, source TEXT, admitted INTEGER);
CREATE INDEX IF NOT EXISTS listed_by_oid ON listed (oid);
CREATE INDEX IF NOT EXISTS listed_by_source ON listed (source);
CREATE TABLE IF NOT EXISTS strokes (
    id INTEGER PRIMARY KEY, source TEXT, session TEXT, admitted INTEGER,
    sign TEXT, grade TEXT, moment INTEGER, slack INTEGER, cause TEXT, path BLOB);
CREATE INDEX IF NOT EXISTS strokes_by_source ON strokes (source);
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
_CANDIDATES = """
WITH asked AS (SELECT json_extract(value, '$[0]') AS line, json_extract(value, '$[1]') AS c,
                      json_extract(value, '$[2]') AS d FROM json_each(:marks))
SELECT s.id, source, session, admitted, sign, grade, moment, slack, cause, path, line, a, b, c, d, need
FROM marks m JOIN strokes s ON s.id = m.stroke WHERE sign = :sign AND m.rowid IN (
    SELECT rowid FROM marks WHERE line IN (SELECT line FROM asked) AND file = :file
    UNION SELECT m.rowid FROM asked CROSS JOIN marks m ON (m.line, m.c) = (asked.line, asked.c)
    UNION SELECT m.rowid FROM asked CROSS JOIN marks m ON (m.line, m.d) = (asked.line, asked.d))
"""


class Listing(NamedTuple):
    """A session says that it produced a commit."""

    session: str
    admitted: bool


class LinkIndex:
    """Answers as the refs and journals were when it was first asked. `unadmitted` grows as strokes are found."""

    def __init__(self, store: Store, membership: Membership | None) -> None:
        self.unadmitted: set[Stroke] = set()
        self._store = store
        self._membership = membership
        self._derived = Derived(store.state, "links", _SCHEMA)
        self._current: sqlite3.Connection | None = None
        self._journals = journal.Journals(store.checkout.git_dir)
        self._strokes: dict[int, Stroke] = {}
        self._numbers: dict[Stroke, int] = {}
        self.stamps = self._journals.stamps()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._derived.close()

    def listings(self, commits: Collection[str]) -> dict[str, list[Listing]]:
        """For each of the commits, the sessions that list it."""
        found: dict[str, list[Listing]] = {}
        asked = "SELECT oid, source, max(admitted) FROM listed WHERE oid IN (SELECT value FROM json_each(?))"
        for oid, session, admitted in self.rows(f"{asked} GROUP BY 1, 2", _json(list(commits))):
            found.setdefault(oid, []).append(Listing(session, bool(admitted)))
        return found

    def candidates(self, path: bytes, sign: str, marks: Iterable[Mark]) -> Candidates:
        """The marks of these lines in this file, and in any other where three neighbours are the same."""
        asked = {"marks": _json(list({(m[0], m[3], m[4]) for m in marks})), "sign": sign, "file": crc32(path)}
        found: Candidates = {}
        for number, source, session, admitted, *fields in self.run(lambda db: [*db.execute(_CANDIDATES, asked)]):
            if number not in self._strokes:
                self._strokes[number] = stroke = Stroke(*fields[:6])
                stroke.session, stroke.shared, self._numbers[stroke] = session, source == session, number
                self.unadmitted |= set() if admitted else {stroke}
            found.setdefault(fields[6], []).append((self._strokes[number], tuple(fields[6:])))
        return found

    def lines_of(self, stroke: Stroke) -> list[int]:
        """The hashes of all the lines of a stroke that `candidates` has found."""
        return [row[0] for row in self.rows("SELECT line FROM marks WHERE stroke = ?", self._numbers[stroke])]

    def knows_any(self, lines: Iterable[bytes]) -> bool:
        """Whether any mark is of one of these lines."""
        hashes = _json(list({line_hash(bare(line)) for line in lines}))
        return bool(self.rows("SELECT 1 FROM marks WHERE line IN (SELECT value FROM json_each(?)) LIMIT 1", hashes))

    def knows_lines(self, session: str) -> bool:
        """Whether any fingerprint of a session is here."""
        return bool(self.rows("SELECT 1 FROM strokes WHERE session = ? LIMIT 1", session))

    def redacted(self, session: str) -> Literal["all", "lines"] | None:
        """Whether a session was redacted, or its fingerprints were. Its journals then count for nothing."""
        return next((row[0] for row in self.rows("SELECT redacted FROM sources WHERE name = ?", session)), None)

    def touches(self, path: bytes) -> bool:
        """Whether any session is known to have changed a path."""
        return bool(self.rows("SELECT 1 FROM strokes WHERE path = ? LIMIT 1", path))

    def rows(self, query: str, *values: object) -> list[Any]:
        return self.run(lambda database: database.execute(query, values).fetchall())

    def run(self, work: Callable[[sqlite3.Connection], _T]) -> _T:
        """Run `work` on the tables of `_SCHEMA`."""

        def refreshed(database: sqlite3.Connection) -> _T:
            if database is not self._current:
                self._strokes.clear()
                self._refresh(database)
                self._current = database
            return work(database)

        return self._derived.run(refreshed)

    def _refresh(self, database: sqlite3.Connection) -> None:
        records = self._store.records
        heads = refs.under(records, ids.SESSION_REFS, ids.CONTENT_REFS)
        authority = crc32(str(self._membership and self._membership.state).encode())
        names = {ids.name_of(ref): ref for ref in heads if ref.startswith(ids.SESSION_REFS)}
        keys = {name: f"{heads[ref]} {heads.get(ids.CONTENT_REFS + name)} {authority}" for name, ref in names.items()}
        keys |= {name: f"{stamp} {keys.get(journal.session_of(name))}" for name, stamp in self.stamps.items()}
        stored = dict(database.execute("SELECT name, key FROM sources"))
        if stored == keys:
            return
        stale = [name for name, key in keys.items() if stored.get(name) != key]
        for name in (*(stored.keys() - keys.keys()), *stale):
            database.execute("DELETE FROM marks WHERE stroke IN (SELECT id FROM strokes WHERE source = ?)", [name])
            for table, column in (("strokes", "source"), ("listed", "source"), ("sources", "name")):
                database.execute(f"DELETE FROM {table} WHERE {column} = ?", [name])
        wanted = {names[name]: heads[names[name]] for name in stale if name in names}
        with Objects(records, MAX_CONTENT_BYTES) as objects:
            for ref, history in read_histories(records, wanted):
                name, found = ids.name_of(ref), verified(history) if isinstance(history, list) else []
                self._session(database, objects, name, found, heads.get(ids.CONTENT_REFS + name), keys[name])
        for name in self.stamps.keys() & stale:
            gone = database.execute("SELECT max(redacted) FROM sources WHERE name = ?", [journal.session_of(name)])
            _add(database, name, [] if gone.fetchone()[0] else self._journals.read(name), True)
            database.execute("INSERT INTO sources VALUES (?, ?, NULL)", [name, keys[name]])

    def _session(
        self, db: sqlite3.Connection, objects: Objects, name: str, history: list[Record], tip: str | None, key: str
    ) -> None:
        ref = ids.SESSION_REFS + name
        fates, whole = verdicts.fates(ref, history, self._membership), all(r.form != "missing" for r in history)
        for record, produced, admitted in _produced(verdicts.judge(ref, history, self._membership)):
            db.executemany("INSERT INTO listed VALUES (?, ?, ?)", [(oid, name, admitted) for oid in produced.commits])
            if (named := (produced.content or {}).get(LINES)) and record.oid not in fates:
                held = {(entry.record, entry.oid) for entry in ContentTree(objects, tip).entries([record.oid[:2]])}
                data = objects.get(ids.bare(named), b"blob") if (record.oid, ids.bare(named)) in held else None
                _add(db, name, strokes.decode(data or b"", name), admitted)
        redacted = _redacted(history, fates)
        # No ref moves when missing objects arrive, so a short reading is kept under a key that never matches.
        db.execute("INSERT INTO sources VALUES (?, ?, ?)", [name, key if whole else "", redacted])


def _produced(judged: verdicts.Judged) -> Iterator[tuple[Record, SessionProduced, bool]]:
    for record, verdict in judged:
        if isinstance(record.fact, SessionProduced) and verdict in (Verdict.VERIFIED, Verdict.NOT_ADMITTED):
            yield record, record.fact, verdict.counts


def _redacted(history: list[Record], fates: Mapping[str, Fate]) -> str | None:
    gone = [record for record in history if fates.get(record.oid) == "redacted"]
    if gone and any(isinstance(record.fact, AllRedacted) for record in history):
        return "all"
    return "lines" if any(record.envelope and LINES in (record.envelope.content or ()) for record in gone) else None


def _add(database: sqlite3.Connection, source: str, found: list[Stroke], admitted: bool) -> None:
    for one in found:
        fields = (source, one.session, admitted, one.sign, one.grade, one.moment, one.slack, one.cause, one.path)
        number = database.execute("INSERT INTO strokes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", fields).lastrowid
        rows = [(number, crc32(one.path), *mark) for mark in one.marks]
        database.executemany("INSERT INTO marks VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)


def _json(values: object) -> str:
    return msgspec.json.encode(values).decode()

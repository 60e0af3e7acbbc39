"""Asks the derived index of links: the commits that sessions list, and every mark, shared or private."""

import sqlite3
from collections.abc import Callable, Collection, Iterable
from typing import Any, Literal, NamedTuple, Self, TypeVar
from zlib import crc32

import msgspec

from gitplus.ledger.derived import Derived
from gitplus.ledger.store import Store
from gitplus.links import indexing
from gitplus.links.matching import Candidates
from gitplus.links.strokes import LINES, Stroke
from gitplus.links.text import Mark, bare, line_hash
from gitplus.trust.membership import Membership

__all__ = ["LINES", "LinkIndex", "Listing"]

_T = TypeVar("_T")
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
        self._derived = Derived(store.state, "links", indexing.SCHEMA)
        self._current: sqlite3.Connection | None = None
        self._strokes: dict[int, Stroke] = {}
        self._numbers: dict[Stroke, int] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._derived.close()

    def journals(self) -> dict[str, str]:
        """The stamp of each journal, as it was read."""
        return self.run(lambda database: indexing.keys_of(database, indexing.JOURNAL))

    def starts(self, journals: Iterable[str]) -> dict[str, int]:
        """The first moment in each of these journals, if it has any."""
        asked = "SELECT source, min(moment) FROM strokes WHERE source IN (SELECT value FROM json_each(?)) GROUP BY 1"
        return dict(self.rows(asked, _json(list(journals))))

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
        """Whether a session was redacted, or its fingerprints were."""
        return next((row[0] for row in self.rows("SELECT redacted FROM sources WHERE name = ?", session)), None)

    def touches(self, path: bytes) -> bool:
        """Whether any session is known to have changed a path."""
        return bool(self.rows("SELECT 1 FROM strokes WHERE path = ? LIMIT 1", path))

    def rows(self, query: str, *values: object) -> list[Any]:
        return self.run(lambda database: database.execute(query, values).fetchall())

    def run(self, work: Callable[[sqlite3.Connection], _T]) -> _T:
        """Run `work` on the tables of `indexing.SCHEMA`."""

        def refreshed(database: sqlite3.Connection) -> _T:
            if database is not self._current:
                self._strokes.clear()
                indexing.refresh(database, self._store, self._membership)
                self._current = database
            return work(database)

        return self._derived.run(refreshed)


def _json(values: object) -> str:
    return msgspec.json.encode(values).decode()

"""Which blobs hold which terms. It is keyed on blob ids, so any view can use it and no answer depends on its state.

Only committed blobs are indexed, and a term is kept as its checksum. Uncommitted ones are read at each call.
"""

import json
import sqlite3
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple
from zlib import crc32

from gitplus.context.selector.words import count_terms
from gitplus.git.reader import MAX_OBJECT_BYTES, Objects
from gitplus.git.repository import Repository
from gitplus.ledger.derived import Derived

MAX_FILE_BYTES = MAX_OBJECT_BYTES
_BATCH = 500
_TELL_FROM = 3000
_LEVELS = range(8)
# A token is a term's checksum and the level of its count, so that the index needs no positions. Any change to how
# words are read must change this text, which names the file.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS blobs (id INTEGER PRIMARY KEY, oid TEXT UNIQUE, length INTEGER);
CREATE TABLE IF NOT EXISTS widest (id INTEGER PRIMARY KEY, blobs INTEGER);
CREATE VIRTUAL TABLE IF NOT EXISTS words_1 USING fts5(tokens, content='', detail=none, columnsize=0, tokenize=ascii)
"""


class Occurrences(NamedTuple):
    """Each text blob has a number, and a length in terms. `holders` has a term's blobs by its rounded count in them."""

    numbers: dict[str, int]
    lengths: dict[int, int]
    holders: dict[str, dict[int, set[int]]]


def occurrences(
    repository: Repository,
    cache: Derived,
    terms: Sequence[str],
    committed: Collection[str],
    uncommitted: Collection[str],
    say: Callable[[str], None],
) -> Occurrences:
    """Where `terms` occur in these blobs."""
    found = cache.run(lambda database: _look_up(database, repository, terms, committed, say))
    for number, (oid, counts) in enumerate(_counted(repository, uncommitted)):
        if counts and oid not in found.numbers:
            found.numbers[oid], found.lengths[-number] = -number, sum(counts.values())
            for term in counts.keys() & found.holders.keys():
                found.holders[term][1 << _level(counts[term])].add(-number)
    return found


def open_cache(checkout: Repository) -> Derived:
    """The index of a repository, in a folder of its own: nothing that a redaction erases is in it."""
    folder = checkout.git_dir / "gitplus" / "selector"
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return Derived(folder, "words", _SCHEMA)


def _look_up(
    database: sqlite3.Connection,
    repository: Repository,
    terms: Sequence[str],
    wanted: Collection[str],
    say: Callable[[str], None],
) -> Occurrences:
    tried: set[str] = set()
    while True:
        database.execute("BEGIN")  # Another process may empty the index, so all is read from one snapshot of it.
        rows = database.execute("SELECT oid, id, length FROM blobs").fetchall()
        lacking = set(wanted).difference((row[0] for row in rows), tried)
        if not lacking:
            break
        database.commit()
        [(widest,)] = database.execute("SELECT max(?, coalesce(max(blobs), 0)) FROM widest", [len(wanted)]).fetchall()
        database.execute("REPLACE INTO widest VALUES (1, ?)", [widest])
        database.commit()
        if len(rows) > 3 * widest + _TELL_FROM:  # It is mostly old versions, which would slow every call.
            database.execute("DELETE FROM blobs")
            database.execute("INSERT INTO words_1 (words_1) VALUES ('delete-all')")
            database.commit()
        else:
            if len(lacking) >= _TELL_FROM:
                say(f"indexing {len(lacking):,} files; later calls read only what changed")
            tried |= _index(database, repository, sorted(lacking))
    rows = [row for row in rows if row[2] and row[0] in wanted]
    lengths = {number: length for _, number, length in rows}

    def holders(token: str) -> set[int]:
        [found] = database.execute("SELECT json_group_array(rowid) FROM words_1 WHERE words_1 MATCH ?", [token])
        numbers: list[int] = json.loads(found[0])
        return lengths.keys() & numbers

    by_term = {term: {1 << level: holders(_token(term, level)) for level in _LEVELS} for term in terms}
    return Occurrences({oid: number for oid, number, _ in rows}, lengths, by_term)


def _index(database: sqlite3.Connection, repository: Repository, oids: list[str]) -> set[str]:
    """Commits as it goes, so that an interrupted run is not lost. Returns the blobs that are not in the repository."""
    absent = set(oids)
    for start in range(0, len(oids), _BATCH):
        rows = [
            (oid, sum(counts.values()), " ".join([_token(term, _level(count)) for term, count in counts.items()]))
            for oid, counts in _counted(repository, oids[start : start + _BATCH])
        ]
        for oid, length, tokens in rows:
            absent.remove(oid)
            added = database.execute("INSERT OR IGNORE INTO blobs (oid, length) VALUES (?, ?)", [oid, length])
            if added.rowcount:
                database.execute("INSERT INTO words_1 (rowid, tokens) VALUES (?, ?)", [added.lastrowid, tokens])
        database.commit()
    return absent


def _counted(repository: Repository, oids: Collection[str]) -> Iterator[tuple[str, dict[str, int]]]:
    """The terms of each blob that is present. One that is binary or too large has none."""
    with Objects(repository) as objects:
        for oid, size in sizes(repository, oids).items():
            data = objects.get(oid, b"blob") if size <= MAX_FILE_BYTES else b""
            if data is not None:
                yield oid, {} if b"\0" in data else count_terms(data)


def sizes(repository: Repository, oids: Collection[str]) -> dict[str, int]:
    """The sizes of those objects that are present."""
    if not oids:
        return {}
    asked = "".join(f"{oid}\n" for oid in oids).encode()
    answer = repository.git("cat-file", "--buffer", "--batch-check=%(objectname) %(objectsize)", stdin=asked)
    return {oid: int(size) for oid, size in map(str.split, answer.decode().splitlines()) if size != "missing"}


def _token(term: str, level: int) -> str:
    return hex(crc32(term.encode()) << 4 | level)


def _level(count: int) -> int:
    return min(count.bit_length() - 1, _LEVELS[-1])

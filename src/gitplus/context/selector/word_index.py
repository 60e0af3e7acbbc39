"""Which blobs hold which terms. It is keyed on blob ids, so any view can use it and no answer depends on its state.

Only committed blobs are indexed, and a term is kept as its checksum. Uncommitted ones are read at each call.
"""

import sqlite3
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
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
CREATE VIRTUAL TABLE IF NOT EXISTS words_1 USING fts5(tokens, content='', detail=none, columnsize=0, tokenize=ascii)
"""


class Occurrences(NamedTuple):
    """By hex id: each text blob's length in terms and, for each term, the rounded counts in the blobs that hold it."""

    lengths: dict[str, int]
    counts: dict[str, dict[str, int]]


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
    for oid, counts in _counted(repository, uncommitted):
        if counts:
            found.lengths[oid] = sum(counts.values())
            for term in counts.keys() & found.counts.keys():
                found.counts[term][oid] = 1 << _level(counts[term])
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
        if len(rows) > 3 * len(wanted) + _TELL_FROM:
            database.execute("DELETE FROM blobs")
            database.execute("INSERT INTO words_1 (words_1) VALUES ('delete-all')")
            database.commit()
        else:
            if len(lacking) >= _TELL_FROM:
                say(f"indexing {len(lacking):,} files; later calls read only what changed")
            tried |= _index(database, repository, sorted(lacking))
    oids = {number: oid for oid, number, length in rows if length and oid in wanted}
    counts: dict[str, dict[str, int]] = {term: {} for term in terms}
    for term in terms:
        for level in _LEVELS:
            matches = database.execute("SELECT rowid FROM words_1 WHERE words_1 MATCH ?", [_key(term) + str(level)])
            counts[term].update((oids[number], 1 << level) for (number,) in matches if number in oids)
    return Occurrences({oid: length for oid, number, length in rows if number in oids}, counts)


def _index(database: sqlite3.Connection, repository: Repository, oids: list[str]) -> set[str]:
    """Commits as it goes, so that an interrupted run is not lost. Returns the blobs that are not in the repository."""
    absent = set(oids)
    for start in range(0, len(oids), _BATCH):
        rows = [
            (oid, sum(counts.values()), " ".join([f"{_key(term)}{_level(count)}" for term, count in counts.items()]))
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


@lru_cache(maxsize=2**16)
def _key(term: str) -> str:
    return f"{crc32(term.encode()):08x}"


def _level(count: int) -> int:
    return min(count.bit_length() - 1, _LEVELS[-1])

"""SQLite files for derived state. One that is corrupt, locked or read-only costs time, never an answer or a write."""

import sqlite3
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Self, TypeVar
from zlib import crc32

import msgspec

_T = TypeVar("_T")


class Derived:
    """A database that can be rebuilt from the records. Its file is named after its schema, so none is migrated.

    `patience` is how many seconds another writer is waited for.
    """

    def __init__(self, folder: Path, name: str, schema: str, patience: float = 1) -> None:
        self._path = folder / f"{name}-{crc32(schema.encode()):08x}.sqlite"
        self._any_schema = f"{name}-{'?' * 8}.sqlite"
        self._schema = schema
        self._patience = patience
        self._connection: sqlite3.Connection | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def run(self, work: Callable[[sqlite3.Connection], _T]) -> _T:
        """Do `work` and commit. If the file fails, do it again on an empty database in memory."""
        try:
            self._connection = self._connection or self._open()
            with self._connection:
                return work(self._connection)
        except (sqlite3.Error, OSError) as error:
            self.close()
            if type(error) is sqlite3.DatabaseError:  # Corrupt, as opposed to busy or out of reach.
                with suppress(OSError):
                    remove(self._path)
        self._connection = self._connect(":memory:")
        with self._connection:
            return work(self._connection)

    def close(self) -> None:
        """The next `run` tries the file again."""
        if self._connection:
            self._connection.close()
            self._connection = None

    def _open(self) -> sqlite3.Connection:
        if not self._path.exists():
            self._path.parent.mkdir(exist_ok=True)
            for outdated in set(self._path.parent.glob(self._any_schema)) - {self._path}:
                remove(outdated)
        return self._connect(str(self._path))

    def _connect(self, path: str) -> sqlite3.Connection:
        connection = sqlite3.connect(path, timeout=self._patience, check_same_thread=False)
        try:
            connection.execute("PRAGMA synchronous = OFF")
            if not connection.execute("PRAGMA user_version").fetchone()[0]:
                connection.executescript(f"PRAGMA journal_mode = WAL; {self._schema}; PRAGMA user_version = 1")
        except sqlite3.Error:
            connection.close()
            raise
        return connection


def remove(file: Path) -> None:
    """Delete a database with its log."""
    for suffix in ("", "-wal", "-shm"):
        Path(f"{file}{suffix}").unlink(missing_ok=True)


def as_json(values: Iterable[object]) -> str:
    """A list for `json_each`, which has no limit on its length as parameters do."""
    return msgspec.json.encode(list(values)).decode()

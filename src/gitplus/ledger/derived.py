"""SQLite files for derived state. One that is corrupt, locked or read-only costs time, never an answer or a write."""

import sqlite3
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self, TypeVar
from zlib import crc32

_T = TypeVar("_T")
_BUSY_SECONDS = 1.0


class Derived:
    """A database that can be rebuilt from the records. Its file is named after its schema, so none is migrated."""

    def __init__(self, folder: Path, name: str, schema: str) -> None:
        self._path = folder / f"{name}-{crc32(schema.encode()):08x}.sqlite"
        self._schema = schema
        self._connection: sqlite3.Connection | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def run(self, work: Callable[[sqlite3.Connection], _T]) -> _T:
        """Do `work` and commit. If the file fails, do it again on an empty database in memory."""
        try:
            if self._connection is None:
                self._path.parent.mkdir(exist_ok=True)
                self._connection = self._connect(str(self._path))
            with self._connection:
                return work(self._connection)
        except (sqlite3.Error, OSError) as error:
            self.close()
            if type(error) is sqlite3.DatabaseError:  # Corrupt, as opposed to busy or out of reach.
                for suffix in ("", "-wal", "-shm"):
                    with suppress(OSError):
                        Path(f"{self._path}{suffix}").unlink()
        self._connection = self._connect(":memory:")
        with self._connection:
            return work(self._connection)

    def close(self) -> None:
        """The next `run` tries the file again."""
        if self._connection:
            self._connection.close()
            self._connection = None

    def _connect(self, path: str) -> sqlite3.Connection:
        connection = sqlite3.connect(path, timeout=_BUSY_SECONDS, check_same_thread=False)
        try:
            connection.execute("PRAGMA synchronous = OFF")
            if not connection.execute("PRAGMA user_version").fetchone()[0]:
                connection.executescript(f"PRAGMA journal_mode = WAL; {self._schema}; PRAGMA user_version = 1")
        except sqlite3.Error:
            connection.close()
            raise
        return connection

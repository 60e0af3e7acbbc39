"""Reads objects through `git cat-file`, which knows every object format, alternate and pack layout."""

import subprocess
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import IO, Self

from gitplus.git.repository import Repository

MAX_OBJECT_BYTES = 2**20
"""Larger objects read as absent. No record is that large."""


class Objects:
    """Objects by hex id. `preload` fetches many at once; anything else is fetched when asked for."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._loaded: dict[str, tuple[bytes, bytes]] = {}
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._process:
            with suppress(BrokenPipeError):
                self._process.communicate()
            self._process = None

    def preload(self, revisions: Iterable[str], *options: str) -> None:
        """Load the commits that `git rev-list` selects, with their trees and top-level files.

        Damage ends the load early and is not reported here: `get` then finds what can still be read.
        """
        selection = ("--objects", "--no-object-names", "--filter=tree:2", "--missing=allow-any", *options, "--stdin")
        with (
            self._repository.spawn("rev-list", *selection) as listing,
            self._repository.spawn("cat-file", "--batch", "--buffer", stdin=listing.stdout) as reading,
        ):
            assert listing.stdin
            assert reading.stdout
            with suppress(BrokenPipeError), listing.stdin:
                listing.stdin.write("".join(f"{revision}\n" for revision in revisions).encode())
            self._loaded.update((oid, found) for oid, found in _answers(reading.stdout) if found)

    def get(self, oid: str, kind: bytes) -> bytes | None:
        """The object's bytes, or None if it is missing, corrupt, oversized or of another kind."""
        found = self._loaded.get(oid) or self._fetch(oid)
        return found[1] if found and found[0] == kind else None

    def _fetch(self, oid: str) -> tuple[bytes, bytes] | None:
        self._process = process = self._process or self._repository.spawn("cat-file", "--batch")
        assert process.stdin
        assert process.stdout
        with suppress(BrokenPipeError):
            process.stdin.write(f"{oid}\n".encode())
            process.stdin.flush()
        for _, found in _answers(process.stdout):
            return found
        self.__exit__()  # Git exits on a corrupt object.
        return None


def _answers(stream: IO[bytes]) -> Iterator[tuple[str, tuple[bytes, bytes] | None]]:
    for line in stream:
        header = line.split()
        if len(header) != 3:
            yield "", None
            continue
        size = int(header[2])
        if size > MAX_OBJECT_BYTES:
            for start in range(0, size + 1, MAX_OBJECT_BYTES):
                stream.read(min(MAX_OBJECT_BYTES, size + 1 - start))
            yield "", None
            continue
        data = stream.read(size)
        if not stream.read(1):
            return
        yield header[0].decode(), (header[1], data)
